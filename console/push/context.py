"""What every stage of a push works with."""

import asyncio
import secrets
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from console.activity import Activity
from console.client.audit import PushRecord
from console.client.pushes import PushProgress, Stage
from console.config.file import ConfigFile
from console.config.home import Home
from console.push.table.workspace import Hyper, Workspace
from console.store.database import Store
from console.tableau.gateway import Gateway, Gateways


@dataclass
class PushContext:
    home: Home
    config: ConfigFile
    store: Store
    gateways: Gateways
    activity: Activity
    # Told of each push that is refused or fails.
    on_trouble: Callable[[PushRecord], None]
    hyper: Hyper = field(default_factory=Hyper)
    # By the name of each target that is being pushed to.
    stages: dict[str, Stage] = field(default_factory=dict)
    # The names of the targets whose watched file is not there.
    missing_files: set[str] = field(default_factory=set)
    # By table: the digest of the last download that was verified, and the version that it held.
    verified_digests: dict[int, tuple[str, int]] = field(default_factory=dict)
    _locks: defaultdict[tuple[str, str], asyncio.Lock] = field(
        default_factory=lambda: defaultdict(asyncio.Lock)
    )

    @property
    def scratch(self) -> Path:
        return self.home.pushes

    def gateway(self, environment: str) -> Gateway:
        return self.gateways.get(self.config.settings.environment(environment))

    def workspace(self, name: str | None = None) -> Workspace:
        return Workspace(self.hyper, self.scratch / (name or secrets.token_hex(8)))

    def lock(self, server: str, datasource_id: str) -> asyncio.Lock:
        """Tableau runs one update at a time on a data source, whichever table it changes."""
        return self._locks[server, datasource_id]

    @asynccontextmanager
    async def turn(
        self, server: str, datasource_id: str, progress: "WriteProgress"
    ) -> AsyncIterator[None]:
        lock = self.lock(server, datasource_id)
        if lock.locked():
            progress("waiting")
        async with lock:
            yield

    @contextmanager
    def reporting(
        self, ticket: str, environment: str, target: str | None
    ) -> Iterator["WriteProgress"]:
        progress = WriteProgress(self, ticket, environment, target)
        try:
            yield progress
        finally:
            progress.finish()

    def announce(self, environment: str) -> None:
        self.activity.changed("pushes", environment)
        self.activity.changed("targets", environment)


class WriteProgress:
    """Tells clients how one push is getting on. Safe to call from any thread."""

    def __init__(
        self, context: PushContext, ticket: str, environment: str, target: str | None
    ) -> None:
        self._context = context
        self._subject = ticket, environment, target
        self._loop = asyncio.get_running_loop()
        self._is_done = False

    def __call__(self, stage: Stage, done: int = 0, total: int | None = None) -> None:
        self._loop.call_soon_threadsafe(self._publish, stage, done, total)

    def finish(self) -> None:
        self._publish("done", 0, None)
        self._is_done = True

    def _publish(self, stage: Stage, done: int, total: int | None) -> None:
        if self._is_done:
            return
        ticket, environment, target = self._subject
        if target and stage == "done":
            self._context.stages.pop(target, None)
        elif target:
            self._context.stages[target] = stage
        self._context.activity.publish(
            PushProgress(
                ticket=ticket,
                environment=environment,
                target=target,
                stage=stage,
                done=done,
                total=total,
                at=time.time(),
            )
        )
