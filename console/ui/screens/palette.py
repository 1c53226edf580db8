"""Every action that applies here, found by typing."""

import re
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult

from console.ui.kit.dialogs import Dialog
from console.ui.kit.grid import Grid
from console.ui.kit.keyboard import run_key
from console.ui.kit.keys import BoundKey, Key
from console.ui.kit.rows import TableColumn
from console.ui.kit.text import ACCENT, MUTED, STRONG, line

# People type whole phrases, such as "a feed is refused".
_FILLERS = frozenset("a an the is are to be of for about this that it my".split())  # noqa: SIM905
_NO_MATCH = "No command matches. A form offers only its own, so leave it first."


def find(keys: list[BoundKey], typed: str) -> list[BoundKey]:
    """Those in which each typed word starts a word. `:push` is first the command called that."""
    typed = typed.strip().casefold()
    words = _words(typed)
    wanted = [word for word in words if word not in _FILLERS] or words

    def matches(key: Key) -> bool:
        known = _words(f"{key.label} {key.help} {key.words}".casefold())
        return all(any(each.startswith(word) for each in known) for word in wanted)

    def rank(bound: BoundKey) -> tuple[bool, bool]:
        return bound.key.label != typed, not bound.key.label.startswith(typed)

    found = [bound for bound in keys if matches(bound.key)]
    return sorted(found, key=rank) if typed else found


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text)


class Commands(Grid[BoundKey]):
    KEYS: ClassVar[list[Key]] = [Key("backspace", "erase", "Erase a character", movement=True)]
    has_titles = False
    is_typing = True

    def __init__(self, keys: list[BoundKey]) -> None:
        columns: list[TableColumn[BoundKey]] = [
            TableColumn("Name", lambda b: line(b.key.label, MUTED if b.why_not() else STRONG), 14),
            TableColumn(
                "Does", lambda b: line(b.key.help, MUTED if b.why_not() else ""), 20, grow=1
            ),
            TableColumn("Key", lambda b: line("".join(b.key.names[:1]), ACCENT), 5, right=True),
        ]
        super().__init__("", columns, lambda bound: bound.key, empty=_NO_MATCH)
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
        self.set_rows(find(self._keys, typed))
        self.move_to(0)


class Palette(Dialog[None]):
    """Textual's CommandPalette matches in a worker, too late for an Enter typed ahead."""

    KEYS: ClassVar[list[Key]] = [Key("enter", "run", "Run the command", "run")]

    def __init__(self, keys: list[BoundKey]) -> None:
        super().__init__("Commands")
        useful = [b for b in keys if not b.key.movement and b.key.action != "palette"]
        # What has no key comes first, as the palette is the only way to it.
        self._commands = Commands(sorted(useful, key=lambda bound: bool(bound.key.keys)))

    def compose(self) -> ComposeResult:
        yield self._commands
        yield self.footer

    def action_run(self) -> None:
        if bound := self._commands.current:
            self.close()
            run_key(self.app, bound)
