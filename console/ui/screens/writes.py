"""The trail of all writes, and the forms that start one."""

from typing import Any, ClassVar

from msgspec.structs import replace
from textual.app import ComposeResult

from console.client.writes import (
    GetWrite,
    PreviewChown,
    PreviewMove,
    PreviewOffboard,
    PreviewRepoint,
    PreviewUndo,
    PreviewWrite,
    WriteRow,
)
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


class AssetsForm(Prompt):
    """Asks for the one field that a call about some assets still lacks."""

    def __init__(self, verb: str, label: str, call: PreviewChown | PreviewMove, field: str) -> None:
        assets = counted(len(call.keys) + len(call.assets), "asset")
        super().__init__(f"{verb} {assets}", label, "", _PREVIEW_FIRST)
        self._call, self._field = call, field

    def close(self, answer: str | None = None) -> None:
        app = self.app
        super().close(answer)
        if answer:
            app.open("write", call=replace(self._call, **{self._field: answer}))


class ChownForm(AssetsForm):
    def __init__(self, **which: Any) -> None:
        super().__init__("Hand over", "New owner", PreviewChown(to="", **which), "to")


class MoveForm(AssetsForm):
    def __init__(self, **which: Any) -> None:
        super().__init__("Move", "To project", PreviewMove(project="", **which), "project")


class WriteForm(Dialog[None]):
    KEYS: ClassVar[list[Key]] = [
        Key("enter", "accept", "In the form: list the steps", "preview"),
        Key("tab", "next_pane", "Next field", "next field", movement=True),
    ]

    def action_accept(self) -> None:
        raise NotImplementedError

    def require(self, *fields: TextField) -> None:
        for field in fields:
            if not field.value.strip():
                self.set_focus(field)
                raise InputError("Fill in this field, or press Esc to cancel.")

    def preview(self, call: PreviewWrite) -> None:
        app = self.app
        self.close()
        app.open("write", call=call)


class RepointForm(WriteForm):
    def __init__(self, host: str | None = None, environment: str | None = None) -> None:
        super().__init__("Repoint connections")
        self._environment = TextField(environment or "", placeholder="every environment")
        self._from, self._to = (
            TextField(host or ""),
            TextField(placeholder="a new one, or the same"),
        )
        self._port, self._user = (TextField(placeholder="as it is") for _ in range(2))
        self._only_user = TextField(placeholder="every account")
        self._password = TextField(placeholder="stored nowhere", secret=True)

    def body(self) -> ComposeResult:
        yield FormField("From host", self._from)
        yield FormField("To host", self._to)
        yield FormField("New port", self._port)
        yield FormField("Only account", self._only_user)
        yield FormField("New account", self._user)
        yield FormField("Password", self._password)
        yield FormField("Environment", self._environment)

    def on_mount(self) -> None:
        self.set_focus(self._to if self._from.value else self._from)

    def action_accept(self) -> None:
        self.require(self._from, self._to)
        port = self._port.value.strip()
        if port and not (port.isdecimal() and 0 < int(port) < 2**16):
            self.set_focus(self._port)
            raise InputError("A port is a number from 1 to 65535.")
        self.preview(
            PreviewRepoint(
                from_host=self._from.value,
                to_host=self._to.value,
                port=int(port) if port else None,
                only_user=self._only_user.value.strip() or None,
                user=self._user.value.strip() or None,
                password=self._password.value or None,
                environment=self._environment.value.strip() or None,
            )
        )


class OffboardForm(WriteForm):
    def __init__(self, user: str | None = None, name: str | None = None) -> None:
        """`user` may be an id, which the field shows as `name` so that a wrong row is noticed."""
        super().__init__("Offboard a user")
        self._ids = {name: user} if name and user else {}
        self._user = TextField(name or user or "", placeholder="the name that they sign in with")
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
        self.require(self._user, self._to)
        remove = self._account.value != _KEEP
        user = self._ids.get(self._user.value, self._user.value)
        self.preview(PreviewOffboard(user=user, to=self._to.value, remove=remove))
