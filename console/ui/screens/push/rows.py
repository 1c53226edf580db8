"""A target's table as it is now, or the rows that let one person in."""

from typing import Any, ClassVar

from textual.app import ComposeResult

from console.client.audit import CurrentRows, GetRows
from console.text import counted
from console.ui.kit.fields import FormField, TextField
from console.ui.kit.keys import Key
from console.ui.kit.reader import Paragraph
from console.ui.kit.rows import TableColumn
from console.ui.kit.table import Table
from console.ui.kit.text import MUTED, STRONG, WARNING, block, line
from console.ui.screens.push.formatting import cell
from console.ui.screens.push.page import PushingPage, Summary

_MOST_ROWS = 20_000
_ACCESS = {
    "some": "gets in.",
    "none": "sees nothing in this data source.",
    "unknown": "may get in.",
}
# A row's place in the table, and its values.
NumberedRow = tuple[int, list[Any]]


class TableRowsScreen(PushingPage):
    TITLE = "Rows"
    DEFAULT_CLASSES = "form"
    KEYS: ClassVar[list[Key]] = [
        Key("enter", "read", "Read the rows from the server", "read", "pusher"),
        Key("tab", "next_pane", "Next field", "next field", movement=True),
    ]

    def __init__(self, target: str) -> None:
        super().__init__()
        self.subject = self._target = target
        self._user = TextField(placeholder="anyone; or a user name")
        self._where = TextField(placeholder="every row; or region = EMEA")
        self._table = TextField(placeholder="the target's first")
        self._summary = Summary("Table", "")
        self._rows: Table[NumberedRow] | None = None

    def body(self) -> ComposeResult:
        yield FormField("As user", self._user)
        yield FormField("Where", self._where)
        yield FormField("Table", self._table)
        yield self._summary

    def on_mount(self) -> None:
        self.app.attempt(self, self.action_read)

    async def action_read(self) -> None:
        user, where = self._user.value.strip(), self._where.value.strip()
        # An answer to an earlier question must not stand under a new one.
        self._summary.show(line("Press Enter to read the rows.", MUTED), title="Table")
        if earlier := self._rows:
            self._rows = None
            await earlier.remove()
        found = await self.call(
            GetRows(
                target=self._target,
                table=self._table.value.strip() or None,
                user=user or None,
                where=[where] if where else [],
                limit=_MOST_ROWS,
            )
        )
        self._summary.show(_describe(found, user), title=f"{found.table} of {found.datasource}")
        columns = [_column(name, place) for place, name in enumerate(found.columns)]
        self._rows = Table("Rows", columns, lambda row: row[0], empty="No rows.")
        self._rows.set_rows(list(enumerate(found.rows)))
        await self.mount(self._rows, after=self._summary)


def _column(name: str, place: int) -> TableColumn[NumberedRow]:
    def shown(row: NumberedRow) -> Any:
        return cell(None if (value := row[1][place]) is None else str(value))

    return TableColumn(name, shown, 12, grow=1, most=48, drop=place)


def _describe(found: CurrentRows, user: str) -> list[Paragraph]:
    count = counted(found.total, "row")
    if found.total > len(found.rows):
        count += f", of which the first {len(found.rows):,} are here. Narrow them with Where"
    access = [line(f"{user} {_ACCESS[found.access]}", STRONG)] if found.access else []
    return [*access, block(f"{count}."), *(block(note, WARNING) for note in found.notes)]
