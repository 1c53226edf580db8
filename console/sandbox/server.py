"""The sandbox as one object: an HTTP server on loopback, in a thread of its own."""

import asyncio
import socket
import ssl
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from aiohttp import web

from console.errors import InputError
from console.sandbox.backend import Backend
from console.sandbox.directory import ADMIN
from console.sandbox.folder import Folder
from console.sandbox.generate import generate
from console.sandbox.generate_access import generate_access
from console.sandbox.generate_history import generate_history
from console.sandbox.live import HyperFile
from console.sandbox.livemodel import Linking, fact_and_entitlement
from console.sandbox.model import Asset
from console.sandbox.rest.dispatch import application

if TYPE_CHECKING:  # Only a sandbox with a Repository waits for psycopg to load.
    from console.sandbox.postgres import Database
    from console.sandbox.repository import RepositoryMirror

_HOST = "127.0.0.1"
_GRACE_SECONDS = 0.01


class Sandbox(Backend):
    """Use it as a context manager, from synchronous or asynchronous code.

    Change people and content through `estate`, rules through `permissions`, credentials through
    `accounts` and behaviour through `faults`; read what was asked in `traffic`.
    """

    def __init__(
        self,
        *,
        assets: int = 0,
        users: int = 0,
        groups: int = 0,
        runs: int = 0,
        seed: int = 0,
        sites: Sequence[str] | None = None,
        cloud: bool = False,
        version: str = "3.27",
        latency: float = 0.0,
        port: int = 0,
        tls: ssl.SSLContext | None = None,
        content: Path | None = None,
        scratch: Path | None = None,
    ) -> None:
        super().__init__(seed=seed, cloud=cloud, version=version, latency=latency, scratch=scratch)
        self.port = port
        self.username = self.token_name = ADMIN
        self.accounts.add_token(self.token_name)
        for content_url in sites or ["acme" if cloud else ""]:
            self.estate.add_site(content_url)
        generate(self.estate, assets, seed)
        self._tls = tls
        self._cleanup = ExitStack()
        self._cleanup.callback(self.hyper.close)
        self._serving = ExitStack()
        self.repository: RepositoryMirror | None = None
        if content:
            self.folder = Folder(content, self.estate, self.hyper)
        if users or groups:
            generate_access(self.estate, users, groups, seed)
        if runs:
            generate_history(self.refreshes, self.estate, runs, seed)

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

    def add_live_source(
        self,
        name: str = "Sales",
        *,
        fact_rows: int = 1000,
        entitlements: Iterable[tuple[str, str]] | None = None,
        secured: bool = True,
        connections: int = 1,
        linking: Linking = "relationship",
        **details: Any,
    ) -> Asset:
        """Publish `Extract.Fact` and `Extract.Entitlement`. `details` go to `Estate.add`."""
        content = fact_and_entitlement(
            self.hyper, fact_rows, entitlements, secured, connections, linking
        )
        return self.estate.add("datasource", name, content, **details)

    def hyper_file(self, asset: Asset | str, connection: int = 0) -> HyperFile:
        live = self.live_content(self.estate.asset(asset))
        if not live or not (file := live.file(connection)):
            raise InputError("That is not a live-to-Hyper data source.")
        return file

    def query(self, asset: Asset | str, sql: str, connection: int = 0) -> list[tuple[object, ...]]:
        """Read the served Hyper file."""
        file = self.hyper_file(asset, connection)
        with file.lock, self.hyper.connect(file.path) as database:
            return [tuple(row) for row in database.execute_list_query(sql)]

    def execute(self, asset: Asset | str, sql: str, connection: int = 0) -> None:
        """Write to the served Hyper file as another program would, leaving no other trace."""
        file = self.hyper_file(asset, connection)
        with file.writing() as path, self.hyper.connect(path) as database:
            database.execute_command(sql)

    def mirror_to(self, database: "Database", readonly_password: str) -> "RepositoryMirror":
        """Fill an empty database as the Repository, and keep it in step from now on."""
        from console.sandbox.repository import RepositoryMirror

        self.repository = RepositoryMirror(
            self.estate, self.faults, self.refreshes.runs, database, readonly_password
        )
        self._cleanup.callback(self.repository.close)
        return self.repository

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
        self._start_thread("sandbox", lambda: asyncio.run(self._serve(listener, ready, stopped)))
        if folder := self.folder:
            self._start_thread("sandbox folder", lambda: folder.follow(stopped))
        self._serving.callback(stopped.set_result, None)
        ready.result()

    def _start_thread(self, name: str, work: Callable[[], None]) -> None:
        thread = threading.Thread(target=work, name=name, daemon=True)
        thread.start()
        self._serving.callback(thread.join)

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
