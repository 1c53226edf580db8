"""Stops a publish that would bring back rows which were taken away, as an old build does."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from tableauhyperapi import Connection

from console.client.audit import PushRecord
from console.client.pushes import Guard
from console.push.context import PushContext
from console.push.plan.draft import Draft
from console.push.table import rows, versions
from console.store import pushed_tables, pushes
from console.store.pushed_tables import StoredVersion
from console.text import counted

_ADVICE = "Build again with --facts-only, which keeps the server's rows."


async def restored_access(context: PushContext, draft: Draft) -> Guard | None:
    baseline = draft.baseline
    if baseline.model and baseline.model.rows_for(draft.layout).is_fact(draft.layout.place):
        return None
    if draft.added == 0 and (baseline.summary.kind == "server" or not baseline.is_in_doubt):
        return None
    async with context.store.read() as db:
        history = await pushed_tables.versions(db, baseline.table.id)
        changes = await pushes.changes_to(db, baseline.table.id)
    problem = None
    if draft.added and (removed := await _removed_rows(context, draft, history, changes)):
        problem = await draft.space.run(_restored, draft, removed)
    if not problem and (push := _unrecorded_removal(changes)):
        problem = f"may undo push {push.id}, as the rows that it removed are not known"
    if not problem:
        return None
    message = f"{draft.request.source_label} {problem}. {_ADVICE}"
    return Guard(name="restored_access", message=message, can_force=True)


async def _removed_rows(
    context: PushContext, draft: Draft, history: list[StoredVersion], changes: list[PushRecord]
) -> str:
    """A query for the rows that the table is known to have had, where it has lost them since."""
    # A hold keeps a revoked user out, and one who has been released may come back.
    revocations = {push.id for push in changes if push.kind == "revoke"}
    names = draft.header.columns
    files: defaultdict[str, list[Path]] = defaultdict(list)
    queries = []
    for version in history:
        saved = [column.name for column in versions.columns_of(version)]
        if set(saved) != set(names):
            continue
        cells = ", ".join(f"c{saved.index(name)}" for name in names)
        if version == draft.baseline.version:
            # What this has and the server lacks was removed outside tabops.
            path = await versions.unpack(context.store, draft.space, version, "rows")
            queries.append(f"SELECT {cells} FROM ({rows.saved_rows(path)}) AS latest")
        if version.has_changes and version.push not in revocations:
            files[cells].append(
                await versions.unpack(context.store, draft.space, version, "changes")
            )
    queries += [
        f"SELECT {cells} FROM ({rows.saved_rows(*paths)}) AS changes WHERE delta < 0"
        for cells, paths in files.items()
    ]
    return " UNION ALL ".join(queries)


def _restored(connection: Connection, draft: Draft, removed: str) -> str | None:
    assert draft.after
    columns, cells = draft.layout.columns, rows.slots(len(draft.layout.columns))
    gained = (
        f"{rows.text_rows(draft.after, columns)} EXCEPT {rows.text_rows(draft.before, columns)}"
    )
    found = rows.select(
        connection,
        f"SELECT count(*) OVER (), {cells} FROM (({gained}) INTERSECT ({removed})) AS restored "
        f"ORDER BY {cells} LIMIT 1",
    )
    if not found:
        return None
    count, *example = found[0]
    shown = ", ".join("NULL" if value is None else value for value in example)
    return f"would restore access that was removed: {counted(count, 'row')}, such as ({shown})"


def _unrecorded_removal(changes: Sequence[PushRecord]) -> PushRecord | None:
    """A push since the last publish that had no baseline, or whose outcome stayed unknown."""
    for push in takewhile(lambda push: push.kind != "publish", changes):
        is_unrecorded = push.removed is None or (push.removed and push.applied == "unknown")
        if is_unrecorded and push.kind != "revoke" and push.mode != "append":
            return push
    return None
