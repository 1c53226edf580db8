"""Refreshes, their failures by cause, and what nobody opens."""

from typing import Any, ClassVar

from console.client.refreshes import PreviewRefresh, RefreshedAsset
from console.client.tables.refreshes import pace, problem
from console.client.usage import StaleAsset
from console.ui.kit.keys import Key
from console.ui.kit.reader import Fact, facts
from console.ui.kit.text import joined, state
from console.ui.kit.times import clock
from console.ui.screens.table import TableScreen

_NO_ROW = "There is no row under the cursor."
_REFRESH = Key("f", "refresh_now", "Refresh the marks, else this asset", "refresh", "operator")


class RefreshesScreen(TableScreen):
    KEYS: ClassVar[list[Key]] = [
        Key("c", "causes", "The failures by cause", "causes"),
        Key("u", "stale", "What nobody opens", "stale"),
    ]

    def __init__(self, **fields: Any) -> None:
        super().__init__("refreshes", **fields)
        self.table.with_marks()
        # In front of the options, so that a narrow footer shows it.
        self.own_keys = [_REFRESH, *self.own_keys]

    def describe(self, row: RefreshedAsset) -> list[Fact]:
        return facts(
            Fact("Last run", joined(state(row.state), clock.minute(row.at), pace(row))),
            Fact("Problem", problem(row)),
            Fact("Feeds", ", ".join(row.downstream)),
            Fact("Error", row.error),
            Fact("Asset", f"{row.kind} {row.project}/{row.name} ({row.environment})"),
        )

    def why_not(self, action: str) -> str | None:
        return _NO_ROW if action == "refresh_now" and not self.table.current else None

    async def action_refresh_now(self) -> None:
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
        Key("f", "refresh_now", "Refresh every failure of this cause", "refresh", "operator"),
    ]

    def __init__(self) -> None:
        super().__init__("refresh-causes")

    def why_not(self, action: str) -> str | None:
        return _NO_ROW if action in ("assets", "refresh_now") and not self.table.current else None

    def action_assets(self) -> None:
        if row := self.table.current:
            self.app.open("refreshes", cause=row.cause)

    def action_refresh_now(self) -> None:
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
