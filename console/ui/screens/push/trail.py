"""The audit trail as a table, and one of its records in full."""

from typing import Any, ClassVar

from rich.text import Text
from textual.app import ComposeResult

from console.client.audit import ListPushes, PushRecord
from console.client.paging import async_pages
from console.client.pushes import PushResult
from console.client.tables.spec import Named
from console.ui.kit.host import Host
from console.ui.kit.rows import ListSource, TableColumn, View, Window
from console.ui.kit.text import MUTED, WARNING, joined, line, state
from console.ui.kit.times import clock
from console.ui.screens.push.changes import ChangesOf, UserTable
from console.ui.screens.push.formatting import action_of, describe_record, gained, lost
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
    TableColumn("No", lambda record: record.id, 4, grow=1, most=6, right=True),
    TableColumn("Started", lambda record: clock.minute(record.started_at), 16),
    TARGET,
    TableColumn("Env", lambda record: record.environment, 10, grow=1, most=16, drop=3),
    TableColumn("What", action_of, 8),
    TableColumn("State", lambda record: state(record.state), 10),
    TableColumn("Rows", _counts, 12, grow=2, most=22),
    TableColumn("By", lambda record: record.by, 8, grow=1, most=16, drop=1),
    TableColumn("Remarks", _remarks, 24, grow=6, drop=4),
]


def names_of(record: PushRecord) -> Named:
    return Named(
        asset=record.datasource_id,
        person=record.user,
        target=record.target,
        environment=record.environment,
    )


class Trail:
    """Read a page at a time. A filter needs the whole trail, which is kept while it is typed."""

    def __init__(self, screen: PushingPage, target: str | None) -> None:
        self._read = screen.call
        self._target = target
        self._whole = ListSource(COLUMNS, lambda record: record.id)

    async def window(self, view: View, offset: int, limit: int, locate: Any) -> Window[PushRecord]:
        if not view.text.strip():
            self._whole.rows = ()
            page = await self._read(ListPushes(target=self._target, offset=offset, limit=limit))
            return Window(page.pushes, page.offset, page.total)
        records: dict[int, PushRecord] = {}
        known = self._whole.rows
        async for page in async_pages(self._read, ListPushes(target=self._target, limit=_PAGE)):
            if not records and len(known) == page.total and known[:_PAGE] == page.pushes:
                break
            records |= {record.id: record for record in page.pushes}
        else:
            self._whole.rows = list(records.values())
        return await self._whole.window(view, offset, limit, locate)


async def open_record(app: Host, result: PushResult) -> None:
    page = await app.client.call(ListPushes(target=result.target))
    if record := next((each for each in page.pushes if each.id == result.push), None):
        app.push_screen(RecordScreen(record))
    else:
        app.open("audit", target=result.target)


class RecordScreen(PushingPage):
    TITLE = "Audit trail"
    AUTO_FOCUS: ClassVar[str | None] = "Table"

    def __init__(self, record: PushRecord) -> None:
        super().__init__()
        self.subject, self.environment = record.target or record.datasource, record.environment
        self._summary = Summary(f"Push {record.id}", describe_record(record))
        title = "Gains and losses" if record.applied == "yes" else "What it would have changed"
        empty = "No gain or loss is recorded."
        self._users = UserTable(title, ChangesOf(push=record.id), "changed", empty)

    def body(self) -> ComposeResult:
        yield self._summary
        yield self._users
