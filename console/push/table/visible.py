"""Whether VizQL Data Service shows a whole table. It answers as the account, through filters."""

from typing import Literal

from tableauhyperapi import Connection

from console.push.table import rows
from console.push.table.layout import Layout
from console.push.table.rows import SEEN

# What a rehearsal saw VizQL Data Service show the account of a secured source, if either.
Rehearsed = Literal["every row", "old rows"] | None

# VizQL Data Service answers in one piece of JSON, which has to fit in memory.
MOST_ROWS = 1_000_000
TOO_MANY_ROWS = "the table has too many rows for VizQL Data Service"
NOT_BY_ITSELF = "VizQL Data Service cannot show this table by itself"
_MAY_BE_SECURED = "row-level security may filter what VizQL Data Service shows"


def doubt_beforehand(layout: Layout, rehearsed: Rehearsed) -> str | None:
    """Why no answer could prove to be whole.

    Only a filter that shows each user their own rows can be seen to have hidden nothing. Any
    other, such as one for groups or managers, may show other users' rows and still hide some,
    unless a rehearsal saw that this server does not apply user filters to the account.
    """
    if rehearsed == "old rows":
        return "a rehearsal saw VizQL Data Service show old rows"
    is_seen_through = layout.is_secured and (layout.plain_user_column or rehearsed == "every row")
    if not (layout.is_secured is False or is_seen_through):
        return _MAY_BE_SECURED
    security_filters = 1 if layout.is_secured else 0
    if layout.filters > security_filters:
        return "a filter on the data source may hide rows from VizQL Data Service"
    return None


def doubt(connection: Connection, layout: Layout, account: str, rehearsed: Rehearsed) -> str | None:
    """Why the rows in SEEN may not be the whole table."""
    # A server can change without an upgrade, so the rows must bear out even a rehearsal.
    shows_others = _shows_others if layout.plain_user_column else _shows_rows_of_others
    if reason := doubt_beforehand(layout, rehearsed):
        return reason
    is_whole = not layout.is_secured or shows_others(connection, layout, account)
    return None if is_whole else _MAY_BE_SECURED


def _shows_rows_of_others(connection: Connection, layout: Layout, account: str) -> bool:
    own = rows.core(rows.literal(account))
    lacks_account = [
        f"strpos(lower(coalesce({rows.as_text(column)}, '')), {own}) = 0"
        for column in layout.user_columns
    ]
    return rows.count(connection, SEEN, " AND ".join(lacks_account) or "true") > 0


def _shows_others(connection: Connection, layout: Layout, account: str) -> bool:
    name = rows.core(rows.as_text(layout.plain_user_column or ""))
    # A first publish does not know its account, so only two different names prove another user.
    own = rows.core(rows.literal(account)) if account else f"(SELECT min({name}) FROM {SEEN})"
    return rows.count(connection, SEEN, f"{name} <> {own}") > 0
