"""What runs inside a parse worker. It imports as little as it can, to start quickly."""

import gc
import math
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

# An inspection makes many objects and frees nearly all, so frequent collections are wasted.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000
_NICENESS = 10


def prepare() -> None:
    # Parsing can use every core, and should not delay a key press or an answer of the engine.
    os.nice(_NICENESS)
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    threading.Thread(target=_follow_engine, daemon=True).start()


def _follow_engine() -> None:
    """End this process when the engine does, even in the middle of a parse."""
    if engine := multiprocessing.parent_process():
        engine.join()
        os._exit(1)


def run(function: Callable[..., T], arguments: tuple[object, ...], seconds: float) -> T:
    # A hang that holds the interpreter's lock would outlive a killed engine, but not this alarm.
    signal.alarm(math.ceil(seconds))
    try:
        return function(*arguments)
    finally:
        signal.alarm(0)
