"""Sites whose deep pulls wait, because the site as a whole does not answer."""

import time
from collections.abc import Iterable
from typing import NamedTuple

from console.errors import TabopsError
from console.pull.context import backoff
from console.tableau.errors import PassingError

_FIRST_WAIT_SECONDS = 2
# After this many rounds, whoever waits for the queue is told why. The rounds go on.
_PATIENCE = 4


class _Hold(NamedTuple):
    error: TabopsError
    rounds: int
    until: float


class SiteBackoff:
    def __init__(self) -> None:
        self._holds: dict[int, _Hold] = {}

    @property
    def problem(self) -> str | None:
        return next((str(hold.error) for hold in self._holds.values()), None)

    def add(self, site_key: int, error: TabopsError) -> bool:
        """True if the site was not held before."""
        earlier, now = self._holds.get(site_key), time.time()
        # Downloads that fail together are one round.
        if earlier is None or earlier.until <= now:
            rounds = earlier.rounds + 1 if earlier else 1
            asked = error.retry_after if isinstance(error, PassingError) else None
            wait = (asked or 0) + backoff(_FIRST_WAIT_SECONDS, rounds)
            self._holds[site_key] = _Hold(error, rounds, now + wait)
        return earlier is None

    def lift(self, site_keys: Iterable[int] | None = None) -> None:
        for key in list(self._holds) if site_keys is None else site_keys:
            self._holds.pop(key, None)

    def in_force(self, now: float) -> dict[int, float]:
        """Until when each site is held."""
        return {key: hold.until for key, hold in self._holds.items() if hold.until > now}

    def is_hopeful(self, site_key: int) -> bool:
        """Whether the site is held by a fault that may yet pass."""
        hold = self._holds.get(site_key)
        return bool(hold and isinstance(hold.error, PassingError) and hold.rounds < _PATIENCE)
