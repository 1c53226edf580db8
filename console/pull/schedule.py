"""Decides when one environment's shallow pulls run, and runs them one at a time."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from console.client.pulls import Progress, Pull, PullState, Trigger
from console.errors import TabopsError
from console.pull.context import PullContext, backoff, explained
from console.pull.deep.workers import DeepWorkers
from console.pull.runs import PullRun
from console.pull.shallow.listing import ShallowPull
from console.store import environments, pulls
from console.store.database import StoreError
from console.text import counted
from console.units import format_duration, parse_duration, seconds_since, timestamp

_FIRST_RETRY_SECONDS = 30
_UNFINISHED = ("failed", "interrupted")


@dataclass
class _PullRequest:
    trigger: Trigger
    by: str | None = None
    ended: asyncio.Future[Pull] = field(default_factory=asyncio.Future)


class Schedule:
    def __init__(
        self, context: PullContext, deep: DeepWorkers, last: Pull | None, on_end: Callable[[], None]
    ) -> None:
        self._on_end = on_end
        self._context = context
        self._deep = deep
        self.last = last
        self.run: PullRun | None = None
        self._pull: ShallowPull | None = None
        self._pulling: asyncio.Task[None] | None = None
        self._current: _PullRequest | None = None
        # Whoever asks during a pull shares the next one, as the running one may miss their change.
        self._next: _PullRequest | None = None
        self._interruption: tuple[PullState, str] = ("interrupted", "")
        self._ended_at = time.time() - seconds_since(last.started_at) + last.duration if last else 0
        self._retry_at: float | None = 0 if last and last.state in _UNFINISHED else None
        self._failures = 0
        self._is_stopped = False
        self._woken = asyncio.Event()
        self._loop = asyncio.create_task(self._work())

    @property
    def progress(self) -> Progress | None:
        return self._pull.progress if self._pull else None

    @property
    def next_at(self) -> float | None:
        """The Unix time of the next pull that nobody asks for."""
        settings = self._context.settings
        if settings is None or self._deep.is_paused:
            return None
        due = self._ended_at + parse_duration(settings.pull_period)
        return due if self._retry_at is None else min(due, self._retry_at)

    def wake(self) -> None:
        self._woken.set()

    def pull_soon(self) -> None:
        self._retry_at = 0
        self.wake()

    def request(self, trigger: Trigger, by: str) -> asyncio.Future[Pull]:
        """Ask for a pull that begins after now."""
        if self._is_stopped:
            raise TabopsError("The engine is stopping. Try again once it has started.")
        if self._next is None:
            self._next = _PullRequest(trigger, by)
        self.wake()
        return self._next.ended

    async def stop(self, reason: str) -> None:
        self._is_stopped = True
        self.wake()
        await self.interrupt("interrupted", reason)
        await self._loop

    async def interrupt(self, state: PullState, note: str) -> None:
        self._interruption = state, note
        if request := self._next:
            self._next = None
            run = PullRun(self._context, "shallow", request.trigger, request.by)
            run.end(state, note)
            request.ended.set_result(run.record)
        if self._current and self._pulling:
            self._pulling.cancel()
            await asyncio.shield(self._current.ended)

    async def _work(self) -> None:
        while not self._is_stopped:
            self._woken.clear()
            request, self._next = self._next or self._due(), None
            if request:
                self._current = request
                request.ended.set_result(await self._carry_out(request))
                self._current = None
                continue
            due = self.next_at
            with suppress(TimeoutError):
                async with asyncio.timeout(None if due is None else due - time.time()):
                    await self._woken.wait()

    def _due(self) -> _PullRequest | None:
        due = self.next_at
        if due is None or due > time.time():
            return None
        if self.last is None:
            return _PullRequest("initial")
        if self.last.state in _UNFINISHED and self._retry_at is not None:
            return _PullRequest("resume" if self.last.state == "interrupted" else "retry")
        return _PullRequest("schedule")

    async def _carry_out(self, request: _PullRequest) -> Pull:
        context, deep = self._context, self._deep
        trigger = request.trigger if self.last else "initial"
        run = self.run = PullRun(context, "shallow", trigger, request.by)
        pull = self._pull = ShallowPull(context, run, deep.wake)
        self._retry_at = None
        deep.is_listing, deep.progress.cause = True, (trigger, request.by)
        context.announce()
        self._pulling = asyncio.create_task(self._attempt(pull, run))
        await asyncio.wait([self._pulling])
        if run.state == "running":
            run.end(*self._interruption)
        await self._record(run)
        self.last, self._ended_at = run.record, time.time()
        self.run = self._pull = self._pulling = None
        deep.is_listing = False
        deep.site_backoff.lift(pull.reached)
        deep.wake()
        self._on_end()
        self._log(self.last)
        context.announce()
        return self.last

    async def _attempt(self, pull: ShallowPull, run: PullRun) -> None:
        try:
            async with self._context.store.write() as db:
                await run.save(db)
            await pull.pull()
            self._failures = 0
        except Exception as error:
            self._fail(run, explained(error))

    def _fail(self, run: PullRun, error: TabopsError) -> None:
        run.end("failed", str(error))
        if isinstance(error, StoreError) or getattr(error, "passing", False):
            self._failures += 1
            self._retry_at = time.time() + backoff(_FIRST_RETRY_SECONDS, self._failures)

    async def _record(self, run: PullRun) -> None:
        context, now = self._context, timestamp()
        is_good = run.state in ("done", "incomplete")
        days = context.resources.config.settings.engine.history_days
        oldest = datetime.now(UTC) - timedelta(days=min(days, 36500))
        try:
            async with context.store.write() as db:
                await run.save(db)
                await pulls.prune(db, timestamp(oldest))
                if is_good:
                    await environments.update(db, context.name, last_good_pull_at=now)
        except StoreError as error:
            if is_good:
                self._fail(run, error)
            return
        if is_good:
            context.last_good_pull_at = now

    def _log(self, pull: Pull) -> None:
        title = f"Shallow pull ({pull.trigger}{f' by {pull.by}' if pull.by else ''}) {pull.state}"
        if pull.state not in ("done", "incomplete"):
            self._context.log(
                "error" if pull.state == "failed" else "info", f"{title}. {pull.note}"
            )
            return
        found = (
            f"{counted(pull.seen, 'asset')}, {pull.new:,} new, {pull.changed:,} changed, "
            f"{pull.deleted:,} deleted in {format_duration(pull.duration)}"
        )
        note = f". {pull.note}" if pull.note else ""
        self._context.log("warning" if note else "info", f"{title}: {found}{note}")
