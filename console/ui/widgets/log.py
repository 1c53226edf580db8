"""The live log, under the progress of the running pulls."""

from collections import deque
from typing import ClassVar, get_args

from rich.text import Text
from textual.strip import Strip

from console.client.events import Attached, Level, LogLine, ReadLog
from console.client.protocol import Event
from console.ui.kit.canvas import strips
from console.ui.kit.dialogs import Notice
from console.ui.kit.keys import Key
from console.ui.kit.live import Follower, StatusRead
from console.ui.kit.reader import Fact, facts
from console.ui.kit.rows import TableColumn
from console.ui.kit.table import Table
from console.ui.kit.text import MUTED, STRONG, WARNING, joined, line, state
from console.ui.kit.times import clock
from console.ui.widgets.pulls import progress_lines

_LEVELS: tuple[Level, ...] = get_args(Level)
_KEPT_LINES = 2000
# A busy log costs the terminal a repaint of the pane each time it is shown anew.
_FLUSH_SECONDS = 0.5

_COLUMNS: list[TableColumn[LogLine]] = [
    TableColumn("Time", lambda entry: line(clock.time_of_day(entry.at), MUTED), 8),
    TableColumn("Level", lambda e: line("info", MUTED) if e.level == "info" else state(e.level), 7),
    TableColumn("Env", lambda entry: entry.environment, 10, grow=1, most=16, drop=1),
    TableColumn("Asset", lambda entry: entry.asset, 0),
    TableColumn("Message", lambda e: joined(line(e.asset, STRONG), e.message), 50, grow=3),
]


class LogPane(Table[LogLine]):
    """Follows the newest line until the operator moves off it, and then holds still."""

    KEYS: ClassVar[list[Key]] = [
        Key("enter", "read", "Read the whole line", "read"),
        Key("f", "narrow", "Next level: info, warning, error, debug", "level"),
        Key("z", "pause", "Hold the log still, or follow it again", "hold or follow"),
    ]
    FILTER_WORDS = (("asset:sales", "In the log: one column; also level: env:"),)
    topic = "Log"
    has_titles = False

    def __init__(self) -> None:
        empty = "Nothing at this level yet. f changes the level."
        super().__init__("3 Log", _COLUMNS, lambda entry: entry.number, empty=empty)
        self.with_export("log", ("at", "level", "environment", "asset", "message"))
        self.level: Level = "info"
        self.is_following = True
        self._received: deque[LogLine] = deque(maxlen=_KEPT_LINES)
        self._shown_up_to = 0
        self._is_flush_waiting = False
        self._has_gap = False

    def on_mount(self) -> None:
        self.app.subscribe(self, self._on_engine_event)
        self._history = Follower(self, self._read_history)

    def draw_inside(self, width: int, height: int) -> list[Strip]:
        running = progress_lines(self.app.environments, width - 2)[: max(height - 2, 1)]
        lines = strips((line(" ") + text for text in running), width)
        return lines + super().draw_inside(width, height - len(lines))

    def top_note(self) -> Text:
        unseen = self._received[-1].number - self._shown_up_to if self._received else 0
        return joined(
            line(f"{self.level} and above" if self.level != "info" else "", WARNING),
            line("following", MUTED) if self.is_following else line("paused", WARNING),
            not self.is_following and unseen > 0 and f"{unseen:,} new, G shows them",
            by=", ",
        )

    def bottom_notes(self) -> tuple[Text, Text]:
        left, right = super().bottom_notes()
        notice = self.app.notice
        if len(notice) > self.size.width - 6:
            notice = f"{notice.partition(':')[0]}: press !"
        return left or line(notice, MUTED), right

    def gutter_mark(self, row: LogLine, index: int) -> str:
        return " "

    def move_to(self, index: int) -> None:
        self.is_following = self.is_following and index >= self.total - 1
        super().move_to(index)

    def set_filter(self, text: str) -> None:
        super().set_filter(text)
        super().move_to(self.total)

    def action_edge(self, direction: int) -> None:
        if direction > 0:
            self.is_following = True
            self._show()
        else:
            self.move_to(0)

    def action_pause(self) -> None:
        self.is_following = not self.is_following
        self.flush()

    def action_narrow(self) -> None:
        self.level = _LEVELS[(_LEVELS.index(self.level) + 1) % len(_LEVELS)]
        self._show()

    def action_read(self) -> None:
        if entry := self.current:
            content = facts(
                Fact("Time", clock.second(entry.at)),
                Fact("Level", state(entry.level)),
                Fact("Environment", entry.environment),
                Fact("Asset", entry.asset),
                Fact("Message", entry.message),
            )
            self.app.push_screen(Notice("Log line", content))

    def flush(self) -> None:
        self._is_flush_waiting = False
        if self._has_gap:
            self._history.reload()
        elif self.screen.is_active and self.is_following:
            self._show()
        elif self.screen.is_active:
            self.redraw()

    def _show(self) -> None:
        levels = _LEVELS[_LEVELS.index(self.level) :]
        self._shown_up_to = self._received[-1].number if self._received else 0
        self.set_rows([entry for entry in self._received if entry.level in levels])
        if self.is_following:
            self.move_to(self.total)

    def _scroll_to_cursor(self) -> None:
        if self.is_following:
            self._top = self.total
            self.cursor = max(self.total - 1, 0)
        super()._scroll_to_cursor()

    def _on_engine_event(self, event: Event) -> None:
        if isinstance(event, Attached):
            # A new engine numbers its lines from one again.
            self._received.clear()
        elif isinstance(event, StatusRead) and self.screen.is_active:
            self.redraw()
        elif isinstance(event, LogLine):
            last = self._received[-1].number if self._received else event.number - 1
            if event.number > last:
                self._has_gap |= event.number > last + 1
                self._received.append(event)
            if not self._is_flush_waiting:
                self._is_flush_waiting = True
                self.set_timer(_FLUSH_SECONDS, self.flush)

    async def _read_history(self) -> None:
        self._has_gap = False
        history = await self.app.client.call(ReadLog(limit=_KEPT_LINES))
        last = history[-1].number if history else 0
        newer = [entry for entry in self._received if entry.number > last]
        self._received = deque([*history, *newer], maxlen=_KEPT_LINES)
        self.flush()
