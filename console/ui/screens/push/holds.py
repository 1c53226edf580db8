"""The users who are held out of every push, and their release."""

from typing import ClassVar

from console.client.holds import Hold, Release
from console.text import counted
from console.ui.kit.dialogs import ask, confirm
from console.ui.kit.keys import Key
from console.ui.kit.reader import Fact, facts
from console.ui.kit.times import clock
from console.ui.screens.push.formatting import quoted
from console.ui.screens.push.page import ReasonPrompt
from console.ui.screens.table import TableScreen


class HoldsScreen(TableScreen):
    KEYS: ClassVar[list[Key]] = [
        Key("enter", "release", "Release this hold, after a confirmation", "release", "pusher"),
    ]

    def __init__(self) -> None:
        super().__init__("holds")

    def describe(self, row: Hold) -> list[Fact]:
        released = f"{clock.second(row.released_at)} by {row.released_by}"
        return facts(
            Fact("User", quoted([row.user])),
            Fact("Placed", f"{clock.second(row.placed_at)} by {row.placed_by}"),
            Fact("Reason", row.reason),
            Fact("Released", row.released_at and released),
            Fact("Because", row.release_reason),
        )

    def why_not(self, action: str) -> str | None:
        hold = self.table.current
        if action == "release" and (hold is None or hold.released_at):
            return "There is no standing hold under the cursor."
        return None

    async def action_release(self) -> None:
        if not (hold := self.table.current):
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
            self.table.reload()
            self.app.say(f"Released {counted(len(lifted), 'hold')} for {hold.user}.")
