"""What still lets people into a data source once their rows are gone, and how to end it."""

import shlex
from collections.abc import Sequence
from typing import NamedTuple

from tableauhyperapi import TableName

from console.access.rows import Entry, Place, Reach, TooMuchWorkError, changed_for, reach
from console.client.holds import RemainingAccess
from console.push.context import PushContext
from console.push.plan import related
from console.push.plan.draft import Draft
from console.push.plan.people import people_of
from console.push.revoke.scope import ScopedTable, covers
from console.push.table.rows import fold
from console.push.table.workspace import HyperError


class OpenWay(NamedTuple):
    access: RemainingAccess
    # False if it lets in anyone at all, so that it says nothing of whether the name is real.
    is_personal: bool


async def ways_in(
    context: PushContext, draft: Draft, users: Sequence[str], scope: Sequence[ScopedTable]
) -> list[OpenWay]:
    """Another table in `scope` answers for its own cells, so they are left out here."""
    held, located = draft.held.only(users), draft.located

    def way(user: str, reason: str, advice: str, entry: Entry | None = None) -> OpenWay:
        access = RemainingAccess(
            user=user,
            environment=located.environment,
            datasource=located.name,
            is_certain=bool(entry and entry.is_sure),
            reason=reason,
            advice=advice,
        )
        return OpenWay(access, not entry or entry.kind != "everyone")

    if not draft.baseline.model:
        advice = "Let the account download the data source, and revoke again."
        return [way(user, "its security filter could not be read", advice) for user in users]
    if not (users and held.row_filter.has_filter):
        return []
    covered = {p for p in held.row_filter.entitlements if covers(context, located, p, scope)}
    tables = await _tables(context, draft, is_changed=held.place in covered)
    settled = covered - {held.place}
    if held.place in covered and held.place not in tables and held.is_spelled_out:
        settled.add(held.place)
    try:
        answers = await draft.space.run(reach, held.row_filter, tables, held.everyone)
    except HyperError as error:
        reason = f"its filter does not fit its tables ({error.problem})"
        return [way(user, reason, "Check the data source in Tableau.") for user in users]
    by_person = {answer.person: answer for answer in answers}
    return [
        way(user, _reason(answer, entry), _advice(draft, answer, entry, covered, tables), entry)
        for user in users
        for answer in map(by_person.__getitem__, held.persons[user])
        for entry in answer.entries
        if not (entry.kind == "cell" and entry.place in settled)
    ]


def not_known(
    users: Sequence[str], environment: str, datasource: str, reason: str, advice: str
) -> list[RemainingAccess]:
    return [
        RemainingAccess(
            user=user,
            environment=environment,
            datasource=datasource,
            is_certain=False,
            reason=reason,
            advice=advice,
        )
        for user in users
    ]


def not_a_user_name(draft: Draft, user: str) -> RemainingAccess:
    return RemainingAccess(
        user=user,
        environment=draft.located.environment,
        datasource="other data sources",
        is_certain=False,
        reason=f"that is how {draft.located.name} spells someone, and not their user name",
        advice="Revoke the name that they sign in with.",
    )


async def others_affected(context: PushContext, draft: Draft) -> list[str] | None:
    """Who else sees other rows afterwards, as under a filter that also reads an emptied cell.

    None if that cannot be worked out.
    """
    held, row_filter = draft.held, draft.held.row_filter
    conditions = [each for way in row_filter.ways for each in way.conditions]
    is_plain = len(conditions) == 1 and not row_filter.needs and held.is_spelled_out
    is_changed = draft.removed and not draft.request.only_reads
    if is_plain or not (is_changed and row_filter.is_secured):
        return []
    leaving = {fold(each.name) for each in held.everyone}
    people = await people_of(context, draft.located, row_filter)
    others = [each for each in people.persons if fold(each.name) not in leaving]
    tables = await _tables(context, draft, is_changed=True)
    after = {place: tables[place] for place in row_filter.entitlements if place in tables}
    before = after | {held.place: draft.before}
    try:
        changed = await draft.space.run(changed_for, row_filter, before, after, others)
    except (TooMuchWorkError, HyperError):
        return None
    return [each.name for each in changed]


async def _tables(
    context: PushContext, draft: Draft, *, is_changed: bool
) -> dict[Place, TableName]:
    """A kept copy may be out of date, so it answers only for a table that is about to be sent."""
    tables = {}
    for place in filter(None, {each.place for each in draft.held.row_filter.tables.values()}):
        if place == draft.held.place and is_changed and draft.actions:
            if draft.after:
                tables[place] = draft.after
        elif draft.baseline.summary.kind == "server":
            found = await related.table_rows(context, draft, *place)
            if found and found.before and found.kind == "server":
                tables[place] = found.before
    return tables


def _reason(answer: Reach, entry: Entry) -> str:
    doubts = [] if entry.is_sure else answer.unknown
    return f"{entry.text}, which is unknown because {'; '.join(doubts)}" if doubts else entry.text


def _advice(
    draft: Draft, answer: Reach, entry: Entry, covered: set[Place], tables: dict[Place, TableName]
) -> str:
    if entry.kind == "group":
        return "Take them out of that group in Tableau."
    if entry.kind == "fact":
        return (
            f"A revocation never changes facts: give {entry.column} another value there, or take "
            "away their permission to the data source."
        )
    if entry.kind != "cell" or not entry.place:
        return "Change the filter, or take away their permission to the data source."
    table = ".".join(entry.place)
    if entry.place not in covered:
        return (
            f"No target in this revocation is on {table}. Add one with `tabops target add NAME "
            f"--env {draft.located.environment} --datasource {draft.located.id} --table "
            f"{shlex.quote(table)}` if there is none, and revoke again."
        )
    if entry.place not in tables:
        return "Raise the target's read_back_mb, or push the whole table, which honours the hold."
    if "full_name" in answer.person.lacks & draft.held.row_filter.needs:
        return "Those rows may be anyone's. Look for their full name with `tabops rows TARGET`."
    if draft.held.kept:
        return f"{draft.held.kept[0]} Push the table without the rows that are theirs alone."
    return "Push the table without those rows, or take away their permission to the data source."
