"""Calls that list, save, pause and remove push targets."""

from typing import Any

import msgspec

from console.client import targets as calls
from console.client.protocol import Caller
from console.config.file import require_name
from console.config.secrets import hand_over
from console.config.settings import canonical_key, read_section
from console.config.target import Target, owner_changes
from console.engine.core import Engine
from console.engine.handlers import handler
from console.engine.listings import target_states
from console.engine.roles import require_owner
from console.errors import InputError
from console.push.plan.planner import check_target
from console.push.targets import health, pausing
from console.push.targets.candidates import candidates
from console.store import pauses, verifications

_PLACE_KEYS = ("environment", "datasource", "site", "project", "schema", "table")


@handler
async def list_targets(
    engine: Engine, caller: Caller, call: calls.ListTargets
) -> list[calls.TargetState]:
    states = await target_states(engine)
    return states if caller.holds("pusher") else list(map(health.without_reason, states))


@handler
async def pause_targets(
    engine: Engine, caller: Caller, call: calls.PauseTargets
) -> list[calls.TargetState]:
    names = await pausing.pause(engine.pushes.context, caller.name, call)
    return [state for state in await engine.pushes.states() if state.name in names]


@handler
async def resume_targets(
    engine: Engine, caller: Caller, call: calls.ResumeTargets
) -> list[calls.TargetState]:
    names = await pausing.resume(engine.pushes.context, caller.name, call)
    return [state for state in await engine.pushes.states() if state.name in names]


@handler
async def get_target(engine: Engine, caller: Caller, call: calls.GetTarget) -> dict[str, Any]:
    return _as_table(engine.config.settings.target(call.name))


@handler
async def list_candidates(
    engine: Engine, caller: Caller, call: calls.ListCandidates
) -> list[calls.Candidate]:
    if call.environment:
        engine.config.settings.environment(call.environment)
    return await candidates(engine.pushes.context, call)


@handler
async def save_target(engine: Engine, caller: Caller, call: calls.SaveTarget) -> calls.TargetState:
    old = _existing(engine, call)
    table = _merged(_as_table(old) if old else {}, call.settings)
    target = read_section(Target, table, f"Target {call.name}")
    changed = owner_changes(old, target)
    if changed or call.variables:
        require_owner(caller, ", ".join(changed) or "variables")
    await check_target(engine.pushes.context, caller.name, call.name, target)
    hand_over(call.variables)
    await _forget_the_past(engine, call.name, old, target)
    engine.config.save("targets", call.name, target)
    engine.activity.log("info", f"{caller.name} saved the target {call.name}", target.environment)
    return await health.target_state(engine.pushes.context, call.name, target)


@handler
async def remove_target(engine: Engine, caller: Caller, call: calls.RemoveTarget) -> None:
    is_broken = ("targets", call.name) in engine.config.settings.broken
    if not is_broken and engine.config.settings.target(call.name).require_approval:
        require_owner(caller, "anything on a target with require_approval")
    engine.config.remove("targets", call.name)
    engine.activity.log("info", f"{caller.name} removed the target {call.name}")


async def _forget_the_past(engine: Engine, name: str, old: Target | None, new: Target) -> None:
    """What was known under this name says nothing of another table, or of a new schedule."""
    async with engine.store.write() as db:
        if not old or any(getattr(old, key) != getattr(new, key) for key in _PLACE_KEYS):
            await verifications.forget(db, name)
        was_scheduled = old is not None and pausing.is_scheduled(old)
        if not (old and await pauses.pause_of(db, name, is_scheduled=was_scheduled)):
            await pauses.resume(db, name)


def _existing(engine: Engine, call: calls.SaveTarget) -> Target | None:
    settings = engine.config.settings
    if call.update:
        return settings.target(call.name)
    require_name(call.name)
    if call.name in settings.targets or ("targets", call.name) in settings.broken:
        raise InputError(f"A target is already named {call.name}. Use `tabops target update`.")
    return None


def _as_table(target: Target) -> dict[str, Any]:
    return msgspec.json.decode(msgspec.json.encode(target), type=dict[str, Any])


def _merged(table: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = table | {canonical_key(key): value for key, value in changes.items()}
    if isinstance(changes.get("guards"), dict):
        merged["guards"] = _merged(table.get("guards", {}), changes["guards"])
    if isinstance(changes.get("tables"), dict):
        tables = table.get("tables", {})
        merged["tables"] = {
            name: _merged(tables.get(name, {}), each) if isinstance(each, dict) else each
            for name, each in (tables | changes["tables"]).items()
            if each is not None
        }
    return {key: value for key, value in merged.items() if value is not None}
