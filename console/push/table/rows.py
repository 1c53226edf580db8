"""Compares, saves and restores tables inside Hyper.

Rows are compared and saved as text, in columns named c0, c1 and so on. Text is exact for every
type, and no collation can make two different values look alike. A table of changes adds `delta`:
how many such rows were gained, or lost if negative.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tableauhyperapi import Connection, TableName, escape_name, escape_string_literal

from console.errors import InputError
from console.hyper import drop_table, empty_table
from console.push.sources import HyperColumn, definitions, parse_type

# For a revocation: the baseline's rows that may be about its people, and what it leaves of them.
NEAR, NEAR_AFTER = TableName("pg_temp", "near"), TableName("pg_temp", "near_after")
SOURCE, BEFORE, AFTER, CHANGES, USERS, SEEN = (
    TableName("pg_temp", name) for name in ("source", "before", "after", "changes", "users", "seen")
)
_NOTABLE = TableName("pg_temp", "notable")

_BACKSLASH = escape_string_literal("\\")
SPACES = " \t\r\n\xa0\u2007\u202f\u3000\u200b\ufeff"


class Derived(TableName):
    """A query that is read like a table, and costs nothing until then. hyperd has no views."""

    def __init__(self, query: str) -> None:
        super().__init__("derived")  # type: ignore[no-untyped-call]
        self._query = query

    def __str__(self) -> str:
        return f"({self._query})"

    def __eq__(self, other: object) -> bool:
        return str(self) == str(other)

    def __hash__(self) -> int:
        return hash(self._query)


def literal(text: str) -> str:
    if "\0" in text:
        raise InputError("The text holds a NUL character. Type it again.")
    return str(escape_string_literal(text))


def as_text(column: str, prefix: str = "") -> str:
    return f'CAST({prefix}{escape_name(column)} AS TEXT) COLLATE "binary"'


def folded(expression: str) -> str:
    """SQL for a user's name, whatever its letter case and the spaces around it."""
    return f"lower(btrim({expression}, {literal(SPACES)}))"


def core(expression: str) -> str:
    """SQL for a user's name without its letter case, spaces or domain."""
    noise = literal(rf"(?s)^.*\\|@.*$|[{SPACES}]")
    # For the usual name, of visible ASCII only, two cuts give the same in a third of the time.
    cut = f"split_part(split_part({expression}, {_BACKSLASH}, -1), '@', 1)"
    return (
        f"CASE WHEN {expression} ~ '[^!-~]' THEN regexp_replace(lower({expression}), {noise}, '', "
        f"'g') ELSE lower({cut}) END"
    )


def fold(user: str) -> str:
    return user.strip(SPACES).lower()


def is_among(expression: str, users: Iterable[str], likeness: Callable[[str], str] = folded) -> str:
    names = ", ".join(f"({literal(user)})" for user in users)
    wanted = f"SELECT {likeness('name')} FROM (VALUES {names}) AS held(name)"
    return f"{likeness(expression)} IN ({wanted})"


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


def same_text(columns: Sequence[HyperColumn]) -> str:
    """SQL for: the rows `s` and `t` are exactly alike in these columns."""
    tests = (
        f"{as_text(c.name, 's.')} IS NOT DISTINCT FROM {as_text(c.name, 't.')}" for c in columns
    )
    return " AND ".join(tests) or "true"


def also_in(table: TableName, other: TableName, columns: Sequence[HyperColumn]) -> Derived:
    has_it = f"SELECT 1 FROM {other} AS s WHERE {same_text(columns)}"
    return Derived(f"SELECT * FROM {table} AS t WHERE EXISTS ({has_it})")


def changed(old: str, changes: str, width: int) -> str:
    """The text rows of `old` after `changes`. Only the rows that change are counted."""
    cells = slots(width)
    same = " AND ".join(f"a.c{n} IS NOT DISTINCT FROM b.c{n}" for n in range(width))
    changes_it = f"EXISTS (SELECT 1 FROM ({changes}) AS b WHERE {same})"
    both = f"SELECT *, 1 AS delta FROM ({old}) AS a WHERE {changes_it} UNION ALL {changes}"
    sums = f"SELECT {cells}, CAST(sum(delta) AS BIGINT) AS copies FROM ({both}) AS both_sides"
    return (
        f"SELECT {cells} FROM ({old}) AS a WHERE NOT {changes_it} UNION ALL "
        f"SELECT {cells} FROM ({sums} GROUP BY {cells}) AS sums, generate_series(1, copies) AS copy"
    )


def make_changes(connection: Connection, old: str, new: str, width: int) -> bool:
    """Fill CHANGES from two queries of text rows. The same pass tells if `new` repeats a row."""
    cells = slots(width)
    make(
        connection,
        _NOTABLE,
        f"SELECT {cells}, 2 * count(is_new) - count(*) AS delta, count(is_new) AS copies FROM ("
        f"SELECT *, CAST(NULL AS BOOLEAN) AS is_new FROM ({old}) AS a UNION ALL "
        f"SELECT *, true FROM ({new}) AS b) AS both_sides "
        f"GROUP BY {cells} HAVING count(*) <> 2 OR count(is_new) <> 1",
    )
    make(connection, CHANGES, f"SELECT {cells}, delta FROM {_NOTABLE} WHERE delta <> 0")
    return count(connection, _NOTABLE, "copies > 1") > 0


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
    drop_table(connection, table)
    connection.execute_command(f"CREATE TEMPORARY TABLE {table.name} AS {query}")
    return count(connection, table)


def fill(
    connection: Connection, table: TableName, columns: Sequence[HyperColumn], query: str
) -> int:
    """Like `make`, with exactly these types. NULL is allowed everywhere."""
    nullable = [HyperColumn(c.name, c.type, True, c.collation) for c in columns]
    empty_table(connection, table, definitions(nullable))
    return int(connection.execute_command(f"INSERT INTO {table} {query}") or 0)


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
    return fill(connection, table, columns, f"SELECT * FROM {in_file(columns, path, saved)} AS t")


def in_file(
    columns: Sequence[HyperColumn], path: Path, saved: Sequence[HyperColumn] | None = None
) -> Derived:
    """What `restore` would give, less any collation, read from the file at each use."""
    order = [column.name for column in saved or columns]
    cells = (
        f"CAST(c{order.index(c.name)} AS {parse_type(c.type)}) AS {escape_name(c.name)}"
        for c in columns
    )
    return Derived(f"SELECT {', '.join(cells)} FROM ({saved_rows(path)}) AS saved")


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
