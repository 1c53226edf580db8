"""Counts deep pulls towards the runs that history and progress show."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from console.client.estate import Counts
from console.client.pulls import Progress, PullState, Trigger
from console.pull.context import PullContext
from console.pull.deep.asset import DeepResult
from console.pull.runs import PullRun, RecentRate
from console.store.database import StoreError
from console.text import counted
from console.units import format_duration


class DeepProgress:
    """Each reprocess is a run of its own, under the name of who asked. The rest is one run."""

    def __init__(self, context: PullContext) -> None:
        self._context = context
        self._general: PullRun | None = None
        # The keys that each reprocess still waits for.
        self._reprocesses: dict[PullRun, set[int]] = {}
        # What put the work in the queue, and who.
        self.cause: tuple[Trigger, str | None] = ("resume", None)
        self._done = 0
        self._pace: RecentRate | None = None

    @property
    def runs(self) -> list[PullRun]:
        return [*filter(None, [self._general]), *self._reprocesses]

    def add_reprocess(self, run: PullRun, keys: Iterable[int]) -> None:
        self._reprocesses[run] = set(keys)

    def started(self, keys: Iterable[int]) -> None:
        self._pace = self._pace or RecentRate(self._done)
        if not self._general and not all(map(self._reprocesses_of, keys)):
            self._general = PullRun(self._context, "deep", *self.cause)

    def count(self, results: Sequence[DeepResult], unqueued: set[int]) -> None:
        self._done += len(unqueued)
        for result in results:
            key = result.job.key
            for run in self._reprocesses_of(key) or filter(None, [self._general]):
                run.meter.requests += result.meter.requests
                run.meter.bytes += result.meter.bytes
                _count(run, result, key in unqueued)
        for waiting in self._reprocesses.values():
            waiting -= unqueued

    async def close_answered(self) -> None:
        await self._close([run for run, keys in self._reprocesses.items() if not keys], "done")

    async def close_all(self, state: PullState, note: str | None = None) -> None:
        self._done, self._pace = 0, None
        await self._close(self.runs, state, note)

    def report(self, phase: str, counts: Counts, *, is_initial: bool) -> Progress | None:
        if not counts.queued:
            return None
        trigger = self.runs[0].trigger if self.runs else self.cause[0]
        pace = self._pace or RecentRate(self._done)
        progress = pace.progress(trigger, phase, self._done, self._done + counts.queued)
        if not is_initial:
            return progress
        # What was done before a restart counts too.
        done = counts.assets - counts.queued
        return replace(progress, trigger="initial", done=done, total=counts.assets)

    def _reprocesses_of(self, key: int) -> list[PullRun]:
        return [run for run, keys in self._reprocesses.items() if key in keys]

    async def _close(self, runs: list[PullRun], state: PullState, note: str | None = None) -> None:
        if not runs:
            return
        for run in runs:
            run.end(state, note)
        try:
            async with self._context.store.write() as db:
                for run in runs:
                    await run.save(db)
        except StoreError as error:
            self._context.log("error", f"A pull is missing from the history. {error}")
        for run in runs:
            self._reprocesses.pop(run, None)
            self._general = None if run is self._general else self._general
            self._context.log("warning" if run.counts["failed"] else "info", _summary(run))
        self._context.announce()


def _count(run: PullRun, result: DeepResult, is_final: bool) -> None:
    examination = result.examination
    run.counts["seen"] += is_final
    run.counts["failed"] += is_final and result.error is not None
    run.counts["deleted"] += result.is_gone
    run.counts["new"] += examination is not None and result.job.last_result is None
    run.counts["changed"] += examination is not None and examination.changed


def _summary(run: PullRun) -> str:
    pull = run.record
    title = f"Reprocess by {pull.by}" if pull.trigger == "reprocess" else "Deep pull"
    return (
        f"{title} {pull.state}: {counted(pull.seen, 'asset')}, {pull.changed:,} changed, "
        f"{pull.failed:,} failed in {format_duration(pull.duration)}"
    )
