"""The feed of changes and security findings across the estate."""

from textual.app import ComposeResult

from console.ui.kit import look
from console.ui.kit.screen import Page
from console.ui.widgets.feed import Feed


class ChangesScreen(Page):
    TITLE = "Changes"
    CSS_PATH = look.stylesheet("changes")

    def body(self) -> ComposeResult:
        yield Feed()
