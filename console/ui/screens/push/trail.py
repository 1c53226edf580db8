"""The audit trail as a table, and one of its records in full."""

from collections.abc import Awaitable, Callable
from typing import Any, ClassVar

from rich.text import Text
from textual.app import ComposeResult

from console.client.asynchronous import AsyncClient
from console.client.audit import ListPushes, PushPage, PushRecord
from console.client.pushes import PushResult
from console.ui.kit.rows import ListSource, TableColumn, View, Window
from console.ui.kit.screen import BaseScreen
from console.ui.kit.text import MUTED, WARNING, joined, line
from console.ui.kit.times import clock
from console.ui.screens.push.changes import ChangesOf, Unmarked, UserTable
from console.ui.screens.push.formatting import action_of, describe_record, gained, lost, outcome
from console.ui.screens.push.page import PushingPage, Summary

_PAGE = 1000


def _counts(record: PushRecord) -> Text:
    counts = joined(
        record.added and gained(record.added), record.removed and lost(record.removed), by=" "
    )
    return counts if record.applied == "yes" or not counts else line(f"({counts.plain})", MUTED)


def _remarks(record: PushRecord) -> Text:
    return joined(
        record.forced and line("forced", WARNING),
        record.revocations_only and line("revocations only", WARNING),
        record.user,
        record.reason,
    )


TARGET: TableColumn[PushRecord] = TableColumn(
    "Target", lambda record: record.target or record.datasource, 12, grow=2, most=28
)
COLUMNS: list[TableColumn[PushRecord]] = [
    TableColumn("No", lambda record: record.id, 5, right=True, drop=2),
    TableColumn("Started", lambda record: clock.minute(record.started_at), 16),
    TARGET,
    TableColumn("Env", lambda record: record.environment, 10, grow=1, most=16, drop=3),
    TableColumn("What", action_of, 8),
    TableColumn("State", lambda record: outcome(record.state), 10),
    TableColumn("Rows", _counts, 12, grow=2, most=22),
    TableColumn("By", lambda record: record.by, 8, grow=1, most=16, drop=1),
    TableColumn("Remarks", _remarks, 24, grow=6, drop=4),
]


class Trail(Unmarked):
    """Read a page at a time. A filter needs the whole trail, which is kept while it is typed."""

    def __init__(
        self, read: Callable[[ListPushes], Awaitable[PushPage]], target: str | None
    ) -> None:
        self._read = read
        self._target = target
        self._whole = ListSource(COLUMNS, lambda record: record.id)

    async def window(self, view: View, offset: int, limit: int, locate: Any) -> Window[PushRecord]:
        if not view.text.strip():
            self._whole.rows = ()
            return await self._page(offset, limit)
        newest = await self._page(0, _PAGE)
        known = self._whole.rows
        if len(known) != newest.total or known[:_PAGE] != newest.rows:
            records = {record.id: record for record in newest.rows}
            for start in range(_PAGE, newest.total, _PAGE):
                records |= {record.id: record for record in (await self._page(start, _PAGE)).rows}
            self._whole.rows = list(records.values())
        return await self._whole.window(view, offset, limit, locate)

    async def _page(self, offset: int, limit: int) -> Window[PushRecord]:
        page = await self._read(ListPushes(target=self._target, offset=offset, limit=limit))
        return Window(page.pushes, page.offset, page.total)


async def open_record(screen: BaseScreen[Any], result: PushResult) -> None:
    page = await screen.call(ListPushes(target=result.target))
    if record := next((each for each in page.pushes if each.id == result.push), None):
        screen.app.push_screen(RecordScreen(screen.app.client, record))
    else:
        screen.app.open("audit", target=result.target)


class RecordScreen(PushingPage):
    TITLE = "Audit trail"
    AUTO_FOCUS: ClassVar[str | None] = "Table"

    def __init__(self, client: AsyncClient, record: PushRecord) -> None:
        super().__init__()
        self.subject, self.environment = record.target or record.datasource, record.environment
        self._summary = Summary(f"Number {record.id}", describe_record(record))
        title = "Gains and losses" if record.applied == "yes" else "What it would have changed"
        empty = "No gain or loss is recorded."
        self._users = UserTable(title, ChangesOf(client, push=record.id), "changed", empty)

    def body(self) -> ComposeResult:
        yield self._summary
        yield self._users
