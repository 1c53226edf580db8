"""Failures grouped by cause."""

from typing import ClassVar

from textual.app import ComposeResult

from console.client.estate import AssetFilter, FailureGroup, ListFailures
from console.ui.kit.keys import Key
from console.ui.kit.reader import Reader
from console.ui.kit.rows import TableColumn
from console.ui.kit.screen import Page
from console.ui.kit.split import Split
from console.ui.kit.table import Table
from console.ui.widgets.assets import AssetTable, ask_and_reprocess, reprocess
from console.ui.widgets.failed_assets import FailedAssetTable

_COLUMNS: list[TableColumn[FailureGroup]] = [
    TableColumn("Assets", lambda g: f"{g.assets:,}", 7, right=True, sort=lambda g: g.assets),
    TableColumn("Cause", lambda g: g.cause, 30, grow=1, most=76, sort=lambda g: g.cause.casefold()),
]
_NOTHING = AssetFilter(keys=[])


class CauseTable(Table[FailureGroup]):
    KEYS: ClassVar[list[Key]] = [
        Key("enter", "show", "Go to the assets with this cause, to open or set aside", "assets"),
        Key("r", "reprocess", "Reprocess this group", "reprocess", "operator"),
        Key("", "retry", "Reprocess every failure", "retry", "operator"),
    ]
    topic = "Causes"

    def why_not(self, action: str) -> str | None:
        is_missing = action in ("show", "reprocess") and not self.total
        return "Nothing has failed." if is_missing else None

    def action_show(self) -> None:
        self.screen.set_focus(self.screen.query_one(AssetTable))

    async def action_reprocess(self) -> None:
        if group := self.current:
            await reprocess(self, AssetFilter(failed=True, cause=group.cause))

    async def action_retry(self) -> None:
        await ask_and_reprocess(self, AssetFilter(failed=True), "failed asset", "of any cause")


class FailuresScreen(Page):
    TITLE = "Failures"

    def __init__(self) -> None:
        super().__init__()
        self.causes = CauseTable(
            "Causes",
            _COLUMNS,
            lambda group: group.cause,
            load=lambda: self.call(ListFailures()),
            topics=["assets"],
            empty="Nothing has failed. Press Esc to go back.",
            on_move=self._on_group,
        ).with_export("failures", ("cause", "assets", "example"))
        self._example = Reader("One of the errors")
        self._assets = FailedAssetTable(_NOTHING)

    def body(self) -> ComposeResult:
        yield Split(self.causes, self._example)
        yield self._assets

    def _on_group(self, group: FailureGroup | None) -> None:
        self._example.show(group.example if group else "", rewind=True)
        self._assets.set_scope(AssetFilter(failed=True, cause=group.cause) if group else _NOTHING)
