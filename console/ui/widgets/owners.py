"""Who owns what depends on a table or a column, and their e-mail addresses."""

from operator import attrgetter
from typing import Any, ClassVar

from console.client.access import SEES_NAMES
from console.client.insight import (
    FindUses,
    ListUseOwners,
    UseOwner,
    UseOwners,
)
from console.client.reports import OWNER_COLUMNS, Row, owner_rows
from console.client.tables.spec import Named
from console.errors import InputError
from console.text import counted
from console.ui.kit.detail import Detail
from console.ui.kit.keys import Key
from console.ui.kit.reader import Paragraph
from console.ui.kit.rows import TableColumn, View, Window
from console.ui.kit.text import MUTED, WARNING, joined, line
from console.ui.widgets.links import LinkedTable
from console.ui.widgets.questions import Scope
from console.ui.widgets.uses import PROMPT, ColumnQuestion

_OWNERS: tuple[TableColumn[UseOwner], ...] = (
    TableColumn("Owner", lambda row: row.owner or line("unknown", MUTED), 14, grow=1, most=28),
    TableColumn("Name", lambda row: row.full_name, 16, grow=1, most=28, drop=1),
    TableColumn("E-mail", lambda row: row.email, 28, grow=2, most=48),
    TableColumn("Assets", lambda row: f"{row.assets:,}", 6, right=True),
    TableColumn("May use", lambda row: f"{row.may_use:,}", 7, right=True),
    TableColumn(
        "Top views", lambda row: None if row.views is None else f"{row.views:,}", 9, right=True
    ),
)


class OwnerTable(LinkedTable[UseOwner]):
    KEYS: ClassVar[list[Key]] = [
        Key(
            "y",
            "copy",
            "Copy the e-mail addresses of the marks, else of all",
            "copy e-mails",
            SEES_NAMES,
        ),
    ]
    filter_keys = FindUses.filter_keys

    def names_of(self, row: UseOwner) -> Named:
        return Named(person=row.owner)

    def action_copy(self) -> None:
        rows = self.window.rows if self.window else ()
        chosen = [row for row in rows if self.row_id(row) in self.marks] or rows
        addresses = list(dict.fromkeys(row.email for row in chosen if row.email))
        if not addresses:
            raise InputError("No e-mail address is known here. They come with the sweep of users.")
        self.app.copy("; ".join(addresses))
        sent = f"Sent the addresses of {counted(len(addresses), 'owner')} to the clipboard."
        if lacking := [row.owner or "an unknown owner" for row in chosen if not row.email]:
            self.app.complain(f"{sent} None is known for {', '.join(lacking)}.")
        else:
            self.app.say(f"{sent} If it stays empty, e exports them.")


class OwnersPane(ColumnQuestion):
    def __init__(self, scope: Scope) -> None:
        identity = attrgetter("owner", "email")
        super().__init__(Detail[UseOwner]("Their assets", _assets_of, identity), scope)
        self.table = OwnerTable(
            "Owners of what depends on it",
            _OWNERS,
            identity,
            source=self._read,
            topics=("assets", "access"),
            on_move=self.detail.follow,
        )
        self.table.with_marks().with_export("owners", OWNER_COLUMNS, self._report)

    async def _owners(self) -> UseOwners:
        call = ListUseOwners(name=self.asked, text=self.table.view.text, **self.scope.fields)
        return await self.app.client.call(call)

    async def _read(self, view: View, offset: int, limit: int, locate: Any) -> Window[Any]:
        if not (self.asked and self.display):
            self.table.empty = PROMPT
            return self.table.window if self.asked and self.table.window else Window((), 0, 0)
        found = await self._owners()
        self.table.empty = f"{self.where}No asset was seen to use it. The Uses tab says more."
        self.summary.show(joined(self.hidden_note(found.hidden), self._unknown(found), by=" "))
        self.show_coverage(found.coverage)
        return Window(found.owners, 0, len(found.owners))

    def enter(self) -> None:
        self.table.reload()
        super().enter()

    def _unknown(self, found: UseOwners) -> Paragraph:
        if self.app.caller and not self.app.caller.holds(SEES_NAMES):
            return line(f"E-mail addresses need the {SEES_NAMES} role.", MUTED)
        lacking = sum(not each.email for each in found.owners)
        return line(f"No e-mail address is known for {lacking:,}." if lacking else "", WARNING)

    async def _report(self) -> list[Row]:
        return list(owner_rows((await self._owners()).owners)) if self.asked else []


async def _assets_of(row: UseOwner) -> list[Paragraph]:
    more = row.assets - len(row.names)
    return [line(", ".join(row.names) + (f" and {more:,} more" if more else ""))]
