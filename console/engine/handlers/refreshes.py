"""Calls about refreshes and usage."""

from functools import partial

from console.client.estate import Asset
from console.client.protocol import Caller
from console.client.refreshes import (
    ListRefreshCauses,
    ListRefreshes,
    PreviewRefresh,
    RefreshCause,
    RefreshedAsset,
)
from console.client.runs import ListRuns, Run
from console.client.table_page import TablePage
from console.client.usage import ListStale, StaleAsset
from console.client.writes import WriteReport
from console.content.items import chosen_assets
from console.engine.core import Engine
from console.engine.handlers import handler
from console.errors import InputError
from console.pull.sweeps import Sweep
from console.pull.swept import Swept, swept
from console.refreshes.answers import cause_page, meant_cause, refresh_page
from console.refreshes.operation import RefreshOperation
from console.refreshes.sweep import REFRESH_SWEEP
from console.store import refreshes, runs, scope, usage
from console.usage.stale import stale_page
from console.usage.sweep import USAGE_SWEEP


@handler
async def list_refreshes(
    engine: Engine, caller: Caller, call: ListRefreshes
) -> TablePage[RefreshedAsset]:
    seen = await _swept(engine, REFRESH_SWEEP, call.environment)
    async with engine.store.read() as db:
        return await refresh_page(db, seen, call)


@handler
async def list_refresh_causes(
    engine: Engine, caller: Caller, call: ListRefreshCauses
) -> TablePage[RefreshCause]:
    seen = await _swept(engine, REFRESH_SWEEP, call.environment)
    async with engine.store.read() as db:
        return await cause_page(db, seen)


@handler
async def list_runs(engine: Engine, caller: Caller, call: ListRuns) -> list[Run]:
    async with engine.store.read() as db:
        if (asset := await scope.get_listed(db, call.key)) is None:
            return []
        (found,) = (await runs.recent(db, asset.site_key, [asset.place["id"]])).values()
    return [Run(state=each.state, at=each.at, seconds=each.seconds) for each in found]


@handler
async def list_stale(engine: Engine, caller: Caller, call: ListStale) -> TablePage[StaleAsset]:
    counts = await _swept(engine, USAGE_SWEEP, call.environment)
    tasks = await _swept(engine, REFRESH_SWEEP, call.environment)
    async with engine.store.read() as db:
        return await stale_page(db, counts, tasks, call)


@handler
async def preview_refresh(engine: Engine, caller: Caller, call: PreviewRefresh) -> WriteReport:
    if call.environment:
        engine.config.settings.environment(call.environment)
    if (call.cause is None) != bool(call.assets or call.keys):
        raise InputError("Name either assets or one --cause. See `tabops refreshes --failed`.")
    operation = RefreshOperation(engine.batches, caller.name, call, partial(_chosen, engine, call))
    return await engine.writes.preview(operation, call.ticket)


async def _chosen(engine: Engine, call: PreviewRefresh) -> list[Asset]:
    async with engine.store.read() as db:
        keys = call.keys
        if call.cause is not None:
            sites = await scope.sites_of(db, call.environment)
            keys = await refreshes.keys_of_cause(
                db, sites, await meant_cause(db, sites, call.cause)
            )
        return await chosen_assets(db, call.assets, keys, call.environment)


async def _swept(engine: Engine, sweep: Sweep, environment: str | None) -> Swept:
    if environment is not None:
        engine.pulls.require(environment)
    await usage.catch_up(engine.store)
    async with engine.store.read() as db:
        return await swept(db, sweep.name, environment, engine.config.settings.environment_names)
