"""Tells, far faster than parsing them, that lines of CSV need no tidying.

Clean lines are those that `Grid.tidy` would pass unchanged and that Hyper reads as Python does.
A wrong "no" only costs time.
"""

import re
from collections.abc import Sequence
from functools import cached_property

from console.names import PADDING

_ASCII_PADDING = "".join(c for c in PADDING if c.isascii() and c != "\n").encode()
_OTHER_PADDING = re.compile("[" + "".join(c for c in PADDING if not c.isascii()) + "]")


class CleanLines:
    def __init__(self, names: Sequence[str], separator: str) -> None:
        self._names = names
        self._separator = separator
        between = re.escape(separator)
        first_name = next(filter(None, names))
        # A repeated header may differ in spaces or accents, so only its plain start is sought.
        start = re.split("[^A-Za-z0-9_]", first_name)[0]
        end = rf'["{between}]' if start == first_name else r"[^0-9@]"
        # This finds a blank row, a rule of dashes, or what may be the header again.
        self._not_data = re.compile(rf'\n{between}*+"?(?:\n|--|(?i:{start}){end})')

        ends = f"{separator}\n".encode()
        self._row_separators = (separator * (len(names) - 1) + "\n").encode()
        self._value_bytes = bytes(set(range(256)) - set(ends + b'"\r'))
        # This maps each byte to a comma, a space or x, so padding shows as a space by a comma.
        self._edges = bytes(
            ord("," if byte in ends else " " if byte in _ASCII_PADDING else "x")
            for byte in range(256)
        )

    def fits(self, lines: str) -> bool:
        """`lines` end in a line feed each."""
        if self._not_data.search("\n" + lines):
            return False
        return self._is_bare_and_clean(lines) or bool(self._clean_rows.fullmatch(lines))

    def _is_bare_and_clean(self, lines: str) -> bool:
        """The usual case, without quotes, in a tenth of the pattern's time."""
        if not all(self._names) or (not lines.isascii() and _OTHER_PADDING.search(lines)):
            return False
        data = lines.encode()
        separators = data.translate(None, self._value_bytes)
        if separators != self._row_separators * (len(separators) // len(self._row_separators)):
            return False
        edges = data.translate(self._edges)
        return not (edges.startswith(b" ") or b" ," in edges or b", " in edges)

    @cached_property
    def _clean_rows(self) -> re.Pattern[str]:
        between = re.escape(self._separator)
        padding = re.escape(PADDING.replace("\n", ""))
        outside = re.escape(PADDING.replace("\n", "").replace(self._separator, ""))
        bare = rf'(?![{outside}])[^"\r\n{between}]*+(?<![{outside}])'
        # Quoted empty text is left out: Hyper would not read it as NULL.
        quoted = rf'"(?!["{padding}]|=")[^"\r\n]*+(?:""[^"\r\n]*+)*+(?<![{padding}])"'
        row = between.join(f"(?>{quoted}|{bare})" if name else "" for name in self._names)
        return re.compile(rf"(?:{row}\n)*+")
