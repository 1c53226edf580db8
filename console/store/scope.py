"""The part of the estate that a question covers, and what is missing from it."""

import json
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from console.client.insight import Coverage, Placed
from console.documents.index import fold
from console.store.database import Connection

# The columns of a `Placed`, from `placed_assets AS a`.
PLACED = "a.key, a.id, a.kind, a.name, a.environment, a.site, a.project, a.owner, a.url"
PLACED_WIDTH = len(Placed.__struct_fields__)
DELETED = "(SELECT key FROM assets WHERE deleted_at IS NOT NULL)"

# Above this, reading an index in order until the page is full beats sorting the whole set.
_MOST_TO_SORT = 3000


class Listed(NamedTuple):
    place: dict[str, Any]
    last_result: Any
    queued: bool


def among(parameter: str) -> str:
    """SQL for the members of a parameter that `listed` made."""
    return f"(SELECT value FROM json_each(:{parameter}))"


def listed(values: Iterable[object]) -> str:
    return json.dumps(list(values))


def place(row: Sequence[Any]) -> dict[str, Any]:
    """The leading `PLACED` columns of a row, as keywords for a record."""
    return dict(zip(Placed.__struct_fields__, row, strict=False))


async def sites_of(db: Connection, environment: str | None) -> list[int]:
    rows = await db.execute_fetchall(
        "SELECT key FROM sites WHERE NOT is_retired AND environment = ifnull(?, environment)",
        (environment,),
    )
    return [row[0] for row in rows]


async def site_of(db: Connection, asset: int) -> tuple[int, str]:
    """An asset's site and environment."""
    ((site, environment),) = await db.execute_fetchall(
        "SELECT s.key, environment FROM assets a JOIN sites s ON s.key = site_key WHERE a.key = ?",
        (asset,),
    )
    return site, environment


async def coverage(db: Connection, sites: list[int], environments: Iterable[str]) -> Coverage:
    ((assets, failed, queued, unresolved),) = await db.execute_fetchall(
        f"""WITH missing AS (
                SELECT * FROM (
                    SELECT DISTINCT name, site FROM dependencies
                    WHERE published = 1 AND +site IN {among("sites")}
                ) AS d
                WHERE NOT EXISTS (
                    SELECT 1 FROM assets INDEXED BY assets_by_url_name
                    WHERE content_url = d.name COLLATE NOCASE AND site_key = d.site
                      AND kind = 'datasource' AND deleted_at IS NULL
                )
            )
            SELECT ifnull(sum(assets), 0), ifnull(sum(failed), 0), ifnull(sum(queued), 0) + (
                SELECT count(*) FROM assets
                WHERE is_owed AND NOT queued AND deleted_at IS NULL AND site_key IN {among("sites")}
            ), (
                SELECT count(*) FROM (
                    SELECT asset FROM inspections WHERE unresolved AND site IN {among("sites")}
                    UNION
                    SELECT asset FROM missing CROSS JOIN dependencies USING (name, site)
                    WHERE published = 1
                ) WHERE asset NOT IN {DELETED}
            )
            FROM projects WHERE site_key IN {among("sites")}""",
        {"sites": listed(sites)},
    )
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
        assets=assets, failed=failed, queued=queued, unresolved=unresolved, unlisted=unlisted
    )


async def page_of(
    db: Connection, keys: Collection[int], offset: int = 0, limit: int = -1
) -> list[Listed]:
    """Some of these live assets: data sources first, then by name."""
    how = "INDEXED BY assets_by_kind WHERE +key" if len(keys) > _MOST_TO_SORT else "WHERE key"
    rows = await db.execute_fetchall(
        f"""SELECT {PLACED}, a.last_result, a.queued FROM placed_assets a WHERE a.key IN (
                SELECT key FROM assets {how} IN {among("keys")} AND deleted_at IS NULL
                ORDER BY kind, folded_name, key LIMIT :limit OFFSET :offset
            ) ORDER BY a.kind, a.folded_name, a.key""",
        {"keys": listed(keys), "offset": offset, "limit": limit},
    )
    return [Listed(place(row), row[-2], bool(row[-1])) for row in rows]


async def inspected_after(
    db: Connection, sites: list[int], after: int, limit: int, text: str = ""
) -> list[Listed]:
    """The next live assets that have a document, in the order of their keys."""
    rows = await db.execute_fetchall(
        f"""SELECT {PLACED}, a.last_result, a.queued OR a.is_owed
            FROM inspections i CROSS JOIN placed_assets a ON a.key = i.asset
            WHERE i.asset > :after AND +i.site IN {among("sites")} AND a.deleted_at IS NULL
              AND instr(a.folded_name || ' ' || a.folded_project || ' ' || a.folded_owner, :text)
            ORDER BY i.asset LIMIT :limit""",
        {"sites": listed(sites), "after": after, "limit": limit, "text": fold(text.strip())},
    )
    return [Listed(place(row), row[-2], bool(row[-1])) for row in rows]


async def find_assets(db: Connection, name: str, environment: str | None) -> list[Placed]:
    """By LUID or by name, live ones if there are any."""
    name = name.strip()
    for test, value in (
        ("a.id = ?1", name.lower()),
        ("?1 IN (a.folded_name, a.folded_project || '/' || a.folded_name)", fold(name)),
    ):
        rows = list(
            await db.execute_fetchall(
                f"""SELECT {PLACED}, a.deleted_at FROM placed_assets a
                    WHERE {test} AND a.environment = ifnull(?2, a.environment) ORDER BY a.key""",
                (value, environment),
            )
        )
        if rows:
            return [Placed(**place(row)) for row in [r for r in rows if not r[-1]] or rows]
    return []
