"""Plans that wait for a second person, by the number that their refusal has in the trail."""

from time import monotonic
from typing import Any, TypeVar

from console.errors import InputError
from console.writes.operation import Operation

T = TypeVar("T")

_KEPT_SECONDS = 24 * 3600


class Approvals:
    def __init__(self) -> None:
        self._waiting: dict[int, tuple[Operation[Any, Any], float]] = {}

    def __contains__(self, operation: object) -> bool:
        return any(each is operation for each, _ in self._waiting.values())

    async def keep(self, number: int, operation: Operation[Any, Any]) -> None:
        """It takes the place of the same person's earlier request of the same kind and place."""
        outdated = [n for n, (o, _) in self._waiting.items() if _matter(o) == _matter(operation)]
        self._waiting[number] = operation, monotonic() + _KEPT_SECONDS
        await self._drop(outdated)

    def of_type(self, operation_type: type[T]) -> dict[int, T]:
        return {n: o for n, (o, _) in self._waiting.items() if isinstance(o, operation_type)}

    def get(self, number: int, operation_type: type[T]) -> T:
        if not (operation := self.of_type(operation_type).get(number)):
            raise InputError(
                f"Push {number} is not waiting for approval. See `tabops approve` for those that "
                "are. A request ends after a day, at a newer one, or when the engine stops."
            )
        return operation

    def take(self, number: int) -> Operation[Any, Any]:
        """The caller closes the operation."""
        return self._waiting.pop(number)[0]

    async def expire(self, *, everything: bool = False) -> None:
        now = monotonic()
        await self._drop([n for n, (_, end) in self._waiting.items() if everything or end < now])

    async def _drop(self, numbers: list[int]) -> None:
        for operation in [self.take(number) for number in numbers]:
            await operation.close()


def _matter(operation: Operation[Any, Any]) -> object:
    record = operation.record
    return record.by, record.kind, record.target, operation.subject
