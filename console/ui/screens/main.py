"""The main screen."""

from textual.app import ComposeResult

from console.client.estate import Asset
from console.ui.screen import Page
from console.ui.widgets.reader import Reader


class MainScreen(Page):
    TITLE = "Assets"

    def body(self) -> ComposeResult:
        yield Reader("Assets")

    async def show_asset(self, asset: Asset | int) -> None:
        raise NotImplementedError

    def action_back(self) -> None:
        """There is nowhere further back."""
