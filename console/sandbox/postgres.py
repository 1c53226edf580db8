"""A private PostgreSQL cluster on loopback that is thrown away after use."""

import itertools
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import psycopg

from console.errors import InputError, TabopsError

_HOST = "127.0.0.1"
_START_SECONDS = 120
_SETTINGS = {
    "listen_addresses": _HOST,
    "unix_socket_directories": "",
    "fsync": "off",
    "synchronous_commit": "off",
    "full_page_writes": "off",
    "wal_level": "minimal",
    "max_wal_senders": "0",
}


def find_binaries() -> Path | None:
    """The folder of `initdb`: the one on PATH, else the newest of Debian's."""
    if found := shutil.which("initdb"):
        return Path(found).resolve().parent
    installed = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    newest = max(installed, key=lambda path: float(path.parts[-3]), default=None)
    return newest.parent if newest else None


@dataclass(frozen=True)
class Database:
    host: str
    port: int
    name: str
    user: str
    password: str = field(repr=False)

    def connect(self) -> psycopg.Connection[Any]:
        return psycopg.connect(
            host=self.host,
            port=self.port,
            dbname=self.name,
            user=self.user,
            password=self.password,
            autocommit=True,
        )

    def execute(self, statement: str) -> list[tuple[Any, ...]]:
        with self.connect() as connection:
            cursor = connection.execute(statement.encode())
            return cursor.fetchall() if cursor.description else []


class Cluster:
    def __init__(self) -> None:
        if (binaries := find_binaries()) is None:
            raise InputError("PostgreSQL is not installed. Install it, or put initdb on the PATH.")
        self.readonly_password = secrets.token_hex(16)
        self._binaries = binaries
        self._names = (f"scratch_{number}" for number in itertools.count(1))
        self._cleanup = ExitStack()
        with socket.create_server((_HOST, 0)) as probe:
            port = probe.getsockname()[1]
        self._maintenance = Database(_HOST, port, "postgres", "postgres", secrets.token_hex(16))

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            # The folder is under /tmp so that `nobody` can reach it when we run as root.
            made = tempfile.TemporaryDirectory(prefix="tabops-postgres-", dir="/tmp")
            folder = Path(stack.enter_context(made))
            self._initialise(folder)
            options = [f"--{name}={value}" for name, value in _SETTINGS.items()]
            port = str(self._maintenance.port)
            server = self._run(folder, "postgres", "-D", "data", "-p", port, *options)
            stack.callback(server.wait)
            stack.callback(server.send_signal, signal.SIGQUIT)
            self._wait_until_ready(server, folder)
            self._maintenance.execute(
                f"CREATE ROLE readonly LOGIN PASSWORD '{self.readonly_password}'"
            )
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def create_database(self, name: str | None = None) -> Database:
        name = name or next(self._names)
        self._maintenance.execute(f"CREATE DATABASE {name}")
        return replace(self._maintenance, name=name)

    def _run(self, folder: Path, program: str, *arguments: str) -> subprocess.Popen[bytes]:
        account: dict[str, Any] = {}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
        with (folder / "log").open("ab") as log:
            return subprocess.Popen(
                [self._binaries / program, *arguments],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                **account,
            )

    def _initialise(self, folder: Path) -> None:
        # initdb may run as another account, so all may read the file. The folder is private.
        (folder / "password").write_text(self._maintenance.password)
        (folder / "password").chmod(0o644)
        options = "-U postgres --pwfile=password -A scram-sha-256 -E UTF8 --locale=C --no-sync"
        if self._run(folder, "initdb", "-D", "data", *options.split()).wait():
            raise self._failure(folder)

    def _wait_until_ready(self, server: subprocess.Popen[bytes], folder: Path) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while server.poll() is None and time.monotonic() < deadline:
            try:
                self._maintenance.connect().close()
                return
            except psycopg.OperationalError:
                time.sleep(0.02)
        raise self._failure(folder)

    def _failure(self, folder: Path) -> TabopsError:
        log = (folder / "log").read_text(errors="replace")
        return TabopsError(f"PostgreSQL did not start. Its log ends: {log[-500:]}")
