"""Keeps a push's rows: the table as it was found, the changes, and the version that it leaves."""

import asyncio
import os
from pathlib import Path

import msgspec
from msgspec.structs import replace
from tableauhyperapi import Connection

from console.client.audit import PushRecord
from console.push.context import PushContext
from console.push.plan.draft import Draft
from console.push.send.state import AFTER_FILE, CHANGES_FILE, OpenPush, PushState
from console.push.table import rows, versions
from console.push.table.actions import PAYLOAD
from console.store import pushed_tables, pushes
from console.store.database import Connection as StoreConnection
from console.store.pushed_tables import NewVersion, PushedTable
from console.writes.outcome import Outcome

_ALL_CHANGES = f"SELECT * FROM {rows.CHANGES}"


async def with_unsent_rows(context: PushContext, outcome: Outcome, draft: Draft) -> Outcome:
    """Adds what a refused push would have changed, or the table that an unchanged one found."""
    changes = found = None
    if outcome.state == "unchanged":
        found = await _found_version(context, draft)
    elif draft.added or draft.removed:
        _, changes = await draft.space.run(rows.packed, _ALL_CHANGES, draft.space.folder)

    async def store(db: StoreConnection, record: PushRecord) -> PushRecord:
        await _store_rows(db, record.id, draft.baseline.table, draft, changes, found)
        return record

    return replace(outcome, also_store=store)


async def save_snapshots(context: PushContext, write: OpenPush, draft: Draft) -> None:
    """Before anything is sent, keep the table as it was found and the one that is expected."""
    await draft.space.run(_save_expected, draft)
    changes, found, state = None, await _found_version(context, draft), write.state
    if draft.has_baseline:
        changes = await asyncio.to_thread((draft.space.folder / CHANGES_FILE).read_bytes)
    # This need not be durable, as the durable commit before the request flushes it too.
    async with context.store.write() as db:
        state.table = await _store_rows(db, write.record.id, state.table, draft, changes, found)


async def with_version(context: PushContext, outcome: Outcome, write: OpenPush, at: str) -> Outcome:
    """Adds the table's new version, dated `at`, if the push changed the table."""
    state, version = write.state, None
    if outcome.applied == "yes" and state.rows_after is not None:
        folder = context.home.pushes / state.folder
        version = await asyncio.to_thread(_pushed_version, folder, write.record, state, at)

    async def store(db: StoreConnection, record: PushRecord) -> PushRecord:
        state.table = await _save_table(db, record.id, state.table)
        if not version:
            return record
        number = await pushed_tables.add_version(db, state.table.id, version)
        await pushed_tables.retire_versions(db, state.table, state.keep_versions)
        return replace(record, version=number)

    return replace(outcome, also_store=store)


async def _save_table(db: StoreConnection, push: int, table: PushedTable) -> PushedTable:
    # A data source that is published for the first time has no LUID until it is there.
    if table.datasource_id:
        table = await pushed_tables.save(db, table)
        await pushes.set_table(db, push, table.id)
    return table


async def _store_rows(
    db: StoreConnection,
    push: int,
    table: PushedTable,
    draft: Draft,
    changes: bytes | None,
    found: NewVersion | None,
) -> PushedTable:
    table = await _save_table(db, push, table)
    if changes:
        kept = pushes.Changes(draft.header.columns, draft.layout.user_column, changes)
        await pushes.save_changes(db, push, kept)
    if found:
        await pushed_tables.add_version(db, table.id, found)
    return table


async def _found_version(context: PushContext, draft: Draft) -> NewVersion | None:
    baseline = draft.baseline
    if baseline.summary.kind != "server":
        return None
    if baseline.version and context.verified_digests.get(baseline.table.id) == (
        baseline.digest,
        baseline.version.id,
    ):
        return None
    return await versions.next_version(
        context.store, draft.space, baseline.version, baseline.before, draft.layout.columns
    )


def _save_expected(connection: Connection, draft: Draft) -> None:
    folder = draft.space.folder
    if draft.after:
        rows.save(
            connection, rows.text_rows(draft.after, draft.layout.columns), folder / AFTER_FILE
        )
        rows.save(connection, _ALL_CHANGES, folder / CHANGES_FILE)
    for path in (folder / AFTER_FILE, folder / CHANGES_FILE, folder / PAYLOAD, folder):
        if path.exists():
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def _pushed_version(
    folder: Path, record: PushRecord, state: PushState, at: str
) -> NewVersion | None:
    try:
        return NewVersion(
            at=at,
            origin="pushed",
            push=record.id,
            row_count=state.rows_after or 0,
            columns=msgspec.json.encode(state.layout.columns).decode(),
            changes=(folder / CHANGES_FILE).read_bytes() if state.continues else None,
            rows=(folder / AFTER_FILE).read_bytes(),
        )
    except FileNotFoundError:
        # The store was restored from a backup, without the folder of the push it had open.
        return None
