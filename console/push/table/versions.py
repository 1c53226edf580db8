"""The kept versions of a table, and what they say a user could see at any time."""

import asyncio
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import pairwise, takewhile
from pathlib import Path
from typing import Literal

import msgspec
from tableauhyperapi import TableName

from console.client.audit import Access
from console.client.pushes import Row
from console.errors import InputError, RefusedError
from console.push.sources import HyperColumn
from console.push.table import rows
from console.push.table.workspace import Workspace
from console.store import pushed_tables, pushes
from console.store.database import Store
from console.store.pushed_tables import NewVersion, PushedTable, StoredVersion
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
    try:
        moment = datetime.fromisoformat(text.strip()) if text else datetime.now(UTC)
        start = timestamp(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
    except (ValueError, OverflowError):
        raise InputError(
            f"{text!r} is not a date. Write it like 2026-01-31 or 2026-01-31T08:00."
        ) from None
    is_day = text and re.fullmatch(r"\d{4}-?\d\d-?\d\d", text.strip())
    return start, start.replace("00:00:00", "23:59:59") if is_day else start


async def access(
    store: Store, space: Workspace, table: PushedTable, user: str, span: tuple[str, str]
) -> list[Access]:
    """The user's rows at any time in `span`: one answer, unless the columns changed within it."""
    start, end = span
    async with store.read() as db:
        versions = (await pushed_tables.versions(db, table.id))[::-1]
        doubts = await pushes.in_doubt(db, table.id)
    seen = list(takewhile(lambda version: version.at <= end, versions))
    first = max((n for n, version in enumerate(seen) if version.at <= start), default=0)
    answers: dict[tuple[str, ...], dict[tuple[str | None, ...], None]] = {}
    for position in range(first, len(seen)):
        names = tuple(column.name for column in columns_of(seen[position]))
        if table.user_column in names:
            found = await _rows_of(store, space, seen[: position + 1], table.user_column, user)
            answers.setdefault(names, {}).update(dict.fromkeys(map(tuple, found)))
    blank = Access(
        environment=table.environment,
        datasource=table.datasource,
        table=table.label,
        columns=[],
        rows=None,
        as_of=None,
        caveat="Nothing is on record for that time.",
    )
    if not answers:
        return [blank]
    since = seen[first].at
    unknown = [push.id for push in doubts if since <= push.started_at <= end]
    caveat = _caveat(versions[first : len(seen) + 1], start, unknown)
    return [
        msgspec.structs.replace(
            blank,
            columns=list(names),
            rows=list(map(list, found)),
            as_of=seen[-1].at,
            caveat=caveat,
        )
        for names, found in answers.items()
    ]


def _caveat(versions: list[StoredVersion], start: str, unknown: list[int]) -> str | None:
    notes = [f"The record begins at {versions[0].at}."] if versions[0].at > start else []
    notes += [
        f"Someone else changed the table between {earlier.at} and {later.at}."
        for earlier, later in pairwise(versions)
        if later.origin == "found"
    ]
    notes += [f"The outcome of push {push} is unknown." for push in unknown]
    return " ".join(notes) or None


async def _rows_of(
    store: Store, space: Workspace, versions: list[StoredVersion], column: str, user: str
) -> list[Row]:
    """One user's rows in the last of `versions`: the nearest whole table, and the changes since."""
    base = max(n for n, version in enumerate(versions) if version.has_rows)
    names = [each.name for each in columns_of(versions[-1])]
    whole = rows.saved_rows(await unpack(store, space, versions[base], "rows"))
    query = f"SELECT *, 1 AS delta FROM ({whole}) AS whole"
    if later := [await unpack(store, space, each, "changes") for each in versions[base + 1 :]]:
        query += f" UNION ALL {rows.saved_rows(*later)}"
    cells, is_user = rows.slots(len(names)), rows.is_among(f"c{names.index(column)}", [user])
    return await space.run(
        rows.select,
        f"SELECT {cells} FROM ({query}) AS history WHERE {is_user} "
        f"GROUP BY {cells} HAVING sum(delta) > 0 ORDER BY {cells}",
    )
