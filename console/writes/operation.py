"""What each kind of write supplies. `steps` calls these methods in this order."""

from typing import Any, Protocol, TypeVar

from console.client.audit import WriteRecord
from console.errors import TabopsError
from console.writes.journal import OpenWrite, Subject, WriteState
from console.writes.outcome import Outcome
from console.writes.progress import WriteProgress


class HasId(Protocol):
    @property
    def id(self) -> str: ...


Preview_co = TypeVar("Preview_co", bound=HasId, covariant=True)
Result_co = TypeVar("Result_co", covariant=True)


class MovedError(TabopsError):
    """The subject is not where the store had it, so it is located again."""


class Operation(Protocol[Preview_co, Result_co]):
    """One write, from its request to its result. The request's `Call` says which role it needs."""

    @property
    def record(self) -> WriteRecord:
        """Its line in the audit trail, as far as that is known yet."""

    @property
    def subject(self) -> Subject:
        """Known once `locate` has returned."""

    async def locate(self) -> None: ...

    async def plan(self, progress: WriteProgress) -> None:
        """Only reads."""

    async def describe(self) -> Preview_co: ...

    async def guard(self) -> Outcome | None:
        """The refusal, if a guard stops the plan. The same preview may be confirmed again."""

    async def require_current(self) -> None:
        """Raise `StaleError` if the plan was outdated while the subject was unlocked."""

    async def prepare(self) -> WriteState | Outcome:
        """The first state to record, or the outcome if there is nothing to send."""

    async def send(self, write: OpenWrite[Any, Any], progress: WriteProgress) -> Outcome | None:
        """Await `write.save()` before each request that changes anything.

        An error leaves the write open, so return an outcome if it is certain to have failed.
        """

    async def verify(self) -> Outcome:
        """Reads the server. Doubt is never success, and an error leaves the write open."""

    async def result(self, record: Any, *, is_stale: bool) -> Result_co: ...

    async def close(self) -> None:
        """Free what the plan holds. It may be called twice, and before any plan is made."""
