"""The kept versions of a table, and what they say a user could see at any time."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import msgspec
from tableauhyperapi import TableName

from console.errors import InputError, RefusedError
from console.moments import span_of
from console.push.sources import HyperColumn
from console.push.table import rows
from console.push.table.workspace import Workspace
from console.store import pushed_tables
from console.store.database import Store
from console.store.pushed_tables import NewVersion, StoredVersion
from console.units import timestamp


def columns_of(version: StoredVersion) -> list[HyperColumn]:
    return msgspec.json.decode(version.columns, type=list[HyperColumn])


async def unpack(
    store: Store, space: Workspace, version: StoredVersion, part: Literal["rows", "changes"]
) -> Path:
    path = space.folder / f"{version.id}.{part}.parquet"
    if not path.exists():
        async with store.read() as db:
            blob = await pushed_tables.parquet(db, version.id, part)
        await asyncio.to_thread(path.write_bytes, blob)
    return path


async def restore(
    store: Store,
    space: Workspace,
    version: StoredVersion,
    table: TableName,
    columns: Sequence[HyperColumn],
) -> int:
    path = await unpack(store, space, version, "rows")
    return await space.run(rows.restore, table, columns, path, columns_of(version))


async def for_reading(
    store: Store, space: Workspace, version: StoredVersion, columns: Sequence[HyperColumn]
) -> TableName:
    """A version as a baseline. Reading its file is several times quicker than restoring it."""
    if any(column.collation for column in columns):
        await restore(store, space, version, rows.BEFORE, columns)
        return rows.BEFORE
    return rows.in_file(columns, await unpack(store, space, version, "rows"), columns_of(version))


async def next_version(
    store: Store,
    space: Workspace,
    latest: StoredVersion | None,
    table: TableName,
    columns: list[HyperColumn],
) -> NewVersion | None:
    """The rows found on the server as a version, unless `latest` holds just those."""
    changes = None
    if latest and rows.same_order(columns_of(latest), columns):
        kept = rows.saved_rows(await unpack(store, space, latest, "rows"))
        difference = rows.difference(kept, rows.text_rows(table, columns), len(columns))
        size, changes = await space.run(rows.packed, difference, space.folder)
        if not size:
            return None
    size, whole = await space.run(rows.packed, rows.text_rows(table, columns), space.folder)
    return NewVersion(
        at=timestamp(),
        origin="found",
        push=None,
        row_count=size,
        columns=msgspec.json.encode(columns).decode(),
        changes=changes,
        rows=whole,
    )


def choose_version(
    versions: list[StoredVersion], wanted: int | None, *, is_in_doubt: bool
) -> StoredVersion:
    """The version to roll back to, among a table's versions, newest first."""
    kept = [version for version in versions if version.is_kept]
    if versions and not kept:
        raise RefusedError(
            "A publish has replaced this table since its copies were kept, so a rollback would "
            "delete the published rows. Push a file instead."
        )
    if wanted is None and is_in_doubt:
        # The push to undo left no version, so the latest one is the last good table.
        chosen = next(iter(kept), None)
    elif wanted is None:
        last_push = next((version.id for version in kept if version.origin == "pushed"), 0)
        chosen = next((version for version in kept if version.id < last_push), None)
    else:
        chosen = next((version for version in kept if version.id == wanted), None)
    if not chosen:
        which = "earlier version" if wanted is None else f"version {wanted}"
        numbers = ", ".join(str(version.id) for version in kept)
        advice = f"Name one of these with --to: {numbers}." if kept else "Push a file instead."
        raise InputError(f"No {which} of this table is kept. {advice}")
    return chosen


def parse_span(text: str | None) -> tuple[str, str]:
    """The first and last second of a date, or twice the same moment."""
    start, end = span_of(text or "now", "The date")
    return timestamp(start), timestamp(end)


async def rows_held(
    store: Store, space: Workspace, history: list[StoredVersion], positions: list[int]
) -> str:
    """A query of the text rows that any of these versions held. They have the same columns.

    `history` is all of a table's versions, oldest first. Most are kept only as their changes.
    """
    cells, parts = rows.slots(len(columns_of(history[positions[0]]))), []
    for position in positions:
        if position - 1 in positions and history[position].has_changes:
            added = rows.saved_rows(await unpack(store, space, history[position], "changes"))
            parts.append(f"SELECT {cells} FROM ({added}) AS changes WHERE delta > 0")
            continue
        base = max(n for n in range(position + 1) if history[n].has_rows)
        whole = rows.saved_rows(await unpack(store, space, history[base], "rows"))
        later = [
            await unpack(store, space, each, "changes") for each in history[base + 1 : position + 1]
        ]
        if not later:
            parts.append(whole)
            continue
        query = f"SELECT *, 1 AS delta FROM ({whole}) AS whole UNION ALL {rows.saved_rows(*later)}"
        parts.append(
            f"SELECT {cells} FROM ({query}) AS history GROUP BY {cells} HAVING sum(delta) > 0"
        )
    return " UNION ALL ".join(parts)
