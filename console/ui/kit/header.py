"""The two lines at the top of every page: the way that led here, and the places to go to."""

from functools import lru_cache
from typing import Any

from rich.text import Text
from textual.strip import Strip

from console.client.protocol import Caller
from console.client.today import TodayCount
from console.ui.kit.canvas import Canvas, spread
from console.ui.kit.keys import Key
from console.ui.kit.text import ACCENT, BAD, GOOD, MUTED, PRODUCTION, STRONG, WARNING, joined, line
from console.ui.kit.times import clock

_STEP = " > "
_MORE = ":", "more"


class Header(Canvas):
    def draw(self, width: int, height: int) -> list[Strip]:
        app = self.app
        page: Any = self.screen
        stack = page.app.screen_stack
        way = [s for s in stack[: stack.index(page)] if not s.is_modal] if page in stack else []
        way.append(page)
        state = app.environment(page.environment)
        marks = (state.production, state.read_only) if state else (False, False)
        titles = tuple(each.title for each in way)
        places = tuple(app.places)
        names = [key.label for key in places]
        here = next((each.opened_as for each in reversed(way) if each.opened_as in names), "")
        is_live = not (page.holds_draft or getattr(page.focused, "is_typing", False))
        return [
            _title_line(titles, page.subject, *marks, app.today, app.caller, clock.face(), width),
            _bar(places, here, is_live, width),
        ]


def _count(today: TodayCount | None) -> Text:
    """Zero is an all-clear, so it is shown only when everything has been read."""
    if today is None or not (today.open or today.is_complete):
        return line("Today: unknown", WARNING)
    style = {None: GOOD, "warning": WARNING}.get(today.worst, BAD)
    return line(f"Today: {today.open:,}", style)


@lru_cache(8)
def _title_line(
    titles: tuple[str, ...],
    subject: str,
    is_production: bool,
    is_read_only: bool,
    today: TodayCount | None,
    caller: Caller | None,
    time: str,
    width: int,
) -> Strip:
    marks = joined(
        is_production and line(" PRODUCTION ", PRODUCTION),
        is_read_only and line("read-only", WARNING),
        _count(today),
    )
    brand, who = line("tabops", f"bold {ACCENT}"), caller and f"{caller.name} ({caller.role})"

    def way(first: int) -> Text:
        steps = ["…", *titles[first:-1]] if first else titles[:-1]
        before = line("".join(step + _STEP for step in steps), MUTED)
        return joined(before + line(titles[-1], STRONG), subject)

    # From the fullest form to the barest. The subject and the marks never give way.
    now = line(time, MUTED)
    forms = [
        (joined(brand, way(0)), joined(marks, line(who, MUTED), now)),
        (joined(brand, way(0)), joined(marks, now)),
        *((way(first), joined(marks, now)) for first in range(len(titles))),
        (way(len(titles) - 1), marks),
    ]
    fitting = (form for form in forms if form[0].cell_len + form[1].cell_len + 4 <= width)
    left, right = next(fitting, forms[-1])
    return spread(line(" ") + left, line("  ") + right + line(" "), width)


@lru_cache(8)
def _bar(places: tuple[Key, ...], here: str, is_live: bool, width: int) -> Strip:
    """It is dim while a letter would be typed into a field, or would throw a form away."""

    def tab(key: str, name: str, is_here: bool) -> Text:
        if is_here:
            return line(f" {key} {name} ", f"bold reverse {ACCENT}" if is_live else "dim reverse")
        key_style, style = (f"bold {ACCENT}", "") if is_live else (MUTED, MUTED)
        return line(f" {key}", key_style) + line(f" {name} ", style)

    tabs = {each.label: tab(each.keys, each.label.title(), each.label == here) for each in places}
    while tabs and sum(each.cell_len for each in (*tabs.values(), tab(*_MORE, False))) > width:
        tabs.popitem()
    return spread(joined(*tabs.values(), tab(*_MORE, here not in tabs), by=""), line(""), width)
