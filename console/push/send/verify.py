"""Looks at the server's table after a push. It says only what it has seen."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace
from tableauhyperapi import Connection, TableName

from console.errors import TabopsError
from console.push.send.state import PushState
from console.push.sources import table_columns
from console.push.table import readback, rows
from console.push.table.readback import Package, UnreadableError
from console.push.table.rows import SEEN
from console.push.table.workspace import HyperError, Workspace
from console.tableau.errors import PassingError, SetupError, TableauError
from console.tableau.gateway import Gateway
from console.text import counted

# VizQL Data Service answers in one piece of JSON, which has to fit in memory.
_MOST_QUERIED_ROWS = 1_000_000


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


async def check_table(
    gateway: Gateway, space: Workspace, state: PushState, tables: Tables
) -> TableCheck:
    if state.rows_after is None:
        return TableCheck("unseen", f"{state.unread}, and no copy of the whole table is kept")
    table, unread = state.table, state.unread
    try:
        if not unread:
            try:
                package = await readback.download(
                    gateway, table.site, table.datasource_id, state.read_back_bytes, space.folder
                )
                return await space.run(_compare_download, package, state, tables)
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
        return TableCheck("unseen", "VizQL Data Service cannot show this table by itself")
    if (state.rows_after or 0) > _MOST_QUERIED_ROWS:
        return TableCheck("unseen", "the table has too many rows for VizQL Data Service")
    seen = await gateway.query(table.site, table.datasource_id, layout.captions)
    await space.run(readback.load_seen, seen, layout.columns, space.folder)
    return await space.run(_compare_seen, state, tables)


def _compare_seen(connection: Connection, state: PushState, tables: Tables) -> TableCheck:
    extra, missing = rows.compare(connection, tables.expected, SEEN, state.layout.columns)
    if extra:
        detail = (
            f"VizQL Data Service still shows {counted(extra, 'row')} that should be gone; its "
            "cache may lag, so check again"
        )
        return TableCheck("unseen", detail, may_change=True)
    if doubt := _why_rows_may_be_hidden(connection, state):
        return TableCheck("unseen", doubt)
    if missing:
        detail = f"VizQL Data Service does not show {counted(missing, 'row')} of the table"
        return TableCheck("unseen", detail, may_change=True)
    return TableCheck("new", "VizQL Data Service")


def _why_rows_may_be_hidden(connection: Connection, state: PushState) -> str | None:
    """Only a filter that shows each user their own rows can be seen to have hidden nothing.

    Any other, such as one for groups or managers, may show other users' rows and still hide some.
    """
    layout = state.layout
    if layout.is_secured is not False and not _shows_others(connection, state):
        return "row-level security may filter what VizQL Data Service shows"
    if layout.filters > bool(layout.is_secured):
        return "a filter on the data source may hide rows from VizQL Data Service"
    return None


def _shows_others(connection: Connection, state: PushState) -> bool:
    if not (column := state.layout.plain_user_column):
        return False
    name = rows.core(rows.as_text(column))
    own = rows.core(rows.literal(state.account))
    # A first publish has not looked its account up. Of two names, one is another's.
    own = own if state.account else f"(SELECT min({name}) FROM {SEEN})"
    return rows.count(connection, SEEN, f"{name} <> {own}") > 0
