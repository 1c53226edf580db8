"""Reads the filter language, such as `status:failure -owner:ana,bob "net sales"`."""

import re
from collections.abc import Collection, Container, Iterator, Mapping
from typing import NamedTuple

from console.errors import InputError

MOST_CHARACTERS = 1000
MOST_VALUES = 100

# An unclosed quote runs to the end, as the text is read while it is being typed.
_TERM = re.compile(r'(?P<no>-(?=\S))?(?:(?P<field>\w+):)?(?:"(?P<phrase>[^"]*)"?|(?P<word>\S*))')
# Quotes as a word processor makes them, and two codes that the store gives a meaning.
_PLAIN_SPELLING = str.maketrans("“”„\0\x1f", '"""  ')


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
    require_short(text, "A filter")
    terms = []
    for match in _matches(text):
        field, value = match["field"], match["phrase"] or match["word"] or ""
        if field and field not in fields:
            # Names hold colons too.
            field, value = None, f"{field}:{value}"
        if options := list(filter(None, value.split(",") if field and match["word"] else [value])):
            terms.append(FilterTerm(field, options, bool(match["no"])))
    if sum(len(term.options) for term in terms) > MOST_VALUES:
        raise InputError(f"A filter can hold {MOST_VALUES} words at most. Shorten it.")
    return Filter(terms, bool(terms) and _plain(text).startswith("!"))


def require_short(text: str, what: str) -> None:
    if len(text) > MOST_CHARACTERS:
        raise InputError(
            f"{what} can be {MOST_CHARACTERS:,} characters long at most, and this one has "
            f"{len(text):,}. Shorten it."
        )


def unknown_key_note(text: str, fields: Collection[str]) -> str:
    """What to tell someone whose filter has a word before a colon that is none of `fields`."""
    for match in _matches(text[:MOST_CHARACTERS]):
        key = match["field"]
        # A time of day and a URL hold a colon, and nobody means a key by them.
        if key and key not in fields and not key.isdigit() and "://" not in match[0]:
            return f"{key}: is not a filter key, so it is searched as text. {_advice(key, fields)}"
    return ""


def _advice(key: str, fields: Collection[str]) -> str:
    import difflib

    keys = [each for each in fields if re.fullmatch(r"\w+", each)]
    alike = [each for each in keys if each.startswith(key) or key.startswith(each)]
    if nearest := alike or difflib.get_close_matches(key, keys, 1):
        return f"Did you mean {nearest[0]}:?"
    return f"The keys are {', '.join(keys)}." if keys else "This list has no keys."


def _plain(text: str) -> str:
    return text.translate(_PLAIN_SPELLING).casefold().strip()


def _matches(text: str) -> Iterator[re.Match[str]]:
    return _TERM.finditer(_plain(text).removeprefix("!"))
