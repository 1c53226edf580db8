"""The history of pulls."""

import msgspec

from console.client.pulls import Pull
from console.store.database import Connection
from console.store.sql import records, rows

_FIELDS = Pull.__struct_fields__
_SELECT = f"SELECT {', '.join(_FIELDS)} FROM pulls"


async def next_id(db: Connection) -> int:
    ((last,),) = await rows(db, "SELECT total(seq) FROM sqlite_sequence WHERE name = 'pulls'")
    return int(last) + 1


async def save(db: Connection, pull: Pull) -> None:
    await db.execute(
        f"""INSERT OR REPLACE INTO pulls ({", ".join(_FIELDS)})
        VALUES ({", ".join("?" * len(_FIELDS))})""",
        msgspec.structs.astuple(pull),
    )


async def newest_first(db: Connection, environment: str | None, limit: int | None) -> list[Pull]:
    sql = f"{_SELECT} WHERE ?1 IS NULL OR environment = ?1 ORDER BY id DESC LIMIT ifnull(?2, -1)"
    return await records(db, Pull, sql, environment, limit)


async def last_shallow(db: Connection, environment: str) -> Pull | None:
    sql = f"{_SELECT} WHERE environment = ? AND kind = 'shallow' ORDER BY id DESC LIMIT 1"
    return next(iter(await records(db, Pull, sql, environment)), None)


async def interrupt_running(db: Connection) -> None:
    await db.execute("UPDATE pulls SET state = 'interrupted' WHERE state = 'running'")


async def prune(db: Connection, before: str) -> None:
    await db.execute("DELETE FROM pulls WHERE started_at < ? AND state <> 'running'", (before,))
