"""Which kept version each table of a rollback goes back to."""

from dataclasses import replace
from itertools import takewhile

from console.client.audit import Version
from console.errors import InputError
from console.push.context import PushContext
from console.push.plan.draft import Draft
from console.push.plan.locate import LocatedSource
from console.push.request import CheckedRequest
from console.push.table import rows, versions
from console.push.table.layout import tables_named
from console.store import pushed_tables, pushes
from console.store.database import Connection
from console.store.pushed_tables import StoredVersion


async def together(
    context: PushContext, located: LocatedSource, requests: list[CheckedRequest]
) -> list[CheckedRequest]:
    """Of a target's several tables: those that go back, each with its version."""
    async with context.store.read() as db:
        known = await pushed_tables.of_datasource(
            db, located.environment, located.server, located.id
        )
        named = [(request, tables_named(known, request.target)) for request in requests]
        tables = [(request, found[0].id) for request, found in named if found]
        if (wanted := requests[0].version) is None:
            return await _of_last_push(db, tables) or requests[:1]
        return await _as_of(db, tables, wanted) or requests[:1]


async def _of_last_push(
    db: Connection, tables: list[tuple[CheckedRequest, int]]
) -> list[CheckedRequest]:
    changes = [(request, await pushes.last_change(db, table)) for request, table in tables]
    batches = [(request, last.part_of or last.id) for request, last in changes if last]
    latest = max((batch for _, batch in batches), default=None)
    return [request for request, batch in batches if batch == latest]


async def _as_of(
    db: Connection, tables: list[tuple[CheckedRequest, int]], wanted: int
) -> list[CheckedRequest]:
    """Every table as it was when version `wanted`, of any of them, was made."""
    histories = [(request, await pushed_tables.versions(db, table)) for request, table in tables]
    later = sorted((v for _, each in histories for v in each if v.id >= wanted), key=lambda v: v.id)
    if not later or later[0].id != wanted:
        return []
    # The versions of one batch are stored together, so their numbers follow each other.
    made_by = [await _batch_of(db, version) for version in later[: len(tables)]]
    end = later[len(list(takewhile(lambda batch: batch == made_by[0], made_by))) - 1].id
    chosen = []
    for request, history in histories:
        # A table that was first seen later is taken to have been then as it was found.
        first_found = [version for version in history[-1:] if version.origin == "found"]
        if version := next(iter([v for v in history if v.id <= end] or first_found), None):
            chosen.append(replace(request, version=version.id))
        elif history:
            raise InputError(
                f"No copy of {request.target.table} is kept from the time of version {wanted}. "
                "Choose a later version, or roll back one table with --table."
            )
    return chosen


async def _batch_of(db: Connection, version: StoredVersion) -> int | None:
    record = await pushes.get(db, version.push) if version.push else None
    return (record.part_of or record.id) if record else None


async def load_version(context: PushContext, draft: Draft) -> None:
    baseline, columns = draft.baseline, draft.layout.columns
    async with context.store.read() as db:
        kept = await pushed_tables.versions(db, baseline.table.id)
        last = await pushes.get(db, baseline.last_change)
    version = versions.choose_version(kept, draft.request.version, is_in_doubt=baseline.is_in_doubt)
    if not rows.same_columns(versions.columns_of(version), columns):
        draft.mismatch = f"Version {version.id} has other columns than the table has now."
        return
    before_last = [each.id for each in kept if last and each.id < (last.version or 2**63)]
    if last and before_last[:1] == [version.id]:
        draft.undone_removals = last.removed or 0
    draft.request = replace(draft.request, version=version.id)
    draft.rows_read = await versions.restore(
        context.store, draft.space, version, rows.SOURCE, columns
    )


async def kept_versions(context: PushContext, name: str) -> list[Version]:
    """Newest first. A target that has been removed still has its history."""
    target = context.config.settings.targets.get(name)
    async with context.store.read() as db:
        if not (numbers := await pushes.tables_of(db, name)):
            context.config.settings.target(name)
        labels = {table.id: table.label for table in await pushed_tables.every(db)}
        kept = [
            Version(
                id=v.id, at=v.at, origin=v.origin, push=v.push, rows=v.rows, table=labels[table]
            )
            for table in numbers[: len(target.each_table()) if target else 1]
            for v in await pushed_tables.versions(db, table)
            if v.is_kept
        ]
    return sorted(kept, key=lambda version: -version.id)
