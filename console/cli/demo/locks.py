"""The files in a demo's home by which its processes know of each other."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# Holds the options, and marks a folder as a demo's own, which a new demo may empty.
OPTIONS = "demo.json"
# Held by the process that runs the sandboxes.
HOST = "host.lock"
# Held by that process until the first pushes are on record.
OPENING = "opening.lock"
# Shared by the consoles that `tabops demo` opened.
CONSOLES = "consoles.lock"
# Held while a demo is being started or ended.
TURN = "turn.lock"


@contextmanager
def holding(path: Path, *, shared: bool = False) -> Iterator[None]:
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
        yield


def is_held(path: Path) -> bool:
    try:
        with path.open() as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except BlockingIOError:
        return True
    return False
