"""Turns `build --secure --on ...` into columns that the two sources really have."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from console.errors import InputError
from console.push.publish.generated import datatype_of, secured_model
from console.push.sources import HyperColumn
from console.push.sources.matching import find_column, listed, shown

_USUAL_USER_COLUMN = "username"


@dataclass(frozen=True)
class Header:
    source: str
    names: list[str]

    def find(self, name: str) -> str | None:
        position = find_column(self.source, self.names, name, self.names)
        return None if position is None else self.names[position]

    def require(self, name: str, advice: str) -> str:
        if found := self.find(name):
            return found
        raise InputError(
            f"There is no column {shown(name)} in {self.source}. Its columns are "
            f"{listed([each for each in self.names if each])}. {advice}"
        )


@dataclass(frozen=True)
class WantedSecurity:
    """As typed: each of `on` is COLUMN, FACT_COLUMN=ENTITLEMENT_COLUMN, or a list of those."""

    on: Sequence[str]
    user_column: str | None = None

    def resolve(self, fact: Header, entitlement: Header) -> "Security":
        pairs = [pair for text in self.on for pair in _pairs(text, fact, entitlement)]
        user = entitlement.require(
            self.user_column or _USUAL_USER_COLUMN, "Name the users' column with --user-column."
        )
        return Security(list(dict.fromkeys(pairs)), user)


@dataclass(frozen=True)
class Security:
    on: list[tuple[str, str]]
    user_column: str

    def entitlement_types(
        self, fact: Sequence[HyperColumn], header: Header, given: Mapping[str, str]
    ) -> dict[str, str]:
        """A join needs one type on both sides, and USERNAME() is text. `given` comes first."""
        fact_types = {column.name: column.type for column in fact}
        types = {theirs: fact_types[ours] for ours, theirs in self.on} | {self.user_column: "TEXT"}
        return types | {header.find(name) or name: kind for name, kind in given.items()}

    def model(self, fact: Sequence[HyperColumn], entitlement: Sequence[HyperColumn]) -> bytes:
        ours, theirs = ({c.name: c for c in columns} for columns in (fact, entitlement))
        if not theirs[self.user_column].is_text:
            raise InputError(
                f"USERNAME() is text, so {shown(self.user_column)} must be. Leave out its --type."
            )
        for one, other in ((ours[a], theirs[b]) for a, b in self.on):
            if datatype_of(one) != datatype_of(other):
                raise InputError(
                    f"The join would compare Fact.{one.name} ({one.type}) with "
                    f"Entitlement.{other.name} ({other.type}). Give both the same --type."
                )
        return secured_model(fact, entitlement, self.on, self.user_column)


def _pairs(text: str, fact: Header, entitlement: Header) -> list[tuple[str, str]]:
    """A column's own name may hold a comma or an equals sign, so the whole text is tried first."""
    readings = [(text, text)]
    readings += [(text[:n], text[n + 1 :]) for n, sign in enumerate(text) if sign == "="]
    for left, right in readings:
        if (one := fact.find(left)) and (other := entitlement.find(right)):
            return [(one, other)]
    if "," in text:
        return [pair for part in text.split(",") for pair in _pairs(part, fact, entitlement)]
    left, right = readings[-1]
    advice = "Where the names differ, write --on FACT_COLUMN=ENTITLEMENT_COLUMN."
    return [(fact.require(left, advice), entitlement.require(right, advice))]
