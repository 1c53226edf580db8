"""The screen of a `TableSpec`."""

from operator import attrgetter
from typing import Any

from textual.app import ComposeResult

from console.client.insight import Placed
from console.client.tables import TABLES
from console.client.tables.spec import ColumnSpec, TablePage, as_page
from console.ui.kit.reader import Fact, Label, Reader, facts
from console.ui.kit.rows import TableColumn, View, Window
from console.ui.kit.screen import Page
from console.ui.kit.table import Table
from console.ui.kit.text import WARNING, line, state
from console.ui.kit.times import clock
from console.ui.widgets.placed import PlacedTable


class TableScreen(Page):
    """`fields` are those of the call. A subclass adds keys that act on `table.current`."""

    def __init__(self, table: str, **fields: Any) -> None:
        super().__init__()
        self.spec = spec = TABLES[table]
        self.title, self.subject = spec.title, " ".join(map(str, fields.values()))
        self.fields = fields
        self._notes = Label()
        self._details = Reader("Details", classes="brief")
        kind: type[Table[Any]] = PlacedTable if issubclass(spec.row_type, Placed) else Table
        self.table = kind(
            spec.title,
            [_column(column) for column in spec.columns],
            attrgetter(spec.id_field),
            load=None if spec.is_paged else self._read,
            source=self._read_page if spec.is_paged else None,
            topics=spec.topics,
            on_move=lambda row: self._details.show(self.describe(row) if row else "", rewind=True),
        ).with_export(table, spec.fields)

    def body(self) -> ComposeResult:
        yield self.table
        yield self._notes
        yield self._details

    def describe(self, row: Any) -> list[Fact]:
        return facts(*(Fact(column.title, column.cell(row)) for column in self.table.columns))

    async def _read(self) -> list[Any]:
        return (await self._ask()).rows

    async def _read_page(self, view: View, offset: int, limit: int, locate: Any) -> Window[Any]:
        sort = {"sort": view.sort.title.lower(), "descending": view.descending} if view.sort else {}
        page = await self._ask(offset=offset, limit=limit, text=view.text, **sort)
        return Window(page.rows, offset, page.total)

    async def _ask(self, **view: Any) -> TablePage[Any]:
        page = as_page(await self.call(self.spec.call(**self.fields | view)))
        self._notes.show([line(f" {note}", WARNING) for note in page.notes])
        # A note may say that the answer is unknown, which the words for "none" would contradict.
        self.table.empty = "" if page.notes else self.spec.empty
        return page


def _column(spec: ColumnSpec) -> TableColumn[Any]:
    def cell(row: object) -> object:
        if spec.kind == "time":
            return clock.minute(spec.value(row))
        return state(spec.value(row)) if spec.kind == "state" else spec.text(row)

    def order(row: object) -> tuple[bool, Any]:
        return spec.value(row) is None, spec.value(row)

    fit = spec.width, spec.grow, spec.most, spec.drop
    return TableColumn(spec.title, cell, *fit, spec.kind == "count", order if spec.sort else None)
