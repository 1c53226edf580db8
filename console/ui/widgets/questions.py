"""A question to type, the assets that answer it, and what the answer could not see."""

import re
from collections.abc import Sequence
from operator import attrgetter
from typing import Any, ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical

from console.client.insight import (
    Chain,
    Coverage,
    Dependent,
    FindUses,
    Hit,
    Impact,
    Search,
    ShowMatches,
    TraceUse,
)
from console.client.paging import PAGE, async_pages
from console.client.reports import HIT_COLUMNS, STEP, USE_COLUMNS, Row, hit_rows, use_rows
from console.text import counted
from console.ui.kit.detail import Detail
from console.ui.kit.fields import FormField, TextField
from console.ui.kit.host import Host
from console.ui.kit.keys import Key
from console.ui.kit.reader import Fact, Label, Paragraph
from console.ui.kit.rows import TableColumn, View, Window
from console.ui.kit.text import ACCENT, MUTED, STRONG, WARNING, joined, line, state
from console.ui.widgets import placed
from console.ui.widgets.placed import PlacedTable

_key, _id = attrgetter("key"), attrgetter("id")
_PLACE = (placed.NAME, placed.KIND, placed.OWNER, placed.PROJECT, placed.ENVIRONMENT)


class QuestionField(TextField):
    def type_text(self, text: str) -> bool:
        # No name starts with `]`, so in an empty field that key still opens the next tab.
        return (text != "]" or bool(self.value)) and super().type_text(text)


class Question(Vertical):
    """The base of the Impact screen's tabs. Each calls `make_table`."""

    app: Host  # type: ignore[assignment]
    KEYS: ClassVar[list[Key]] = [
        Key("enter", "ask", "Ask what was typed", "ask"),
        Key("/", "edit", "Type another question", "ask"),
    ]

    def __init__(self, label: str, example: str, detail: Detail[Any], asking: str = "") -> None:
        super().__init__()
        self.asked = asking
        self.detail = detail
        self._field = QuestionField(asking, placeholder=example)
        self._label = label
        self._coverage = Label(classes="coverage")
        self.summary = Label(classes="summary")

    def make_table(self, title: str, columns: Sequence[TableColumn[Any]], **how: Any) -> None:
        detail = self.detail
        self.table = PlacedTable[Any](title, columns, detail.identity, on_move=detail.follow, **how)
        # `/` edits the question instead of filtering the answer.
        self.table.has_filter = False

    def compose(self) -> ComposeResult:
        yield FormField(self._label, self._field)
        yield self.summary
        yield self.table
        yield self.detail
        yield self._coverage

    def enter(self) -> None:
        """Its tab was opened."""
        self.screen.set_focus(self.table if self.asked else self._field)

    def offers(self, action: str) -> bool:
        return (action == "ask") == (self.screen.focused is self._field)

    def action_edit(self) -> None:
        self.screen.set_focus(self._field)
        self._field.select_all()

    def action_ask(self) -> None:
        self.asked = self._field.value.strip()
        self.summary.show("")
        self.table.clear_marks()
        self.table.reload(rewind=True)
        self.detail.read_again()
        self.enter()

    def show_coverage(self, coverage: Coverage) -> None:
        self._coverage.show(line(coverage, WARNING if coverage.has_gaps else MUTED))


def _status(row: Dependent) -> Text:
    return joined(state(row.last_result), row.queued and line("queued", ACCENT), by=" ")


def _certainty(row: Dependent) -> Text:
    return line(row.certainty, "" if row.certainty == "uses" else WARNING)


def _views(row: Dependent) -> str | None:
    return None if row.views is None else f"{row.views:,}"


_USES = (
    TableColumn("Use", _certainty, 7),
    *_PLACE,
    TableColumn("Views", _views, 7, right=True),
    TableColumn("Last pull", _status, 14, drop=3),
)


class UsesPane(Question):
    _PROMPT = "Type a table or a column, in any letter case, and press Enter."

    def __init__(self, asking: str) -> None:
        detail = Detail[Dependent]("From the column to each sheet", self._chains, _key)
        super().__init__("Table.column", "orders.amount", detail, asking)
        self._names_servers = False
        self.make_table("Depends on it", _USES, source=self._read, topics=("assets", "targets"))
        self.table.with_marks().with_copy(_id).with_export("impact", USE_COLUMNS, self._report)

    async def _read(self, view: View, offset: int, limit: int, locate: Any) -> Window[Any]:
        if not (name := self.asked):
            self.table.empty = self._PROMPT
            return Window((), 0, 0)
        impact = await self.app.client.call(FindUses(name=name, offset=offset, limit=limit))
        self._names_servers = impact.needs_servers
        self.table.empty = (
            "No workbook or data source uses it."
            if impact.targets
            else f"{impact.explain_nothing(name)}\nPress / to ask again."
        )
        self.summary.show(_summary(impact))
        self.show_coverage(impact.coverage)
        return Window(impact.dependents, offset, impact.total)

    async def _chains(self, row: Dependent) -> list[Paragraph]:
        if not self.asked:
            return []
        chains = await self.app.client.call(TraceUse(name=self.asked, key=row.key))
        return [Fact(chain.sheet or "(no sheet)", self._path(chain)) for chain in chains]

    def _path(self, chain: Chain) -> Text:
        return joined(
            chain.certainty != "uses" and line("may use:", WARNING),
            self._names_servers and chain.server and line(f"{chain.server}:", MUTED),
            line(STEP, ACCENT).join(map(line, chain.path)),
            chain.way and line(f"({chain.way})", MUTED),
            by=" ",
        )

    async def _report(self) -> list[Row]:
        rows: list[Row] = []
        call = FindUses(name=self.asked, limit=PAGE, chains=True)
        async for impact in async_pages(self.app.client.call, call):
            rows += use_rows(impact.dependents)
        return [*rows, *use_rows((), impact.targets)]


def _summary(impact: Impact) -> list[Paragraph]:
    tables = impact.tables if impact.total else []
    lines: list[Paragraph] = []
    if len(tables) == 1:
        lines.append(Fact("Found", str(tables[0])))
    elif tables:
        hint = line(
            f"{counted(len(tables), 'table')} of that name; add the schema to choose", WARNING
        )
        lines.append(Fact("Found", hint))
    if impact.total and impact.suggestions:
        lines.append(Fact("Did you mean", line(", ".join(impact.suggestions[:2]), WARNING)))
    if impact.targets:
        names = (
            each.name + ("" if each.chain.certainty == "uses" else " (may use)")
            for each in impact.targets
        )
        lines.append(Fact("Push targets", ", ".join(names)))
    return lines


class SearchPane(Question):
    _PROMPT = "Type words to find in names, formulas and SQL, and press Enter."

    def __init__(self) -> None:
        super().__init__("Words", "ismemberof finance", Detail("Matches", self._matches, _key))
        self.make_table("Holds the words", _PLACE, source=self._read, topics=("assets",))
        self.table.with_marks().with_copy(_id).with_export("search", HIT_COLUMNS, self._report)

    async def _read(self, view: View, offset: int, limit: int, locate: Any) -> Window[Any]:
        if not self.asked:
            self.table.empty = self._PROMPT
            return Window((), 0, 0)
        found = await self.app.client.call(Search(text=self.asked, offset=offset, limit=limit))
        self.table.empty = "No asset holds all of these words. Press / to ask again."
        self.show_coverage(found.coverage)
        return Window(found.hits, offset, found.total)

    async def _matches(self, row: Hit) -> list[Paragraph]:
        if not (words := re.findall(r"[^\W_]+", self.asked)):
            return []
        lines: list[Paragraph] = []
        for match in await self.app.client.call(ShowMatches(text=self.asked, key=row.key)):
            text = joined(line(match, STRONG), match.excerpt)
            text.highlight_words(words, f"underline {ACCENT}", case_sensitive=False)
            lines.append(text)
        return lines or ["The words are in its name."]

    async def _report(self) -> list[Row]:
        pages = async_pages(self.app.client.call, Search(text=self.asked, limit=PAGE, matches=True))
        return [row async for page in pages for row in hit_rows(page.hits)]
