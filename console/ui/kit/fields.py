"""The parts of a form. Tab and the arrows move between fields; Enter is the screen's to use."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.geometry import Size
from textual.reactive import Reactive
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import Input

from console.text import plain_line
from console.ui.kit.canvas import Canvas, strips
from console.ui.kit.keys import Key
from console.ui.kit.text import ACCENT, MUTED, STRONG, joined, line


class TextField(Input):
    """Read and set `value`. With `replace`, the first character typed replaces the value."""

    is_typing = True
    # A field is as wide as its row, so a character typed need not lay the screen out again.
    virtual_size = Reactive(Size(0, 0), layout=False)

    def __init__(
        self, value: str = "", *, placeholder: str = "", secret: bool = False, replace: bool = False
    ) -> None:
        super().__init__(
            plain_line(value),
            plain_line(placeholder),
            password=secret,
            select_on_focus=False,
            compact=True,
        )
        self.cursor_blink = False
        self._replaces = replace

    def on_mount(self) -> None:
        self.cursor_position = len(self.value)
        if self._replaces:
            self.select_all()

    def watch_has_focus(self, _has_focus: bool) -> None:
        # No style depends on the focus, and Textual's pass over the stylesheet takes 2 ms.
        self.refresh()

    @property
    def takes_any_key(self) -> bool:
        """In an empty field `?` still opens help, unless the field is for a secret."""
        return bool(self.value) or self.password

    def type_text(self, text: str) -> bool:
        if text == "?" and not self.takes_any_key:
            return False
        # A pasted token often brings its line break along.
        self.replace(plain_line("".join(text.splitlines())), *self.selection)
        return True


class Choice(Canvas, can_focus=True):
    """One of a few options, side by side.

    Textual's RadioSet changes its value a message after the key, too late for an Enter typed ahead.
    """

    KEYS: ClassVar[list[Key]] = [
        Key("space right l", "turn", "Next option", "change", arguments=(1,)),
        Key("left h", "turn", "Previous option", arguments=(-1,)),
    ]

    def __init__(
        self,
        options: Sequence[str],
        value: str | None = None,
        *,
        on_change: Callable[[], None] = lambda: None,
    ) -> None:
        super().__init__()
        self._on_change = on_change
        self.options = list(options)
        self.value = value if value and value in options else next(iter(options), "")

    def action_turn(self, step: int) -> None:
        if self.options:
            self.value = self.options[(self.options.index(self.value) + step) % len(self.options)]
            self.redraw()
            self._on_change()

    def draw(self, width: int, height: int) -> list[Strip]:
        chosen = f"bold reverse {ACCENT}" if self.screen.focused is self else STRONG
        text = joined(
            *(
                line(f"(*) {option}", chosen) if option == self.value else line(f"( ) {option}")
                for option in self.options
            )
        )
        if text.cell_len > width:
            place = f"{self.options.index(self.value) + 1} of {len(self.options)}"
            text = joined(line(f"< {self.value} >", chosen), line(place, MUTED))
        return strips([text], width)


class Toggle(Canvas, can_focus=True):
    """Textual's Checkbox draws the same X on and off, so only colour tells the two apart."""

    KEYS: ClassVar[list[Key]] = [Key("space", "flip", "Switch on or off", "change")]

    def __init__(self, meaning: str, value: bool = False) -> None:
        super().__init__()
        self._meaning = meaning
        self.value = value

    def action_flip(self) -> None:
        self.value = not self.value
        self.redraw()

    def draw(self, width: int, height: int) -> list[Strip]:
        style = f"bold reverse {ACCENT}" if self.screen.focused is self else STRONG
        box = line("[x]" if self.value else "[ ]", style)
        return strips([joined(box, line(self._meaning, MUTED), by=" ")], width)


class FieldLabel(Canvas):
    def __init__(self, text: str, control: Widget) -> None:
        super().__init__()
        self.text = text
        self._control = control

    def draw(self, width: int, height: int) -> list[Strip]:
        is_current = self.screen.focused is self._control
        label = line(f"> {self.text}", f"bold {ACCENT}") if is_current else line(f"  {self.text}")
        return strips([label], width)


class FormField(Horizontal):
    """A label beside a control."""

    KEYS: ClassVar[list[Key]] = [
        Key("down", "leave", "Next field", arguments=(1,), movement=True),
        Key("up", "leave", "Previous field", arguments=(-1,), movement=True),
    ]

    def __init__(self, label: str, control: Widget, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self._label = FieldLabel(label, control)
        self.control: Any = control

    def compose(self) -> ComposeResult:
        yield self._label
        yield self.control

    @property
    def label(self) -> str:
        return self._label.text

    def rename(self, label: str) -> None:
        self._label.text = label
        self._label.redraw()

    def action_leave(self, step: int) -> None:
        (self.screen.focus_next if step > 0 else self.screen.focus_previous)()

    def on_descendant_focus(self) -> None:
        self._label.redraw()

    def on_descendant_blur(self) -> None:
        self._label.redraw()
