"""What could this user see on that date?"""

from typing import ClassVar, NamedTuple

from textual.app import ComposeResult

from console.client.audit import Access, GetAccess
from console.errors import InputError
from console.text import counted
from console.ui.kit.fields import FormField, TextField
from console.ui.kit.keys import Key
from console.ui.kit.reader import Paragraph
from console.ui.kit.rows import TableColumn
from console.ui.kit.table import Table
from console.ui.kit.text import MUTED, STRONG, WARNING, block, joined, line
from console.ui.kit.times import clock
from console.ui.screens.push.formatting import cell, quoted
from console.ui.screens.push.page import PushingPage, Summary

_INTRODUCTION = (
    "The answer comes from the audit trail. A date alone gives every row held at any time that "
    "day. Times are in UTC unless they say otherwise."
)


class Grant(NamedTuple):
    number: int
    access: Access
    values: str


_COLUMNS: list[TableColumn[Grant]] = [
    TableColumn("Row", lambda grant: grant.values, 30, grow=3),
    TableColumn("Data source", lambda grant: grant.access.datasource, 16, grow=1, most=40),
    TableColumn("Table", lambda grant: grant.access.table, 20, grow=1, most=32, drop=2),
    TableColumn("Env", lambda grant: grant.access.environment, 10, drop=1),
]


class AccessScreen(PushingPage):
    TITLE = "What could a user see?"
    DEFAULT_CLASSES = "form"
    KEYS: ClassVar[list[Key]] = [
        Key("enter", "answer", "Look it up", "look up", "pusher"),
        Key("tab", "next_pane", "Next field", "next field", movement=True),
    ]

    def __init__(self, target: str | None, user: str = "") -> None:
        super().__init__()
        self.subject = target or ""
        self._user = TextField(user, replace=True)
        self._date = TextField(placeholder="now; or 2026-01-31, or 2026-01-31 08:00")
        self._summary = Summary("Answer", line(_INTRODUCTION, MUTED))
        self._grants = Table("Rows", _COLUMNS, lambda grant: grant.number, empty="")
        self._grants.set_rows([])

    def body(self) -> ComposeResult:
        yield FormField("User", self._user)
        yield FormField("Date", self._date)
        yield self._summary
        yield self._grants

    async def action_answer(self) -> None:
        user, date = self._user.value.strip(), self._date.value.strip()
        # An answer to an earlier question must not stand under a new one.
        self._summary.show(line(_INTRODUCTION, MUTED), title="Answer")
        self._grants.set_rows([])
        if not user:
            self.set_focus(self._user)
            raise InputError("Type the user's name, then press Enter.")
        tables = await self.call(GetAccess(user=user, at=date or None, target=self.subject or None))
        content = [paragraph for access in tables for paragraph in _describe(access)]
        title = f"{quoted([user])} {f'on {date}' if date else 'now'}"
        self._summary.show(content or "No table with users has been pushed yet.", title=title)
        rows = [(access, row) for access in tables for row in access.rows or ()]
        self._grants.set_rows(
            [
                Grant(number, access, _spelled(access.columns, row))
                for number, (access, row) in enumerate(rows)
            ]
        )


def _spelled(columns: list[str], row: list[str | None]) -> str:
    pairs = zip(columns, row, strict=False)
    return ", ".join(f"{name} = {cell(value).plain}" for name, value in pairs)


def _describe(access: Access) -> list[Paragraph]:
    if access.rows is None:
        answer = line("not known", WARNING)
    else:
        answer = line(f"{counted(len(access.rows), 'row')}, as of {clock.minute(access.as_of)}")
    place = line(f"{access.datasource} in {access.environment}:", STRONG)
    caveats = [block(access.caveat, WARNING)] if access.caveat else []
    return [joined(place, answer, by=" "), *caveats]
