"""Takes a target's file only when it is whole."""

import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

from console.errors import InputError
from console.limits import PUSHED_FILE
from console.push.sources.records import StillWrittenError

Signature = tuple[int, int, int, int]


def signature(source: str) -> Signature | None:
    try:
        status = Path(source).expanduser().stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def is_open_for_writing(source: str) -> bool:
    """As far as Linux shows: it keeps other users' processes, and other machines, out of sight."""
    wanted = str(Path(source).expanduser().resolve())
    with suppress(OSError):
        for process in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208
            with suppress(OSError), os.scandir(f"/proc/{process}/fd") as links:
                if any(_writes_to(link, wanted) for link in links):
                    return True
    return False


def _writes_to(link: os.DirEntry[str], path: str) -> bool:
    try:
        is_it = os.readlink(link) == path  # noqa: PTH115
        return is_it and bool(link.stat(follow_symlinks=False).st_mode & stat.S_IWUSR)
    except OSError:
        return False


def snapshot(source: str, copy: Path) -> None:
    """Copy the file, so that what is hashed, previewed and sent are the same bytes."""
    before = signature(source)
    path = Path(source).expanduser()
    try:
        status = path.stat()
        PUSHED_FILE.check(status.st_size, source)
        # A device has no size, and may never end.
        if not stat.S_ISREG(status.st_mode):
            raise shutil.SpecialFileError
        shutil.copyfile(path, copy)
    except OSError as error:
        raise InputError(
            f"Cannot read {source}: {error.strerror or 'not a regular file'}. "
            "Check the target's source, and that the engine's user may read it."
        ) from None
    if is_open_for_writing(source) or signature(source) != before:
        raise StillWrittenError(source)
