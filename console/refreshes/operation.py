"""The write that refreshes assets: which they are, and what became of their jobs."""

import hashlib
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from msgspec.structs import astuple, replace

from console.client.estate import Asset
from console.client.refreshes import PreviewRefresh
from console.client.writes import Step
from console.errors import TabopsError
from console.pull.sweeps import SweepRun
from console.refreshes.summary import summarize
from console.refreshes.sweep import read_tasks
from console.store import environments, runs
from console.store.refreshes import last_write_steps
from console.tableau import jobs, refreshes
from console.tableau.records import Priority
from console.tableau.refreshes import RefreshRun
from console.text import counted
from console.units import unix_timestamp
from console.writes.actions import Batch, BatchContext, marked
from console.writes.batch import BatchOperation
from console.writes.outcome import Outcome

# Tableau lets a refresh run for two hours by default, and it may queue first.
_LONGEST_WAIT_SECONDS = 3 * 3600
_RESUMED_WITHIN_SECONDS = 6 * 3600


class RefreshOperation(BatchOperation):
    def __init__(
        self,
        context: BatchContext,
        by: str,
        call: PreviewRefresh,
        choose: Callable[[], Awaitable[list[Asset]]],
    ) -> None:
        # A write that waits for its jobs holds up only another of the same assets.
        about = hashlib.sha256(repr((call.assets, call.keys, call.cause)).encode()).hexdigest()
        super().__init__(context, "refresh", by, call, self._plan_steps, about=about)
        self._choose, self._waits = choose, call.wait

    async def _plan_steps(self, batch: Batch) -> str:
        chosen = await self._choose()
        batch.steps = [
            Step(
                action="refresh",
                environment=asset.environment,
                site=asset.site,
                kind=asset.kind,
                id=asset.id,
                name=f"{asset.project}/{asset.name}",
            )
            for asset in chosen
        ]
        if not batch.force:
            await _leave_out_started(batch)
        return chosen[0].name if len(chosen) == 1 else counted(len(chosen), "asset")

    async def verify(self) -> Outcome:
        """Read each job back, and let `refreshes` show it before the next sweep."""
        batch, deadline = self.batch, time.monotonic() + _LONGEST_WAIT_SECONDS
        seen: dict[tuple[str, str], list[RefreshRun]] = {}
        for position, step in enumerate(batch.steps):
            if not (step.is_finished and step.sent_at):
                continue
            job = await _read_job(batch, step, deadline if self._waits else None)
            batch.steps[position] = _after(step, job, has_waited=self._waits)
            if job:
                seen.setdefault((step.environment, step.site), []).append(job)
        for (environment, site), found in seen.items():
            with suppress(TabopsError):
                await _store(batch.context, environment, site, found)
        return await super().verify()


async def _leave_out_started(batch: Batch) -> None:
    """After a write that was cut short, the same command does only the rest."""
    since = unix_timestamp(time.time() - _RESUMED_WITHIN_SECONDS)
    async with batch.context.store.read() as db:
        earlier = await last_write_steps(db, [step.id for step in batch.steps], since)
    wanted = {(step.place, step.id) for step in batch.steps}
    if any(step.state == "left" and (step.place, step.id) in wanted for step in earlier):
        started = {(step.place, step.id) for step in earlier if step.is_finished}
        note = "The write that this one finishes started it. Add --force to refresh it again."
        batch.steps = [
            marked(step, "unchanged", note) if (step.place, step.id) in started else step
            for step in batch.steps
        ]


async def _read_job(batch: Batch, step: Step, deadline: float | None) -> RefreshRun | None:
    if job_id := step.values.get("job"):
        with suppress(TabopsError):
            if deadline:
                await jobs.wait_for_job(batch.channel(step), job_id, deadline - time.monotonic())
            job = await refreshes.run_in_full(batch.channel(step), job_id)
            return replace(job, asset_id=step.id)
    return None


def _after(step: Step, job: RefreshRun | None, *, has_waited: bool) -> Step:
    if job is None or job.state in ("running", "unknown"):
        if not has_waited:
            return step
        return marked(step, "unknown", f"{step.note} Its end was not seen. See `tabops refreshes`.")
    if job.state == "success":
        return marked(step, "done", f"Job {job.id} succeeded.")
    how = "was cancelled" if job.state == "cancelled" else "failed"
    return marked(step, "failed", f"Job {job.id} {how}. {job.error or ''}".strip())


async def _store(
    context: BatchContext, environment: str, url: str, found: list[RefreshRun]
) -> None:
    gateway, store = context.gateway(environment), context.store
    async with store.read() as db:
        site = await environments.site_at(db, environment, gateway.server, url)
    if site is None:
        return
    # A run that succeeds may have ended its task's suspension.
    reading = SweepRun(environment, site, gateway, store, context.activity, Priority.PUSH)
    tasks, doubt = await read_tasks(reading)
    async with store.write() as db:
        if not doubt:
            await runs.save_tasks(db, site.key, tasks)
        await runs.save_runs(db, site.key, map(astuple, found), in_full=True)
        await summarize(db, site.key, [job.asset_id for job in found if job.asset_id])
    context.activity.changed("refreshes", environment)
