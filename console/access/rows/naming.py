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
        """The character that the formula puts on both sides of the person, as in `,ana,`."""
        side = self.person_side
        while side.op in ("LOWER", "UPPER"):
            side = side.args[0]
        if self.condition.op == "CONTAINS" and side.op == "CONCAT":
            first, last = side.args[0], side.args[-1]
            if first.is_constant and last.is_constant and first.value[:1] == last.value[-1:]:
                character: str = first.value[:1]
                return character if character and not character.isalnum() else None
        return None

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
