"""The lineage index: who reads a table, and who reads a published data source.

A workbook is tied to its published source only here, at the time of asking, so the order of the
pulls does not matter and a change to the source needs no new pull of the workbook.
"""

import json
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


class TableReaders(NamedTuple):
    """The live assets that hold one table. `table` is folded."""

    table: PhysicalTable
    label: str
    using: list[int]
    doubtful: list[int]
    # The rows of the data sources among these, for `offers`.
    offers: list[int]


class SourceUser(msgspec.Struct, array_like=True, gc=False):
    """An asset that reads a published source. The sets of fields are framed text."""

    source: int
    asset: int
    opaque: int
    used: str
    doubtful: str
    # For `offers`, if the reader is a data source.
    offer: int | None


class Offer(NamedTuple):
    """What a data source makes of one table or published source."""

    row: int
    asset: int
    packed: bytes
    # What is read through a virtual connection is never certain.
    is_virtual: bool = False

    @property
    def detail(self) -> IndexDetail:
        return _decode_detail(self.packed)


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


async def table_readers(
    db: Connection, sites: list[int], names: Iterable[str], column: str | None
) -> list[TableReaders]:
    """By table, the assets that use the column or may. With no column, all that read it."""
    uses = "1" if column is None else "instr(used, :column)"
    rows = await db.execute_fetchall(
        f"""SELECT server, database, schema, name, label,
                   json_group_array(iif({uses}, asset, -asset)),
                   json_group_array(rowid) FILTER (WHERE offered)
            FROM dependencies d
            WHERE published = 0 AND name IN {among("names")} AND {_IS_LIVE}
              AND (opaque OR {uses} OR instr(doubtful, :column))
            GROUP BY name, schema, database, server""",
        {"sites": array(sites), "names": array(names), "column": framed(column or "")},
    )
    found = []
    # An asset that only may use the column comes as a negative number.
    for *table, label, signed, offered in rows:
        assets = json.loads(signed)
        using, doubtful = [a for a in assets if a > 0], [-a for a in assets if a < 0]
        found.append(
            TableReaders(PhysicalTable(*table), label, using, doubtful, json.loads(offered))
        )
    return found


async def offers(db: Connection, rows: Collection[int]) -> list[Offer]:
    """Those of these rows whose data source has a reader to hand anything on to."""
    found = await gathered(
        db,
        list[tuple[int, int, str, str]],
        "json_array(offer.rowid, asset, hex(detail), a.kind)",
        f"""FROM dependencies offer CROSS JOIN assets a ON a.key = offer.asset
            WHERE offer.rowid IN {EACH}
              AND (a.kind = 'flow'
                   OR EXISTS (SELECT 1 FROM dependencies d WHERE {_READS_SOURCE}))""",
        array(rows),
    )
    return [
        Offer(row, asset, bytes.fromhex(packed), kind == "virtualconnection")
        for row, asset, packed, kind in found
    ]


async def source_readers(db: Connection, sources: Collection[int]) -> list[SourceUser]:
    """The live assets that read these published sources directly."""
    return await gathered(
        db,
        list[SourceUser],
        "json_array(a.key, d.asset, d.opaque, d.used, d.doubtful, iif(d.offered, d.rowid, NULL))",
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
    db: Connection, sites: list[int], names: Iterable[str] = (), assets: Iterable[int] = ()
) -> list[KnownColumns]:
    """Every table of these names or in these assets, with the columns that a sample has of it."""
    named = f"FROM dependencies d WHERE published = 0 AND name IN {among('names')} AND {_IS_LIVE}"
    rows = await db.execute_fetchall(
        f"""SELECT server, database, schema, name, min(label), group_concat(used || idle, '')
            FROM dependencies WHERE rowid IN (
                SELECT max(rowid) {named} GROUP BY name, schema, database, server
                UNION ALL SELECT * FROM (SELECT rowid {named} LIMIT {_SAMPLE})
                UNION ALL SELECT rowid FROM dependencies
                WHERE asset IN {among("assets")} AND NOT +published
            ) GROUP BY +name, schema, database, server""",
        {"sites": array(sites), "names": array(names), "assets": array(assets)},
    )
    return [KnownColumns(PhysicalTable(*row[:4]), row[4], unframed(row[5])) for row in rows]
