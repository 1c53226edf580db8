"""Keeps a push's rows: the table as it was found, the changes, and the version that it leaves."""

import asyncio
import os
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace
from tableauhyperapi import Connection

from console.client.audit import PushRecord
from console.documents.examination import pack
from console.files import replacing
from console.push.context import PushContext
from console.push.plan import people
from console.push.plan.draft import Draft
from console.push.send import published
from console.push.send.state import AFTER_FILE, CHANGES_FILE, OpenPush, PushState
from console.push.table import rows, versions
from console.push.table.actions import PAYLOAD
from console.push.table.layout import Model
from console.store import pushed_tables, pushes, writes
from console.store.database import Connection as StoreConnection
from console.store.pushed_tables import NewVersion, PushedTable
from console.units import timestamp
from console.writes.outcome import Outcome

_ALL_CHANGES = f"SELECT * FROM {rows.CHANGES}"


class _KeptRows(NamedTuple):
    draft: Draft
    changes: bytes | None
    found: NewVersion | None
    key_changes: pushes.Changes | None
    # The model that the table is under afterwards.
    model: Model | None


async def with_unsent_rows(
    context: PushContext, outcome: Outcome, drafts: list[Draft], parts: list[PushRecord]
) -> Outcome:
    """Adds what a refused push would have changed, or the tables that an unchanged one found.

    `parts` are the records of the tables after the first.
    """
    kept: list[_KeptRows] = []
    for draft in drafts:
        changes = found = None
        if outcome.state == "unchanged":
            found = await _found_version(context, draft)
        elif draft.added or draft.removed:
            _, changes = await draft.space.run(rows.packed, _ALL_CHANGES, draft.space.folder)
        kept.append(
            _KeptRows(draft, changes, found, await _key_changes(draft), draft.baseline.served_model)
        )

    async def store(db: StoreConnection, record: PushRecord) -> PushRecord:
        numbers = [record.id, *await store_parts(db, record, parts)]
        for number, each in zip(numbers, kept, strict=True):
            await _store_rows(db, number, each.draft.baseline.table, each)
        return await outcome.also_store(db, record) if outcome.also_store else record

    return replace(outcome, also_store=store)


async def store_parts(db: StoreConnection, first: PushRecord, parts: list[PushRecord]) -> list[int]:
    """Put the further tables of a batch on record. From then on they share its outcome."""
    numbers = [(await writes.save(db, replace(part, part_of=first.id))).id for part in parts]
    if parts:
        await writes.save(db, first)
    return numbers


async def require_parts(context: PushContext, first: PushRecord, parts: list[PushRecord]) -> None:
    """The further tables go on record also where the push ended before it had any rows."""
    async with context.store.write() as db:
        if not await writes.has_parts(db, first.id):
            await store_parts(db, first, parts)


async def save_snapshots(
    context: PushContext, write: OpenPush, drafts: list[Draft], parts: list[PushRecord]
) -> None:
    """Before anything is sent, keep each table as it was found and as it is expected."""
    kept: list[_KeptRows] = []
    for draft, state in zip(drafts, write.state.each_table, strict=True):
        # A revocation does not wait for the whole table to be written. After a crash, that is
        # worked out from the latest version and the changes.
        can_wait = draft.request.kind == "revoke" and state.continues
        await draft.space.run(_save_expected, draft, whole=not can_wait)
        changes, found = None, await _found_version(context, draft)
        if draft.has_baseline:
            changes = await asyncio.to_thread((draft.space.folder / CHANGES_FILE).read_bytes)
        elif draft.layout.user_column and draft.request.mode in ("append", "upsert", "update"):
            # No version comes of this push, so these rows are all that the audit will have of it.
            source = rows.text_rows(rows.SOURCE, draft.layout.columns)
            sent = f"SELECT *, 1 AS delta FROM ({source}) AS source"
            _, changes = await draft.space.run(rows.packed, sent, draft.space.folder)
        kept.append(
            _KeptRows(draft, changes, found, await _key_changes(draft), draft.baseline.model)
        )
    # This need not be durable, as the durable commit before the request flushes it too.
    async with context.store.write() as db:
        numbers = [write.record.id, *await store_parts(db, write.record, parts)]
        for state, number, each in zip(write.state.each_table, numbers, kept, strict=True):
            state.push, state.table = number, await _store_rows(db, number, state.table, each)


async def with_version(context: PushContext, outcome: Outcome, write: OpenPush, at: str) -> Outcome:
    """Adds each table's new version, dated `at`, if the push changed the tables."""
    made: list[tuple[PushState, int, NewVersion | None]] = []
    for state in write.state.each_table:
        push, version = state.push or write.record.id, None
        if outcome.applied == "yes" and state.rows_after is not None:
            folder = context.home.pushes / state.folder
            version = await asyncio.to_thread(_pushed_version, folder, push, state, at)
        made.append((state, push, version))

    async def store(db: StoreConnection, record: PushRecord) -> PushRecord:
        for state, push, version in made:
            state.table = await _save_table(db, push, state.table)
            if not version:
                continue
            number = await pushed_tables.add_version(db, state.table.id, version)
            await pushed_tables.retire_versions(
                db, state.table, state.keep_versions, is_entitlement=state.layout.is_entitlement
            )
            if push == record.id:
                record = replace(record, version=number)
            elif part := await pushes.get(db, push):
                await writes.save(db, replace(part, version=number))
        if record.kind == "publish" and outcome.applied != "no":
            await published.outdate_other_tables(db, write)
        return record

    return replace(outcome, also_store=store)


async def _save_table(db: StoreConnection, push: int, table: PushedTable) -> PushedTable:
    # A data source that is published for the first time has no LUID until it is there.
    if table.datasource_id:
        table = await pushed_tables.save(db, table)
        await pushes.set_table(db, push, table.id)
    return table


async def _store_rows(
    db: StoreConnection, push: int, table: PushedTable, each: _KeptRows
) -> PushedTable:
    draft, changes, found, key_changes, model = each
    table = await _save_table(db, push, table)
    if changes:
        kept = pushes.Changes(draft.header.columns, draft.layout.user_column, changes)
        await pushes.save_changes(db, push, kept)
    if key_changes:
        await pushes.save_changes(db, push, key_changes, by_key=True)
    if found:
        await pushed_tables.add_version(db, table.id, found)
    if table.id and model:
        await pushed_tables.note_model(db, table.id, timestamp(), pack(model.document))
    return table


async def _key_changes(draft: Draft) -> pushes.Changes | None:
    if not (draft.people.before and (draft.added or draft.removed)):
        return None
    header = (await people.tally(draft)).header
    if not header.is_by_key:
        return None
    _, packed = await draft.space.run(
        rows.packed, f"SELECT * FROM {header.table}", draft.space.folder
    )
    return pushes.Changes(header.columns, header.user_column, packed)


async def _found_version(context: PushContext, draft: Draft) -> NewVersion | None:
    baseline = draft.baseline
    if not baseline.is_fresh:
        return None
    if baseline.version and context.verified_digests.get(baseline.table.id) == (
        baseline.digest,
        baseline.version.id,
    ):
        return None
    return await versions.next_version(
        context.store, draft.space, baseline.version, baseline.before, draft.layout.columns
    )


def save_after(connection: Connection, query: str, folder: Path) -> None:
    """Write the table that the push leaves, whole or not at all."""
    with replacing(folder / AFTER_FILE) as scratch:
        rows.save(connection, query, scratch)


def _save_expected(connection: Connection, draft: Draft, *, whole: bool) -> None:
    folder = draft.space.folder
    if draft.after:
        if whole:
            save_after(connection, rows.text_rows(draft.after, draft.layout.columns), folder)
        rows.save(connection, _ALL_CHANGES, folder / CHANGES_FILE)
    for path in (folder / CHANGES_FILE, folder / PAYLOAD, folder):
        if path.exists():
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def _pushed_version(folder: Path, push: int, state: PushState, at: str) -> NewVersion | None:
    try:
        return NewVersion(
            at=at,
            origin="pushed",
            push=push,
            row_count=state.rows_after or 0,
            columns=msgspec.json.encode(state.layout.columns).decode(),
            changes=(folder / CHANGES_FILE).read_bytes() if state.continues else None,
            rows=(folder / AFTER_FILE).read_bytes(),
        )
    except FileNotFoundError:
        # The store was restored from a backup, without the folder of the push it had open.
        return None
