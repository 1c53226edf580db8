"""The conditions by which a cell names a person, and how it then spells them."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from console.access.rows import terms
from console.access.rows.people import Person
from console.access.rows.terms import Term, constant

_KEEP_NAMES_APART = ("CONCAT", "LOWER", "UPPER", "TRIM", "constant", "person")


class Spelling(NamedTuple):
    """With a `separator`, the text is one item of a list; an empty one is not known."""

    column: str
    text: str
    separator: str | None


class Piece(NamedTuple):
    """The arguments of a SPLIT. `number` counts from 1, or back from -1."""

    mark: str
    number: int


class NamePattern(NamedTuple):
    """A regular expression, and the numbers of its groups. 0 stands for none."""

    text: str
    name_group: int
    domain_group: int


@dataclass(frozen=True)
class Match:
    """A condition that sets a value of one table's row against a value of the person."""

    condition: Term
    row_side: Term
    person_side: Term

    @classmethod
    def of(cls, condition: Term) -> "Match | None":
        if condition.unknown or condition.op not in ("=", *terms.TEXT_TESTS):
            return None
        orders = (
            (condition.args, condition.args[::-1]) if condition.op == "=" else (condition.args,)
        )
        for row, person in orders:
            if len(row.aliases) == 1 and not row.asks and person.asks and not person.aliases:
                return cls(condition, row, person)
        return None

    @property
    def alias(self) -> str:
        return self.row_side.cells[0].alias

    @property
    def columns(self) -> list[str]:
        return [cell.column for cell in self.row_side.cells]

    @property
    def names_someone(self) -> bool:
        return bool(self.person_side.asks & {"name", "full_name"})

    @property
    def is_list(self) -> bool:
        return self.condition.op != "="

    @property
    def separator(self) -> str | None:
        """What the formula puts on both sides of the person, as in `,ana,` or `; ana; `."""
        side = self.person_side
        while side.op in ("LOWER", "UPPER"):
            side = side.args[0]
        if self.condition.op == "CONTAINS" and side.op == "CONCAT":
            first, last = side.args[0], side.args[-1]
            if first.is_constant and last.is_constant:
                starts = (first.value[:size] for size in range(len(first.value), 0, -1))
                marks = (each for each in starts if not any(map(str.isalnum, each)))
                return next(filter(last.value.endswith, marks), None)
        return None

    @property
    def piece(self) -> Piece | None:
        """Set where the formula splits the cell and compares one part of it."""
        found, side = None, self.row_side
        while side.args:
            if side.op == "SPLIT" and all(e.is_constant and e.value for e in side.args[1:]):
                found = Piece(side.args[1].value, side.args[2].value)
            side = next(each for each in side.args if each.cells)
        return found

    @property
    def reads_whole_cell(self) -> bool:
        """Whether the person's spelling is all that a cell which names them holds."""
        side = self.row_side
        while side.op in ("LOWER", "UPPER", "TRIM", "LTRIM", "RTRIM", "STR", "IFNULL"):
            side = side.args[0]
        return side.op == "column" and not self.is_list

    @property
    def may_be_shared(self) -> bool:
        """Whether people with different user names can be spelled alike."""
        return "name" not in self.person_side.asks or not _keeps_apart(self.person_side)

    def spelled(self, person: Person) -> str | None:
        def attribute(term: Term) -> Term | None:
            return constant(getattr(person, term.value), "string") if term.op == "person" else None

        text = terms.substitute(self.person_side, attribute).value
        return text.strip(self.separator or "") if isinstance(text, str) else None

    @property
    def name_pattern(self) -> NamePattern | None:
        """How to read the person back from a cell, where the formula only joins texts together."""
        parts = _parts(self.person_side)
        asked = [each.value for each in parts if each.op == "person"]
        names = [position for position, each in enumerate(asked, 1) if each != "domain"]
        if len(names) != 1 or not _keeps_apart(self.person_side):
            return None
        pieces = (
            re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", each.value) if each.is_constant else "(.+)"
            for each in parts
        )
        domain = asked.index("domain") + 1 if "domain" in asked else 0
        return NamePattern(f"(?is)^{''.join(pieces)}$", names[0], domain)


def _keeps_apart(term: Term) -> bool:
    return term.op in _KEEP_NAMES_APART and all(map(_keeps_apart, term.args))


def _parts(term: Term) -> list[Term]:
    return [part for arg in term.args for part in _parts(arg)] if term.args else [term]
