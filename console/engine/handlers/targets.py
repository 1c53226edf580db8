"""Calls that list, save and remove push targets."""

from typing import Any

import msgspec

from console.client import targets as calls
from console.client.protocol import Caller
from console.config.file import require_name
from console.config.secrets import hand_over
from console.config.settings import canonical_key, read_section
from console.config.target import OWNER_KEYS, Target
from console.engine.core import Engine
from console.engine.handlers import handler
from console.engine.roles import require_owner
from console.errors import InputError
from console.push.plan.planner import read_layout
from console.push.request import CheckedRequest
from console.push.table.conditions import column_named
from console.push.targets import health
from console.push.targets.candidates import candidates


@handler
async def list_targets(
    engine: Engine, caller: Caller, call: calls.ListTargets
) -> list[calls.TargetState]:
    return await engine.pushes.states()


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
    changed = [key for key in OWNER_KEYS if getattr(target, key) != getattr(old, key, None)]
    if changed or call.variables:
        require_owner(caller, ", ".join(changed) or "variables")
    await _check(engine, caller, call.name, target)
    hand_over(call.variables)
    engine.config.save("targets", call.name, target)
    engine.activity.log("info", f"{caller.name} saved the target {call.name}", target.environment)
    return await health.target_state(engine.pushes.context, call.name, target)


@handler
async def remove_target(engine: Engine, caller: Caller, call: calls.RemoveTarget) -> None:
    if ("targets", call.name) not in engine.config.settings.broken:
        engine.config.settings.target(call.name)
    engine.config.remove("targets", call.name)
    engine.activity.log("info", f"{caller.name} removed the target {call.name}")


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
    return {key: value for key, value in merged.items() if value is not None}


async def _check(engine: Engine, caller: Caller, name: str, target: Target) -> None:
    request = CheckedRequest(kind="push", by=caller.name, name=name, target=target)
    if columns := (await read_layout(engine.pushes.context, request)).columns:
        for column in filter(None, (*target.key, target.date_column)):
            column_named(columns, column)
    if target.effective_mode in ("update", "upsert") and not target.key:
        raise InputError(f"The mode {target.mode} matches rows by key. Set key.")
