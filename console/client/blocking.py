"""The client for commands and scripts."""

import os
import socket
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, cast

import msgspec

from console.client import wire
from console.client.protocol import EVENTS_ROUTE, UPLOADS_ROUTE, Call, Event, Reply, Upload
from console.errors import InputError
from console.limits import PUSHED_FILE, FileLimit

_BLOCK_BYTES = 1 << 20


class Client:
    """Each call is a connection of its own, so threads may share a client."""

    def __init__(self, socket_path: Path) -> None:
        self.socket_path = socket_path

    def call(self, call: Call[Reply]) -> Reply:
        body = msgspec.json.encode(call)
        with wire.open_socket(self.socket_path) as connection:
            _send(connection, wire.request_head(call.route(), len(body)) + body)
            return cast(Reply, wire.read_reply(_receive(connection), call.reply_type()))

    def upload_file(
        self, path: Path, sent: Callable[[int], None] | None = None, limit: FileLimit = PUSHED_FILE
    ) -> Upload:
        try:
            with path.expanduser().open("rb") as file:
                return self.upload(file, sent, limit)
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None

    def upload(
        self,
        file: BinaryIO,
        sent: Callable[[int], None] | None = None,
        limit: FileLimit = PUSHED_FILE,
    ) -> Upload:
        """Give the engine a file's bytes. `sent` gets the running total."""
        before = os.fstat(file.fileno())
        if not stat.S_ISREG(before.st_mode):
            return self._upload_pipe(file, sent, limit)
        size, done = before.st_size - file.tell(), 0
        limit.check(size)
        with wire.open_socket(self.socket_path) as connection:
            is_open = _send(connection, wire.request_head(UPLOADS_ROUTE, size))
            while is_open and (block := file.read(min(_BLOCK_BYTES, size - done))):
                is_open = _send(connection, block)
                done += len(block)
                if sent:
                    sent(done)
            after = os.fstat(file.fileno())
            if (after.st_size, after.st_mtime_ns) != (before.st_size, before.st_mtime_ns):
                raise InputError("The file changed while it was read. Try again once it is saved.")
            return cast(Upload, wire.read_reply(_receive(connection), Upload))

    def _upload_pipe(
        self, pipe: BinaryIO, sent: Callable[[int], None] | None, limit: FileLimit
    ) -> Upload:
        import tempfile

        # With its length declared, an upload that is cut short cannot pass for a whole file.
        with tempfile.TemporaryFile() as spool:
            while block := pipe.read(_BLOCK_BYTES):
                limit.check(spool.tell() + len(block))
                spool.write(block)
            spool.seek(0)
            return self.upload(spool, sent, limit)

    @contextmanager
    def watching(self, on_event: Callable[[Event], None]) -> Iterator[None]:
        """Pass the engine's events to `on_event`, in another thread, while the block runs."""
        import threading

        def follow(stream: BinaryIO) -> None:
            with suppress(OSError, msgspec.DecodeError):
                for line in stream:
                    if event := wire.read_event(line):
                        on_event(event)

        with wire.open_socket(self.socket_path) as connection, connection.makefile("rb") as stream:
            _send(connection, wire.request_head(EVENTS_ROUTE, method="GET"))
            head = b"".join(iter(lambda: stream.readline().strip(), b""))
            if not wire.is_success(head):
                wire.read_reply(head + wire.END_OF_HEAD + stream.read(), None)
            follower = threading.Thread(target=follow, args=(stream,), daemon=True)
            follower.start()
            try:
                yield
            finally:
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)
                follower.join()


def _send(connection: socket.socket, data: bytes) -> bool:
    """False if the engine has hung up. It may have said why first, so the caller reads on."""
    try:
        connection.sendall(data)
    except OSError:
        return False
    return True


def _receive(connection: socket.socket) -> bytes:
    blocks = []
    with suppress(OSError):
        while block := connection.recv(_BLOCK_BYTES):
            blocks.append(block)
    return b"".join(blocks)
