"""One shallow pull: read the Repository or REST, then reconcile each site."""

import time
from collections.abc import Callable

from console.client.pulls import Progress
from console.config.environment import ALL_SITES
from console.kinds import KINDS
from console.pull.context import PullContext
from console.pull.runs import PullRun, RecentRate
from console.pull.shallow.compare import ServerClock
from console.pull.shallow.reconcile import Reconciler
from console.store import environments, projects, queue
from console.store.environments import StoredSite
from console.tableau.errors import RepositoryError, SiteError, TableauError
from console.tableau.records import Inventory, Site
from console.text import counted
from console.units import timestamp

_MOST_NOTES = 5


class ShallowPull:
    def __init__(self, context: PullContext, run: PullRun, on_queued: Callable[[], None]) -> None:
        self._context = context
        self._run = run
        self._on_queued = on_queued
        self._phase = "signing in"
        self._done = 0
        self._total: int | None = None
        self._pace = RecentRate()
        self._doubts: list[str] = []
        self._failures: list[TableauError] = []
        self._hidden = 0
        self._is_overruled = False
        self._keys: dict[str, int] = {}
        self._fresh: set[str] = set()
        # The sites that answered, by key.
        self.reached: list[int] = []

    @property
    def progress(self) -> Progress:
        return self._pace.progress(self._run.trigger, self._phase, self._done, self._total)

    async def pull(self) -> None:
        """Ends the run as done or incomplete. Raises if no site could be read."""
        self._gateway = self._context.gateway
        if not (self._gateway.environment.repository and await self._from_repository()):
            await self._from_rest()
        if self._failures and not self.reached:
            raise self._failures[0]
        async with self._context.store.write() as db:
            await queue.add_owed(db, self.reached)
        notes = self._run.notes
        notes += self._doubts[:_MOST_NOTES]
        if len(self._doubts) > _MOST_NOTES:
            notes.append(f"And {counted(len(self._doubts) - _MOST_NOTES, 'more problem')}.")
        if self._hidden:
            notes.append(f"Kept {counted(self._hidden, 'asset')} that the account cannot see now.")
        self._run.end("incomplete" if self._doubts else "done")

    async def _from_repository(self) -> bool:
        context = self._context
        self._enter("reading the Repository")
        asked_at, vanished = time.time(), context.vanished
        try:
            snapshot = await self._gateway.snapshot(context.digest)
        except RepositoryError as error:
            self._run.notes.append(f"Fell back to REST. {error}")
            return False
        answered_at = time.time()
        self._run.source = "repository"
        if snapshot.sites is None:
            async with context.store.read() as db:
                self._run.counts["seen"] = (await projects.counts(db, context.name)).assets
            self.reached = [site.key for site in await self._stored_sites() if not site.is_retired]
            return True
        context.digest = None
        await self._settle_sites([inventory.site for inventory in snapshot.sites])
        self._enter("comparing", sum(map(_size, snapshot.sites)))
        for inventory in snapshot.sites:
            clock = ServerClock(inventory.server_time, asked_at, answered_at)
            await self._reconcile(inventory, clock)
        if not self._doubts and not self._is_overruled and vanished == context.vanished:
            context.digest = snapshot.digest
        return True

    async def _from_rest(self) -> None:
        self._context.digest = None
        meter = self._run.meter
        sites = await self._gateway.sites(meter=meter)
        await self._settle_sites(sites)
        for site in sites:
            which = f" {site.name}" if len(sites) > 1 else ""
            self._enter(f"listing{which}")
            asked_at = time.time()
            try:
                inventory = await self._gateway.inventory(site, progress=self._listing, meter=meter)
                if not site.id:
                    raise SiteError("It could not be entered a moment ago.", "Pull again.")
            except TableauError as error:
                self._failures.append(error)
                self._run.counts["failed"] += 1
                self._doubts.append(f"Site {site.name or 'Default'}: {error}")
                continue
            self._enter(f"comparing{which}", _size(inventory))
            await self._reconcile(
                inventory, ServerClock(inventory.server_time, asked_at, time.time())
            )

    async def _settle_sites(self, sites: list[Site]) -> None:
        """Sites go by LUID, so a server that only moved keeps its assets and another gets none."""
        context, server = self._context, self._gateway.server
        stored = {site.id: site for site in await self._stored_sites()}
        found = {site.id: site for site in sites if site.id}
        live = {key: site for key, site in stored.items() if not site.is_retired}
        self._keys = {key: site.key for key, site in stored.items()}
        self._fresh = found.keys() - live.keys()
        changed = [
            site
            for key, site in found.items()
            if key not in live
            or (live[key].content_url, live[key].name, live[key].server)
            != (site.content_url, site.name, server)
        ]
        retired = [s for key, s in live.items() if key not in found and self._is_left(s, sites)]
        if not changed and not retired:
            return
        async with context.store.write() as db:
            for old in retired:
                await environments.retire_site(db, old.key, timestamp())
            for site in changed:
                self._keys[site.id] = await environments.save_site(
                    db, context.name, site.id, site.content_url, site.name, server
                )
        for old in retired:
            context.log("info", f"Site {old.name} at {old.server} has left this environment")
        context.resources.activity.changed("projects", context.name)

    def _is_left(self, stored: StoredSite, sites: list[Site]) -> bool:
        """Whether a site that was not found is no longer meant, rather than out of reach."""
        name = stored.content_url.casefold()
        namesake = next((site for site in sites if site.content_url.casefold() == name), None)
        if stored.server != self._gateway.server:
            return any(site.id for site in sites)
        if namesake:
            return bool(namesake.id)
        if ALL_SITES not in self._gateway.environment.sites:
            return True
        self._doubts.append(
            f"Site {stored.name} is no longer offered, and its assets are kept. If it is gone for "
            "good, name the other sites in `sites` for one pull."
        )
        return False

    async def _reconcile(self, inventory: Inventory, clock: ServerClock) -> None:
        site = inventory.site
        key, is_first = self._keys[site.id], site.id in self._fresh
        reconciler = Reconciler(
            self._context, self._gateway, self._run, key, inventory, clock, self._compared, is_first
        )
        await reconciler.reconcile()
        self._on_queued()
        self.reached.append(key)
        for kind, reason in inventory.refused.items():
            note = f"{KINDS[kind].plural.capitalize()} are not covered. {reason}"
            if note not in self._run.notes:
                self._run.notes.append(note)
        self._hidden += reconciler.hidden
        self._is_overruled |= reconciler.is_overruled
        self._doubts += [f"Site {site.name}: {doubt}" for doubt in reconciler.doubts]

    async def _stored_sites(self) -> list[StoredSite]:
        async with self._context.store.read() as db:
            found = await environments.all_sites(db)
        return [site for environment, site in found if environment == self._context.name]

    def _enter(self, phase: str, total: int | None = None) -> None:
        self._phase, self._done, self._total, self._pace = phase, 0, total, RecentRate()
        self._context.announce()

    def _listing(self, done: int, total: int) -> None:
        self._done, self._total = done, total
        self._context.announce()

    def _compared(self, assets: int) -> None:
        self._done += assets
        self._on_queued()
        self._context.announce()


def _size(inventory: Inventory) -> int:
    return sum(len(listing.items) for listing in inventory.assets.values())
