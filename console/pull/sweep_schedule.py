"""Decides when one environment's sweeps run, and runs them one at a time behind all else."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from console.client.pulls import Pull
from console.errors import TabopsError
from console.pull.context import PullContext, explained
from console.pull.sweeps import PassBasis, Sweep, SweepRun
from console.store import environments, sweeps
from console.store.environments import StoredSite
from console.store.sweeps import SweepPass
from console.tableau.errors import ThrottledError
from console.tableau.pace import scaled
from console.tableau.records import Priority
from console.units import parse_duration

_FIRST_RETRY_SECONDS = 60
_BUSY_CHECK_SECONDS = 0.2
# Where pulls never rest, a sweep stops waiting for them and takes what room they leave.
_PATIENCE_SECONDS = 3600
_LIMIT_CHECK_SECONDS = 600
# A sweep that has failed this often in a row is a warning in the environment's health.
_FAILURES_BEFORE_WARNING = 6


class _Setback(NamedTuple):
    error: TabopsError
    failures: int
    retry_at: float


class SweepSchedule:
    def __init__(
        self, context: PullContext, may_run: Callable[[], bool], is_busy: Callable[[], bool]
    ) -> None:
        """A sweep that nobody asked for starts if it `may_run`, and waits while pulls are busy."""
        self._context = context
        self._may_run = may_run
        self._is_busy = is_busy
        self.is_running = True
        self._asked_at = 0.0
        self._cancelled_at = 0.0
        self._askers: list[asyncio.Future[TabopsError | None]] = []
        self._setbacks: dict[tuple[int, str], _Setback] = {}
        self._bases: dict[tuple[int, str], PassBasis | None] = {}
        self._woken = asyncio.Event()
        self._loop = asyncio.create_task(self._work())

    @property
    def problem(self) -> str | None:
        lasting = (s for s in self._setbacks.values() if s.failures >= _FAILURES_BEFORE_WARNING)
        return next((f"Sweeps keep failing. {setback.error}" for setback in lasting), None)

    def wake(self) -> None:
        self.is_running = True
        self._woken.set()

    def request(self, after: asyncio.Future[Pull]) -> asyncio.Future[TabopsError | None]:
        """Ask for passes once a pull has found the sites. The result is what stopped one."""
        asker: asyncio.Future[TabopsError | None] = asyncio.get_running_loop().create_future()
        asked_at = time.time()

        def ask(_: object) -> None:
            if self._loop.done() or after.result().state not in ("done", "incomplete"):
                asker.set_result(TabopsError("It was stopped before it began."))
                return
            self._asked_at = max(self._asked_at, asked_at)
            self._askers.append(asker)
            self.wake()

        after.add_done_callback(ask)
        return asker

    async def interrupt(self, note: str, *, for_a_period: bool = False) -> None:
        """What was read is kept, and an unfinished pass goes on from there."""
        await self.stop(note)
        if for_a_period:
            self._cancelled_at = time.time()
        if self._loop.done():
            self._loop = asyncio.create_task(self._work())

    async def stop(self, note: str) -> None:
        self._loop.cancel()
        self._asked_at = 0
        self._answer(self._askers, TabopsError(note))
        await asyncio.wait([self._loop])

    async def notes(self) -> list[str]:
        """What the sweeps could not read, and why."""
        found = []
        names = [sweep.name for sweep in self._context.resources.sweeps]
        for site in await self._sites():
            async with self._context.store.read() as db:
                ended = await sweeps.all_last_ended(db, site.key, names)
            for name in names:
                setback, last = self._setbacks.get((site.key, name)), ended.get(name)
                title = f"The sweep of {name} on site {site.name}"
                if setback:
                    found.append(f"{title} has not finished. {setback.error}")
                elif last and last.note:
                    how = "was refused" if last.state == "refused" else "is incomplete"
                    found.append(" ".join([f"{title} {how}.", *last.note.splitlines()]))
        return found

    async def _work(self) -> None:
        while True:
            self._woken.clear()
            askers, fault = list(self._askers), None
            if askers:
                self._setbacks = {k: s._replace(retry_at=0) for k, s in self._setbacks.items()}
            try:
                next_at = await self._round() if askers or self._may_run() else None
            except Exception as error:
                fault, next_at = explained(error), time.time() + _FIRST_RETRY_SECONDS
            # A pass that only waits for the next hour's requests has not failed.
            faults = (setback.error for setback in self._setbacks.values() if setback.failures)
            self._answer(askers, fault or next(faults, None))
            self.is_running = self._woken.is_set()
            with suppress(TimeoutError):
                async with asyncio.timeout(None if next_at is None else next_at - time.time()):
                    await self._woken.wait()

    def _answer(
        self, askers: list[asyncio.Future[TabopsError | None]], fault: TabopsError | None
    ) -> None:
        for asker in list(askers):
            self._askers.remove(asker)
            asker.set_result(fault)

    async def _round(self) -> float | None:
        """Make every pass that is due, and return the Unix time of the next."""
        asked_at, sites, times = self._asked_at, await self._sites(), []
        keys = {site.key for site in sites}
        self._setbacks = {key: each for key, each in self._setbacks.items() if key[0] in keys}
        for site in sites:
            for sweep in self._context.resources.sweeps:
                if await self._due_at(site, sweep, asked_at) <= time.time():
                    await self._attempt(site, sweep)
                    # A pass that was only finished now began before it was asked for.
                    if asked_at and not await self._due_at(site, sweep, asked_at):
                        await self._attempt(site, sweep)
                times.append(await self._due_at(site, sweep, asked_at))
        await self._context.resources.review(self._context.name)
        return min(times, default=None)

    async def _due_at(self, site: StoredSite, sweep: Sweep, asked_at: float) -> float:
        """The Unix time, which is 0 for a pass that was asked for."""
        async with self._context.store.read() as db:
            last = await sweeps.latest(db, site.key, sweep.name)
        period, setback = self._period(sweep), self._setbacks.get((site.key, sweep.name))
        if setback:
            return setback.retry_at and max(setback.retry_at, self._cancelled_at + period)
        if asked_at and not (last and last.began_since(asked_at)):
            return 0
        return max(_next_pass_at(last, period), self._cancelled_at + period)

    async def _attempt(self, site: StoredSite, sweep: Sweep) -> None:
        context, key = self._context, (site.key, sweep.name)
        self.is_running = True
        run = SweepRun(
            *(context.name, site, context.gateway, context.store, context.resources.activity),
            *(Priority.SWEEP, partial(self._give_way, site, time.time() + _PATIENCE_SECONDS)),
            basis=self._bases.pop(key, None),
        )
        try:
            await run.carry_out(sweep, resume=True)
        except Exception as error:
            self._setbacks[key] = setback = self._setback(key, sweep, explained(error))
            context.log("warning", f"The sweep of {sweep.name} is put off. {setback.error}")
            return
        self._setbacks.pop(key, None)
        self._bases[key] = run.basis
        days = context.resources.config.settings.engine.history_days
        async with context.store.write() as db:
            await sweeps.thin_out(db, site.key, sweep.name, time.time() - days * 86400)

    def _setback(self, key: tuple[int, str], sweep: Sweep, error: TabopsError) -> _Setback:
        if isinstance(error, ThrottledError) and error.retry_after:
            return _Setback(error, 0, time.time() + max(error.retry_after, 1))
        failures = self._setbacks[key].failures + 1 if key in self._setbacks else 1
        wait = scaled(_FIRST_RETRY_SECONDS * 2.0 ** min(failures - 1, 16))
        return _Setback(error, failures, time.time() + min(wait, self._period(sweep)))

    async def _give_way(self, site: StoredSite, until: float) -> None:
        await self._context.resources.questions_first.give_way()
        while self._is_busy() and not self._askers and time.time() < until:
            await asyncio.sleep(_BUSY_CHECK_SECONDS)
        if limit := await self._context.gateway.reached_limit(site.content_url):
            error = ThrottledError(
                f"The account has sent {limit:,} requests to this site within an hour, and the "
                "rest of Tableau Cloud's allowance is kept for pulls and pushes.",
                "The sweep goes on by itself; sweep_hourly_limit sets that number.",
            )
            error.retry_after = _LIMIT_CHECK_SECONDS
            raise error

    def _period(self, sweep: Sweep) -> float:
        return parse_duration(getattr(self._context.gateway.environment, sweep.period))

    async def _sites(self) -> list[StoredSite]:
        context = self._context
        if context.settings is None:
            return []
        async with context.store.read() as db:
            found = await environments.live_sites(db, context.name)
        return [site for _, site in found if site.server == context.gateway.server]


def _next_pass_at(last: SweepPass | None, period: float) -> float:
    if last is None or last.ended_at is None or not last.began_since(0):
        return time.time() - 1
    # A pass that takes longer than its period still leaves the server some rest.
    return max(last.started_at + period, last.ended_at + period / 4)
