"""What depends on a table or column, and who owns it; search; and what nothing uses."""

from typing import ClassVar

from textual.app import ComposeResult

from console.client.estate import AssetFilter
from console.ui.kit import look
from console.ui.kit.keys import Key
from console.ui.kit.screen import Page
from console.ui.kit.tabs import Tabs
from console.ui.widgets.owners import OwnersPane
from console.ui.widgets.questions import Question, Scope, SearchPane
from console.ui.widgets.unused import UnusedPane
from console.ui.widgets.uses import ColumnQuestion, UsesPane


class ImpactScreen(Page):
    TITLE = "Impact"
    CSS_PATH = look.stylesheet("impact")
    KEYS: ClassVar[list[Key]] = [
        Key("enter", "of_owner", "This owner's part of the tree", "their assets"),
        Key("f", "narrow", "Ask about everything, or the tree's selection again", "scope"),
        Key("", "group", "Group by owner, with e-mail addresses", "group", words="email contact"),
    ]

    def __init__(self, asking: str = "") -> None:
        super().__init__()
        self._scope = scope = Scope(self.app.scope, self.app.scope_name)
        self.subject, self.environment = scope.name, scope.place.environment
        self._uses, self._owners = UsesPane(asking, scope), OwnersPane(scope)
        self._last_asked: ColumnQuestion = self._uses
        self._panes: dict[str, Question] = {
            "Uses": self._uses,
            "Owners": self._owners,
            "Search": SearchPane(scope),
            "Unused sources": UnusedPane(scope, of_fields=False),
            "Unused fields": UnusedPane(scope, of_fields=True),
        }
        self._tabs = Tabs(self._panes, on_switch=self._enter)

    def body(self) -> ComposeResult:
        yield self._tabs

    def on_mount(self) -> None:
        self._uses.enter()

    def offers(self, action: str) -> bool:
        if action == "of_owner":
            row = self._owners.table.current
            return self.focused is self._owners.table and bool(row and row.owner)
        return action != "narrow" or bool(self.app.scope_name)

    def action_narrow(self) -> None:
        scope = self._scope
        wider = AssetFilter(), ""
        scope.place, scope.name = wider if scope.name else (self.app.scope, self.app.scope_name)
        self.subject, self.environment = scope.name, scope.place.environment
        for pane in self._panes.values():
            pane.ask_again()

    def action_group(self) -> None:
        self._tabs.switch("Owners")

    def action_of_owner(self) -> None:
        if row := self._owners.table.current:
            self._tabs.switch("Uses")
            term = 'owner:"' + row.owner.partition('"')[0] + '"'
            before = self._uses.table.view.text
            # After a leading `!`, one more term would be inverted too.
            is_kept = before and not before.startswith("!") and term not in before
            self._uses.table.set_filter(f"{before} {term}" if is_kept else term)

    def _enter(self, name: str) -> None:
        pane = self._panes[name]
        if isinstance(pane, ColumnQuestion):
            pane.take_over(self._last_asked)
            self._last_asked = pane
        pane.enter()
