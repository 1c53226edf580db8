"""Undoes a push by its rollback, as one step of a batch."""

from functools import partial

from msgspec.structs import replace

from console.client.audit import PushRecord
from console.client.pushes import Preview, PushRequest, SendOptions, totals
from console.client.writes import Step, WriteRow
from console.errors import RefusedError
from console.push.context import PushContext
from console.push.operation import PushOperation
from console.push.request import check_request
from console.store import pushes, trail
from console.text import counted
from console.writes.actions import Action, Batch, marked
from console.writes.undo import title_of_undo

_NO_ROLLBACK = {
    "revoke": "A revocation is undone by `tabops release USER`, then a push with their rows.",
    "publish": "A publish replaces the whole data source. Publish the earlier file to undo it.",
}


async def plan_push_undo(write: WriteRow, push: PushRecord, batch: Batch) -> str:
    if push.applied == "no":
        raise RefusedError(f"Write {push.id} changed nothing, so there is nothing to undo.")
    if push.kind in _NO_ROLLBACK:
        raise RefusedError(_NO_ROLLBACK[push.kind])
    name = f"{push.table} of {push.datasource}"
    batch.steps = [
        Step(
            action="rollback",
            environment=push.environment,
            kind="table",
            id=str(push.id),
            name=name,
        )
    ]
    return title_of_undo(write)


def rollback_action(context: PushContext) -> Action:
    return Action(
        partial(_look, context),
        partial(_send, context),
        lambda step: "Undo the rollback itself, which has a number of its own.",
    )


def _mark(step: Step) -> str:
    """Starts the rollback's reason, by which it is found again after a crash."""
    return f"Undo of write {step.id}."


async def _rollback(context: PushContext, batch: Batch, step: Step) -> PushOperation:
    async with context.store.read() as db:
        push = await pushes.get(db, int(step.id))
    assert push
    place = {"environment": push.environment, "datasource": push.datasource_id, "table": push.table}
    request = PushRequest(target=push.target, settings={} if push.target else place, rollback=True)
    options = SendOptions(force=batch.force, reason=f"{_mark(step)} {batch.reason or ''}".strip())
    return PushOperation(
        context, check_request(context.config.settings, batch.by, request, {}), options
    )


async def _judged(context: PushContext, batch: Batch, step: Step, preview: Preview) -> Step:
    """The preview was made first, as that settles any write that is open on the table."""
    async with context.store.read() as db:
        push, own = await pushes.get(db, int(step.id)), await trail.pushed_table(db, int(step.id))
        assert push
        tables = await pushes.tables_of(db, push.target) if push.target else [own or 0]
        # A target's rollback covers all of its tables.
        changes = [await pushes.last_change(db, table) for table in reversed(tables)]
    latest = {(each.datasource, each.table): each for each in changes if each}
    last = latest.get((push.datasource, push.table))
    if last and last.kind == "rollback" and (last.reason or "").startswith(_mark(step)):
        note = f"Write {last.id} rolled it back: {last.state}."
        return marked(step, "done" if last.state == "verified" else "unknown", note)
    touched = [each for each in preview.each_table if (each.added, each.removed) != (0, 0)]
    for change in [last, *(latest.get((each.datasource, each.table)) for each in touched)]:
        if not change or (change.part_of or change.id) != (push.part_of or push.id):
            advice = "See `tabops rollback TARGET --list` for the versions to go back to."
            return marked(step, "skipped", f"It is not the last change any more. {advice}")
    if stops := preview.stops(SendOptions(force=batch.force)):
        return marked(step, "skipped", " ".join(guard.message for guard in stops))
    counts = totals(preview.each_table)
    if None in (counts["added"], counts["removed"]):
        return step
    return replace(step, after=f"{counted(counts['added'], 'row')} back, {counts['removed']:,} out")


async def _look(context: PushContext, batch: Batch, step: Step) -> Step:
    operation = await _rollback(context, batch, step)
    try:
        return await _judged(context, batch, step, await context.writes.plan(operation, ""))
    finally:
        await operation.close()


async def _send(context: PushContext, batch: Batch, step: Step) -> Step:
    operation, writes = await _rollback(context, batch, step), context.writes
    preview = await writes.preview(operation, "")
    try:
        if (step := await _judged(context, batch, step, preview)).state != "sending":
            return step
        result = await writes.confirm(preview.id, operation, "")
    finally:
        await writes.previews.discard(batch.by, preview.id)
    note = " ".join([f"Write {result.push}: {result.message}", *result.notes])
    if result.state in ("verified", "unchanged"):
        return marked(step, "done", note)
    return marked(step, "failed" if result.applied == "no" else "unknown", note)
