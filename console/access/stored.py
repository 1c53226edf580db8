"""Reads what the sweeps stored of a site, now or at an earlier time, ready for the evaluator."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from msgspec.structs import replace

from console.access.audience import Audience, Directory
from console.access.content import UNSWEPT, Content, Item, ProjectTree
from console.access.facts import ASSETS, GROUP_SETS, GROUPS, MEMBERSHIPS, PROJECTS, USERS
from console.store import environments, facts, placements, sweeps
from console.store.database import Connection, Store
from console.store.environments import StoredSite
from console.store.facts import FactKind
from console.store.placements import Placement
from console.store.sweeps import SweepPass
from console.tableau.permissions import AssetRules
from console.units import format_duration, unix_timestamp

T = TypeVar("T")

_SWEEPS = ("users", "groups", "permissions")


class AccessReader:
    """Keeps what it has read for as long as the store holds the same."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._kept: dict[object, tuple[object, Any]] = {}
        self._locks: defaultdict[object, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def sites(self, environment: str | None, at: float | None = None) -> list["SiteAccess"]:
        async with self.store.read() as db:
            found = await environments.live_sites(db, environment)
        return [await self.site(name, site, at) for name, site in found]

    async def site(
        self, environment: str, site: StoredSite, at: float | None = None
    ) -> "SiteAccess":
        """`at` is a Unix time."""
        async with self.store.read() as db:
            passes = {name: await sweeps.last_ended(db, site.key, name, at) for name in _SWEEPS}
            # A first pass can take hours, and what it has stored so far is of use.
            if at is None and not passes["permissions"]:
                passes["permissions"] = await sweeps.latest(db, site.key, "permissions")
            versions = await facts.changed_at(db, site.key)
        return SiteAccess(self, environment, site, at, passes, versions)

    async def kept(self, key: object, version: object, make: Callable[[], Awaitable[T]]) -> T:
        """What `make` gave for this key, unless that was for another version."""
        async with self._locks[key]:
            if key not in self._kept or self._kept[key][0] != version:
                self._kept.pop(key, None)
                self._kept[key] = version, await make()
            value: T = self._kept[key][1]
            return value


@dataclass
class SiteAccess:
    reader: AccessReader
    environment: str
    site: StoredSite
    at: float | None
    passes: dict[str, SweepPass | None]
    _versions: dict[str, float]

    def as_of(self, *names: str) -> str | None:
        """When the oldest of these sweeps, or of all, began to read."""
        started = self._started(names)
        return None if started is None else unix_timestamp(started)

    def age(self, *names: str) -> str | None:
        """`as_of` in a sentence."""
        if (started := self._started(names)) is None:
            return None
        gap = format_duration(min(self.at or time.time(), time.time()) - started)
        when = "ago" if self.at is None else "before the time asked for"
        return f"{self.title}: as read at {unix_timestamp(started)}, {gap} {when}."

    @property
    def title(self) -> str:
        return "/".join(filter(None, (self.environment, self.site.content_url)))

    def unread(self, name: str) -> str | None:
        """Why nothing is known of what a sweep reads."""
        made = self.passes[name]
        if made is None and self.at is not None:
            return f"No sweep had read the {name} of {self.title} by then."
        if made is None:
            advice = f"Run `tabops pull {self.environment} --sweep --wait`."
            return f"No sweep has read the {name} of {self.title} yet. {advice}"
        if made.state == "refused":
            return f"The {name} of {self.title} could not be read. {made.note}"
        return None

    def gaps(self, *names: str) -> list[str]:
        """What these sweeps, or all, could not read."""
        found: list[str] = []
        for name in names or _SWEEPS:
            made = self.passes[name]
            if made is None or made.state == "refused":
                # The later sweeps have nothing to add when the users are not known.
                return [*found, self.unread(name) or ""]
            if made.state == "unfinished":
                found.append(f"The first sweep of the {name} of {self.title} has not finished.")
            elif made.note:
                note = made.note.splitlines()[0]
                found.append(f"The {name} of {self.title} were read only in part. {note}")
        return found

    async def audience(self) -> Audience:
        """Everyone on the site, in order of name."""
        doubt = self.unread("users") or self.unread("permissions")

        async def make() -> Audience:
            return await asyncio.to_thread(Audience, await self.directory(doubt))

        kinds = USERS, GROUPS, MEMBERSHIPS, GROUP_SETS
        return await self.kept("audience", kinds, make, doubt, self.unread("groups"))

    async def directory(self, doubt: str | None) -> Directory:
        return Directory(
            await self.facts(USERS),
            await self.facts(GROUPS),
            await self.facts(MEMBERSHIPS),
            await self.facts(GROUP_SETS),
            doubt,
            self.unread("groups"),
        )

    async def tree(self) -> ProjectTree:
        async def make() -> ProjectTree:
            return ProjectTree(await self.facts(PROJECTS))

        return await self.kept("tree", [PROJECTS], make)

    async def asset(self, asset_id: str) -> tuple[Item, AssetRules] | None:
        """One asset, without reading the others."""
        swept = await self.facts(ASSETS, [asset_id])
        found = {**swept, **await self._pulled_since(swept, [asset_id])}.get(asset_id)
        return ((await self.tree()).asset(asset_id, found), found) if found else None

    async def items(self, ids: Collection[str]) -> dict[str, list[Item]]:
        """Each of these assets that is known, then its views that have rules of their own."""
        swept, tree = await self.facts(ASSETS, ids), await self.tree()
        assets = {**swept, **await self._pulled_since(swept, ids)}

        def with_views(key: str, asset: AssetRules) -> list[Item]:
            item = tree.asset(key, asset)
            return [item, *tree.views(item, asset)]

        return await asyncio.to_thread(
            lambda: {k: with_views(k, a) for k, a in assets.items() if a}
        )

    async def content(self) -> Content:
        tree, swept = (
            await self.tree(),
            await self.kept("assets", [ASSETS], partial(self.facts, ASSETS)),
        )
        async with self.reader.store.read() as db:
            pulled = await placements.version(db), await self._is_behind(db)
        since = await self.kept(
            "pulled", [ASSETS], partial(self._pulled_since, swept, None), pulled
        )

        def make() -> Content:
            return Content(tree, {key: each for key, each in {**swept, **since}.items() if each})

        return await self.kept(
            "content", [PROJECTS, ASSETS], partial(asyncio.to_thread, make), since
        )

    async def facts(self, kind: FactKind[T], ids: Collection[str] | None = None) -> dict[str, T]:
        async with self.reader.store.read() as db:
            return await facts.read(db, self.site.key, kind, at=self.at, ids=ids)

    async def kept(
        self,
        name: str,
        kinds: Sequence[FactKind[Any]],
        make: Callable[[], Awaitable[T]],
        *more: object,
    ) -> T:
        """What `make` gave, for as long as the facts of these kinds and `more` are the same."""
        version = self.at, self.version(kinds), more
        return await self.reader.kept((self.site.key, name, self.at is None), version, make)

    def version(self, kinds: Sequence[FactKind[Any]]) -> object:
        """Differs whenever the facts of these kinds do."""
        return [self._versions.get(kind.name) for kind in kinds]

    def _started(self, names: tuple[str, ...]) -> float | None:
        passes = (self.passes[name] for name in names or _SWEEPS)
        return min((p.started_at for p in passes if p and p.state != "refused"), default=None)

    async def _pulled_since(
        self, swept: dict[str, AssetRules], ids: Collection[str] | None
    ) -> dict[str, AssetRules | None]:
        """Pulls run more often than sweeps, and show what is new, changed or (None) deleted."""
        if self.at is not None:
            return {}
        async with self.reader.store.read() as db:
            pulled = await placements.of_site(db, self.site.key, ids)
            is_newer = await self._is_behind(db)
        return await asyncio.to_thread(_differences, swept, pulled.values(), is_newer=is_newer)

    async def _is_behind(self, db: Connection) -> bool:
        """Whether a pull has ended since the rules were read."""
        pulled_at = await environments.last_good_pull_at(db, self.environment)
        return (pulled_at or "") >= (self.as_of("permissions") or "")


def _differences(
    swept: dict[str, AssetRules], pulled: Collection[Placement], *, is_newer: bool
) -> dict[str, AssetRules | None]:
    found: dict[str, AssetRules | None] = {}
    for each in pulled:
        known = swept.get(each.id)
        if known and not is_newer:
            continue
        if each.is_deleted:
            found[each.id] = None
        elif known is None or known.project_id != each.project_id:
            place = each.project_id, each.owner_id
            found[each.id] = AssetRules(each.kind, each.name, *place, doubt=UNSWEPT)
        elif (known.name, known.owner_id) != (each.name, each.owner_id):
            found[each.id] = replace(known, name=each.name, owner_id=each.owner_id)
    return found
