"""Finds the table in a sheet or a text file, among titles, blank rows and totals."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from console.errors import InputError
from console.names import PADDING, fold
from console.push.sources.matching import header_key, shown
from console.text import counted

# How far down a header may be.
HEAD_ROWS = 200

Cells = Sequence[str]

_TOTAL = re.compile(
    r"(grand |sub-? ?)?totals?( général| general)?:?|sum:?|summe:?|gesamt(summe|ergebnis)?:?",
    re.IGNORECASE,
)
_FIGURE = re.compile(r"[\W\d]*(e[+-]?\d+)?|\d+ \w+|total", re.IGNORECASE)
_FOOTER = re.compile(
    r"\W*((report )?(generated|exported|printed|created|downloaded)[ :]|end of |page \d"
    r"|(source|notes?|totals?|count|rows|records)( \w+)?: |[\d,.]+ (rows?|records?)\b).*|# .*",
    re.IGNORECASE | re.DOTALL,
)
# What word processors and web pages put in place of ' and a space, or between letters.
_LOOK_ALIKE = re.compile("[\u2019\xa0\u202f\u200b]")
_RULE = re.compile(r"-{2,}")
# psql and sqlcmd end their output with this.
_ROW_COUNT = re.compile(r"\(\d+ rows?( affected)?\)")
# pandas and R write these in a first column that has no name.
_ROW_NUMBER = re.compile(r"[0-9]+(\.0)?")


class HeaderRow(NamedTuple):
    """A row that may be the header. The greater of two is the likelier."""

    matches: int
    has_columns: bool
    # The position with a minus sign, so that the earlier of two like rows wins.
    earliness: int

    @property
    def position(self) -> int:
        return -self.earliness


def trimmed(cells: Cells) -> list[str]:
    return [cell.strip(PADDING) for cell in cells]


def _filled(cells: Cells) -> int:
    return sum(map(bool, cells))


def find_header(head: Sequence[Cells], wanted: Sequence[str]) -> HeaderRow | None:
    """The first row with the most `wanted` names, else the first as full as the usual row."""
    names = set(map(header_key, wanted))
    best = HeaderRow(0, False, 0)
    for position, cells in enumerate(head if names else ()):
        if (matches := len(names.intersection(map(header_key, cells)))) > best.matches:
            best = HeaderRow(matches, _filled(cells) > 1, -position)
            if matches == len(names):
                break
    if best.matches:
        return best
    counts = Counter(filter(None, map(_filled, head)))
    if not counts:
        return None
    usual = max(counts, key=lambda filled: (counts[filled], filled))
    position = next(p for p, cells in enumerate(head) if _filled(cells) >= usual)
    if position and _heads_numbered_rows(head[position - 1], head[position]):
        position -= 1
    return HeaderRow(0, _filled(head[position]) > 1, -position)


def _heads_numbered_rows(above: Cells, cells: Cells) -> bool:
    is_header = len(above) == len(cells) > 1 and not above[0] and all(above[1:])
    return is_header and bool(_ROW_NUMBER.fullmatch(cells[0]))


class SheetRows:
    """Tidies the rows under a header, and refuses those that are not data."""

    def __init__(self, label: str, head: Sequence[Cells], header: int, first_row: int) -> None:
        self.names = head[header]
        self.header_row = first_row + header
        self._label = label
        self._folded = list(map(fold, self.names))
        self._unnamed = [position for position, name in enumerate(self.names) if not name]
        self._may_skip: set[int] = set()
        self._skipped: set[int] = set()
        self._titles = [cells for cells in head[:header] if any(cells)]
        self._trimmed = self._repeats = 0
        self._first: tuple[int, Cells] | None = None
        self._last: tuple[int, Cells] | None = None
        self._last_stands_apart = False
        self._look_alike: str | None = None
        if header:
            self._refuse_data_above(head[header - 1], head[header + 1 :])

    def skip_unnamed(self, before: int) -> None:
        self._may_skip = {position for position in self._unnamed if position < before}

    def tidy(self, row: int, raw: Cells) -> list[str] | None:
        """The row's cells without padding, or nothing for a row to skip."""
        cells = trimmed(raw)
        if not any(cells) or self._is_frame(row, cells):
            return None
        if cells != raw:
            self._trimmed += 1
        for position in self._unnamed:
            if position < len(cells) and cells[position]:
                self._skip(row, position, cells[position])
                cells[position] = ""
        if not any(cells):
            return None
        self.keep_ends(row, cells)
        self.note_look_alikes(row, "".join(cells).replace("\n", ""))
        return cells

    def _skip(self, row: int, position: int, value: str) -> None:
        if not (position in self._may_skip or (position == 0 and _ROW_NUMBER.fullmatch(value))):
            raise InputError(
                f"{self._label}, row {row}, column {position + 1}: {shown(value)} has no column "
                f"name above it in row {self.header_row}. Name the column or delete it."
            )
        self._skipped.add(position)

    def keep_ends(self, row: int, cells: Cells) -> None:
        """Keep the rows at both ends, where totals and footers are."""
        self._last_stands_apart = self._last is not None and row > self._last[0] + 1
        self._last = row, cells
        self._first = self._first or self._last

    def note_look_alikes(self, first_row: int, lines: str) -> None:
        """Note the first look-alike character, as a user's name that holds one matches nobody."""
        if not (self._look_alike or lines.isascii()) and (found := _LOOK_ALIKE.search(lines)):
            row = first_row + lines.count("\n", 0, found.start())
            self._look_alike = f"Row {row} has a {unicodedata.name(found[0]).lower()} in a value"

    def finish(self) -> list[str]:
        """Check the ends of the table. Returns what the user should know."""
        for end in (self._first, self._last):
            if end and _is_total(*filter(None, end[1])):
                raise self.not_data(*end, "a totals row")
        if self._last and self._is_footer(self._last[1]):
            raise self.not_data(*self._last, "a footer")
        notes = []
        if self._titles:
            title = shown(next(filter(None, self._titles[0])))
            skipped = counted(len(self._titles), "row")
            notes.append(f"Skipped {skipped} above the header in row {self.header_row}: {title}.")
        notes += [
            f"Skipped column {each + 1}, which has no name." for each in sorted(self._skipped)
        ]
        if self._repeats:
            notes.append(f"Skipped {counted(self._repeats, 'repeat')} of the header.")
        if self._trimmed:
            notes.append(f"Removed spaces around values in {counted(self._trimmed, 'row')}.")
        if self._look_alike:
            notes.append(
                f"{self._look_alike}. It was kept, and differs from what a keyboard types."
            )
        return notes

    def not_data(self, row: int, cells: Cells, what: str) -> InputError:
        return InputError(
            f"{self._label}, row {row}: {shown(next(filter(None, cells)))} looks like {what}. "
            "Delete the row or, if it is data, move it in among the others."
        )

    def _is_frame(self, row: int, cells: Cells) -> bool:
        """A rule, a count of rows or the header again."""
        if len(cells) == 1 and len(self.names) > 1 and _ROW_COUNT.fullmatch(cells[0]):
            return True
        if row == self.header_row + 1 and all(map(_RULE.fullmatch, filter(None, cells))):
            return True
        # In a single column, a value may well be the column's name.
        if len(cells) < 2 or fold(cells[0]) != self._folded[0] or _filled(self.names) < 2:
            return False
        if is_repeat := list(map(fold, cells)) == self._folded:
            self._repeats += 1
        return is_repeat

    def _is_footer(self, cells: Cells) -> bool:
        if _filled(cells) > 1:
            return False
        if self._last_stands_apart and _filled(self.names) > 1 and " " in "".join(cells):
            return True
        return bool(_FOOTER.fullmatch("".join(cells)))

    def _refuse_data_above(self, above: Cells, below: Sequence[Cells]) -> None:
        """Refuse a sheet that was sorted with its header, which moves the header among the rows."""
        if _filled(above) < _filled(self.names) or any(cell.endswith(":") for cell in above):
            return
        for position, cell in enumerate(above):
            column = [cells[position] for cells in below if position < len(cells)]
            if cell and any(_alike(cell, other) for other in column):
                raise InputError(
                    f"{self._label}: row {self.header_row - 1} looks like data, but the header is "
                    f"below it in row {self.header_row}. Move the header to the top."
                )


def _alike(one: str, other: str) -> bool:
    """The same value, two addresses or two DOMAIN\\names."""
    if one == other:
        return True
    return " " not in one and any(sign in one and sign in other for sign in "@\\")


def _is_total(first: str, *rest: str) -> bool:
    return bool(_TOTAL.fullmatch(first)) and all(map(_FIGURE.fullmatch, rest))
