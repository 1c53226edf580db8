"""The backgrounder: runs each Hyper update or publish job some time after it was accepted."""

import asyncio
import shutil
import uuid
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass, field
from pathlib import Path

from tableauhyperapi import HyperException

from console.sandbox.actions import ActionError, Batch, Updater
from console.sandbox.estate import Estate
from console.sandbox.faults import Faults
from console.sandbox.hyperhost import HyperHost
from console.sandbox.live import HyperFile
from console.sandbox.model import Asset, Site
from console.sandbox.replies import ApiError

SUCCESS, FAILED, CANCELLED = 0, 1, 2
_CODES = {"success": SUCCESS, "ignored": SUCCESS, "error_note": SUCCESS, "cancel": CANCELLED}
_JAVA_PREFIX = "com.tableausoftware.server.status.reporting.TableauRuntimeException: "


@dataclass(eq=False)
class Job:
    request_id: str
    asset: Asset
    connection_id: str
    batch: Batch
    file: HyperFile
    payload: Path | None
    created_at: int
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    completed_at: int | None = None
    finish_code: int | None = None
    note: str | None = None
    applied: bool = False

    @property
    def site(self) -> Site:
        return self.asset.site


@dataclass(eq=False)
class PublishJob:
    site: Site
    created_at: int
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    completed_at: int | None = None
    # A publish job shows the code of a failure for as long as it runs.
    finish_code: int = FAILED
    note: str | None = None


class Backgrounder:
    def __init__(self, estate: Estate, faults: Faults, host: HyperHost) -> None:
        self.jobs: dict[str, Job] = {}
        self.publish_jobs: dict[str, PublishJob] = {}
        self._estate = estate
        self._faults = faults
        self._host = host
        self._tasks: set[asyncio.Task[None]] = set()

    def is_busy_with(self, asset: Asset) -> bool:
        return any(job.asset is asset and job.completed_at is None for job in self.jobs.values())

    def submit(self, job: Job) -> None:
        self.jobs[job.id] = job
        self._start(self._run(job))

    def submit_publish(self, site: Site, work: Callable[[], Awaitable[object]]) -> PublishJob:
        job = PublishJob(site, self._estate.now())
        self.publish_jobs[job.id] = job
        self._start(self._run_publish(job, work))
        return job

    async def _run_publish(self, job: PublishJob, work: Callable[[], Awaitable[object]]) -> None:
        failure = await self._faults.apply("job_run", None)
        await asyncio.sleep(self._faults.job_seconds)
        try:
            if not failure:
                await work()
                job.finish_code = SUCCESS
        except ApiError as error:
            job.note = f"{_JAVA_PREFIX}{error} (errorCode={error.code})"
        job.completed_at = self._estate.now()

    def _start(self, work: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _run(self, job: Job) -> None:
        try:
            failure = await self._faults.apply("job_run", job.asset.id)
            await asyncio.sleep(self._faults.job_seconds)
        except asyncio.CancelledError:  # The server is stopping.
            self._finish(job, CANCELLED)
            raise
        outcome = "fail" if failure else self._faults.job_outcome
        await asyncio.to_thread(self._work, job, outcome)

    def _work(self, job: Job, outcome: str) -> None:
        if outcome in ("fail", "fail_applied", "fail_damaged", "error_note"):
            job.note = f"{_JAVA_PREFIX}The Hyper server closed the connection. (errorCode=500000)"
        try:
            if outcome in ("success", "fail_applied", "fail_damaged"):
                self._change(job, damage=outcome == "fail_damaged")
                job.applied = outcome != "fail_damaged"
                self._estate.record_update(job.asset)
        except (ActionError, HyperException) as error:
            reason = error.main_message if isinstance(error, HyperException) else error
            outcome, job.note = "fail", f"{_JAVA_PREFIX}{reason} (errorCode=410012)"
        if job.payload:
            job.payload.unlink()
        self._finish(job, _CODES.get(outcome, FAILED))

    def _change(self, job: Job, damage: bool) -> None:
        with job.file.writing() as path, self._host.connect() as connection:
            if self._faults.vizql_stale:
                job.file.stale_path = Path(shutil.copyfile(path, self._host.new_path()))
            connection.catalog.attach_database(path, "target")
            if job.payload:
                connection.catalog.attach_database(job.payload, "payload")
            updater = Updater(connection, self._faults)
            (updater.damage if damage else updater.apply)(job.batch)

    def _finish(self, job: Job, code: int) -> None:
        job.finish_code = code
        job.completed_at = self._estate.now()
