"""The header, the banner and the footer."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from rich.text import Text
from textual.strip import Strip
from textual.timer import Timer

from console.client.protocol import Caller
from console.ui.kit.canvas import Canvas, spread, strips, wrap
from console.ui.kit.keys import BoundKey, active_keys
from console.ui.kit.text import ACCENT, BAD, MUTED, PRODUCTION, STRONG, WARNING, block, joined, line
from console.ui.kit.times import clock

_FIRST_KEYS = {"Esc": 0, "Enter": 1}
_MESSAGE_SECONDS = 6
_MOST_MESSAGE_LINES = 6
_MOST_BANNER_LINES = 3


class Header(Canvas):
    def __init__(self, about: Callable[[], tuple[str | None, str, str | None]]) -> None:
        """`about` gives the screen's title, subject and environment."""
        super().__init__()
        self._about = about

    def draw(self, width: int, height: int) -> list[Strip]:
        title, subject, environment = self._about()
        state = self.app.environment(environment)
        marks = (state.production, state.read_only) if state else (False, False)
        return [_title_line(title, subject, *marks, self.app.caller, clock.face(), width)]


@lru_cache(8)
def _title_line(
    title: str | None,
    subject: str,
    is_production: bool,
    is_read_only: bool,
    caller: Caller | None,
    time: str,
    width: int,
) -> Strip:
    left = joined(line(" tabops", f"bold {ACCENT}"), line(title, STRONG), subject)
    marks = joined(
        is_production and line(" PRODUCTION ", PRODUCTION),
        is_read_only and line("read-only", WARNING),
    )
    who = line(f"{caller.name} ({caller.role})" if caller else "", MUTED)
    has_room = left.cell_len + marks.cell_len + who.cell_len + len(time) + 7 <= width
    right = joined(marks, has_room and who, line(time, MUTED))
    return spread(left, line("  ") + right + line(" "), width)


class Banner(Canvas):
    """Takes no room until something is wrong."""

    def __init__(self, alerts: Callable[[], list[str]]) -> None:
        super().__init__()
        self._alerts = alerts
        self._shown: list[Text] = []

    def update(self) -> None:
        if not self.is_attached:
            return
        alerts, width = self._alerts(), self.app.size.width - 4
        # A lone alert gets the room to be read whole.
        rows = wrap(line(alerts[0]), width) if len(alerts) == 1 else [line(a) for a in alerts]
        if len(alerts) > _MOST_BANNER_LINES:
            rows[_MOST_BANNER_LINES - 1 :] = [line(f"and {len(alerts) - 2} more. ! lists them.")]
        shown = [
            line(" ! " if y == 0 or len(alerts) > 1 else "   ", BAD) + line(row.plain, "red")
            for y, row in enumerate(rows[:_MOST_BANNER_LINES])
        ]
        if shown != self._shown:
            self._shown = shown
            self.styles.height = len(shown)
            self.redraw()

    def draw(self, width: int, height: int) -> list[Strip]:
        return strips(self._shown, width)


class Hint(NamedTuple):
    key: str
    label: str
    is_enabled: bool = True


class Footer(Canvas):
    """The keys that fit, or a message. Help always has its place.

    Textual's Footer lists only its own bindings, which the console does not use (see keys.py).
    """

    _message: Text | None = None
    _timer: Timer | None = None

    def show_message(self, message: str, style: str, *, lasting: bool) -> None:
        self.clear_message()
        self._message = block(message, style)
        if not lasting and self.is_attached:
            self._timer = self.set_timer(_MESSAGE_SECONDS, self.clear_message)
        self._resize(len(self._wrapped(self.app.size.width)))

    def clear_message(self) -> None:
        if self._timer:
            self._timer.stop()
        if self._message:
            self._message = self._timer = None
            self._resize(1)

    def draw(self, width: int, height: int) -> list[Strip]:
        if self._message:
            *first, last = (line(" ") + row for row in self._wrapped(width))
            return [
                *strips(first, width),
                spread(last, _draw(Hint(self._help_key(), "help")), width),
            ]
        return [_key_line(self._hints(), self._help_key(), width)]

    def _resize(self, height: int) -> None:
        self.styles.height = height
        self.redraw()

    def _wrapped(self, width: int) -> list[Text]:
        return wrap(self._message or line(""), width - 10)[:_MOST_MESSAGE_LINES]

    def _help_key(self) -> str:
        if self.screen.is_modal:
            return ""
        return "F1" if getattr(self.screen.focused, "takes_any_key", False) else "?"

    def _hints(self) -> tuple[Hint, ...]:
        screen = self.screen
        focus = screen.focused or screen
        is_typing = getattr(focus, "is_typing", False)

        def is_offered(bound: BoundKey) -> bool:
            if bound.node is screen.app and screen is not screen.app.screen_stack[0]:
                return False
            first = bound.key.keys.partition(" ")[0]
            is_typed = is_typing and (len(first) == 1 or first == "space")
            return bool(bound.key.label and first) and not is_typed

        keys = list(filter(is_offered, active_keys(focus)))
        # Esc comes first, so that a narrow terminal never hides it.
        keys.sort(key=lambda b: (_FIRST_KEYS.get(b.key.names[0], 2), b.key.common))
        return tuple(Hint(b.key.names[0], b.key.label, not b.why_not()) for b in keys)


@lru_cache(32)
def _key_line(hints: tuple[Hint, ...], help_key: str, width: int) -> Strip:
    wanted, shown, right = [_draw(hint) for hint in hints], line(""), _draw(Hint(help_key, "help"))
    if help_key == "?" and sum(text.cell_len for text in wanted) > width - right.cell_len:
        right = _draw(Hint(":", "more")) + right
    for text in wanted:
        if shown.cell_len + text.cell_len > width - right.cell_len:
            break
        shown.append(text)
    return spread(shown, right, width)


def _draw(hint: Hint) -> Text:
    key_style, label_style = (f"bold {ACCENT}", "") if hint.is_enabled else (MUTED, MUTED)
    text = line(f" {hint.key}", key_style) + line(f" {hint.label} ", label_style)
    return text if hint.key else line("")
