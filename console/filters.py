"""Reads the filter language, such as `status:failure -owner:ana,bob "net sales"`."""

import re
from collections.abc import Container, Mapping
from typing import NamedTuple

# An unclosed quote runs to the end, as the text is read while it is being typed.
_TERM = re.compile(r'(?P<no>-(?=\S))?(?:(?P<field>\w+):)?(?:"(?P<phrase>[^"]*)"?|(?P<word>\S*))')
_CURLY_QUOTES = str.maketrans("“”„", '"""')


class FilterTerm(NamedTuple):
    """A row meets it if the field, or any field if there is none, holds one of the options."""

    field: str | None
    options: list[str]
    is_negated: bool


class Filter(NamedTuple):
    """A row must meet every term. Without terms it selects every row, and is never inverted."""

    terms: list[FilterTerm]
    is_inverted: bool

    def matches(self, cells: Mapping[str, str]) -> bool:
        """Tests a row in memory, given as its case-folded text by field."""

        def is_met(term: FilterTerm) -> bool:
            texts = [cells[term.field]] if term.field else cells.values()
            is_found = any(option in text for option in term.options for text in texts)
            return is_found != term.is_negated

        return all(map(is_met, self.terms)) != self.is_inverted


def parse_filter(text: str, fields: Container[str] = ()) -> Filter:
    """`fields` are the case-folded names that may stand before a colon."""
    text = text.translate(_CURLY_QUOTES).replace("\0", " ").casefold().strip()
    terms = []
    for match in _TERM.finditer(text.removeprefix("!")):
        field, value = match["field"], match["phrase"] or match["word"] or ""
        if field and field not in fields:
            # Names hold colons too.
            field, value = None, f"{field}:{value}"
        if options := list(filter(None, value.split(",") if field and match["word"] else [value])):
            terms.append(FilterTerm(field, options, bool(match["no"])))
    return Filter(terms, bool(terms) and text.startswith("!"))
