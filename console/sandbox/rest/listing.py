"""Paging, filters and sorting, with Tableau's limits and error codes."""

import operator
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from types import MappingProxyType
from typing import Any, TypeVar

from console.sandbox.markup import tag
from console.sandbox.replies import ApiError, Reply, xml_reply
from console.sandbox.rest.call import Call

T = TypeVar("T")
# The fields that a listing can be filtered and sorted by, and how to read each. A time is read
# as Unix seconds, and None matches nothing.
Keys = Mapping[str, Callable[[T], str | int | None]]

LARGEST_PAGE = 1000
_CLAUSES = re.compile(r",(?![^\[]*\])")
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ")
_NUMBERS = ("hitsTotal", "priority", "progress")
_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "eq": operator.eq,
    "gt": operator.gt,
    "gte": operator.ge,
    "lt": operator.lt,
    "lte": operator.le,
    "in": lambda value, wanted: value in wanted[1:-1].split(","),
    "cieq": lambda value, wanted: value.casefold() == wanted.casefold(),
    "has": operator.contains,
}


def _wanted(name: str, op: str, text: str) -> str | int:
    if not text or "&" in text or (name == "status" and op != "eq"):
        raise ValueError
    if not name.endswith(("At", "Login")) and name not in _NUMBERS:
        return text
    if op in ("in", "cieq", "has") or not (name in _NUMBERS or _TIMESTAMP.fullmatch(text)):
        raise ValueError
    return int(text if name in _NUMBERS else datetime.fromisoformat(text).timestamp())


def _filtered(items: Iterable[T], expression: str, keys: Keys[T]) -> list[T]:
    # Keyed by field: where one is named twice, only its last clause counts.
    clauses = {}
    for clause in _CLAUSES.split(expression) if expression else ():
        try:
            name, op, text = clause.split(":", 2)
            clauses[name] = keys[name], _COMPARISONS[op], _wanted(name, op, text)
        except (KeyError, ValueError):
            raise ApiError(400065, f"The filter expression '{clause}' is not valid.") from None
    for read, compare, wanted in clauses.values():
        items = [x for x in items if (value := read(x)) is not None and compare(value, wanted)]
    return list(items)


def _sorted(items: list[T], expression: str, keys: Keys[T]) -> list[T]:
    for clause in reversed(expression.split(",")) if expression else ():
        name, _, direction = clause.partition(":")
        if name not in keys or name == "contentUrl" or direction not in ("asc", "desc"):
            raise ApiError(400000, f"The sort expression '{clause}' is not valid.")
        read = keys[name]
        items.sort(key=lambda x: ((value := read(x)) is None, value), reverse=direction == "desc")
    return items


def _number(call: Call, name: str, default: int, code: int) -> int:
    text = call.request.query.get(name, str(default))
    if not text.isdecimal() or int(text) < 1:
        raise ApiError(code, f"The {name} '{text}' is not valid.")
    return int(text)


def paged(
    call: Call,
    name: str,
    items: Callable[[], Iterable[T]],
    write: Callable[[T], str],
    keys: Keys[T] = MappingProxyType({}),
    variant: object = None,
    ignored_filter: str | None = None,
    counted: bool = True,
) -> Reply:
    """One page of `items`, by offset and with no snapshot, as Tableau serves it.

    `variant` is whatever else than the path, the caller and the estate decides the items.
    A list that is not `counted` has no `pagination`, and is empty past its last page.
    """
    backend, query = call.backend, call.request.query
    size, number = _number(call, "pageSize", 100, 400007), _number(call, "pageNumber", 1, 400006)
    if size > LARGEST_PAGE:
        raise ApiError(403014, f"The page size is above the limit of {LARGEST_PAGE}.")
    filters, sort = query.get("filter", ""), query.get("sort", "")
    if ignored_filter:
        clauses = _CLAUSES.split(filters)
        filters = ",".join(x for x in clauses if not x.startswith(f"{ignored_filter}:"))
    key = (call.request.path, call.user, filters, sort, variant)
    with backend.estate.lock:
        if key not in backend.listings:
            backend.listings[key] = _sorted(_filtered(items(), filters, keys), sort, keys)
        found: Sequence[T] = backend.listings[key]
        start = (number - 1) * size
        if counted and number > 1 and start >= len(found):
            raise ApiError(400006, f"The page number '{number}' is past the last page.")
        if number > 1 and backend.faults.shifting_pages:
            start += 1  # As if an item of page 1 had been deleted and another added at the end.
        records = [write(item) for item in found[start : start + size]]
    extra = backend.faults.extra_total if name in ("workbooks", "datasources") else 0
    page = {"pageNumber": number, "pageSize": size, "totalAvailable": len(found) + extra}
    return xml_reply(tag("pagination", page) if counted else "", tag(name, None, *records))
