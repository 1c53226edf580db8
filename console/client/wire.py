"""The socket and the framing that both clients share.

Requests are HTTP/1.0, so every reply simply runs to the end of its connection. That spares each
command the import of an HTTP library, which would cost more than the call.
"""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from console import __version__
from console.client.protocol import EVENT_TYPES, VERSION_HEADER, Envelope, Event, Failure
from console.errors import InputError, RefusedError, TabopsError

END_OF_HEAD = b"\r\n\r\n"
_LONGEST_SOCKET_PATH = 100
_ERRORS = {kind.exit_code: kind for kind in (TabopsError, InputError, RefusedError)}


class EngineUnreachableError(TabopsError):
    """The engine is not running, or stopped during a call."""


@contextmanager
def short_address(path: Path) -> Iterator[str]:
    """An address for the socket at `path`, which may be longer than an address can be."""
    if len(os.fsencode(path)) <= _LONGEST_SOCKET_PATH:
        yield str(path)
        return
    import tempfile

    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        link = Path(folder, "home")
        link.symlink_to(path.parent)
        yield str(link / path.name)


def open_socket(path: Path) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    try:
        with short_address(path) as address:
            connection.connect(address)
    except PermissionError:
        connection.close()
        raise RefusedError(
            f"You may not open the engine's socket, {path}. Ask its owner to add you to the "
            "group in socket_group, then log in again."
        ) from None
    except OSError:
        connection.close()
        raise EngineUnreachableError(
            f"The engine is not running at {path}. Start it with `tabops` or `tabops serve`."
        ) from None
    return connection


def request_head(route: str, length: int = 0, method: str = "POST") -> bytes:
    return (
        f"{method} {route} HTTP/1.0\r\n{VERSION_HEADER}: {__version__}\r\n"
        f"Content-Length: {length}\r\n\r\n"
    ).encode()


def is_success(head: bytes) -> bool:
    return head.split(maxsplit=2)[1:2] == [b"200"]


def read_reply(reply: bytes, reply_type: Any) -> Any:
    """The value in a whole reply, or the error that the engine sent in its place."""
    head, _, body = reply.partition(END_OF_HEAD)
    try:
        if is_success(head):
            return msgspec.json.decode(body, type=reply_type)
        failure = msgspec.json.decode(body, type=Failure)
    except msgspec.ValidationError as error:
        raise TabopsError(
            f"The engine's reply makes no sense here ({error}). Run `tabops stop` and try again."
        ) from None
    except msgspec.DecodeError:
        raise engine_lost() from None
    raise _ERRORS.get(failure.exit_code, TabopsError)(failure.error, remedy=failure.remedy)


def read_event(line: bytes) -> Event | None:
    """None for a kind of event that this program has not imported, and so cannot want."""
    envelope = msgspec.json.decode(line, type=Envelope)
    kind = EVENT_TYPES.get(envelope.event)
    return msgspec.json.decode(envelope.data, type=kind) if kind else None


def engine_lost() -> EngineUnreachableError:
    return EngineUnreachableError(
        "The engine stopped before it answered. Run `tabops status`; "
        "the next start takes up unfinished work."
    )
