"""The passes that sweeps have made. Times are Unix times."""

import time
from typing import Literal

from msgspec import Struct
from msgspec.structs import astuple

from console.store.database import Connection
from console.store.sql import array, records, rows


class SweepPass(Struct):
    key: int | None
    site_key: int
    name: str
    started_at: float
    ended_at: float | None = None
    state: Literal["unfinished", "done", "incomplete", "refused"] = "unfinished"
    source: Literal["rest", "repository"] = "rest"
    requests: int = 0
    # Why it is incomplete or was refused.
    note: str | None = None
    cursor: str | None = None

    def began_since(self, moment: float) -> bool:
        """A time in the future, left by a clock that was set back, proves nothing."""
        return moment <= self.started_at <= time.time()


_COLUMNS = ", ".join(SweepPass.__struct_fields__)
_OF_SWEEP = f"SELECT {_COLUMNS} FROM sweeps WHERE site_key = ? AND name = ?"
_LATEST = "ORDER BY key DESC LIMIT 1"


async def last_ended(
    db: Connection, site_key: int, name: str, at: float | None = None
) -> SweepPass | None:
    """The newest pass that has ended, or that had `at` that time."""
    sql = f"{_OF_SWEEP} AND ended_at <= ifnull(?, ended_at) {_LATEST}"
    return next(iter(await records(db, SweepPass, sql, site_key, name, at)), None)


async def all_last_ended(db: Connection, site_key: int, names: list[str]) -> dict[str, SweepPass]:
    """Of each sweep, the newest pass that has ended."""
    sql = f"""SELECT {_COLUMNS} FROM sweeps WHERE key IN (
        SELECT (SELECT s.key FROM sweeps s WHERE site_key = ? AND name = value
                AND ended_at IS NOT NULL ORDER BY s.key DESC LIMIT 1)
        FROM json_each(?))"""
    return {each.name: each for each in await records(db, SweepPass, sql, site_key, array(names))}


async def latest(db: Connection, site_key: int, name: str) -> SweepPass | None:
    """The newest pass, ended or not."""
    return next(iter(await records(db, SweepPass, f"{_OF_SWEEP} {_LATEST}", site_key, name)), None)


async def save(db: Connection, made: SweepPass) -> int:
    """Returns its key."""
    marks = ", ".join("?" * len(SweepPass.__struct_fields__))
    sql = f"REPLACE INTO sweeps ({_COLUMNS}) VALUES ({marks}) RETURNING key"
    ((key,),) = await rows(db, sql, *astuple(made))
    return int(key)


async def thin_out(db: Connection, site_key: int, name: str, before: float) -> None:
    """Of the passes `before` then, keep each day's first and last, which date past answers."""
    await db.execute(
        """WITH old AS (
            SELECT key, CAST(ended_at / 86400 AS INTEGER) AS day FROM sweeps
            WHERE site_key = ? AND name = ? AND ended_at < ?
        )
        DELETE FROM sweeps WHERE key IN (
            SELECT key FROM old
            EXCEPT SELECT min(key) FROM old GROUP BY day
            EXCEPT SELECT max(key) FROM old GROUP BY day
        )""",
        (site_key, name, before),
    )
