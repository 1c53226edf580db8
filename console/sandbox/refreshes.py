"""Extract refreshes and runs of flows: past ones, those under way, and their effect on tasks."""

import asyncio
from typing import Literal

from console.errors import InputError
from console.sandbox.connections import Connections
from console.sandbox.estate import Estate
from console.sandbox.faults import Faults
from console.sandbox.jobs import CANCELLED, FAILED, SUCCESS
from console.sandbox.model import DAY, Asset, Run, number_in

State = Literal["success", "failed", "cancelled", "running", "pending"]

FULL, INCREMENTAL, FLOW = "refresh_extracts", "increment_extracts", "run_flow"
_CODES = {"success": SUCCESS, "failed": FAILED, "cancelled": CANCELLED}
_JAVA_PREFIX = "com.tableausoftware.nativeapi.dll.DataSourceException: "


def driver_error(message: str) -> str:
    return _JAVA_PREFIX + message


def _job_type(asset: Asset, incremental: bool) -> str:
    return FLOW if asset.kind == "flow" else INCREMENTAL if incremental else FULL


class Refreshes:
    def __init__(self, estate: Estate, faults: Faults, connections: Connections) -> None:
        # A run's number is its place here, counted from 1.
        self.runs: list[Run] = []
        self._estate = estate
        self._faults = faults
        self._connections = connections
        self._errors: dict[Asset, str | None] = {}
        self._unfinished: list[Run] = []
        self._tasks: set[asyncio.Task[None]] = set()

    def find(self, id: str) -> Run | None:
        number = number_in(id)
        run = self.runs[number - 1] if 1 <= number <= len(self.runs) else None
        return run if run and run.id == id else None

    def is_busy_with(self, asset: Asset) -> bool:
        return any(run.asset is asset for run in list(self._unfinished))

    def fail(self, asset: Asset | str, error: str | None) -> None:
        """Its refreshes fail with this message from now on. None mends it."""
        self._errors[self._estate.asset(asset)] = error

    def suspend(self, asset: Asset | str) -> None:
        """Suspend its task without a failure, as for disuse."""
        with self._estate.changing(asset) as found:
            if found.task is None:
                raise InputError(f"{found.name} has no task. Call schedule_refresh first.")
            found.task.suspended = True

    def run(
        self,
        asset: Asset | str,
        state: State | None = None,
        *,
        error: str | None = None,
        days_ago: float = 0,
        seconds: int = 60,
        job_type: str | None = None,
    ) -> Run:
        """Record a run that ended `days_ago`, or began `seconds` ago and goes on. Without a
        `state` or an `error`, it ends as the asset's connections and task decide."""
        with self._estate.batch():
            found = self._estate.asset(asset)
            ended = self._estate.now() - int(days_ago * DAY)
            usual = _job_type(found, found.task is not None and found.task.incremental)
            run = self._add(found, ended - seconds, job_type or usual, found.task is not None)
            run.started_at = None if state == "pending" else run.created_at
            if state not in ("running", "pending"):
                self._finish(run, state, error, ended)
            return run

    def finish(
        self, asset: Asset | str, state: State | None = None, *, error: str | None = None
    ) -> None:
        """End its runs that are under way."""
        with self._estate.batch():
            if not self.is_busy_with(found := self._estate.asset(asset)):
                raise InputError("No refresh of that asset is under way.")
            for run in [run for run in self._unfinished if run.asset is found]:
                self.end(run, state, error)

    def end(self, run: Run, state: State | None, error: str | None = None) -> None:
        with self._estate.batch():
            if run.completed_at is None:
                self._finish(run, state, error, self._estate.now())

    def submit(self, asset: Asset, incremental: bool) -> Run:
        """Queue a refresh that somebody asked for."""
        with self._estate.batch():
            run = self._add(asset, self._estate.now(), _job_type(asset, incremental), False)
        task = asyncio.create_task(self._work(run))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return run

    async def _work(self, run: Run) -> None:
        # This is how it ends if the server stops first.
        state: State | None = "cancelled"
        try:
            failure = await self._faults.apply("job_run", run.asset.id)
            with self._estate.batch():
                run.started_at = run.started_at or self._estate.now()
                self._estate.changed(run)
            await asyncio.sleep(self._faults.job_seconds)
            state = "failed" if failure else None
        finally:
            self.end(run, state)

    def _add(self, asset: Asset, at: int, job_type: str, scheduled: bool) -> Run:
        run = Run(len(self.runs) + 1, asset, at, job_type=job_type, scheduled=scheduled)
        self.runs.append(run)
        self._unfinished.append(run)
        self._estate.changed(run)
        return run

    def _problem(self, run: Run) -> str | None:
        if run.scheduled and run.asset.task and run.asset.task.suspended:
            return "Suspended: skipped"
        message = self._errors.get(run.asset) or self._connections.problem(run.asset)
        return message and driver_error(message)

    def _finish(self, run: Run, state: State | None, error: str | None, at: int) -> None:
        asset, task = run.asset, run.asset.task
        run.note = error or (self._problem(run) if state in (None, "failed") else None)
        run.finish_code = _CODES.get(state or "", FAILED if run.note else SUCCESS)
        run.started_at, run.completed_at = run.started_at or at, at
        self._unfinished.remove(run)
        self._estate.changed(run, asset)
        if run.job_type not in (FULL, INCREMENTAL, FLOW):
            return
        if run.finish_code == SUCCESS:
            if run.job_type != FLOW:
                self._estate.refresh_extract(asset, at)
            if task and (run.scheduled or run.job_type == FLOW or self._faults.run_now_resumes):
                task.failures, task.succeeded_at, task.suspended = 0, at, False
        elif run.finish_code == FAILED and task and not task.suspended:
            task.failures += 1
            task.suspended = task.failures >= self._faults.suspend_after
