"""Compares, saves and restores tables inside Hyper.

Rows are compared and saved as text, in columns named c0, c1 and so on. Text is exact for every
type, and no collation can make two different values look alike. A table of changes adds `delta`:
how many such rows were gained, or lost if negative.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tableauhyperapi import Connection, TableName, escape_name, escape_string_literal

from console.errors import InputError
from console.push.sources import HyperColumn, create_table, parse_type

SOURCE, BEFORE, AFTER, CHANGES, USERS, SEEN = (
    TableName("pg_temp", name) for name in ("source", "before", "after", "changes", "users", "seen")
)

SPACES = " \t\r\n\xa0\u2007\u202f\u3000\u200b\ufeff"


def literal(text: str) -> str:
    if "\0" in text:
        raise InputError("The text holds a NUL character. Type it again.")
    return str(escape_string_literal(text))


def as_text(column: str) -> str:
    return f'CAST({escape_name(column)} AS TEXT) COLLATE "binary"'


def folded(expression: str) -> str:
    """SQL for a user's name, whatever its letter case and the spaces around it."""
    return f"lower(btrim({expression}, {literal(SPACES)}))"


def core(expression: str) -> str:
    """SQL for a user's name without its letter case, spaces or domain."""
    noise = literal(rf"^.*\\|@.*$|[{SPACES}]")
    return f"regexp_replace(lower({expression}), {noise}, '', 'g')"


def fold(user: str) -> str:
    return user.strip(SPACES).lower()


def is_among(expression: str, users: Iterable[str]) -> str:
    names = ", ".join(f"({literal(user)})" for user in users)
    return f"{folded(expression)} IN (SELECT {folded('name')} FROM (VALUES {names}) AS held(name))"


def slots(count: int) -> str:
    return ", ".join(f"c{position}" for position in range(count))


def names_of(columns: Sequence[HyperColumn]) -> str:
    return ", ".join(escape_name(column.name) for column in columns)


def text_rows(table: TableName, columns: Sequence[HyperColumn]) -> str:
    cells = (f"{_cell(column)} AS c{position}" for position, column in enumerate(columns))
    return f"SELECT {', '.join(cells)} FROM {table}"


def _cell(column: HyperColumn) -> str:
    is_plain = column.type == "TEXT" and not column.collation
    return str(escape_name(column.name)) if is_plain else as_text(column.name)


def saved_rows(*paths: Path) -> str:
    files = ", ".join(literal(str(path)) for path in paths)
    return f"SELECT * FROM external(ARRAY[{files}], format => 'parquet')"


def difference(old: str, new: str, width: int) -> str:
    """The changes between two queries of text rows."""
    return (
        f"SELECT {slots(width)}, CAST(sum(delta) AS BIGINT) AS delta FROM ("
        f"SELECT *, -1 AS delta FROM ({old}) AS a UNION ALL SELECT *, 1 FROM ({new}) AS b"
        f") AS both_sides GROUP BY {slots(width)} HAVING sum(delta) <> 0"
    )


def select(connection: Connection, query: str) -> list[list[Any]]:
    return connection.execute_list_query(query)


def number(connection: Connection, query: str) -> int:
    value: Any = connection.execute_scalar_query(query)
    return int(value or 0)


def count(connection: Connection, table: TableName, condition: str = "true") -> int:
    return number(connection, f"SELECT count(*) FROM {table} WHERE {condition}")


def compare(
    connection: Connection, old: TableName, new: TableName, columns: Sequence[HyperColumn]
) -> tuple[int, int]:
    """How many rows only `new` has, and how many only `old` has."""
    changes = difference(text_rows(old, columns), text_rows(new, columns), len(columns))
    return totals(connection, f"({changes}) AS changes")


def totals(connection: Connection, changes: TableName | str) -> tuple[int, int]:
    ((gained, lost),) = select(
        connection, f"SELECT sum(greatest(delta, 0)), sum(greatest(-delta, 0)) FROM {changes}"
    )
    return int(gained or 0), int(lost or 0)


def make(connection: Connection, table: TableName, query: str) -> int:
    """Replace a temporary table with a query's rows, and count them."""
    drop(connection, table)
    connection.execute_command(f"CREATE TEMPORARY TABLE {table.name} AS {query}")
    return count(connection, table)


def fill(
    connection: Connection, table: TableName, columns: Sequence[HyperColumn], query: str
) -> int:
    """Like `make`, with exactly these types. NULL is allowed everywhere."""
    drop(connection, table)
    create_table(
        connection, table, [HyperColumn(c.name, c.type, True, c.collation) for c in columns]
    )
    return int(connection.execute_command(f"INSERT INTO {table} {query}") or 0)


def drop(connection: Connection, table: TableName) -> None:
    connection.execute_command(f"DROP TABLE IF EXISTS {table}")


def save(connection: Connection, query: str, path: Path) -> int:
    options = "format => 'parquet', codec => 'zstd'"
    command = f"COPY ({query}) TO {literal(str(path))} WITH ({options})"
    return int(connection.execute_command(command) or 0)


def packed(connection: Connection, query: str, folder: Path) -> tuple[int, bytes]:
    """How many rows a query gives, and those rows as Parquet."""
    path = folder / "packed.parquet"
    return save(connection, query, path), path.read_bytes()


def restore(
    connection: Connection,
    table: TableName,
    columns: Sequence[HyperColumn],
    path: Path,
    saved: Sequence[HyperColumn] | None = None,
) -> int:
    """Fill `table` from a file whose columns were `saved`: the same ones, in any order."""
    order = [column.name for column in saved or columns]
    cells = (f"CAST(c{order.index(c.name)} AS {parse_type(c.type)})" for c in columns)
    query = f"SELECT {', '.join(cells)} FROM ({saved_rows(path)}) AS saved"
    return fill(connection, table, columns, query)


def same_columns(one: Sequence[HyperColumn], other: Sequence[HyperColumn]) -> bool:
    return {(c.name, c.type) for c in one} == {(c.name, c.type) for c in other}


def same_order(one: Sequence[HyperColumn], other: Sequence[HyperColumn]) -> bool:
    return [(c.name, c.type) for c in one] == [(c.name, c.type) for c in other]


@contextmanager
def attached(connection: Connection, path: Path, alias: str) -> Iterator[None]:
    connection.catalog.attach_database(path, alias)
    try:
        yield
    finally:
        connection.catalog.detach_database(alias)
