"""Calls about what depends on a table or column."""

import asyncio

from console.client.access import SEES_NAMES
from console.client.estate import AssetFilter
from console.client.insight import (
    Chain,
    Dependent,
    FindUses,
    Impact,
    ListUseOwners,
    TraceUse,
    UseOwners,
)
from console.client.protocol import Caller
from console.engine.core import Engine
from console.engine.handlers import handler
from console.engine.handlers.covering import covering
from console.engine.insight.library import Library
from console.engine.insight.names import Readings
from console.engine.insight.owners import owners_of
from console.engine.insight.reach import find_reach, read_name
from console.engine.insight.suggestions import suggest
from console.engine.insight.targets import targets_reading
from console.engine.insight.tracing import Tracer
from console.engine.insight.tree import ImpactTree, Line, ranked
from console.store import scope, usage
from console.store.selection import narrowed


@handler
async def find_uses(engine: Engine, caller: Caller, call: FindUses) -> Impact:
    return await impact_of(engine, call)


async def impact_of(engine: Engine, call: FindUses, asked: Readings | None = None) -> Impact:
    """The answer to `call`, with `asked` in place of its name if that is given."""
    targets = {
        name: target
        for name, target in engine.config.settings.targets.items()
        if target.query and call.environment in (None, target.environment)
    }
    await usage.catch_up(engine.store)
    covered = covering(engine, call.environment, is_asked_again=not call.chains)
    async with covered as (db, sites, coverage):
        asked = asked or await read_name(db, sites, call.name)
        reach = await find_reach(db, sites, asked)
        catalogue = await engine.indexes.catalogue(db)
        shown = await narrowed(db, catalogue, reach.found, _narrowing(call))
        offset, limit = max(call.offset, 0), len(reach.found) if call.limit < 0 else call.limit
        if call.tree:
            tree = ImpactTree(reach, shown, catalogue.rank)
            total, lines = len(tree), tree.lines(offset, limit)
        else:
            total, lines = len(shown), list(map(Line, ranked(shown, catalogue.rank, offset, limit)))
        keys = [line.asset for line in lines]
        page = {each.key: each for each in await scope.page_of(db, keys)}
        figures = await usage.figures(db, keys)
        library = await Library.load(db, page if call.chains else [])
        reading = await asyncio.to_thread(targets_reading, targets, asked) if targets else []
        suggestions = [] if reach.is_known or reading else await suggest(db, sites, asked.each)
    tracer, chains = Tracer(library, asked), {}
    if call.chains:
        chains = await asyncio.to_thread(lambda: {key: tracer.chains(key) for key in page})
    return Impact(
        total=total,
        matching=len(shown),
        hidden=len(reach.found) - len(shown),
        dependents=[
            Dependent(
                **page[key].place,
                certainty=reach.certainty(key),
                last_result=page[key].last_result,
                queued=page[key].queued,
                chains=chains.get(key, []),
                branches=list(branches),
                below=below,
                matches=key in shown,
                **figures.get(key, {}),
            )
            for key, branches, below in lines
            if key in page
        ],
        targets=reading,
        tables=reach.tables,
        suggestions=[s for s in suggestions if all(s != each.table for each in reach.tables)],
        coverage=coverage,
    )


@handler
async def list_use_owners(engine: Engine, caller: Caller, call: ListUseOwners) -> UseOwners:
    await usage.catch_up(engine.store)
    async with covering(engine, call.environment) as (db, sites, coverage):
        reach = await find_reach(db, sites, await read_name(db, sites, call.name))
        catalogue = await engine.indexes.catalogue(db)
        shown = await narrowed(db, catalogue, reach.found, _narrowing(call))
        sees_names = caller.holds(SEES_NAMES)
        owners = await owners_of(db, catalogue, shown, reach.using, sees_names=sees_names)
    return UseOwners(owners=owners, coverage=coverage, hidden=len(reach.found) - len(shown))


@handler
async def trace_use(engine: Engine, caller: Caller, call: TraceUse) -> list[Chain]:
    async with engine.store.read() as db:
        asked = await read_name(db, await scope.sites_of(db, None), call.name)
        library = await Library.load(db, [call.key])
    return await asyncio.to_thread(Tracer(library, asked).chains, call.key)


def _narrowing(call: FindUses | ListUseOwners) -> AssetFilter:
    return AssetFilter(
        environment=call.environment, site=call.site, project=call.project, text=call.text
    )
