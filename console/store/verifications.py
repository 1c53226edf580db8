"""The last comparison of each target with the server."""

from typing import NamedTuple

import msgspec

from console.client.holds import Verification
from console.store.database import Connection
from console.store.sql import rows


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


async def last_accepted(
    db: Connection, table: int, up_to: int | None
) -> tuple[int, str, int | None] | None:
    """The number, time and version of the last push that left the table as somebody meant it."""
    found = await rows(
        db,
        """SELECT id, json_extract(record, '$.finished_at'), json_extract(record, '$.version')
        FROM pushes WHERE pushed_table = ? AND id <= ifnull(?, id) AND kind <> 'revoke'
        AND (applied = 'yes' OR state = 'unchanged') ORDER BY id DESC LIMIT 1""",
        *(table, up_to),
    )
    return next(((number, at, version) for number, at, version in found), None)


async def standing(db: Connection, target: str) -> list[Verification]:
    """The last results, less those of tables that a later push has replaced."""
    if not (check := await last(db, target)):
        return []
    found = await rows(
        db,
        """SELECT json_extract(record, '$.table'), max(mode = 'publish') FROM pushes
        WHERE (target = ?1 OR pushed_table IN (SELECT pushed_table FROM pushes WHERE target = ?1))
        AND id > ?2 AND exit_code = 0 AND mode IN ('replace', 'publish') GROUP BY 1""",
        *(target, check.after_write),
    )
    # Only a publish brings a filter back.
    is_published = {table: bool(flag) for table, flag in found}
    return [
        each
        for each in check.results
        if each.table not in is_published or (each.lost_filter and not is_published[each.table])
    ]
