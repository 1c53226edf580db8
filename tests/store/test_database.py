import asyncio
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from console.errors import InputError
from console.store import database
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


FORMAT_3_ROWS = """
    INSERT INTO environments (name) VALUES ('prod');
    INSERT INTO sites VALUES (1, 'prod', 's', '', 'Default', 'https://t', 0);
    INSERT INTO assets (
        key, id, kind, site_key, folded_name, folded_project, folded_owner, project_id, name,
        project, content_url
    ) SELECT key + 5, key, value, 1, 'été', 'p', 'ana', 'p', 'Été', 'P', 'Été'
      FROM json_each('["workbook", "datasource", "workbook"]');
    DELETE FROM assets WHERE key = 7;
    INSERT INTO deep_queue (asset_key, environment, site_key, priority, turn)
    VALUES (5, 'prod', 1, 0, 0);
    INSERT INTO inspections VALUES (5, 1, 1, 'digest', 0, x'00');
    INSERT INTO words (rowid, text) VALUES (5, 'margin');
    INSERT INTO dependencies VALUES (5, 1, 0, 1, 'été', '', '', '', '', 0, '', '', '', x'00');
    INSERT INTO revisions VALUES (1, 5, 'now', 'ana', 'edited', 0, 1, x'00');
    INSERT INTO findings (asset, revision, at, kind, source, name, message)
    VALUES (5, 1, 'now', 'security_removed', 's', 'n', 'm');
    INSERT INTO pulls
    VALUES (9, 'prod', 'deep', 'force', 'done', 'now', 1, 'rest', 'ana', 1, 2, 3, 4, 5, 6, 7, NULL);
"""


def test_a_filled_store_of_format_3_takes_any_kind_and_loses_nothing(tmp_path):
    path, folder = tmp_path / "store.db", tmp_path / "migrations"
    folder.mkdir()
    shipped = Path(database.__file__).with_name("migrations")
    for script in shipped.glob("00[123]_*"):
        shutil.copy(script, folder)
    migrate(path, folder)
    with closing(sqlite3.connect(path)) as db:
        db.executescript(FORMAT_3_ROWS)

    def contents():
        schema = dict(query(path, "SELECT name, sql FROM sqlite_master"))
        tables = query(path, "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')")
        return schema, {name: sorted(query(path, f"SELECT * FROM {name}")) for (name,) in tables}

    schema, rows = contents()
    shutil.copy(next(shipped.glob("004_*")), folder)
    migrate(path, folder)
    new_schema, new_rows = contents()

    rows["assets"] = [(*row, "été") for row in rows["assets"]]
    rows["placed_assets"] = [(*row[:-2], "été", *row[-2:]) for row in rows["placed_assets"]]
    assert new_rows == rows
    assert ("assets", 7) in new_rows["sqlite_sequence"]
    assert new_schema.keys() == schema.keys()
    changed = {name for name in schema if schema[name] != new_schema[name]}
    assert changed == {"assets", "pulls", "assets_by_url_name"}
    assert not re.search(r"CHECK \(kind", "".join(filter(None, new_schema.values())))
    assert query(path, "PRAGMA integrity_check") == [("ok",)]
    assert query(path, "PRAGMA foreign_key_check") == []
    with closing(sqlite3.connect(path)) as db:
        db.executescript(
            "PRAGMA foreign_keys = ON; DELETE FROM assets WHERE key = 5;"
            "UPDATE assets SET kind = 'flow';"
        )
    assert query(path, "SELECT * FROM findings") == []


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
