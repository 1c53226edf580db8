"""Lends a session to one site at a time.

A token is good for one site, and a switch breaks whatever is still running for the last one. So a
site keeps the session while it has work, until more urgent work waits for another site, or equally
urgent work does and its slice of time is over. Then its requests drain, and the next site starts.
"""

import asyncio
from collections import defaultdict, deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from time import monotonic
from typing import Any

from console.tableau.pace import LONGEST_WAIT, RequestPace
from console.tableau.records import Priority

_SLICE = 3.0
# A site keeps the session this long after a request, as a listing or a push sends them one by one.
_LINGER = dict.fromkeys(Priority, 0.05) | {Priority.PUSH: 0.4}
# How long less urgent requests may take to drain before they are broken off, to be sent again.
_PATIENCE = dict.fromkeys(Priority, float("inf")) | {Priority.PUSH: 2.0, Priority.SHALLOW: 15.0}
# Deep work that has waited this long ranks with shallow work.
_STARVED = 5.0
_TICK = 0.02
_HOUR = 3600


class InterruptedTurnError(Exception):
    """More urgent work took the session. Ask for another turn."""


@dataclass(eq=False)
class Turn:
    site: str
    priority: Priority
    ceiling: int
    granted: asyncio.Future[None]
    since: float = field(default_factory=monotonic)
    # What the holder is waiting for, so that it can be broken off.
    work: asyncio.Future[Any] | None = None

    def rank(self, now: float) -> Priority:
        starved = self.priority is Priority.DEEP and now - self.since > _STARVED
        return Priority.SHALLOW if starved else self.priority


class Turns:
    def __init__(self, pace: RequestPace) -> None:
        self._pace = pace
        self._site: str | None = None
        self._began = 0.0
        self._waiting: dict[tuple[Priority, str], deque[Turn]] = {}
        self._running: set[Turn] = set()
        self._lingers_until: dict[Priority, float] = {}
        self._timer: asyncio.TimerHandle | None = None
        self._granted_at: defaultdict[str, deque[float]] = defaultdict(deque)

    def taken_this_hour(self, site: str) -> int:
        times, oldest = self._granted_at[site], monotonic() - _HOUR
        while times and times[0] < oldest:
            times.popleft()
        return len(times)

    @asynccontextmanager
    async def take(self, site: str, priority: Priority, ceiling: int) -> AsyncIterator[Turn]:
        """Wait for room to send one request to `site`."""
        turn = Turn(site, priority, ceiling, asyncio.get_running_loop().create_future())
        self._waiting.setdefault((priority, site), deque()).append(turn)
        try:
            self._dispatch()
            await turn.granted
            self.taken_this_hour(site)  # Forgets the older ones.
            self._granted_at[site].append(monotonic())
            yield turn
        finally:
            if turn in self._running:
                self._running.remove(turn)
                self._lingers_until[priority] = monotonic() + _LINGER[priority]
            self._dispatch()

    def _dispatch(self) -> None:
        now = monotonic()
        # Past the longest wait, turns are given out so that their holders can fail at once.
        paused = 0 < self._pace.pause <= LONGEST_WAIT
        rival = self._rival(now)
        if not paused:
            self._admit(rival, now)
            if rival and not self._running and not self._lingers(rival, now):
                self._site, self._began, self._lingers_until = rival.site, now, {}
                self._admit(self._rival(now), now)
            elif rival:
                self._interrupt_for_overdue(now)
        if self._waiting and (rival or paused) and not self._timer:
            self._timer = asyncio.get_running_loop().call_later(_TICK, self._tick)

    def _tick(self) -> None:
        self._timer = None
        self._dispatch()

    def _first(self, key: tuple[Priority, str]) -> Turn | None:
        """The longest waiting turn of a queue whose caller has not given up."""
        queue = self._waiting.get(key)
        while queue and queue[0].granted.done():
            queue.popleft()
        if queue:
            return queue[0]
        self._waiting.pop(key, None)
        return None

    def _rivals(self) -> list[Turn]:
        firsts = (self._first(key) for key in list(self._waiting) if key[1] != self._site)
        return [turn for turn in firsts if turn]

    def _rival(self, now: float) -> Turn | None:
        """The best claim of another site."""
        return min(self._rivals(), key=lambda turn: (turn.rank(now), turn.since), default=None)

    def _gives_way(self, rank: Priority, rival: Turn | None, now: float) -> bool:
        if rival is None:
            return False
        return rival.rank(now) < rank or (rival.rank(now) == rank and now - self._began > _SLICE)

    def _lingers(self, rival: Turn, now: float) -> bool:
        return any(
            now < until and not self._gives_way(priority, rival, now)
            for priority, until in self._lingers_until.items()
        )

    def _admit(self, rival: Turn | None, now: float) -> None:
        if self._site is None:
            return
        for priority in Priority:
            while turn := self._first((priority, self._site)):
                if self._gives_way(turn.rank(now), rival, now) or not self._has_room(turn):
                    break
                self._running.add(turn)
                turn.granted.set_result(None)

    def _has_room(self, turn: Turn) -> bool:
        # A sweep's requests take no room from anything else.
        is_sweep = turn.priority is Priority.SWEEP
        running = [t for t in self._running if is_sweep or t.priority is not Priority.SWEEP]
        if len(running) < self._pace.allowed(turn.ceiling):
            return True
        # However long the downloads take, a push and a listing may each have one request out.
        return turn.priority < Priority.DEEP and all(
            other.priority is not turn.priority for other in self._running
        )

    def _interrupt_for_overdue(self, now: float) -> None:
        """Only reads are ever broken off, because nothing outranks a push."""
        overdue = (t.priority for t in self._rivals() if now - t.since > _PATIENCE[t.priority])
        # Other work never waits for a sweep's requests to drain.
        only_sweeps = all(turn.priority is Priority.SWEEP for turn in self._rivals())
        urgency = min(overdue, default=Priority.SWEEP if only_sweeps else Priority.DEEP)
        for turn in self._running:
            if turn.priority > urgency and turn.work and not turn.work.done():
                turn.work.set_exception(InterruptedTurnError())
