"""Reads a long answer a page at a time."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec.structs import replace

from console.client.protocol import Call, Reply

if TYPE_CHECKING:
    from console.client.insight import Placed

Keyed = TypeVar("Keyed", bound="Placed")

# As many rows as the engine is asked for at once, when all are wanted.
PAGE = 250


def pages(ask: Callable[[Call[Reply]], Reply], call: Call[Reply] | None) -> Iterator[Reply]:
    """Every page from that of `call` on. There is always a first, though it may be empty."""
    while call:
        yield (page := ask(call))
        call = _next_call(call, page)


async def async_pages(
    ask: Callable[[Call[Reply]], Awaitable[Reply]], call: Call[Reply] | None
) -> AsyncIterator[Reply]:
    while call:
        yield (page := await ask(call))
        call = _next_call(call, page)


def distinct(assets: Iterable[Keyed]) -> Iterator[Keyed]:
    """Each asset once, as a pull can move one from a page to the next."""
    seen = set()
    for each in assets:
        if each.key not in seen:
            seen.add(each.key)
            yield each


def _next_call(call: Any, page: Any) -> Any:
    """A call goes on `after` a key, `before` a revision, or from an `offset`. None at the end."""
    if hasattr(call, "after"):
        return None if page.next is None else replace(call, after=page.next)
    if hasattr(call, "before"):
        return replace(call, before=page.revisions[-1].number) if page.revisions else None
    offset = call.offset + call.limit
    return replace(call, offset=offset) if offset < page.total else None
