"""Which flow writes which published data source."""

from collections.abc import Collection
from typing import NamedTuple

from console.client.insight import Placed
from console.documents.examination import WRITES
from console.store.database import Connection
from console.store.scope import DELETED, PLACED, place
from console.store.sql import EACH, array, column, rows

# A flow names its output and that one's project. Where the site has no project of that id, as
# after a migration, every source of the name counts.
WRITES_SOURCE = f"""d.published = {WRITES} AND d.asset NOT IN {DELETED}
    AND s.kind = 'datasource' AND s.folded_name = d.name AND s.site_key = d.site
    AND s.deleted_at IS NULL AND (s.project_id = d.database OR NOT EXISTS (
        SELECT 1 FROM projects p WHERE p.site_key = d.site AND p.id = d.database AND p.id <> ''
    ))"""


class SourceWriter(NamedTuple):
    source: int
    flow: Placed
    # The output's name and project id, as the flow gives them.
    output: tuple[str, str]


async def written_by(db: Connection, flow: int) -> list[int]:
    sql = f"""SELECT s.key AS value FROM dependencies d INDEXED BY dependencies_by_asset
        CROSS JOIN assets s WHERE d.asset = ? AND {WRITES_SOURCE}"""
    return await column(db, sql, flow)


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
