"""View counts as they were read, and each asset's usage together with all that reads it."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from console.documents.examination import WRITES
from console.store.database import Connection, Store
from console.store.flows import WRITES_SOURCE
from console.store.scope import CAN_BE_READ, DELETED
from console.store.sql import EACH, array, column, gathered, rows

_FIGURES = "workbooks, views, last_viewed, opened_since, quiet_since"
# A flow that writes a database table is unresolved.
_OUTPUTS_ARE_KNOWN = f"""
    NOT EXISTS (SELECT 1 FROM inspections WHERE asset = a.key AND unresolved)
    AND NOT EXISTS (
        SELECT 1 FROM dependencies d INDEXED BY dependencies_by_asset
        WHERE d.asset = a.key AND d.published = {WRITES}
          AND NOT EXISTS (SELECT 1 FROM assets s WHERE {WRITES_SOURCE}))"""
# The assets in `?2`, with the sources that they read and the flows that may write those.
_WITH_ALL_ABOVE = f"""WITH RECURSIVE above (asset) AS (
        SELECT value FROM json_each(?2)
        UNION
        SELECT s.key FROM above
        CROSS JOIN dependencies d INDEXED BY dependencies_by_asset USING (asset)
        CROSS JOIN assets s INDEXED BY assets_by_url_name
        ON s.folded_url = d.name AND s.site_key = d.site AND s.deleted_at IS NULL
        UNION
        SELECT d.asset FROM above CROSS JOIN assets s ON s.key = above.asset
        CROSS JOIN dependencies d INDEXED BY flow_outputs
        ON d.published = {WRITES} AND d.name = s.folded_name AND d.site = s.site_key
    ) SELECT asset FROM above"""
_MANY_CHANGES = 5000


class Reading(NamedTuple):
    """The columns of `view_counts`, where each is explained."""

    views: int | None
    last_viewed: str | None
    opened_since: str | None
    quiet_since: str | None
    digest: str | None = None


def _reached(starts: str) -> str:
    """SQL that pairs each asset of `starts` with itself and all that reads it, at any depth."""
    return f"""WITH RECURSIVE reached (start, asset) AS (
        SELECT key, key FROM assets WHERE {starts} AND deleted_at IS NULL
        UNION
        SELECT start, d.asset FROM reached
        CROSS JOIN assets a ON a.key = reached.asset AND +a.kind IN {CAN_BE_READ}
        CROSS JOIN dependencies d
            ON d.published = 1 AND d.name = a.folded_url AND d.site = a.site_key
        WHERE d.asset NOT IN {DELETED}
        UNION
        SELECT start, s.key FROM reached
        CROSS JOIN dependencies d INDEXED BY dependencies_by_asset ON d.asset = reached.asset
        CROSS JOIN assets s WHERE {WRITES_SOURCE}
    )"""


async def readings(db: Connection, site_key: int) -> dict[str, Reading]:
    item = f"json_array(asset_id, json_array({', '.join(Reading._fields)}))"
    rest = "FROM view_counts WHERE site_key = ?"
    return dict(await gathered(db, list[tuple[str, Reading]], item, rest, site_key))


async def returned_workbooks(db: Connection, site_key: int) -> list[str]:
    """The ids of those with a deleted namesake: a restore may give a new id, and loses counts."""
    return await column(
        db,
        """SELECT id AS value FROM assets
        WHERE site_key = ?1 AND kind = 'workbook' AND deleted_at IS NULL AND folded_name IN (
            SELECT folded_name FROM assets INDEXED BY assets_deleted
            WHERE deleted_at IS NOT NULL AND +site_key = ?1 AND +kind = 'workbook')""",
        site_key,
    )


async def save_readings(db: Connection, site_key: int, found: Mapping[str, Reading]) -> None:
    await db.executemany(
        "REPLACE INTO view_counts VALUES (?, ?, ?, ?, ?, ?, ?)",
        [(site_key, asset_id, *reading) for asset_id, reading in found.items()],
    )
    if found:
        await db.execute("INSERT OR IGNORE INTO usage_owed VALUES (?)", (site_key,))
        await db.execute("INSERT OR IGNORE INTO usage_changes VALUES (?, 0)", (site_key,))


async def add_up(db: Connection, site_key: int) -> bool:
    """Bring a site's usage up to date, and say whether it was behind.

    What others connect to needs no reading of its own, and nor does a flow whose outputs are all
    known. Any other reader without one leaves it unknown.
    """
    if not (await db.execute("DELETE FROM usage_owed WHERE site_key = ?", (site_key,))).rowcount:
        return False
    changed = await _take_changes(db, site_key)
    starts = "site_key = ?1 AND ?2 IS NULL" if changed is None else f"key IN ({_WITH_ALL_ABOVE})"
    excluded = ", ".join(f"excluded.{name}" for name in _FIGURES.split(", "))
    is_counted = f"""min(c.quiet_since IS NOT NULL OR a.kind IN {CAN_BE_READ}
        OR (a.kind = 'flow' AND a.key = start AND {_OUTPUTS_ARE_KNOWN}))"""
    await db.execute(
        f"""{_reached(starts)}
        INSERT INTO usage (asset, site_key, is_workbook, {_FIGURES})
        SELECT start, ?1, min(a.kind = 'workbook'), sum(a.kind = 'workbook'), sum(c.views),
               max(c.last_viewed), max(c.opened_since), iif({is_counted}, max(c.quiet_since), NULL)
        FROM reached CROSS JOIN assets a ON a.key = reached.asset
        LEFT JOIN view_counts c ON c.site_key = ?1 AND c.asset_id = a.id
        GROUP BY start
        ON CONFLICT DO UPDATE SET ({_FIGURES}) = ({excluded})
        WHERE ({_FIGURES}) IS NOT ({excluded})""",
        (site_key, changed and array(changed)),
    )
    return True


async def _take_changes(db: Connection, site_key: int) -> list[int] | None:
    """The assets that have changed, or None if the whole site has to be added up."""
    sql = "SELECT asset AS value FROM usage_changes WHERE site_key = ? LIMIT ?"
    changed = await column(db, sql, site_key, _MANY_CHANGES)
    await db.execute("DELETE FROM usage_changes WHERE site_key = ?", (site_key,))
    return changed if 0 < len(changed) < _MANY_CHANGES and 0 not in changed else None


async def catch_up(store: Store) -> None:
    """Follow the pulls since the last sweep. A site waits until its deep pulls are done."""
    async with store.read() as db:
        sites = await column(
            db,
            """SELECT site_key AS value FROM usage_owed owed
            WHERE EXISTS (SELECT 1 FROM sweeps WHERE site_key = owed.site_key AND name = 'usage')
              AND NOT EXISTS (SELECT 1 FROM projects WHERE site_key = owed.site_key AND queued)""",
        )
    for site_key in sites:
        async with store.write() as db:
            await add_up(db, site_key)


async def owed_sites(db: Connection) -> set[int]:
    return set(await column(db, "SELECT site_key AS value FROM usage_owed"))


async def figures(db: Connection, keys: Collection[int]) -> dict[int, dict[str, Any]]:
    """By asset, as keywords for a record."""
    sql = f"SELECT asset, views, last_viewed FROM usage WHERE asset IN {EACH}"
    found = await rows(db, sql, array(keys))
    return {key: {"views": views, "last_viewed": last} for key, views, last in found}


async def workbooks_fed(db: Connection, keys: Collection[int]) -> dict[int, list[str]]:
    """The names of the workbooks on each asset, the most viewed first."""
    found = await gathered(
        db,
        list[tuple[int, int, str]],
        "json_array(start, -ifnull(views, 0), name)",
        f"""FROM ({_reached(f"key IN {EACH}")} SELECT * FROM reached) AS fed
        CROSS JOIN assets a ON a.key = fed.asset LEFT JOIN usage u ON u.asset = a.key
        WHERE a.kind = 'workbook' AND a.key != start""",
        array(keys),
    )
    names: dict[int, list[str]] = {key: [] for key in keys}
    for key, _, name in sorted(found):
        names[key].append(name)
    return names
