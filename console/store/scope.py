"""The part of the estate that a question covers, and what is missing from it."""

import json
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from console.client.insight import Coverage, Placed
from console.kinds import KINDS
from console.store.database import Connection
from console.store.sql import EACH, among, array, column, gathered, rows

# The columns of a `Placed`, from `placed_assets AS a`.
PLACED = "a.key, a.id, a.kind, a.name, a.environment, a.site, a.project, a.owner, a.url"
DELETED = "(SELECT key FROM assets WHERE deleted_at IS NOT NULL)"
# The kinds that other assets connect to.
CAN_BE_READ = "('datasource', 'virtualconnection')"
LISTED = f"{PLACED}, a.site_key, a.deleted_at IS NOT NULL, a.last_result, a.queued OR a.is_owed"
# What has become of the record `s` in `set_aside`, whose asset is `a`.
SET_ASIDE_STATE = """CASE
    WHEN s.taken_back_at IS NOT NULL THEN 'taken back'
    WHEN a.deleted_at IS NOT NULL THEN 'deleted'
    WHEN a.updated_at IS NOT s.updated_at OR a.content_version <> s.content_version
        THEN 'published anew'
    WHEN a.last_result IS NOT 'FAILURE' THEN 'inspected'
    ELSE 'set aside' END"""

# Above this, reading an index in order until the page is full beats sorting the whole set.
_MOST_TO_SORT = 3000


class NamedAsset(NamedTuple):
    key: int
    place: dict[str, Any]
    site_key: int
    is_deleted: bool
    last_result: Any
    queued: bool


def place(row: Sequence[Any]) -> dict[str, Any]:
    """The leading `PLACED` columns of a row, as keywords for a record."""
    return dict(zip(Placed.__struct_fields__, row, strict=False))


async def sites_of(db: Connection, environment: str | None) -> list[int]:
    test = "NOT is_retired AND environment = ifnull(?, environment)"
    return await column(db, f"SELECT key AS value FROM sites WHERE {test}", environment)


async def coverage(
    db: Connection, sites: list[int], environments: Iterable[str], *, lineage: bool = False
) -> Coverage:
    """With `lineage`, the unresolved assets are counted too."""
    ((assets, failed, queued, set_aside),) = await db.execute_fetchall(
        f"""SELECT ifnull(sum(assets), 0), ifnull(sum(failed), 0), ifnull(sum(queued), 0) + (
                SELECT count(*) FROM assets
                WHERE is_owed AND NOT queued AND deleted_at IS NULL AND site_key IN {among("sites")}
            ), (
                SELECT count(DISTINCT asset) FROM set_aside s CROSS JOIN assets a ON a.key = s.asset
                WHERE {SET_ASIDE_STATE} = 'set aside' AND a.site_key IN {among("sites")}
            ) FROM projects WHERE site_key IN {among("sites")}""",
        {"sites": array(sites)},
    )
    unresolved = await count_unresolved(db, sites) if lineage else 0
    complete = await db.execute_fetchall(
        """SELECT name FROM environments WHERE last_good_pull_at IS NOT NULL AND 'done' = ifnull((
               SELECT state FROM pulls
               WHERE environment = name AND kind = 'shallow'
                 AND state IN ('done', 'incomplete', 'failed')
               ORDER BY id DESC LIMIT 1
           ), 'done')"""
    )
    unlisted = sorted(set(environments) - {row[0] for row in complete})
    return Coverage(
        assets=assets,
        failed=failed,
        set_aside=set_aside,
        queued=queued,
        unresolved=unresolved,
        unlisted=unlisted,
        uncovered=await uncovered_kinds(db, sites),
    )


async def uncovered_kinds(
    db: Connection, sites: list[int], *, only_refused: bool = False
) -> list[str]:
    """The kinds that one of these sites refused at its last listing, or was never asked for."""
    stored = await db.execute_fetchall(
        f"SELECT DISTINCT refused_kinds FROM sites WHERE key IN {among('sites')}",
        {"sites": array(sites)},
    )
    optional = [name for name, kind in KINDS.items() if kind.is_optional]
    unasked = [] if only_refused else optional
    lacking = {name for (text,) in stored for name in (json.loads(text) if text else unasked)}
    return [name for name in optional if name in lacking]


async def count_unresolved(db: Connection, sites: list[int]) -> int:
    sql = f"SELECT count(*) FROM closures WHERE unresolved AND site IN {EACH}"
    ((count,),) = await rows(db, sql, array(sites))
    return int(count)


async def is_being_pulled(db: Connection, sites: list[int]) -> bool:
    """Whether a deep pull is running there now."""
    sql = f"""SELECT 1 FROM assets INDEXED BY assets_by_status
        WHERE urgency IN (2, 3) AND deleted_at IS NULL AND site_key IN {EACH} LIMIT 1"""
    return bool(await db.execute_fetchall(sql, (array(sites),)))


async def deleted_keys(db: Connection) -> list[int]:
    return await column(db, f"SELECT key AS value FROM {DELETED}")


async def names_of(db: Connection, keys: Collection[int]) -> dict[int, str]:
    rest = f"FROM assets WHERE key IN {EACH}"
    pairs = await gathered(db, list[tuple[int, str]], "json_array(key, name)", rest, array(keys))
    return dict(pairs)


async def get_listed(db: Connection, key: int) -> NamedAsset | None:
    """Live or deleted."""
    rows = await db.execute_fetchall(f"SELECT {LISTED} FROM placed_assets a WHERE key = ?", (key,))
    return next(map(as_listed, rows), None)


async def page_of(
    db: Connection, keys: Collection[int], offset: int = 0, limit: int = -1
) -> list[NamedAsset]:
    """Some of these live assets: data sources first, then by name."""
    how = "INDEXED BY assets_by_kind WHERE +key" if len(keys) > _MOST_TO_SORT else "WHERE key"
    rows = await db.execute_fetchall(
        f"""SELECT {LISTED} FROM placed_assets a WHERE a.key IN (
                SELECT key FROM assets {how} IN {among("keys")} AND deleted_at IS NULL
                ORDER BY kind, folded_name, key LIMIT :limit OFFSET :offset
            ) ORDER BY a.kind, a.folded_name, a.key""",
        {"keys": array(keys), "offset": offset, "limit": limit},
    )
    return list(map(as_listed, rows))


async def inspected_after(
    db: Connection, sites: list[int], after: int, limit: int, text: str = ""
) -> list[NamedAsset]:
    """The next live assets that have a document, in the order of their keys."""
    rows = await db.execute_fetchall(
        f"""SELECT {LISTED}
            FROM inspections i CROSS JOIN placed_assets a ON a.key = i.asset
            WHERE i.asset > :after AND +i.site IN {among("sites")} AND a.deleted_at IS NULL
              AND instr(a.folded_name || ' ' || a.folded_project || ' ' || a.folded_owner, :text)
            ORDER BY i.asset LIMIT :limit""",
        {"sites": array(sites), "after": after, "limit": limit, "text": text.strip().casefold()},
    )
    return list(map(as_listed, rows))


def as_listed(row: Sequence[Any]) -> NamedAsset:
    return NamedAsset(row[0], place(row), row[-4], bool(row[-3]), row[-2], bool(row[-1]))
