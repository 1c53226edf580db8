"""Records that sweeps have read, with their history. Times are Unix times."""

import time
from collections.abc import Collection, Mapping
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec

from console.store.database import Connection
from console.store.sql import among, array, rows

T = TypeVar("T")

_OF_KIND = "site_key = :site AND kind = :kind"


class FactKind(NamedTuple, Generic[T]):
    # The name and the fields of the shape are the stored format. A shape is a struct or a tuple.
    name: str
    shape: type[T]
    keeps_history: bool = True


async def save(
    db: Connection,
    site_key: int,
    kind: FactKind[T],
    found: Mapping[str, T],
    *,
    only: Collection[str] | None = None,
) -> bool:
    """Store what differs, and say whether anything did.

    `only` holds every id that still exists, and takes a complete listing: all others are ended.
    """
    values = {
        "site": site_key,
        "kind": kind.name,
        "now": time.time(),
        "found": msgspec.json.encode(found).decode(),
        "only": array(only or ()),
    }
    end = "UPDATE facts SET until = :now" if kind.keeps_history else "DELETE FROM facts"
    statements = [
        f"""{end} WHERE rowid IN (
            SELECT f.rowid FROM json_each(:found) AS new
            CROSS JOIN facts f INDEXED BY current_facts
            ON {_OF_KIND} AND f.id = new.key AND until IS NULL AND f.value != new.value)""",
        """INSERT OR IGNORE INTO facts (site_key, kind, id, since, value)
            SELECT :site, :kind, key, :now, value FROM json_each(:found)""",
    ]
    if only is not None:
        statements.append(f"{end} WHERE {_OF_KIND} AND until IS NULL AND id NOT IN {among('only')}")
    written = [(await db.execute(statement, values)).rowcount for statement in statements]
    if any(written):
        await db.execute("REPLACE INTO fact_changes VALUES (:site, :kind, :now)", values)
    return any(written)


async def changed_at(db: Connection, site_key: int) -> dict[str, float]:
    """By the name of the kind."""
    sql = "SELECT kind, changed_at FROM fact_changes WHERE site_key = ?"
    return dict(await rows(db, sql, site_key))


async def read(
    db: Connection,
    site_key: int,
    kind: FactKind[T],
    *,
    at: float | None = None,
    ids: Collection[str] | None = None,
) -> dict[str, T]:
    """By id, as they stand or as they stood `at` that time."""
    when = "until IS NULL" if at is None else "since <= :at AND (until IS NULL OR until > :at)"
    which = "" if ids is None else f"AND id IN {among('ids')}"
    ((text,),) = await db.execute_fetchall(
        f"""SELECT '{{' || ifnull(group_concat(json_quote(id) || ':' || value), '') || '}}'
        FROM facts WHERE {_OF_KIND} AND {when} {which}""",
        {"site": site_key, "kind": kind.name, "at": at, "ids": array(ids or ())},
    )
    shape: Any = kind.shape
    return msgspec.json.decode(text, type=dict[str, shape])
