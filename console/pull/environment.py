"""The pulls of one environment, as a whole: steering, health and progress."""

import asyncio
import time
from contextlib import suppress
from typing import Literal

from msgspec.structs import replace

from console.client.estate import Counts
from console.client.pulls import EnvironmentState, Pull, PullProgress, Trigger
from console.errors import InputError, TabopsError
from console.pull.context import PullContext, PullResources
from console.pull.deep.workers import DeepWorkers
from console.pull.runs import PullRun
from console.pull.schedule import Schedule
from console.pull.sweep_schedule import SweepSchedule
from console.store import environments, projects
from console.store.database import StoreError
from console.store.environments import StoredEnvironment
from console.tableau.records import Health
from console.text import counted
from console.units import format_duration, parse_duration, seconds_since, unix_timestamp

Verdict = tuple[Literal["new", "ok", "warning", "stale", "failed"], str | None]

_GOOD = ("done", "incomplete")
_ANNOUNCE_SECONDS = 0.2
_STALE_PERIODS = 3
_LEAST_STALE_SECONDS = 60
_LATEST_TIME = 32_503_680_000


class EnvironmentPulls:
    def __init__(
        self, name: str, resources: PullResources, stored: StoredEnvironment, last: Pull | None
    ) -> None:
        self._has_moved = asyncio.Event()
        self._context = context = PullContext(
            name, resources, self._has_moved.set, stored.last_good_pull_at
        )
        self._settings = context.settings
        self.deep = DeepWorkers(context, stored)
        self._sweeps = SweepSchedule(context, self._may_sweep, lambda: self.deep.is_busy)
        self._schedule = Schedule(context, self.deep, last, self._sweeps.wake)
        self._announcer = asyncio.create_task(self._announce())

    @property
    def runs(self) -> list[PullRun]:
        return [*filter(None, [self._schedule.run]), *self.deep.progress.runs]

    def follow_settings(self) -> None:
        old, new = self._settings, self._context.settings
        if new == old:
            return
        self._settings = new
        self._context.digest = None
        self.deep.site_backoff.lift()
        self.deep.wake()
        has_failed = self._schedule.last and self._schedule.last.state == "failed"
        if new and (has_failed or not old or (new.url, new.sites) != (old.url, old.sites)):
            self._schedule.pull_soon()
        self._schedule.wake()
        self._sweeps.wake()

    def _may_sweep(self) -> bool:
        last = self._schedule.last
        return bool(last and last.state in _GOOD and not self.deep.is_paused)

    async def pull(self, trigger: Trigger, by: str, *, wait: bool, sweep: bool) -> Pull | None:
        """With `wait`, returns the shallow pull once the deep queue and any sweep are done too."""
        self._context.gateway.ask_again()
        self.deep.site_backoff.lift()
        ended = self._schedule.request(trigger, by)
        swept = self._sweeps.request(after=ended) if sweep else None
        if not wait:
            return None
        pull = await asyncio.shield(ended)
        if pull.state not in _GOOD:
            how = "failed" if pull.state == "failed" else f"was {pull.state}"
            raise TabopsError(f"The pull of {pull.environment} {how}. {pull.note}")
        await self.deep.wait()
        fault = await asyncio.shield(swept) if swept else None
        await self._context.resources.review(self._context.name)
        if swept is None:
            return pull
        if fault:
            raise TabopsError(f"The sweep of {pull.environment} did not finish. {fault}")
        notes = [pull.note, *await self._sweeps.notes()]
        return replace(pull, note=" ".join(filter(None, notes)) or None)

    async def reprocess(self, keys: list[int], by: str) -> PullRun:
        self._context.gateway.ask_again()
        run = await self.deep.reprocess(keys, by)
        self._context.log("info", f"{by} asked to reprocess {counted(len(keys), 'asset')}")
        return run

    async def set_paused(self, is_paused: bool, by: str) -> None:
        if is_paused == self.deep.is_paused:
            return
        async with self._context.store.write() as db:
            await environments.update(db, self._context.name, paused=is_paused)
        self.deep.is_paused = is_paused
        self.deep.wake()
        self._schedule.wake()
        self._sweeps.wake()
        if is_paused:
            await self._sweeps.interrupt(f"Paused by {by}.")
        self._context.log("info", f"{by} {'paused' if is_paused else 'resumed'} the pulls")
        self._context.announce()

    async def cancel(self, by: str) -> None:
        note = f"Cancelled by {by}."
        await self._schedule.interrupt("cancelled", note)
        await self._sweeps.interrupt(note, for_a_period=True)
        dropped = await self.deep.cancel(note)
        self._context.log("info", f"{by} cancelled the pulls, with {dropped:,} in the queue")
        self._context.announce()

    async def stop(self, reason: str, *, grace: float) -> None:
        await asyncio.gather(
            self._schedule.stop(reason), self.deep.stop(reason, grace), self._sweeps.stop(reason)
        )
        self._announcer.cancel()

    async def state(self) -> EnvironmentState:
        counts, settings = await self._counts(), self._context.settings
        session = Health()
        notes = []
        try:
            session = self._context.gateway.health()
            notes = await self._sweeps.notes()
            health, problem = self._verdict(session)
        except InputError as error:
            health, problem = self._unusable(error)
        next_at = self._schedule.next_at
        return EnvironmentState(
            name=self._context.name,
            url=settings.url if settings else "",
            production=bool(settings and settings.production),
            read_only=bool(settings and settings.read_only),
            paused=self.deep.is_paused,
            health=health,
            problem=problem,
            counts=counts,
            shallow=self._schedule.progress,
            deep=self.deep.report(counts),
            last_good_pull_at=self._context.last_good_pull_at,
            next_pull_at=None if next_at is None or self._schedule.run else _time(next_at),
            token_expires_at=session.token_expires_at,
            is_sweeping=self._sweeps.is_running,
            sweep_notes=notes,
        )

    def _unusable(self, error: InputError) -> Verdict:
        name, settings = self._context.name, self._context.resources.config.settings
        if name in settings.environments or ("environments", name) in settings.broken:
            return "failed", str(error)
        return "warning", (
            "It is no longer in config.toml, so it is not pulled. Put it back, or delete its data "
            f"with `tabops env remove {name}`."
        )

    def _verdict(self, session: Health) -> Verdict:
        name, last = self._context.name, self._schedule.last
        good_at = self._context.last_good_pull_at
        if self.deep.store_problem:
            return "failed", self.deep.store_problem
        if last and last.state == "failed":
            return "failed", last.note
        paused = f"Pulls are paused. Run `tabops resume {name}`." if self.deep.is_paused else None
        if good_at is None:
            return "new", paused
        period = parse_duration(self._context.gateway.environment.pull_period)
        allowed = max(_STALE_PERIODS * period, _LEAST_STALE_SECONDS)
        if (age := seconds_since(good_at)) > allowed + (last.duration if last else 0):
            advice = paused or f"Run `tabops pull {name}`."
            return "stale", f"The last good pull was {format_duration(age)} ago. {advice}"
        waiting = self.deep.site_backoff.problem
        warnings = (
            paused,
            waiting and f"Deep pulls are waiting. {waiting}",
            last.note if last and last.state in _GOOD else None,
            self._sweeps.problem,
            *session.warnings,
        )
        problem = " ".join(filter(None, warnings))
        return ("warning", problem) if problem else ("ok", None)

    async def _counts(self) -> Counts:
        async with self._context.store.read() as db:
            return await projects.counts(db, self._context.name)

    async def _announce(self) -> None:
        name, activity = self._context.name, self._context.resources.activity
        while True:
            await self._has_moved.wait()
            self._has_moved.clear()
            with suppress(StoreError):
                deep = self.deep.report(await self._counts())
                activity.publish(
                    PullProgress(environment=name, shallow=self._schedule.progress, deep=deep)
                )
            activity.changed("assets", name)
            activity.changed("environments", name)
            activity.changed("pulls", name)
            await asyncio.sleep(_ANNOUNCE_SECONDS)


def _time(unix: float) -> str:
    return unix_timestamp(min(max(unix, time.time()), _LATEST_TIME))
