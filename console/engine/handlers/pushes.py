"""Calls that preview, send, revoke and read the audit trail."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from msgspec.structs import replace

from console.client import pushes as calls
from console.client.audit import Access, GetAccess, ListPushes, ListVersions, PushPage, Version
from console.client.holds import Hold, ListHolds, Release, Revocation, Revoke
from console.client.protocol import Caller
from console.engine.core import Engine
from console.engine.handlers import handler
from console.push import audit
from console.push.request import CheckedRequest, check_request
from console.push.revoke import Revoker, release_holds
from console.push.table import changes
from console.push.targets import health
from console.store import holds, pushes


@contextmanager
def _checked(
    engine: Engine, caller: Caller, request: calls.PushRequest
) -> Iterator[CheckedRequest]:
    claim = engine.uploads.claim(caller, request.upload) if request.upload else nullcontext()
    with claim as file:
        yield check_request(engine.config.settings, caller.name, request, file)


@handler
async def preview_push(engine: Engine, caller: Caller, call: calls.PreviewPush) -> calls.Preview:
    with _checked(engine, caller, call.request) as checked:
        return await engine.pushes.runner.preview(checked, call.ticket)


@handler
async def send_push(engine: Engine, caller: Caller, call: calls.SendPush) -> calls.PushResult:
    runner = engine.pushes.runner
    return await runner.send_preview(caller.name, call.preview, call.options, call.ticket)


@handler
async def run_push(engine: Engine, caller: Caller, call: calls.RunPush) -> calls.PushResult:
    with _checked(engine, caller, call.request) as checked:
        return await engine.pushes.runner.run(checked, call.options, call.ticket)


@handler
async def discard_preview(engine: Engine, caller: Caller, call: calls.DiscardPreview) -> None:
    await engine.pushes.runner.discard(caller.name, call.preview)


@handler
async def list_user_changes(
    engine: Engine, caller: Caller, call: calls.ListUserChanges
) -> calls.UserChangePage:
    context, runner = engine.pushes.context, engine.pushes.runner
    return await audit.page_changes(context, runner, caller.name, call, changes.page_users)


@handler
async def list_row_changes(
    engine: Engine, caller: Caller, call: calls.ListRowChanges
) -> calls.RowChangePage:
    context, runner = engine.pushes.context, engine.pushes.runner
    return await audit.page_changes(context, runner, caller.name, call, changes.page_rows)


@handler
async def revoke(engine: Engine, caller: Caller, call: Revoke) -> Revocation:
    context, runner = engine.pushes.context, engine.pushes.runner
    return await Revoker(context, runner, caller.name, call).revoke()


@handler
async def release(engine: Engine, caller: Caller, call: Release) -> list[Hold]:
    return await release_holds(engine.pushes.context, caller.name, call)


@handler
async def list_holds(engine: Engine, caller: Caller, call: ListHolds) -> list[Hold]:
    async with engine.store.read() as db:
        return await holds.listed(db, include_released=call.include_released)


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
    return await audit.kept_versions(engine.pushes.context, call.target)


@handler
async def get_access(engine: Engine, caller: Caller, call: GetAccess) -> list[Access]:
    return await audit.access(engine.pushes.context, call)
