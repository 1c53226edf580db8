"""What runs inside a parse worker. It imports as little as it can, to start quickly.

Its standard input is a socket to the engine. Tasks and answers cross it as sized pickles.
"""

import gc
import os
import pickle
import signal
import socket
import struct
import threading
import traceback
from contextlib import suppress
from queue import SimpleQueue

SIZE = struct.Struct("!Q")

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
    engine = socket.socket(fileno=0)
    tasks: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_receive, args=(engine, tasks), daemon=True).start()
    with suppress(ConnectionError):
        while True:
            engine.sendall(_answer(tasks))


def _receive(engine: socket.socket, tasks: SimpleQueue[bytes]) -> None:
    """In a thread, so that this process ends with the engine even in the middle of a parse."""
    try:
        stream = engine.makefile("rb")
        while header := stream.read(SIZE.size):
            tasks.put(stream.read(*SIZE.unpack(header)))
    finally:
        os._exit(1)


def _answer(tasks: SimpleQueue[bytes]) -> bytes:
    function, arguments, seconds = pickle.loads(tasks.get())
    # The alarm ends the process, even in a hang that holds the interpreter's lock.
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        return sized((function(*arguments), None))
    except Exception as error:
        # A pickle drops the traceback, which the engine's log needs.
        error.add_note(traceback.format_exc())
        return sized((None, error))
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


if __name__ == "__main__":
    main()
