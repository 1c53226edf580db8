"""Compares one table on the server with its last push and the holds."""

import asyncio
from dataclasses import dataclass, field

from tableauhyperapi import Connection, TableName

from console.access.rows import row_filter
from console.client.holds import RemainingAccess
from console.documents.examination import unpack_document
from console.push.context import PushContext
from console.push.operation import PushOperation
from console.push.plan import held
from console.push.plan.draft import Draft
from console.push.request import CheckedRequest
from console.push.revoke import remaining
from console.push.revoke.scope import ScopedTable
from console.push.table import rows, versions
from console.store import holds, pushed_tables, pushes, verifications
from console.store.pushed_tables import StoredVersion
from console.units import timestamp
from console.writes.progress import WriteProgress

_EXPECTED = TableName("pg_temp", "expected")


@dataclass
class Comparison:
    datasource: str
    table: str
    # The names on hold for the table, those of them that it has, and in how many rows.
    held: list[str] = field(default_factory=list)
    returned: list[str] = field(default_factory=list)
    held_rows: int = 0
    # It has rows that an unfinished revocation is to remove. They are left to that.
    awaits_revocation: bool = False
    # Apart from the people on hold. None if `unknown` says why there was nothing to compare.
    added: int | None = None
    removed: int | None = None
    unknown: str | None = None
    since_push: int | None = None
    lost_filter: bool = False
    is_read: bool = False
    remaining: list[RemainingAccess] = field(default_factory=list)


class CompareOperation(PushOperation):
    """Planned like a revocation of nobody new, so that no write comes between. It is never sent."""

    comparison: Comparison

    def __init__(
        self, context: PushContext, request: CheckedRequest, scope: list[ScopedTable]
    ) -> None:
        super().__init__(context, request)
        self._scope = scope

    async def plan(self, progress: WriteProgress) -> None:
        await super().plan(progress)
        draft = self.planned.draft
        found = self.comparison = Comparison(draft.located.name, draft.layout.label)
        async with self._context.store.read() as db:
            due = await holds.due_on(db, self.asked.name)
        found.held = sorted(draft.held.persons.keys() - due) if draft.actions else []
        found.lost_filter = await _has_lost_filter(self._context, draft)
        found.is_read = draft.baseline.summary.kind == "server"
        if found.is_read or draft.has_seen:
            table = draft.before if found.is_read else rows.SEEN
            returned, found.held_rows = await draft.space.run(held.users_in, draft.held, table)
            found.returned, found.awaits_revocation = sorted(returned - due), bool(returned & due)
        if not found.is_read:
            found.unknown = draft.baseline.unread or "the data source was not downloaded"
            return
        await self._compare(draft, found)
        ways = await remaining.ways_in(self._context, draft, list(draft.held.persons), self._scope)
        found.remaining = list(dict.fromkeys(way.access for way in ways))
        is_open = draft.layout.is_secured is False and not draft.held.row_filter.has_filter
        if found.held and is_open and not found.lost_filter:
            found.unknown = "the data source has no security filter, so no hold keeps anyone out"

    async def _compare(self, draft: Draft, found: Comparison) -> None:
        found.since_push, version = await _last_pushed(self._context, draft)
        columns = draft.layout.columns
        if not (version and version.has_rows):
            found.unknown = "no pushed copy of the table is kept"
        elif not rows.same_columns(versions.columns_of(version), columns):
            found.added, found.removed = draft.baseline.summary.rows, version.rows
        else:
            await versions.restore(self._context.store, draft.space, version, _EXPECTED, columns)
            found.added, found.removed = await draft.space.run(_difference, draft)


def _difference(connection: Connection, draft: Draft) -> tuple[int, int]:
    held.take_out(connection, draft.held, _EXPECTED)
    return rows.compare(connection, _EXPECTED, draft.after or draft.before, draft.layout.columns)


async def _has_lost_filter(context: PushContext, draft: Draft) -> bool:
    """Whether it restricts nobody now, and did at some push since tabops last published it."""
    model, table = draft.baseline.model, draft.baseline.table.id
    if not model or model.rows.restricts:
        return False
    async with context.store.read() as db:
        publishes = (each for each in await pushes.changes_to(db, table) if each.kind == "publish")
        since = next((each.finished_at or each.started_at for each in publishes), "")
        packed = await pushed_tables.models(db, table, since, timestamp())
    documents = filter(None, map(unpack_document, packed))
    return await asyncio.to_thread(any, (row_filter(each).restricts for each in documents))


async def _last_pushed(context: PushContext, draft: Draft) -> tuple[int, StoredVersion | None]:
    """The last push, and the table as it left it, with the revocations up to an outside change.

    A later revocation keeps the changed table as its version, and that must not pass for right.
    Nor must the version of an append or an upsert on top of drift that was seen.
    """
    if not draft.baseline.version:
        return 0, None
    async with context.store.read() as db:
        kept = (await pushed_tables.versions(db, draft.baseline.table.id))[::-1]
        drifted = (
            each.since_push
            for each in await verifications.standing(db, draft.request.name or "")
            if each.table == draft.layout.label and (each.added or each.removed)
        )
        up_to = next(drifted, None)
        accepted = await verifications.last_accepted(db, draft.baseline.table.id, up_to)
    push = start = 0
    if accepted:
        push, at, number = accepted
        earlier = [
            position
            for position, each in enumerate(kept)
            if (each.id <= number if number else each.at <= at and (each.push or 0) < push)
        ]
        start = max(earlier, default=0)
    later = range(start + 1, len(kept))
    return push, kept[next((n for n in later if kept[n].origin == "found"), len(kept)) - 1]
