"""The engine's parts, wired together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field

from console.access.people import PeopleReader
from console.access.stored import AccessReader
from console.activity import Activity
from console.config.file import ConfigFile
from console.config.home import Home
from console.engine.batches import open_batches
from console.engine.findings.review import AccessReview
from console.engine.insight.indexes import Indexes
from console.engine.sweeps import SWEEPS
from console.engine.today.sources import open_today
from console.engine.today.watcher import Today
from console.engine.uploads import Uploads
from console.pull.service import PullService
from console.push.context import PushContext
from console.push.service import PushService
from console.rehearsal import operation as rehearsal
from console.store.database import Store
from console.tableau.gateway import Gateways
from console.units import timestamp
from console.writes.actions import BatchContext
from console.writes.service import WriteService
from console.writes.steps import Writes

_HOUSEKEEPING_SECONDS = 1


@dataclass
class Engine:
    home: Home
    config: ConfigFile
    store: Store
    activity: Activity
    gateways: Gateways
    uploads: Uploads
    pulls: PullService
    writes: Writes
    pushes: PushService
    people: PeopleReader
    access: AccessReader
    review: AccessReview
    batches: BatchContext
    indexes: Indexes
    today: Today
    started_at: str = field(default_factory=timestamp)
    stop_requested: asyncio.Event = field(default_factory=asyncio.Event)


@asynccontextmanager
async def open_engine(home: Home, config: ConfigFile) -> AsyncIterator[Engine]:
    async with AsyncExitStack() as stack:
        store = await stack.enter_async_context(Store.open(home.store))
        activity, gateways = Activity(), Gateways()
        stack.push_async_callback(gateways.close)
        people = PeopleReader(config, store, gateways, activity)
        writes = Writes(config, store, activity)
        pushes = PushService(PushContext(home, config, store, gateways, activity, writes, people))
        writes.journal.kinds |= pushes.write_kinds | rehearsal.write_kinds(pushes.context)
        access = AccessReader(store)
        batches = open_batches(pushes, access)
        review = AccessReview(pushes.context, access)
        pulls = PullService(config, store, gateways, activity, SWEEPS, review.catch_up)
        indexes = Indexes(store)
        today = open_today(pulls, pushes, review)
        for service in (indexes, pulls, pushes, review, WriteService(writes), today):
            await service.start()
            stack.push_async_callback(service.stop)
        engine = Engine(
            home,
            config,
            store,
            activity,
            gateways,
            Uploads(home.uploads),
            pulls,
            writes,
            pushes,
            people,
            access,
            review,
            batches,
            indexes,
            today,
        )
        stack.callback(engine.uploads.clear)
        config.on_change(lambda: _announce_settings(engine))
        _announce_settings(engine)
        stack.callback(asyncio.create_task(_keep_house(engine)).cancel)
        yield engine


def _announce_settings(engine: Engine) -> None:
    for problem in engine.config.problems:
        engine.activity.log("error", problem)
    engine.activity.changed("environments")
    engine.activity.changed("targets")


async def _keep_house(engine: Engine) -> None:
    while True:
        await asyncio.sleep(_HOUSEKEEPING_SECONDS)
        engine.config.refresh()
        engine.uploads.expire()
