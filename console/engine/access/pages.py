"""Filters, sorts and cuts a long answer before its rows are worked out."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from console.client.access import ListAccounts, ListHolders, ListOpenings
from console.errors import InputError
from console.filters import parse_filter
from console.moments import end_of

T = TypeVar("T")


def page_of(
    items: Sequence[T],
    cells: Mapping[str, Callable[[T], Any]],
    call: ListHolders | ListOpenings | ListAccounts,
) -> tuple[Sequence[T], int]:
    """The page and the total. `cells` give folded text or a number, by column title."""
    wanted = parse_filter(call.text, cells)
    if wanted.terms:
        items = [i for i in items if wanted.matches({k: str(get(i)) for k, get in cells.items()})]
    if call.sort:
        if call.sort not in cells:
            raise InputError(f"Cannot sort by {call.sort!r}. Choose from: {', '.join(cells)}.")
        items = sorted(items, key=cells[call.sort], reverse=call.descending)
    start = max(call.offset, 0)
    return items[start : start + max(call.limit, 0)], len(items)


def asked_time(at: str | None) -> float | None:
    return None if at is None else end_of(at, "--at").timestamp()
