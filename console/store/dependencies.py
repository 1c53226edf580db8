"""The lineage index: who reads a table, and who reads a published data source.

A workbook names its published source only by URL name, so the order of the pulls does not matter
and a change to the source needs no new pull of the workbook. `closures.py` follows these links.
"""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import msgspec

from console.client.insight import Placed
from console.documents.examination import SEPARATOR
from console.documents.index import IndexDetail
from console.documents.model import PhysicalTable
from console.store.database import Connection
from console.store.scope import (
    CAN_BE_READ,
    DELETED,
    LISTED,
    PLACED,
    NamedAsset,
    as_listed,
    page_of,
    place,
)
from console.store.sql import EACH, among, array, gathered

_decode_detail = msgspec.msgpack.Decoder(IndexDetail).decode
_IS_LIVE = f"+d.site IN {among('sites')} AND d.asset NOT IN {DELETED}"
_READS_SOURCE = "d.published = 1 AND d.name = a.folded_url AND d.site = a.site_key"
_MOST_NAMES = 20_000
_SAMPLE = 300


class SourceUser(msgspec.Struct, array_like=True, gc=False):
    """An asset that reads a published source. The sets of fields are framed text."""

    source: int
    asset: int
    opaque: int
    used: str
    doubtful: str


class KnownColumns(NamedTuple):
    table: PhysicalTable
    label: str
    columns: set[str]


class DownstreamWorkbook(Placed, frozen=True, kw_only=True):
    # It shows a copy of the data, which stays as it is until that extract is refreshed.
    extract: bool
    dashboards: list[str]


def framed(name: str) -> str:
    return f"{SEPARATOR}{name}{SEPARATOR}"


def unframed(names: str) -> set[str]:
    return set(names.split(SEPARATOR)) - {""}


async def source_readers(db: Connection, sources: Collection[int]) -> list[SourceUser]:
    """The live assets that read these published sources directly."""
    return await gathered(
        db,
        list[SourceUser],
        "json_array(a.key, d.asset, d.opaque, d.used, d.doubtful)",
        f"""FROM assets a CROSS JOIN dependencies d ON {_READS_SOURCE}
            WHERE a.key IN {EACH} AND +a.kind IN {CAN_BE_READ} AND a.deleted_at IS NULL
              AND d.asset <> a.key AND d.asset NOT IN {DELETED}""",
        array(sources),
    )


async def published_sources(
    db: Connection, assets: Collection[int]
) -> list[tuple[int, Placed, str]]:
    """Each asset with a live published source that it reads, and that source's folded URL name."""
    rows = await db.execute_fetchall(
        f"""SELECT {PLACED}, d.asset, d.name
            FROM dependencies d INDEXED BY dependencies_by_asset CROSS JOIN placed_assets a
              ON a.folded_url = d.name AND a.site_key = d.site
            WHERE d.asset IN {among("assets")} AND +d.published = 1 AND a.key <> d.asset
              AND +a.kind IN {CAN_BE_READ} AND a.deleted_at IS NULL""",
        {"assets": array(assets)},
    )
    return [(row[-2], Placed(**place(row)), row[-1]) for row in rows]


async def downstream_workbooks(db: Connection, source: int) -> list[DownstreamWorkbook]:
    """The live workbooks on a published source, through any number of other sources."""
    rows = await db.execute_fetchall(
        f"""WITH RECURSIVE reached (asset, row) AS (
                VALUES (?, NULL)
                UNION
                SELECT d.asset, d.rowid FROM reached
                CROSS JOIN assets a ON a.key = reached.asset AND a.kind = 'datasource'
                CROSS JOIN dependencies d ON {_READS_SOURCE} AND d.asset NOT IN {DELETED}
            )
            SELECT d.asset, d.detail FROM reached JOIN dependencies d ON d.rowid = row
            WHERE NOT d.offered""",
        (source,),
    )
    found: dict[int, list[IndexDetail]] = {}
    for asset, detail in rows:
        found.setdefault(asset, []).append(_decode_detail(detail))
    return [
        DownstreamWorkbook(
            **each.place,
            extract=any(detail.extract for detail in found[each.key]),
            dashboards=sorted({n for detail in found[each.key] for n in detail.dashboards}),
        )
        for each in await page_of(db, found)
    ]


async def unread_sources(
    db: Connection, sites: list[int], after: int, limit: int, text: str
) -> list[NamedAsset]:
    """Live published sources that no live asset reads, in the order of their keys."""
    rows = await db.execute_fetchall(
        f"""SELECT {LISTED} FROM placed_assets a
            WHERE a.kind = 'datasource' AND a.deleted_at IS NULL AND a.key > :after
              AND +a.site_key IN {among("sites")}
              AND instr(a.folded_name || ' ' || a.folded_project || ' ' || a.folded_owner, :text)
              AND NOT EXISTS (
                  SELECT 1 FROM dependencies d
                  WHERE {_READS_SOURCE} AND d.asset <> a.key AND d.asset NOT IN {DELETED}
              )
            ORDER BY a.key LIMIT :limit""",
        {"sites": array(sites), "after": after, "limit": limit, "text": text.strip().casefold()},
    )
    return list(map(as_listed, rows))


async def table_names(db: Connection) -> list[str]:
    """Distinct folded names, found by hopping along the index."""
    rows = await db.execute_fetchall(
        f"""WITH RECURSIVE names (name) AS (
                VALUES ('')
                UNION ALL
                SELECT (SELECT min(d.name) FROM dependencies d
                        WHERE published = 0 AND d.name > names.name)
                FROM names WHERE name IS NOT NULL LIMIT {_MOST_NAMES}
            )
            SELECT name FROM names WHERE name <> ''"""
    )
    return [row[0] for row in rows]


async def known_columns(
    db: Connection, sites: list[int], names: Iterable[str]
) -> list[KnownColumns]:
    """Every table of these names, with the columns that a sample has of it."""
    named = f"FROM dependencies d WHERE published = 0 AND name IN {among('names')} AND {_IS_LIVE}"
    rows = await db.execute_fetchall(
        f"""SELECT server, database, schema, name, min(label), group_concat(used || idle, '')
            FROM dependencies WHERE rowid IN (
                SELECT max(rowid) {named} GROUP BY name, schema, database, server
                UNION ALL SELECT * FROM (SELECT rowid {named} LIMIT {_SAMPLE})
            ) GROUP BY +name, schema, database, server""",
        {"sites": array(sites), "names": array(names)},
    )
    return [KnownColumns(PhysicalTable(*row[:4]), row[4], unframed(row[5])) for row in rows]
