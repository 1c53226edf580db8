"""Text to read: a label as tall as its text, and a pane that scrolls."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from rich.text import Text
from textual.geometry import Size
from textual.strip import Strip

from console.ui.kit.canvas import Canvas, Pane, strips, wrap
from console.ui.kit.keys import MOTION_KEYS, Key
from console.ui.kit.text import MUTED, block, line


class Fact(NamedTuple):
    """A labelled value. The values of neighbouring facts line up, and wrap under themselves."""

    label: str
    value: object


# A string is made safe; a Text must have been made by `console.ui.kit.text`.
Paragraph = str | Text | Fact
Content = str | Text | Sequence[Paragraph]


def facts(*candidates: Fact) -> list[Fact]:
    """Those that have a value."""
    return [fact for fact in candidates if fact.value]


def lay_out(content: Content, width: int) -> list[Text]:
    paragraphs = [content] if isinstance(content, str | Text) else content
    labels = [line(part.label).cell_len + 2 for part in paragraphs if isinstance(part, Fact)]
    indent = min(max(labels, default=0), width // 2)
    lines = []
    for part in paragraphs:
        if not isinstance(part, Fact):
            lines += wrap(_as_block(part), width)
            continue
        label = line(part.label, MUTED)
        label.truncate(indent - 1, overflow="ellipsis", pad=True)
        for row in wrap(_as_block(part.value), width - indent):
            lines.append(label + line(" ") + row)
            label = line(" " * (indent - 1))
    return lines


def _as_block(value: object) -> Text:
    return value if isinstance(value, Text) else block("" if value is None else str(value))


class Label(Canvas):
    """When one line of ten changes, this sends 0.2 kB and Textual's Static sends 1.9 kB."""

    def __init__(
        self, content: Content = "", *, id: str | None = None, classes: str | None = None
    ) -> None:
        super().__init__(id=id, classes=classes)
        self._content = content

    def show(self, content: Content) -> None:
        self._content = content
        least = self.styles.min_height.value if self.styles.min_height else 0
        wanted = max(self.get_content_height(self.size, self.size, self.size.width), least)
        # A new layout repaints the whole screen, so it is asked for only at a new height.
        if self.styles.is_auto_height and wanted != self.size.height:
            self.refresh(layout=True)
        self.redraw()

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(lay_out(self._content, width)) if self._content else 0

    def draw(self, width: int, height: int) -> list[Strip]:
        return strips(lay_out(self._content, width), width)


class Reader(Pane):
    KEYS: ClassVar[list[Key]] = [*MOTION_KEYS, Key("y", "copy", "Copy this text")]

    def __init__(self, title: str, content: Content = "", *, classes: str | None = None) -> None:
        super().__init__(title, classes=classes)
        self._content = content
        self._laid_out: tuple[int, list[Text]] | None = None
        self._top = 0
        self._height = 0

    def show(self, content: Content, *, title: str | None = None, rewind: bool = False) -> None:
        """Replace the text. The scroll stays put, unless `rewind`."""
        self._content, self._laid_out = content, None
        self.heading = self.heading if title is None else title
        self._top = 0 if rewind else self._top
        self.redraw()

    def extent(self) -> tuple[int, int, int]:
        return self._top, self._height, len(self._laid_out[1]) if self._laid_out else 0

    def bottom_notes(self) -> tuple[Text, Text]:
        top, height, total = self.extent()
        return line(""), line("more below" if top + height < total else "", MUTED)

    def draw_inside(self, width: int, height: int) -> list[Strip]:
        if self._laid_out is None or self._laid_out[0] != width:
            self._laid_out = width, lay_out(self._content, width - 2)
        lines, self._height = self._laid_out[1], height
        self._top = max(0, min(self._top, len(lines) - height))
        return strips((line(" ") + row for row in lines[self._top : self._top + height]), width)

    def action_step(self, lines: int) -> None:
        self._top = max(0, self._top + lines)
        self.redraw()

    def action_page(self, pages: int) -> None:
        self.action_step(pages * max(self._height - 1, 1))

    def action_edge(self, direction: int) -> None:
        self.action_step(direction * self.extent()[2])

    def action_copy(self) -> None:
        self.app.copy("\n".join(row.plain.rstrip() for row in lay_out(self._content, 1 << 20)))
