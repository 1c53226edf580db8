"""Makes the store's picture of one site equal to what was listed."""

import asyncio
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from console.pull.context import PullContext
from console.pull.runs import PullRun
from console.pull.shallow.compare import ServerClock, difference, may_be_stale
from console.pull.shallow.only_refreshed import sparing_refreshed
from console.store import asset_events, listings, projects, queue
from console.store.database import Connection
from console.store.listings import Difference, Known
from console.store.queue import QueuePriority
from console.tableau.errors import ForbiddenError, TableauError
from console.tableau.gateway import Gateway
from console.tableau.records import Inventory, Priority, Project, ServerAsset, project_places
from console.text import counted
from console.units import timestamp

# Assets compared, and written, at a time.
_BATCH = 1000
_LOOKUPS_AT_ONCE = 8
# A listing that lacks much of a site must not turn into a request for each asset.
_MOST_FRUITLESS_LOOKUPS = 200
_MOST_LOG_LINES = 100


@dataclass
class Reconciler:
    context: PullContext
    gateway: Gateway
    run: PullRun
    site_key: int
    inventory: Inventory
    clock: ServerClock
    on_batch: Callable[[int], None]
    # The store holds nothing live of the site, so no change is logged.
    is_first: bool
    # Why the store may still differ from the site.
    doubts: list[str] = field(default_factory=list)
    hidden: int = 0
    # An answer by id has differed from the listing, so the store does too.
    is_overruled: bool = False
    _paths: dict[str, str] = field(default_factory=dict)
    _queued: int = 0
    _lines: int = 0

    async def reconcile(self) -> None:
        inventory = self.inventory
        await self._projects()
        # In reverse, so that what an asset reads is queued before it.
        listed = {kind: listing.items for kind, listing in reversed(inventory.assets.items())}
        for kind, assets in listed.items():
            for start in range(0, len(assets), _BATCH):
                await self._listed(kind, assets[start : start + _BATCH])
        for kind, assets in listed.items():
            await self._absent(kind, assets)
        async with self.context.store.write() as db:
            await listings.save_refusals(db, self.site_key, inventory.refused)
        reasons = [inventory.projects.reason, *(each.reason for each in inventory.assets.values())]
        for reason in filter(None, reasons):
            self._doubt(reason)

    async def _projects(self) -> None:
        async with self.context.store.read() as db:
            stored = await projects.of_site(db, self.site_key)
        present = {project.id: project for project in self.inventory.projects.items}
        absent = [project_id for project_id in stored if project_id not in present]
        gone = await self._gone_projects(absent)
        for project_id in set(absent) - gone:
            self.is_overruled = True
            kept = stored[project_id]
            present[project_id] = Project(project_id, kept.name, kept.parent_id)
        placed = project_places(present.values())
        self._paths = {project_id: project.path for project_id, project in placed.items()}
        changed = {key: project for key, project in placed.items() if stored.get(key) != project}
        if not changed and not gone:
            return
        async with self.context.store.write() as db:
            await projects.save(db, self.site_key, changed)
            await projects.remove(db, self.site_key, gone)
        for key, project in changed.items():
            was = stored.get(key)
            self._log(f"project {was.path} is now" if was else "new project", project.path)
        for key in gone:
            self._log("deleted project", stored[key].path)
        self.context.resources.activity.changed("projects", self.context.name)
        self.context.announce()

    async def _gone_projects(self, absent: list[str]) -> set[str]:
        site = self.inventory.site.content_url
        gone: set[str] = set()
        for asked, project_id in enumerate(random.sample(absent, len(absent))):
            if asked - len(gone) >= _MOST_FRUITLESS_LOOKUPS:
                break
            try:
                if not await self.gateway.project_exists(site, project_id, meter=self.run.meter):
                    gone.add(project_id)
            except TableauError as error:
                self._doubt(f"A missing project could not be checked. {error}")
                break
        return gone

    async def _listed(self, kind: str, assets: Sequence[ServerAsset]) -> None:
        async with self.context.store.read() as db:
            known = await listings.known(db, self.site_key, kind, (a.id for a in assets))
        trusted: list[ServerAsset] = []
        doubtful: list[ServerAsset] = []
        for asset in assets:
            is_doubtful = not self.is_first and may_be_stale(asset, known.get(asset.id))
            (doubtful if is_doubtful else trusted).append(asset)
        for start in range(0, len(doubtful), _LOOKUPS_AT_ONCE):
            some = doubtful[start : start + _LOOKUPS_AT_ONCE]
            answers = await self._look_up(kind, [asset.id for asset in some])
            for asset in some:
                truth = answers.get(asset.id)
                agrees = truth is not None and truth.updated_at == asset.updated_at
                self.is_overruled |= not agrees
                if truth:
                    trusted.append(asset if agrees else truth)
        await self._apply(trusted, known)
        self.run.counts["seen"] += len(assets)
        self.on_batch(len(assets))

    async def _absent(self, kind: str, listed: Sequence[ServerAsset]) -> None:
        """An absence proves nothing: pages shift, indexes lag and permissions change."""
        async with self.context.store.read() as db:
            live = set(await listings.live_ids(db, self.site_key, kind))
        live.difference_update(asset.id for asset in listed)
        # The order is random, so that the limit on look-ups leaves no asset unchecked for ever.
        absent = random.sample(list(live), len(live))
        fruitless = 0
        for start in range(0, len(absent), _LOOKUPS_AT_ONCE):
            if fruitless >= _MOST_FRUITLESS_LOOKUPS:
                self._doubt(f"{counted(len(absent) - start, 'unlisted ' + kind)} went unchecked.")
                return
            ids = absent[start : start + _LOOKUPS_AT_ONCE]
            hidden_before = self.hidden
            answers = await self._look_up(kind, ids)
            if not answers and self.hidden == hidden_before:
                return
            async with self.context.store.read() as db:
                known = await listings.known(db, self.site_key, kind, answers)
            gone = [known[asset_id] for asset_id, asset in answers.items() if asset is None]
            await self._apply([asset for asset in answers.values() if asset], known)
            await self._delete(gone)
            fruitless += len(ids) - len(gone)
            self.is_overruled |= len(gone) < len(ids)

    async def _look_up(self, kind: str, ids: list[str]) -> dict[str, ServerAsset | None]:
        """Ask by id. None means that Tableau says it is gone. An unanswered id is left out."""
        answers: dict[str, ServerAsset | None] = {}

        async def ask(asset_id: str) -> None:
            try:
                answers[asset_id] = await self.gateway.asset(
                    self.inventory.site.content_url, kind, asset_id, meter=self.run.meter
                )
            except ForbiddenError:
                self.hidden += 1
            except TableauError as error:
                self._doubt(f"A {kind} could not be checked by id. {error}", once="by id")

        await asyncio.gather(*map(ask, ids))
        return answers

    async def _apply(self, assets: Sequence[ServerAsset], known: dict[str, Known]) -> None:
        found = [each for asset in assets if (each := difference(asset, known.get(asset.id)))]
        if not found:
            return
        channel = self.gateway.channel(
            self.inventory.site.content_url, self.run.meter, Priority.SHALLOW
        )
        found = await sparing_refreshed(self.context.store, channel, found, known)
        async with self.context.store.write() as db:
            keys, has_news = await self._save(db, found, known)
            for not_before, ids in self._by_safe_time(found).items():
                await queue.add(
                    db,
                    [keys[asset_id] for asset_id in ids],
                    QueuePriority.BACKLOG if self.is_first else QueuePriority.CHANGE,
                    not_before=not_before,
                    position=self._queued,
                )
                self._queued += len(ids)
        if has_news:
            self._announce_feed()
        for each in found:
            if each.news:
                before = known.get(each.listed.id)
                self.run.counts["changed" if before and not before.is_deleted else "new"] += 1
                self._log(each.news, asset=each.listed.name)
        self.context.announce()

    async def _save(
        self, db: Connection, found: list[Difference], known: dict[str, Known]
    ) -> tuple[dict[str, int], bool]:
        """The keys by LUID, and whether the feed has grown."""
        if self.is_first:
            return await listings.save(db, self.site_key, found, self._paths), False
        now = timestamp()
        has_news = await asset_events.record_differences(db, found, known, self._paths, now)
        keys = await listings.save(db, self.site_key, found, self._paths)
        if new := [key for asset_id, key in keys.items() if asset_id not in known]:
            has_news |= await asset_events.record_returns(db, new, now)
        return keys, has_news

    def _announce_feed(self) -> None:
        self.context.resources.activity.changed("changes", self.context.name)

    def _by_safe_time(self, found: list[Difference]) -> dict[float, list[str]]:
        groups: dict[float, list[str]] = {}
        for each in found:
            if each.needs_deep_pull:
                not_before = self.clock.safe_from(each.listed.updated_at)
                groups.setdefault(not_before, []).append(each.listed.id)
        return groups

    async def _delete(self, gone: list[Known]) -> None:
        if not gone:
            return
        async with self.context.store.write() as db:
            deleted = await asset_events.delete(db, [each.key for each in gone], timestamp())
        self._announce_feed()
        self.run.counts["deleted"] += deleted
        for each in gone:
            self._log("deleted", asset=each.listed.name)
        self.context.announce()

    def _doubt(self, reason: str, once: str | None = None) -> None:
        if not any((once or reason) in earlier for earlier in self.doubts):
            self.doubts.append(reason)

    def _log(self, *words: str, asset: str | None = None) -> None:
        self._lines += 1
        if not self.is_first and self._lines <= _MOST_LOG_LINES:
            self.context.log("info", " ".join(words), asset)
