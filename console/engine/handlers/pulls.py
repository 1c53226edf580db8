"""Calls that start, steer and report on pulls."""

from console.client.estate import AssetFilter
from console.client.protocol import Caller
from console.client.pulls import (
    EnvironmentState,
    ListEnvironments,
    ListPulls,
    Pull,
    Queued,
    Reprocess,
    StartPull,
    SteerPulls,
)
from console.engine.core import Engine
from console.engine.handlers import handler
from console.engine.handlers.estate import require_environment
from console.engine.listings import environment_states
from console.errors import InputError
from console.store import assets
from console.store.database import Connection


@handler
async def list_environments(
    engine: Engine, caller: Caller, call: ListEnvironments
) -> list[EnvironmentState]:
    return await environment_states(engine)


@handler
async def start_pull(engine: Engine, caller: Caller, call: StartPull) -> list[Pull]:
    return await engine.pulls.pull(call.environment, caller.name, wait=call.wait, sweep=call.sweep)


@handler
async def reprocess(engine: Engine, caller: Caller, call: Reprocess) -> Queued:
    require_environment(engine, call.filter)
    async with engine.store.read() as db:
        await _require_named(db, call.filter)
        keys = await assets.live_keys_by_environment(db, call.filter)
    return await engine.pulls.reprocess(keys, caller.name, wait=call.wait)


@handler
async def steer_pulls(engine: Engine, caller: Caller, call: SteerPulls) -> None:
    await engine.pulls.steer(call.action, call.environment, caller.name)


@handler
async def list_pulls(engine: Engine, caller: Caller, call: ListPulls) -> list[Pull]:
    return await engine.pulls.history(call.environment, call.limit)


async def _require_named(db: Connection, wanted: AssetFilter) -> None:
    """A mistyped name must not pass for a reprocess that had nothing to do."""
    if wanted.project is not None and not await assets.has_project(db, wanted, wanted.project):
        raise InputError(
            f"There is no project {wanted.project!r}. Give its whole path, as `tabops assets` "
            "shows it."
        )
    if wanted.ids:
        place = AssetFilter(environment=wanted.environment, site=wanted.site, ids=wanted.ids)
        live = await assets.live_ids(db, place)
        for typed in wanted.ids:
            if not live & {typed, typed.strip().lower()}:
                raise InputError(
                    f"No live asset has the id {typed!r}. `tabops assets` lists the ids."
                )
