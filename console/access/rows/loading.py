"""Puts people and other small lists into Hyper."""

import csv
from collections.abc import Iterable, Mapping, Sequence

from tableauhyperapi import Connection, TableName

from console.access.rows.model import RowFilter
from console.access.rows.people import Person
from console.access.rows.sql import literal
from console.hyper import empty_table
from console.scratch import scratch_file

PEOPLE = TableName("pg_temp", "people")

_NULL = "\x1fnull"


def load_people(
    connection: Connection, model: RowFilter, persons: Sequence[Person], table: TableName = PEOPLE
) -> None:
    """A person's `number` is their position in `persons`."""
    columns = {"number": "INTEGER", "name": "TEXT", "full_name": "TEXT", "domain": "TEXT"}
    for position in range(len(model.groups)):
        columns |= {f"in_{position}": "BOOLEAN", f"maybe_in_{position}": "BOOLEAN"}
    memberships = (
        {groups: _memberships(model, groups) for groups in {each.groups for each in persons}}
        if model.groups
        else {}
    )
    rows = (
        (number, each.name, each.full_name, each.domain, *memberships.get(each.groups, ()))
        for number, each in enumerate(persons)
    )
    load(connection, table, columns, rows)


def _memberships(model: RowFilter, groups: frozenset[str] | None) -> list[bool | None]:
    if groups is None:
        return [None, None] * len(model.groups)
    alike = set(map(bare_group, groups))
    return [each for name in model.groups for each in (name in groups, bare_group(name) in alike)]


def bare_group(name: str) -> str:
    """A group's name without what is in doubt: its letter case, and how its domain is spelled."""
    return name.rpartition("\\")[2].lower()


def load(
    connection: Connection,
    table: TableName,
    columns: Mapping[str, str],
    rows: Iterable[Sequence[object]],
) -> None:
    """Replace a temporary table. A file is many times quicker than Hyper's row inserter."""
    declared = ", ".join(f"{name} {type}" for name, type in columns.items())
    empty_table(connection, table, declared)
    with scratch_file(errors="replace") as file:
        csv.writer(file).writerows(
            [_NULL if value is None else value for value in row] if None in row else row
            for row in rows
        )
        file.flush()
        options = f"format => 'csv', \"null\" => {literal(_NULL)}"
        connection.execute_command(f"COPY {table} FROM {literal(file.name)} WITH ({options})")
