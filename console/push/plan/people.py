"""Who gains and loses by a push, as the data source's own filter has it."""

import asyncio

from tableauhyperapi import Connection, HyperException

from console.access.rows import People, RowFilter, TooMuchWorkError, grants
from console.access.rows.loading import load_people
from console.push.context import PushContext
from console.push.plan import related
from console.push.plan.draft import Draft, DraftPeople
from console.push.plan.locate import LocatedSource
from console.push.table import changes, key_changes, rows
from console.push.table.changes import UserTally

FRESH_SECONDS = 300
_NOBODY = People([], is_complete=False)


async def people_of(
    context: PushContext,
    located: LocatedSource,
    model: RowFilter | None,
    max_age: float = FRESH_SECONDS,
) -> People:
    """The site's people, read again if the list is older than `max_age` seconds."""
    place = located.environment, located.site
    return await context.site_users.people(
        context.people, *place, max_age=max_age, groups=bool(model and model.groups)
    )


async def listed(context: PushContext, located: LocatedSource, *, adds_rows: bool) -> People:
    """Only new rows have names to check, and a delete must not wait for the list."""
    return await people_of(context, located, None) if adds_rows else _NOBODY


async def prepare(context: PushContext, draft: Draft, site: "asyncio.Task[People] | None") -> None:
    """Gather what `tally` will need. Every table of the batch is drafted by now."""
    layout, model = draft.layout, draft.baseline.model
    found = draft.people = DraftPeople(site, model.rows_for(layout) if model else RowFilter())
    if draft.mismatch or not _goes_by_keys(draft, found.model):
        return
    if found.model.needs:
        found.with_details = await people_of(context, draft.located, found.model)
    for place in found.model.entitlements:
        table = await related.table_rows(context, draft, *place)
        if table and table.before and table.after:
            found.before[place], found.after[place] = table.before, table.after
    if not draft.has_baseline and draft.request.mode != "delete":
        found.after[layout.place] = rows.SOURCE


def _goes_by_keys(draft: Draft, model: RowFilter) -> bool:
    """Where one table's column simply equals the user's name, its rows tell all by themselves."""
    layout = draft.layout
    if layout.place not in model.entitlements:
        return False
    if layout.user_column and not model.namings(layout.place):
        return False
    is_plain = layout.user_column and layout.plain_user_column == layout.user_column
    return not (is_plain and len(model.entitlements) == 1)


async def tally(draft: Draft) -> UserTally:
    """Make USERS, unless it is there. No guard needs it unless one is set on a person's reach."""
    found = draft.people
    if found.tally is None:
        site = found.with_details or (await found.site if found.site else _NOBODY)
        found.tally = await draft.space.run(_tally, draft, site)
    return found.tally


def _tally(connection: Connection, draft: Draft, site: People) -> UserTally:
    if draft.mismatch:
        changes.no_changes(connection, draft.header)
        return changes.tally_users(connection, draft.header)
    found = draft.people
    load_people(connection, found.model, site.persons)
    notes = _unknown(found.model.unknown if draft.layout.place in found.model.entitlements else [])
    if draft.layout.place in found.after:
        try:
            return _tally_keys(connection, draft, site)
        except TooMuchWorkError as error:
            notes = _unknown([str(error)])
        except HyperException:
            notes = _unknown(["the table's columns are not those that the filter reads"])
    named = draft.after or (rows.SOURCE if draft.request.mode != "delete" else None)
    counted = changes.tally_users(connection, draft.header, named, checks_names=site.is_complete)
    counted.notes = notes
    return counted


def _tally_keys(connection: Connection, draft: Draft, site: People) -> UserTally:
    found, layout = draft.people, draft.layout
    model, doubts = found.model, []
    unknown = key_changes.note_strangers(connection, model, found.before, found.after, site)
    comparison = None
    if draft.has_baseline:
        lacking = grants.lacked_by_all(site.persons)
        comparison = grants.compare(connection, model, found.before, found.after, lacking)
        doubts = [*comparison.unknown]
        if model.needs and not site.is_complete:
            doubts.append("the site's users could not all be listed")
        elif partial := sum(bool(each.lacks & model.needs - {*lacking}) for each in site.persons):
            doubts.append(f"the site does not tell all that the filter asks of {partial:,} of them")
    counted = key_changes.tally(connection, model, layout, comparison, unknown)
    counted.checks_names = site.is_complete
    counted.notes += _unknown(doubts)
    return counted


def _unknown(reasons: list[str]) -> list[str]:
    note = f"Who gains and loses is not known for sure, because {' and '.join(reasons)}."
    return [note] if reasons else []
