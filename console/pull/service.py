"""Runs the pulls of every environment."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import replace
from itertools import count
from typing import Literal, TypeVar

from console.activity import Activity
from console.client.pulls import EnvironmentState, Pull, Queued, Trigger
from console.config.file import ConfigFile
from console.documents import model
from console.errors import InputError, TabopsError
from console.pull.context import PullResources
from console.pull.environment import EnvironmentPulls
from console.pull.parsers import Parsers
from console.pull.questions_first import QuestionsFirst
from console.pull.sweeps import Sweep
from console.store import environments, pulls, queue
from console.store.database import Store, StoreError
from console.tableau.gateway import Gateways

T = TypeVar("T")

# How long a stop waits for the downloads under way.
_GRACE_SECONDS = 5
_STORE_RETRY_SECONDS = 5


class PullService:
    def __init__(
        self,
        config: ConfigFile,
        store: Store,
        gateways: Gateways,
        activity: Activity,
        sweeps: Sequence[Sweep],
        review: Callable[[str], Awaitable[None]],
    ) -> None:
        self.parsers = parsers = Parsers(config.settings.engine.parse_workers)
        self.questions_first = QuestionsFirst()
        self._resources = PullResources(
            *(config, store, gateways, activity, parsers, count(1)),
            *(self.questions_first, sweeps, review),
        )
        self._environments: dict[str, EnvironmentPulls] = {}
        self._opening = asyncio.Lock()
        self._settings_changed = asyncio.Event()

    async def start(self) -> None:
        """Recover from the last stop, and follow `config.on_change` from here on."""
        async with self._resources.store.write() as db:
            await pulls.interrupt_running(db)
            await queue.recover(db, model.INSPECTOR_VERSION)
            stored = await environments.names(db)
            self._resources = replace(self._resources, pull_ids=count(await pulls.next_id(db)))
        await self._open(stored)
        self._resources.config.on_change(self._settings_changed.set)
        self._follower = asyncio.create_task(self._follow_settings())

    async def stop(self) -> None:
        self._follower.cancel()
        reason = "The engine stopped. Pulls resume when it starts again."
        await asyncio.gather(
            *(each.stop(reason, grace=_GRACE_SECONDS) for each in self._environments.values())
        )
        await self._resources.parsers.close()

    async def states(self) -> list[EnvironmentState]:
        """In the order of config.toml, then those that only the store knows."""
        known = await self._known()
        order = dict.fromkeys([*self._resources.config.settings.environments, *known])
        return [await known[name].state() for name in order if name in known]

    async def forget(self, environment: str) -> None:
        """Stop pulling an environment that was removed, and delete what was pulled from it."""
        async with self._opening:
            running = self._environments.pop(environment, None)
            if running:
                await running.stop("The environment was removed.", grace=0)
            is_gone = False
            while not is_gone:
                async with self._resources.store.write() as db:
                    is_gone = await environments.forget_some(db, environment)
        for topic in ("environments", "projects", "assets", "pulls", "changes", "access"):
            self._resources.activity.changed(topic, environment)

    def require(self, environment: str) -> None:
        """Raises `InputError` unless the settings or the store have it."""
        if environment not in self._environments:
            self._resources.config.settings.environment(environment)

    async def pull(
        self, environment: str | None, by: str, *, wait: bool, sweep: bool = False
    ) -> list[Pull]:
        """Force on Demand, or Refresh for all. The reply is empty unless it has waited."""
        settings = self._resources.config.settings
        if environment is not None:
            settings.environment(environment)
        elif not settings.environments:
            raise InputError("There is no environment to pull. Add one with `tabops env add`.")
        known = await self._known()
        trigger: Trigger = "refresh" if environment is None else "force"
        ended = await _all_of(
            known[name].pull(trigger, by, wait=wait, sweep=sweep)
            for name in (settings.environments if environment is None else [environment])
        )
        return [pull for pull in ended if pull]

    async def reprocess(self, keys: dict[str, list[int]], by: str, *, wait: bool) -> Queued:
        """`keys` are those of live assets, by environment."""
        known = await self._known()
        for name in keys:
            self._resources.config.settings.environment(name)
        runs = {name: await known[name].reprocess(keys[name], by) for name in keys}
        queued = sum(map(len, keys.values()))
        if not wait:
            return Queued(queued=queued)
        await _all_of(known[name].deep.wait(run) for name, run in runs.items())
        return Queued(queued=queued, failed=sum(run.counts["failed"] for run in runs.values()))

    async def steer(
        self, action: Literal["pause", "resume", "cancel"], environment: str | None, by: str
    ) -> None:
        known = await self._known()
        if environment is not None:
            self.require(environment)
        for each in known.values() if environment is None else [known[environment]]:
            await (
                each.cancel(by) if action == "cancel" else each.set_paused(action == "pause", by)
            )

    async def history(self, environment: str | None, limit: int | None) -> list[Pull]:
        """The store's records, with the figures of running pulls as they are now."""
        if environment is not None:
            self.require(environment)
        chosen = (each for name, each in self._environments.items() if environment in (None, name))
        running = [run for each in chosen for run in each.runs]
        async with self._resources.store.read() as db:
            stored = await pulls.newest_first(db, environment, limit)
        found = {pull.id: pull for pull in stored} | {run.id: run.record for run in running}
        return [found[pull_id] for pull_id in sorted(found, reverse=True)][:limit]

    async def _known(self) -> dict[str, EnvironmentPulls]:
        """Every environment, in step with the settings as they are now."""
        if self._resources.config.settings.environments.keys() - self._environments.keys():
            await self._open([])
        for each in self._environments.values():
            each.follow_settings()
        return dict(self._environments)

    async def _open(self, stored: list[str]) -> None:
        async with self._opening:
            for name in [*self._resources.config.settings.environments, *stored]:
                if name not in self._environments:
                    async with self._resources.store.write() as db:
                        state = await environments.ensure(db, name)
                        last = await pulls.last_shallow(db, name)
                    self._environments[name] = EnvironmentPulls(name, self._resources, state, last)

    async def _follow_settings(self) -> None:
        while True:
            await self._settings_changed.wait()
            self._settings_changed.clear()
            try:
                await self._known()
            except StoreError as error:
                self._resources.activity.log("error", str(error))
                await asyncio.sleep(_STORE_RETRY_SECONDS)
                self._settings_changed.set()


async def _all_of(work: Iterable[Awaitable[T]]) -> list[T]:
    """Waits for every environment, whatever becomes of the others."""
    results = await asyncio.gather(*work, return_exceptions=True)
    errors = [result for result in results if isinstance(result, BaseException)]
    if len(errors) > 1 and all(isinstance(error, TabopsError) for error in errors):
        raise TabopsError("\n".join(map(str, errors)))
    if errors:
        raise errors[0]
    return [result for result in results if not isinstance(result, BaseException)]
