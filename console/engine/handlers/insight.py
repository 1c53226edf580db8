"""Calls about lineage and contents. Documents are opened in a thread, never on the loop."""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager

import msgspec

from console.client.contents import (
    AssetColumns,
    ColumnPage,
    Contents,
    GetContents,
    ListColumnUsage,
)
from console.client.insight import (
    Chain,
    Coverage,
    Dependent,
    FindAssets,
    FindUses,
    Hit,
    Hits,
    Idle,
    IdlePage,
    Impact,
    ListUnused,
    Match,
    Placed,
    Search,
    ShowMatches,
    TraceUse,
)
from console.client.protocol import Caller
from console.engine.core import Engine
from console.engine.handlers import handler
from console.engine.insight.columns import column_usage
from console.engine.insight.contents import describe
from console.engine.insight.library import Library
from console.engine.insight.names import Reading, readings
from console.engine.insight.reach import find_reach, suggest
from console.engine.insight.search import find_matches, search_words
from console.engine.insight.targets import targets_reading
from console.engine.insight.tracing import Tracer
from console.engine.insight.usage import gather_evidence, idle_fields, site_gaps
from console.errors import InputError
from console.store import scope, usage
from console.store.assets import find
from console.store.connections import assets_on_hosts, hosts_of
from console.store.database import Connection
from console.store.dependencies import unread_sources
from console.store.flows import written_by
from console.store.inspections import packed_documents
from console.store.words import assets_holding


@handler
async def find_uses(engine: Engine, caller: Caller, call: FindUses) -> Impact:
    return await impact_of(engine, readings(call.name), call)


async def impact_of(engine: Engine, asked: list[Reading], call: FindUses) -> Impact:
    """The answer to `call`, with `asked` in place of its name."""
    targets = {
        name: target
        for name, target in engine.config.settings.targets.items()
        if call.environment in (None, target.environment)
    }
    reading = await asyncio.to_thread(targets_reading, targets, asked)
    await usage.catch_up(engine.store)
    async with _covering(engine, call.environment) as (db, sites, coverage):
        reach = await find_reach(db, sites, asked)
        found = reach.using | reach.doubtful
        page = await usage.most_viewed_first(db, found, call.offset, call.limit)
        figures = await usage.figures(db, [each.key for each in page])
        library = await Library.load(db, [each.key for each in page] if call.chains else [])
        suggestions = [] if reach.is_known or reading else await suggest(db, sites, asked)

    def dependents() -> list[Dependent]:
        tracer = Tracer(library, asked)
        return [
            Dependent(
                **each.place,
                certainty=reach.certainty(each.key),
                last_result=each.last_result,
                queued=each.queued,
                chains=tracer.chains(each.key),
                **figures.get(each.key, {}),
            )
            for each in page
        ]

    return Impact(
        total=len(found),
        dependents=await asyncio.to_thread(dependents),
        targets=reading,
        tables=reach.tables,
        suggestions=[s for s in suggestions if all(s != each.table for each in reach.tables)],
        coverage=await coverage,
    )


@handler
async def trace_use(engine: Engine, caller: Caller, call: TraceUse) -> list[Chain]:
    async with engine.store.read() as db:
        library = await Library.load(db, [call.key])
    return await asyncio.to_thread(Tracer(library, readings(call.name)).chains, call.key)


@handler
async def search(engine: Engine, caller: Caller, call: Search) -> Hits:
    words = search_words(call.text)
    async with _covering(engine, call.environment) as (db, sites, coverage):
        found = await assets_holding(db, sites, words)
        found.update(await assets_on_hosts(db, sites, words))
        page = await scope.page_of(db, found, call.offset, call.limit)
    matches = await _matches(engine, [each.key for each in page], words) if call.matches else {}
    hits = [Hit(**each.place, matches=matches.get(each.key, [])) for each in page]
    return Hits(total=len(found), hits=hits, coverage=await coverage)


@handler
async def show_matches(engine: Engine, caller: Caller, call: ShowMatches) -> list[Match]:
    return (await _matches(engine, [call.key], search_words(call.text)))[call.key]


async def _matches(engine: Engine, keys: list[int], words: list[str]) -> dict[int, list[Match]]:
    async with engine.store.read() as db:
        packed, hosts = await packed_documents(db, keys), await hosts_of(db, keys)
    return await asyncio.to_thread(
        lambda: {key: find_matches(packed.get(key), hosts.get(key, ()), words) for key in keys}
    )


@handler
async def list_unused(engine: Engine, caller: Caller, call: ListUnused) -> IdlePage:
    async with _covering(engine, call.environment) as (db, sites, coverage):
        select = scope.inspected_after if call.fields else unread_sources
        page = await select(db, sites, call.after, call.assets, call.text)
        keys = [each.key for each in page]
        if call.fields:
            library, evidence = await Library.load(db, keys), await gather_evidence(db, page)
        else:
            gaps = await site_gaps(db, page)

    def rows() -> list[Idle]:
        if call.fields:
            return [row for each in page for row in idle_fields(library, each, evidence[each.key])]
        return [_idle_source(each, gaps.get(each.key)) for each in page]

    found = await asyncio.to_thread(rows)
    return IdlePage(rows=found, next=_next(keys, call.assets), coverage=await coverage)


@handler
async def list_column_usage(engine: Engine, caller: Caller, call: ListColumnUsage) -> ColumnPage:
    async with _covering(engine, call.environment) as (db, sites, coverage):
        page = await scope.inspected_after(db, sites, call.after, call.assets)
        keys = [each.key for each in page]
        library, evidence = await Library.load(db, keys), await gather_evidence(db, page)
    assets = await asyncio.to_thread(
        lambda: [
            AssetColumns(**each.place, columns=column_usage(library, each.key, evidence[each.key]))
            for each in page
        ]
    )
    return ColumnPage(assets=assets, next=_next(keys, call.assets), coverage=await coverage)


@handler
async def get_contents(engine: Engine, caller: Caller, call: GetContents) -> Contents | None:
    async with engine.store.read() as db:
        if (asset := await scope.get_listed(db, call.key)) is None:
            raise InputError(
                "That asset is no longer known. Its environment may have been removed."
            )
        library = await Library.load(db, [call.key])
        evidence = (await gather_evidence(db, [asset]))[call.key]
        below = evidence.readers | {each.source for each in await written_by(db, [call.key])}
        readers = [Placed(**each.place) for each in await scope.page_of(db, below)]
    return await asyncio.to_thread(describe, library, call.key, evidence, readers)


@handler
async def find_assets(engine: Engine, caller: Caller, call: FindAssets) -> list[Placed]:
    if call.environment is not None:
        engine.config.settings.environment(call.environment)
    async with engine.store.read() as db:
        if found := await find(db, call.name, call.environment):
            return msgspec.convert(found, list[Placed], from_attributes=True)
    raise InputError(f"No asset has the ID or name {call.name!r}. `tabops assets` lists them.")


@asynccontextmanager
async def _covering(
    engine: Engine, environment: str | None
) -> AsyncIterator[tuple[Connection, list[int], Awaitable[Coverage]]]:
    """A connection, the sites in question, and their coverage, which is counted meanwhile.

    Await that only after the block: it needs a connection of its own.
    """
    settings = engine.config.settings
    if environment is not None:
        settings.environment(environment)
    names = settings.environments if environment is None else [environment]

    async def count(sites: list[int]) -> Coverage:
        async with engine.store.read() as db:
            return await scope.coverage(db, sites, names)

    async with engine.store.read() as db:
        sites = await scope.sites_of(db, environment)
        yield db, sites, asyncio.create_task(count(sites))


def _idle_source(source: scope.NamedAsset, gap: str | None) -> Idle:
    return Idle(
        **source.place,
        object="datasource",
        usage="unknown" if gap else "unused",
        reason=gap or "no workbook or data source in its site reads it",
    )


def _next(keys: list[int], wanted: int) -> int | None:
    return keys[-1] if keys and len(keys) == wanted else None
