"""Calls that preview, send, revoke and read the audit trail."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from msgspec.structs import replace

from console.client import pushes as calls
from console.client.approvals import Approve, Decline, ListApprovals, WaitingPush
from console.client.audit import (
    Access,
    CurrentRows,
    GetAccess,
    GetRows,
    ListPushes,
    ListVersions,
    PushPage,
    Version,
)
from console.client.protocol import Caller
from console.engine.core import Engine
from console.engine.handlers import handler
from console.errors import InputError, RefusedError
from console.push import audit
from console.push.operation import PushOperation
from console.push.plan import approval, rollback
from console.push.request import CheckedRequest, check_request
from console.push.table import changes
from console.push.targets import health
from console.store import pushes
from console.writes.outcome import Outcome


@contextmanager
def _checked(
    engine: Engine, caller: Caller, request: calls.PushRequest
) -> Iterator[CheckedRequest]:
    uploads = filter(None, [request.upload, *(each.upload for each in request.uploads)])
    with ExitStack() as claims:
        files = {each: claims.enter_context(engine.uploads.claim(caller, each)) for each in uploads}
        yield check_request(engine.config.settings, caller.name, request, files)


@handler
async def preview_push(engine: Engine, caller: Caller, call: calls.PreviewPush) -> calls.Preview:
    with _checked(engine, caller, call.request) as checked:
        operation = PushOperation(engine.pushes.context, checked)
        return await engine.writes.preview(operation, call.ticket)


@handler
async def send_push(engine: Engine, caller: Caller, call: calls.SendPush) -> calls.PushResult:
    operation = engine.writes.previews.get(caller.name, call.preview, PushOperation)
    operation.options = call.options
    return await engine.writes.confirm(call.preview, operation, call.ticket)


@handler
async def run_push(engine: Engine, caller: Caller, call: calls.RunPush) -> calls.PushResult:
    with _checked(engine, caller, call.request) as checked:
        operation = PushOperation(engine.pushes.context, checked, call.options)
        return await engine.writes.run(operation, call.ticket)


@handler
async def list_pushable(engine: Engine, caller: Caller, call: calls.ListPushable) -> calls.Pushable:
    settings, skipped = engine.config.settings, {}
    for name, target in settings.targets.items():
        if not any(table.source or table.query for table in target.each_table()):
            skipped[name] = "it has no source of its own."
    broken = [name for group, name in settings.broken if group == "targets"]
    names = [name for name in (*settings.targets, *broken) if name not in skipped]
    return calls.Pushable(names=names, skipped=skipped)


@handler
async def list_approvals(engine: Engine, caller: Caller, call: ListApprovals) -> list[WaitingPush]:
    return [
        WaitingPush(
            push=number,
            asked_at=operation.request.at,
            by=operation.request.by,
            reason=operation.options.reason,
            forced=operation.record.forced,
            refusal=approval.why_not(operation.drafts, caller.name),
            preview=operation.preview,
        )
        for number, operation in engine.writes.approvals.of_type(PushOperation).items()
    ]


@handler
async def approve(engine: Engine, caller: Caller, call: Approve) -> calls.PushResult:
    operation = engine.writes.approvals.get(call.push, PushOperation)
    if refusal := approval.why_not(operation.drafts, caller.name):
        raise RefusedError(refusal)
    operation.approval = caller.name, _reason(call.reason)
    result: calls.PushResult = await engine.writes.approve(call.push, call.ticket)
    return result


@handler
async def decline(engine: Engine, caller: Caller, call: Decline) -> calls.PushResult:
    operation = engine.writes.approvals.get(call.push, PushOperation)
    message = f"{caller.name} declined push {call.push}: {_reason(call.reason)}"
    engine.writes.approvals.take(call.push)
    try:
        outcome = Outcome("refused", "no", message, RefusedError.exit_code)
        return await engine.writes.end(operation, outcome)
    finally:
        await operation.close()


def _reason(text: str) -> str:
    if not text.strip():
        raise InputError("The reason goes on record, so give one with --reason TEXT.")
    return text.strip()


@handler
async def discard_preview(engine: Engine, caller: Caller, call: calls.DiscardPreview) -> None:
    await engine.writes.previews.discard(caller.name, call.preview)


@handler
async def list_user_changes(
    engine: Engine, caller: Caller, call: calls.ListUserChanges
) -> calls.UserChangePage:
    return await audit.page_changes(engine.pushes.context, caller.name, call, changes.page_users)


@handler
async def list_row_changes(
    engine: Engine, caller: Caller, call: calls.ListRowChanges
) -> calls.RowChangePage:
    return await audit.page_changes(engine.pushes.context, caller.name, call, changes.page_rows)


@handler
async def list_pushes(engine: Engine, caller: Caller, call: ListPushes) -> PushPage:
    async with engine.store.read() as db:
        page = await pushes.page(db, call.target, call.environment, call.offset, call.limit)
    if call.target and not (page.total or call.environment):
        engine.config.settings.target(call.target)
    if caller.holds("pusher"):
        return page
    return replace(page, pushes=list(map(health.without_names, page.pushes)))


@handler
async def list_versions(engine: Engine, caller: Caller, call: ListVersions) -> list[Version]:
    return await rollback.kept_versions(engine.pushes.context, call.target)


@handler
async def get_access(engine: Engine, caller: Caller, call: GetAccess) -> list[Access]:
    return await audit.access(engine.pushes.context, call)


@handler
async def get_rows(engine: Engine, caller: Caller, call: GetRows) -> CurrentRows:
    return await audit.current_rows(engine.pushes.context, caller.name, call)
