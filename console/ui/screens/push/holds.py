"""The users who are held out of every push, and their release."""

from typing import ClassVar

from textual.app import ComposeResult

from console.client.holds import Hold, ListHolds, Release
from console.text import counted
from console.ui.kit.dialogs import ask, confirm
from console.ui.kit.keys import Key
from console.ui.kit.reader import Fact, Reader, facts
from console.ui.kit.rows import TableColumn
from console.ui.kit.table import Table
from console.ui.kit.text import MUTED, WARNING, line
from console.ui.kit.times import clock
from console.ui.screens.push.formatting import quoted
from console.ui.screens.push.page import PushingPage, ReasonPrompt

_COLUMNS: list[TableColumn[Hold]] = [
    TableColumn("User", lambda hold: hold.user, 16, grow=2, most=48, sort=lambda hold: hold.user),
    TableColumn("Target", lambda hold: hold.target or "every target", 12, grow=1, most=28),
    TableColumn(
        "State", lambda h: line("released", MUTED) if h.released_at else line("held", WARNING), 8
    ),
    TableColumn(
        "Placed", lambda hold: clock.minute(hold.placed_at), 16, sort=lambda h: h.placed_at
    ),
    TableColumn("By", lambda hold: hold.placed_by, 10, grow=1, most=20, drop=1),
    TableColumn("Reason", lambda hold: hold.reason, 24, grow=3, drop=2),
]


class HoldsScreen(PushingPage):
    TITLE = "Holds"
    KEYS: ClassVar[list[Key]] = [
        Key("enter", "release", "Release this hold, after a confirmation", "release", "pusher"),
        Key("f", "switch_released", "Show or hide the released holds", "released too"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._shows_released = False
        self._details = Reader("Details", classes="brief")
        self._holds = Table(
            "Holds",
            _COLUMNS,
            lambda hold: hold.id,
            load=lambda: self.call(ListHolds(include_released=self._shows_released)),
            topics=["pushes", "targets"],
            empty="Nobody is on hold. Press Esc, then r, to revoke a user.",
            on_move=lambda hold: self._details.show(_describe(hold) if hold else "", rewind=True),
        ).with_export("holds", Hold.__struct_fields__)

    def body(self) -> ComposeResult:
        yield self._holds
        yield self._details

    def why_not(self, action: str) -> str | None:
        hold = self._holds.current
        if action == "release" and (hold is None or hold.released_at):
            return "There is no standing hold under the cursor."
        return None

    def action_switch_released(self) -> None:
        self._shows_released = not self._shows_released
        self._holds.heading = "Holds, released ones too" if self._shows_released else "Holds"
        self._holds.reload()

    async def action_release(self) -> None:
        if not (hold := self._holds.current):
            return
        title = f"Release of {hold.user}"
        if (reason := await ask(self.app, ReasonPrompt(title))) is None:
            return
        holds = f"the hold on {hold.target}" if hold.target else "every hold"
        question = (
            f"Lift {holds} for {quoted([hold.user])}? Their rows come back with the next push "
            "that has them, an unattended one too."
        )
        if await confirm(self.app, title, question, verb="release"):
            targets = [hold.target] if hold.target else []
            lifted = await self.call(
                Release(user=hold.user, targets=targets, reason=reason or None)
            )
            self._holds.reload()
            self.app.say(f"Released {counted(len(lifted), 'hold')} for {hold.user}.")


def _describe(hold: Hold) -> list[Fact]:
    released = f"{clock.second(hold.released_at)} by {hold.released_by}"
    return facts(
        Fact("User", quoted([hold.user])),
        Fact("Placed", f"{clock.second(hold.placed_at)} by {hold.placed_by}"),
        Fact("Reason", hold.reason),
        Fact("Released", hold.released_at and released),
        Fact("Because", hold.release_reason),
    )
