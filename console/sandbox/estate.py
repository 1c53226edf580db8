"""The sites, people and content of one server, and every way to change them. Thread-safe."""

import copy
import hashlib
import itertools
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from console.sandbox.content import Content, Stored
from console.sandbox.designs import Design, Designed
from console.sandbox.faults import Faults
from console.sandbox.model import Asset, Item, Kind, Project, Revision, Site, User

ADMIN = "tabops"
DEFAULT_PROJECT = "Default"
# 2025-01-06T08:00:00Z. Generated dates count from here, so that a seed fixes them too.
EPOCH = 1_736_150_400

Source = Content | Design | bytes | Path | None
Listener = Callable[[list[Item]], None]

_NOT_IN_URL = re.compile(r"[^A-Za-z0-9_-]")


def luid(*parts: object) -> str:
    """An id that depends on `parts` alone."""
    h = hashlib.md5(repr(parts).encode(), usedforsecurity=False).hexdigest()
    return f"{h[:8]}-{h[8:12]}-4{h[13:16]}-a{h[17:20]}-{h[20:]}"


def url_name(name: str) -> str:
    return _NOT_IN_URL.sub("", name)


def _content(kind: Kind, source: Source) -> Content:
    if isinstance(source, Content):
        return source
    if isinstance(source, bytes | Path):
        return Stored(source)
    return Designed(kind, source or Design())


class Estate:
    """Assets go by object or id, sites by content URL (None: the first), users by name, and
    projects by object or path. A project or user named for the first time is created."""

    def __init__(self, faults: Faults, seed: int, admin_role: str) -> None:
        self.lock = threading.RLock()
        self.clock: Callable[[], float] = time.time
        self.sites: dict[str, Site] = {}
        self.users: dict[tuple[Site, str], User] = {}
        self.projects: dict[str, Project] = {}
        # This includes the assets in the Recycle Bin.
        self.all_assets: dict[str, Asset] = {}
        self.listeners: list[Listener] = []
        self._faults = faults
        self._seed = seed
        self._admin_role = admin_role
        self._numbers = itertools.count(1)
        self._content_urls: set[tuple[Site, Kind, str]] = set()
        self._frozen_index: list[Asset] | None = None
        self._pending: list[Item] | None = None

    def now(self) -> int:
        return int(self.clock())

    @contextmanager
    def batch(self) -> Iterator[None]:
        """Make many changes that listeners hear of once."""
        with self.lock:
            if self._pending is not None:
                yield
                return
            self._pending = []
            try:
                yield
            finally:
                items, self._pending = self._pending, None
                self.changed(*items)

    def changed(self, *items: Item) -> None:
        with self.lock:
            if self._pending is not None:
                self._pending.extend(items)
                return
            for listener in self.listeners:
                listener(list(items))

    def _identity(self) -> tuple[str, int]:
        number = next(self._numbers)
        return luid(self._seed, number), number

    # Sites, users and projects

    def add_site(self, content_url: str) -> Site:
        with self.batch():
            site = Site(*self._identity(), content_url.title() or "Default", content_url)
            self.sites[content_url] = site
            self.changed(site)
            self.add_user(ADMIN, site=content_url, role=self._admin_role)
            self.add_project(DEFAULT_PROJECT, site=content_url)
            return site

    def site(self, content_url: str | None = None) -> Site:
        return next(iter(self.sites.values())) if content_url is None else self.sites[content_url]

    def suspend_site(self, content_url: str) -> None:
        with self.batch():
            self.sites[content_url].active = False
            self.changed(self.sites[content_url])

    def add_user(self, name: str, *, site: str | None = None, role: str = "Creator") -> User:
        """Add a user, or give one who is there this role."""
        with self.batch():
            home = self.site(site)
            if (user := self.users.get((home, name))) is None:
                full_name = name.partition("@")[0].replace(".", " ").title()
                user = self.users[home, name] = User(*self._identity(), home, name, full_name, role)
            user.role = role
            self.changed(user)
            return user

    def user(self, name: str, site: str | None = None) -> User:
        with self.lock:
            return self.users.get((self.site(site), name)) or self.add_user(name, site=site)

    def rename_user(self, user: User, name: str) -> None:
        with self.batch():
            del self.users[user.site, user.name]
            user.name = name
            self.users[user.site, name] = user
            self.changed(user)

    def add_project(
        self,
        name: str,
        *,
        parent: Project | None = None,
        site: str | None = None,
        id: str | None = None,
    ) -> Project:
        """Always a new project, so names can repeat or hold a slash."""
        with self.batch():
            home = parent.site if parent else self.site(site)
            new_id, number = self._identity()
            owner = self.user(ADMIN, home.content_url)
            project = Project(id or new_id, number, home, name, parent, owner, EPOCH, EPOCH)
            self.projects[project.id] = project
            self.changed(project)
            return project

    def project(self, path: Project | str, site: str | None = None) -> Project:
        if isinstance(path, Project):
            return path
        with self.lock:
            above, _, name = path.rpartition("/")
            parent = self.project(above, site) if above else None
            wanted = (self.site(site), parent, name)
            found = (p for p in self.projects.values() if (p.site, p.parent, p.name) == wanted)
            return next(found, None) or self.add_project(name, parent=parent, site=site)

    def rename_project(self, project: Project | str, name: str) -> None:
        with self.batch():
            found = self.project(project)
            found.name, found.updated_at = name, self.now()
            self.changed(found)

    def move_project(self, project: Project | str, parent: Project | str | None) -> None:
        with self.batch():
            found = self.project(project)
            found.parent = self.project(parent, found.site.content_url) if parent else None
            found.updated_at = self.now()
            self.changed(found)

    def delete_project(self, project: Project | str) -> None:
        """Its projects and assets are deleted too."""
        with self.batch():
            found = self.project(project)
            for child in [p for p in self.projects.values() if p.parent is found]:
                self.delete_project(child)
            for asset in self.assets():
                if asset.project is found:
                    self.delete(asset)
            del self.projects[found.id]
            self.changed(found)

    # Workbooks and data sources

    def assets(self, kind: Kind | None = None, site: str | None = None) -> list[Asset]:
        """The live assets, of every site unless one is named."""
        with self.lock:
            return [
                asset
                for asset in self.all_assets.values()
                if not asset.deleted
                and kind in (None, asset.kind)
                and site in (None, asset.site.content_url)
            ]

    def asset(self, asset: Asset | str) -> Asset:
        return asset if isinstance(asset, Asset) else self.all_assets[asset]

    def named(self, name: str) -> Asset:
        (asset,) = (asset for asset in self.assets() if asset.name == name)
        return asset

    def add(
        self,
        kind: Kind,
        name: str,
        content: Source = None,
        *,
        project: Project | str | None = DEFAULT_PROJECT,
        site: str | None = None,
        owner: str = ADMIN,
        id: str | None = None,
        updated_at: int | None = None,
    ) -> Asset:
        """Publish something new. `project=None` is the owner's Personal Space."""
        with self.lock:
            place = None if project is None else self.project(project, site)
            home = place.site if place else self.site(site)
            user = self.user(owner, home.content_url)
            new_id, number = self._identity()
            url = url_name(name)
            if not url or (home, kind, url) in self._content_urls:
                url = f"{url}_{number}"
            self._content_urls.add((home, kind, url))
            at = self.now() if updated_at is None else updated_at
            revisions = [Revision(at, user, _content(kind, content))]
            asset = Asset(
                id or new_id, number, kind, home, name, url, place, user, at, at, revisions
            )
            self.all_assets[asset.id] = asset
            self.changed(asset)
            return asset

    @contextmanager
    def _changing(self, asset: Asset | str, *, moves_updated_at: bool) -> Iterator[Asset]:
        with self.lock:
            found = self.asset(asset)
            if moves_updated_at:
                found.updated_at = max(self.now(), found.updated_at + 1)
            yield found
            self.changed(found)

    def edit(
        self,
        asset: Asset | str,
        content: Source = None,
        *,
        by: str | None = None,
        same_second: bool = False,
    ) -> None:
        """Republish: with `content`, else with one formula changed. `updatedAt` always moves,
        unless the edit falls in the `same_second` as the one before."""
        with self._changing(asset, moves_updated_at=not same_second) as found:
            new = found.content.revised() if content is None else _content(found.kind, content)
            publisher = self.user(by, found.site.content_url) if by else found.owner
            found.revisions.append(Revision(found.updated_at, publisher, new))

    def rename(self, asset: Asset | str, name: str) -> None:
        with self._changing(asset, moves_updated_at=self._faults.metadata_moves_updated_at) as it:
            it.name = name

    def move(self, asset: Asset | str, project: Project | str | None) -> None:
        with self._changing(asset, moves_updated_at=self._faults.metadata_moves_updated_at) as it:
            it.project = None if project is None else self.project(project, it.site.content_url)

    def change_owner(self, asset: Asset | str, owner: str) -> None:
        with self._changing(asset, moves_updated_at=self._faults.metadata_moves_updated_at) as it:
            it.owner = self.user(owner, it.site.content_url)

    def refresh_extract(self, asset: Asset | str) -> None:
        with self._changing(asset, moves_updated_at=self._faults.refresh_moves_updated_at) as it:
            it.refreshed_at = max(self.now(), it.updated_at)

    def record_update(self, asset: Asset) -> None:
        """What a Hyper update does to the asset's record."""
        with self._changing(asset, moves_updated_at=self._faults.update_moves_updated_at):
            if self._faults.update_adds_revision:
                asset.revisions.append(Revision(asset.updated_at, asset.owner, asset.content))

    def schedule_refresh(self, asset: Asset | str) -> None:
        with self._changing(asset, moves_updated_at=False) as found:
            found.refresh_scheduled = True

    def hide(self, asset: Asset | str) -> None:
        """Take away the permission to see it: it leaves the listings and answers 403 by id."""
        with self._changing(asset, moves_updated_at=False) as found:
            found.hidden = True

    def delete(self, asset: Asset | str) -> None:
        with self._changing(asset, moves_updated_at=False) as found:
            found.deleted = True

    def restore(self, asset: Asset | str) -> Asset:
        """Bring it back from the Recycle Bin."""
        with self.batch():
            found = self.asset(asset)
            if not self._faults.restore_keeps_id:
                found = replace(found, revisions=list(found.revisions))
                found.id, found.number = self._identity()
                self.all_assets[found.id] = found
            if found.project and found.project.id not in self.projects:
                found.project = self.project(DEFAULT_PROJECT, found.site.content_url)
            found.deleted = False
            self.changed(found)
            return found

    # The search index that listings come from

    def indexed(self) -> list[Asset]:
        return self.assets() if self._frozen_index is None else self._frozen_index

    def freeze_index(self) -> None:
        """Listings keep showing this moment, while requests by id show the truth."""
        with self.lock:
            self._frozen_index = [copy.copy(asset) for asset in self.indexed()]
            for asset in self._frozen_index:
                asset.revisions = list(asset.revisions)
            self.changed()

    def thaw_index(self) -> None:
        with self.lock:
            self._frozen_index = None
            self.changed()
