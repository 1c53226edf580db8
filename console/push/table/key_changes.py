"""Lays out the keys that people gain and lose as changes of rows, so that both are paged alike.

A row has the table's own columns, then any keys of other tables. The person stands in the user
column, and a column that is no key is empty.
"""

from tableauhyperapi import Connection, TableName

from console.access.rows import People, RowFilter, Tables
from console.access.rows.grants import GRANTS, Comparison
from console.access.rows.loading import PEOPLE
from console.access.rows.queries import EVERYONE
from console.access.rows.strangers import add_strangers
from console.access.rows.terms import Cell
from console.push.table import changes, rows
from console.push.table.changes import KEY_CHANGES, ChangeColumns, UserTally
from console.push.table.layout import Layout
from console.push.table.rows import USERS, literal

_EVERYONE_LABEL, _EVERY_VALUE = "(everyone)", "(all)"
_NAMES = TableName("pg_temp", "names")


def note_strangers(
    connection: Connection, model: RowFilter, before: Tables, after: Tables, site: People
) -> str:
    """Add those whom the site lacks to PEOPLE. The result is SQL for those who keep rows."""
    add_strangers(connection, model, after)
    staying = rows.count(connection, PEOPLE)
    add_strangers(connection, model, before)
    return f"number >= {len(site.persons)} AND number < {staying}" if site.is_complete else "false"


def tally(
    connection: Connection,
    model: RowFilter,
    layout: Layout,
    comparison: Comparison | None,
    is_unknown: str,
) -> UserTally:
    """Make KEY_CHANGES and USERS from GRANTS. With no `comparison`, nobody gains or loses."""
    cells, header = _columns(model, layout, comparison.keys if comparison else [])
    _name_people(connection, is_unknown)
    counts = "SELECT 0 AS person, 0 AS gained, 0 AS lost, 0 AS kept WHERE false"
    if comparison:
        listed = ", ".join(f"CAST({cell} AS TEXT) AS c{n}" for n, cell in enumerate(cells))
        rows.make(
            connection,
            KEY_CHANGES,
            f"SELECT {listed}, CAST(CASE WHEN have THEN 1 ELSE -1 END AS BIGINT) AS delta "
            f"FROM {GRANTS} JOIN {_NAMES} ON number = person WHERE had <> have",
        )
        counts = (
            "SELECT person, count(*) FILTER (WHERE NOT had) AS gained, "
            "count(*) FILTER (WHERE NOT have) AS lost, count(*) FILTER (WHERE have) AS kept "
            f"FROM {GRANTS} GROUP BY person"
        )
    else:
        changes.no_changes(connection, header)
    # What is open to everyone stays open to a person who loses all of their own.
    rows.make(
        connection,
        USERS,
        f"WITH counts AS ({counts}) SELECT name, coalesce(gained, 0) AS gained, "
        "coalesce(lost, 0) AS lost, kept + (SELECT coalesce(sum(kept), 0) FROM counts "
        f"WHERE person = {EVERYONE} AND number <> {EVERYONE}) AS rows_after, is_unknown "
        f"FROM {_NAMES} LEFT JOIN counts ON person = number WHERE gained + lost > 0 OR is_unknown",
    )
    counted = changes.totals(connection, header)
    if rows.count(connection, USERS, f"name = {literal(_EVERYONE_LABEL)}"):
        counted.notes.append("This changes rows that may be open to everyone.")
    return counted


def _name_people(connection: Connection, is_unknown: str) -> None:
    """Namesakes are told apart by their domains."""
    rows.make(
        connection,
        _NAMES,
        "SELECT number, CASE WHEN count(*) OVER (PARTITION BY name) > 1 "
        "THEN coalesce(domain || '\\', '') ELSE '' END || name AS name, "
        f"{is_unknown} AS is_unknown FROM {PEOPLE} "
        f"UNION ALL SELECT {EVERYONE}, {literal(_EVERYONE_LABEL)}, false",
    )


def _columns(model: RowFilter, layout: Layout, keys: list[Cell]) -> tuple[list[str], ChangeColumns]:
    """SQL for each column, and what they are called."""
    cells = {column.name: "''" for column in layout.columns}
    for position, key in enumerate(keys):
        table = model.tables[key.alias]
        is_own = table.place == layout.place and cells.get(key.column) == "''"
        is_open = table.place and key.column in model.open_blanks(table.place)
        name = key.column if is_own else f"{key.alias}.{key.column}"
        cells[name] = f"coalesce(k{position}, {literal(_EVERY_VALUE if is_open else '')})"
    user = layout.user_column or ("(user)" if "user" in cells else "user")
    cells[user] = "name"
    return list(cells.values()), ChangeColumns(list(cells), user, is_by_key=True)
