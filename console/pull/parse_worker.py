"""What runs inside a parse worker. It imports as little as it can, to start quickly.

Its standard input is a socket to the engine. Tasks cross it as pickles, and answers as sized ones.
"""

import gc
import os
import pickle
import resource
import signal
import socket
import struct
import threading
import traceback
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

SIZE = struct.Struct("!Q")
MAX_MEMORY_BYTES = 4_000_000_000

# An inspection makes many objects and frees nearly all, so frequent collections are wasted.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000
_NICENESS = 10


def sized(value: object) -> bytes:
    body = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    return SIZE.pack(len(body)) + body


def main() -> None:
    # Parsing can use every core, and should not delay a key press or an answer of the engine.
    os.nice(_NICENESS)
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # This fails where the limit is lower already, and on macOS.
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    engine = socket.socket(fileno=0)
    tasks: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_receive, args=(engine, tasks), daemon=True).start()
    with suppress(ConnectionError):
        while True:
            engine.sendall(_answer(tasks))
            # Between tasks nearly all that is young is garbage, so this is the cheapest moment.
            gc.collect(0)


def _receive(engine: socket.socket, tasks: SimpleQueue[Any]) -> None:
    """In a thread, so that this process ends with the engine even in the middle of a parse."""
    try:
        stream = engine.makefile("rb")
        while True:
            tasks.put(pickle.load(stream))
    finally:
        os._exit(1)


def _answer(tasks: SimpleQueue[Any]) -> bytes:
    function, arguments, seconds = tasks.get()
    # The alarm ends the process, even in a hang that holds the interpreter's lock.
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        return sized((function(*arguments), None))
    except MemoryError:
        return sized((None, MemoryError()))
    except Exception as error:
        # A pickle drops the traceback, which the engine's log needs.
        error.add_note(traceback.format_exc())
        return sized((None, error))
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


if __name__ == "__main__":
    main()
