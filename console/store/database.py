"""Opens the store, migrates it, and lends out its connections."""

import asyncio
import runpy
import sqlite3
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, closing, contextmanager
from pathlib import Path

import aiosqlite

from console.errors import InputError, TabopsError
from console.files import replacing

Connection = aiosqlite.Connection

_MIGRATIONS = Path(__file__).with_name("migrations")
_READERS = 3
# "tabo", so that another program's database is never taken for a store.
_APPLICATION_ID = 0x7461626F
_SETUP = """
    PRAGMA busy_timeout = 30000;
    PRAGMA foreign_keys = ON;
    PRAGMA synchronous = NORMAL;
    PRAGMA cache_size = -16000;
"""
# Readers map the file into memory, because each commit of a pull empties their page caches.
_READER_SETUP = "PRAGMA query_only = ON; PRAGMA mmap_size = 2000000000;"


class StoreError(TabopsError):
    """The store cannot be read or written, as when its disk is full."""


class Store:
    def __init__(self, path: Path, writer: Connection, readers: list[Connection]) -> None:
        self.path = path
        # What was worked out from the store still holds while this stays the same.
        self.commits = 0
        self._writer = writer
        self._write_lock = asyncio.Lock()
        self._readers: asyncio.LifoQueue[Connection] = asyncio.LifoQueue()
        for reader in readers:
            self._readers.put_nowait(reader)

    @classmethod
    @asynccontextmanager
    async def open(cls, path: Path) -> AsyncIterator["Store"]:
        connections: list[Connection] = []
        try:
            with _explained(path):
                await asyncio.to_thread(migrate, path)
                for number in range(1 + _READERS):
                    connection = await aiosqlite.connect(path, isolation_level=None)
                    connections.append(connection)
                    await connection.create_function("casefold", 1, str.casefold)
                    await connection.executescript(_SETUP + (_READER_SETUP if number else ""))
            yield cls(path, connections[0], connections[1:])
        finally:
            for connection in reversed(connections):
                await connection.close()

    @asynccontextmanager
    async def write(self, *, durable: bool = False) -> AsyncIterator[Connection]:
        """One transaction. Every commit survives a crash; a `durable` one, a power cut too."""
        async with self._write_lock:
            with _explained(self.path):
                try:
                    await self._writer.executescript(
                        f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}; BEGIN IMMEDIATE;"
                    )
                    yield self._writer
                    await self._writer.commit()
                    self.commits += 1
                except BaseException:
                    # Shielded, or a second cancellation would leave the transaction open.
                    await asyncio.shield(self._writer.rollback())
                    raise

    @asynccontextmanager
    async def read(self) -> AsyncIterator[Connection]:
        """A connection that never waits for the writer. Read with `execute_fetchall`."""
        reader = await self._readers.get()
        try:
            with _explained(self.path):
                yield reader
        finally:
            self._readers.put_nowait(reader)


def migrate(path: Path, migrations: Path = _MIGRATIONS) -> None:
    """Bring the store up to date. Each script commits together with its number."""
    scripts = {int(file.name.split("_")[0]): file for file in sorted(migrations.glob("[0-9]*"))}
    newest = max(scripts, default=0)
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        (version,) = db.execute("PRAGMA user_version").fetchone()
        (application,) = db.execute("PRAGMA application_id").fetchone()
        if application != _APPLICATION_ID and db.execute("SELECT 1 FROM sqlite_master").fetchone():
            raise InputError(f"{path} is not a tabops store. Move it away, or set TABOPS_HOME.")
        if version > newest:
            raise InputError(
                f"{path} was written by a newer tabops (format {version}; this release reads up "
                f"to {newest}). Upgrade tabops, or restore a backup."
            )
        if 0 < version < newest:
            copy_store(path, path.with_name(f"{path.name}.format-{version}.bak"))
        db.execute("PRAGMA journal_mode = WAL")
        # With foreign keys on, rebuilding a table would delete the rows that refer to it.
        db.execute("PRAGMA foreign_keys = OFF")
        for number, script in scripts.items():
            if number > version:
                db.executescript(
                    f"BEGIN IMMEDIATE;\n{_sql_of(script, db)}\n;"
                    f"PRAGMA application_id = {_APPLICATION_ID};"
                    f"PRAGMA user_version = {number}; COMMIT;"
                )


def _sql_of(script: Path, db: sqlite3.Connection) -> str:
    """A migration is SQL, or Python whose `script` writes the SQL from the store as it stands."""
    if script.suffix == ".py":
        return str(runpy.run_path(str(script))["script"](db))
    return script.read_text(encoding="utf-8")


def copy_store(path: Path, destination: Path) -> None:
    """A consistent copy, even while the engine writes."""
    with (
        _explained(path),
        replacing(destination) as scratch,
        closing(sqlite3.connect(path)) as source,
    ):
        source.execute("VACUUM INTO ?", (str(scratch),))


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    """Turns faults of the disk or the file into advice. Mistakes in SQL pass through."""
    try:
        yield
    except sqlite3.Error as error:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            advice = "The disk may be full. Free some space; nothing is lost, and pulls resume."
        elif name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            advice = "Restore a backup, or move the file away to start afresh."
        elif name.startswith(("SQLITE_CANTOPEN", "SQLITE_READONLY")):
            advice = "Let the engine's user write to it and to its folder."
        elif name.startswith("SQLITE_BUSY"):
            advice = "Close the other program that is writing to it."
        else:
            raise
        raise StoreError(f"Cannot use the store {path}: {error}. {advice}") from None
