"""The tables that have been pushed to, and their versions."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import astuple, replace

from console.store.database import Connection


class PushedTable(Struct, frozen=True):
    # 0 until it is saved.
    id: int
    environment: str
    server: str
    site: str
    datasource_id: str
    datasource: str
    project: str
    connection: str
    schema: str
    name: str
    user_column: str | None

    @property
    def label(self) -> str:
        return f"{self.schema}.{self.name}"


class StoredVersion(Struct, frozen=True):
    id: int
    at: str
    origin: Literal["pushed", "found"]
    push: int | None
    rows: int
    # JSON.
    columns: str
    is_kept: bool
    has_rows: bool
    has_changes: bool


async def every(db: Connection) -> list[PushedTable]:
    return [PushedTable(*row) for row in await db.execute_fetchall("SELECT * FROM pushed_tables")]


async def of_datasource(
    db: Connection, environment: str, server: str, datasource_id: str
) -> list[PushedTable]:
    rows = await db.execute_fetchall(
        "SELECT * FROM pushed_tables WHERE datasource_id = ? AND (environment = ? OR server = ?)",
        (datasource_id, environment, server),
    )
    return [PushedTable(*row) for row in rows]


async def find(db: Connection, table: PushedTable) -> PushedTable | None:
    """The saved record of the same table."""
    place = table.connection, table.schema, table.name
    saved = await of_datasource(db, table.environment, table.server, table.datasource_id)
    return next((t for t in saved if (t.connection, t.schema, t.name) == place), None)


async def save(db: Connection, table: PushedTable) -> PushedTable:
    saved = await find(db, table)
    ((number, user_column),) = await db.execute_fetchall(
        "INSERT INTO pushed_tables VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) "
        "ON CONFLICT DO UPDATE SET environment = excluded.environment, server = excluded.server, "
        "datasource = excluded.datasource, project = excluded.project, "
        "user_column = coalesce(excluded.user_column, user_column) RETURNING id, user_column",
        (saved.id if saved else None, *astuple(table)[1:]),
    )
    return replace(table, id=number, user_column=user_column)


async def versions(db: Connection, table: int, limit: int = -1) -> list[StoredVersion]:
    """Newest first."""
    rows = await db.execute_fetchall(
        "SELECT id, at, origin, push, row_count, columns, is_kept, "
        "length(rows) IS NOT NULL, length(changes) IS NOT NULL "
        "FROM table_versions WHERE pushed_table = ? ORDER BY id DESC LIMIT ?",
        (table, limit),
    )
    return [StoredVersion(*row) for row in rows]


async def latest_version(db: Connection, table: int) -> StoredVersion | None:
    """None if a publish has replaced the table since, as that copy says nothing of it now."""
    return next((each for each in await versions(db, table, 1) if each.is_kept), None)


async def outdate(db: Connection, table: PushedTable) -> None:
    """The table was replaced with rows that are not kept. Who could see what stays on record."""
    await db.execute(
        "UPDATE table_versions SET is_kept = 0, rows = iif(?2, rows, NULL), "
        "changes = iif(?2, changes, NULL) WHERE pushed_table = ?1",
        (table.id, table.user_column is not None),
    )


async def parquet(db: Connection, version: int, part: Literal["rows", "changes"]) -> bytes:
    ((blob,),) = await db.execute_fetchall(
        f"SELECT {part} FROM table_versions WHERE id = ?", (version,)
    )
    return bytes(blob)


class NewVersion(Struct, frozen=True, kw_only=True):
    at: str
    origin: Literal["pushed", "found"]
    push: int | None
    row_count: int
    columns: str
    changes: bytes | None
    rows: bytes


async def add_version(db: Connection, table: int, version: NewVersion) -> int:
    rows = await db.execute_fetchall(
        "INSERT INTO table_versions "
        "(pushed_table, at, origin, push, row_count, columns, changes, rows) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
        (table, *astuple(version)),
    )
    return int(next(iter(rows))[0])


async def retire_versions(
    db: Connection, table: PushedTable, keep: int, *, is_entitlement: bool
) -> None:
    """Keep the current version and `keep` before it. Who could see what stays on record."""
    old = """pushed_table = ?1 AND is_kept AND id NOT IN (
        SELECT id FROM table_versions WHERE pushed_table = ?1 ORDER BY id DESC LIMIT ?2 + 1)"""
    if table.user_column is None and not is_entitlement:
        await db.execute(f"DELETE FROM table_versions WHERE {old}", (table.id, keep))
        return
    await db.execute(
        f"""UPDATE table_versions SET is_kept = 0, rows = iif(
            changes IS NULL OR id = (SELECT min(id) FROM table_versions WHERE pushed_table = ?1),
            rows, NULL)
        WHERE {old}""",
        (table.id, keep),
    )


async def note_model(db: Connection, table: int, at: str, document: bytes) -> None:
    """Keep the data source's packed Document, unless it is the one that was kept last."""
    await db.execute(
        """INSERT INTO table_models (pushed_table, at, document) SELECT ?1, ?2, ?3
        WHERE ?3 IS NOT (
            SELECT document FROM table_models WHERE pushed_table = ?1 ORDER BY id DESC LIMIT 1)""",
        (table, at, document),
    )


async def models(db: Connection, table: int, start: str, end: str) -> list[bytes]:
    """The packed Documents that held at any time in a span, or else the first after it."""
    rows = await db.execute_fetchall(
        "SELECT at, document FROM table_models WHERE pushed_table = ? ORDER BY id", (table,)
    )
    kept = list(rows)
    first = max((n for n, (at, _) in enumerate(kept) if at <= start), default=0)
    return [each for n, (at, each) in enumerate(kept) if n == first or (n > first and at <= end)]
