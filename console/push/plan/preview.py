"""Puts a plan into words and counts, for the person who decides on it."""

import asyncio
from contextlib import suppress

from msgspec.structs import replace
from tableauhyperapi import Connection

from console.client.pushes import Downstream, Guard, Link, ListUserChanges, Preview
from console.errors import TabopsError
from console.push.context import PushContext
from console.push.plan import guards, people, people_guards
from console.push.plan.draft import Draft, Plan
from console.push.table import changes
from console.push.table.changes import UserTally
from console.store import dependencies
from console.text import counted

_LISTED_REVOCATIONS = 50
# Listing a workbook's dashboards costs a request, so the rest are linked as whole workbooks.
_MOST_WORKBOOKS_ASKED = 10
_LINK_TIMEOUT_SECONDS = 10


async def outline(context: PushContext, draft: Draft, stops: list[Guard]) -> Plan:
    """A plan whose preview has all that decides whether the push may go."""
    request, located = draft.request, draft.located
    environment = context.config.settings.environment(located.environment)
    async with context.store.read() as db:
        readers = await dependencies.downstream_workbooks(db, located.key) if located.key else []
    downstream = [
        Downstream(id=w.id, name=w.name, project=w.project, url=w.url, has_extract=w.extract)
        for w in readers
    ]
    preview = Preview(
        id=draft.space.folder.name,
        kind=request.kind,
        mode=request.mode,
        target=request.name,
        environment=located.environment,
        production=environment.production,
        read_only=environment.read_only,
        datasource=located.name,
        table=draft.layout.label,
        columns=draft.header.columns,
        user_column=draft.layout.user_column,
        source=request.source_label,
        baseline=draft.baseline.summary,
        rows=draft.rows,
        rows_after=draft.rows_after,
        added=draft.added,
        removed=draft.removed,
        held_rows=draft.held_rows,
        guards=stops,
        can_send_revocations=bool(draft.removed) and guards.allow_revocations(draft, stops),
        near_matches=draft.near_matches,
        warnings=draft.warnings + _warnings(draft, downstream),
        downstream=downstream,
    )
    return Plan(draft, preview, {w.id: w.dashboards for w in readers})


async def describe(plan: Plan) -> Preview:
    """Add what the push means for each user. No guard needs it, so it can overlap the send."""
    if not plan.is_described:
        users = await people.tally(plan.draft)
        plan.preview = await plan.draft.space.run(_describe, plan.draft, plan.preview, users)
        plan.is_described = True
    return plan.preview


async def describe_revocations(context: PushContext, plan: Plan) -> None:
    """With the grants taken out, someone who was only moving may lose everything."""
    draft = plan.draft
    await people.prepare(context, draft, draft.people.site)
    users = await people.tally(draft)
    plan.preview = await draft.space.run(_with_losses, draft, plan.preview, users)


def _describe(connection: Connection, draft: Draft, preview: Preview, users: UserTally) -> Preview:
    if draft.mismatch:
        return preview
    notes = [*users.notes, *guards.repeated_rows(connection, draft)]
    if users.header.user_column and users.checks_names:
        preview = replace(preview, unknown_users=users.unknown)
        if users.unknown:
            notes.append(f"The Tableau site does not know {counted(users.unknown, 'name')}.")
    elif draft.layout.user_column and draft.request.mode != "delete":
        notes.append("The site's users could not be listed, so the names were not checked.")
    if users.header.user_column and draft.has_baseline:
        preview = replace(preview, users_gaining=users.gaining)
        notes += people_guards.jump_warning(connection, draft)
    preview = _with_losses(connection, draft, preview, users)
    return replace(preview, warnings=preview.warnings + notes)


def _with_losses(
    connection: Connection, draft: Draft, preview: Preview, users: UserTally
) -> Preview:
    if users.header.user_column and draft.has_baseline:
        preview = replace(preview, users_losing=users.losing, users_losing_all=users.losing_all)
    if users.losing:
        losers = ListUserChanges(only="losses", limit=_LISTED_REVOCATIONS)
        page = changes.page_users(connection, users.header, losers)
        preview = replace(preview, revocations=page.users)
    return preview


def _warnings(draft: Draft, downstream: list[Downstream]) -> list[str]:
    request, located, notes = draft.request, draft.located, []
    if draft.layout.is_secured is False and not request.publication:
        notes.append(f"{located.name} has no security filter, so these rows restrict nobody.")
    if request.kind == "rollback" and draft.held_rows and draft.added == draft.removed == 0:
        notes.append(
            "This version differs only in users on hold, and a rollback lifts no hold. "
            "Choose an earlier version, or release them."
        )
    if located.key is None and not request.publication:
        notes.append("No pull has seen this data source yet, so its workbooks are not known.")
    return notes + [
        f"{workbook.name} holds its own extract, and shows the old rows until that is refreshed."
        for workbook in downstream
        if workbook.has_extract
    ]


async def dashboard_links(context: PushContext, plan: Plan) -> list[Link]:
    located = plan.draft.located

    async def links_of(position: int, workbook: Downstream) -> list[Link]:
        dashboards = plan.dashboards[workbook.id]
        if dashboards and position < _MOST_WORKBOOKS_ASKED:
            with suppress(TabopsError, TimeoutError):
                async with asyncio.timeout(_LINK_TIMEOUT_SECONDS):
                    views = await context.gateway(located.environment).views(
                        located.site, workbook.id
                    )
                if shown := [view for view in views if view.name in dashboards]:
                    return [Link(name=f"{workbook.name} / {v.name}", url=v.url) for v in shown]
        return [Link(name=workbook.name, url=workbook.url)] if workbook.url else []

    groups = await asyncio.gather(*(links_of(*each) for each in enumerate(plan.preview.downstream)))
    return [link for group in groups for link in group]
