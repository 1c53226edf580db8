"""Takes people out of a table's user columns, as actions that Tableau and Hyper apply alike.

The actions go by the cells that name someone, never by whole rows. So they also reach rows that
an outdated copy lacks, and they cannot bring back a row that the server has lost.
"""

import dataclasses
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from msgspec.structs import replace
from tableauhyperapi import Connection, TableName, escape_name

from console.access.rows import People, Person, RowFilter, narrowing, remove
from console.errors import InputError
from console.push.sources import HyperColumn
from console.push.table import actions, conditions, rows
from console.push.table.actions import UpdateAction
from console.push.table.conditions import Condition, combine

_KNOWN, _CLEARED, _DELETES, _EDITS = (
    TableName("pg_temp", f"held_{name}") for name in ("known", "cleared", "deletes", "edits")
)
# Up to this many deletes go as conditions, which need no upload and no exact column types.
_MOST_CONDITIONS = 200


@dataclass
class HeldPeople:
    """The people to keep out of one table."""

    place: tuple[str, str]
    # The columns that name people. A table of facts has none, as no hold ever changes it.
    user_columns: list[str]
    # Those, and any others that decide what becomes of a row, such as a domain or a group.
    columns: list[HyperColumn]
    row_filter: RowFilter
    # Everyone on the site, so that a cell which is also somebody else's is left.
    people: People
    # Whom each name may mean, by the name as it was typed.
    persons: dict[str, list[Person]]
    # The names that the site is known not to have. They are in no group.
    strangers: set[str]
    # Sentences on what had to be left, and why.
    kept: list[str] = field(default_factory=list)

    def only(self, users: Iterable[str]) -> "HeldPeople":
        persons = {user: self.persons[user] for user in users}
        return dataclasses.replace(self, persons=persons)

    @property
    def everyone(self) -> list[Person]:
        return list(dict.fromkeys(each for found in self.persons.values() for each in found))

    @property
    def is_spelled_out(self) -> bool:
        """Whether deleting the known spellings is all that it takes, without sight of any row."""
        if len(self.columns) != 1:
            return False
        return all(
            naming.reads_whole_cell and all(map(naming.spelled, self.everyone))
            for naming in self.row_filter.namings(self.place)
        )


def take_out(connection: Connection, held: HeldPeople, table: TableName) -> int:
    """Clear a table that Hyper may write to. Returns how many rows were deleted or changed."""
    return apply(connection, held, removals(connection, held, [table]), table)


def concerned(
    connection: Connection, held: HeldPeople, table: TableName, *, or_alike: bool = False
) -> str:
    """`FROM ... WHERE ...` for the rows that may name one of the people. Use it at once.

    `or_alike` adds the cells that differ from a typed name only in its spaces or domain.
    """
    if not (held.persons and held.columns):
        return f"FROM {table} WHERE false"
    # Under a collation, an action on one spelling also reaches others.
    if any(column.collation for column in held.columns):
        return f"FROM {table}"
    likeness = rows.core if or_alike else rows.folded
    tests = [
        rows.is_among(rows.as_text(column), held.persons, likeness) for column in held.user_columns
    ]
    tests.append(narrowing.may_name(connection, held.row_filter, held.place, held.everyone))
    return f"FROM {table} AS {narrowing.ALIAS} WHERE {' OR '.join(tests)}"


def removals(
    connection: Connection, held: HeldPeople, tables: Sequence[TableName], *, guess: bool = False
) -> list[UpdateAction]:
    """The actions that clear these tables. `guess` adds likely spellings that they lack."""
    if not (held.persons and held.columns and (tables or guess)):
        return []
    names, was = rows.names_of(held.columns), _was(held)
    rows.fill(connection, _KNOWN, held.columns, f"SELECT {_nulls(held)} WHERE false")
    for table in tables:
        near = concerned(connection, held, table)
        connection.execute_command(f"INSERT INTO {_KNOWN} SELECT DISTINCT {names} {near}")
    if guess:
        _add_spellings(connection, held)
    both = [*held.columns, *was]
    rows.fill(connection, _CLEARED, both, f"SELECT DISTINCT {names}, {names} FROM {_KNOWN}")
    _clear(connection, held, _CLEARED)
    old = rows.names_of(was)
    gone = f"SELECT {names} FROM {_KNOWN} EXCEPT SELECT {old} FROM {_CLEARED}"
    found = []
    if deletes := rows.fill(connection, _DELETES, held.columns, gone):
        found.append(_delete(connection, held, deletes))
    pairs = list(zip(held.columns, was, strict=True))
    differs = " OR ".join(
        f"{rows.as_text(new.name)} IS DISTINCT FROM {rows.as_text(old.name)}" for new, old in pairs
    )
    if rows.count(connection, _CLEARED, differs):
        rows.fill(connection, _EDITS, both, f"SELECT * FROM {_CLEARED} WHERE {differs}")
        found.append(UpdateAction("update", _EDITS, combine("and", (_is(*p) for p in pairs))))
    return found


def apply(
    connection: Connection, held: HeldPeople, batch: Sequence[UpdateAction], table: TableName
) -> int:
    """Returns how many rows were deleted or changed."""
    touched = count(connection, batch, table)
    for action in batch:
        actions.apply(connection, action, table, held.columns)
    return touched


def count(connection: Connection, batch: Sequence[UpdateAction], table: TableName) -> int:
    """How many of the table's rows the actions would delete or change."""
    total = 0
    for action in batch:
        test = action.condition.sql if action.condition else "true"
        if action.source:
            test = f"EXISTS (SELECT 1 FROM {action.source} AS s WHERE {test})"
        total += rows.number(connection, f"SELECT count(*) FROM {table} AS t WHERE {test}")
    return total


def users_in(connection: Connection, held: HeldPeople, table: TableName) -> tuple[set[str], int]:
    """Which of the typed names the table has in any form, and in how many rows."""
    if not (held.persons and held.columns):
        return set(), 0
    names, was = rows.names_of(held.columns), _was(held)
    query = f"SELECT {names}, {names} {concerned(connection, held, table)}"
    before = rows.fill(connection, _CLEARED, [*held.columns, *was], query)
    found = _clear(connection, held.only(held.persons), _CLEARED)
    is_same = " AND ".join(
        f"{rows.as_text(new.name)} IS NOT DISTINCT FROM {rows.as_text(old.name)}"
        for new, old in zip(held.columns, was, strict=True)
    )
    return found, before - rows.count(connection, _CLEARED, is_same)


def _clear(connection: Connection, held: HeldPeople, table: TableName) -> set[str]:
    """Edits the table in place, and returns the typed names that it had."""
    required = [column.name for column in held.columns if not column.nullable]
    removal = remove(
        connection, held.row_filter, held.place, table, held.everyone, held.people, required
    )
    held.kept = list(dict.fromkeys([*held.kept, *removal.kept]))
    found = {
        user
        for user, persons in held.persons.items()
        if any(removal.rows_by_person.get(each.name) for each in persons)
    }
    # A hold also means the very text that was typed, in whatever form the filter spells people.
    named = held.row_filter.user_columns(held.place)
    for column in held.user_columns:
        if not (removal.kept and column in named):
            cell = rows.as_text(column)
            is_typed = rows.is_among(cell, held.persons)
            query = f"SELECT DISTINCT {cell} FROM {table} WHERE {is_typed}"
            typed = {rows.fold(text) for (text,) in rows.select(connection, query)}
            found |= {user for user in held.persons if rows.fold(user) in typed}
            connection.execute_command(f"DELETE FROM {table} WHERE {is_typed}")
    return found


def _add_spellings(connection: Connection, held: HeldPeople) -> None:
    """Tableau compares exactly, so each name is added in every letter case that is likely."""
    spellings = [s for each in held.everyone for s in held.row_filter.spellings(held.place, each)]
    for column in (each for each in held.columns if each.name in held.user_columns):
        texts = {*held.persons, *(each.text for each in spellings if each.column == column.name)}
        forms = {
            form for text in texts for form in (text, text.lower(), text.upper(), text.title())
        }
        values = ", ".join(f"({rows.literal(form)})" for form in sorted(forms))
        # A name that is no number cannot be in a column of numbers.
        cell = "name" if column.is_text else f"TRY_CAST(name AS {column.type})"
        fits = f"CAST(CAST({cell} AS {column.type}) AS TEXT) = name"
        connection.execute_command(
            f"INSERT INTO {_KNOWN} ({escape_name(column.name)}) "
            f"SELECT {cell} FROM (VALUES {values}) AS likely(name) WHERE {fits}"
        )


def _delete(connection: Connection, held: HeldPeople, size: int) -> UpdateAction:
    if size <= _MOST_CONDITIONS:
        cells = ", ".join(rows.as_text(column.name) for column in held.columns)
        found = rows.select(connection, f"SELECT {cells} FROM {_DELETES} ORDER BY {cells}")
        # Tableau has no constants of some types.
        with suppress(InputError):
            tests = [combine("and", map(_equals, held.columns, row)) for row in found]
            return UpdateAction("delete", condition=combine("or", tests))
    return UpdateAction("delete", _DELETES, conditions.matching(held.columns))


def _equals(column: HyperColumn, text: str | None) -> Condition:
    return conditions.constant("is" if text is None else "eq", column, text)


def _is(column: HyperColumn, was: HyperColumn) -> Condition:
    return Condition(
        {"op": "is", "source-col": was.name, "target-col": column.name},
        f"t.{escape_name(column.name)} IS NOT DISTINCT FROM s.{escape_name(was.name)}",
    )


def _was(held: HeldPeople) -> list[HyperColumn]:
    return [replace(column, name=f"{column.name} (before)") for column in held.columns]


def _nulls(held: HeldPeople) -> str:
    return ", ".join("NULL" for _ in held.columns)
