"""The sandbox as one object: an HTTP server on loopback, in a thread of its own."""

import asyncio
import socket
import ssl
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from typing import Self

from aiohttp import web

from console.sandbox.backend import Backend
from console.sandbox.estate import ADMIN
from console.sandbox.generate import generate
from console.sandbox.rest.dispatch import application

_HOST = "127.0.0.1"
_GRACE_SECONDS = 0.01


class Sandbox(Backend):
    """Use it as a context manager, from synchronous or asynchronous code.

    Change content through `estate`, credentials through `accounts` and behaviour through
    `faults`; read what was asked in `traffic`.
    """

    def __init__(
        self,
        *,
        assets: int = 0,
        seed: int = 0,
        sites: Sequence[str] | None = None,
        cloud: bool = False,
        version: str = "3.27",
        latency: float = 0.0,
        port: int = 0,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        super().__init__(seed=seed, cloud=cloud, version=version, latency=latency)
        self.port = port
        self.username = self.token_name = ADMIN
        self.accounts.add_token(self.token_name)
        for content_url in sites or ["acme" if cloud else ""]:
            self.estate.add_site(content_url)
        generate(self.estate, assets, seed)
        self._tls = tls
        self._cleanup = ExitStack()
        self._serving = ExitStack()

    @property
    def sites(self) -> list[str]:
        """Content URLs."""
        return list(self.estate.sites)

    @property
    def token_secret(self) -> str:
        return self.accounts.tokens[self.token_name].secret

    @property
    def password(self) -> str:
        return self.accounts.passwords[self.username]

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.faults.reset()
        self.stop()
        self._cleanup.close()

    def start(self) -> None:
        """Listen. After `stop`, on the same port and with the same content, as after a restart."""
        listener = socket.create_server((_HOST, self.port), backlog=256)
        self.port = listener.getsockname()[1]
        self.url = f"{'https' if self._tls else 'http'}://{_HOST}:{self.port}"
        ready: Future[None] = Future()
        stopped: Future[None] = Future()
        thread = threading.Thread(
            target=lambda: asyncio.run(self._serve(listener, ready, stopped)),
            name="sandbox",
            daemon=True,
        )
        thread.start()
        self._serving.callback(thread.join)
        self._serving.callback(stopped.set_result, None)
        ready.result()

    def stop(self) -> None:
        """Refuse connections and forget every session."""
        self._serving.close()
        self.accounts.expire_sessions()

    async def _serve(
        self, listener: socket.socket, ready: Future[None], stopped: Future[None]
    ) -> None:
        runner = web.AppRunner(application(self), access_log=None, shutdown_timeout=_GRACE_SECONDS)
        try:
            await runner.setup()
            await web.SockSite(runner, listener, ssl_context=self._tls, backlog=256).start()
        except Exception as error:
            ready.set_exception(error)
            return
        ready.set_result(None)
        await asyncio.wrap_future(stopped)
        await runner.cleanup()
