"""The assets that failed, where an operator can set them aside."""

from typing import Any, ClassVar

from rich.text import Text

from console.client.estate import Asset, AssetFilter
from console.client.set_aside import ListSetAside, SetAside, SetAsideAsset, TakeBackSetAside
from console.text import counted
from console.ui.kit.dialogs import Prompt, ask
from console.ui.kit.keys import Key
from console.ui.kit.rows import View, Window
from console.ui.kit.text import MUTED, WARNING, line
from console.ui.kit.times import clock
from console.ui.widgets.assets import AssetTable

_TITLE = "Assets with this cause"
_MEANING = (
    "A failed asset might read any data source, so Unused and Stale say unknown. Once it is set "
    "aside they judge without it, until it is published anew. Your name and reason are kept."
)


class FailedAssetTable(AssetTable):
    KEYS: ClassVar[list[Key]] = [
        Key("x", "acknowledge", "Set the marks aside, else this row", "set aside", "operator",
            words="ignore corrupt unused"),
        Key("u", "undo", "Make what was set aside count again", "count again", "operator"),
    ]  # fmt: skip

    def __init__(self, scope: AssetFilter) -> None:
        super().__init__(_TITLE, scope)
        self.empty = ""
        self._set_aside: dict[int, SetAsideAsset] = {}

    async def _read(self, view: View, offset: int, limit: int, locate: Any) -> Window[Asset]:
        self._set_aside = {each.key: each for each in await self.app.client.call(ListSetAside())}
        return await super()._read(view, offset, limit, locate)

    def bottom_notes(self) -> tuple[Text, Text]:
        left, right = super().bottom_notes()
        if self.current and not self.marks:
            left = line("It keeps Unused and Stale at unknown. x sets it aside.", WARNING)
            if found := self._set_aside.get(self.current.key):
                left = line(f"Set aside {clock.ago(found.at)} by {found.by}: {found.reason}", MUTED)
        return left, right

    def why_not(self, action: str) -> str | None:
        if action in ("acknowledge", "undo") and not self.marks:
            if not self.current:
                return "There is no asset under the cursor."
            if (self.current.key in self._set_aside) != (action == "undo"):
                return "It is not set aside." if action == "undo" else "It is set aside already."
        return super().why_not(action)

    async def action_acknowledge(self) -> None:
        keys = await self.selected_ids()
        title = f"Set aside {counted(len(keys), 'asset')}"
        if keys and (reason := await ask(self.app, Prompt(title, "Reason", hint=_MEANING))):
            await self.app.client.call(SetAside(keys=keys, reason=reason))
            self._done(f"{title}. u takes that back, and :set-aside lists them all.")

    async def action_undo(self) -> None:
        found = await self.app.client.call(TakeBackSetAside(keys=await self.selected_ids()))
        self._done(f"{counted(len(found), 'asset counts', 'assets count')} again.")

    def _done(self, message: str) -> None:
        self.clear_marks()
        self.reload()
        self.app.say(message)
