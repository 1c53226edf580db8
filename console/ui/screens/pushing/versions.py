"""The kept versions of a target's table, to roll back to."""

from typing import ClassVar

from textual.app import ComposeResult

from console.client.pushes import ListVersions, PushRequest, Version
from console.client.targets import TargetState
from console.ui.keys import Key
from console.ui.screens.pushing.parts import PushingPage
from console.ui.screens.pushing.preparing import Order
from console.ui.screens.pushing.preview import open_preview
from console.ui.times import clock
from console.ui.widgets.rows import Column
from console.ui.widgets.table import Table


def _origin(version: Version) -> str:
    if version.origin == "found":
        return "as found on the server"
    return f"as push {version.push} left it"


_COLUMNS: list[Column[Version]] = [
    Column("Version", lambda version: version.id, 7, right=True),
    Column("Time", lambda version: clock.minute(version.at), 16),
    Column("Rows", lambda version: f"{version.rows:,}", 11, right=True),
    Column("The table", _origin, 24, grow=1),
]


class VersionsScreen(PushingPage):
    TITLE = "Roll back"
    KEYS: ClassVar[list[Key]] = [
        Key("enter", "preview", "Preview a rollback to this version", "preview", "pusher"),
    ]

    def __init__(self, target: TargetState) -> None:
        super().__init__()
        self.subject, self.environment = target.name, target.environment
        self._versions = Table(
            "Kept versions, newest first",
            _COLUMNS,
            lambda version: version.id,
            load=lambda: self.call(ListVersions(target=target.name)),
            topics=["pushes"],
            empty="No version is kept yet: the first push makes one. Press Esc to go back.",
        )

    def body(self) -> ComposeResult:
        yield self._versions

    def why_not(self, action: str) -> str | None:
        is_missing = action == "preview" and not self._versions.current
        return "There is no version to roll back to." if is_missing else None

    async def action_preview(self) -> None:
        if version := self._versions.current:
            request = PushRequest(target=self.subject, rollback=True, version=version.id)
            await open_preview(self, Order(request))
