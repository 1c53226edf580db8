"""Sites whose deep pulls wait, because the site as a whole does not answer."""

import time
from collections.abc import Iterable
from typing import NamedTuple

from console.errors import TabopsError
from console.pull.context import backoff
from console.tableau.errors import PassingError

_FIRST_WAIT_SECONDS = 2
# After this many rounds, whoever waits for the queue is told why. The rounds go on.
_ROUNDS_BEFORE_REPORTING = 4


class _Delay(NamedTuple):
    error: TabopsError
    rounds: int
    until: float


class SiteBackoff:
    def __init__(self) -> None:
        self._delays: dict[int, _Delay] = {}

    @property
    def problem(self) -> str | None:
        return next((str(delay.error) for delay in self._delays.values()), None)

    def add(self, site_key: int, error: TabopsError) -> bool:
        """True if the site was not delayed before."""
        earlier, now = self._delays.get(site_key), time.time()
        # Downloads that fail together are one round.
        if earlier is None or earlier.until <= now:
            rounds = earlier.rounds + 1 if earlier else 1
            asked = error.retry_after if isinstance(error, PassingError) else None
            wait = (asked or 0) + backoff(_FIRST_WAIT_SECONDS, rounds)
            self._delays[site_key] = _Delay(error, rounds, now + wait)
        return earlier is None

    def lift(self, site_keys: Iterable[int] | None = None) -> None:
        for key in list(self._delays) if site_keys is None else site_keys:
            self._delays.pop(key, None)

    def in_force(self, now: float) -> dict[int, float]:
        """Until when each site is delayed."""
        return {key: delay.until for key, delay in self._delays.items() if delay.until > now}

    def may_recover(self, site_key: int) -> bool:
        """Whether the site is delayed by a fault that may yet pass."""
        delay = self._delays.get(site_key)
        return bool(
            delay
            and isinstance(delay.error, PassingError)
            and delay.rounds < _ROUNDS_BEFORE_REPORTING
        )
