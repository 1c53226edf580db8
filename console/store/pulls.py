"""The history of pulls."""

import msgspec

from console.client.pulls import Pull
from console.store.database import Connection
from console.store.sql import rows

_FIELDS = Pull.__struct_fields__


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
    return await _where(db, "?1 IS NULL OR environment = ?1", environment, limit)


async def last_shallow(db: Connection, environment: str) -> Pull | None:
    found = await _where(db, "environment = ?1 AND kind = 'shallow'", environment, 1)
    return next(iter(found), None)


async def interrupt_running(db: Connection) -> None:
    await db.execute("UPDATE pulls SET state = 'interrupted' WHERE state = 'running'")


async def prune(db: Connection, before: str) -> None:
    await db.execute("DELETE FROM pulls WHERE started_at < ? AND state <> 'running'", (before,))


async def _where(db: Connection, condition: str, value: object, limit: int | None) -> list[Pull]:
    found = await rows(
        db,
        f"SELECT {', '.join(_FIELDS)} FROM pulls WHERE {condition} ORDER BY id DESC LIMIT ?2",
        *(value, -1 if limit is None else limit),
    )
    return [Pull(**dict(zip(_FIELDS, row, strict=True))) for row in found]
