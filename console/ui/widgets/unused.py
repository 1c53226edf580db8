"""The published data sources, or the fields, that nothing was seen to use."""

from typing import Any

from msgspec.structs import replace

from console.client.insight import Idle, ListUnused
from console.client.paging import async_pages
from console.client.reports import IDLE_COLUMNS, Row, without_key
from console.ui.kit.detail import Detail
from console.ui.kit.reader import Fact, facts
from console.ui.kit.rows import TableColumn, View, Window
from console.ui.kit.text import MUTED, WARNING, line
from console.ui.widgets import placed
from console.ui.widgets.placed import PlacedTable
from console.ui.widgets.questions import Question, Scope

# Listing fields opens each asset's document, so the screen stops here and the export does not.
_ASSETS_SHOWN = {True: 200, False: 5000}

_USAGE = TableColumn[Idle](
    "Usage", lambda row: line(row.usage, WARNING if row.usage == "unused" else MUTED), 7
)
_FIELD = TableColumn[Idle]("Field", lambda row: row.field, 20, grow=3, most=50)
_ASSET = TableColumn[Idle]("Asset", lambda row: row.name, 20, grow=3, most=50)


class UnusedPane(Question):
    def __init__(self, scope: Scope, *, of_fields: bool) -> None:
        detail = Detail("Why", _why, _identity)
        detail.add_class("brief")
        super().__init__("Narrow to", "part of a name, project or owner", detail, scope)
        self._of_fields = of_fields
        self._is_wanted = False
        first = (_FIELD, _ASSET) if of_fields else (placed.NAME,)
        title = "Fields and parameters" if of_fields else "Published data sources"
        columns = (_USAGE, *first, placed.OWNER, placed.PROJECT, placed.ENVIRONMENT)
        self.table = PlacedTable[Idle](
            title, columns, _identity, source=self._read, topics=["pulls"], on_move=detail.follow
        )
        self.table.has_filter = False
        self.table.with_copy(lambda row: row.field or row.id)
        self.table.with_export("unused", IDLE_COLUMNS, self._report)

    def enter(self) -> None:
        self._is_wanted = True
        self.table.reload()
        self.screen.set_focus(self.table)

    async def _read(self, view: View, offset: int, limit: int, locate: Any) -> Window[Any]:
        if not (self._is_wanted and self.display):
            return self.table.window or Window((), 0, 0)
        most = _ASSETS_SHOWN[self._of_fields]
        page = await self.app.client.call(replace(self._call(), assets=most))
        # These are listed by environment, not by site or project.
        within = self.scope.place.environment or ""
        self.table.empty = f"Nothing in {within} is unused." if within else "Nothing is unused."
        note = f"Only the first {most:,} assets. Narrow the list, or press e to export it all."
        self.summary.show("" if page.next is None else line(note, WARNING))
        self.show_coverage(page.coverage, within)
        rows = {_identity(row): row for row in page.rows}.values()
        ordered = sorted(rows, key=lambda r: (r.usage != "unused", r.name.casefold(), _identity(r)))
        return Window(ordered, 0, len(ordered))

    def _call(self) -> ListUnused:
        environment = self.scope.place.environment
        return ListUnused(environment=environment, fields=self._of_fields, text=self.asked)

    async def _report(self) -> list[Row]:
        pages = async_pages(self.app.client.call, self._call())
        return [without_key(row) async for page in pages for row in page.rows]


def _identity(row: Idle) -> tuple[int, str, str]:
    return row.key, row.within, row.field or ""


async def _why(row: Idle) -> list[Fact]:
    what = f"{row.object} {row.field}" + (f" of {row.within}" if row.within else "")
    return facts(
        Fact(row.usage.title(), f"{row.reason[0].upper()}{row.reason[1:]}."),
        Fact("Next", "failed" in row.reason and "Type :failures to mend them or set them aside."),
        Fact("What", f"{what}, in {row.name}" if row.field else row.name),
    )
