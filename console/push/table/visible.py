"""Whether VizQL Data Service shows a whole table. It answers as the account, through filters."""

from tableauhyperapi import Connection

from console.push.table import rows
from console.push.table.layout import Layout
from console.push.table.rows import SEEN

# VizQL Data Service answers in one piece of JSON, which has to fit in memory.
MOST_ROWS = 1_000_000
TOO_MANY_ROWS = "the table has too many rows for VizQL Data Service"
NOT_BY_ITSELF = "VizQL Data Service cannot show this table by itself"
_MAY_BE_SECURED = "row-level security may filter what VizQL Data Service shows"


def doubt_beforehand(layout: Layout, *, sees_through: bool) -> str | None:
    """Why no answer could prove to be whole.

    Only a filter that shows each user their own rows can be seen to have hidden nothing. Any
    other, such as one for groups or managers, may show other users' rows and still hide some.
    `sees_through` says that this server is known not to apply such filters to the account.
    """
    if not (
        layout.is_secured is False or layout.plain_user_column or _is_open(layout, sees_through)
    ):
        return _MAY_BE_SECURED
    security_filters = 1 if layout.is_secured else 0
    if layout.filters > security_filters:
        return "a filter on the data source may hide rows from VizQL Data Service"
    return None


def doubt(
    connection: Connection, layout: Layout, account: str, *, sees_through: bool
) -> str | None:
    """Why the rows in SEEN may not be the whole table."""
    is_open = layout.is_secured is False or _is_open(layout, sees_through)
    if not (is_open or _shows_others(connection, layout, account)):
        return _MAY_BE_SECURED
    return doubt_beforehand(layout, sees_through=sees_through)


def _is_open(layout: Layout, sees_through: bool) -> bool:
    return sees_through and layout.is_secured is not None


def _shows_others(connection: Connection, layout: Layout, account: str) -> bool:
    if not (column := layout.plain_user_column):
        return False
    name = rows.core(rows.as_text(column))
    # A first publish does not know its account, so only two different names prove another user.
    own = rows.core(rows.literal(account)) if account else f"(SELECT min({name}) FROM {SEEN})"
    return rows.count(connection, SEEN, f"{name} <> {own}") > 0
