"""Themes and ASCII. Both are filters on finished lines, so no widget can get them wrong."""

import os
import sys
import unicodedata
from functools import lru_cache
from pathlib import Path

from rich.cells import cell_len
from rich.color import Color as RichColor
from rich.segment import Segment
from rich.style import Style
from textual.color import Color
from textual.filter import LineFilter

_PACKAGE = Path(__file__).parents[2]
_ASCII = str.maketrans(
    "─━│┃┌┐└┘├┤┬┴┼▁▂▃▄▅▆▇█░…·→←↑↓•",
    "--|#+++++++++_.,-=+*#.~-><^v*",
)
# Yellow, cyan and white wash out on a light background.
_ON_LIGHT = {3: "magenta", 11: "magenta", 6: "blue", 14: "blue", 7: "black"}


def stylesheet(name: str) -> Path:
    """`styles/NAME.tcss`, which is inside the package in a wheel and beside it in a checkout."""
    folder = _PACKAGE / "styles"
    return (folder if folder.is_dir() else _PACKAGE.parent / "styles") / f"{name}.tcss"


def wants_ascii() -> bool:
    if choice := os.environ.get("TABOPS_ASCII"):
        return choice.lower() not in ("0", "false", "no", "off")
    names = [os.environ.get(name) for name in ("LC_ALL", "LC_CTYPE", "LANG")]
    if sys.flags.utf8_mode and names[1] == "C.UTF-8":
        # Python puts this in the place of the C locale. It says nothing about the terminal.
        del names[1]
    return "utf" not in next(filter(None, names), "").lower()


def has_light_background() -> bool:
    """Some terminals say so in COLORFGBG."""
    return os.environ.get("COLORFGBG", "").rpartition(";")[2] in ("7", "15")


class Ascii(LineFilter):
    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [s if s.text.isascii() else Segment(_in_ascii(s.text), s.style) for s in segments]


@lru_cache(1024)
def _in_ascii(text: str) -> str:
    """As wide as `text`, so that columns stay aligned."""
    letters = []
    for character in text.translate(_ASCII):
        base = unicodedata.normalize("NFD", character)[0]
        letters.append(base if base.isascii() else "?" * cell_len(character))
    width = cell_len(text)
    return "".join(letters)[:width].ljust(width)


class Light(LineFilter):
    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [Segment(segment.text, _on_light(segment.style)) for segment in segments]


@lru_cache(1024)
def _on_light(style: Style | None) -> Style:
    style = style or Style()
    color: RichColor | str = style.color or "black"
    if isinstance(color, RichColor):
        color = "black" if color.number is None else _ON_LIGHT.get(color.number, color)
    return style + Style(color=color, bgcolor="bright_white")
