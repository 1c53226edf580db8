"""The revisions that Tableau keeps of an asset, and the connections of all assets."""

import asyncio
import os
from typing import Any, ClassVar

from console.client import saving
from console.client.blocking import Client
from console.client.history import (
    DiffRevisions,
    DropDownload,
    FetchDownload,
    KeptRevision,
    ListConnections,
)
from console.ui.kit.dialogs import Notice, Prompt, ask, confirm
from console.ui.kit.keys import Key
from console.ui.kit.paths import typed_path
from console.ui.kit.reader import Paragraph
from console.ui.kit.text import BAD, line
from console.ui.screens.table import TableScreen
from console.ui.widgets.feed import change_lines

_MOST_LINES = 3000
_HINT = "A folder or a file, on the host that runs this console. The download is recorded."


class RevisionsScreen(TableScreen):
    KEYS: ClassVar[list[Key]] = [
        Key("enter", "diff", "Compare it with the base, else the one before", "diff", "operator"),
        Key("", "base", "Make this revision the base to compare with, or not", "base"),
        Key("", "download", "Download this revision without data", "download", "admin"),
        Key("", "download_data", "Download this revision with its data", "with-data", "admin"),
    ]

    def __init__(self, **fields: Any) -> None:
        super().__init__("revisions", **fields)
        self._base: int | None = None
        self._kept: list[int] = []

    async def _read(self) -> list[KeptRevision]:
        page = await self._ask()
        self._kept = [each.number for each in page.rows if not each.deleted]
        self.subject = page.subject
        self.redraw_frame()
        return page.rows

    def why_not(self, action: str) -> str | None:
        if action not in ("diff", "base", "download", "download_data"):
            return None
        if not (row := self.table.current):
            return "There is no revision under the cursor."
        if row.deleted:
            return "Tableau has deleted this revision's file."
        if action == "diff" and self._other(row.number) is None:
            return "No earlier revision is kept. Type :base here, then Enter on another."
        return None

    def _other(self, number: int) -> int | None:
        if self._base not in (None, number):
            return self._base
        return max((each for each in self._kept if each < number), default=None)

    def action_base(self) -> None:
        if row := self.table.current:
            self._base = None if self._base == row.number else row.number
            self.app.say(f"Enter now compares with {self._base or 'the revision before'}.")

    async def action_diff(self) -> None:
        if not (row := self.table.current) or (other := self._other(row.number)) is None:
            return
        old, new = sorted((other, row.number))
        self.app.say(f"Comparing revisions {old} and {new}.")
        found = await self.call(DiffRevisions(**self.fields, old=old, new=new))
        lines: list[Paragraph] = [line(f"! {each}", BAD) for each in found.findings]
        lines += change_lines(found.changes)
        if len(lines) > _MOST_LINES:
            lines[_MOST_LINES:] = ["The rest is left out. `tabops revisions --diff` prints it all."]
        title = f"From revision {old} to {new}"
        await ask(self.app, Notice(title, lines or "Nothing of meaning changed."))

    async def action_download_data(self) -> None:
        await self.action_download(extract=True)

    async def action_download(self, extract: bool = False) -> None:
        if not (row := self.table.current):
            return
        title = f"Download revision {row.number} {'with' if extract else 'without'} data"
        if (typed := await ask(self.app, Prompt(title, "Save in", ".", _HINT))) is None:
            return
        path = typed_path(typed)
        self.app.say(f"Downloading revision {row.number}.")
        held = await self.call(FetchDownload(**self.fields, revision=row.number, extract=extract))
        path = path / saving.file_name(held) if path.is_dir() else path
        exists, question = os.path.lexists(path), f"{path} exists already. Replace it?"
        if exists and not await confirm(self.app, title, question, verb="replace"):
            await self.call(DropDownload(handle=held.handle))
            return
        client = Client(self.app.client.socket_path)
        await asyncio.to_thread(saving.save, client, held, path, overwrite=exists)
        self.app.say(" ".join([f"Saved {path}.", *held.notes]))


class AssetConnectionsScreen(TableScreen):
    """It paints from the last reading, and asks the server only at a key."""

    KEYS: ClassVar[list[Key]] = [
        Key("p", "pull", "Read the connections from the server now", "read now", "operator"),
        Key("c", "change", "Move this host's connections to another", "repoint", "admin"),
    ]

    def __init__(self, **fields: Any) -> None:
        super().__init__("connections", **fields)
        self.fields["stored"] = True

    def action_change(self) -> None:
        row = self.table.current
        self.app.open("repoint", host=row and row.server, environment=row and row.environment)

    async def action_pull(self) -> None:
        self.app.say("Reading the connections from the server.")
        page = await self.call(ListConnections(environment=self.fields.get("environment"), limit=0))
        self.app.say(next(iter((*page.notes, *page.remarks)), "There is nothing to read."))
        self.table.reload()
