"""The banner and the footer."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from rich.text import Text
from textual.strip import Strip
from textual.timer import Timer

from console.ui.kit.canvas import Canvas, spread, strips, wrap
from console.ui.kit.keys import BoundKey, active_keys
from console.ui.kit.text import ACCENT, BAD, MUTED, block, line

_FIRST_KEYS = {"Esc": 0, "Enter": 1}
_MESSAGE_SECONDS = 6
_MOST_MESSAGE_LINES = 6
_MOST_BANNER_LINES = 3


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
        has_palette = not (self.screen.is_modal or getattr(self.screen.focused, "is_typing", False))
        return [_key_line(self._hints(), self._help_key(), has_palette, width)]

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
            first = bound.key.keys.partition(" ")[0]
            is_typed = is_typing and (len(first) <= 1 or first == "space")
            # The app's keys are in the navigation bar and the palette.
            return bool(bound.key.label) and bound.node is not screen.app and not is_typed

        def rank(bound: BoundKey) -> tuple[int, bool, bool, bool]:
            # Esc comes first, so that a narrow terminal never hides it.
            key = bound.key
            is_first = bound.node is screen and not key.common
            return _FIRST_KEYS.get(key.typed, 2), key.common, not key.keys, not is_first

        # Of two that share their first key, the nearer one takes it.
        nearest: dict[str, BoundKey] = {}
        for bound in active_keys(focus):
            nearest.setdefault(bound.key.typed, bound)
        keys = sorted(filter(is_offered, nearest.values()), key=rank)
        return tuple(
            Hint(b.key.typed, b.key.label if b.key.keys else "", not b.why_not()) for b in keys
        )


@lru_cache(32)
def _key_line(hints: tuple[Hint, ...], help_key: str, has_palette: bool, width: int) -> Strip:
    shown, right = line(""), _draw(Hint(help_key, "help"))
    if has_palette:
        right = _draw(Hint(":", "commands")) + right
    for text in map(_draw, hints):
        if shown.cell_len + text.cell_len > width - right.cell_len:
            break
        shown.append(text)
    return spread(shown, right, width)


def _draw(hint: Hint) -> Text:
    key_style, label_style = (f"bold {ACCENT}", "") if hint.is_enabled else (MUTED, MUTED)
    text = line(f" {hint.key}", key_style) + line(
        f" {hint.label} " if hint.label else " ", label_style
    )
    return text if hint.key else line("")
