"""Looks at the server's table and judges a push by it. Doubt never counts as success."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace
from tableauhyperapi import Connection, TableName

from console.client.pushes import SendOptions
from console.errors import RefusedError, TabopsError
from console.push.context import PushContext
from console.push.plan.draft import Draft
from console.push.plan.planner import holds_on
from console.push.send.state import PushState, table_state
from console.push.sources import table_columns
from console.push.table import readback, rows, visible
from console.push.table.readback import Package, UnreadableError
from console.push.table.rows import SEEN
from console.push.table.workspace import HyperError, Workspace
from console.store import pushed_tables, pushes
from console.tableau.errors import PassingError, PayloadTooLargeError, SetupError, TableauError
from console.tableau.gateway import Gateway
from console.tableau.records import Job
from console.text import counted
from console.writes.outcome import Outcome, StaleError, stopped_by

_WORST_FIRST = ("other", "old", "unseen", "new")


class TableCheck(Struct, frozen=True):
    """`new`, `old` and `other` each mean that the whole table was seen."""

    table: Literal["new", "old", "other", "unseen"]
    # How it was seen, how it differs, or why it was not seen.
    detail: str
    # A later look may show more.
    may_change: bool = False
    # The server was out of reach.
    is_passing: bool = False
    # Of the download that held the new table.
    digest: str | None = None


class Tables(Struct, frozen=True):
    """Where in the workspace the rows to compare with are."""

    expected: TableName
    before: TableName | None = None


class SentTable(NamedTuple):
    space: Workspace
    state: PushState
    tables: Tables


async def require_current(context: PushContext, drafts: list[Draft]) -> None:
    for draft in drafts:
        await _require_no_news(context, draft)
    # A data source that is too large to verify by download is not downloaded again for this.
    read = [
        SentTable(draft.space, table_state(draft, SendOptions()), Tables(draft.before))
        for draft in drafts
        if draft.baseline.summary.kind == "server" and not draft.baseline.unread
    ]
    gateway = context.gateway(drafts[0].located.environment)
    if read and (await check_tables(gateway, read)).table != "new":
        raise StaleError(
            "The server's table is no longer the preview's baseline. Make the preview again."
        )


async def _require_no_news(context: PushContext, draft: Draft) -> None:
    baseline, again = draft.baseline, "Make the preview again."
    gateway = context.gateway(baseline.located.environment)
    if gateway.server != baseline.located.server:
        raise StaleError(f"The environment's address changed after the preview. {again}")
    async with context.store.read() as db:
        table = await pushed_tables.find(db, baseline.table)
        last = await pushes.last_change(db, table.id) if table else None
        baseline.version = await pushed_tables.latest_version(db, table.id) if table else None
    if last and last.id != baseline.last_change:
        raise StaleError(f"Push {last.id} changed the table after the preview. {again}")
    if baseline.summary.kind == "copy" and not (baseline.version or baseline.is_fresh):
        raise StaleError(f"A publish replaced the table after the preview. {again}")
    honoured = {hold.id for hold in draft.holds}
    if draft.request.mode != "delete" and any(
        hold.id not in honoured for hold in await holds_on(context, draft.request, baseline)
    ):
        raise StaleError(f"A user was put on hold after the preview. {again}")


def judge(job: Job | None, check: TableCheck, *, require_verified: bool) -> Outcome:
    """`job` is None when the server has not said what became of the request."""
    if job and job.state in ("failed", "cancelled"):
        return _after_failure(job, check)
    if check.table == "new":
        message = f"The server holds exactly the expected rows, by {check.detail}."
        return Outcome("verified", "yes", message, 0)
    if not job:
        looked = "not checked, as" if check.table == "unseen" else "not the expected one:"
        message = (
            "Tableau does not say what became of the update, and the table is "
            f"{looked} {check.detail}. Look at the data source, or push the whole table again."
        )
        return Outcome("failed", "unknown", message)
    if check.table == "unseen":
        message = f"Tableau reports success. The rows were not checked, as {check.detail}."
        return Outcome("unverified", "yes", message, int(require_verified))
    message = (
        f"Tableau reports success, but the table is not the expected one: {check.detail}. "
        "Check whether something else writes to it, and push again."
    )
    return Outcome("failed", "no" if check.table == "old" else "unknown", message)


def _after_failure(job: Job, check: TableCheck) -> Outcome:
    what = "Tableau's job was cancelled" if job.state == "cancelled" else "Tableau's job failed"
    what += f": {job.notes.rstrip('.')}." if job.notes else ", and gave no reason."
    if check.table == "new":
        return Outcome("failed", "yes", f"{what} The server holds the new rows all the same.")
    if check.table == "old":
        return Outcome("failed", "no", f"{what} The table is as it was. Push again.")
    if check.table == "other":
        advice = "Push again, or restore it with `tabops rollback`."
        message = f"{what} The table may be damaged: {check.detail}. {advice}"
        return Outcome("failed", "unknown", message)
    message = (
        f"{what} A failed job should change nothing, but that was not checked, as {check.detail}. "
        "Push again."
    )
    return Outcome("failed", "no", message)


def not_sent(error: TabopsError) -> Outcome:
    """The outcome of a push that `error` ended before Tableau had taken any update."""
    if isinstance(error, PayloadTooLargeError):
        error = RefusedError(str(error))
    return replace(stopped_by(error), message=f"{error} The table was not changed.")


async def check_tables(gateway: Gateway, sent: Sequence[SentTable]) -> TableCheck:
    """One verdict on all tables of a batch, by one download."""
    downloads: list[Package] = []
    checks = [await check_table(gateway, *each, downloads) for each in sent]
    if len(checks) == 1 or all(check.table == "new" for check in checks):
        return checks[0]
    worst = min(checks, key=lambda check: _WORST_FIRST.index(check.table))
    label = sent[checks.index(worst)].state.layout.label
    if worst.table == "old":
        for check, (space, state, tables) in zip(checks, sent, strict=True):
            # A table that the batch does not change is both as it was and as it should be.
            if check.table == "new" and await space.run(_differs, state, tables):
                detail = f"{state.layout.label} is new, but {label} is as it was before"
                return TableCheck("other", detail, may_change=True)
    return replace(worst, detail=f"{worst.detail} ({label})")


def _differs(connection: Connection, state: PushState, tables: Tables) -> bool:
    return not tables.before or any(
        rows.compare(connection, tables.before, tables.expected, state.layout.columns)
    )


async def check_table(
    gateway: Gateway,
    space: Workspace,
    state: PushState,
    tables: Tables,
    downloads: list[Package] | None = None,
) -> TableCheck:
    """`downloads` holds the data source, once any check that shares the list has fetched it."""
    downloads = [] if downloads is None else downloads
    if state.rows_after is None:
        return TableCheck("unseen", f"{state.unread}, and no copy of the whole table is kept")
    table, unread = state.table, state.unread
    try:
        if not unread:
            try:
                if not downloads:
                    place = table.site, table.datasource_id
                    downloads.append(
                        await readback.download(
                            gateway, *place, state.read_back_bytes, space.folder
                        )
                    )
                return await space.run(_compare_download, downloads[0], state, tables)
            except UnreadableError as error:
                unread = str(error)
        check = await _query(gateway, space, state, tables)
    except TabopsError as error:
        problem = error.problem if isinstance(error, TableauError | HyperError) else str(error)
        detail = f"the table could not be read ({problem.rstrip('.')})"
        check = TableCheck(
            "unseen", detail, is_passing=isinstance(error, PassingError | SetupError)
        )
    if check.table == "unseen" and unread:
        return replace(check, detail=f"{unread}, and {check.detail}")
    return check


def _compare_download(
    connection: Connection, package: Package, state: PushState, tables: Tables
) -> TableCheck:
    layout = state.layout
    matches = [
        table
        for table in readback.served_tables(connection, package)
        if (table.schema, table.name) == (layout.schema, layout.name)
        and state.route.file in ("", table.file)
    ]
    if len(matches) != 1:
        raise UnreadableError("the download does not hold the table's data")
    served = matches[0].attached
    if not rows.same_columns(table_columns(connection, served), layout.columns):
        return TableCheck("other", "its columns have changed")
    extra, missing = rows.compare(connection, tables.expected, served, layout.columns)
    if not (extra or missing):
        return TableCheck("new", "a download of the data source", digest=package.digest)
    if tables.before and not any(rows.compare(connection, tables.before, served, layout.columns)):
        return TableCheck("old", "it is as it was before", may_change=True)
    detail = f"it has {counted(extra, 'row')} too many and lacks {missing:,}"
    return TableCheck("other", detail, may_change=True)


async def _query(
    gateway: Gateway, space: Workspace, state: PushState, tables: Tables
) -> TableCheck:
    layout, table = state.layout, state.table
    if not (layout.captions and table.datasource_id):
        return TableCheck("unseen", visible.NOT_BY_ITSELF)
    if (state.rows_after or 0) > visible.MOST_ROWS:
        return TableCheck("unseen", visible.TOO_MANY_ROWS)
    seen = await gateway.query(table.site, table.datasource_id, layout.captions)
    await space.run(readback.load_seen, seen, layout.columns, space.folder)
    return await space.run(_compare_seen, state, tables)


def _compare_seen(connection: Connection, state: PushState, tables: Tables) -> TableCheck:
    columns, expected = state.layout.columns, tables.expected
    if doubt := visible.doubt(connection, state.layout, state.account, state.rehearsed):
        # Only rows that should be gone can still be told, so the rest need not be compared.
        expected = rows.also_in(expected, SEEN, columns)
    extra, missing = rows.compare(connection, expected, SEEN, columns)
    if extra:
        detail = (
            f"VizQL Data Service still shows {counted(extra, 'row')} that should be gone; its "
            "cache may lag, so check again"
        )
        return TableCheck("unseen", detail, may_change=True)
    if doubt:
        return TableCheck("unseen", doubt)
    if missing:
        detail = f"VizQL Data Service does not show {counted(missing, 'row')} of the table"
        return TableCheck("unseen", detail, may_change=True)
    return TableCheck("new", "VizQL Data Service")
