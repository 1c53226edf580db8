"""How a write ended."""

from collections.abc import Awaitable, Callable
from typing import Any

from msgspec import Struct

from console.client.pushes import Applied, State
from console.errors import RefusedError, TabopsError
from console.store.database import Connection


class StaleError(RefusedError):
    """What was previewed is no longer what should be sent."""


class Outcome(Struct, frozen=True):
    state: State
    applied: Applied
    message: str
    exit_code: int = 1
    is_stale: bool = False
    # Stores more in the same transaction. It is given the finished record, and returns it.
    also_store: Callable[[Connection, Any], Awaitable[Any]] | None = None
    # The plan is kept, for a second person to send.
    awaits_approval: bool = False


def stopped_by(error: TabopsError) -> Outcome:
    """The outcome of a write that `error` ended before anything was changed."""
    state: State = "refused" if isinstance(error, RefusedError) else "failed"
    return Outcome(state, "no", str(error), error.exit_code, isinstance(error, StaleError))
