"""The file being published, while the engine holds it. All of this blocks."""

from dataclasses import dataclass
from pathlib import Path

from tableauhyperapi import Connection, TableName, escape_name

from console.access.rows import RowFilter
from console.errors import InputError
from console.push.publish.model import ModelFile, entitlement_table, place_of, read_model
from console.push.sources import table_columns
from console.push.sources.matching import listed, shown
from console.push.sources.typed import attached, dotted, is_hyper, named
from console.push.table.rows import attached as attached_for_writing


@dataclass(frozen=True)
class PublishFile:
    path: Path
    name: str
    # None for a bare .hyper file.
    model: ModelFile | None
    data: Path
    tables: list[TableName]

    @property
    def is_facts_only(self) -> bool:
        return bool(self.model and self.model.is_facts_only)

    @property
    def row_filter(self) -> RowFilter:
        return self.model.content.rows if self.model else RowFilter()

    def choose(self, table: str | None) -> TableName:
        """The entitlement table."""
        if table:
            choices = named(self.tables, table)
        else:
            found = entitlement_table(self.tables, self.model)
            choices = [found] if found else self.tables
        if len(choices) == 1:
            return choices[0]
        lacks = f"has no table {shown(table)}. It " if table and not choices else ""
        raise InputError(
            f"{self.name} {lacks}holds {listed(sorted(map(dotted, self.tables))) or 'no table'}. "
            "Name the entitlement table with --table."
        )

    def empty_tables(self, connection: Connection) -> list[str]:
        with attached(connection, self.data, self.name) as tables:
            return [
                dotted(table)
                for table in tables
                if not connection.execute_list_query(f"SELECT 1 FROM {table} LIMIT 1")
            ]

    def set_rows(self, connection: Connection, table: TableName, rows: Path) -> None:
        """Fill `table` of the unpacked data from the one table of the .hyper file `rows`."""
        inside = TableName("published", *place_of(table))
        with (
            attached_for_writing(connection, self.data, "published"),
            attached(connection, rows, "the previewed rows") as (kept,),
        ):
            names = ", ".join(escape_name(c.name) for c in table_columns(connection, inside))
            connection.execute_command(f"TRUNCATE TABLE {inside}")
            connection.execute_command(f"INSERT INTO {inside} SELECT {names} FROM {kept}")

    def repacked(self) -> Path:
        """A file like this one, around the data as it is now."""
        if self.model is None:
            return self.data
        repacked = self.path.with_name("repacked")
        self.model.repack(self.data, repacked)
        return repacked


def open_file(connection: Connection, path: Path, name: str) -> PublishFile:
    """`path` is alone in a folder, which also takes what is unpacked from it."""
    with path.open("rb") as content:
        start = content.read(8)
    model, data = None, path
    if not is_hyper(start):
        if not start.startswith(b"PK"):
            raise InputError(
                f"{name} is neither a .tdsx nor a .hyper file. Make one with `tabops build`."
            )
        model, data = read_model(path, name), path.with_name("data.hyper")
        model.unpack_data(data)
    with attached(connection, data, name) as tables:
        file = PublishFile(path, name, model, data, tables)
    if not model and len(tables) > 1:
        _require_foreign_keys(connection, file)
    return file


def _require_foreign_keys(connection: Connection, file: PublishFile) -> None:
    """Tableau would take the whole upload and only then refuse it, without saying why."""
    with attached_for_writing(connection, file.data, "bare"):
        referenced = connection.execute_list_query(
            "SELECT DISTINCT confrelid FROM bare.pg_catalog.pg_constraint WHERE contype = 'f'"
        )
    if len(file.tables) - len(referenced) != 1:
        raise InputError(
            f"Tableau would refuse {file.name}: a .hyper file with several tables needs a model, "
            "or foreign keys from one fact table. Write a .tdsx with `tabops build --secure`, or "
            "save one from Tableau Desktop."
        )
