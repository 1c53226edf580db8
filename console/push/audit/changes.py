"""Pages through what a preview or a past push gives and takes."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing
from typing import TypeVar

from tableauhyperapi import Connection

from console.client.pushes import ListRowChanges, ListUserChanges
from console.errors import InputError
from console.push.context import PushContext
from console.push.operation import plan_of
from console.push.plan import people
from console.push.table import changes, rows
from console.push.table.changes import ChangeColumns
from console.push.table.workspace import Workspace
from console.store import pushes

C = TypeVar("C", ListUserChanges, ListRowChanges)
T = TypeVar("T")


async def page_changes(
    context: PushContext,
    by: str,
    call: C,
    page: Callable[[Connection, ChangeColumns, C], T],
) -> T:
    if call.preview:
        draft = plan_of(context, by, call.preview).draft
        tally = await people.tally(draft)
        if isinstance(call, ListUserChanges) and call.only == "unknown":
            await draft.space.run(changes.list_unknown, tally)
        header = await _header(draft.space, call, draft.header, tally.header)
        return await draft.space.run(page, header, call)
    async with context.store.read() as db:
        if call.push is None or not await pushes.get(db, call.push):
            raise InputError(f"There is no push {call.push}. See `tabops pushes`.")
        kept = await pushes.changes_of(db, call.push)
        keys = await pushes.changes_of(db, call.push, by_key=True)
    async with aclosing(context.workspace()) as space:
        by_row = await _restore(space, kept, is_by_key=False)
        by_user = await _restore(space, keys, is_by_key=True) if keys else by_row
        await space.run(changes.tally_users, by_user)
        return await space.run(page, await _header(space, call, by_row, by_user), call)


async def _header(
    space: Workspace, call: C, by_row: ChangeColumns, by_user: ChangeColumns
) -> ChangeColumns:
    """A name that is no person's may still be what a cell holds, as `CORP\\ana` is."""
    if isinstance(call, ListUserChanges):
        return by_user
    is_named = "false" if call.user is None else f"name = {rows.literal(call.user)}"
    return by_user if await space.run(rows.count, rows.USERS, is_named) else by_row


async def _restore(
    space: Workspace, kept: pushes.Changes | None, *, is_by_key: bool
) -> ChangeColumns:
    if not kept:
        await space.run(changes.no_changes, ChangeColumns([], None))
        return ChangeColumns([], None)
    header, path = (
        ChangeColumns(kept.columns, kept.user_column, is_by_key),
        space.folder / "changes.parquet",
    )
    await asyncio.to_thread(path.write_bytes, kept.parquet)
    await space.run(rows.make, header.table, rows.saved_rows(path))
    return header
