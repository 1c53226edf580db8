"""Everything that needs a person, worst first."""

from typing import Any, ClassVar, Literal

from console.client.table_page import TablePage
from console.client.tables.spec import Named
from console.client.today import NOT_ALL_KNOWN, ListTodayGaps, MarkToday, TodayItem
from console.client.writes import GetWrite
from console.ui.kit.dialogs import Notice, Prompt, ask
from console.ui.kit.keys import Key
from console.ui.kit.reader import Fact, facts
from console.ui.kit.text import MUTED, WARNING, joined, line, state
from console.ui.kit.times import clock
from console.ui.screens.table import TableScreen
from console.ui.widgets.links import open_asset

# The screen that deals with each kind of item.
_SCREENS = {
    "revocation": "holds",
    "target": "push",
    "finding": "changes",
    "approval": "approvals",
    "write": "writes",
    "pull": "environments",
    "token": "environments",
    "sweep": "environments",
    "refresh": "refresh-causes",
    "broken": "broken",
}


class TodayScreen(TableScreen):
    KEYS: ClassVar[list[Key]] = [
        Key("enter", "open_row", "Go to this item", "go"),
        Key("x", "acknowledge", "Hide this item until it gets worse, or show a hidden one again",
            "acknowledge", "operator", words="dismiss reopen"),
        Key("z", "pause", "Hide this item for a while", "snooze", "operator"),
        Key("", "gaps", "What Today could not see", "gaps", words="unknown"),
    ]  # fmt: skip

    def __init__(self) -> None:
        super().__init__("today", stored=True)
        self.subject = ""

    def describe(self, item: TodayItem) -> list[Fact]:
        mark = f"{item.state} by {item.marked_by} at {clock.minute(item.marked_at)}"
        if item.snoozed_until:
            mark += f", until {clock.minute(item.snoozed_until)}"
        return facts(
            Fact("Problem", item.text),
            Fact("Hidden", item.state != "open" and f"{mark}. Press x to show it again."),
            Fact("Item", joined(state(item.severity), item.what, item.name, item.environment)),
            Fact("Since", clock.minute(item.since)),
            Fact("Id", item.id),
        )

    def offers(self, action: str) -> bool:
        return action not in ("open_row", "acknowledge", "pause") or bool(self.table.current)

    async def action_open_row(self) -> None:
        if not (item := self.table.current):
            return
        if item.what == "target" and item.target:
            self.app.open("push", target=item.target)
        elif item.what == "write" and item.write:
            self.app.open("write", call=GetWrite(number=item.write))
        elif item.what == "refresh" and item.cause:
            self.app.open("refreshes", cause=item.cause, environment=item.environment)
        elif item.what == "pull" and item.cause:
            self.app.open("failures")
        elif item.asset:
            await open_asset(self.app, Named(asset=item.asset, environment=item.environment))
        elif item.what in _SCREENS:
            self.app.open(_SCREENS[item.what])
        else:
            self.app.push_screen(Notice(item.name, self.describe(item)))

    async def action_acknowledge(self) -> None:
        if item := self.table.current:
            await self._mark(item, "acknowledged" if item.state == "open" else "open")

    async def action_pause(self) -> None:
        if not (item := self.table.current):
            return
        hint = "As in 4h or 2d. It comes back sooner if it gets worse."
        if duration := await ask(self.app, Prompt(f"Snooze {item.name}", "For", "1d", hint)):
            await self._mark(item, "snoozed", duration)

    async def action_gaps(self) -> None:
        gaps = await self.call(ListTodayGaps()) or ["Today has seen all that it looks at."]
        self.app.push_screen(Notice("What Today could not see", [line(gap) for gap in gaps]))

    async def _mark(
        self, item: TodayItem, new: Literal["open", "acknowledged", "snoozed"], duration: str = ""
    ) -> None:
        await self.call(MarkToday(ids=[item.id], state=new, duration=duration))
        self.app.say("It is open again." if new == "open" else f"It is {new}. Press f to see it.")
        self.table.reload()

    async def _ask(self, **view: Any) -> TablePage[Any]:
        """The engine's words take one line, which stands in the table while that has no rows."""
        page = await super()._ask(**view)
        words = " ".join([*page.remarks, *page.notes])
        if NOT_ALL_KNOWN in words:
            words += " Type :gaps."
        self.table.empty = "" if page.rows else words
        style = WARNING if page.notes else MUTED
        self._notes.tell([line(words, style)] if page.rows and words else [])
        return page
