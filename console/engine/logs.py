"""The engine's rotating log file."""

import logging
import time
from logging.handlers import RotatingFileHandler
from pathlib import Path

from console.activity import logger
from console.config.secrets import mask
from console.text import plain_block, plain_line

_FILE_BYTES = 5_000_000
_OLD_FILES = 5


class _SafeFormatter(logging.Formatter):
    """No secret, no terminal escape, and no name that forges a line of its own."""

    converter = staticmethod(time.gmtime)

    def formatMessage(self, record: logging.LogRecord) -> str:
        return plain_line(mask(super().formatMessage(record)))

    def format(self, record: logging.LogRecord) -> str:
        return plain_block(mask(super().format(record)))


def start_logging(folder: Path, *, to_stderr: bool) -> None:
    handlers: list[logging.Handler] = [
        RotatingFileHandler(
            folder / "engine.log", maxBytes=_FILE_BYTES, backupCount=_OLD_FILES, encoding="utf-8"
        )
    ]
    if to_stderr:
        handlers.append(logging.StreamHandler())
    formatter = _SafeFormatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%dT%H:%M:%SZ")
    for handler in handlers:
        handler.setFormatter(formatter)
    # A full disk must not turn each line into a traceback.
    logging.raiseExceptions = False
    logging.basicConfig(level=logging.ERROR, handlers=handlers, force=True)
    logging.captureWarnings(True)
    logger.setLevel(logging.INFO)
