"""Which flow writes which published data source. Like every link, it is made when it is asked."""

from collections.abc import Collection
from typing import NamedTuple

from console.client.insight import Placed
from console.documents.examination import WRITES
from console.store.database import Connection
from console.store.dependencies import Offer, unframed
from console.store.scope import DELETED, PLACED, place
from console.store.sql import EACH, array, rows

# A flow names its output and that one's project. Where the site has no project of that id, as
# after a migration, every source of the name counts.
WRITES_SOURCE = f"""d.published = {WRITES} AND d.asset NOT IN {DELETED}
    AND s.kind = 'datasource' AND s.folded_name = d.name AND s.site_key = d.site
    AND s.deleted_at IS NULL AND (s.project_id = d.database OR NOT EXISTS (
        SELECT 1 FROM projects p WHERE p.site_key = d.site AND p.id = d.database AND p.id <> ''
    ))"""


class WrittenSource(NamedTuple):
    source: int
    # What the flow's fields make of the output's columns, and all of those columns.
    output: Offer
    columns: set[str]
    # The source's own rows, for `offers`.
    rows: list[int]


class SourceWriter(NamedTuple):
    source: int
    flow: Placed
    # The output's name and project id, as the flow gives them.
    output: tuple[str, str]


async def written_by(db: Connection, flows: Collection[int]) -> list[WrittenSource]:
    found = await rows(
        db,
        f"""SELECT s.key, d.rowid, d.asset, d.detail, d.used, (
                SELECT group_concat(rowid) FROM dependencies WHERE asset = s.key AND NOT +published
            )
            FROM dependencies d INDEXED BY dependencies_by_asset CROSS JOIN assets s
            WHERE d.asset IN {EACH} AND {WRITES_SOURCE}""",
        array(flows),
    )
    return [
        WrittenSource(
            source,
            Offer(row, flow, detail),
            unframed(columns),
            [int(each) for each in own.split(",")] if own else [],
        )
        for source, row, flow, detail, columns, own in found
    ]


async def writers_of(db: Connection, sources: Collection[int]) -> list[SourceWriter]:
    found = await rows(
        db,
        f"""SELECT {PLACED}, s.key, d.label, d.database
            FROM assets s CROSS JOIN dependencies d INDEXED BY flow_outputs
            CROSS JOIN placed_assets a ON a.key = d.asset
            WHERE s.key IN {EACH} AND {WRITES_SOURCE.replace("s.kind", "+s.kind")}""",
        array(sources),
    )
    return [SourceWriter(row[-3], Placed(**place(row)), (row[-2], row[-1])) for row in found]
