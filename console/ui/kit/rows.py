"""Where a table's rows come from, and how its columns share the width."""

from collections.abc import Awaitable, Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

from console.filters import parse_filter

Row = TypeVar("Row")

GAP = 2


@dataclass(frozen=True)
class TableColumn(Generic[Row]):
    title: str
    # Gives a Text made by `console.ui.kit.text`, or any other value, which is made safe.
    cell: Callable[[Row], object]
    # The least width. Spare room is shared out by `grow`, up to `most`. A column of no width
    # is never drawn, but a filter can name it.
    width: int
    grow: int = 0
    most: int = 1000
    # When the pane is narrow, the highest number goes first. 0 always stays.
    drop: int = 0
    right: bool = False
    # Makes it sortable: a key function for a list, or whatever name a paged source knows.
    sort: Callable[[Row], Any] | str | None = None


def share_width(
    columns: Sequence[TableColumn[Row]], width: int
) -> list[tuple[TableColumn[Row], int]]:
    kept = [column for column in columns if column.width]

    def spare(widths: list[int]) -> int:
        return width - sum(widths) - GAP * (len(widths) - 1)

    while spare([c.width for c in kept]) < 0 and any(column.drop for column in kept):
        kept.remove(max(reversed(kept), key=lambda column: column.drop))
    widths = [column.width for column in kept]
    while spare(widths) < 0 and max(widths) > 1:
        widths[widths.index(max(widths))] -= 1
    for _ in range(spare(widths)):
        growing = [i for i, c in enumerate(kept) if c.grow and widths[i] < c.most]
        if growing:
            widths[min(growing, key=lambda i: (widths[i] - kept[i].width) / kept[i].grow)] += 1
    return list(zip(kept, widths, strict=True))


class View(NamedTuple):
    """The operator's filter and sort."""

    text: str = ""
    sort: TableColumn[Any] | None = None
    descending: bool = False


@dataclass
class Window(Generic[Row]):
    """Some rows of a view, starting at `offset`."""

    rows: Sequence[Row]
    offset: int
    total: int
    # Where the row that was asked for stands in the view.
    located: int | None = None

    def at(self, index: int) -> Row | None:
        place = index - self.offset
        return self.rows[place] if 0 <= place < len(self.rows) else None


# Gives at least `limit` rows of a view from `offset`. Its last argument is a row's id to locate.
RowSource = Callable[[View, int, int, Any], Awaitable[Window[Row]]]


class ListSource(Generic[Row]):
    """Rows that fit in memory. It filters on the text of the cells, and sorts by itself."""

    def __init__(
        self, columns: Sequence[TableColumn[Row]], row_id: Callable[[Row], Hashable]
    ) -> None:
        self.rows: Sequence[Row] = ()
        self._columns = columns
        self._row_id = row_id
        self._texts: dict[Hashable, tuple[Row, dict[str, str]]] = {}

    def select(self, view: View) -> Sequence[Row]:
        rows = self.rows
        typed = parse_filter(view.text, {column.title.lower() for column in self._columns})
        if typed.terms:
            self._texts = {self._row_id(row): self._text_of(row) for row in rows}
            rows = [row for row in rows if typed.matches(self._texts[self._row_id(row)][1])]
        if view.sort and callable(view.sort.sort):
            rows = sorted(rows, key=view.sort.sort, reverse=view.descending)
        return rows

    async def window(self, view: View, offset: int, limit: int, locate: Any) -> Window[Row]:
        rows = self.select(view)
        return Window(rows, 0, len(rows))

    def _text_of(self, row: Row) -> tuple[Row, dict[str, str]]:
        """A row's text is kept, so that each key typed in the filter need not draw it again."""
        known = self._texts.get(self._row_id(row))
        if known and known[0] is row:
            return known
        return row, {title: text.casefold() for title, text in cells_of(row, self._columns).items()}


def cells_of(row: Row, columns: Sequence[TableColumn[Row]]) -> dict[str, str]:
    """A row's text, by the titles of its columns in lower case."""
    cells = ((column.title.lower(), column.cell(row)) for column in columns)
    return {title: "" if cell is None else str(cell) for title, cell in cells}
