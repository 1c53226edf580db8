"""What depends on a table or column; search; and what nothing uses."""

from textual.app import ComposeResult

from console.ui.kit import look
from console.ui.kit.screen import Page
from console.ui.kit.tabs import Tabs
from console.ui.widgets.questions import Question, SearchPane, UsesPane
from console.ui.widgets.unused import UnusedPane


class ImpactScreen(Page):
    TITLE = "Impact"
    CSS_PATH = look.stylesheet("impact")

    def __init__(self, asking: str = "") -> None:
        super().__init__()
        self._panes: dict[str, Question] = {
            "Uses": UsesPane(asking),
            "Search": SearchPane(),
            "Unused sources": UnusedPane(of_fields=False),
            "Unused fields": UnusedPane(of_fields=True),
        }

    def body(self) -> ComposeResult:
        yield Tabs(self._panes, on_switch=lambda name: self._panes[name].enter())

    def on_mount(self) -> None:
        self._panes["Uses"].enter()
