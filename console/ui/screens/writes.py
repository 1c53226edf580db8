"""The trail of all writes, and the forms that start one."""

from typing import Any, ClassVar

from msgspec.structs import replace
from textual.app import ComposeResult

from console.client.writes import GetWrite, PreviewChown, PreviewOffboard, PreviewUndo, WriteRow
from console.errors import InputError
from console.text import counted
from console.ui.kit.dialogs import Dialog, Prompt
from console.ui.kit.fields import Choice, FormField, TextField
from console.ui.kit.keys import Key
from console.ui.kit.reader import Fact, Label, facts
from console.ui.kit.text import MUTED, line
from console.ui.screens.table import TableScreen

_PREVIEW_FIRST = "A preview comes first."
_KEEP = "keep, unlicensed"


class WritesScreen(TableScreen):
    KEYS: ClassVar[list[Key]] = [
        Key("enter", "steps", "The steps of this write, and what it left", "steps", "pusher"),
        Key("u", "undo", "Preview the undo of this write", "undo", "pusher"),
    ]

    def __init__(self) -> None:
        super().__init__("writes")

    def describe(self, row: WriteRow) -> list[Fact]:
        return facts(
            Fact("What", row.title or row.target),
            Fact("Outcome", row.message),
            Fact("Reason", row.reason),
            Fact("By", f"{row.by}, in {row.environment}"),
        )

    def why_not(self, action: str) -> str | None:
        is_missing = action in ("steps", "undo") and not self.table.current
        return "There is no write under the cursor." if is_missing else None

    def action_steps(self) -> None:
        if row := self.table.current:
            self.app.open("write", call=GetWrite(number=row.number))

    def action_undo(self) -> None:
        if row := self.table.current:
            self.app.open("write", call=PreviewUndo(number=row.number))


class ChownForm(Prompt):
    """`which` holds the fields of `PreviewChown` that name the assets."""

    def __init__(self, **which: Any) -> None:
        self._call = PreviewChown(to="", **which)
        assets = counted(len(self._call.keys) + len(self._call.assets), "asset")
        super().__init__(f"Hand over {assets}", "New owner", "", _PREVIEW_FIRST)

    def close(self, answer: str | None = None) -> None:
        app = self.app
        super().close(answer)
        if answer:
            app.open("write", call=replace(self._call, to=answer))


class OffboardForm(Dialog[None]):
    KEYS: ClassVar[list[Key]] = [
        Key("enter", "accept", "In the form: list the steps", "preview"),
        Key("tab", "next_pane", "Next field", "next field", movement=True),
    ]

    def __init__(self, user: str | None = None) -> None:
        super().__init__("Offboard a user")
        self._user = TextField(user or "", placeholder="the name that they sign in with")
        self._to = TextField(placeholder="who takes over their content")
        self._account = Choice([_KEEP, "remove for good"])

    def body(self) -> ComposeResult:
        about = f"Revokes, hands over and unlicenses, in every environment. {_PREVIEW_FIRST}"
        yield Label(line(about, MUTED), classes="paragraph")
        yield FormField("User", self._user)
        yield FormField("New owner", self._to)
        yield FormField("Account", self._account)

    def on_mount(self) -> None:
        self.set_focus(self._to if self._user.value else self._user)

    def action_accept(self) -> None:
        for field in (self._user, self._to):
            if not field.value.strip():
                self.set_focus(field)
                raise InputError("Type a user's name, or press Esc to cancel.")
        app, remove = self.app, self._account.value != _KEEP
        call = PreviewOffboard(user=self._user.value, to=self._to.value, remove=remove)
        self.close()
        app.open("write", call=call)
