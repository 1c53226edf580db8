"""Writes what happens to a push into the store, each step before it is taken."""

import asyncio
import os
from pathlib import Path

import msgspec
from msgspec.structs import replace
from tableauhyperapi import Connection

from console.client.audit import PushRecord
from console.client.pushes import PushResult, SendOptions
from console.config.secrets import mask
from console.push.context import PushContext
from console.push.plan.draft import Draft
from console.push.request import CheckedRequest
from console.push.send.outcome import Outcome
from console.push.send.state import AFTER_FILE, CHANGES_FILE, PushState
from console.push.table import rows, versions
from console.push.table.actions import PAYLOAD
from console.store import pushed_tables, pushes
from console.store.database import Connection as StoreConnection
from console.store.pushed_tables import NewVersion
from console.units import timestamp


def new_record(
    request: CheckedRequest, options: SendOptions, draft: Draft | None = None
) -> PushRecord:
    target = request.target
    record = PushRecord(
        started_at=request.at,
        by=request.by,
        trigger=request.trigger,
        kind=request.kind,
        mode=request.mode,
        target=request.name,
        environment=target.environment,
        datasource=target.datasource,
        table=target.table or "",
        state="sending",
        reason=options.reason,
        user=request.user,
        source=request.source_label,
        source_hash=request.file_hash,
        forced=options.force or bool(request.overrides.get("guards")),
        revocations_only=options.revocations_only,
        settings=request.overrides,
    )
    if not draft:
        return record
    return replace(
        record,
        datasource=draft.baseline.located.name,
        datasource_id=draft.baseline.located.id or None,
        table=draft.layout.label,
        source_hash=draft.source_hash or request.file_hash,
        baseline=draft.baseline.summary.kind,
        rows=draft.rows,
        added=draft.added,
        removed=draft.removed,
        held_rows=draft.held_rows,
    )


def concluded(record: PushRecord, outcome: Outcome) -> PushRecord:
    return replace(
        record,
        finished_at=timestamp(),
        state=outcome.state,
        applied=outcome.applied,
        message=mask(outcome.message),
        exit_code=outcome.exit_code,
    )


def result_of(record: PushRecord) -> PushResult:
    return PushResult(
        state="failed" if record.state == "sending" else record.state,
        rows=record.rows,
        added=record.added,
        removed=record.removed,
        message=record.message or "",
        exit_code=1 if record.exit_code is None else record.exit_code,
        applied=record.applied,
        target=record.target,
        push=record.id,
        job_id=record.job_id,
    )


async def record_unsent(
    context: PushContext, record: PushRecord, draft: Draft | None
) -> PushRecord:
    """Put on record a push that ended without a request: refused, unchanged or failed early."""
    changes = found = table = None
    if draft and record.state == "unchanged":
        found = await _found_version(context, draft)
    elif draft and (draft.added or draft.removed):
        _, parquet = await draft.space.run(rows.packed, _ALL_CHANGES, draft.space.folder)
        changes = pushes.Changes(draft.header.columns, draft.layout.user_column, parquet)
    async with context.store.write(durable=True) as db:
        if draft and draft.baseline.located.id:
            table = (await pushed_tables.save(db, draft.baseline.table)).id
        record = await pushes.add(db, record, table)
        if changes:
            await pushes.save_changes(db, record.id, changes)
        if found and table:
            await pushed_tables.add_version(db, table, found)
    announce(context, record)
    return record


async def open_push(context: PushContext, record: PushRecord, state: PushState) -> PushRecord:
    async with context.store.write(durable=True) as db:
        await _save_table(db, state)
        record = await pushes.add(db, record, state.table.id or None)
        await pushes.keep_open(db, record.id, state)
    context.announce(record.environment)
    return record


async def save_snapshots(context: PushContext, push: int, draft: Draft, state: PushState) -> None:
    """Before anything is sent: keep the table as it was found, and the one that is expected."""
    await draft.space.run(_save_expected, draft)
    if not draft.has_baseline:
        return
    found = await _found_version(context, draft)
    parquet = await asyncio.to_thread((draft.space.folder / CHANGES_FILE).read_bytes)
    changes = pushes.Changes(draft.header.columns, draft.layout.user_column, parquet)
    # The next write, which announces the request, is durable and takes this one with it.
    async with context.store.write() as db:
        await pushes.save_changes(db, push, changes)
        if found:
            await pushed_tables.add_version(db, state.table.id, found)


async def note_progress(context: PushContext, record: PushRecord, state: PushState) -> None:
    async with context.store.write(durable=True) as db:
        await pushes.update(db, record, state.table.id or None)
        await pushes.keep_open(db, record.id, state)


async def close_push(
    context: PushContext, record: PushRecord, state: PushState, at: str
) -> PushRecord:
    """Write the outcome and, if the table changed at `at`, its new version."""
    version = None
    if record.applied == "yes" and state.rows_after is not None:
        folder = context.scratch / state.folder
        version = await asyncio.to_thread(_pushed_version, folder, record, state, at)
    async with context.store.write(durable=True) as db:
        await _save_table(db, state)
        if version:
            number = await pushed_tables.add_version(db, state.table.id, version)
            record = replace(record, version=number)
            await pushed_tables.retire_versions(db, state.table, state.keep_versions)
        await pushes.update(db, record, state.table.id or None)
        await pushes.close(db, record.id)
    announce(context, record)
    return record


def announce(context: PushContext, record: PushRecord) -> None:
    """Viewers read the log, so it gets counts and never a message, which may name users."""
    counts = "" if record.added is None else f" (+{record.added:,} -{record.removed or 0:,} rows)"
    context.activity.log(
        "error" if record.exit_code else "info",
        f"Push {record.id} ({record.kind} by {record.by}) to {record.table or 'its table'}: "
        f"{record.state}{counts}",
        record.environment,
        record.datasource,
    )
    context.announce(record.environment)
    if record.exit_code:
        context.on_trouble(record)


_ALL_CHANGES = f"SELECT * FROM {rows.CHANGES}"


async def _save_table(db: StoreConnection, state: PushState) -> None:
    # A data source that is published for the first time has no LUID until it is there.
    if state.table.datasource_id:
        state.table = await pushed_tables.save(db, state.table)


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
