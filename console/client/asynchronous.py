"""The client for the console."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import cast

import msgspec

from console.client import wire
from console.client.blocking import Client
from console.client.events import Detached
from console.client.protocol import EVENTS_ROUTE, Call, Event, Reply, Upload
from console.errors import TabopsError

_RECONNECT_SECONDS = 0.5
_LONGEST_EVENT_BYTES = 1 << 24


class AsyncClient:
    """Cancelling a call stops the waiting, not the engine's work."""

    def __init__(self, socket_path: Path) -> None:
        self.socket_path = socket_path

    async def call(self, call: Call[Reply]) -> Reply:
        body = msgspec.json.encode(call)
        async with self._request(wire.request_head(call.route(), len(body)) + body) as reader:
            return cast(Reply, wire.read_reply(await reader.read(), call.reply_type()))

    async def upload_file(self, path: Path) -> Upload:
        return await asyncio.to_thread(Client(self.socket_path).upload_file, path)

    async def events(self) -> AsyncIterator[Event]:
        """Events for ever. `Detached` and `Attached` mark an outage; it never starts the engine."""
        last_reason = None
        while True:
            try:
                async for event in self._stream():
                    last_reason = None
                    yield event
                reason = "The engine has stopped. This console reconnects when it is back."
            except wire.EngineUnreachableError as error:
                reason = last_reason or str(error)
            except TabopsError as error:
                reason = str(error)
            if reason != last_reason:
                last_reason = reason
                yield Detached(reason=reason)
            await asyncio.sleep(_RECONNECT_SECONDS)

    async def _stream(self) -> AsyncIterator[Event]:
        async with self._request(wire.request_head(EVENTS_ROUTE, method="GET")) as reader:
            head = await reader.readuntil(wire.END_OF_HEAD)
            if not wire.is_success(head):
                wire.read_reply(head + await reader.read(), None)
            async for line in reader:
                if line.endswith(b"\n") and (event := wire.read_event(line)):
                    yield event

    @asynccontextmanager
    async def _request(self, request: bytes) -> AsyncIterator[asyncio.StreamReader]:
        reader, writer = await asyncio.open_unix_connection(
            sock=wire.open_socket(self.socket_path), limit=_LONGEST_EVENT_BYTES
        )
        try:
            writer.write(request)
            yield reader
        except (OSError, asyncio.IncompleteReadError):
            raise wire.engine_lost() from None
        finally:
            writer.close()
