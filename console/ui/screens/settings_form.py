"""What the forms of an environment and of a target share: sections of fields, and saving."""

import re
from typing import ClassVar

from textual.app import ComposeResult
from textual.containers import Container, Vertical
from textual.widget import Widget

from console.config.environment import Section
from console.errors import InputError, TabopsError
from console.ui.kit import look
from console.ui.kit.fields import FormField
from console.ui.kit.keys import Key
from console.ui.kit.reader import Label, Reader
from console.ui.kit.screen import Page
from console.ui.kit.text import ACCENT, BAD, MUTED, block, joined, line
from console.ui.widgets.settings import Entry, Setting, Table, entry_for


class SettingsForm(Page):
    """A subclass calls `add_section` for each, and writes `save`."""

    CSS_PATH = look.stylesheet("settings")
    AUTO_FOCUS = "TextField"
    holds_draft = True
    KEYS: ClassVar[list[Key]] = [
        Key("enter", "save", "Check it against the server and save it", "check and save", "admin"),
        Key("tab", "next_pane", "Next field", "next field", movement=True),
        Key("pagedown", "turn", "Next section", "next section", arguments=(1,), movement=True),
        Key("pageup", "turn", "Previous section", arguments=(-1,), movement=True),
    ]

    def __init__(self, kind: type[Section], values: Table, result: Reader) -> None:
        super().__init__()
        self.entries: dict[str, Entry] = {}
        self.result = result
        self._kind, self._values = kind, values
        self._sections: dict[str, list[FormField]] = {}
        self._is_saving = False
        self._bar, self._about = Label(id="sections"), Label(id="about")
        self._fields = Container(id="fields")

    def add_section(self, title: str, *parts: Setting | FormField) -> None:
        rows = self._sections.setdefault(title, [])
        for part in parts:
            if isinstance(part, Setting):
                self.entries[part.key] = entry_for(part, self._kind, self._values)
            rows += self.entries[part.key].rows if isinstance(part, Setting) else [part]

    def changes(self) -> Table:
        """Only what was edited here, so that nothing else is lost or put back."""
        found: Table = {}
        for entry in self.entries.values():
            try:
                found |= entry.changes()
            except InputError:
                self.set_focus(entry.control)
                raise
        return found

    async def save(self) -> None:
        raise NotImplementedError

    def body(self) -> ComposeResult:
        yield self._bar
        half, rows = sum(len(each) + 2 for each in self._sections.values()) / 2, 0.0
        columns: tuple[list[Widget], list[Widget]] = [], []
        for title, fields in self._sections.items():
            heading = Label(line(title, f"bold {ACCENT}"), classes="heading")
            columns[rows + len(fields) / 2 >= half].extend([heading, *fields])
            rows += len(fields) + 2
        with self._fields:
            yield from (Vertical(*each) for each in columns)
        yield self._about
        yield self.result

    def on_mount(self) -> None:
        self.watch(self, "focused", self._explain)

    def _explain(self) -> None:
        current = self._current_section()
        titles = (
            line(f" {title} ", f"bold reverse {ACCENT}" if title == current else "")
            for title in self._sections
        )
        self._bar.show(joined(*titles, by=""))
        entry = next((e for e in self.entries.values() if self.focused in e.controls), None)
        self._about.show(
            joined(entry.setting.about, line(entry.setting.key, MUTED)) if entry else ""
        )

    def why_not(self, action: str) -> str | None:
        return "The check is still running." if action == "save" and self._is_saving else None

    def action_turn(self, step: int) -> None:
        titles = list(self._sections)
        place = titles.index(self._current_section() or titles[0])
        first = self._sections[titles[(place + step) % len(titles)]][0]
        self.set_focus(first.control, scroll_visible=False)
        column = first.query_ancestor(Vertical)
        heading = column.virtual_region.y + first.virtual_region.y - 1
        self._fields.scroll_to(y=heading, animate=False)

    async def action_save(self) -> None:
        self._is_saving = True
        self.result.show(line("Checking it against the server…", MUTED))
        try:
            await self.save()
        except TabopsError as error:
            self.result.show(block(f"Not saved. {error}", BAD), rewind=True)
            self._focus_named(str(error))
        finally:
            self._is_saving = False

    def _current_section(self) -> str | None:
        focused = self.focused and self.focused.parent
        return next((title for title, rows in self._sections.items() if focused in rows), None)

    def _focus_named(self, message: str) -> None:
        """The engine names a setting by its key. One without an underscore may be any word."""
        named = {key.rpartition(".")[2]: e for e in self.entries.values() for key in e.keys}
        for word in re.findall(r"\w+_\w+|(?<=: )\w+(?=:)", message):
            if word in named:
                self.set_focus(named[word].control)
                return
