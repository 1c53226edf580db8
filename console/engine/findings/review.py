"""Decides when a site's findings about access are worked out again."""

import asyncio
import time
from typing import NamedTuple

from console.access.facts import ASSETS, GROUP_SETS, GROUPS, MEMBERSHIPS, PROJECTS, USERS
from console.access.stored import AccessReader, SiteAccess
from console.client.events import Changed
from console.engine.findings.loading import read_inspections
from console.engine.findings.site_review import SiteReview
from console.pull.context import explained
from console.push.context import PushContext
from console.store import access_findings, environments, placements, pushed_tables, row_filters
from console.store.environments import StoredSite
from console.store.scope import coverage
from console.text import counted

_TOPICS = ("assets", "access", "pushes")
_LEAST_REST_SECONDS = 1
# Unasked reviews rest this many times as long as they work, and so leave the engine to others.
_REST_FACTOR = 20
_MOST_REST_SECONDS = 300


class _Reviewed(NamedTuple):
    # What it was worked out from.
    version: object
    notes: list[str]
    # When the users had been read, if a later reading could settle a doubt.
    users_read_at: str | None = None


class AccessReview:
    def __init__(self, context: PushContext, reader: AccessReader) -> None:
        self._context, self._reader = context, reader
        self._reviewed: dict[int, _Reviewed] = {}
        self._lock = asyncio.Lock()

    async def start(self) -> None:
        self._follower = asyncio.create_task(self._follow())

    async def stop(self) -> None:
        self._follower.cancel()
        await asyncio.wait([self._follower])

    async def catch_up(self, environment: str | None = None) -> None:
        """Make the findings match the store. A fault is logged, and is among the `gaps`."""
        async with self._lock:
            async with self._context.store.read() as db:
                sites = await environments.live_sites(db, environment)
            for name, site in sites:
                try:
                    await self._review(name, site)
                except Exception as error:
                    note = f"The findings of site {site.name} are out of date. {explained(error)}"
                    self._reviewed[site.key] = _Reviewed(None, [note])
                    self._context.activity.log("error", note, name)

    async def gaps(self, environment: str | None) -> list[str]:
        """Why a finding may be missing."""
        found = []
        for site in await self._reader.sites(environment):
            reviewed = self._reviewed.get(site.site.key)
            waiting = [f"The findings of {site.title} are still being worked out."]
            found += site.gaps() + (reviewed.notes if reviewed else waiting)
            async with self._context.store.read() as db:
                pulled = await coverage(db, [site.site.key], [], lineage=False)
            if behind := pulled.failed + pulled.queued:
                assets = counted(behind, "asset is", "assets are")
                found.append(f"In {site.title}, {assets} failed or queued, and may hide a finding.")
        return found

    async def _follow(self) -> None:
        """Pulls and sweeps ask for a review as they end. This follows all else, such as pushes."""
        rest: float = _LEAST_REST_SECONDS
        with self._context.activity.subscribe() as news:
            while True:
                await asyncio.sleep(rest)
                if any(lock.locked() for lock in self._context.writes.locks.values()):
                    continue
                began = time.monotonic()
                try:
                    await self.catch_up()
                except Exception as error:
                    self._context.activity.log("error", str(explained(error)))
                spent = time.monotonic() - began
                rest = min(max(spent * _REST_FACTOR, _LEAST_REST_SECONDS), _MOST_REST_SECONDS)
                while not any(map(_bears_on_findings, await news.take())):
                    pass

    async def _review(self, environment: str, stored: StoredSite) -> None:
        last = self._reviewed.get(stored.key, _Reviewed(None, []))
        while await read_inspections(self._context.store, stored.key):
            last = self._reviewed[stored.key] = last._replace(version=None)
        site = await self._reader.site(environment, stored)
        async with self._context.store.read() as db:
            embeds = await row_filters.embedding(db, stored.key)
        version, users_read_at = (await self._version(site), embeds), site.as_of("users")
        if version != last.version or last.users_read_at not in (None, users_read_at):
            review = SiteReview(self._context, site)
            await review.run(embeds)
            awaited = users_read_at if review.awaits_users else None
            self._reviewed[stored.key] = _Reviewed(version, review.notes, awaited)

    async def _version(self, site: SiteAccess) -> object:
        async with self._context.store.read() as db:
            tables = [
                t.id for t in await pushed_tables.every(db) if t.environment == site.environment
            ]
            pushed = await access_findings.entitlements_version(db, tables)
            listed = await placements.version(db)
        swept = site.version([USERS, GROUPS, MEMBERSHIPS, GROUP_SETS, PROJECTS, ASSETS])
        return swept, site.gaps(), listed, pushed


def _bears_on_findings(event: object) -> bool:
    return isinstance(event, Changed) and event.topic in _TOPICS
