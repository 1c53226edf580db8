"""Who gains and loses what, in a preview or in a past push."""

from typing import Any, ClassVar, NamedTuple

from msgspec.structs import replace
from rich.text import Text
from textual.app import ComposeResult

from console.client.pushes import (
    ListRowChanges,
    ListUserChanges,
    Row,
    RowChange,
    UserChange,
    UserFilter,
)
from console.client.tables.spec import Named
from console.ui.kit.keys import Key
from console.ui.kit.rows import TableColumn, View, Window
from console.ui.kit.table import Table
from console.ui.kit.text import GOOD, MUTED, WARNING, joined, line
from console.ui.screens.push.formatting import LOSS, cell, gained, lost, values_of
from console.ui.screens.push.page import PushingPage
from console.ui.widgets.links import LinkedTable


class ChangesOf(NamedTuple):
    """Whose changes: a preview's or a past push's."""

    preview: str | None = None
    push: int | None = None


class UserTable(LinkedTable[UserChange]):
    KEYS: ClassVar[list[Key]] = [
        Key("/", "filter", "Search the users and their values", "search", common=True),
        Key("", "rows", "Every row that this user gains or loses", "rows"),
    ]
    topic = "Users"
    filter_keys = ()

    def __init__(self, title: str, origin: ChangesOf, only: UserFilter, empty: str) -> None:
        self._origin = origin
        self._only = only
        self._names: list[str] = []
        columns: list[TableColumn[UserChange]] = [
            TableColumn("User", _user, 24, grow=2, most=48),
            TableColumn("Loses", lambda user: lost(user.lost), 6, right=True),
            TableColumn("Gains", lambda user: gained(user.gained), 6, right=True),
            TableColumn("What", self._what, 14, grow=3),
        ]
        if origin.preview:
            columns.append(TableColumn("Note", _note, 15))
        super().__init__(title, columns, lambda user: (user.user,), source=self._read, empty=empty)
        self.with_export("changes", UserChange.__struct_fields__)
        self.with_names(lambda change: Named(person=change.user))

    def why_not(self, action: str) -> str | None:
        return "There is no user here." if action == "rows" and not self.current else None

    def action_rows(self) -> None:
        if change := self.current:
            self.app.push_screen(RowsScreen(self._origin, self._names, change.user))

    async def _read(self, view: View, offset: int, limit: int, locate: Any) -> Window[UserChange]:
        call = ListUserChanges(**self._origin._asdict(), only=self._only, search=view.text.strip())
        page = await self.app.client.call(replace(call, offset=offset, limit=limit))
        self._names = page.columns
        return Window(page.users, page.offset, page.total)

    def _what(self, change: UserChange) -> Text:
        columns = self._names

        def shown(rows: list[Row], count: int, sign: str, style: str) -> Text:
            texts = (_values(change, row, columns) for row in rows)
            listed = joined(*(line(f"{sign}{text}", style) for text in texts), by=" ")
            return joined(listed, count > len(rows) and line("…", MUTED), by=" ")

        losses = shown(change.losses, change.lost, "-", LOSS)
        return joined(losses, shown(change.gains, change.gained, "+", GOOD), by=" ")


def _values(change: UserChange, row: Row, columns: list[str]) -> str:
    if change.by_key:
        return "/".join(filter(None, (v for v in row if v != change.user))) or "access"
    is_named = change.user and change.user in row
    return values_of(row, columns, columns[row.index(change.user)] if is_named else None)


def _user(change: UserChange) -> Text:
    name = change.user
    if name is None:
        return line("(no user)", MUTED)
    return line(name if name and name == name.strip() else f'"{name}"')


def _note(change: UserChange) -> Text:
    if change.lost and change.rows_after == 0:
        return line("loses all", LOSS)
    return line("unknown to site" if change.unknown_to_site else "", WARNING)


class RowTable(Table[RowChange]):
    has_filter = False

    def __init__(
        self, title: str, origin: ChangesOf, names: list[str], empty: str, user: str | None = None
    ) -> None:
        def column(place: int) -> TableColumn[RowChange]:
            return TableColumn(
                names[place], lambda row: cell(row.values[place]), 12, grow=1, most=48, drop=place
            )

        async def read(view: View, offset: int, limit: int, locate: Any) -> Window[RowChange]:
            call = ListRowChanges(**origin._asdict(), user=user, offset=offset, limit=limit)
            page = await self.app.client.call(call)
            return Window(page.rows, page.offset, page.total)

        count: TableColumn[RowChange] = TableColumn(
            "Change", lambda row: gained(row.count) if row.count > 0 else lost(-row.count), 6
        )
        columns = [count, *map(column, range(len(names)))]
        super().__init__(title, columns, lambda row: tuple(row.values), source=read, empty=empty)


class RowsScreen(PushingPage):
    TITLE = "Rows gained and lost"

    def __init__(self, origin: ChangesOf, columns: list[str], user: str | None) -> None:
        super().__init__()
        title = "Everyone" if user is None else user
        self._rows = RowTable(title, origin, columns, "No row changes.", user)

    def body(self) -> ComposeResult:
        yield self._rows
