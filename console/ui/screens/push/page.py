"""The page that the push screens share, its summary pane, and the questions before a send."""

from typing import ClassVar

from rich.text import Text
from textual.geometry import Size

from console.ui.kit.dialogs import Prompt, confirm
from console.ui.kit.host import Host
from console.ui.kit.keys import Key
from console.ui.kit.look import stylesheet
from console.ui.kit.reader import Content, Reader, lay_out
from console.ui.kit.screen import Page
from console.ui.kit.text import PRODUCTION, joined, line

_BOX_WIDTH, _BOX_HEIGHT = 4, 2


class PushingPage(Page):
    CSS_PATH = stylesheet("push")


class Summary(Reader):
    """As tall as its text, up to what the stylesheet allows."""

    def show(self, content: Content, *, title: str | None = None, rewind: bool = False) -> None:
        super().show(content, title=title, rewind=rewind)
        self.refresh(layout=True)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(lay_out(self._content, width - _BOX_WIDTH)) + _BOX_HEIGHT


class ReasonPrompt(Prompt):
    KEYS: ClassVar[list[Key]] = [Key("enter", "accept", "Go on to the confirmation", "next")]

    def __init__(self, title: str) -> None:
        super().__init__(title, "Reason", "", "Why? The audit trail keeps it. It may stay empty.")

    def action_accept(self) -> None:
        self.close(self._typed.value.strip())


def read_only_reason(environment: str) -> str:
    return f"{environment} is read-only, so nothing can be sent to it."


async def agrees(app: Host, title: str, question: Text, verb: str, production: list[str]) -> bool:
    """Each production environment asks for its name. Without any, `y` will do."""
    for name in production:
        marked = joined(line(" PRODUCTION ", PRODUCTION), question, by=" ")
        if not await confirm(app, title, marked, name=name):
            return False
    return bool(production) or await confirm(app, title, question, verb=verb)
