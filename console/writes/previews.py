"""Plans that wait for a person to confirm them."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Any, NamedTuple, TypeVar

from console.errors import InputError
from console.writes.operation import Operation

T = TypeVar("T")

_KEPT_SECONDS = 3600
# A plan may hold whole tables in memory.
_MOST_FOR_EACH_CALLER = 16


class _Kept(NamedTuple):
    by: str
    operation: Operation[Any, Any]
    expires_at: float


class Previews:
    def __init__(self) -> None:
        self._kept: dict[str, _Kept] = {}

    async def keep(self, key: str, operation: Operation[Any, Any]) -> None:
        by = operation.record.by
        self._kept[key] = _Kept(by, operation, monotonic() + _KEPT_SECONDS)
        theirs = [other for other, kept in self._kept.items() if kept.by == by]
        for oldest in theirs[:-_MOST_FOR_EACH_CALLER]:
            await self.discard(by, oldest)

    def get(self, by: str, key: str, operation_type: type[T]) -> T:
        kept = self._kept.get(key)
        if not (kept and kept.by == by and isinstance(kept.operation, operation_type)):
            raise InputError("That preview has been sent or has expired. Make it again.")
        return kept.operation

    @contextmanager
    def taken(self, key: str) -> Iterator[None]:
        """Hides a preview while it is sent, so that it is neither sent twice nor discarded."""
        kept = self._kept.pop(key)
        try:
            yield
        finally:
            self._kept[key] = kept

    def hand_over(self, key: str) -> None:
        """Forget a preview and leave it open, as somebody else now keeps it."""
        del self._kept[key]

    async def discard(self, by: str, key: str) -> None:
        if key in self._kept and self._kept[key].by == by:
            await self._kept.pop(key).operation.close()

    async def expire(self, *, everything: bool = False) -> None:
        for key, kept in list(self._kept.items()):
            if everything or kept.expires_at < monotonic():
                await self.discard(kept.by, key)
