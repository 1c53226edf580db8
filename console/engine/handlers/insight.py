"""Calls about what assets hold. Documents are opened in a thread, never on the loop."""

import asyncio
from itertools import islice

import msgspec

from console.client.contents import (
    AssetColumns,
    ColumnPage,
    Contents,
    GetContents,
    ListColumnUsage,
)
from console.client.estate import AssetFilter
from console.client.insight import (
    FindAssets,
    Hit,
    Hits,
    IdlePage,
    ListUnused,
    Match,
    Placed,
    Search,
    ShowMatches,
)
from console.client.protocol import Caller
from console.engine.core import Engine
from console.engine.handlers import handler
from console.engine.handlers.covering import covering
from console.engine.insight.columns import column_usage
from console.engine.insight.contents import describe, outdated
from console.engine.insight.library import Library
from console.engine.insight.search import find_matches, search_words
from console.engine.insight.usage import gather_evidence, idle_fields, idle_sources
from console.errors import InputError
from console.store import scope
from console.store.assets import find
from console.store.connections import assets_on_hosts, hosts_of
from console.store.dependencies import unread_sources
from console.store.flows import written_by
from console.store.inspections import packed_documents
from console.store.selection import in_order, narrowed
from console.store.words import assets_holding


@handler
async def search(engine: Engine, caller: Caller, call: Search) -> Hits:
    words = search_words(call.text)
    async with covering(engine, call.environment, is_asked_again=not call.matches) as (
        db,
        sites,
        coverage,
    ):
        catalogue = await engine.indexes.catalogue(db)
        found = set.intersection(*map(catalogue.named, words))
        found.update(await assets_holding(db, words), await assets_on_hosts(db, sites, words))
        found.difference_update(await scope.deleted_keys(db))
        place = AssetFilter(environment=call.environment, site=call.site, project=call.project)
        found = await narrowed(db, catalogue, found, place)
        start = min(max(call.offset, 0), len(found))
        end = len(found) if call.limit < 0 else min(start + call.limit, len(found))
        shown = list(islice(await in_order(db, found, "kind"), start, end))
        page = await scope.page_of(db, shown)
    matches = await _matches(engine, [each.key for each in page], words) if call.matches else {}
    hits = [Hit(**each.place, matches=matches.get(each.key, [])) for each in page]
    return Hits(total=len(found), hits=hits, coverage=coverage)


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
    async with covering(engine, call.environment) as (db, sites, coverage):
        select = scope.inspected_after if call.fields else unread_sources
        page = await select(db, sites, call.after, call.assets, call.text)
        keys = [each.key for each in page]
        if call.fields:
            library, evidence = await Library.load(db, keys), await gather_evidence(db, page)
        else:
            found = await idle_sources(db, page)
    if call.fields:
        found = await asyncio.to_thread(
            lambda: [row for each in page for row in idle_fields(library, each, evidence[each.key])]
        )
    return IdlePage(rows=found, next=_next(keys, call.assets), coverage=coverage)


@handler
async def list_column_usage(engine: Engine, caller: Caller, call: ListColumnUsage) -> ColumnPage:
    async with covering(engine, call.environment) as (db, sites, coverage):
        page = await scope.inspected_after(db, sites, call.after, call.assets)
        keys = [each.key for each in page]
        library, evidence = await Library.load(db, keys), await gather_evidence(db, page)
    assets = await asyncio.to_thread(
        lambda: [
            AssetColumns(**each.place, columns=column_usage(library, each.key, evidence[each.key]))
            for each in page
        ]
    )
    return ColumnPage(assets=assets, next=_next(keys, call.assets), coverage=coverage)


@handler
async def get_contents(engine: Engine, caller: Caller, call: GetContents) -> Contents | None:
    async with engine.store.read() as db:
        if (asset := await scope.get_listed(db, call.key)) is None:
            raise InputError(
                "That asset is no longer known. Its environment may have been removed."
            )
        library = await Library.load(db, [call.key])
        evidence = (await gather_evidence(db, [asset]))[call.key]
        below = evidence.readers | set(await written_by(db, call.key))
        readers = [Placed(**each.place) for each in await scope.page_of(db, below)]
        doubts = await outdated(db, library)
    return await asyncio.to_thread(describe, library, call.key, evidence, readers, doubts)


@handler
async def find_assets(engine: Engine, caller: Caller, call: FindAssets) -> list[Placed]:
    if call.environment is not None:
        engine.config.settings.environment(call.environment)
    async with engine.store.read() as db:
        if found := await find(db, call.name, call.environment):
            return msgspec.convert(found, list[Placed], from_attributes=True)
    raise InputError(f"No asset has the ID or name {call.name!r}. `tabops assets` lists them.")


def _next(keys: list[int], wanted: int) -> int | None:
    return keys[-1] if keys and len(keys) == wanted else None
