"""Writes a file whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A private scratch file that takes the place of `path` if the block succeeds."""
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".tabops-", suffix=".tmp")
    os.close(descriptor)
    scratch = Path(name)
    try:
        yield scratch
        with scratch.open("rb") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_private(path: Path, data: bytes) -> None:
    """Replace `path` with a file that only its owner can read."""
    with replacing(path) as scratch:
        scratch.write_bytes(data)
