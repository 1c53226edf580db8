"""The table of every screen: a grid with a filter, sorting, marks, copy and export."""

from collections.abc import Callable, Collection, Hashable, Sequence
from typing import Any, ClassVar, Self

from rich.text import Text
from textual.strip import Strip

from console.errors import InputError
from console.filters import parse_filter, unknown_key_note
from console.text import plain_line
from console.ui.kit.canvas import strips, wrap
from console.ui.kit.exporting import ReadRows, export
from console.ui.kit.grid import Grid
from console.ui.kit.keys import Key
from console.ui.kit.rows import Row, View, cells_of
from console.ui.kit.text import ACCENT, MUTED, WARNING, joined, line

_EXPORT_PAGE = 5000
# Asking the source about more marks than this on every change would slow a pull.
_MOST_MARKS_RECOUNTED = 2000
_EDITING = {"erase", "erase_word", "erase_all", "keep_filter"}
_MARKING = {"mark", "mark_range", "mark_all"}


class Table(Grid[Row]):
    """Enter is left to the screen, which reads `current` or `selected_ids()`."""

    KEYS: ClassVar[list[Key]] = [
        Key("enter", "keep_filter", "While typing a filter: keep it", "keep", movement=True),
        Key("backspace", "erase", "Erase a character of the filter", movement=True),
        Key("ctrl+w", "erase_word", "Erase a word of the filter", movement=True),
        Key("ctrl+u", "erase_all", "Erase the filter", movement=True),
        Key("escape", "clear", "Clear the range, then the filter, then the marks", "clear"),
        Key("/", "filter", "Filter; a leading ! inverts", "filter", common=True),
        Key("space", "mark", "Mark or unmark this row", "mark", common=True),
        Key("v", "mark_range", "Start or end a range of marks"),
        Key("*", "mark_all", "Mark all that match; again to clear"),
        Key("s", "sort", "Sort by the next column"),
        Key("S", "reverse", "Reverse the sort"),
        Key("y", "copy", "Copy this row"),
        Key("e", "export", "Export this view to CSV or JSON", "export", common=True),
    ]

    is_typing = False
    has_filter = True
    # What may stand before a colon in the filter. Unset, it is the titles of the columns.
    filter_keys: Collection[str] | None = None
    hidden_marks = 0
    _filter_note = ""
    _marks: set[Hashable] | None = None
    _range_start: Hashable | None = None
    _range_index = 0
    _is_counted = False
    _copy: Callable[[Row], str] | None = None
    _export: tuple[str, Sequence[str], ReadRows] | None = None

    def with_marks(self) -> Self:
        self._marks = set()
        return self

    def with_copy(self, text: Callable[[Row], str]) -> Self:
        """What `y` copies. Without this it copies the row's cells."""
        self._copy = text
        return self

    def with_export(self, name: str, columns: Sequence[str], read: ReadRows | None = None) -> Self:
        """Export these fields of the rows, or of what `read` gives, instead of the cells."""
        self._export = name, columns, read or self._all_rows
        return self

    async def all_ids(self) -> Sequence[Hashable]:
        """The id of every row in the view, in order."""
        return [self.row_id(row) for row in await self._all_rows()]

    async def count_hidden(self, marks: set[Any]) -> int:
        """How many marks the view hides. A table with both marks and a filter overrides it."""
        return 0

    @property
    def marks(self) -> set[Hashable]:
        return set() if self._marks is None else self._marks

    async def selected_ids(self) -> list[Any]:
        """The marks, with any open range, else the cursor's row."""
        await self._close_range()
        if self.marks:
            return list(self.marks)
        return [] if (row := self.current) is None else [self.row_id(row)]

    def clear_marks(self) -> None:
        self.marks.clear()
        self.hidden_marks = 0
        self.redraw()

    def set_filter(self, text: str) -> None:
        try:
            parse_filter(text, keys := self._keys_of_filter())
        except InputError as error:
            self.app.complain(str(error))
            return
        self._range_start, self._filter_note = None, unknown_key_note(text, keys)
        self.set_view(self.view._replace(text=text), rewind=bool(text))

    def offers(self, action: str) -> bool:
        if action in _EDITING:
            return self.is_typing
        if action in _MARKING:
            return self._marks is not None
        if action in ("sort", "reverse"):
            return any(column.sort for column in self.columns)
        if action == "clear":
            return bool(self.is_typing or self.view.text or self.marks or self._has_range)
        return action != "filter" or self.has_filter

    @property
    def takes_any_key(self) -> bool:
        return self.is_typing and bool(self.view.text)

    def type_text(self, text: str) -> bool:
        if not self.is_typing or (text == "?" and not self.takes_any_key):
            return False
        self.set_filter(self.view.text + plain_line(" ".join(text.splitlines())))
        return True

    def action_filter(self) -> None:
        self.is_typing = True
        self.redraw()

    def action_keep_filter(self) -> None:
        self.is_typing = False
        self.redraw()

    def action_erase(self) -> None:
        self.set_filter(self.view.text[:-1])

    def action_erase_word(self) -> None:
        self.set_filter("".join(self.view.text.rstrip().rpartition(" ")[:2]))

    def action_erase_all(self) -> None:
        self.set_filter("")

    def on_blur(self) -> None:
        if self.screen.focused is not self:
            self.is_typing = False
            self.redraw()

    def action_clear(self) -> None:
        if self._has_range:
            self._range_start = None
        elif self.is_typing or self.view.text:
            self.is_typing = False
            self.set_filter("")
        else:
            self.clear_marks()
        self.redraw()

    def action_sort(self) -> None:
        sortable = [column for column in self.columns if column.sort]
        after = sortable.index(self.view.sort) + 1 if self.view.sort in sortable else 0
        self._sort(self.view._replace(sort=sortable[after % len(sortable)], descending=False))

    def action_reverse(self) -> None:
        column = self.view.sort or next(column for column in self.columns if column.sort)
        self._sort(self.view._replace(sort=column, descending=not self.view.descending))

    def action_mark(self) -> None:
        if (row := self.current) is not None:
            self.marks.symmetric_difference_update({self.row_id(row)})
            self.action_step(1)

    async def action_mark_range(self) -> None:
        if self._has_range:
            await self._close_range()
        elif (row := self.current) is not None:
            self._range_start, self._range_index = self.row_id(row), self.cursor
        self.redraw()

    async def action_mark_all(self) -> None:
        with self.holding_keys():
            ids = await self.all_ids()
        if self.marks.issuperset(ids):
            self.clear_marks()
        else:
            self.marks.update(ids)
        self.redraw()

    def action_copy(self) -> None:
        if (row := self.current) is None:
            self.app.complain("There is no row to copy.")
        elif self._copy:
            self.app.copy(self._copy(row))
        else:
            self.app.copy("\t".join(cells_of(row, self.columns).values()))

    async def action_export(self) -> None:
        name = "-".join((self.app.top.title or "rows").lower().split())
        titles = [column.title.lower() for column in self.columns]
        await export(self.app, *(self._export or (name, titles, self._all_cells)))

    def gutter_mark(self, row: Row, index: int) -> str:
        first, last = sorted((self._range_index, self.cursor))
        if self.row_id(row) in self.marks or (self._has_range and first <= index <= last):
            return "*"
        return super().gutter_mark(row, index)

    def empty_message(self) -> str:
        return "Nothing matches. Press Esc to clear the filter." if self.view.text else self.empty

    def draw_inside(self, width: int, height: int) -> list[Strip]:
        if not self._filter_note:
            return super().draw_inside(width, height)
        rows = wrap(line(self._filter_note, WARNING), width - 2)[: max(height - 1, 1)]
        note = strips((line(" ") + row for row in rows), width)
        return note + super().draw_inside(width, height - len(note))

    def top_note(self) -> Text:
        place = f"{self.cursor + 1:,} of {self.total:,}" if self.total else ""
        return line(place, MUTED)

    def bottom_notes(self) -> tuple[Text, Text]:
        text = line(f"/{self.view.text}", WARNING) if self.view.text or self.is_typing else line("")
        if self.is_typing:
            # The end, where the typing is, stays in sight.
            text = text[-max(self.size.width // 2 - 6, 8) :] + line(" ", "reverse")
        marks = joined(
            self._has_range and line("range: v ends it", ACCENT),
            self.marks and line(f"{len(self.marks):,} marked", ACCENT),
            self.hidden_marks and line(f"{self.hidden_marks:,} hidden", WARNING),
            by=", ",
        )
        return text, marks

    def reload(self, *, rewind: bool = False, find: Hashable | None = None) -> None:
        self._is_counted = False
        super().reload(rewind=rewind, find=find)

    async def loaded(self) -> None:
        marks = self.marks
        if marks and (len(marks) <= _MOST_MARKS_RECOUNTED or not self._is_counted):
            hidden = await self.count_hidden(set(marks))
            # The marks may have been cleared while the engine counted.
            self.hidden_marks = hidden if marks else 0
            self._is_counted = True
            self.redraw()

    def _keys_of_filter(self) -> Collection[str]:
        if self.filter_keys is None:
            return [column.title.lower() for column in self.columns]
        return self.filter_keys

    @property
    def _has_range(self) -> bool:
        return self._range_start is not None

    async def _close_range(self) -> None:
        start, self._range_start = self._range_start, None
        if start is None or (row := self.current) is None:
            return
        with self.holding_keys():
            ids = await self.all_ids()
        ends = [ids.index(end) for end in (start, self.row_id(row)) if end in ids]
        if ends:
            self.marks.update(ids[min(ends) : max(ends) + 1])

    def _sort(self, view: View) -> None:
        self._range_start = None
        self.set_view(view, rewind=True)
        if view.sort and view.sort not in (column for column, _ in self._widths[1]):
            order = ", descending" if view.descending else ""
            self.app.say(f"Sorted by {view.sort.title.lower()}{order}.")

    async def _all_cells(self) -> list[dict[str, str]]:
        return [cells_of(row, self.columns) for row in await self._all_rows()]

    async def _all_rows(self) -> Sequence[Row]:
        view = self.view
        window = await self.source(view, 0, _EXPORT_PAGE, None)
        if len(window.rows) >= window.total:
            return window.rows
        # Rows can shift between two reads, and the id keeps each from being listed twice.
        rows = {self.row_id(row): row for row in window.rows}
        while window.rows and (offset := window.offset + len(window.rows)) < window.total:
            window = await self.source(view, offset, _EXPORT_PAGE, None)
            rows.update((self.row_id(row), row) for row in window.rows)
        return list(rows.values())
