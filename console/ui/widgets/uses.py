"""What depends on a table or a column, as a tree."""

from operator import attrgetter
from typing import Any, ClassVar

from rich.text import Text

from console.client.insight import (
    Chain,
    FindUses,
    Impact,
    TraceUse,
)
from console.client.paging import PAGE, async_pages
from console.client.reports import USE_COLUMNS, Row, use_rows
from console.errors import InputError
from console.text import counted
from console.ui.kit.detail import Detail
from console.ui.kit.keys import Key
from console.ui.kit.reader import Fact, Paragraph, facts
from console.ui.kit.text import MUTED, WARNING, line
from console.ui.widgets.branches import Branch, from_the_column
from console.ui.widgets.questions import Question, Scope
from console.ui.widgets.uses_tree import UsesTree

PROMPT = "Type a table or a column, in any letter case, and press Enter."
# The rows are drawn before the way to the first of them is traced.
_REST_SECONDS = 0.05


class ColumnQuestion(Question):
    """Here `/` filters the answer, so another key edits the question."""

    KEYS: ClassVar[list[Key]] = [Key("i", "impact", "Type another table or column", "ask")]

    def __init__(self, detail: Detail[Any], scope: Scope) -> None:
        super().__init__("Table.column", "orders.amount", detail, scope)

    def action_impact(self) -> None:
        self.action_filter()

    def take_over(self, other: "ColumnQuestion") -> None:
        """Answer what the other tab was asked."""
        if (self.asked, self.table.view.text) != (other.asked, other.table.view.text):
            self.asked = self.field.value = other.asked
            self.table.set_filter(other.table.view.text)
            self.ask_again()

    def hidden_note(self, hidden: int) -> Text:
        by = "filter" if self.table.view.text else "scope"
        if self.table.view.text and self.scope.place.site is not None:
            by = "scope and the filter"
        return line(f"{hidden:,} more left out by the {by}." if hidden else "", WARNING)


class UsesPane(ColumnQuestion):
    table: UsesTree

    def __init__(self, asking: str, scope: Scope) -> None:
        detail = Detail[Branch](
            "From the column to each dashboard", self._describe, attrgetter("id"), _REST_SECONDS
        )
        super().__init__(detail, scope)
        self.asked = self.field.value = asking
        self._names_servers = False
        self.table = UsesTree(self._ask, self._trace, detail.follow)
        self.table.with_marks().with_copy(lambda row: row.asset.id if row.asset else row.name)
        self.table.with_export("impact", USE_COLUMNS, self._report)

    def ask_again(self) -> None:
        self.table.start_again()
        self.detail.read_again()

    def _call(self, **fields: Any) -> FindUses:
        return FindUses(name=self.asked, **self.scope.fields, **fields)

    async def _ask(self, text: str, offset: int, limit: int) -> Impact | None:
        table = self.table
        table.heading, table.empty = "Depends on it", PROMPT
        if not self.asked:
            self.summary.show("")
            return None
        call = self._call(text=text, tree=True, offset=offset, limit=limit)
        try:
            impact = await self.app.client.call(call)
        except InputError:
            self.summary.show("")
            raise
        self._names_servers = impact.needs_servers
        if len(impact.tables) == 1:
            table.heading = str(impact.tables[0])
        elif impact.tables:
            table.heading = f"{self.asked} in {counted(len(impact.tables), 'table')}"
        nothing = (
            "Nothing was seen to use it." if impact.hidden else impact.explain_nothing(self.asked)
        )
        table.empty = f"{self.where}{nothing}\nPress i to ask again."
        self.summary.show(self.hidden_note(impact.hidden) or _remark(impact))
        self.show_coverage(impact.coverage)
        return impact

    async def _trace(self, key: int) -> list[Chain]:
        return await self.app.client.call(TraceUse(name=self.asked, key=key)) if self.asked else []

    async def _describe(self, row: Branch) -> list[Paragraph]:
        if not (asset := row.asset):
            return [f"The query of the push target {row.name} reads it. Press t to go there."]
        chains = await self._trace(asset.key)
        place = " > ".join(filter(None, (asset.environment, asset.site, asset.project)))
        about = facts(
            Fact(asset.kind.capitalize(), asset.name),
            Fact("Place", place),
            Fact("Owner", asset.owner),
            Fact("Feeds", asset.below and counted(asset.below, "asset")),
        )
        lines = from_the_column(chains, names_server=self._names_servers)
        return [*about, "", *(each.in_full() for each in lines)]

    async def _report(self) -> list[Row]:
        rows: list[Row] = []
        call = self._call(text=self.table.view.text, limit=PAGE, chains=True)
        async for impact in async_pages(self.app.client.call, call):
            rows += use_rows(impact.dependents)
        return [*rows, *use_rows((), impact.targets)]


def _remark(impact: Impact) -> Text:
    if impact.total and impact.suggestions:
        return line(f"Did you mean {', '.join(impact.suggestions[:2])}?", WARNING)
    if impact.total and len(impact.tables) > 1:
        names = (str(t) if impact.needs_servers else t.table for t in impact.tables[:2])
        more = f" and {len(impact.tables) - 2:,} more" if impact.tables[2:] else ""
        return line(f"In {', '.join(names)}{more}.", MUTED)
    return line("")
