"""Columns and their Hyper types."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import Struct
from tableauhyperapi import Connection, Nullability, SqlType, TableName, TypeTag, escape_name

from console.errors import InputError
from console.hyper import DATABASE_VERSION

TEXT = "TEXT"
BIGINT = "BIGINT"
DOUBLE = "DOUBLE PRECISION"
# Hyper's REAL goes by its other name here, as Tableau's `real` is a double.
SINGLE = "FLOAT4"
FLOAT_KINDS = (DOUBLE, SINGLE)
# The widest NUMERIC that Hyper's file format 2 stores.
MAX_DIGITS = 18

_NAMES = {
    "TEXT": ("string", "varchar", "character varying"),
    "BIGINT": ("big_int", "int8"),
    "INTEGER": ("int", "int4"),
    "SMALLINT": ("small_int", "int2"),
    "DOUBLE PRECISION": ("double", "float", "real", "float8"),
    "FLOAT4": (),
    "BOOLEAN": ("bool",),
    "DATE": (),
    "TIME": (),
    "TIMESTAMP": ("datetime",),
    "TIMESTAMPTZ": ("timestamp_tz", "timestamp with time zone"),
    "INTERVAL": (),
    "BYTEA": ("bytes",),
    "JSON": (),
    "OID": (),
    "TABLEAU.TABGEOGRAPHY": ("tabgeography", "geography", "spatial"),
}
_BY_ALIAS = {alias: name for name, more in _NAMES.items() for alias in (name.lower(), *more)}
_SIZED = re.compile(r"(numeric|decimal|varchar|char) ?\( ?([0-9]{1,9}) ?(?:, ?([0-9]{1,2}) ?)?\)")


class HyperColumn(Struct, frozen=True):
    """`type` is Hyper's SQL name as `parse_type` spells it: `TEXT`, `NUMERIC(18,2)`."""

    name: str
    type: str = TEXT
    nullable: bool = True
    collation: str | None = None

    @property
    def kind(self) -> str:
        """The type without its size."""
        return self.type.partition("(")[0]

    @property
    def size(self) -> tuple[int, ...]:
        """Precision and scale of a NUMERIC, or the length of a VARCHAR or CHAR."""
        return tuple(map(int, re.findall(r"\d+", self.type)))

    @property
    def has_any_length(self) -> bool:
        return self.is_text or self.kind == "BYTEA"

    @property
    def is_text(self) -> bool:
        return self.kind in ("TEXT", "VARCHAR", "CHAR")


def parse_type(text: str) -> str:
    """The one spelling of a type that a user or Hyper wrote. Safe to put into SQL."""
    wanted = " ".join(text.lower().split())
    if name := _BY_ALIAS.get(wanted):
        return name
    if sized := _SIZED.fullmatch(wanted):
        kind, size, scale = sized[1], int(sized[2]), int(sized[3] or 0)
        if kind in ("numeric", "decimal") and size > 0 and scale <= size <= 38:
            return f"NUMERIC({size},{scale})"
        if kind in ("varchar", "char") and size > 0 and sized[3] is None:
            return f"{kind.upper()}({size})"
    raise InputError(
        f"{text!r} is not a column type. Use text, bigint, integer, smallint, double, "
        "numeric(18,2), boolean, date, time, timestamp or timestamptz."
    )


def from_tableau_type(datatype: str, bits: int = 0) -> str:
    """The likeliest Hyper type of a field of this `datatype` in a .tds."""
    if datatype == "integer":
        return {16: "SMALLINT", 32: "INTEGER"}.get(bits, BIGINT)
    return _BY_ALIAS.get(datatype, TEXT)


def type_name(sql_type: SqlType) -> str:
    """A type of the Hyper API, as `HyperColumn.type` spells it."""
    if sql_type.tag is TypeTag.UNSUPPORTED:
        return TEXT
    return SINGLE if sql_type.tag is TypeTag.FLOAT else parse_type(str(sql_type))


def table_columns(connection: Connection, table: TableName) -> list[HyperColumn]:
    """The columns of an existing Hyper table."""
    return [
        HyperColumn(
            column.name.unescaped,
            type_name(column.type),
            column.nullability is Nullability.NULLABLE,
            column.collation or None,
        )
        for column in connection.catalog.get_table_definition(table).columns
    ]


def create_database(connection: Connection, path: Path, columns: Iterable[HyperColumn]) -> None:
    """Create a file in the oldest format that stores these columns, as most servers read that."""
    version = max(map(_file_format, columns), default=DATABASE_VERSION)
    connection.execute_command(f"CREATE DATABASE {escape_name(str(path))} WITH VERSION {version}")


def _file_format(column: HyperColumn) -> int:
    if column.kind == SINGLE:
        return 4
    is_wide = column.kind == "NUMERIC" and column.size[0] > MAX_DIGITS
    return 3 if is_wide else DATABASE_VERSION


def create_table(connection: Connection, table: TableName, columns: Sequence[HyperColumn]) -> None:
    """Create an empty table with exactly these columns."""
    connection.execute_command(f"CREATE TABLE {table} ({definitions(columns)})")


def definitions(columns: Sequence[HyperColumn]) -> str:
    return ", ".join(
        f"{escape_name(column.name)} {parse_type(column.type)}"
        + (f" COLLATE {escape_name(column.collation)}" if column.collation else "")
        + ("" if column.nullable else " NOT NULL")
        for column in columns
    )
