"""What differs between two formulas or queries. The marks carry the meaning; colour only helps."""

import difflib
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

_CONTEXT = 2
_WORD = re.compile(r"\w+|\s+|.")
# Comparing word by word is quadratic at worst.
_LONGEST_COMPARED = 4000


class Line(NamedTuple):
    """`mark` is `-` for a line that went, `+` for one that came, and `...` for lines left out."""

    mark: Literal["-", "+", " ", "..."]
    text: str
    # The parts of `text` that differ from its counterpart on the other side.
    spans: tuple[tuple[int, int], ...] = ()


def changed_lines(before: str | None, after: str | None) -> Iterator[Line]:
    old, new = ((text or "").expandtabs(4).splitlines() for text in (before, after))
    for number, group in enumerate(
        difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT)
    ):
        if number:
            yield Line("...", "")
        for tag, old_start, old_end, new_start, new_end in group:
            gone, come = old[old_start:old_end], new[new_start:new_end]
            if tag == "equal":
                yield from (Line(" ", text) for text in gone)
            elif len(gone) == len(come):
                pairs = list(zip(gone, come, strict=True))
                yield from (Line("-", text, _spans(text, other)) for text, other in pairs)
                yield from (Line("+", text, _spans(text, other)) for other, text in pairs)
            else:
                yield from (Line("-", text) for text in gone)
                yield from (Line("+", text) for text in come)


def _spans(text: str, other: str) -> tuple[tuple[int, int], ...]:
    if len(text) + len(other) > _LONGEST_COMPARED:
        return ()
    words = _WORD.findall(text)
    matcher = difflib.SequenceMatcher(None, words, _WORD.findall(other), autojunk=False)
    if matcher.ratio() < 0.5:
        return ()
    return tuple(
        (len("".join(words[:start])), len("".join(words[:end])))
        for tag, start, end, _, _ in matcher.get_opcodes()
        if tag != "equal" and start < end
    )
