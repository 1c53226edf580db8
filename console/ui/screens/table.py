"""The screen of a `TableSpec`."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any, ClassVar

import msgspec
from rich.text import Text
from textual.app import ComposeResult
from textual.geometry import Size
from textual.strip import Strip
from textual.widget import Widget

from console.client.insight import Placed
from console.client.table_page import TablePage
from console.client.tables import TABLES
from console.client.tables.spec import ColumnSpec, Named, TableOption, as_page
from console.errors import InputError, TabopsError
from console.ui.kit.canvas import strips, wrap
from console.ui.kit.dialogs import Notice, Prompt, ask
from console.ui.kit.keys import Key
from console.ui.kit.reader import Fact, Label, Reader, facts
from console.ui.kit.rows import TableColumn, View, Window
from console.ui.kit.screen import Page
from console.ui.kit.split import Split
from console.ui.kit.text import MUTED, STRONG, WARNING, line, state
from console.ui.kit.times import clock
from console.ui.widgets.links import LinkedTable
from console.ui.widgets.placed import PlacedTable

_LINES_PER_NOTE = 6
# A column that grows this much holds sentences.
_LONG = 3


class TableScreen(Page):
    """`fields` are those of the call. A subclass adds keys that act on `table.current`."""

    KEYS: ClassVar[list[Key]] = [
        Key("enter", "open_row", "Open what this row names", "open"),
        Key("", "notes", "Read the notes under the table in full", "notes", common=True),
    ]

    def __init__(self, table: str, **fields: Any) -> None:
        super().__init__()
        self.spec = spec = TABLES[table]
        self.title, self.subject = spec.title, " ".join(map(str, fields.values()))
        self.fields = fields
        # What the answer is about, by name even where the fields give an id.
        self.about = ""
        self.own_keys = [
            Key(each.key, "narrow", each.help, each.label, arguments=(each,))
            for each in spec.options
        ]
        self._notes = Notes()
        self._details = Reader("Details", classes="brief")
        is_placed = issubclass(spec.row_type, Placed)
        kind: type[LinkedTable[Any]] = PlacedTable if is_placed else LinkedTable
        self.table = kind(
            spec.title,
            [_column(column) for column in spec.columns],
            attrgetter(spec.id_field),
            load=None if spec.is_paged else self._read,
            source=self._read_page if spec.is_paged else None,
            topics=spec.topics,
            on_move=self.show_row,
        ).with_export(table, spec.fields)
        self.table.filter_keys = getattr(spec.call, "filter_keys", ()) if spec.is_paged else None
        self.table.with_names(self._names)

    def body(self) -> ComposeResult:
        yield Split(self.table, self.detail())
        yield self._notes

    def offers(self, action: str) -> bool:
        if action == "notes":
            return bool(self._notes.lines)
        return action != "open_row" or self.table.offers("asset") or self.table.offers("owner")

    async def action_open_row(self) -> None:
        if self.table.offers("asset"):
            await self.table.action_asset()
        else:
            self.table.action_owner()

    def action_notes(self) -> None:
        self.app.push_screen(Notice("Notes", self._notes.lines))

    def _names(self, row: Any) -> Named:
        named = self.spec.names(row) if self.spec.names else Named()
        return named._replace(at=self.fields.get("at"))

    def detail(self) -> Widget:
        return self._details

    def show_row(self, row: Any) -> None:
        self._details.show(self.describe(row) if row else "", rewind=True)

    def describe(self, row: Any) -> list[Fact]:
        columns = list(self.table.columns)
        if not self.has_class("-wide"):
            # Few lines are in sight, so they go to what a narrow table cuts or leaves out.
            columns.sort(
                key=lambda each: (
                    each.title not in self.spec.details,
                    each.grow < _LONG,
                    not each.drop,
                )
            )
        return facts(*(Fact(column.title, column.cell(row)) for column in columns))

    async def action_narrow(self, option: TableOption) -> None:
        """A field that is unset by default is unset again by the same key."""
        field = next(f for f in msgspec.structs.fields(self.spec.call) if f.name == option.field)
        prompt = Prompt(option.help, option.label.title(), hint=option.hint)
        if not field.default and option.field in self.fields:
            del self.fields[option.field]
        elif value := await ask(self.app, prompt) if option.hint else True:
            try:
                self.fields[option.field] = msgspec.convert(value, field.type, strict=False)
            except msgspec.ValidationError:
                raise InputError(f"{value!r} does not fit {option.label}. {option.hint}.") from None
        self.table.reload(rewind=True)

    async def _read(self) -> list[Any]:
        return (await self._ask()).rows

    async def _read_page(self, view: View, offset: int, limit: int, locate: Any) -> Window[Any]:
        sort = {"sort": view.sort.title.lower(), "descending": view.descending} if view.sort else {}
        page = await self._ask(offset=offset, limit=limit, text=view.text, **sort)
        return Window(page.rows, offset, page.total)

    async def _ask(self, **view: Any) -> TablePage[Any]:
        try:
            page = as_page(await self.call(self.spec.call(**self.fields | view)))
        except TabopsError:
            # The notes are about the last answer.
            self._notes.tell(())
            raise
        lines = ((page.notes, WARNING), (page.remarks, MUTED))
        self._notes.tell(
            [line(clock.in_sentence(text), style) for texts, style in lines for text in texts]
        )
        self.about = page.subject
        if self.spec.options:
            chosen = ((each.label, self.fields.get(each.field)) for each in self.spec.options)
            shown = (
                name if value is True else f"{name} {value}" for name, value in chosen if value
            )
            about = page.subject or self.fields.get("user") or self.fields.get("asset")
            self.subject = ", ".join(filter(None, (about, *shown)))
            self.redraw_frame()
        # A note may say that the answer is unknown, which the words for "none" would contradict.
        self.table.empty = "" if page.notes else self.spec.empty
        return page


class Notes(Label):
    """What the engine says about its answer, in few enough lines to leave the table room."""

    lines: Sequence[Text] = ()

    def tell(self, lines: Sequence[Text]) -> None:
        self.lines = lines
        self.show(lines)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._fitted(width))

    def draw(self, width: int, height: int) -> list[Strip]:
        return strips((line(" ") + row for row in self._fitted(width)), width)

    def _fitted(self, width: int) -> list[Text]:
        most = max(self.app.size.height // _LINES_PER_NOTE, 2)
        rows = [row for note in self.lines for row in wrap(note, width - 2)]
        if len(rows) <= most:
            return rows
        return [*rows[: most - 1], line("There is more: type :notes to read it all.", STRONG)]


def _column(spec: ColumnSpec) -> TableColumn[Any]:
    def cell(row: object) -> object:
        if spec.kind == "time":
            return clock.minute(spec.value(row))
        return state(spec.value(row)) if spec.kind == "state" else spec.text(row)

    def order(row: object) -> tuple[bool, Any]:
        return spec.value(row) is None, spec.value(row)

    fit = spec.width, spec.grow, spec.most, spec.drop
    return TableColumn(spec.title, cell, *fit, spec.kind == "count", order if spec.sort else None)
