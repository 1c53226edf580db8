"""The revocation of one table: a push that also finds out whose rows go, and what stays."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field

from tableauhyperapi import Connection, TableName

from console.client.holds import RemainingAccess
from console.client.pushes import Preview, PushResult, SendOptions
from console.errors import InputError
from console.push.context import PushContext
from console.push.operation import PushOperation
from console.push.plan import held
from console.push.plan.draft import Draft
from console.push.plan.locate import LocatedSource
from console.push.request import CheckedRequest
from console.push.revoke import remaining
from console.push.revoke.scope import ScopedTable
from console.push.sources import HyperColumn
from console.push.table import changes, rows
from console.store import pushes
from console.text import counted
from console.writes.progress import WriteProgress

_MOST_NEAR_MATCHES = 10
_MEANWHILE = TableName("pg_temp", "meanwhile")


@dataclass
class TableFindings:
    has_users: bool
    has_baseline: bool
    is_secured: bool
    # Whether a name that it lacks is certain not to be in the server's table.
    is_conclusive: bool
    # Set if it names users, or was asked for, and its source restricts nobody.
    unsecured: LocatedSource | None = None
    # The names that a row or the filter shows to be real, and those of which that is unknown.
    known_users: set[str] = field(default_factory=set)
    doubtful_users: set[str] = field(default_factory=set)
    near_matches: dict[str, list[str]] = field(default_factory=dict)
    user_rows: int | None = None
    other_held_rows: int = 0
    # A column that names one of the users, and is not set as the user column.
    hidden_column: str | None = None
    remaining: list[RemainingAccess] = field(default_factory=list)
    # For names that are a cell's text and not a user's name, which other sources would go by.
    other_spellings: list[RemainingAccess] = field(default_factory=list)
    affected: list[str] = field(default_factory=list)
    # Whether `remaining` and `affected` are worked out. They may follow the send.
    is_complete: bool = False


class RevokeOperation(PushOperation):
    """`scope` has all the tables that the revocation changes. Any other is only read."""

    def __init__(
        self,
        context: PushContext,
        request: CheckedRequest,
        options: SendOptions,
        scope: Sequence[ScopedTable],
    ) -> None:
        super().__init__(context, request, options)
        self._scope = scope
        # These outlast the plan.
        self.findings: TableFindings | None = None
        self.outcome: PushResult | None = None

    async def plan(self, progress: WriteProgress) -> None:
        await super().plan(progress)
        draft = self.planned.draft
        layout, users = draft.layout, self.asked.users
        has_users = bool(draft.held.columns)
        found = TableFindings(
            has_users=has_users,
            has_baseline=draft.has_baseline,
            is_secured=draft.held.row_filter.has_filter,
            is_conclusive=draft.baseline.summary.kind == "server"
            or not (has_users or layout.may_hide_users),
        )
        if draft.baseline.model and not found.is_secured:
            found.unsecured = draft.located if has_users else None
        await draft.space.run(_look_for_users, draft, found)
        if has_users and not found.known_users.issuperset(users):
            found.known_users |= await self._removed_meanwhile(draft)
        if found.other_held_rows:
            note = f"{counted(found.other_held_rows, 'more row')} of people who were on hold"
            self.planned.preview.warnings.append(f"This also removes {note} and have come back.")
        # This stands until the look is done, so that no fault in it can pass for an all-clear.
        found.remaining = remaining.not_known(
            *(users, draft.located.environment, draft.located.name),
            *("what else lets them in could not be worked out", "Revoke again."),
        )
        # The send waits for the look only where that may be what shows a name to be real.
        is_sent = draft.actions and not (self.asked.only_reads or self.planned.preview.read_only)
        if not (is_sent and found.known_users.issuperset(users)):
            await self._look_at_the_rest(found)
        self.findings = found

    async def describe(self) -> Preview:
        if self.findings and not self.findings.is_complete:
            await self._look_at_the_rest(self.findings)
        return await super().describe()

    async def _look_at_the_rest(self, found: TableFindings) -> None:
        """Finds in the whole table what still lets the users in, and who else is affected."""
        draft = self.planned.draft
        ways = await remaining.ways_in(self._context, draft, self.asked.users, self._scope)
        for way in ways:
            if way.is_personal and way.access.is_certain:
                found.known_users.add(way.access.user)
            elif way.is_personal and way.access.user not in draft.held.strangers:
                found.doubtful_users.add(way.access.user)
        affected = await remaining.others_affected(self._context, draft)
        if affected is None:
            note = "Whether anyone else's access changes could not be worked out."
            self.planned.preview.warnings.append(note)
        found.remaining, found.affected = [way.access for way in ways], affected or []
        found.is_complete = True

    async def _removed_meanwhile(self, draft: Draft) -> set[str]:
        """Those whose rows a push has taken since their hold was placed. They are no mistakes."""
        theirs, found = draft.held.only(self.asked.users), set[str]()
        placed = [hold.placed_at for hold in draft.holds if hold.user in theirs.persons]
        if not placed:
            return found
        async with self._context.store.read() as db:
            later = await pushes.changes_since(db, draft.baseline.table.id, max(placed))
        path = draft.space.folder / "meanwhile.parquet"
        for each in later:
            saved = [HyperColumn(name, "TEXT") for name in each.columns]
            if all(column.name in each.columns for column in theirs.columns):
                await asyncio.to_thread(path.write_bytes, each.parquet)
                await draft.space.run(rows.restore, _MEANWHILE, theirs.columns, path, saved)
                found |= (await draft.space.run(held.users_in, theirs, _MEANWHILE))[0]
        return found

    def takes_part(self, *, is_named: bool) -> bool:
        """Whether there is anything to send. Raises if the table may hide the users."""
        draft, found = self.planned.draft, self.findings
        assert found
        if found.has_users or found.is_secured:
            return bool(draft.actions)
        problem = f"{draft.layout.label} of {draft.located.name} has no known user column"
        if found.hidden_column:
            raise InputError(
                f"{problem}, and its column {found.hidden_column} names the user. Set user_column "
                'on a target for it ("" for none).'
            )
        if is_named or (self.asked.name and not found.is_conclusive):
            raise InputError(f"{problem}. Set the target's user_column.")
        return False


def _look_for_users(connection: Connection, draft: Draft, found: TableFindings) -> None:
    users = draft.request.users
    if not found.has_users:
        if draft.layout.may_hide_users and draft.has_baseline and not found.is_secured:
            naming = (
                column.name
                for column in draft.layout.columns
                if column.is_text
                and changes.spellings(connection, [draft.before], column.name, users)
            )
            found.hidden_column = next(naming, None)
            found.doubtful_users |= set(users) if found.hidden_column else set()
        return
    theirs = draft.held.only(users)
    is_filled = {rows.NEAR: draft.has_baseline, rows.SEEN: draft.has_seen}
    for table in (table for table in is_filled if is_filled[table]):
        present, size = held.users_in(connection, theirs, table)
        alike = _alike(connection, draft, table, users)
        for user in users:
            same = [cell for cell in alike[user] if rows.fold(cell) == rows.fold(user)]
            # A name that the table has only in another letter case may be another person's.
            if user in present and (user in same or not same):
                found.known_users.add(user)
            if user in same and not _is_user_name(draft, user):
                found.other_spellings.append(remaining.not_a_user_name(draft, user))
        if table == rows.NEAR:
            found.user_rows = size
            if len(draft.held.persons) > len(users):
                found.other_held_rows = held.users_in(connection, draft.held, table)[1] - size
        left = _alike(connection, draft, _cleared(connection, draft, table), users)
        for user in users:
            if near := left[user] if user in found.known_users else alike[user]:
                found.near_matches[user] = near[:_MOST_NEAR_MATCHES]


def _is_user_name(draft: Draft, cell: str) -> bool:
    """False for a text such as `ana@example.com`, where the filter adds the ending to her name."""
    people = draft.held
    spelled = [
        rows.fold(spelling.text)
        for person in people.persons[cell]
        for spelling in people.row_filter.spellings(people.place, person)
    ]
    return not spelled or rows.fold(cell) in spelled


def _cleared(connection: Connection, draft: Draft, table: TableName) -> TableName:
    if table == rows.NEAR:
        return rows.NEAR_AFTER
    held.take_out(connection, draft.held, table)
    return table


def _alike(
    connection: Connection, draft: Draft, table: TableName, users: Sequence[str]
) -> dict[str, list[str]]:
    """For each name, the cells that differ from it at most in letter case, spaces or domain."""
    alike: dict[str, list[str]] = {user: [] for user in users}
    names = ", ".join(f"({rows.literal(user)})" for user in users)
    cells = " UNION ALL ".join(
        f"SELECT {rows.as_text(name)} AS cell FROM {table}" for name in draft.held.user_columns
    )
    for user, cell in rows.select(
        connection,
        f"SELECT DISTINCT name, cell FROM (VALUES {names}) AS typed(name) JOIN ({cells}) AS cells "
        f"ON {rows.core('name')} = {rows.core('cell')} ORDER BY cell",
    ):
        alike[user].append(cell)
    return alike
