"""A pane that describes the row under a table's cursor."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from typing import Generic

from console.ui.kit.live import Follower
from console.ui.kit.reader import Content, Reader
from console.ui.kit.rows import Row


class Detail(Reader, Generic[Row]):
    """Give `follow` to the table as `on_move`. A row that the cursor only passes is never read."""

    def __init__(
        self,
        title: str,
        describe: Callable[[Row], Awaitable[Content]],
        identity: Callable[[Row], Hashable],
        rest: float = 0,
    ) -> None:
        """A row is read once the cursor has been on it for `rest` seconds."""
        super().__init__(title, classes="detail")
        self._describe = describe
        self.identity = identity
        self._rest = rest
        self._row: Row | None = None
        self._described: object = None
        self._follower: Follower | None = None
        self._was_hidden = False

    def on_mount(self) -> None:
        self._follower = Follower(self, self._read, pause=0)

    def on_show(self) -> None:
        if self._was_hidden:
            self.read_again()

    def follow(self, row: Row | None) -> None:
        self._row = row
        self.read_again()

    def read_again(self) -> None:
        if self._follower:
            self._follower.restart()

    async def _read(self) -> None:
        self._was_hidden = not self.display
        if self._was_hidden:
            return
        await asyncio.sleep(self._rest)
        row = self._row
        content = "" if row is None else await self._describe(row)
        if row is self._row:
            identity = None if row is None else self.identity(row)
            self.show(content, rewind=identity != self._described)
            self._described = identity
