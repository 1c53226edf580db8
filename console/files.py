"""Writes a file whole or not at all."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from console.scratch import scratch_folder


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A private scratch file that takes the place of `path` if the block succeeds."""
    with scratch_folder(".tabops-", path.parent) as folder:
        scratch = folder / "new.tmp"
        scratch.touch(0o600)
        yield scratch
        with scratch.open("rb") as written:
            os.fsync(written.fileno())
        scratch.replace(path)


def disk_advice(error: OSError, folder: Path) -> str:
    """What went wrong with a file in `folder`, and what to do about it."""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"{error.strerror}. Free some space in {folder} and try again."
    if error.errno == errno.ENOENT:
        return f"{error.filename or folder} was deleted while it was in use. Try again."
    return f"{error.strerror}. Check that {folder} is a folder that the engine may write to."


def write_private(path: Path, data: bytes) -> None:
    """Replace `path` with a file that only its owner can read."""
    with replacing(path) as scratch:
        scratch.write_bytes(data)
