"""Rows under a cursor. The cost follows what is on screen, not what is in the source."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import ClassVar, Generic

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.strip import Strip

from console.client.events import Topic
from console.client.wire import EngineUnreachableError
from console.errors import TabopsError
from console.ui.kit.canvas import Pane, as_strip, fit, fit_plain, strips, wrap
from console.ui.kit.keys import MOTION_KEYS, Key
from console.ui.kit.live import Follower
from console.ui.kit.rows import (
    GAP,
    ListSource,
    Row,
    RowSource,
    TableColumn,
    View,
    Window,
    share_width,
)
from console.ui.kit.text import ACCENT, BAD, MUTED, block, line

# Rows held above and below those in sight, so that moving rarely waits for the engine.
_MARGIN = 40
_PATIENCE_SECONDS = 5
_CURSOR = Style(reverse=True)
_PLAIN = Style()


async def _wait_for(event: asyncio.Event) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(_PATIENCE_SECONDS):
            await event.wait()


class Grid(Pane, Generic[Row]):
    """The drawing, loading and cursor of a `Table`. The cursor follows its row's id.

    Textual's DataTable takes 14 s to show 100,000 rows.
    """

    KEYS: ClassVar[list[Key]] = MOTION_KEYS
    has_titles = True
    # The least time between two reads that the engine's changes set off.
    pause = 0.5

    def __init__(
        self,
        title: str,
        columns: Sequence[TableColumn[Row]],
        row_id: Callable[[Row], Hashable],
        *,
        load: Callable[[], Awaitable[Sequence[Row]]] | None = None,
        source: RowSource[Row] | None = None,
        topics: Sequence[Topic] = (),
        empty: str = "Nothing here.",
        on_move: Callable[[Row | None], None] = lambda row: None,
    ) -> None:
        """Rows come from `load`, from a paged `source`, or else from `set_rows`.

        `topics` reload them. `on_move` hears when the cursor's row changes in any way.
        """
        super().__init__(title)
        self.columns = columns
        self.row_id = row_id
        self._list = ListSource(columns, row_id)
        self._read_list = load
        self.source = source or self._list.window
        self._is_paged = source is not None
        self.empty = empty
        self.view = View()
        self.cursor = 0
        self.window: Window[Row] | None = None
        self._is_fed = not (load or source)
        self._topics = topics
        self._on_move = on_move
        self._follower: Follower | None = None
        self._error: str | None = None
        self._top = 0
        self._height = 20
        self._reported: Row | None = None
        self._wanted: Hashable | None = None
        self._rewinds = False
        self._is_touched = False
        self._is_fresh = asyncio.Event()
        self._is_fresh.set()
        self._is_free = asyncio.Event()
        self._is_free.set()
        self._widths: tuple[int, list[tuple[TableColumn[Row], int]]] = (0, [])
        self._titles: tuple[View, Strip] | None = None
        self._drawn: dict[Hashable, tuple[Row, object, Strip]] = {}

    def on_mount(self) -> None:
        if not self._is_fed:
            self._is_fresh.clear()
            self._follower = Follower(self, self._load, *self._topics, pause=self.pause)

    @property
    def total(self) -> int:
        return self.window.total if self.window else 0

    @property
    def current(self) -> Row | None:
        return self.window.at(self.cursor) if self.window else None

    def set_rows(self, rows: Sequence[Row]) -> None:
        self._list.rows, self._error = rows, None
        shown = self._list.select(self.view)
        self._accept(Window(shown, 0, len(shown)))

    def reload(self, *, rewind: bool = False, find: Hashable | None = None) -> None:
        """Read the rows again. The cursor goes to the top, or to the id `find`, or stays."""
        self._rewinds, self._wanted = rewind, find
        if self._follower:
            self._is_fresh.clear()
            self._follower.restart()
        elif self._is_fed and self.window:
            self.set_rows(self._list.rows)

    def mark_stale(self) -> None:
        """Read the rows again soon, as when one of `topics` changes."""
        if self._follower:
            self._follower.mark_stale()

    def set_view(self, view: View, *, rewind: bool) -> None:
        self.view = view
        if self._is_paged:
            self.reload(rewind=rewind)
        elif self.window and not self._error:
            self._rewinds = rewind
            self.set_rows(self._list.rows)
        self.redraw()

    async def catch_up(self) -> None:
        """A key typed ahead must act on the rows that the keys before it asked for."""
        self._is_touched = True
        await _wait_for(self._is_fresh)

    async def wait_for_held_keys(self) -> None:
        await _wait_for(self._is_free)

    @contextmanager
    def holding_keys(self) -> Iterator[None]:
        """Keys typed ahead wait for this block."""
        self._is_free.clear()
        try:
            yield
        finally:
            self._is_free.set()

    def move_to(self, index: int) -> None:
        self.cursor = max(0, min(index, self.total - 1))
        self._scroll_to_cursor()
        self._fetch_ahead()
        self._changed()

    def action_step(self, rows: int) -> None:
        self.move_to(self.cursor + rows)

    def action_page(self, pages: int) -> None:
        self._top += pages * self._height
        self.move_to(self.cursor + pages * self._height)

    def action_edge(self, direction: int) -> None:
        self.move_to(self.cursor + direction * self.total)

    def gutter_mark(self, row: Row, index: int) -> str:
        """The character in front of a row."""
        return ">" if index == self.cursor and not self.is_current else " "

    def shows_cursor(self) -> bool:
        return self.is_current

    def empty_message(self) -> str:
        return self.empty

    async def loaded(self) -> None:
        """Called after each read from a paged source."""

    def extent(self) -> tuple[int, int, int]:
        return self._top, self._height, self.total

    def forget(self) -> None:
        self._drawn.clear()
        self._titles = None

    def draw_inside(self, width: int, height: int) -> list[Strip]:
        if self._widths[0] != width:
            self._widths = width, share_width(self.columns, width - 2)
            self.forget()
        if self._height != (rows := max(height - 1 if self.has_titles else height, 1)):
            self._height = rows
            self._scroll_to_cursor()
            self._fetch_ahead()
        if not self.window or not self.total:
            return self._draw_notice(width, height)
        if self._titles is None or self._titles[0] != self.view:
            self._titles = self.view, self._draw_titles(width)
        lines = [self._titles[1]] if self.has_titles else []
        before, self._drawn = self._drawn, {}
        for index in range(self._top, min(self._top + rows, self.total)):
            if (row := self.window.at(index)) is None:
                lines += strips([line(" …", MUTED)], width)
                continue
            look = self.gutter_mark(row, index), index == self.cursor and self.shows_cursor()
            drawn = before.get(row_id := self.row_id(row))
            if not drawn or drawn[:2] != (row, look):
                drawn = row, look, self._draw_row(row, *look, width)
            self._drawn[row_id] = drawn
            lines.append(drawn[2])
        return lines

    def _draw_notice(self, width: int, height: int) -> list[Strip]:
        if self.app.outage and (self._error or not self.window):
            notice = line("Waiting for the engine.", MUTED)
        elif self._error:
            notice = block(self._error, BAD)
        else:
            notice = block(self.empty_message() if self.window else "Loading…", MUTED)
        rows = [line(" ") + row for row in wrap(notice, width - 2)]
        return strips(["", *rows] if height > len(rows) + 1 else rows, width)

    def _draw_titles(self, width: int) -> Strip:
        def title(column: TableColumn[Row]) -> Text:
            if column is not self.view.sort:
                return line(column.title.upper(), MUTED)
            return line(f"{column.title.upper()}{'↓' if self.view.descending else '↑'}", "bold")

        return self._join(" ", title, width)

    def _draw_row(self, row: Row, mark: str, has_cursor: bool, width: int) -> Strip:
        strip = self._join(mark, lambda column: column.cell(row), width)
        return Strip([Segment(strip.text, _CURSOR)], width) if has_cursor else strip

    def _join(self, mark: str, cell: Callable[[TableColumn[Row]], object], width: int) -> Strip:
        """Cells without a style are joined as strings, which is far quicker than as segments."""
        segments, plain = ([], " ") if mark == " " else (fit(line(mark, f"bold {ACCENT}"), 1), "")
        for place, (column, cells) in enumerate(self._widths[1]):
            value, plain = cell(column), plain + (" " * GAP if place else "")
            if isinstance(value, Text):
                segments += [Segment(plain, _PLAIN), *fit(value, cells, right=column.right)]
                plain = ""
            else:
                plain += fit_plain(value, cells, right=column.right)
        spare = width - 1 + GAP - sum(cells + GAP for _, cells in self._widths[1])
        last = Segment(plain + " " * spare, _PLAIN)
        return as_strip([*segments, last], width) if segments else Strip([last], width)

    def _scroll_to_cursor(self) -> None:
        # Half a page at a time sends a tenth of the bytes that scrolling line by line would.
        if not self._top <= self.cursor < self._top + self._height:
            self._top = self.cursor - self._height // 2
        self._top = max(0, min(self._top, self.total - self._height))

    def _fetch_ahead(self) -> None:
        if not (self._follower and self.window and self.total):
            return
        first = max(self._top - _MARGIN // 2, 0)
        last = min(self._top + self._height + _MARGIN // 2, self.total) - 1
        if self.window.at(first) is None or self.window.at(last) is None:
            if self.current is None:
                self._is_fresh.clear()
            self._follower.reload()

    async def _load(self) -> None:
        try:
            if self._read_list:
                self.set_rows(await self._read_list())
            else:
                window, self._error = await self._read_window(), None
                self._accept(window)
                await self.loaded()
        except TabopsError as error:
            # Through an outage the last rows stay, under a banner that says so.
            if not (self.total and isinstance(error, EngineUnreachableError)):
                self._error = str(error)
                self._accept(Window((), 0, 0))
        if self.current is not None or not self.total or self.app.outage:
            self._is_fresh.set()

    async def _read_window(self) -> Window[Row]:
        async def read(top: int) -> Window[Row]:
            limit = self._height + 2 * _MARGIN
            return await self.source(self.view, max(top - _MARGIN, 0), limit, anchor)

        anchor = self._anchor()
        window = await read(0 if self._rewinds else self._top)
        place = window.located
        if place is not None and window.at(place) is None and anchor == self._anchor():
            return await read(place - (self.cursor - self._top))
        return window

    def _anchor(self) -> Hashable | None:
        """The id of the row that the cursor must be on after a read."""
        if self._wanted is not None or self._rewinds or (row := self.current) is None:
            return self._wanted
        # A table that is filling up stays at its top until the operator presses a key.
        return self.row_id(row) if self._is_touched or self.cursor else None

    def _accept(self, window: Window[Row]) -> None:
        anchor = self._anchor()
        if self._rewinds:
            self.cursor = self._top = 0
        places = (i for i, row in enumerate(window.rows) if self.row_id(row) == anchor)
        if anchor is not None and (place := next(places, None)) is not None:
            index = window.offset + place
            # At the very top, new rows come into sight. Elsewhere the row keeps its line.
            self._top += index - self.cursor if self._top else 0
            self.cursor = index
        self.window, self._wanted, self._rewinds = window, None, False
        Grid.move_to(self, self.cursor)
        if self.is_attached:
            self.app.top.redraw_frame()

    def _changed(self) -> None:
        self.redraw()
        if (row := self.current) != self._reported:
            self._reported = row
            self._on_move(row)
