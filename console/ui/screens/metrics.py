"""Pull metrics: what runs now, trends, and every earlier pull."""

from collections.abc import Callable
from itertools import islice
from typing import ClassVar, NamedTuple

from rich.text import Text
from textual.app import ComposeResult

from console.client.protocol import Event
from console.client.pulls import ListPulls, Pull
from console.text import counted
from console.ui.kit import look
from console.ui.kit.dialogs import Notice
from console.ui.kit.keys import Key
from console.ui.kit.live import StatusRead
from console.ui.kit.plot import Plots, Point, Series
from console.ui.kit.reader import Fact, Label, facts
from console.ui.kit.rows import TableColumn
from console.ui.kit.table import Table
from console.ui.kit.text import MUTED, WARNING, line, number, state
from console.ui.kit.times import clock
from console.ui.widgets.pulls import PullPage, progress_lines
from console.units import format_bytes, format_duration

# After the first read, only this many of the newest pulls are read again.
_RECENT = 200
_MOST_RUNNING_LINES = 4


def _count(title: str, field: str, width: int, drop: int, style: str = "") -> TableColumn[Pull]:
    def value(pull: Pull) -> int:
        return int(getattr(pull, field))

    return TableColumn(
        title, lambda p: number(value(p), style), width, drop=drop, right=True, sort=value
    )


_COLUMNS: list[TableColumn[Pull]] = [
    TableColumn("Started", lambda p: clock.minute(p.started_at)[5:], 11, sort=lambda p: p.id),
    TableColumn("Env", lambda p: p.environment, 7, grow=1, most=12, sort=lambda p: p.environment),
    TableColumn("Kind", lambda p: p.kind, 7, sort=lambda p: p.kind),
    TableColumn("Trigger", lambda p: p.trigger, 9, drop=1, sort=lambda p: p.trigger),
    TableColumn("State", lambda p: state(p.state), 11, sort=lambda p: p.state),
    TableColumn(
        "Took", lambda p: format_duration(p.duration), 6, right=True, sort=lambda p: p.duration
    ),
    _count("Seen", "seen", 7, 2),
    _count("New", "new", 7, 4),
    _count("Changed", "changed", 8, 3),
    _count("Deleted", "deleted", 8, 5),
    _count("Failed", "failed", 7, 3, "red"),
    _count("Requests", "requests", 9, 6),
    TableColumn(
        "Bytes", lambda p: format_bytes(p.bytes), 8, drop=7, right=True, sort=lambda p: p.bytes
    ),
    TableColumn("Source", lambda p: p.source, 10, drop=8),
    TableColumn("By", lambda p: p.by, 8, grow=1, most=16, drop=9),
]


class Measure(NamedTuple):
    name: str
    kind: str
    of: Callable[[Pull], float]
    in_words: Callable[[float], str] = "{:,.0f}".format

    def series(self, pulls: list[Pull]) -> Series:
        """`pulls` start with the latest."""
        ended = (pull for pull in pulls if pull.kind == self.kind and pull.state != "running")
        points = [Point(self.of(p), p.state == "failed") for p in islice(ended, _RECENT)]
        return Series(self.name, points[::-1], self.in_words)


# A small terminal has room for the first three.
_MEASURES = (
    Measure("Shallow time", "shallow", lambda pull: pull.duration, format_duration),
    Measure("Changes", "shallow", lambda pull: pull.new + pull.changed + pull.deleted),
    Measure(
        "Deep throughput",
        "deep",
        lambda p: p.seen / p.duration if p.duration else 0,
        "{:,.0f}/s".format,
    ),
    Measure("Deep time", "deep", lambda pull: pull.duration, format_duration),
    Measure("Deep failures", "deep", lambda pull: pull.failed),
    Measure("Shallow requests", "shallow", lambda pull: pull.requests),
)


def _figures(pull: Pull) -> list[str | Text]:
    counts = ("seen", "new", "changed", "deleted", "failed")
    figures = ", ".join(f"{getattr(pull, field):,} {field}" for field in counts)
    cost = f"{counted(pull.requests, 'request')}, {format_bytes(pull.bytes)}"
    return [f"{figures}; {cost}", line(pull.note, WARNING)]


class MetricsScreen(PullPage):
    TITLE = "Pull metrics"
    CSS_PATH = look.stylesheet("metrics")
    KEYS: ClassVar[list[Key]] = [
        Key("enter", "details", "Everything about this pull", "details"),
        Key("]", "turn", "Next environment", "environment", arguments=(1,)),
        Key("[", "turn", "Previous environment", arguments=(-1,)),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.subject = "all environments"
        self._known: dict[int, Pull] = {}
        self._now = Label(id="running")
        self._trends = Plots("Trends")
        self._figures = Label(id="figures")
        self.table = Table(
            "Pulls",
            _COLUMNS,
            lambda pull: pull.id,
            load=self._read,
            topics=["pulls"],
            empty="No pull yet. Press p to pull now.",
            on_move=lambda pull: self._figures.show(_figures(pull) if pull else ""),
        ).with_export("pulls", Pull.__struct_fields__)

    def body(self) -> ComposeResult:
        yield self._now
        yield self._trends
        yield self.table
        yield self._figures

    def on_mount(self) -> None:
        self.app.subscribe(self, self._on_engine_event)

    def on_resize(self) -> None:
        self._show_running()

    def action_turn(self, step: int) -> None:
        names = [None, *(state.name for state in self.app.environments)]
        place = names.index(self.environment) if self.environment in names else 0
        self.environment = names[(place + step) % len(names)]
        self.subject = self.environment or "all environments"
        self.table.reload(rewind=True)
        self._show_running()

    def action_details(self) -> None:
        if pull := self.table.current:
            started = Fact("Started", clock.second(pull.started_at))
            cells = (Fact(column.title, column.cell(pull)) for column in _COLUMNS[1:])
            self.app.push_screen(Notice("Pull", facts(started, *cells, Fact("Note", pull.note))))

    def _on_engine_event(self, event: Event) -> None:
        if isinstance(event, StatusRead) and self.is_active:
            self._show_running()
            if any(state.deep or state.shallow for state in self.states):
                self.table.mark_stale()

    def _show_running(self) -> None:
        lines = progress_lines(self.states, self.app.size.width - 4)[:_MOST_RUNNING_LINES]
        coming = [s.next_pull_at for s in self.states if s.next_pull_at and not s.paused]
        then = f" The next is due at {clock.minute(min(coming))[11:]}." if coming else ""
        self._now.show(lines or line(f"No pull is running.{then}", MUTED))

    async def _read(self) -> list[Pull]:
        recent = await self.call(ListPulls(limit=_RECENT if self._known else None))
        if self._known and len(recent) == _RECENT and recent[-1].id not in self._known:
            recent = await self.call(ListPulls())
        self._known.update((pull.id, pull) for pull in recent)
        pulls = [
            pull for pull in self._known.values() if self.environment in (None, pull.environment)
        ]
        pulls.sort(key=lambda pull: pull.id, reverse=True)
        self._trends.show([each.series(pulls) for each in _MEASURES])
        return pulls
