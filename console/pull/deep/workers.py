"""Works through one environment's deep queue."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress

from console.client.estate import Counts
from console.client.pulls import Progress
from console.errors import InputError, TabopsError
from console.pull.context import PullContext, backoff, explained
from console.pull.deep.asset import DeepPull, DeepResult
from console.pull.deep.progress import DeepProgress
from console.pull.deep.results import UnstorableError, log_result, store_results
from console.pull.deep.site_backoff import SiteBackoff
from console.pull.runs import PullRun
from console.store import environments, queue
from console.store.environments import StoredEnvironment
from console.store.queue import QueuedPull, QueueScope
from console.tableau.gateway import Gateway

# This many more assets than downloads are under way, so that parsing never leaves a download idle.
_SPARE_PULLS = 16
# No download starts while the documents that wait for a parser hold this much.
_MOST_HELD_BYTES = 64_000_000
# Results gather to share a transaction. With more at once, the parsers would run out of documents.
_GATHERED_RESULTS = 8
_GATHER_SECONDS = 0.15


class DeepWorkers:
    """One loop stores results and claims new assets, both in one transaction."""

    def __init__(self, context: PullContext, stored: StoredEnvironment) -> None:
        self._context = context
        self.is_paused = stored.paused
        self._is_settled = stored.is_settled
        # A shallow pull is running, so an empty queue is not the end.
        self.is_listing = False
        self.progress = DeepProgress(context)
        self.site_backoff = SiteBackoff()
        self.store_problem: str | None = None
        self._running: dict[asyncio.Task[DeepResult], DeepPull] = {}
        self._results: list[DeepResult] = []
        self._downloads: dict[int, asyncio.Semaphore] = {}
        self._waiters: dict[asyncio.Future[None], PullRun | None] = {}
        self._woken = asyncio.Event()
        self._stepping = asyncio.Lock()
        self._gathering: asyncio.TimerHandle | None = None
        self._is_stopping = False
        self._loop = asyncio.create_task(self._work())

    @property
    def is_busy(self) -> bool:
        """Whether a pull of either kind is at work."""
        return bool(self.is_listing or self._running or self._results or self._woken.is_set())

    def wake(self) -> None:
        self._woken.set()

    def report(self, counts: Counts) -> Progress | None:
        phase = "inspecting"
        if self.is_paused:
            phase = "paused"
        elif self.store_problem or (self.site_backoff.problem and not self._running):
            phase = "waiting"
        return self.progress.report(phase, counts, is_initial=not self._is_settled)

    async def reprocess(self, keys: Sequence[int], by: str) -> PullRun:
        run = PullRun(self._context, "deep", "reprocess", by)
        async with self._stepping:
            async with self._context.store.write() as db:
                await queue.add_reprocess(db, keys, by)
                await run.save(db)
            self.progress.add_reprocess(run, keys)
        self.site_backoff.lift()
        self.wake()
        self._context.announce()
        return run

    async def wait(self, run: PullRun | None = None) -> None:
        """Until `run` is over, or else the whole queue. Raises if that is not going to happen."""
        if run and run.state == "done":
            return
        if self._is_stopping or (run and run.state != "running"):
            raise TabopsError("The pull was stopped before it had finished.")
        waiter: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._waiters[waiter] = run
        self.wake()
        try:
            await waiter
        finally:
            del self._waiters[waiter]

    async def cancel(self, note: str) -> int:
        """Empty the queue and drop what is under way. Returns how many assets that was."""
        async with self._stepping:
            async with self._context.store.write() as db:
                await queue.set_running(db, self._running_keys(), False)
                cleared = await queue.clear(db, self._context.name)
            await self._drop_running()
            self.site_backoff.lift()
            await self.progress.close_all("cancelled", note)
            self._answer(list(self._waiters), note)
        return cleared

    async def stop(self, reason: str, grace: float) -> None:
        """Let the downloads under way finish, so that none is made twice."""
        self._is_stopping = True
        self._answer(list(self._waiters), reason)
        async with self._stepping:
            self._loop.cancel()
            if self._running:
                await asyncio.wait(self._running, timeout=grace)
            with suppress(TabopsError):
                await self._store_and_claim(None)
            await self._drop_running()
            await self.progress.close_all("interrupted")

    async def _work(self) -> None:
        failures = 0
        while True:
            await self._context.resources.questions_first.give_way()
            self._woken.clear()
            waiters = list(self._waiters)
            try:
                async with self._stepping:
                    next_step = await self._step(waiters)
            except Exception as error:
                failures += 1
                self._report_store_problem(str(explained(error)), waiters)
                await asyncio.sleep(min(backoff(1, failures), 10))
                continue
            failures = 0
            if self.store_problem:
                self.store_problem = None
                self._context.announce()
            with suppress(TimeoutError):
                async with asyncio.timeout(None if next_step is None else next_step - time.time()):
                    await self._woken.wait()

    async def _step(self, waiters: list[asyncio.Future[None]]) -> float | None:
        """Returns the Unix time at which there is more to do, unless woken before."""
        is_listing = self.is_listing
        gateway, obstacle = self._gateway()
        delayed = self.site_backoff.in_force(time.time())
        scope = QueueScope(self._context.name, gateway.server, list(delayed)) if gateway else None
        is_full = await self._store_and_claim((gateway, scope) if gateway and scope else None)
        await self.progress.close_answered()
        self._answer([w for w, run in self._waiters.items() if run and run.state == "done"])
        if is_full:
            return None
        async with self._context.store.read() as db:
            due = await queue.next_due(db, scope) if scope else None
            if due is None and not self._running and not self._results:
                sites = await queue.waiting_sites(db, self._context.name)
            else:
                sites = None
        if sites == []:
            await self._drained(is_listing)
            self._answer(waiters)
        elif (
            sites
            and not self._woken.is_set()
            and (obstacle or not any(map(self.site_backoff.may_recover, sites)))
        ):
            elsewhere = "Its sites have not been found at the present address. Pull again."
            self._answer(waiters, obstacle or self.site_backoff.problem or elsewhere)
        return min([*delayed.values(), *([] if due is None else [due])], default=None)

    def _gateway(self) -> tuple[Gateway | None, str | None]:
        """The gateway to pull with, or else why not."""
        name = self._context.name
        if self.is_paused:
            return None, f"Pulls of {name} are paused. Run `tabops resume {name}`."
        try:
            return self._context.gateway, None
        except InputError as error:
            return None, str(error)

    async def _store_and_claim(self, source: tuple[Gateway, QueueScope] | None) -> bool:
        """Store the finished pulls, and start more from `source`. True if no more may start."""
        results, self._results = self._results, []
        if self._gathering:
            self._gathering.cancel()
            self._gathering = None
        room = self._room(source[0]) if source else 0
        if not results and room <= 0:
            return bool(self._running)
        jobs: list[QueuedPull] = []
        try:
            async with self._context.store.write() as db:
                stored = await store_results(db, results)
                if source and room > 0:
                    delayed = list(self.site_backoff.in_force(time.time()))
                    scope = source[1]._replace(delayed_sites=delayed)
                    jobs = await queue.claim(db, scope, time.time(), room)
                for run in self.progress.runs:
                    await run.save(db)
        except BaseException as error:
            self._results[:0] = results
            if not isinstance(error, UnstorableError):
                raise
            return await self._store_and_claim(source)
        if source and jobs:
            self._start(source[0], jobs)
        self.progress.count(results, stored.unqueued)
        for result in results:
            self._context.vanished += result.is_gone
            if result.is_gone:
                self._context.digest = None
            if not result.obstacle:
                log_result(self._context, result)
        if stored.has_news:
            self._context.resources.activity.changed("changes", self._context.name)
        if results or jobs:
            self._context.announce()
        return len(jobs) >= room and bool(self._running)

    def _room(self, gateway: Gateway) -> int:
        if sum(pull.held_bytes for pull in self._running.values()) > _MOST_HELD_BYTES:
            return 0
        return gateway.environment.max_concurrency + _SPARE_PULLS - len(self._running)

    def _start(self, gateway: Gateway, jobs: list[QueuedPull]) -> None:
        ceiling = gateway.environment.max_concurrency
        downloads = self._downloads.setdefault(ceiling, asyncio.Semaphore(ceiling))
        self.progress.started([job.key for job in jobs])
        for job in jobs:
            pull = DeepPull(self._context, gateway, job, downloads)
            task = asyncio.create_task(pull.run())
            self._running[task] = pull
            task.add_done_callback(self._on_finished)

    def _on_finished(self, task: asyncio.Task[DeepResult]) -> None:
        if self._running.pop(task, None) is None or task.cancelled():
            return
        result = task.result()
        if not result.obstacle:
            self.site_backoff.lift([result.job.site_key])
        elif self.site_backoff.add(result.job.site_key, result.obstacle):
            self._context.log("warning", f"Deep pulls are waiting. {result.obstacle}")
        self._results.append(result)
        if len(self._results) >= _GATHERED_RESULTS or not self._running:
            self.wake()
        elif self._gathering is None:
            self._gathering = asyncio.get_running_loop().call_later(_GATHER_SECONDS, self.wake)

    async def _drained(self, is_listing: bool) -> None:
        self.site_backoff.lift()
        if is_listing:
            return
        if self._context.last_good_pull_at and not self._is_settled:
            async with self._context.store.write() as db:
                await environments.update(db, self._context.name, is_settled=True)
            self._is_settled = True
        await self.progress.close_all("done")

    def _running_keys(self) -> list[int]:
        under_way: list[DeepPull | DeepResult] = [*self._running.values(), *self._results]
        return [each.job.key for each in under_way]

    async def _drop_running(self) -> None:
        running, self._running = self._running, {}
        self._results.clear()
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)

    def _report_store_problem(self, problem: str, waiters: list[asyncio.Future[None]]) -> None:
        if problem != self.store_problem:
            self._context.log("error", problem)
        self.store_problem = problem
        self._answer(waiters, problem)
        self._context.announce()

    def _answer(self, waiters: list[asyncio.Future[None]], problem: str | None = None) -> None:
        for waiter in waiters:
            if waiter.done():
                continue
            if problem:
                waiter.set_exception(TabopsError(f"Deep pulls have not finished. {problem}"))
            else:
                waiter.set_result(None)
