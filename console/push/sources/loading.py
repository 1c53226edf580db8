"""Opens any source by its content, and loads it into a new table."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path

from msgspec.structs import replace
from tableauhyperapi import Connection, HyperException, TableName, escape_name

from console.errors import InputError, TabopsError
from console.push.sources import sizes
from console.push.sources.columns import HyperColumn, create_table, parse_type
from console.push.sources.convert import Converter
from console.push.sources.delimited import DelimitedReader
from console.push.sources.matching import (
    find_column,
    header_key,
    headers_for,
    listed,
    mapped,
    match_columns,
    shown,
)
from console.push.sources.records import (
    FileSource,
    Loaded,
    Progress,
    QuerySource,
    SchemaMismatchError,
    Source,
)
from console.push.sources.stage import OpenSource
from console.push.sources.typed import is_hyper, open_hyper, open_parquet

_OTHER_FORMATS = {
    rb"\xd0\xcf\x11\xe0": "an old .xls workbook, or one with a password. Save it as plain xlsx",
    rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": "compressed. Unpack it first",
    rb"%PDF-": "a PDF. Export the table as CSV or xlsx",
    rb"SQLite format 3": "a SQLite database. Read it with a query and a sqlite:/// URL",
    rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table)": (
        "a web page or XML, not a table. Export it as CSV or xlsx"
    ),
}
_START_BYTES = 64


def load(
    connection: Connection,
    table: TableName,
    columns: Sequence[HyperColumn],
    source: Source,
    progress: Progress | None = None,
    *,
    ignore_extra: bool = False,
) -> Loaded:
    """Create `table` with exactly `columns` and fill it. Blocks. A failure leaves no table."""
    columns = [replace(column, type=parse_type(column.type)) for column in columns]
    wanted = [column.name for column in columns]
    table = _qualified(connection, table)
    with _open(connection, source, wanted) as reader:
        positions: Sequence[int] = range(len(columns))
        if reader.names:
            names = _names(source, reader, wanted)
            positions = match_columns(source.name, names, wanted, ignore_extra=ignore_extra)
            if ignore_extra:
                reader.skip_unnamed()
        targets = dict(zip(positions, columns, strict=True))
        return _fill(connection, table, reader, targets, source, progress)


def load_as_found(
    connection: Connection,
    table: TableName,
    source: Source,
    types: Mapping[str, str] | None = None,
    progress: Progress | None = None,
) -> Loaded:
    """Like `load`, with the source's own columns. A CSV's are text unless named in `types`."""
    types = types or {}
    table = _qualified(connection, table)
    with _open(connection, source, list(types)) as reader:
        targets = _own_columns(source, reader, types)
        return _fill(connection, table, reader, targets, source, progress)


def check(
    connection: Connection,
    source: Source,
    columns: Sequence[HyperColumn] | None,
    types: Mapping[str, str],
    *,
    ignore_extra: bool = False,
) -> list[str]:
    """Raise what `load`, or without `columns` `load_as_found`, would raise before its first row.

    Returns the names of the source's columns, as they are mapped.
    """
    wanted = list(types) if columns is None else [column.name for column in columns]
    with _open(connection, source, wanted) as reader:
        names = _names(source, reader, wanted)
        if columns is None:
            _own_columns(source, reader, types)
        elif names:
            match_columns(source.name, names, wanted, ignore_extra=ignore_extra)
    return list(filter(None, names))


def _names(source: Source, reader: OpenSource, wanted: Sequence[str]) -> list[str]:
    column_map = source.options.column_map
    reader.notes += [
        f"{source.name} has no column {shown(header)} to map to {shown(column)}."
        for header, column in column_map.items()
        if find_column(source.name, reader.names, header, list(column_map)) is None
        and header_key(column) in map(header_key, wanted)
    ]
    return mapped(source.name, reader.names, column_map)


def _own_columns(
    source: Source, reader: OpenSource, types: Mapping[str, str]
) -> dict[int, HyperColumn]:
    label, found = source.name, _names(source, reader, list(types))
    names = [name for name in found if name]
    if not names:
        raise InputError(f"{label} is empty, so its columns are unknown. Give it a header row.")
    alike = Counter(map(header_key, names))
    for name in names:
        if alike[header_key(name)] > 1:
            find_column(label, found, name)
    try:
        positions = match_columns(label, found, list(types), ignore_extra=True)
    except SchemaMismatchError as error:
        raise SchemaMismatchError(
            f"There is no column {listed(error.missing)} in {label}. "
            f"Its columns are {listed(names)}.",
            error.missing,
            (),
        ) from None
    given = dict(zip(positions, map(parse_type, types.values()), strict=True))
    return {
        position: HyperColumn(name, given.get(position) or reader.own_type(position))
        for position, name in enumerate(found)
        if name
    }


def _qualified(connection: Connection, table: TableName) -> TableName:
    """A name that still means the same table once a .hyper source is attached beside it."""
    schema = table.schema_name.name.unescaped if table.schema_name else "public"
    if table.database_name or schema == "pg_temp":
        return table
    database = connection.execute_scalar_query("SELECT current_database()")
    return TableName(database, schema, table.name) if database else table


@contextmanager
def _open(connection: Connection, source: Source, wanted: Sequence[str]) -> Iterator[OpenSource]:
    try:
        with _opener(connection, source, headers_for(wanted, source.options.column_map)) as reader:
            yield reader
    except HyperException as error:
        raise TabopsError(
            f"Hyper could not load {source.name}: {error.main_message}. Check that the source is "
            "whole and that the disk has room."
        ) from None
    except OSError as error:
        raise TabopsError(
            f"Could not load {source.name}: {error.strerror}. Check the disk that TMPDIR is on."
        ) from None


def _opener(
    connection: Connection, source: Source, wanted: Sequence[str]
) -> AbstractContextManager[OpenSource]:
    if isinstance(source, QuerySource):
        from console.push.sources.query import open_query

        return open_query(source)
    try:
        with source.path.open("rb") as file:
            start = file.read(_START_BYTES)
    except OSError as error:
        raise InputError(f"Cannot read {source.name}: {error.strerror}. Check the path.") from None
    if start.startswith(b"PK\x03\x04"):
        from console.push.sources.spreadsheet import open_spreadsheet

        return open_spreadsheet(source, wanted)
    # A CSV's header may begin with PAR1 or Hyper too, but no control byte follows there.
    if re.match(rb"PAR1[\x00-\x08\x10-\x1f]", start):
        return nullcontext(open_parquet(connection, source))
    if is_hyper(start):
        return open_hyper(connection, source, wanted)
    for signature, what in _OTHER_FORMATS.items():
        if re.match(signature, start):
            raise InputError(f"{source.name} is {what}.")
    return nullcontext(DelimitedReader(source, wanted))


def _fill(
    connection: Connection,
    table: TableName,
    reader: OpenSource,
    targets: Mapping[int, HyperColumn],
    source: Source,
    progress: Progress | None,
) -> Loaded:
    create_table(connection, table, list(targets.values()))
    converter = Converter(connection, table, reader, targets, source.options)
    rows = characters = 0
    try:
        if reader.names:
            with closing(reader.stages(targets)) as stages:
                for stage in stages:
                    if source.options.is_pushed:
                        # A small file may unpack to any size, so it is measured before it is read.
                        more_rows, more_characters = stage.measure(targets)
                        characters += more_characters
                        sizes.check_size(source.name, rows + more_rows, characters)
                    rows += converter.insert(stage)
                    if progress:
                        progress(rows)
        if source.options.is_pushed:
            texts = {escape_name(c.name): c.name for c in targets.values() if c.is_text}
            sizes.check_cells(connection, reader.label, str(table), texts)
        if isinstance(source, FileSource):
            return Loaded(rows, file_hash(source.path), tuple(reader.notes))
    except BaseException:
        connection.execute_command(f"DROP TABLE {table}")
        raise
    return Loaded(rows, reader.digest.hexdigest(), tuple(reader.notes))


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
