"""Loads sources into a real Hyper table and reads the rows back."""

import itertools

import pytest
from tableauhyperapi import Connection, CreateMode, Date, TableName, Timestamp

from console.errors import InputError
from console.hyper import hyper_process
from console.push.sources import (
    FileSource,
    HyperColumn,
    ReadOptions,
    load,
    load_as_found,
    table_columns,
)


def plain(value):
    if isinstance(value, Timestamp):
        return value.to_datetime()
    return value.to_date() if isinstance(value, Date) else value


def rows_of(connection, table):
    rows = connection.execute_list_query(f"SELECT * FROM {table}")
    return sorted((tuple(map(plain, row)) for row in rows), key=repr)


class Loader:
    def __init__(self, connection, folder):
        self.connection = connection
        self.folder = folder
        self._numbers = itertools.count()

    def source(self, content, **options):
        """Text or bytes as a file whose name gives its format away to nobody."""
        if not isinstance(content, str | bytes):
            return content
        path = self.folder / f"upload{next(self._numbers)}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return FileSource(path, "people", ReadOptions(**options))

    def rows(self, content, columns, ignore_extra=False, progress=None, **options):
        """`columns` maps names to types. The report is kept in `loaded`."""
        if isinstance(columns, dict):
            columns = [HyperColumn(name, kind) for name, kind in columns.items()]
        self.table = TableName(f"t{next(self._numbers)}")
        source = self.source(content, **options)
        self.loaded = load(
            self.connection, self.table, columns, source, progress, ignore_extra=ignore_extra
        )
        return rows_of(self.connection, self.table)

    def error(self, content, columns, **options):
        with pytest.raises(InputError) as raised:
            self.rows(content, columns, **options)
        assert not self.connection.catalog.has_table(self.table)
        return str(raised.value)

    def as_found(self, content, types=None, **options):
        """The columns' types by name, and the rows."""
        table = TableName(f"t{next(self._numbers)}")
        self.loaded = load_as_found(self.connection, table, self.source(content, **options), types)
        columns = table_columns(self.connection, table)
        return {c.name: c.type for c in columns}, rows_of(self.connection, table)


@pytest.fixture(scope="module")
def loader(tmp_path_factory):
    folder = tmp_path_factory.mktemp("loader")
    with (
        hyper_process() as process,
        Connection(process.endpoint, folder / "loaded.hyper", CreateMode.CREATE) as connection,
    ):
        yield Loader(connection, folder)
