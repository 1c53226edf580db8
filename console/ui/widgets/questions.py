"""A question to type, the assets that answer it, and what the answer could not see."""

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.containers import Vertical

from console.client.estate import AssetFilter
from console.client.insight import Coverage, Hit, Search, ShowMatches
from console.client.paging import PAGE, async_pages
from console.client.reports import HIT_COLUMNS, Row, hit_rows
from console.ui.kit.detail import Detail
from console.ui.kit.fields import FormField, TextField
from console.ui.kit.host import Host
from console.ui.kit.keys import Key
from console.ui.kit.reader import Label, Paragraph
from console.ui.kit.rows import View, Window
from console.ui.kit.split import Split
from console.ui.kit.table import Table
from console.ui.kit.text import ACCENT, MUTED, STRONG, WARNING, joined, line
from console.ui.widgets import placed
from console.ui.widgets.placed import PlacedTable

_QUICK_SECONDS = 0.1


@dataclass
class Scope:
    """The part of the estate that the questions of one screen are about."""

    place: AssetFilter
    # Its path in the environment tree. Empty for all assets.
    name: str

    @property
    def fields(self) -> dict[str, Any]:
        return {name: getattr(self.place, name) for name in ("environment", "site", "project")}


class QuestionField(TextField):
    def type_text(self, text: str) -> bool:
        # No name starts with `]`, so in an empty field that key still opens the next tab.
        return (text != "]" or bool(self.value)) and super().type_text(text)


class Question(Vertical):
    """The base of the Impact screen's tabs. Each sets `table`."""

    app: Host  # type: ignore[assignment]
    table: Table[Any]
    KEYS: ClassVar[list[Key]] = [
        Key("enter", "ask", "Ask what was typed", "ask"),
        Key("/", "filter", "Type another question", "ask"),
    ]

    def __init__(self, label: str, example: str, detail: Detail[Any], scope: Scope) -> None:
        super().__init__()
        self.asked = ""
        self.detail, self.scope = detail, scope
        self.field = QuestionField(placeholder=example)
        self._label = label
        self._coverage = Label(classes="coverage")
        self.summary = Label(classes="summary")

    def compose(self) -> ComposeResult:
        yield FormField(self._label, self.field)
        yield self.summary
        yield Split(self.table, self.detail)
        yield self._coverage

    def enter(self) -> None:
        """Its tab was opened."""
        self.screen.set_focus(self.table if self.asked else self.field)

    def offers(self, action: str) -> bool:
        return (action == "ask") == (self.screen.focused is self.field)

    def action_filter(self) -> None:
        self.screen.set_focus(self.field)
        self.field.select_all()

    def action_ask(self) -> None:
        self.asked = self.field.value.strip()
        self.ask_again()
        self.enter()
        self.app.attempt(self, self._paint_once)

    async def _paint_once(self) -> None:
        """A quick answer is painted together with the move of the focus, which saves a frame."""
        with self.screen.app.batch_update(), suppress(TimeoutError):
            await asyncio.wait_for(self.table.catch_up(), _QUICK_SECONDS)
        # A screen that went idle during the batch would not paint until its next message.
        self.screen.check_idle()

    def ask_again(self) -> None:
        """The question or the scope is another."""
        self.table.clear_marks()
        self.table.reload(rewind=True)
        self.detail.read_again()

    def show_coverage(self, coverage: Coverage, within: str | None = None) -> None:
        """`within` names the scope of the answer, where that is not the screen's."""
        within = self.scope.name if within is None else within
        scoped = within and line(f"Only in {within}; f widens.", WARNING)
        self._coverage.show(
            joined(scoped, line(coverage, WARNING if coverage.has_gaps else MUTED), by=" ")
        )

    @property
    def where(self) -> str:
        """Starts a sentence about an empty answer, which says nothing of the rest of the estate."""
        return f"In {self.scope.name} only: " if self.scope.name else ""


class SearchPane(Question):
    _PROMPT = "Type words to find in names, formulas, SQL and hosts, and press Enter."

    def __init__(self, scope: Scope) -> None:
        key = attrgetter("key")
        detail = Detail[Hit]("Matches", self._matches, key)
        super().__init__("Words", "ismemberof finance", detail, scope)
        columns = (placed.NAME, placed.KIND, placed.OWNER, placed.PROJECT, placed.ENVIRONMENT)
        self.table = PlacedTable[Hit](
            "Holds the words",
            columns,
            key,
            source=self._read,
            topics=("assets",),
            on_move=detail.follow,
        )
        self.table.has_filter = False
        self.table.with_marks().with_copy(attrgetter("id"))
        self.table.with_export("search", HIT_COLUMNS, self._report)

    async def _read(self, view: View, offset: int, limit: int, locate: Any) -> Window[Any]:
        if not self.asked:
            self.table.empty = self._PROMPT
            return Window((), 0, 0)
        call = Search(text=self.asked, offset=offset, limit=limit, **self.scope.fields)
        found = await self.app.client.call(call)
        self.table.empty = f"{self.where}No asset holds all of these words. Press / to ask again."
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
        call = Search(text=self.asked, limit=PAGE, matches=True, **self.scope.fields)
        pages = async_pages(self.app.client.call, call)
        return [row async for page in pages for row in hit_rows(page.hits)]
