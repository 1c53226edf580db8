"""The data sources that the pulls found, to make a target of."""

import re
from collections.abc import Callable
from typing import Any, ClassVar

from rich.text import Text
from textual.app import ComposeResult

from console.client.targets import Candidate, ListCandidates
from console.ui.kit.keys import Key
from console.ui.kit.reader import Fact, Reader, facts
from console.ui.kit.rows import TableColumn, View, Window
from console.ui.kit.table import Table
from console.ui.kit.text import BAD, GOOD, MUTED, block, line
from console.ui.screens.push.page import PushingPage
from console.ui.screens.push.target_form import TargetForm

_MOST = 200


def _verdict(candidate: Candidate) -> Text:
    return line("refused", MUTED) if candidate.refusal else line("can push", GOOD)


_COLUMNS: list[TableColumn[Candidate]] = [
    TableColumn("Data source", lambda candidate: candidate.name, 22, grow=3, most=60),
    TableColumn("Pushes", _verdict, 8),
    TableColumn("Env", lambda candidate: candidate.environment, 10, grow=1, most=16),
    TableColumn("Site", lambda candidate: candidate.site or "(default)", 10, most=20, drop=2),
    TableColumn("Project", lambda candidate: candidate.project, 16, grow=2, most=48),
    TableColumn("Owner", lambda candidate: candidate.owner, 14, grow=1, most=28, drop=3),
]


class CandidateList(Table[Candidate]):
    def top_note(self) -> Text:
        is_cut = self.total == _MOST
        return line(f"the first {_MOST}; / searches all", MUTED) if is_cut else super().top_note()


class CandidatesScreen(PushingPage):
    TITLE = "New target"
    KEYS: ClassVar[list[Key]] = [
        Key("enter", "choose", "Make a target of this data source", "choose", "admin"),
    ]

    def __init__(self, on_saved: Callable[[str], None]) -> None:
        super().__init__()
        self._on_saved = on_saved
        self._details = Reader("Details", classes="brief")
        self._candidates = CandidateList(
            "Data sources that the pulls found",
            _COLUMNS,
            lambda candidate: (candidate.environment, candidate.id),
            source=self._search,
            topics=["pulls"],
            empty="No pull has found a data source yet. Press E to see the environments.",
            on_move=self._describe,
        )

    def body(self) -> ComposeResult:
        yield self._candidates
        yield self._details

    def why_not(self, action: str) -> str | None:
        if action != "choose":
            return None
        candidate = self._candidates.current
        return candidate.refusal if candidate else "There is no data source under the cursor."

    def action_choose(self) -> None:
        if candidate := self._candidates.current:
            name = re.sub(r"[^a-z0-9]+", "-", candidate.name.lower()).strip("-")
            self.app.push_screen(TargetForm(name, candidate.settings, self._on_saved, candidate))

    async def _search(self, view: View, offset: int, limit: int, locate: Any) -> Window[Candidate]:
        found = await self.call(ListCandidates(search=view.text.strip(), limit=_MOST))
        return Window(found, 0, len(found))

    def _describe(self, candidate: Candidate | None) -> None:
        self.environment = candidate.environment if candidate else None
        if candidate is None:
            self._details.show("", title="Details")
            return
        content = facts(
            Fact("Refused", block(candidate.refusal or "", BAD)),
            *(
                Fact("Table", f"{t.schema}.{t.name}: {', '.join(t.columns)}")
                for t in candidate.tables
            ),
            Fact("Project", candidate.project),
            Fact("Owner", candidate.owner),
        )
        self._details.show(content, title=candidate.name, rewind=True)
