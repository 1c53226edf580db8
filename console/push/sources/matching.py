"""Pairs a source's column names with a table's, in any order and letter case."""

import difflib
from collections.abc import Sequence

from console.errors import InputError
from console.names import fold
from console.push.sources.records import SchemaMismatchError

_MOST_LISTED = 12
_LONGEST_SHOWN = 60


def shown(text: str) -> str:
    """A name or a value as messages quote it."""
    return f'"{text}"' if len(text) <= _LONGEST_SHOWN else f'"{text[:_LONGEST_SHOWN]}..."'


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
    # A table may have both `ID` and `id`. Only the exact spelling tells those apart.
    folded = fold(name)
    has_twin = sum(fold(other) == folded for other in wanted) > 1
    same = [
        position
        for position, other in enumerate(found)
        if other == name or (not has_twin and fold(other) == folded)
    ]
    if len(same) > 1:
        numbers = " and ".join(str(position + 1) for position in same)
        raise InputError(
            f"{source}: columns {numbers} are both named {shown(name)}. Rename or remove one."
        )
    return same[0] if same else None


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
    parts.append("Name the columns as the table does; to change the table, publish it again.")
    return " ".join(parts)
