"""Who is on hold for a table, and what that adds to a batch."""

import asyncio
from collections.abc import Iterable, Iterator
from contextlib import suppress

from msgspec.structs import replace
from tableauhyperapi import Connection

from console.access.rows import People, RowFilter
from console.client.pushes import Guard
from console.errors import InputError, TabopsError
from console.push.context import PushContext
from console.push.plan.draft import Draft
from console.push.plan.held import HeldPeople, concerned
from console.push.plan.locate import LocatedSource, targets_of
from console.push.plan.people import FRESH_SECONDS, people_of
from console.push.sources import HyperColumn
from console.push.table import changes, readback, rows
from console.push.table.layout import Layout
from console.units import seconds_since


async def held_people(
    context: PushContext,
    located: LocatedSource,
    row_filter: RowFilter,
    layout: Layout,
    users: Iterable[str],
    max_age: float = FRESH_SECONDS,
) -> HeldPeople:
    """`users` are the names on hold for the table. `max_age` is that of the site's list."""
    users, place = list(users), layout.place
    # A name with a domain may have a namesake in another, whom only the site's list shows.
    is_asked = any(row_filter.needs or "\\" in user for user in users)
    people = People([], is_complete=False)
    if is_asked:
        people = await people_of(context, located, row_filter, max_age=max_age)
    named = [] if row_filter.is_fact(place) else layout.user_columns
    read = {*named, *row_filter.removal_columns(place)} if named else set()
    columns = [column for column in layout.columns if column.name in read]
    persons = {user: people.find(user) for user in users}
    strangers: set[str] = set()
    if people.is_complete:
        members = set(people.persons)
        strangers = {user for user in users if members.isdisjoint(persons[user])}
    for user in strangers:
        persons[user] = [replace(each, groups=frozenset()) for each in persons[user]]
    return HeldPeople(place, named, columns, row_filter, people, persons, strangers)


async def prepare(context: PushContext, draft: Draft) -> None:
    """Fill in `draft.held`, before the batch is drafted."""
    request, layout = draft.request, draft.layout
    if request.kind == "revoke" and not layout.columns:
        if not layout.user_column:
            raise InputError(
                f"{layout.label} of {draft.located.name} has no known user column. "
                "Set the target's user_column."
            )
        kind = request.target.columns.get(layout.user_column, "TEXT")
        layout = replace(layout, columns=[HyperColumn(layout.user_column, kind)])
        draft.baseline.layout = layout
    row_filter, is_fresh = _filter_of(draft), request.users or request.needs_fresh_people
    draft.held = await held_people(
        context,
        draft.located,
        row_filter,
        _with_users(context, draft, row_filter),
        dict.fromkeys([*request.users, *(hold.user for hold in draft.holds)]),
        # A revocation must not call someone clear of a group that they joined a minute ago.
        max_age=seconds_since(request.at) if is_fresh else FRESH_SECONDS,
    )
    if request.kind == "revoke":
        await asyncio.gather(
            draft.space.run(_fill_near, draft), _read_visible_users(context, draft)
        )


def _fill_near(connection: Connection, draft: Draft) -> None:
    """This is the only pass over the whole baseline that a revocation has to wait for."""
    if draft.has_baseline:
        columns = draft.layout.columns
        near = concerned(connection, draft.held, draft.before, or_alike=True)
        rows.fill(connection, rows.NEAR, columns, f"SELECT {rows.names_of(columns)} {near}")


def _with_users(context: PushContext, draft: Draft, row_filter: RowFilter) -> Layout:
    """A target that says its table has no users is no way round the holds of one that has them."""
    layout = draft.layout
    if layout.user_column or not (named := row_filter.user_columns(layout.place)):
        return layout
    if all(t.user_column == "" for t in targets_of(context, draft.located, draft.place).values()):
        return layout
    return replace(layout, user_column=named[0], other_user_columns=named[1:])


def _filter_of(draft: Draft) -> RowFilter:
    """Only a target's own setting lets a hold change facts that the filter compares with users."""
    model, layout = draft.baseline.model, draft.layout
    if not model:
        return RowFilter()
    is_read = layout.user_column in model.rows.read_columns(layout.place)
    if is_read and model.rows.entitlements and not draft.request.target.user_column:
        return model.rows
    return model.rows_for(layout)


async def _read_visible_users(context: PushContext, draft: Draft) -> None:
    """A revocation that cannot download still looks for spellings among the visible rows."""
    layout, located, columns = draft.layout, draft.located, draft.held.columns
    if not (draft.held.persons and columns and draft.baseline.unread):
        return
    draft.warnings.append(
        "The server's rows could not be read, so a row that spells the name in an unusual way "
        "may stay until the next push that replaces the table."
    )
    if layout.captions:
        captions = [layout.captions[layout.columns.index(column)] for column in columns]
        with suppress(TabopsError):
            gateway = context.gateway(located.environment)
            seen = await gateway.query(located.site, located.id, captions)
            await draft.space.run(readback.load_seen, seen, columns, draft.space.folder)
            draft.has_seen = True


def guards(connection: Connection, draft: Draft) -> Iterator[Guard]:
    """Stops a push that could let a held user back in unnoticed."""
    if not draft.holds or draft.request.mode == "delete":
        return
    held, layout = draft.held, draft.layout
    needs_names = held.columns and "full_name" in held.row_filter.needs
    if needs_names and not held.people.is_complete and any(not p.full_name for p in held.everyone):
        message = (
            "The filter goes by full names, and the site's users could not be listed, so people "
            "on hold may be among these rows. Check with `tabops env test`."
        )
        yield Guard(name="hold", message=message, can_force=True)
    if not layout.may_hide_users or held.row_filter.is_fact(held.place):
        return
    for column in layout.columns:
        if column.name == layout.user_column or not column.is_text:
            continue
        if changes.spellings(connection, [rows.SOURCE], column.name, list(held.persons)):
            advice = "" if layout.user_column else f"Add --user-column {column.name}, or "
            message = (
                f"The column {column.name} names a user who is on hold, and may give them access. "
                f'{advice}{"set" if advice else "Set"} user_column on a target ("" for none).'
            )
            yield Guard(name="hold", message=message, can_force=False)
