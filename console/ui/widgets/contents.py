"""How the tables of Properties draw a column, a field, a query and a sheet."""

from collections.abc import Callable, Sequence
from typing import Any, Generic

from textual.app import ComposeResult
from textual.containers import Vertical

from console.client import contents
from console.client.insight import quoted
from console.client.tables.spec import Named
from console.ui.kit.reader import Content, Fact, Paragraph, Reader, facts
from console.ui.kit.rows import Row, TableColumn
from console.ui.kit.split import Split
from console.ui.kit.text import WARNING, block, line, state
from console.ui.widgets.links import LinkedTable

NOT_INSPECTED = "No deep pull has succeeded yet. Press r to queue one."


class Listing(Vertical, Generic[Row]):
    """Some of the asset's contents, above the row under the cursor in full."""

    def __init__(
        self,
        title: str,
        kind: Any,
        columns: Sequence[TableColumn[Row]],
        describe: Callable[[Row], Content],
    ) -> None:
        super().__init__(classes=title.lower())
        self._detail = Reader("Details", classes="detail")
        self.table = LinkedTable[Row](
            title,
            columns,
            repr,
            on_move=lambda row: self._detail.show(describe(row) if row else "", rewind=True),
        ).with_export(title.lower(), kind.__struct_fields__)

    def compose(self) -> ComposeResult:
        yield Split(self.table, self._detail)

    def show(self, rows: Sequence[Row] | None) -> None:
        self.table.empty = NOT_INSPECTED if rows is None else "It has none."
        self.table.set_rows(rows or ())


def listings() -> dict[str, Listing[Any]]:
    """By the name of its tab, which in lower case is its field of `Contents`."""
    columns = Listing("Columns", contents.Column, _COLUMNS, _describe_column)
    columns.table.with_names(_names)
    return {
        "Columns": columns,
        "Fields": Listing("Fields", contents.Field, _FIELDS, _describe_field),
        "SQL": Listing("SQL", contents.Query, _QUERIES, _describe_query),
        "Sheets": Listing("Sheets", contents.Sheet, _SHEETS, _describe_sheet),
    }


def _names(row: contents.Column) -> Named:
    parts = (row.schema, row.table, row.column) if row.table else ()
    return Named(table=".".join(quoted(part) for part in parts if part), host=row.server)


def _column(title: str, cell: Callable[[Any], object], width: int, **fit: Any) -> TableColumn[Any]:
    fit.setdefault("most", 60)
    return TableColumn(title, cell, width, sort=lambda row: str(cell(row) or "").casefold(), **fit)


_USAGE = _column("Usage", lambda row: state(row.usage), 7)
_SOURCE = _column("Data source", lambda row: row.datasource, 20, grow=1, drop=2)
_COLUMNS = (
    _column("Table", lambda row: row.table or line("(unknown)", WARNING), 16, grow=2),
    _column("Column", lambda row: row.column or line("(any)", WARNING), 18, grow=2),
    _USAGE,
    _column(
        "How",
        lambda row: line("unresolved", WARNING) if row.unresolved else ", ".join(row.ways),
        22,
        grow=1,
    ),
    _column("Schema", lambda row: row.schema, 12, drop=3),
    _SOURCE,
)
_FIELDS = (
    _column("Field", lambda row: row.label, 20, grow=2, most=44),
    _column("Kind", lambda row: row.kind, 11),
    _USAGE,
    _column("Formula", lambda row: " ".join((row.formula or "").split()), 24, grow=3, most=200),
    _column("Type", lambda row: row.datatype, 8, drop=3),
    _SOURCE,
)
_QUERIES = (
    _column("Query", lambda row: row.name, 18, grow=1),
    _column("Lineage", lambda row: line("unresolved", WARNING) if row.unresolved else "", 10),
    _column("Tables", lambda row: ", ".join(row.tables), 30, grow=3, most=200),
    _SOURCE,
)
_SHEETS = (
    _column("Name", lambda row: row.name, 22, grow=1, most=44),
    _column("Kind", lambda row: "hidden" if row.hidden else row.kind, 9),
    _column("Shows", lambda row: ", ".join(row.shows), 30, grow=3, most=200),
)


def _describe_column(row: contents.Column) -> Content:
    name = ".".join(filter(None, (row.table_label, row.column)))
    return facts(
        Fact("Column", line(f"{name} on {row.server}" if row.server else name)),
        Fact("Unresolved", row.unresolved and line(row.unresolved, WARNING)),
        Fact("Data source", line(" > ".join((*reversed(row.through), row.datasource)))),
        Fact("Used by", ", ".join(row.ways)),
    )


def _describe_field(row: contents.Field) -> list[Paragraph]:
    about = line(f"{row.label}: {row.datatype} {row.kind} of {row.datasource}", "bold")
    return [about, block(row.formula or "")]


def _describe_query(row: contents.Query) -> list[Paragraph]:
    cause = [line(f"Unresolved: {row.unresolved}", WARNING)] if row.unresolved else []
    return [*cause, block(row.sql)]


def _describe_sheet(row: contents.Sheet) -> list[Paragraph]:
    about = facts(Fact("Name", line(row.name)), Fact("Shows", line(", ".join(row.shows))))
    return [*about, *(Fact("Filter", each) for each in row.filters)]
