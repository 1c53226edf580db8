"""Makes the store's picture of one site equal to what was listed."""

import asyncio
import random
from collections.abc import Callable, Sequence

from console.pull.context import PullContext
from console.pull.runs import PullRun
from console.pull.shallow.compare import Difference, ServerClock, difference, may_be_stale
from console.store import listings, projects, queue
from console.store.listings import Known, ListingEntry
from console.store.queue import QueuePriority
from console.tableau.errors import ForbiddenError, TableauError
from console.tableau.gateway import Gateway
from console.tableau.records import Inventory, Project, ServerAsset, project_places
from console.text import counted
from console.units import timestamp

# Assets compared, and written, at a time.
_BATCH = 1000
_LOOKUPS_AT_ONCE = 8
# A listing that lacks much of a site must not turn into a request for each asset.
_MOST_FRUITLESS_LOOKUPS = 200
_MOST_LOG_LINES = 100


class Reconciler:
    def __init__(
        self,
        context: PullContext,
        gateway: Gateway,
        run: PullRun,
        site_key: int,
        inventory: Inventory,
        clock: ServerClock,
        on_batch: Callable[[int], None],
    ) -> None:
        self._context = context
        self._store = context.store
        self._gateway = gateway
        self._run = run
        self._site_key = site_key
        self._inventory = inventory
        self._site = inventory.site.content_url
        self._clock = clock
        self._on_batch = on_batch
        self._paths: dict[str, str] = {}
        self._is_first = False
        self._queued = 0
        self._lines = 0
        # Why the store may still differ from the site.
        self.doubts: list[str] = []
        self.hidden = 0
        # An answer by id has differed from the listing, so the store does too.
        self.is_overruled = False

    async def reconcile(self, *, is_first: bool) -> None:
        """With `is_first`, the store holds nothing live of the site, and no change is logged."""
        self._is_first = is_first
        inventory = self._inventory
        await self._projects()
        # In reverse, so that what an asset reads is queued before it.
        listed = {kind: listing.items for kind, listing in reversed(inventory.assets.items())}
        for kind, assets in listed.items():
            for start in range(0, len(assets), _BATCH):
                await self._listed(kind, assets[start : start + _BATCH])
        for kind, assets in listed.items():
            await self._absent(kind, assets)
        reasons = [inventory.projects.reason, *(each.reason for each in inventory.assets.values())]
        for reason in filter(None, reasons):
            self._doubt(reason)

    async def _projects(self) -> None:
        async with self._store.read() as db:
            stored = await projects.of_site(db, self._site_key)
        present = {project.id: project for project in self._inventory.projects.items}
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
        async with self._store.write() as db:
            await projects.save(db, self._site_key, changed)
            await projects.remove(db, self._site_key, gone)
        for key, project in changed.items():
            was = stored.get(key)
            self._log(f"project {was.path} is now" if was else "new project", project.path)
        for key in gone:
            self._log("deleted project", stored[key].path)
        self._context.resources.activity.changed("projects", self._context.name)
        self._context.announce()

    async def _gone_projects(self, absent: list[str]) -> set[str]:
        gone: set[str] = set()
        for asked, project_id in enumerate(random.sample(absent, len(absent))):
            if asked - len(gone) >= _MOST_FRUITLESS_LOOKUPS:
                break
            try:
                if not await self._gateway.project_exists(
                    self._site, project_id, meter=self._run.meter
                ):
                    gone.add(project_id)
            except TableauError as error:
                self._doubt(f"A missing project could not be checked. {error}")
                break
        return gone

    async def _listed(self, kind: str, assets: Sequence[ServerAsset]) -> None:
        async with self._store.read() as db:
            known = await listings.known(db, self._site_key, kind, (a.id for a in assets))
        trusted: list[ServerAsset] = []
        doubtful: list[ServerAsset] = []
        for asset in assets:
            is_doubtful = not self._is_first and may_be_stale(asset, known.get(asset.id))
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
        self._run.counts["seen"] += len(assets)
        self._on_batch(len(assets))

    async def _absent(self, kind: str, listed: Sequence[ServerAsset]) -> None:
        """An absence proves nothing: pages shift, indexes lag and permissions change."""
        async with self._store.read() as db:
            live = set(await listings.live_ids(db, self._site_key, kind))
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
            async with self._store.read() as db:
                known = await listings.known(db, self._site_key, kind, answers)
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
                answers[asset_id] = await self._gateway.asset(
                    self._site, kind, asset_id, meter=self._run.meter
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
        entries = [
            ListingEntry(
                each.listed, self._paths.get(each.listed.project_id, ""), each.needs_deep_pull
            )
            for each in found
        ]
        async with self._store.write() as db:
            keys = await listings.save(db, self._site_key, entries)
            for not_before, ids in self._by_safe_time(found).items():
                await queue.add(
                    db,
                    [keys[asset_id] for asset_id in ids],
                    QueuePriority.BACKLOG if self._is_first else QueuePriority.CHANGE,
                    not_before=not_before,
                    position=self._queued,
                )
                self._queued += len(ids)
        for each in found:
            if each.news:
                before = known.get(each.listed.id)
                self._run.counts["changed" if before and not before.is_deleted else "new"] += 1
                self._log(each.news, asset=each.listed.name)
        self._context.announce()

    def _by_safe_time(self, found: list[Difference]) -> dict[float, list[str]]:
        groups: dict[float, list[str]] = {}
        for each in found:
            if each.needs_deep_pull:
                not_before = self._clock.safe_from(each.listed.updated_at)
                groups.setdefault(not_before, []).append(each.listed.id)
        return groups

    async def _delete(self, gone: list[Known]) -> None:
        if not gone:
            return
        async with self._store.write() as db:
            deleted = await listings.mark_deleted(db, (each.key for each in gone), timestamp())
        self._run.counts["deleted"] += deleted
        for each in gone:
            self._log("deleted", asset=each.listed.name)
        self._context.announce()

    def _doubt(self, reason: str, once: str | None = None) -> None:
        if not any((once or reason) in earlier for earlier in self.doubts):
            self.doubts.append(reason)

    def _log(self, *words: str, asset: str | None = None) -> None:
        self._lines += 1
        if not self._is_first and self._lines <= _MOST_LOG_LINES:
            self._context.log("info", " ".join(words), asset)
