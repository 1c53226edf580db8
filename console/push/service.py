"""Runs pushes, and the targets that push unattended."""

import asyncio
import shutil
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

from console.activity import Activity, logger
from console.client.admin import TargetHealth
from console.client.audit import PushRecord
from console.client.protocol import Caller
from console.client.pushes import Preview
from console.client.targets import TargetState
from console.config.file import ConfigFile
from console.config.home import Home
from console.errors import TabopsError
from console.push.context import PushContext
from console.push.publish.publication import Publication
from console.push.request import CheckedRequest
from console.push.runner import Runner
from console.push.targets import health, webhook
from console.push.targets.schedule import TargetSchedule
from console.store import assets
from console.store.database import Store
from console.tableau.gateway import Gateways

_HOUSEKEEPING_SECONDS = 15


class PushService:
    def __init__(
        self, home: Home, config: ConfigFile, store: Store, gateways: Gateways, activity: Activity
    ) -> None:
        self.context = PushContext(home, config, store, gateways, activity, self._call_webhook)
        self.hyper = self.context.hyper
        self.runner = Runner(self.context)
        self._tasks: dict[object, asyncio.Task[None]] = {}

    async def start(self) -> None:
        """Settle what the last stop left open, and follow `config.on_change` from here on."""
        needed = {state.folder for _, state in await self.runner.sender.open_pushes()}
        self.context.scratch.mkdir(mode=0o700, exist_ok=True)
        for path in self.context.scratch.iterdir():
            if path.name not in needed:
                shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink()
        self.context.config.on_change(self._follow_settings)
        self._spawn("housekeeping", self._keep_house())

    async def stop(self) -> None:
        tasks = list(self._tasks.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self.runner.expire_previews(everything=True)
        await self.hyper.close()

    async def states(self) -> list[TargetState]:
        targets = self.context.config.settings.targets
        return [await health.target_state(self.context, *each) for each in targets.items()]

    async def health(self) -> list[TargetHealth]:
        return [
            TargetHealth(
                name=state.name,
                environment=state.environment,
                last_good_push_at=state.last_good_push_at,
                problem=state.problem,
            )
            for state in await self.states()
        ]

    async def datasources_of(self, environment: str) -> list[tuple[str, str]]:
        """The site and LUID (or name, until a pull finds it) of each target's data source."""
        places = []
        for target in self.context.config.settings.targets.values():
            if target.environment != environment:
                continue
            async with self.context.store.read() as db:
                found = await assets.find_datasources(
                    db, environment, target.datasource, target.site
                )
            found = [asset for asset in found if target.project in (None, asset.project)]
            site = (
                self.context.gateway(environment).default_site
                if target.site is None
                else target.site
            )
            places += [(asset.site, asset.id) for asset in found] or [(site, target.datasource)]
        return list(dict.fromkeys(places))

    async def preview_publication(
        self, caller: Caller, publication: Publication, ticket: str = ""
    ) -> Preview:
        request = CheckedRequest(
            kind="publish",
            by=caller.name,
            name=publication.target_name,
            target=publication.target,
            publication=publication,
        )
        try:
            return await self.runner.preview(request, ticket)
        except BaseException:
            publication.discard()
            raise

    def _spawn(self, key: object, work: Coroutine[Any, Any, None]) -> None:
        """Run `work` in the background, unless the work of that key is still running."""
        if key in self._tasks:
            work.close()
            return

        def forget(task: asyncio.Task[None]) -> None:
            del self._tasks[key]
            if not task.cancelled() and (error := task.exception()):
                logger.error("Background work for pushes failed", exc_info=error)

        self._tasks[key] = asyncio.create_task(work)
        self._tasks[key].add_done_callback(forget)

    def _follow_settings(self) -> None:
        for name in self.context.config.settings.targets:
            self._spawn(("target", name), TargetSchedule(self.context, self.runner, name).run())
        if self.context.config.settings.targets:
            self._spawn("warm", self.hyper.run(lambda connection: None))

    async def _keep_house(self) -> None:
        while True:
            # This also brings back whatever has ended in an error, such as a full disk.
            self._follow_settings()
            with suppress(TabopsError):
                for record, state in await self.runner.sender.open_pushes():
                    place = state.table.server, state.table.datasource_id
                    if not self.context.lock(*place).locked():
                        self._spawn(place, self._settle(record, *place))
                await self.runner.expire_previews()
            await asyncio.sleep(_HOUSEKEEPING_SECONDS)

    async def _settle(self, record: PushRecord, server: str, datasource_id: str) -> None:
        async with self.context.lock(server, datasource_id):
            with (
                suppress(TabopsError),
                self.context.reporting("", record.environment, record.target) as progress,
            ):
                await self.runner.sender.settle(server, datasource_id, progress)

    def _call_webhook(self, record: PushRecord) -> None:
        target = self.context.config.settings.targets.get(record.target or "")
        if record.target and target and target.webhook:
            notice = webhook.notify(
                self.context,
                record.target,
                target,
                "refused" if record.state == "refused" else "failed",
                health.trouble(record),
                record.id,
            )
            self._spawn((record.id, record.state), notice)
