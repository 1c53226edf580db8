"""The rows that a push starts from, and where they come from when no download gives them."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from tableauhyperapi import TableName

from console.client.pushes import Baseline
from console.errors import TabopsError
from console.push.context import PushContext
from console.push.plan.locate import LocatedSource
from console.push.request import CheckedRequest
from console.push.table import readback, rows, versions, visible
from console.push.table.layout import Layout, Model, Route
from console.push.table.readback import ServedTable
from console.push.table.workspace import HyperError, Workspace
from console.store import rehearsals
from console.store.pushed_tables import PushedTable, StoredVersion
from console.tableau import lookups, vizql
from console.tableau.errors import TableauError


@dataclass
class TableBaseline:
    located: LocatedSource
    table: PushedTable
    layout: Layout
    route: Route
    account: str
    summary: Baseline = field(default_factory=lambda: Baseline(kind="none", description="none"))
    # The baseline's rows, and the digest of the download that they are in.
    before: TableName = field(default_factory=lambda: rows.BEFORE)
    digest: str | None = None
    # Why the data source is not downloaded, or not again to verify.
    unread: str | None = None
    version: StoredVersion | None = None
    # The latest push that changed the table, and whether its outcome stayed unknown.
    last_change: int = 0
    is_in_doubt: bool = False
    # What the .tds says, and what it says on the server. They differ only in a publish.
    model: Model | None = None
    served_model: Model | None = None
    # Every table of the download, if there was one.
    served: list[ServedTable] = field(default_factory=list)
    # The rows came from the server just now, so they are kept as a version if they are new.
    is_fresh: bool = False
    # Looked up only where the data source is not downloaded.
    rehearsed: visible.Rehearsed = None


async def rehearsed(context: PushContext, baseline: TableBaseline) -> visible.Rehearsed:
    located = baseline.located
    async with context.store.read() as db:
        if not await rehearsals.newest_first(db, located.environment):
            return None
    with suppress(TableauError):
        channel = context.gateway(located.environment).channel(located.site)
        release = await channel.call(lookups.release)
        async with context.store.read() as db:
            return await rehearsals.what_queries_show(
                db, located.environment, located.server, release, located.site, baseline.account
            )
    return None


async def unread_baseline(
    context: PushContext, space: Workspace, request: CheckedRequest, baseline: TableBaseline
) -> Baseline:
    """Take the rows from the kept copy, else from VizQL Data Service if that shows them all."""
    version, columns = baseline.version, baseline.layout.columns
    if version and rows.same_columns(versions.columns_of(version), columns):
        baseline.before = await versions.for_reading(context.store, space, version, columns)
        doubt = "; a later push's outcome is unknown" if baseline.is_in_doubt else ""
        return Baseline(
            kind="copy",
            description=f"the last pushed copy, of {version.at}, as {baseline.unread}. "
            f"It lacks any change made outside tabops{doubt}",
            rows=version.rows,
        )
    kept = "the last pushed copy has other columns" if version else "no copy is kept yet"
    why = f"none, as {baseline.unread} and {kept}"
    if request.kind != "push":
        return Baseline(kind="none", description=why)
    if problem := await _query(context, space, baseline):
        return Baseline(kind="none", description=f"{why}; {problem}")
    baseline.is_fresh = True
    # Its cache may lag, so it counts as a copy, and a push that equals it is sent all the same.
    return Baseline(
        kind="copy",
        description=f"the rows that VizQL Data Service shows, as {baseline.unread}",
        rows=await space.run(rows.fill, rows.BEFORE, columns, f"SELECT * FROM {rows.SEEN}"),
    )


async def _query(context: PushContext, space: Workspace, baseline: TableBaseline) -> str | None:
    """Fill SEEN with the whole table, or say why that cannot be done."""
    layout, located = baseline.layout, baseline.located
    if not layout.captions:
        return visible.NOT_BY_ITSELF
    if doubt := visible.doubt_beforehand(layout, baseline.rehearsed):
        return doubt
    gateway = context.gateway(located.environment)
    try:
        count = partial(vizql.count, datasource_id=located.id, caption=layout.captions[0])
        if await gateway.channel(located.site).call(count) > visible.MOST_ROWS:
            return visible.TOO_MANY_ROWS
        seen = await gateway.query(located.site, located.id, layout.captions)
        await space.run(readback.load_seen, seen, layout.columns, space.folder)
    except TabopsError as error:
        problem = error.problem if isinstance(error, TableauError | HyperError) else str(error)
        return f"the table could not be queried ({problem.rstrip('.')})"
    return await space.run(visible.doubt, layout, baseline.account, baseline.rehearsed)
