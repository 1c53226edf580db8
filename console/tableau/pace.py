"""How hard to press a server: how many requests at once, and how long to wait after a fault."""

import os
import random
import statistics
from time import monotonic

from tenacity import RetryCallState

from console.tableau.errors import PassingError, SessionLostError, ThrottledError

# A longer `Retry-After` is not waited out: calls fail at once, saying so, until it has passed.
LONGEST_WAIT = 120.0
_FIRST_BACKOFF = 0.15
_LONGEST_BACKOFF = 5.0
# A `Retry-After` holds back every request if it is this long, or comes this often in a row.
_LONG_THROTTLE = 5.0
_THROTTLES_IN_A_ROW = 3
# A server is overloaded when this share of the last twenty or so requests has failed.
_OVERLOADED = 0.45
_MEMORY = 0.05
_SHRINK = 0.75
_GROW = 0.25
# A server is slow when the median wait for this many answers is a multiple of its usual one.
_WAITS_JUDGED = 16
_SLOW_MULTIPLE = 3.0
_NEVER_SLOW_SECONDS = 1.0
# Slowness alone never cuts below this share of the ceiling, as large workbooks are slow too.
_LEAST_WHEN_SLOW = 0.25
# At each judgement the usual wait may grow by this factor, so a lasting delay becomes normal.
_USUAL_WAIT_GROWTH = 1.1


def scaled(seconds: float) -> float:
    """A wait of our own choosing. What the server asks for is never scaled."""
    try:
        return seconds * abs(float(os.environ.get("TABOPS_BACKOFF_SCALE", 1)))
    except ValueError:
        return seconds


def backoff(state: RetryCallState) -> float:
    """Doubling waits with jitter, on top of the server's `Retry-After`."""
    error = state.outcome.exception() if state.outcome else None
    asked = error.retry_after if isinstance(error, PassingError) else None
    growth = 3.0 if isinstance(error, ThrottledError) and asked is None else 2.0
    step = min(_FIRST_BACKOFF * growth ** (state.attempt_number - 1), _LONGEST_BACKOFF)
    return (asked or 0.0) + scaled(random.uniform(step / 2, step))


class RequestPace:
    """Starts at the ceiling, shrinks by a share under overload and grows back step by step."""

    def __init__(self) -> None:
        self._limit = float("inf")
        self._failure_rate = 0.0
        self._throttles = 0
        self._shrunk_at = 0.0
        self._paused_until = 0.0
        self._waits: list[float] = []
        self._usual_wait = float("inf")
        self._is_slow = False

    def allowed(self, ceiling: int) -> int:
        return int(min(self._limit, ceiling))

    @property
    def pause(self) -> float:
        """Seconds for which nothing may be sent."""
        return max(self._paused_until - monotonic(), 0.0)

    def succeeded(self) -> None:
        self._failure_rate *= 1 - _MEMORY
        self._throttles = 0
        self._limit += 0 if self._is_slow else _GROW

    def waited(self, seconds: float, ceiling: int) -> None:
        """How long the server took to begin its answer, for requests of one kind."""
        self._waits.append(seconds)
        if len(self._waits) < _WAITS_JUDGED:
            return
        wait, self._waits = statistics.median(self._waits), []
        self._is_slow = wait > max(self._usual_wait * _SLOW_MULTIPLE, _NEVER_SLOW_SECONDS)
        self._usual_wait = min(self._usual_wait * _USUAL_WAIT_GROWTH, wait)
        if self._is_slow:
            least = max(ceiling * _LEAST_WHEN_SLOW, 1.0)
            self._limit = min(self._limit, max(min(self._limit, ceiling) * _SHRINK, least))

    def failed(self, error: PassingError, sent_at: float, ceiling: int) -> None:
        if isinstance(error, SessionLostError):
            return
        self._failure_rate += _MEMORY * (1 - self._failure_rate)
        throttled = isinstance(error, ThrottledError) or error.retry_after is not None
        self._throttles += throttled
        # A request sent before the last shrink failed under the old limit, so it is not counted.
        if (throttled or self._failure_rate > _OVERLOADED) and sent_at > self._shrunk_at:
            self._limit = max(min(self._limit, ceiling) * _SHRINK, 1.0)
            self._shrunk_at = monotonic()
        asked = error.retry_after
        if asked and (asked >= _LONG_THROTTLE or self._throttles >= _THROTTLES_IN_A_ROW):
            self._paused_until = max(self._paused_until, monotonic() + asked)
