"""Previews and runs a rehearsal, and tells what the last one found."""

from console.client import rehearsal as calls
from console.client.protocol import Caller
from console.engine.core import Engine
from console.engine.handlers import handler
from console.rehearsal.operation import RehearsalOperation
from console.store import rehearsals


@handler
async def preview_rehearsal(
    engine: Engine, caller: Caller, call: calls.PreviewRehearsal
) -> calls.RehearsalPreview:
    operation = RehearsalOperation(engine.pushes.context, caller.name, call)
    return await engine.writes.preview(operation, "")


@handler
async def run_rehearsal(
    engine: Engine, caller: Caller, call: calls.RunRehearsal
) -> calls.RehearsalRecord:
    operation = engine.writes.previews.get(caller.name, call.preview, RehearsalOperation)
    return await engine.writes.confirm(call.preview, operation, call.ticket)


@handler
async def get_rehearsal(
    engine: Engine, caller: Caller, call: calls.GetRehearsal
) -> calls.RehearsalRecord | None:
    engine.config.settings.environment(call.environment)
    async with engine.store.read() as db:
        return next(iter(await rehearsals.newest_first(db, call.environment)), None)
