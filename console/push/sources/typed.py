"""Parquet and .hyper files, which Hyper reads by itself."""

import re
import secrets
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from tableauhyperapi import (
    Connection,
    HyperException,
    TableName,
    escape_name,
    escape_string_literal,
)

from console.errors import InputError
from console.names import fold
from console.push.sources.columns import DOUBLE, SINGLE, TEXT, HyperColumn, type_name
from console.push.sources.matching import header_key, listed, shown
from console.push.sources.records import FileSource
from console.push.sources.stage import OpenSource, Stages
from console.push.sources.values import storable_numeric

_CELLS_SHOWN = 4


class TypedReader(OpenSource):
    """Hyper reads these files in place, so the reader is also its only Stage."""

    def __init__(self, connection: Connection, label: str, relation: str) -> None:
        super().__init__(label)
        self._connection = connection
        with connection.execute_query(f"SELECT * FROM {relation} LIMIT 0") as result:
            columns = result.schema.columns
        self.names = [column.name.unescaped for column in columns]
        self._types = [type_name(column.type) for column in columns]
        numbered = ", ".join(f"c{position}" for position in range(len(columns)))
        self.relation = f"(SELECT * FROM {relation} AS t({numbered}))"

    def type_at(self, position: int) -> str:
        return self._types[position]

    def own_type(self, position: int) -> str:
        column = HyperColumn("", self._types[position])
        if column.kind == "NUMERIC":
            return storable_numeric(*column.size)
        return DOUBLE if column.kind == SINGLE else column.type

    def stages(self, targets: Mapping[int, HyperColumn]) -> Stages:
        for position, column in targets.items():
            if self._types[position] == "BYTEA" and column.type != "BYTEA":
                raise InputError(
                    f"{self.label}: column {shown(self.names[position])} holds bytes, but the "
                    f"table needs {column.type}. Write the file with that type."
                )
        yield self

    def measure(self, positions: Collection[int]) -> tuple[int, int]:
        texts = (f"c{p}" for p in positions if HyperColumn("", self._types[p]).has_any_length)
        sizes = "".join(f", sum(CAST(octet_length({cell}) AS BIGINT))" for cell in texts)
        query = f"SELECT count(*){sizes} FROM {self.relation} s"
        rows, *characters = (
            int(str(n or 0)) for n in self._connection.execute_list_query(query)[0]
        )
        return rows, sum(characters)

    def find(self, position: int, values: Collection[str | None]) -> tuple[str, str | None]:
        # These files have no row order that a person sees, so the row is named by its values.
        value = min(values, key=str)
        test = "IS NULL" if value is None else f"= {escape_string_literal(value)}"
        names = self.names[:_CELLS_SHOWN]
        cells = ", ".join(f"CAST(c{index} AS {TEXT})" for index in range(len(names)))
        [row] = self._connection.execute_list_query(
            f"SELECT {cells} FROM {self.relation} s "
            f"WHERE CAST(c{position} AS {TEXT}) {test} LIMIT 1"
        )
        pairs = (
            f"{n} {'empty' if c is None else shown(str(c))}"
            for n, c in zip(names, row, strict=True)
        )
        return f"the row with {', '.join(pairs)}", value


def is_hyper(start: bytes) -> bool:
    # A CSV's header may begin with these letters too, but no control byte follows them there.
    return bool(re.match(rb"Hyper[\x00-\x08]", start))


def _unreadable(label: str, kind: str, error: HyperException) -> InputError:
    return InputError(
        f"{label} cannot be read as a {kind} file: {error.main_message}. If it was cut short or "
        "is open in another program, copy it again."
    )


def open_parquet(connection: Connection, source: FileSource) -> TypedReader:
    path = escape_string_literal(str(source.path.absolute()))
    try:
        return TypedReader(connection, source.name, f"external({path}, format => 'parquet')")
    except HyperException as error:
        raise _unreadable(source.name, "Parquet", error) from None


@contextmanager
def attached(connection: Connection, path: Path, label: str) -> Iterator[list[TableName]]:
    """The tables of a .hyper file, read-only. Meanwhile, other tables need their full name."""
    alias = f"source_{secrets.token_hex(4)}"
    try:
        connection.execute_command(
            f"ATTACH DATABASE {escape_name(str(path.absolute()))} AS {alias} "
            "WITH (access_mode = 'readonly')"
        )
    except HyperException as error:
        raise _unreadable(label, "Hyper", error) from None
    try:
        schemas = connection.catalog.get_schema_names(alias)
        yield [table for each in schemas for table in connection.catalog.get_table_names(each)]
    finally:
        connection.catalog.detach_database(alias)


def dotted(table: TableName) -> str:
    """`SCHEMA.TABLE`, as a user writes it."""
    schema = table.schema_name.name.unescaped if table.schema_name else "public"
    return f"{schema}.{table.name.unescaped}"


def named(tables: Sequence[TableName], name: str) -> list[TableName]:
    """The tables that `TABLE` or `SCHEMA.TABLE` can mean."""
    exact = [table for table in tables if dotted(table) == name]
    return exact or [t for t in tables if fold(name) in (fold(dotted(t)), fold(t.name.unescaped))]


@contextmanager
def open_hyper(
    connection: Connection, source: FileSource, wanted: Sequence[str]
) -> Iterator[TypedReader]:
    with attached(connection, source.path, source.name) as tables:
        choices = named(tables, source.options.table) if source.options.table else tables
        readers = [TypedReader(connection, source.name, str(table)) for table in choices]
        if len(readers) > 1 and wanted:
            names = set(map(header_key, wanted))
            readers = [each for each in readers if names <= set(map(header_key, each.names))]
        if len(readers) != 1:
            raise InputError(
                f"{source.name} holds {listed(sorted(map(dotted, tables))) or 'no table'}. "
                "Name the one to read with --source-table (source_table in a target).",
                remedy=["source_table"],
            )
        yield readers[0]
