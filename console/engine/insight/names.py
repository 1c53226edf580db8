"""Reads `[[DATABASE.]SCHEMA.]TABLE[.COLUMN]`, or `COLUMN` alone, as people type it.

A bare dot may separate two names or belong to one, so every reading is kept and the index
decides which of them exist.
"""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from console.client.insight import Certainty
from console.documents.index import fold
from console.documents.model import PhysicalTable
from console.errors import InputError

_PART = re.compile(
    r"""\s*(?: \[(?P<bracket>(?:[^\]]|\]\])*)\] | "(?P<double>(?:[^"]|"")*)"
             | `(?P<back>(?:[^`]|``)*)` | '(?P<single>(?:[^']|'')*)'
             | [“”](?P<curly>[^“”]*)[“”] )\s*(?=\.|\Z)
        | (?P<bare>[^.]*)""",
    re.VERBOSE,
)
_CLOSERS = {"bracket": "]", "double": '"', "back": "`", "single": "'"}
_MOST_PARTS = 16
_MOST_CHARACTERS = 1000


@dataclass(frozen=True)
class Reading:
    """One way to take a name. All is folded."""

    qualifier: str
    table: str
    column: str | None

    @property
    def spellings(self) -> set[str]:
        """The table's name, and Tableau's names for a sheet or a text file called so."""
        name = self.table
        stem, dot, extension = name.rpartition(".")
        as_file = {f"{stem}#{extension}"} if dot else set()
        endings = ("", "$", "#csv", "#txt", ".csv", ".txt")
        return {*(name + ending for ending in endings), f"'{name}$'", f"'{name}'", *as_file}

    def fits(self, table: PhysicalTable) -> Certainty | None:
        """`table` is folded. One whose file names no schema may be in the schema asked for."""
        if table.name not in self.spellings:
            return None
        parts = [part for part in (table.server, table.database, table.schema) if part]
        known = {".".join(parts[start:]) for start in range(len(parts))}
        if self.qualifier in ("", table.database) or self.qualifier in known:
            return "uses"
        outer, _, schema = self.qualifier.rpartition(".")
        if table.schema:
            is_possible = schema == table.schema and not table.database
        else:
            is_possible = table.name == self.table and (
                not outer or outer in known or not table.database
            )
        return "may use" if is_possible else None


class Readings:
    """Several readings, found by the table's name. `columns` were typed without a table."""

    def __init__(self, each: Iterable[Reading], columns: Collection[str] = ()) -> None:
        self.each, self.columns = list(dict.fromkeys(each)), columns
        self.spellings: dict[str, list[Reading]] = {}
        for reading in self.each:
            for spelling in reading.spellings:
                self.spellings.setdefault(spelling, []).append(reading)

    def fitting(self, table: PhysicalTable) -> list[tuple[Certainty, str | None]]:
        """The columns that are meant of a folded table. None stands for the table as such."""
        named = self.spellings.get(table.name, ())
        return [(certainty, each.column) for each in named if (certainty := each.fits(table))]


def column_names(text: str) -> set[str]:
    """The name as a column's alone, without its quotes or with them."""
    return {_joined(split_name(text)), fold(text.strip())}


def readings(text: str) -> list[Reading]:
    parts = split_name(text)
    found = [
        Reading(_qualifier(parts[:start]), _joined(parts[start:end]), _column(parts[end:]))
        for start in range(len(parts))
        for end in range(start + 1, len(parts) + 1)
    ]
    # Quotes and brackets may be part of the name itself.
    found.append(Reading("", fold(text.strip()), None))
    return [each for each in dict.fromkeys(found) if each.table]


def split_name(text: str) -> list[str]:
    parts, position = [], 0
    while position <= len(text) <= _MOST_CHARACTERS:
        match = _PART.match(text, position)
        assert match and match.lastgroup
        part = match[match.lastgroup]
        if closer := _CLOSERS.get(match.lastgroup):
            part = part.replace(closer * 2, closer)
        parts.append(part)
        position = match.end() + 1
    if not any(map(fold, parts)) or len(parts) > _MOST_PARTS:
        raise InputError(
            "Name a table or a column, such as orders, orders.amount or sales.orders.amount."
        )
    return parts


def _qualifier(parts: list[str]) -> str:
    """`database..table` leaves the schema out."""
    return ".".join(filter(None, map(fold, parts)))


def _column(parts: list[str]) -> str | None:
    return _joined(parts) if any(map(fold, parts)) else None


def _joined(parts: list[str]) -> str:
    return fold(".".join(parts))
