"""Every use of a private Textual name. tests/ui/test_textual_private.py checks each."""

import re
import time
from collections.abc import Iterable

from textual._styles_cache import StylesCache
from textual._xterm_parser import XTermParser
from textual.app import App
from textual.drivers import linux_driver
from textual.events import Key
from textual.message import Message

_ESCAPE = "\x1b"
# In every sequence that a terminal sends the console, `[` or `O` follows the Escape.
_LONE_ESCAPE = re.compile(r"\x1b(?=[^\[O])")
_WAIT_SECONDS = 0.05


class EscapeKeepingParser(XTermParser):
    """Keeps an Escape that another key follows closely.

    Textual reads the two as an Alt chord, or drops the Escape, so that on a slow link `Esc`,
    `Enter` would accept the dialog that it was meant to cancel. The console has no Alt chords.
    """

    # When an Escape ended the input, which may yet be the start of an arrow key.
    _held_since: float | None = None

    def feed(self, data: str) -> Iterable[Message]:
        if not data:
            yield from super().feed(data)
            return
        if self._held_since is not None:
            data = _ESCAPE + data
        self._held_since = time.monotonic() if data.endswith(_ESCAPE) else None
        for index, part in enumerate(_LONE_ESCAPE.split(data)):
            if index:
                yield Key("escape", _ESCAPE)
            if part := part.removesuffix(_ESCAPE):
                yield from super().feed(part)

    def tick(self) -> Iterable[Message]:
        yield from super().tick()
        if self._held_since is not None and time.monotonic() - self._held_since > _WAIT_SECONDS:
            self._held_since = None
            yield Key("escape", _ESCAPE)


def keep_escapes() -> None:
    linux_driver.XTermParser = EscapeKeepingParser  # type: ignore[attr-defined]


def free_closed_widgets() -> None:
    """This cache holds every painted line of a thousand widgets, long after they have closed."""
    StylesCache.get_inner_outer.cache_clear()


class AppWithoutLocals(App[None], inherit_bindings=False):
    def _fatal_error(self) -> None:
        """Textual's own crash report lists every local variable, and one may be a pasted secret."""
        from rich.traceback import Traceback

        self.panic(Traceback(show_locals=False))
