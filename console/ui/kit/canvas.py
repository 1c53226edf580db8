"""Widgets that draw their own lines, and send the terminal only those that changed."""

from collections.abc import Iterable
from functools import lru_cache

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.color import TRANSPARENT
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from console.text import plain_line
from console.ui.kit.host import Host
from console.ui.kit.text import ACCENT, MUTED, line

_CONSOLE = Console(color_system=None, width=1000)
_PLAIN = Style()


def fit(value: object, width: int, *, right: bool = False) -> list[Segment]:
    """Exactly `width` cells, ending in an ellipsis if cut. Anything but Text is made safe."""
    if width <= 0:
        return []
    if not isinstance(value, Text):
        return [Segment(fit_plain(value, width, right=right), _PLAIN)]
    if value.cell_len > width:
        value = value.copy()
        value.truncate(width, overflow="ellipsis")
    padding = Segment(" " * (width - value.cell_len), _PLAIN)
    return [padding, *_segments(value)] if right else [*_segments(value), padding]


def fit_plain(value: object, width: int, *, right: bool = False) -> str:
    """Like `fit`, for what has no style."""
    text = "" if value is None else plain_line(str(value))
    spare = width - (len(text) if text.isascii() else cell_len(text))
    if spare < 0:
        return set_cell_size(text, width - 1) + "…"
    return " " * spare + text if right else text + " " * spare


def _segments(text: Text) -> list[Segment]:
    """Rich's own rendering, which is ten times slower, is kept for styles that overlap."""
    plain, segments, done = text.plain, [], 0
    base = _style(text.style)
    for start, end, style in text.spans:
        if start < done:
            return [Segment(part.text, base + part.style) for part in text.render(_CONSOLE)]
        if start > done:
            segments.append(Segment(plain[done:start], base))
        segments.append(Segment(plain[start:end], base + _style(style)))
        done = end
    return [*segments, Segment(plain[done:], base)]


def _style(style: str | Style) -> Style:
    return Style.parse(style) if isinstance(style, str) else style


def spread(left: Text, right: Text, width: int) -> Strip:
    """One line with `left` and `right` at its ends. `left` is cut first."""
    right_width = min(right.cell_len, width)
    return as_strip([*fit(left, width - right_width), *fit(right, right_width)], width)


def wrap(text: Text, width: int) -> list[Text]:
    return list(text.wrap(_CONSOLE, max(width, 1), overflow="fold"))


def strips(lines: Iterable[object], width: int) -> list[Strip]:
    return [as_strip(fit(text, width), width) for text in lines]


def as_strip(segments: Iterable[Segment], width: int) -> Strip:
    """Each segment costs the terminal two escape codes, so neighbours of one style are joined."""
    return Strip(Segment.simplify(part for part in segments if part.text), width)


class Canvas(Widget):
    """Implement `draw`, and call `redraw` when anything that it shows may have changed."""

    app: Host  # type: ignore[assignment]
    _lines: list[Strip] | None = None
    _drawn_size = (0, 0)

    def draw(self, width: int, height: int) -> list[Strip]:
        raise NotImplementedError

    def forget(self) -> None:
        """Drop whatever `draw` keeps between calls."""

    def redraw(self, *, afresh: bool = False) -> None:
        if afresh:
            self.forget()
        if self._lines is None or not self.is_attached:
            return
        before, after = self._lines, self._draw_all(*self._drawn_size)
        self._lines = after
        changed = [
            region
            for y, (old, new) in enumerate(zip(before, after, strict=True))
            if (region := _difference(old, new, y))
        ]
        if changed:
            self.refresh(*changed)

    def watch_has_focus(self, _has_focus: bool) -> None:
        # Textual would restyle and repaint the whole widget.
        self.redraw()

    def render_lines(self, crop: Region) -> list[Strip]:
        if self.styles.padding.width or self.styles.padding.height:
            return super().render_lines(crop)
        # With no padding to add, Textual's pass over the styles of each line is only a cost.
        drawn = self._current_lines()[crop.y : crop.bottom]
        lines = [strip.crop(*crop.column_span) for strip in drawn]
        for look in self.get_line_filters():
            lines = [strip.apply_filter(look, TRANSPARENT) for strip in lines]
        return lines

    def render_line(self, y: int) -> Strip:
        lines = self._current_lines()
        return lines[y] if y < len(lines) else Strip.blank(self.size.width, _PLAIN)

    def _current_lines(self) -> list[Strip]:
        size = self.size
        if self._lines is None or self._drawn_size != size:
            self._drawn_size = size
            self._lines = self._draw_all(*size)
        return self._lines

    def _draw_all(self, width: int, height: int) -> list[Strip]:
        lines = self.draw(width, height)[:height] if width > 4 else []
        return lines + [Strip.blank(width, _PLAIN)] * (height - len(lines))


def _difference(old: Strip, new: Strip, y: int) -> Region | None:
    """The part of a line between its first and its last changed segment."""
    if old is new or old == new:
        return None
    before, after = list(old), list(new)
    start = _shared_cells(before, after)
    end = new.cell_length - _shared_cells(before[::-1], after[::-1])
    return Region(start, y, end - start, 1) if start < end else Region(0, y, new.cell_length, 1)


def _shared_cells(before: list[Segment], after: list[Segment]) -> int:
    cells = 0
    for old, new in zip(before, after, strict=False):
        if old != new:
            break
        cells += new.cell_length
    return cells


@lru_cache(64)
def _rule(text: str, style: str) -> Segment:
    return Segment(text, Style.parse(style))


class Pane(Canvas, can_focus=True):
    """A canvas in a box, with notes in its edges and a scroll bar in its right side.

    Textual's own border repaints the whole widget whenever its title changes.
    """

    def __init__(self, title: str, *, classes: str | None = None) -> None:
        super().__init__(classes=classes)
        self.heading = title
        self._boxed: dict[tuple[int, Segment, Segment], tuple[Strip, Strip]] = {}

    def draw_inside(self, width: int, height: int) -> list[Strip]:
        raise NotImplementedError

    def top_note(self) -> Text:
        return line("")

    def bottom_notes(self) -> tuple[Text, Text]:
        return line(""), line("")

    def extent(self) -> tuple[int, int, int]:
        """The first line in view, how many fit, and how many there are."""
        return 0, 0, 0

    @property
    def is_current(self) -> bool:
        return self.screen.focused is self

    def draw(self, width: int, height: int) -> list[Strip]:
        edge = ACCENT if self.is_current else MUTED
        inner, rows = width - 2, max(height - 2, 0)
        body = self.draw_inside(inner, rows)[:rows]
        body += [Strip.blank(inner, _PLAIN)] * (rows - len(body))
        side, thumb, span = _rule("│", edge), _rule("█", edge), self._thumb(rows)
        title = line(f" {self.heading} ", f"bold reverse {ACCENT}" if self.is_current else "bold")
        left, right = self.bottom_notes()
        return [
            _edge("┌┐", title if self.heading else line(""), _padded(self.top_note()), width, edge),
            *self._box(body, side, [thumb if y in span else side for y in range(rows)]),
            _edge("└┘", _padded(left), _padded(right), width, edge),
        ]

    def _box(self, body: list[Strip], left: Segment, rights: list[Segment]) -> list[Strip]:
        """A line that was there before stays the same object, which is quick to compare."""
        before, self._boxed, lines = self._boxed, {}, []
        for strip, right in zip(body, rights, strict=True):
            key = id(strip), left, right
            pair = before.get(key) or (strip, Strip([left, *strip, right], strip.cell_length + 2))
            self._boxed[key] = pair
            lines.append(pair[1])
        return lines

    def _thumb(self, rows: int) -> range:
        first, shown, total = self.extent()
        if total <= shown or not shown:
            return range(0)
        size = max(1, rows * shown // total)
        start = round((rows - size) * min(first / (total - shown), 1))
        return range(start, start + size)


def _padded(note: Text) -> Text:
    return Text.assemble(" ", note, " ") if note else note


def _edge(corners: str, left: Text, right: Text, width: int, style: str) -> Strip:
    room = width - 4
    left_width = min(left.cell_len, max(room - right.cell_len, room // 2))
    right_width = min(right.cell_len, room - left_width)
    segments = [
        _rule(f"{corners[0]}─", style),
        *fit(left, left_width),
        _rule("─" * (room - left_width - right_width), style),
        *fit(right, right_width),
        _rule(f"─{corners[1]}", style),
    ]
    return as_strip(segments, width)
