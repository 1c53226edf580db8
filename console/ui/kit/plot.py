"""Small column plots. They use only the blocks of PuTTY's fonts, and no colour carries meaning."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from rich.text import Text
from textual.strip import Strip

from console.ui.kit.canvas import Pane, as_strip, fit
from console.ui.kit.text import ACCENT, BAD, MUTED, STRONG, joined, line

_LEAST_WIDTH, _LEAST_HEIGHT = 24, 6
_MOST_ACROSS = 3
_WIDEST_COLUMN = 3


class Point(NamedTuple):
    # None where it is not known.
    value: float | None
    has_failed: bool = False


class Series(NamedTuple):
    title: str
    # The oldest first.
    points: Sequence[Point]
    in_words: Callable[[float], str]


def plot(series: Series, width: int, height: int) -> list[Text]:
    """A title, columns from zero to the largest value, and an axis that marks the failures.

    The latest points that fit are drawn.
    """
    rows = max(height - 2, 1)
    if not series.points:
        return [line(series.title, STRONG), line("nothing yet", MUTED)]
    margin = max(len(series.in_words(each.value or 0)) for each in series.points[-width:])
    room = max(width - margin - 1, 1)
    points = series.points[-room:]
    top = max(each.value or 0 for each in points)
    step = min(room // len(points), _WIDEST_COLUMN)

    def across(marks: list[str], gap: str) -> Text:
        text = Text(end="")
        for point, mark in zip(points, marks, strict=True):
            style = MUTED if mark == "─" else BAD if point.has_failed else ACCENT
            text.append(mark * max(step - 1, 1), style)
            text.append(gap if step > 1 else "", MUTED)
        return text

    # Any value above zero gets at least half a cell.
    halves = [max(1, round(2 * rows * p.value / top)) if p.value else 0 for p in points]
    latest = points[-1].value
    last = "unknown" if latest is None else series.in_words(latest)
    lines = [line(series.title, STRONG) + line(f": {last}")]
    for row in reversed(range(rows)):
        label = series.in_words(top) if row == rows - 1 else ""
        blocks = [" ▄█"[max(0, min(each - 2 * row, 2))] for each in halves]
        lines.append(line(f"{label:>{margin}}│", MUTED) + across(blocks, " "))
    marks = ["x" if p.has_failed else "?" if p.value is None else "─" for p in points]
    return [*lines, line(f"{0:>{margin}}└", MUTED) + across(marks, "─")]


class Plots(Pane, can_focus=False):
    """As many plots as fit, starting with the first."""

    def __init__(self, title: str) -> None:
        super().__init__(title)
        self._series: Sequence[Series] = ()

    def show(self, series: Sequence[Series]) -> None:
        self._series = series
        self.redraw()

    def bottom_notes(self) -> tuple[Text, Text]:
        points = [point for each in self._series for point in each.points]
        notes = joined(
            points and "latest last",
            any(each.has_failed for each in points) and "x failed",
            any(each.value is None and not each.has_failed for each in points) and "? unknown",
            by=", ",
        )
        return line(""), line(notes.plain, MUTED)

    def draw_inside(self, width: int, height: int) -> list[Strip]:
        across = max(min(len(self._series), width // _LEAST_WIDTH, _MOST_ACROSS), 1)
        bands = max(min(height // _LEAST_HEIGHT, -(-len(self._series) // across)), 1)
        each_width, each_height, lines = width // across, height // bands, []
        for first in range(0, across * bands, across):
            band = self._series[first : first + across]
            plots = [plot(each, each_width - 2, each_height) for each in band]
            for y in range(each_height):
                texts = (line(" ") + each[y] if y < len(each) else "" for each in plots)
                cells = [cell for text in texts for cell in fit(text, each_width)]
                lines.append(as_strip([*cells, *fit("", width - each_width * len(band))], width))
        return lines
