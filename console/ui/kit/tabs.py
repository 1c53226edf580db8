"""Several panes in one place."""

from collections.abc import Callable, Mapping
from typing import ClassVar

from textual.app import ComposeResult
from textual.strip import Strip
from textual.widget import Widget

from console.ui.kit.canvas import Canvas, strips
from console.ui.kit.keys import Key
from console.ui.kit.text import ACCENT, MUTED, joined, line


class Tabs(Widget):
    """Textual's TabbedContent takes twice as long to open, and its bar is a stop for Tab."""

    KEYS: ClassVar[list[Key]] = [
        Key("]", "turn", "Next tab", "next tab", arguments=(1,)),
        Key("[", "turn", "Previous tab", arguments=(-1,)),
    ]

    def __init__(
        self, panes: Mapping[str, Widget], on_switch: Callable[[str], None] = lambda name: None
    ) -> None:
        """Each pane should be able to take the focus, or hold a widget that can."""
        super().__init__()
        self.panes = dict(panes)
        self.current = next(iter(panes))
        self.notes: dict[str, object] = {}
        self._on_switch = on_switch
        self._bar = TabBar(self)

    def compose(self) -> ComposeResult:
        yield self._bar
        for name, pane in self.panes.items():
            pane.display = name == self.current
            yield pane

    def note(self, name: str, note: object) -> None:
        """Show something short, such as a count, after a tab's name."""
        self.notes[name] = note
        self._bar.redraw()

    def switch(self, name: str) -> None:
        self.current = name
        for other, pane in self.panes.items():
            pane.display = other == name
        inside = self.panes[name].walk_children(Widget, with_self=True)
        self.screen.set_focus(next((widget for widget in inside if widget.focusable), None))
        self._bar.redraw()
        self._on_switch(name)

    def action_turn(self, step: int) -> None:
        names = list(self.panes)
        self.switch(names[(names.index(self.current) + step) % len(names)])


class TabBar(Canvas):
    def __init__(self, tabs: Tabs) -> None:
        super().__init__()
        self._tabs = tabs

    def draw(self, width: int, height: int) -> list[Strip]:
        tabs = self._tabs
        labels = []
        for name in tabs.panes:
            note = tabs.notes.get(name)
            label = line(f" {name} ") + line("" if note is None else f"{note} ", MUTED)
            if name == tabs.current:
                label = line(label.plain, f"bold reverse {ACCENT}")
            labels.append(label)
        current = list(tabs.panes).index(tabs.current)
        first = 0
        while first < current and sum(t.cell_len for t in labels[first : current + 1]) > width - 3:
            first += 1
        return strips([joined("…" if first else " ", *labels[first:], by="")], width)
