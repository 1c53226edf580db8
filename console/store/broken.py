"""The assets whose published data source is gone, or lacks a field that they use."""

from collections import defaultdict
from collections.abc import Collection

import msgspec

from console.client.history import BrokenAsset, ListBroken
from console.store.database import Connection
from console.store.dependencies import framed, unframed
from console.store.filter_text import ASSET_TEXTS, holding_words
from console.store.scope import CAN_BE_READ, DELETED, PLACED
from console.store.sql import EACH, array, folded, gathered, records, rows

_MOST_FIELDS = 5
# A virtual connection is named by its id, and is not missing where the site refuses to list them.
_LUID = "'________-____-____-____-____________'"
_READS = "d.published = 1 AND d.name = s.name AND d.site = s.site AND d.asset <> s.asset"


async def save_fields(db: Connection, source: int, fields: Collection[str] | None) -> None:
    await db.execute(
        """REPLACE INTO source_fields SELECT key, site_key, folded_url, ? FROM assets
        WHERE key = ?""",
        (None if fields is None else "".join(map(framed, fields)), source),
    )


async def check_fields(db: Connection, inspected: Collection[int]) -> None:
    """Compare these assets with their sources, and their readers with them."""
    keys = array(inspected)
    await db.execute(f"DELETE FROM lost_fields WHERE asset IN {EACH}", (keys,))
    await db.execute(f"DELETE FROM lost_fields WHERE source IN {EACH}", (keys,))
    groups = await rows(
        db,
        f"""SELECT source, fields, used, json_group_array(asset) FROM (
            SELECT s.asset AS source, d.used, d.asset
            FROM source_fields s CROSS JOIN dependencies d ON {_READS} WHERE s.asset IN {EACH}
            UNION
            SELECT s.asset, d.used, d.asset FROM dependencies d INDEXED BY dependencies_by_asset
            CROSS JOIN source_fields s ON {_READS} WHERE d.asset IN {EACH}
        ) pair CROSS JOIN (SELECT asset AS source, fields FROM source_fields) USING (source)
        WHERE fields IS NOT NULL GROUP BY source, used""",
        *(keys, keys),
    )
    for source, fields, used, assets in groups:
        if lost := sorted(name for name in unframed(used) if framed(name) not in fields):
            await db.execute(
                "INSERT INTO lost_fields SELECT value, ?, ? FROM json_each(?)",
                (source, "".join(map(framed, lost)), assets),
            )


async def unchecked_sources(db: Connection, sites: list[int]) -> int:
    """How many live sources have a reader, and fields that are not known."""
    ((count,),) = await rows(
        db,
        f"""SELECT count(*) FROM assets a INDEXED BY assets_by_url_name
        WHERE kind = 'datasource' AND deleted_at IS NULL AND +site_key IN {EACH}
          AND key NOT IN (SELECT asset FROM source_fields WHERE fields IS NOT NULL)
          AND EXISTS (
              SELECT 1 FROM dependencies d WHERE d.published = 1 AND d.name = a.folded_url
                AND d.site = a.site_key AND d.asset NOT IN {DELETED})""",
        array(sites),
    )
    return int(count)


async def by_cause(db: Connection, sites: list[int]) -> list[tuple[str, list[int]]]:
    """Each cause with the keys of its assets, of which some may have been deleted."""
    return [*await _gone_sources(db, sites), *await _lost_fields(db, sites)]


async def page(db: Connection, sites: list[int], call: ListBroken) -> tuple[list[BrokenAsset], int]:
    causes = defaultdict(list)
    for cause, assets in await by_cause(db, sites):
        for asset in assets:
            causes[asset].append(cause)
    listed = msgspec.json.encode({key: " ".join(texts) for key, texts in causes.items()}).decode()
    wanted = holding_words(call.text, ASSET_TEXTS | {"cause": folded("c.value")})
    matching = f"""FROM json_each(?) c CROSS JOIN placed_assets a ON a.key = CAST(c.key AS INTEGER)
        WHERE a.deleted_at IS NULL AND {wanted.sql}"""
    ((total,),) = await rows(db, f"SELECT count(*) {matching}", listed, *wanted.values)
    found = await records(
        db,
        BrokenAsset,
        f"SELECT {PLACED}, c.value {matching} ORDER BY a.folded_name, a.key LIMIT ? OFFSET ?",
        *(listed, *wanted.values, call.limit, call.offset),
    )
    return found, total


async def _gone_sources(db: Connection, sites: list[int]) -> list[tuple[str, list[int]]]:
    missing = await gathered(
        db,
        list[tuple[int, str, str, list[int]]],
        "json_array(site, name, label, json(assets))",
        f"""FROM (
            SELECT site, name, min(label) AS label, json_group_array(asset) AS assets FROM (
                SELECT DISTINCT name, site FROM dependencies
                WHERE published = 1 AND +site IN {EACH} LIMIT -1
            ) AS wanted CROSS JOIN dependencies USING (name, site)
            WHERE published = 1 AND NOT EXISTS (
                SELECT 1 FROM assets INDEXED BY assets_by_url_name
                WHERE folded_url = wanted.name AND site_key = wanted.site
                  AND +kind IN {CAN_BE_READ} AND deleted_at IS NULL
            ) AND NOT (name LIKE {_LUID} AND site IN (
                SELECT key FROM sites WHERE instr(refused_kinds, '"virtualconnection"')
            )) GROUP BY name, site)""",
        array(sites),
    )
    deleted = await rows(
        db,
        f"""SELECT site_key, folded_url, name, max(deleted_at) FROM assets INDEXED BY assets_deleted
        WHERE deleted_at IS NOT NULL AND kind IN {CAN_BE_READ}
        GROUP BY 1, 2""",
    )
    known = {
        (site, url_name): f"Its data source {name} was deleted, as seen on {at[:10]}."
        for site, url_name, name, at in deleted
    }
    unseen = "was deleted before tabops saw it, is on another site, or is hidden from tabops."
    return [
        (known.get((site, name), f"Its data source {label} is missing: it {unseen}"), assets)
        for site, name, label, assets in missing
    ]


async def _lost_fields(db: Connection, sites: list[int]) -> list[tuple[str, list[int]]]:
    found = await gathered(
        db,
        list[tuple[str, str, list[int]]],
        "json_array(name, names, json(assets))",
        f"""FROM (
            SELECT a.name, names, json_group_array(asset) AS assets
            FROM lost_fields CROSS JOIN assets a ON a.key = source
            WHERE a.deleted_at IS NULL AND +a.site_key IN {EACH} GROUP BY source, names)""",
        array(sites),
    )
    return [
        (f"Its data source {name} has lost {_few(sorted(unframed(names)))}, which it uses.", assets)
        for name, names, assets in found
    ]


def _few(fields: list[str]) -> str:
    shown, rest = [f"[{name}]" for name in fields[:_MOST_FIELDS]], len(fields) - _MOST_FIELDS
    return ", ".join(shown) + (f" and {rest:,} more" if rest > 0 else "")
