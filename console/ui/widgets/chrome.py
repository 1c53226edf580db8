"""The header, the banner and the footer."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from rich.text import Text
from textual.strip import Strip
from textual.timer import Timer

from console.ui.keys import BoundKey, active_keys
from console.ui.text import ACCENT, BAD, MUTED, PRODUCTION, STRONG, WARNING, block, joined, line
from console.ui.times import clock
from console.ui.widgets.canvas import Canvas, spread, strips, wrap

if TYPE_CHECKING:
    from console.ui.screen import Page

_FIRST_KEYS = {"Esc": 0, "Enter": 1}
_MESSAGE_SECONDS = 6
_MOST_MESSAGE_LINES = 6
_MOST_BANNER_LINES = 3


class Header(Canvas):
    def __init__(self, page: "Page") -> None:
        super().__init__()
        self._page = page

    def draw(self, width: int, height: int) -> list[Strip]:
        page, caller = self._page, self.app.caller
        state = self.app.environment(page.environment)
        left = joined(line(" tabops", f"bold {ACCENT}"), line(page.TITLE, STRONG), page.subject)
        right = joined(
            state and state.production and line(" PRODUCTION ", PRODUCTION),
            state and state.read_only and line("read-only", WARNING),
            caller and line(f"{caller.name} ({caller.role})", MUTED),
            line(clock.face(), MUTED),
        )
        return [spread(left, line("  ") + right + line(" "), width)]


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


class Footer(Canvas):
    """The keys that fit, or a message. Help always has its place."""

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
            return [*strips(first, width), spread(last, self._help(), width)]
        hints = line("")
        right, wanted = self._help(), self._hints()
        if right and sum(hint.cell_len for hint in wanted) > width - right.cell_len:
            right = _hint(":", "more") + right
        for hint in wanted:
            if hints.cell_len + hint.cell_len > width - right.cell_len:
                break
            hints.append(hint)
        return [spread(hints, right, width)]

    def _resize(self, height: int) -> None:
        self.styles.height = height
        self.redraw()

    def _wrapped(self, width: int) -> list[Text]:
        return wrap(self._message or line(""), width - 10)[:_MOST_MESSAGE_LINES]

    def _help(self) -> Text:
        if self.screen.is_modal:
            return line("")
        return _hint("F1" if getattr(self.screen.focused, "takes_any_key", False) else "?", "help")

    def _hints(self) -> list[Text]:
        screen = self.screen
        focus = screen.focused or screen
        is_typing = getattr(focus, "is_typing", False)

        def is_offered(bound: BoundKey) -> bool:
            if bound.node is self.app and screen is not self.app.main:
                return False
            return bool(bound.key.label) and not (is_typing and len(bound.key.names[0]) == 1)

        keys = list(filter(is_offered, active_keys(focus)))
        # The way back comes first, as it must never be the one that does not fit.
        keys.sort(key=lambda b: (_FIRST_KEYS.get(b.key.names[0], 2), b.key.common))
        return [_hint(b.key.names[0], b.key.label, enabled=not b.why_not()) for b in keys]


def _hint(key: str, label: str, *, enabled: bool = True) -> Text:
    return line(f" {key}", f"bold {ACCENT}" if enabled else MUTED) + line(
        f" {label} ", "" if enabled else MUTED
    )
