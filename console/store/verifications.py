"""The last comparison of each target with the server."""

from typing import NamedTuple

import msgspec

from console.client.holds import Verification
from console.store.database import Connection
from console.store.sql import column, rows


class LastCheck(NamedTuple):
    source_stamp: str | None
    after_write: int
    checked_at: str
    results: list[Verification]


async def last(db: Connection, target: str) -> LastCheck | None:
    sql = f"SELECT {', '.join(LastCheck._fields)} FROM verifications WHERE target = ?"
    for stamp, write, at, results in await rows(db, sql, target):
        return LastCheck(stamp, write, at, msgspec.json.decode(results, type=list[Verification]))
    return None


async def save(db: Connection, target: str, check: LastCheck) -> None:
    results = msgspec.json.encode(check.results).decode()
    await db.execute(
        "INSERT OR REPLACE INTO verifications VALUES (?, ?, ?, ?, ?)",
        (target, check.source_stamp, check.after_write, check.checked_at, results),
    )


async def forget(db: Connection, target: str) -> None:
    await db.execute("DELETE FROM verifications WHERE target = ?", (target,))


async def last_write(db: Connection) -> int:
    return int((await rows(db, "SELECT ifnull(max(id), 0) FROM writes"))[0][0])


async def last_accepted(db: Connection, table: int) -> tuple[int, str, int | None] | None:
    """The number, time and version of the last push that left the table as somebody meant it."""
    found = await rows(
        db,
        """SELECT id, json_extract(record, '$.finished_at'), json_extract(record, '$.version')
        FROM pushes WHERE pushed_table = ? AND kind <> 'revoke'
        AND (applied = 'yes' OR state = 'unchanged') ORDER BY id DESC LIMIT 1""",
        table,
    )
    return next(((number, at, version) for number, at, version in found), None)


async def standing(db: Connection, target: str) -> list[Verification]:
    """The last results, less those of tables that a later push has replaced."""
    if not (check := await last(db, target)):
        return []
    replaced = await column(
        db,
        """SELECT DISTINCT json_extract(record, '$.table') AS value FROM pushes
        WHERE target = ? AND id > ? AND exit_code = 0 AND mode IN ('replace', 'publish')""",
        *(target, check.after_write),
    )
    return [result for result in check.results if result.table not in replaced]
