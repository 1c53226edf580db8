import asyncio
import sqlite3
from contextlib import closing

import pytest

from console.errors import InputError
from console.store.database import Store, StoreError, migrate


def query(path, sql):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(sql).fetchall()


@pytest.fixture
def scripts(tmp_path):
    folder = tmp_path / "migrations"
    folder.mkdir()
    (folder / "001_first.sql").write_text("CREATE TABLE t (a); INSERT INTO t VALUES (1);")
    migrate(tmp_path / "store.db", folder)
    return folder


def test_a_migration_keeps_the_rows_and_a_backup(tmp_path, scripts):
    (scripts / "002_second.sql").write_text("ALTER TABLE t ADD b DEFAULT 2;")
    migrate(tmp_path / "store.db", scripts)
    assert query(tmp_path / "store.db", "SELECT * FROM t") == [(1, 2)]
    assert query(tmp_path / "store.db.format-1.bak", "SELECT * FROM t") == [(1,)]


def test_a_failed_migration_changes_nothing(tmp_path, scripts):
    (scripts / "002_second.sql").write_text("DELETE FROM t; SELECT * FROM missing;")
    with pytest.raises(sqlite3.OperationalError):
        migrate(tmp_path / "store.db", scripts)
    assert query(tmp_path / "store.db", "SELECT * FROM t, pragma_user_version") == [(1, 1)]


def test_a_newer_or_foreign_store_is_refused(tmp_path, scripts):
    query(tmp_path / "store.db", "PRAGMA user_version = 9")
    with pytest.raises(InputError, match="newer tabops"):
        migrate(tmp_path / "store.db", scripts)
    query(tmp_path / "other.db", "CREATE TABLE mine (a)")
    with pytest.raises(InputError, match="not a tabops store"):
        migrate(tmp_path / "other.db", scripts)


async def test_a_damaged_store_gets_advice(tmp_path):
    (tmp_path / "store.db").write_bytes(b"not a database" * 100)
    with pytest.raises(StoreError, match="Restore a backup"):
        async with Store.open(tmp_path / "store.db"):
            pass


async def test_one_writer_never_commits_the_work_of_another(tmp_path):
    async with Store.open(tmp_path / "store.db") as store:
        async with store.write() as db:
            await db.execute("CREATE TABLE scratch (a)")
        halfway = asyncio.Event()

        async def insert(value, then):
            async with store.write() as db:
                await db.execute("INSERT INTO scratch VALUES (?)", (value,))
                halfway.set()
                await then

        cancelled = asyncio.create_task(insert("cancelled", asyncio.Future()))
        await halfway.wait()
        kept = asyncio.create_task(insert("kept", asyncio.sleep(0)))
        async with store.read() as db:
            assert await db.execute_fetchall("SELECT a FROM scratch") == []
        cancelled.cancel()
        await kept
        async with store.read() as db:
            assert await db.execute_fetchall("SELECT a FROM scratch") == [("kept",)]
