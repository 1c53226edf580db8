"""Every action that applies here, found by typing."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult

from console.filters import parse_filter
from console.ui.kit.dialogs import Dialog
from console.ui.kit.grid import Grid
from console.ui.kit.keyboard import run_key
from console.ui.kit.keys import BoundKey, Key
from console.ui.kit.rows import TableColumn
from console.ui.kit.text import ACCENT, MUTED, line


def _rank(bound: BoundKey, typed: str) -> tuple[bool, bool]:
    """`:push` means the command called that, not the first that mentions it."""
    typed = typed.strip().casefold()
    return not bound.key.label.startswith(typed), not bound.key.help.casefold().startswith(typed)


class Commands(Grid[BoundKey]):
    KEYS: ClassVar[list[Key]] = [Key("backspace", "erase", "Erase a character", movement=True)]
    has_titles = False
    is_typing = True

    def __init__(self, keys: list[BoundKey]) -> None:
        columns: list[TableColumn[BoundKey]] = [
            TableColumn(
                "Does", lambda b: line(b.key.help, MUTED if b.why_not() else ""), 20, grow=1
            ),
            TableColumn("Key", lambda b: line("".join(b.key.names[:1]), ACCENT), 5, right=True),
        ]
        super().__init__("", columns, lambda bound: bound.key, empty="No command matches.")
        self._keys = keys
        self._search("")

    def type_text(self, text: str) -> bool:
        self._search(self._typed + text)
        return True

    def action_erase(self) -> None:
        self._search(self._typed[:-1])

    def bottom_notes(self) -> tuple[Text, Text]:
        return line(self.current.why_not() if self.current else "", MUTED), line("")

    def _search(self, typed: str) -> None:
        self._typed, self.heading = typed, f":{typed}_"
        matches = parse_filter(typed, ()).matches
        found = [b for b in self._keys if matches({"": f"{b.key.label} {b.key.help}".casefold()})]
        self.set_rows(sorted(found, key=lambda bound: _rank(bound, typed)))
        self.move_to(0)


class Palette(Dialog[None]):
    """Textual's CommandPalette matches in a worker, too late for an Enter typed ahead."""

    KEYS: ClassVar[list[Key]] = [Key("enter", "run", "Run the command", "run")]

    def __init__(self, keys: list[BoundKey]) -> None:
        super().__init__("Commands")
        useful = [b for b in keys if not b.key.movement and b.key.action != "palette"]
        # The other screens first: they are what a palette is most often opened for.
        self._commands = Commands(sorted(useful, key=lambda bound: bound.key.action != "visit"))

    def compose(self) -> ComposeResult:
        yield self._commands
        yield self.footer

    def action_run(self) -> None:
        if bound := self._commands.current:
            self.close()
            run_key(self.app, bound)
