"""Calls that preview and send the writes of several steps, and read the trail of all writes."""

from functools import partial

from console.client import writes as calls
from console.client.estate import AssetFilter
from console.client.protocol import Caller
from console.client.table_page import TablePage
from console.client.writes import WriteReport, WriteRow
from console.content.moves import plan_move
from console.content.owners import plan_chown
from console.content.repoint import require_one_account
from console.content.repoint_plan import checked_password, plan_repoint
from console.engine.core import Engine
from console.engine.handlers import handler
from console.engine.roles import require_role
from console.engine.undo_push import plan_push_undo
from console.errors import InputError, RefusedError
from console.names import fold
from console.offboard.plan import plan_offboarding
from console.store import assets, pushes, trail
from console.writes.actions import Batch
from console.writes.batch import BatchOperation
from console.writes.batch_report import stored_report
from console.writes.undo import plan_undo


@handler
async def preview_chown(engine: Engine, caller: Caller, call: calls.PreviewChown) -> WriteReport:
    planner = partial(plan_chown, call)
    operation = BatchOperation(engine.batches, "chown", caller.name, call, planner)
    return await engine.writes.preview(operation, call.ticket)


@handler
async def preview_move(engine: Engine, caller: Caller, call: calls.PreviewMove) -> WriteReport:
    operation = BatchOperation(engine.batches, "move", caller.name, call, partial(plan_move, call))
    return await engine.writes.preview(operation, call.ticket)


@handler
async def preview_repoint(
    engine: Engine, caller: Caller, call: calls.PreviewRepoint
) -> WriteReport:
    planner = partial(plan_repoint, call)
    operation = BatchOperation(engine.batches, "repoint", caller.name, call, planner)
    operation.batch.password = checked_password(call.password)
    return await engine.writes.preview(operation, call.ticket)


@handler
async def preview_offboard(
    engine: Engine, caller: Caller, call: calls.PreviewOffboard
) -> WriteReport:
    planner = partial(plan_offboarding, engine.pushes.revocations, call)
    operation = BatchOperation(
        engine.batches, "offboard", caller.name, call, planner, about=fold(call.user)
    )
    return await engine.writes.preview(operation, call.ticket)


@handler
async def preview_undo(engine: Engine, caller: Caller, call: calls.PreviewUndo) -> WriteReport:
    async with engine.store.read() as db:
        write, push = await trail.get(db, call.number), await pushes.get(db, call.number)
    if not write:
        raise InputError(f"There is no write {call.number}. See `tabops writes`.")
    if not push:
        require_role(caller, "admin")
    if write.state == "sending":
        raise RefusedError(f"Write {write.number} is still going on. Undo it once it has ended.")

    async def planner(batch: Batch) -> str:
        title = await (plan_push_undo(write, push, batch) if push else plan_undo(write, batch))
        require_one_account(batch)
        return title

    operation = BatchOperation(
        engine.batches, "undo", caller.name, call, planner,
        about=str(write.number), undoes=write.number,
    )  # fmt: skip
    operation.batch.password = checked_password(call.password)
    return await engine.writes.preview(operation, call.ticket)


@handler
async def send_write(engine: Engine, caller: Caller, call: calls.SendWrite) -> WriteReport:
    operation = engine.writes.previews.get(caller.name, call.preview, BatchOperation)
    operation.batch.reason = call.reason
    report = await engine.writes.confirm(call.preview, operation, call.ticket)
    known = engine.config.settings.environments
    done = [step for step in report.steps if step.state == "done" and step.environment in known]
    # What tabops shows should not lag behind its own change.
    for environment, site in {
        (step.environment, step.site) for step in done if step.kind == "user"
    }:
        await engine.people.of_site(environment, site, max_age=0, groups=False)
    for environment in {step.environment for step in done}:
        await engine.pulls.pull(environment, caller.name, wait=False)
    # A changed connection need not move the asset's date, so a pull would not see it.
    if repointed := [step.id for step in done if step.action == "repoint"]:
        async with engine.store.read() as db:
            keys = await assets.live_keys_by_environment(db, AssetFilter(ids=repointed))
        await engine.pulls.reprocess(
            {n: keys[n] for n in keys if n in known}, caller.name, wait=False
        )
    return report


@handler
async def get_write(engine: Engine, caller: Caller, call: calls.GetWrite) -> WriteReport:
    return await stored_report(engine.store, call.number)


@handler
async def list_writes(
    engine: Engine, caller: Caller, call: calls.ListWrites
) -> TablePage[WriteRow]:
    async with engine.store.read() as db:
        with_names = caller.holds("pusher")
        return await trail.page(db, call.text, call.offset, call.limit, with_names=with_names)
