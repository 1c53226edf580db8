"""Pairs a source's column names with a table's, in any order, letter case and spacing."""

import difflib
import re
from collections.abc import Mapping, Sequence

from console.errors import InputError
from console.names import fold
from console.push.sources.records import SchemaMismatchError
from console.text import plain_line, shortened

_MOST_LISTED = 12
_LONGEST_SHOWN = 60


def header_key(name: str) -> str:
    """The same for `Valid From`, `valid-from` and `valid_from`."""
    return re.sub(r"[ _-]+", " ", fold(name))


def shown(text: str) -> str:
    """A name or a value as messages quote it."""
    return f'"{plain_line(shortened(text, _LONGEST_SHOWN))}"'


def listed(names: Sequence[str]) -> str:
    more = len(names) - _MOST_LISTED
    return ", ".join(map(shown, names[:_MOST_LISTED])) + (f" and {more} more" if more > 0 else "")


def match_columns(
    source: str, found: Sequence[str], wanted: Sequence[str], *, ignore_extra: bool
) -> list[int]:
    """Where in `found` each wanted column is. Found columns without a name take no part."""
    positions = [find_column(source, found, name, wanted) for name in wanted]
    missing = [name for name, position in zip(wanted, positions, strict=True) if position is None]
    extra = [name for position, name in enumerate(found) if name and position not in positions]
    if missing or (extra and not ignore_extra):
        raise SchemaMismatchError(_describe(source, missing, extra), missing, extra)
    return [position for position in positions if position is not None]


def find_column(
    source: str, found: Sequence[str], name: str, wanted: Sequence[str] = ()
) -> int | None:
    """Where `name` is in `found`. Raises if it is there twice."""
    for likeness in (fold, header_key):
        # A table may have both `ID` and `id`. Only the exact spelling tells those apart.
        key = likeness(name)
        has_twin = sum(likeness(other) == key for other in wanted) > 1
        same = [
            position
            for position, other in enumerate(found)
            if other == name or (other and not has_twin and likeness(other) == key)
        ]
        if len(same) > 1:
            numbers = " and ".join(str(position + 1) for position in same[:2])
            raise InputError(
                f"{source}: columns {numbers} are both named {shown(name)}. Rename or remove one."
            )
        if same:
            return same[0]
    return None


def headers_for(wanted: Sequence[str], column_map: Mapping[str, str]) -> list[str]:
    """The headers to look for in a source that should fill the `wanted` columns."""
    headers = {header_key(column): header for header, column in column_map.items()}
    return [headers.get(header_key(name), name) for name in wanted]


def mapped(source: str, found: Sequence[str], column_map: Mapping[str, str]) -> list[str]:
    """`found`, with the names that `column_map` gives. A header that is absent maps nothing."""
    renamed = {
        position: column
        for header, column in column_map.items()
        if (position := find_column(source, found, header, list(column_map))) is not None
    }
    taken = set(map(fold, renamed.values()))
    # A header that had the name already must not be taken for the mapped one.
    kept = [f"{name} (not mapped)" if fold(name) in taken else name for name in found]
    return [renamed.get(position, name) for position, name in enumerate(kept)]


def _describe(source: str, missing: Sequence[str], extra: Sequence[str]) -> str:
    parts = [f"The columns of {source} are not the table's."]
    if missing:
        parts.append(f"Missing: {listed(missing)}.")
    if extra:
        parts.append(f"Not in the table: {listed(extra)}.")
    by_folded = {fold(name): name for name in extra}
    for name in missing[:_MOST_LISTED]:
        for near in difflib.get_close_matches(fold(name), by_folded, n=1):
            parts.append(f"Is {shown(by_folded[near])} meant to be {shown(name)}?")
    advice = ", or pair them with --map SOURCE=TARGET" if missing and extra else ""
    parts.append(
        f"Name the columns as the table does{advice}; to change the table, publish it again."
    )
    return " ".join(parts)
