"""Temporary folders that do not pile up when the program that made them is killed.

A folder is locked for as long as it is in use, and the kernel drops the lock of a program that
dies. So the next program can tell which folders are left over, and deletes those.
"""

import fcntl
import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import IO

# A lock on a shared disk may not reach other machines, so each deletes only its own folders.
_SUFFIX = f".{zlib.crc32(os.fsencode(os.uname().nodename)):08x}.scratch"


@contextmanager
def scratch_folder(prefix: str = "tabops-", parent: Path | None = None) -> Iterator[Path]:
    """A new folder that only its owner can enter. Without `parent`, it is under TMPDIR."""
    parent = (parent or Path(tempfile.gettempdir())).absolute()
    _delete_leftovers(parent)
    while True:
        folder = Path(tempfile.mkdtemp(_SUFFIX, prefix, parent))
        with ExitStack() as stack:
            stack.callback(shutil.rmtree, folder, ignore_errors=True)
            # A disk that has no locks still serves, as nobody can lock the folder to delete it.
            with suppress(OSError):
                stack.enter_context(_locked(folder, fcntl.LOCK_SH))
            # Another program may have taken it for a leftover before it was locked.
            if folder.exists():
                yield folder
                return


@contextmanager
def scratch_file(errors: str = "strict") -> Iterator[IO[str]]:
    """A UTF-8 file to write, which hyperd can read by its `name`."""
    with (
        scratch_folder("tabops-rows-") as folder,
        (folder / "rows").open("w", encoding="utf-8", errors=errors, newline="") as file,
    ):
        yield file


@lru_cache
def _delete_leftovers(parent: Path) -> None:
    """Looks once in a program's life, as `parent` may be large."""
    for folder in parent.glob(f"*tabops-*{_SUFFIX}"):
        with suppress(OSError):
            if folder.lstat().st_uid == os.geteuid():
                with _locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
                    shutil.rmtree(folder)


@contextmanager
def _locked(folder: Path, how: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        os.close(descriptor)
