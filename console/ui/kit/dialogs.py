"""Questions, asked in a box over the screen."""

import asyncio
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical

from console.ui.kit.fields import FormField, TextField
from console.ui.kit.host import Host
from console.ui.kit.keys import Key
from console.ui.kit.reader import Content, Label, Reader
from console.ui.kit.screen import BaseScreen, Result
from console.ui.kit.text import MUTED, STRONG, block, joined, line


class Dialog(BaseScreen[Result]):
    """Yield the widgets from `body`, and end with `close(answer)`. Escape answers None."""

    KEYS: ClassVar[list[Key]] = [Key("escape ctrl+c", "back", "Cancel", "cancel")]

    def __init__(self, title: str) -> None:
        super().__init__()
        self.title = title

    @property
    def is_modal(self) -> bool:
        return True

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        with Vertical(id="dialog") as box:
            box.border_title = line(self.title)
            yield from self.body()
        yield self.footer


def _paragraph(message: str | Text) -> Label:
    return Label(message if isinstance(message, Text) else block(message), classes="paragraph")


class Confirm(Dialog[bool]):
    """Enter does nothing here, so that a key pressed twice cannot agree to anything."""

    KEYS: ClassVar[list[Key]] = [
        Key("y Y", "agree", "Yes, go ahead", "yes"),
        Key("n N", "back", "No", "no"),
    ]

    def __init__(self, title: str, message: str | Text, verb: str) -> None:
        super().__init__(title)
        self._message = message
        self._verb = verb

    def body(self) -> ComposeResult:
        yield _paragraph(self._message)
        yes, no = line("y ", STRONG) + line(self._verb), line("n ", STRONG) + line("no")
        yield Label(joined(yes, no, by="    "))

    def action_agree(self) -> None:
        self.close(True)


class ConfirmByName(Dialog[bool]):
    KEYS: ClassVar[list[Key]] = [Key("enter", "agree", "Go ahead", "confirm")]

    def __init__(self, title: str, message: str | Text, name: str) -> None:
        super().__init__(title)
        self._message = message
        self._expected = name
        self._typed = TextField()

    def body(self) -> ComposeResult:
        yield _paragraph(self._message)
        yield _paragraph(joined("Type", line(self._expected, STRONG), "to go ahead.", by=" "))
        yield FormField("Name", self._typed)

    def action_agree(self) -> None:
        if self._typed.value.strip() == self._expected:
            self.close(True)
        else:
            self.app.complain(f"That is not {self._expected}. Type it exactly, or press Esc.")


class Prompt(Dialog[str]):
    KEYS: ClassVar[list[Key]] = [Key("enter", "accept", "Accept", "accept")]

    def __init__(self, title: str, label: str, value: str = "", hint: str = "") -> None:
        super().__init__(title)
        self._label = label
        self._hint = hint
        self._typed = TextField(value, replace=True)

    def body(self) -> ComposeResult:
        if self._hint:
            yield _paragraph(block(self._hint, MUTED))
        yield FormField(self._label, self._typed)

    def action_accept(self) -> None:
        if value := self._typed.value.strip():
            self.close(value)
        else:
            self.app.complain("Type something, or press Esc to cancel.")


class Notice(Dialog[None]):
    """Text that may be too long for the footer."""

    KEYS: ClassVar[list[Key]] = [Key("escape enter q ctrl+c", "back", "Close", "close")]

    def __init__(self, title: str, content: Content) -> None:
        super().__init__(title)
        self._reader = Reader(title, content)

    def compose(self) -> ComposeResult:
        yield self._reader
        yield self.footer


async def ask(app: Host, dialog: Dialog[Result]) -> Result | None:
    """The dialog's answer, or None after Escape. For async actions."""
    answer: asyncio.Future[Result | None] = asyncio.get_running_loop().create_future()
    dialog.give_answer = lambda value: None if answer.done() else answer.set_result(value)
    app.push_screen(dialog)
    return await answer


async def confirm(
    app: Host, title: str, message: str | Text, *, verb: str = "yes", name: str | None = None
) -> bool:
    """Ask for `y`, or with `name`, for that name to be typed."""
    dialog = ConfirmByName(title, message, name) if name else Confirm(title, message, verb)
    return bool(await ask(app, dialog))
