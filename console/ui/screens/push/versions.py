"""The kept versions of a target's table, to roll back to."""

from typing import ClassVar

from textual.app import ComposeResult

from console.client.audit import ListPushes, ListVersions, PushRecord, Version
from console.client.pushes import PushRequest
from console.client.targets import TargetState
from console.ui.kit.keys import Key
from console.ui.kit.rows import TableColumn
from console.ui.kit.table import Table
from console.ui.kit.times import clock
from console.ui.screens.push.formatting import action_of, short_name
from console.ui.screens.push.page import PushingPage
from console.ui.screens.push.preparing import PreviewRequest
from console.ui.screens.push.preview import open_preview


class VersionsScreen(PushingPage):
    TITLE = "Roll back"
    KEYS: ClassVar[list[Key]] = [
        Key("enter", "preview", "Preview a rollback to this version", "preview", "pusher"),
    ]

    def __init__(self, target: TargetState) -> None:
        super().__init__()
        self.subject, self.environment = target.name, target.environment
        # The latest pushes, by number.
        self._pushes: dict[int | None, PushRecord] = {}
        self._first: Version | None = None
        columns: list[TableColumn[Version]] = [
            TableColumn("Version", lambda version: version.id, 7, right=True),
            TableColumn("Time", lambda version: clock.minute(version.at), 16),
            TableColumn("Rows", lambda version: f"{version.rows:,}", 9, right=True),
            TableColumn("The table", self._origin, 24, grow=1),
        ]
        if target.other_tables:
            columns.insert(2, TableColumn("Table", lambda version: short_name(version.table), 16))
        self._versions = Table(
            "Kept versions: the first is the latest",
            columns,
            lambda version: version.id,
            load=self._read,
            on_move=self._start,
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
            await open_preview(self.app, PreviewRequest(request))

    async def _read(self) -> list[Version]:
        versions = await self.call(ListVersions(target=self.subject))
        page = await self.call(ListPushes(target=self.subject))
        self._pushes = {push.id: push for push in page.pushes}
        if self._versions.current is None:
            self._first = version_before(versions, self._pushes)
        return versions

    def _start(self, version: Version | None) -> None:
        """Put the cursor, once, on the version that undoes the last push."""
        if version and (first := self._first):
            self._first = None
            assert self._versions.window
            self._versions.move_to(self._versions.window.rows.index(first))

    def _origin(self, version: Version) -> str:
        if version.origin == "found":
            return "as found on the server"
        if (push := self._pushes.get(version.push)) is None:
            return f"after push {version.push}"
        said = f": {push.reason}" if push.reason else ""
        return f"after push {push.id} ({action_of(push)}) by {push.by}{said}"


def version_before(versions: list[Version], pushes: dict[int | None, PushRecord]) -> Version | None:
    """The version before the current one. The tables of one batch count as one."""

    def made_by(version: Version) -> tuple[str, int | None]:
        push = pushes.get(version.push)
        return version.origin, (push and push.part_of) or version.push

    sent = next((push for push in pushes.values() if push.applied != "no"), None)
    if sent and sent.applied == "unknown":
        # That push left no version, so the latest one is from before it.
        return next(iter(versions), None)
    return next((each for each in versions if made_by(each) != made_by(versions[0])), None)
