"""A pull while it runs: its metrics and its pace."""

from collections import Counter, deque
from time import monotonic
from typing import Literal

import msgspec

from console.client.pulls import Progress, Pull, PullState, Trigger
from console.pull.context import PullContext
from console.store import pulls
from console.store.database import Connection
from console.tableau.records import Meter
from console.units import timestamp

Metric = Literal["seen", "new", "changed", "deleted", "failed", "requests", "bytes"]

_RATE_SECONDS = 15
_SAMPLE_SECONDS = 0.25


class PullRun:
    def __init__(
        self,
        context: PullContext,
        kind: Literal["shallow", "deep"],
        trigger: Trigger,
        by: str | None,
    ) -> None:
        self.trigger = trigger
        self.state: PullState = "running"
        self.source: Literal["rest", "repository"] = "rest"
        self.counts: Counter[Metric] = Counter()
        self.meter = Meter()
        self.notes: list[str] = []
        self.id = next(context.resources.pull_ids)
        self._began = monotonic()
        self._ended: float | None = None
        self._start = Pull(
            id=self.id,
            environment=context.name,
            kind=kind,
            trigger=trigger,
            state="running",
            started_at=timestamp(),
            duration=0,
            by=by,
        )

    @property
    def record(self) -> Pull:
        metrics = self.counts + Counter(requests=self.meter.requests, bytes=self.meter.bytes)
        return msgspec.structs.replace(
            self._start,
            state=self.state,
            source=self.source,
            duration=round((self._ended or monotonic()) - self._began, 3),
            note=" ".join(self.notes) or None,
            **metrics,
        )

    def end(self, state: PullState, note: str | None = None) -> None:
        self.state, self._ended = state, monotonic()
        if note:
            self.notes.insert(0, note)

    async def save(self, db: Connection) -> None:
        await pulls.save(db, self.record)


class RecentRate:
    """The rate of the last few seconds, so that a pause or a slow start is soon forgotten."""

    def __init__(self, done: int = 0) -> None:
        self._samples = deque([(monotonic(), done)])

    def progress(self, trigger: Trigger, phase: str, done: int, total: int | None) -> Progress:
        now = monotonic()
        if now - self._samples[-1][0] >= _SAMPLE_SECONDS:
            self._samples.append((now, done))
        while len(self._samples) > 2 and now - self._samples[1][0] > _RATE_SECONDS:
            self._samples.popleft()
        since, before = self._samples[0]
        rate = (done - before) / (now - since) if done > before else None
        return Progress(
            trigger=trigger,
            phase=phase,
            done=done,
            total=total,
            per_second=rate and round(rate, 1),
            seconds_left=round(max(total - done, 0) / rate, 1) if rate and total else None,
        )
