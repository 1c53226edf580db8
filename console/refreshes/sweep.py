"""The sweep of a site's refresh tasks and runs. Its cursor is the newest run's time."""

import time
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from datetime import datetime
from functools import partial

from msgspec.structs import astuple

from console.pull.sweeps import Batch, Sweep, SweepRun
from console.refreshes.summary import summarize
from console.store import runs
from console.store.database import Connection
from console.store.runs import UnreadRun
from console.tableau import refreshes, repository_refreshes
from console.tableau.errors import PassingError, SetupError, TableauError, unless_refused
from console.tableau.records import ServerListing
from console.tableau.refreshes import RefreshRun, RefreshTask
from console.units import unix_timestamp

# A batch is one write to the store. It takes the site's key, and says whether anything changed.
Saving = Callable[[Connection, int], Awaitable[bool]]

_DAY = 86400
_KEPT_SECONDS = 90 * _DAY
# A job can show in the list later than one that was created after it.
_OVERLAP_SECONDS = 2 * 3600
_ROWS_AT_ONCE = 1000
_DETAILS_AT_ONCE = 100
_MOST_DETAILS_A_PASS = 5000
# Tableau Cloud is said to allow a site 20,000 a day, and pushes need some of them.
_CLOUD_JOB_QUERIES_A_DAY = 15_000


async def read_tasks(run: SweepRun) -> tuple[list[RefreshTask], str | None]:
    """The tasks that could be read, and why others could not."""
    tasks = await run.from_repository(repository_refreshes.tasks)
    if tasks is not None:
        return tasks, None
    async with run.store.read() as db:
        has_flows = await runs.has_flows(db, run.site.key)
    tasks, is_cloud = [], await run.gateway.is_cloud(run.site.content_url)
    try:
        tasks += await refreshes.extract_tasks(run.channel, is_cloud=is_cloud)
        tasks += await refreshes.flow_tasks(run.channel) if has_flows else []
    except (PassingError, SetupError):
        raise
    except TableauError as error:
        return tasks, f"Not all tasks could be read, so a suspended one may not show. {error}"
    return tasks, None


class _RefreshPass:
    def __init__(self, run: SweepRun) -> None:
        self._run, self._site_key, self._cursor = run, run.site.key, run.cursor
        self._is_from_rest = False
        # Why the site's runs are not all listed.
        self._gap: str | None = None

    def _batch(self, saving: Saving, doubt: str | None = None) -> Batch[Saving]:
        return Batch(saving, doubt, self._cursor, is_last=False)

    async def batches(self) -> AsyncGenerator[Batch[Saving], None]:
        if not await self._run.is_unchanged():
            tasks, doubt = await read_tasks(self._run)
            yield self._batch(partial(runs.save_tasks, tasks=tasks), doubt)
        try:
            async for batch in self._listed():
                yield batch
        except (PassingError, SetupError):
            raise
        except TableauError as error:
            self._gap = str(error)
        if self._is_from_rest:
            async for batch in self._details():
                yield batch
        async for batch in self._summaries():
            yield batch
        gap = self._gap and f"The runs could not be listed, so their state is unknown. {self._gap}"
        yield Batch(self._finish, gap, self._cursor)

    async def _listed(self) -> AsyncIterator[Batch[Saving]]:
        async with self._run.store.read() as db:
            unseen = await runs.going_on(db, self._site_key)
        since = None
        if self._cursor:
            newest = min(datetime.fromisoformat(self._cursor).timestamp(), time.time())
            since = min([unix_timestamp(newest - _OVERLAP_SECONDS), *unseen.values()])
        async for listing in self._pages(since):
            self._gap = listing.doubt
            for start in range(0, len(listing.items), _ROWS_AT_ONCE):
                some = listing.items[start : start + _ROWS_AT_ONCE]
                for each in some:
                    unseen.pop(each.id, None)
                if listing.complete:
                    self._cursor = max(self._cursor or "", *(each.created_at for each in some))
                rows, in_full = map(astuple, some), not self._is_from_rest
                yield self._batch(partial(runs.save_runs, runs=rows, in_full=in_full))
        if unseen and not self._gap:
            yield self._batch(partial(runs.lose, run_ids=unseen))

    async def _pages(self, since: str | None) -> AsyncIterator[ServerListing[RefreshRun]]:
        read = self._run.from_repository
        while (found := await read(partial(repository_refreshes.runs, since))) is not None:
            yield ServerListing(found)
            if len(found) < repository_refreshes.RUNS_AT_ONCE:
                return
            since = found[-1].created_at
        self._is_from_rest = True
        async for listing in refreshes.runs_since(self._run.channel, since):
            yield listing

    async def _details(self) -> AsyncIterator[Batch[Saving]]:
        """Only a job's detail says whose it is, and why it failed."""
        run, most = self._run, _MOST_DETAILS_A_PASS
        is_cloud = await run.gateway.is_cloud(run.site.content_url)
        async with run.store.read() as db:
            if is_cloud:
                spent = await runs.requests_since(db, self._site_key, _NAME, time.time() - _DAY)
                most = max(min(most, _CLOUD_JOB_QUERIES_A_DAY - spent), 0)
            unread = await runs.unread(db, self._site_key, most + 1)
        unread, is_behind = unread[:most], len(unread) > most
        flows: dict[str, str] = {}
        if times := [each.created_at for each in unread if each.job_type == refreshes.FLOW_RUN]:
            with unless_refused():
                flows = await refreshes.flows_by_job(run.channel, min(times))
        for start in range(0, len(unread), _DETAILS_AT_ONCE):
            some = unread[start : start + _DETAILS_AT_ONCE]
            found = await run.each(some, lambda each: self._detail(each, flows.get(each.id)))
            details = {
                each.id: detail
                for each, detail in zip(some, found, strict=True)
                if not isinstance(detail, TableauError)
            }
            is_behind |= len(details) < len(some)
            yield self._batch(partial(runs.save_details, details=details))
            # The next pass is far off, so what is known shows even if this one is cut short.
            async for batch in self._summaries():
                yield batch
        if is_behind:
            note = "Some runs are not read yet. Failures go first, and the next sweep goes on."
            yield self._batch(partial(runs.save_details, details={}), note)

    async def _detail(self, job: UnreadRun, asset_id: str | None) -> tuple[str | None, str | None]:
        """The run's asset and its error. A job that the server will not show is not asked again."""
        error = None
        if asset_id is None or job.state == "failed":
            with unless_refused():
                detail = await refreshes.run_in_full(self._run.channel, job.id)
                asset_id, error = detail.asset_id or asset_id, detail.error
        if asset_id is None and job.title and job.subtitle:
            kind = job.subtitle.replace(" ", "").lower()
            async with self._run.store.read() as db:
                asset_id = await runs.only_asset_named(db, self._site_key, kind, job.title)
        return asset_id, error

    async def _summaries(self) -> AsyncIterator[Batch[Saving]]:
        async with self._run.store.read() as db:
            owed = await runs.owed(db, self._site_key)
        for start in range(0, len(owed), _ROWS_AT_ONCE):
            yield self._batch(partial(summarize, asset_ids=owed[start : start + _ROWS_AT_ONCE]))

    async def _finish(self, db: Connection, site_key: int) -> bool:
        await runs.forget_before(db, site_key, unix_timestamp(time.time() - _KEPT_SECONDS))
        return await runs.mark_doubts(db, site_key, is_listed=not self._gap)


async def _save(db: Connection, site_key: int, batch: Batch[Saving]) -> bool:
    return await batch.items(db, site_key)


_NAME = "refreshes"
REFRESH_SWEEP = Sweep(
    _NAME, "refresh_sweep_period", "refreshes", lambda run: _RefreshPass(run).batches(), _save
)
