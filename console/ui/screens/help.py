"""The keys of a screen, pane by pane."""

from typing import Any, ClassVar, NamedTuple

from rich.text import Text
from textual.app import ComposeResult

from console.ui.kit.canvas import Pane
from console.ui.kit.keys import BoundKey, Key, keys_of
from console.ui.kit.rows import TableColumn
from console.ui.kit.screen import BaseScreen, Page
from console.ui.kit.table import Table
from console.ui.kit.text import ACCENT, MUTED, joined, line


class HelpLine(NamedTuple):
    where: str
    keys: str
    does: str
    why_not: str | None


def _entries(screen: BaseScreen[Any]) -> list[HelpLine]:
    focus = screen.focused or screen
    others = [pane for pane in screen.query(Pane) if pane is not focus and pane.display]
    entries: dict[Key, HelpLine] = {}
    moves: dict[Key, HelpLine] = {}
    words: dict[str, HelpLine] = {}

    def add(bound: BoundKey, where: str) -> None:
        key = bound.key
        group, where = (moves, "Moving") if key.movement else (entries, where)
        keys = " ".join(key.names) or key.typed
        group.setdefault(key, HelpLine(where, keys, key.help, bound.why_not()))

    for node in (*focus.ancestors_with_self, *others):
        where = getattr(node, "topic", "Other panes" if node in others else "This pane")
        if node in screen.ancestors_with_self:
            where = "This screen" if node is screen else "Anywhere"
        # A key that the node has taken over is listed once, with its new meaning.
        taken: set[str] = set()
        for bound in keys_of(node):
            if bound.key.typed not in taken:
                add(bound, where)
                taken.update([bound.key.typed, *bound.key.names])
        for example, meaning in getattr(node, "FILTER_WORDS", ()):
            words[example] = HelpLine("Filter", example, meaning, None)
    return [*entries.values(), *words.values(), *moves.values()]


def _does(entry: HelpLine) -> Text:
    if entry.why_not:
        return joined(line(entry.does, MUTED), line(f"({entry.why_not})", MUTED), by=" ")
    return line(entry.does)


class HelpScreen(Page):
    TITLE = "Help"
    KEYS: ClassVar[list[Key]] = [Key("?", "help", "Close help")]

    def __init__(self, about: BaseScreen[Any]) -> None:
        super().__init__()
        self.subject = about.title or ""
        self._entries = _entries(about)

    def action_help(self) -> None:
        self.close()

    def body(self) -> ComposeResult:
        columns: list[TableColumn[HelpLine]] = [
            TableColumn("Where", lambda entry: line(entry.where, MUTED), 11),
            TableColumn("Key", lambda entry: line(entry.keys, f"bold {ACCENT}"), 15),
            TableColumn("Does", _does, 30, grow=1),
        ]
        table = Table("Keys", columns, lambda entry: entry)
        table.set_rows(self._entries)
        yield table
