"""Refreshes, their failures by cause, and what nobody opens."""

from typing import Any, ClassVar

from textual.containers import Container
from textual.widget import Widget

from console.client.refreshes import PreviewRefresh, RefreshedAsset
from console.client.runs import ListRuns
from console.client.tables.refreshes import pace, problem
from console.client.usage import StaleAsset
from console.ui.kit import look
from console.ui.kit.keys import Key
from console.ui.kit.live import Follower
from console.ui.kit.plot import Plots, Point, Series
from console.ui.kit.reader import Fact, facts
from console.ui.kit.text import joined, state
from console.ui.kit.times import clock
from console.ui.screens.table import TableScreen
from console.units import format_duration

_NO_ROW = "There is no row under the cursor."
# More names would push the problem out of a small pane.
_FIRST_FED = 2
_REFRESH = Key("n", "new", "Refresh the marks, else this asset", "refresh", "operator")


def _some(names: list[str]) -> str:
    more = len(names) - _FIRST_FED
    return ", ".join(names[:_FIRST_FED]) + (f" and {more:,} more" if more > 0 else "")


class RefreshesScreen(TableScreen):
    CSS_PATH = look.stylesheet("refreshes")
    KEYS: ClassVar[list[Key]] = [
        Key("", "causes", "The failures by cause", "causes"),
        Key("", "stale", "What nobody opens", "stale"),
    ]

    def __init__(self, **fields: Any) -> None:
        super().__init__("refreshes", **fields)
        self.table.with_marks()
        self._history = Plots("Last runs")
        self._runs: Follower | None = None
        # In front of the options, so that a narrow footer shows it.
        self.own_keys = [_REFRESH, *self.own_keys]

    def detail(self) -> Widget:
        return Container(super().detail(), self._history, id="about")

    def on_mount(self) -> None:
        self._runs = Follower(self, self._read_runs, "refreshes")

    def show_row(self, row: RefreshedAsset | None) -> None:
        super().show_row(row)
        if self._runs:
            self._runs.restart()

    async def _read_runs(self) -> None:
        row = self.table.current
        runs = await self.call(ListRuns(key=row.key)) if row else []
        points = [
            Point(None if run.state == "unknown" else run.seconds, run.state == "failed")
            for run in reversed(runs)
        ]
        self._history.show([Series("Time", points, format_duration)] if row else [])

    def describe(self, row: RefreshedAsset) -> list[Fact]:
        return facts(
            Fact("Last run", joined(state(row.state), clock.minute(row.at), pace(row))),
            Fact("Feeds", _some(row.downstream)),
            Fact("Problem", problem(row)),
            Fact("Error", row.error),
            Fact("Asset", f"{row.kind} {row.project}/{row.name} ({row.environment})"),
            Fact("Also feeds", ", ".join(row.downstream[_FIRST_FED:])),
        )

    def why_not(self, action: str) -> str | None:
        return _NO_ROW if action == "new" and not self.table.current else None

    async def action_new(self) -> None:
        keys = await self.table.selected_ids()
        self.table.clear_marks()
        self.app.open("write", call=PreviewRefresh(keys=keys, wait=True))

    def action_causes(self) -> None:
        self.app.open("refresh-causes")

    def action_stale(self) -> None:
        self.app.open("stale")


class CausesScreen(TableScreen):
    KEYS: ClassVar[list[Key]] = [
        Key("enter", "assets", "The assets that fail of this cause", "assets"),
        Key("n", "new", "Refresh every failure of this cause", "refresh", "operator"),
    ]

    def __init__(self) -> None:
        super().__init__("refresh-causes")

    def why_not(self, action: str) -> str | None:
        return _NO_ROW if action in ("assets", "new") and not self.table.current else None

    def action_assets(self) -> None:
        if row := self.table.current:
            self.app.open("refreshes", cause=row.cause)

    def action_new(self) -> None:
        if row := self.table.current:
            self.app.open("write", call=PreviewRefresh(cause=row.cause, wait=True))


class StaleScreen(TableScreen):
    def __init__(self) -> None:
        super().__init__("stale")
        self.table.with_marks()

    def describe(self, row: StaleAsset) -> list[Fact]:
        return facts(
            Fact(row.verdict.capitalize(), row.why),
            Fact("Asset", f"{row.kind} {row.project}/{row.name} ({row.environment})"),
            Fact("Views", row.views is not None and f"{row.views:,} in all"),
        )
