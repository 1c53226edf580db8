"""Which assets have a row filter, and which read those that do."""

from collections.abc import Collection, Mapping
from typing import Literal, NamedTuple

import msgspec

from console.documents.filtering import Filtering
from console.store.database import Connection
from console.store.scope import DELETED
from console.store.sql import EACH, array, gathered, rows

# Of an asset's connections to published sources, how many embed a password.
Embedding = Literal["all", "some", "none"]


class UnreadInspection(NamedTuple):
    number: int
    asset: int
    document: bytes


class LinkedAsset(NamedTuple):
    key: int
    id: str
    kind: str
    name: str
    # Its folded URL name.
    url: str
    is_inspected: int


_LINKED = """json_array(a.key, a.id, a.kind, a.name, a.folded_url,
    EXISTS (SELECT 1 FROM inspections WHERE asset = a.key))"""


async def unread(db: Connection, site: int, limit: int) -> list[UnreadInspection]:
    sql = """SELECT number, asset, document FROM unread_inspections u
        CROSS JOIN inspections USING (asset) WHERE u.site = ? LIMIT ?"""
    return [UnreadInspection(*row) for row in await rows(db, sql, site, limit)]


async def save(db: Connection, numbers: list[int], found: Mapping[int, Filtering]) -> None:
    """`found` is by asset, from the unread inspections that have these numbers."""
    await db.execute(f"DELETE FROM row_filters WHERE asset IN {EACH}", (array(found),))
    await db.executemany(
        "INSERT INTO row_filters SELECT key, ? FROM assets WHERE key = ?",
        [(msgspec.json.encode(f).decode(), key) for key, f in found.items() if f != Filtering()],
    )
    await db.execute(f"DELETE FROM unread_inspections WHERE number IN {EACH}", (array(numbers),))


async def of_site(db: Connection, site: int) -> list[tuple[LinkedAsset, Filtering]]:
    return await gathered(
        db,
        list[tuple[LinkedAsset, Filtering]],
        f"json_array({_LINKED}, json(summary))",
        """FROM row_filters f CROSS JOIN assets a ON a.key = f.asset
        WHERE a.site_key = ? AND a.deleted_at IS NULL AND a.kind IN ('workbook', 'datasource')""",
        site,
    )


async def by_key(db: Connection, keys: Collection[int]) -> list[LinkedAsset]:
    rest = f"FROM assets a WHERE a.key IN {EACH}"
    return await gathered(db, list[LinkedAsset], _LINKED, rest, array(keys))


async def sources_at(db: Connection, site: int, urls: Collection[str]) -> list[LinkedAsset]:
    rest = f"""FROM assets a INDEXED BY assets_by_url_name WHERE folded_url IN {EACH}
        AND site_key = ? AND kind = 'datasource' AND deleted_at IS NULL"""
    return await gathered(db, list[LinkedAsset], _LINKED, rest, array(urls), site)


async def readers(
    db: Connection, site: int, urls: Collection[str]
) -> list[tuple[LinkedAsset, str]]:
    """The live assets that read these published sources, each with the URL name that it reads."""
    return await gathered(
        db,
        list[tuple[LinkedAsset, str]],
        f"json_array({_LINKED}, d.name)",
        f"""FROM dependencies d CROSS JOIN assets a ON a.key = d.asset
        WHERE d.published = 1 AND d.name IN {EACH} AND d.site = ? AND d.asset NOT IN {DELETED}
          AND a.kind IN ('workbook', 'datasource')""",
        *(array(urls), site),
    )


async def embedding(
    db: Connection, site: int, assets: Collection[int] | None = None
) -> dict[int, Embedding]:
    """By asset on a published source. It is left out where this is not known."""
    which, value = ("c.site = ?", site) if assets is None else (f"asset IN {EACH}", array(assets))
    found = await gathered(
        db,
        list[tuple[int, Embedding]],
        "json_array(asset, iif(embedding = total, 'all', iif(embedding, 'some', 'none')))",
        f"""FROM (
            SELECT asset, count(*) AS total, count(embedded) AS told, total(embedded) AS embedding
            FROM connections c CROSS JOIN connection_reads r USING (asset)
            WHERE {which} AND type = 'sqlproxy' AND problem IS NULL GROUP BY asset
        ) WHERE embedding OR told = total""",
        value,
    )
    return dict(found)
