"""Calls about recorded changes and security findings."""

import asyncio

from msgspec.structs import replace

from console.client.access import SEES_NAMES
from console.client.insight import (
    AcknowledgeFindings,
    Change,
    Finding,
    ListChanges,
    ListFindingGaps,
    ListFindings,
    ListRevisions,
    RevisionPage,
)
from console.client.protocol import Caller
from console.engine.core import Engine
from console.engine.handlers import handler
from console.store import findings, revisions
from console.units import timestamp


@handler
async def list_revisions(engine: Engine, caller: Caller, call: ListRevisions) -> RevisionPage:
    if call.environment is not None:
        engine.config.settings.environment(call.environment)
    async with engine.store.read() as db:
        page = await revisions.list_revisions(db, call, sees_names=caller.holds(SEES_NAMES))
        if not call.changes:
            return page
        packed = await revisions.packed_changes(db, [each.number for each in page.revisions])
    filled = await asyncio.to_thread(
        lambda: [replace(e, changes=_changes(packed.get(e.number), caller)) for e in page.revisions]
    )
    return replace(page, revisions=filled)


@handler
async def list_changes(engine: Engine, caller: Caller, call: ListChanges) -> list[Change]:
    async with engine.store.read() as db:
        packed = await revisions.packed_changes(db, [call.revision])
    return await asyncio.to_thread(_changes, packed.get(call.revision), caller)


@handler
async def list_findings(engine: Engine, caller: Caller, call: ListFindings) -> list[Finding]:
    if call.environment is not None:
        engine.config.settings.environment(call.environment)
    async with engine.store.read() as db:
        return await findings.list_findings(db, call, sees_names=caller.holds(SEES_NAMES))


@handler
async def list_finding_gaps(engine: Engine, caller: Caller, call: ListFindingGaps) -> list[str]:
    return await engine.review.gaps(call.environment)


@handler
async def acknowledge_findings(engine: Engine, caller: Caller, call: AcknowledgeFindings) -> int:
    async with engine.store.write(durable=True) as db:
        closed = await findings.acknowledge(db, call.numbers, caller.name, timestamp())
    for each in closed:
        message = f"{caller.name} acknowledged: {each.message}"
        engine.activity.log("info", message, each.environment, each.name)
        for topic in ("changes", "assets", "projects"):
            engine.activity.changed(topic, each.environment)
    return len(closed)


def _changes(packed: bytes | None, caller: Caller) -> list[Change]:
    found = revisions.unpack_changes(packed) if packed else []
    if caller.holds(SEES_NAMES):
        return found
    return [replace(c, before=None, after=None) if c.object == "access" else c for c in found]
