"""Checks a migration, by asking of each change what `uses` asks."""

import asyncio
import re
from dataclasses import replace

from console.client.insight import FindUses
from console.client.migrations import Breakage, CheckMigration, MigrationImpact, SchemaChange
from console.client.protocol import Caller
from console.documents.examination import unpack_document
from console.documents.index import fold
from console.engine.core import Engine
from console.engine.handlers import handler
from console.engine.handlers.uses import impact_of
from console.engine.insight.names import Reading, Readings
from console.store.inspections import packed_documents
from console.store.read_columns import read_columns

_EVERY_ASSET = 2**31
# No table has this column, so it finds the assets that could be reading any.
_UNLISTED_COLUMN = "*"
_NAME = re.compile(r'"([^"]+)"|\[([^\]]+)\]|`([^`]+)`|(\w+)')


@handler
async def check_migration(engine: Engine, caller: Caller, call: CheckMigration) -> MigrationImpact:
    whole = FindUses(name="", environment=call.environment, limit=_EVERY_ASSET, chains=True)
    # It is counted first, so that a pull that ends meanwhile cannot make an answer look whole.
    coverage = (await impact_of(engine, whole, Readings([]))).coverage
    breakages = []
    for change in call.changes:
        impact = await impact_of(engine, whole, Readings(await _readings(engine, change)))
        async with engine.store.read() as db:
            packed = await packed_documents(db, [each.key for each in impact.dependents])
        dashboards = await asyncio.to_thread(_dashboards, packed)
        breakages.append(
            Breakage(dependents=impact.dependents, targets=impact.targets, dashboards=dashboards)
        )
    return MigrationImpact(breakages=breakages, coverage=coverage)


async def _readings(engine: Engine, change: SchemaChange) -> list[Reading]:
    *outer, name = map(fold, change.table or [""])
    reading = Reading(".".join(filter(None, outer)), name, change.column and fold(change.column))
    if change.kept is None:
        return [reading]
    async with engine.store.read() as db:
        read = await read_columns(db, reading.spellings)
    read.add(_UNLISTED_COLUMN)
    for target in engine.config.settings.targets.values():
        # A push target is not in the index, and any name in its query may be a column.
        if name in (query := fold(target.query or "")):
            read.update("".join(groups) for groups in _NAME.findall(query))
    return [replace(reading, column=each) for each in sorted(read - set(map(fold, change.kept)))]


def _dashboards(packed: dict[int, bytes]) -> dict[int, dict[str, list[str]]]:
    found: dict[int, dict[str, list[str]]] = {}
    for key, document in packed.items():
        opened = unpack_document(document)
        for dashboard in opened.dashboards if opened else ():
            for sheet in dashboard.sheets:
                found.setdefault(key, {}).setdefault(sheet, []).append(dashboard.name)
    return found
