"""Questions about a preview or about the past."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing
from typing import TypeVar

import msgspec
from tableauhyperapi import Connection

from console.client.audit import Access, GetAccess, Version
from console.client.pushes import ListRowChanges, ListUserChanges
from console.errors import InputError
from console.push.context import PushContext
from console.push.operation import PushOperation
from console.push.table import changes, rows, versions
from console.push.table.changes import ChangeColumns
from console.store import pushed_tables, pushes
from console.store.database import Connection as StoreConnection

C = TypeVar("C", ListUserChanges, ListRowChanges)
T = TypeVar("T")


async def page_changes(
    context: PushContext,
    by: str,
    call: C,
    page: Callable[[Connection, ChangeColumns, C], T],
) -> T:
    if call.preview:
        draft = context.writes.previews.get(by, call.preview, PushOperation).planned.draft
        return await draft.space.run(page, draft.header, call)
    async with context.store.read() as db:
        if call.push is None or not await pushes.get(db, call.push):
            raise InputError(f"There is no push {call.push}. See `tabops pushes`.")
        kept = await pushes.changes_of(db, call.push)
    header = ChangeColumns(kept.columns, kept.user_column) if kept else ChangeColumns([], None)
    async with aclosing(context.workspace()) as space:
        if kept:
            path = space.folder / "changes.parquet"
            await asyncio.to_thread(path.write_bytes, kept.parquet)
            await space.run(rows.make, rows.CHANGES, rows.saved_rows(path))
        else:
            await space.run(changes.no_changes, header)
        await space.run(changes.tally_users, header, None, None)
        return await space.run(page, header, call)


async def kept_versions(context: PushContext, target: str) -> list[Version]:
    async with context.store.read() as db:
        tables = await _tables_of(context, db, target)
        found = await pushed_tables.versions(db, tables[0]) if tables else []
    return msgspec.convert([v for v in found if v.is_kept], list[Version], from_attributes=True)


async def access(context: PushContext, call: GetAccess) -> list[Access]:
    span = versions.parse_span(call.at)
    async with context.store.read() as db:
        tables = [table for table in await pushed_tables.every(db) if table.user_column]
        if call.target:
            wanted = await _tables_of(context, db, call.target)
            tables = [table for table in tables if table.id in wanted]
    async with aclosing(context.workspace()) as space:
        return [
            answer
            for table in tables
            for answer in await versions.access(context.store, space, table, call.user, span)
        ]


async def _tables_of(context: PushContext, db: StoreConnection, target: str) -> list[int]:
    """A target that has been removed still has its history."""
    if not (tables := await pushes.tables_of(db, target)):
        context.config.settings.target(target)
    return tables
