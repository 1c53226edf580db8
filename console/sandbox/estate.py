"""The projects and content of one server, and every way to change them. Thread-safe."""

import copy
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from console.errors import InputError
from console.sandbox.content import Content, Stored
from console.sandbox.designs import Design, Designed
from console.sandbox.directory import ADMIN, Directory
from console.sandbox.faults import Faults
from console.sandbox.flows import FlowDesign, FlowFile, flow_file
from console.sandbox.model import (
    DAY,
    EPOCH,
    Asset,
    Grantee,
    Kind,
    Project,
    Revision,
    Site,
    Task,
    User,
    Visit,
)
from console.sandbox.virtual import VirtualContent, VirtualDesign

DEFAULT_PROJECT = "Default"

Source = Content | Design | FlowDesign | VirtualDesign | bytes | Path | None

_NOT_IN_URL = re.compile(r"[^A-Za-z0-9_-]")


def url_name(name: str) -> str:
    return _NOT_IN_URL.sub("", name)


def design_type(kind: str) -> type[Design | FlowDesign | VirtualDesign]:
    return (
        FlowDesign if kind == "flow" else VirtualDesign if kind == "virtualconnection" else Design
    )


def _content(kind: Kind, source: Source) -> Content:
    if isinstance(source, Content):
        return source
    if isinstance(source, bytes | Path):
        return FlowFile(source) if kind == "flow" else Stored(source)
    design = source or design_type(kind)()
    if not isinstance(design, design_type(kind)):
        raise InputError(f"A {kind} is described by a {design_type(kind).__name__}.")
    if isinstance(design, FlowDesign):
        return FlowFile(flow_file(design))
    return VirtualContent(design) if isinstance(design, VirtualDesign) else Designed(kind, design)


def _keep_rules(asset: Asset) -> None:
    if asset.controller:
        asset.own_rules = asset.rules()
        if asset.view_rules is not None:
            asset.view_rules = dict.fromkeys(asset.views, asset.own_rules)


class Estate(Directory):
    """Assets go by object or id, and projects by object or path. A project named for the first
    time is created."""

    def __init__(self, faults: Faults, seed: int, cloud: bool) -> None:
        super().__init__(seed, cloud)
        self.projects: dict[str, Project] = {}
        # By id and by number. Both include the assets in the Recycle Bin.
        self.all_assets: dict[str, Asset] = {}
        self.numbered_assets: dict[int, Asset] = {}
        self.revision_limit = 10 if cloud else 25
        self._faults = faults
        self._content_urls: set[tuple[Site, Kind, str]] = set()
        self._frozen_index: list[Asset] | None = None

    def add_site(self, content_url: str) -> Site:
        with self.batch():
            site = super().add_site(content_url)
            self.add_project(DEFAULT_PROJECT, site=content_url)
            return site

    def _remove(self, grantee: Grantee) -> None:
        """The rules that name them go too."""
        super()._remove(grantee)
        self.changed(*self.projects.values())
        for asset in self.all_assets.values():
            lists = (asset.own_rules, asset.rules(), *(asset.view_rules or {}).values())
            if any(grantee in rules for rules in lists):
                self.changed(asset)

    # Projects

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
            if path in self.projects:
                return self.projects[path]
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
            above = self.project(parent, found.site.content_url) if parent else None
            if above and found in above.from_top:
                raise InputError("A project cannot be moved into itself.")
            with self.relocking(found):
                found.parent, found.updated_at = above, self.now()

    def change_project_owner(
        self, project: Project | str, owner: User | str, *, site: str | None = None
    ) -> None:
        with self.batch():
            found = self.project(project, site)
            found.owner, found.updated_at = self.user(owner, found.site.content_url), self.now()
            self.changed(found)

    def within(self, project: Project) -> tuple[list[Project], list[Asset]]:
        """The project with those nested in it, and their assets."""
        nested = {each: None for each in self.projects.values() if project in each.from_top}
        return list(nested), [asset for asset in self.assets() if asset.project in nested]

    @contextmanager
    def relocking(self, project: Project) -> Iterator[None]:
        """For a change that can lift a lock: what comes out from under one keeps its rules."""
        with self.batch():
            projects, assets = self.within(project)
            for asset in assets:
                _keep_rules(asset)
            for nested in projects:
                if (controller := nested.controller) and controller is not nested:
                    nested.defaults, nested.lock = dict(controller.defaults), "ManagedByOwner"
            yield
            self.changed(*projects, *assets)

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
        if isinstance(asset, Asset):
            return asset
        if asset not in self.all_assets:
            raise InputError(f"No asset has the id {asset!r}. GET /sandbox/assets lists them.")
        return self.all_assets[asset]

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
        owner: User | str = ADMIN,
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
            if place:
                asset.own_rules = place.defaults.get(kind, {})
            self.all_assets[asset.id] = self.numbered_assets[number] = asset
            self.changed(asset)
            return asset

    @contextmanager
    def changing(self, asset: Asset | str, *, moves_updated_at: bool = False) -> Iterator[Asset]:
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
        with self.changing(asset, moves_updated_at=not same_second) as found:
            new = found.content.revised() if content is None else _content(found.kind, content)
            publisher = self.user(by, found.site.content_url) if by else found.owner
            found.changed_links = None
            self.add_revision(found, publisher, new)

    def add_revision(self, asset: Asset, publisher: User, content: Content) -> None:
        asset.revisions.append(Revision(asset.updated_at, publisher, content))
        for revision in asset.revisions[: -self.revision_limit]:
            revision.deleted = True

    def delete_revision(self, asset: Asset | str, number: int) -> None:
        with self.changing(asset) as found:
            if not 1 <= number < len(found.revisions):
                raise InputError(f"{found.name} has no earlier revision {number}.")
            found.revisions[number - 1].deleted = True

    def rename(self, asset: Asset | str, name: str) -> None:
        with self.changing(asset, moves_updated_at=self._faults.metadata_moves_updated_at) as it:
            it.name = name

    def move(self, asset: Asset | str, project: Project | str | None) -> None:
        with self.changing(asset, moves_updated_at=self._faults.metadata_moves_updated_at) as it:
            _keep_rules(it)
            it.project = None if project is None else self.project(project, it.site.content_url)

    def change_owner(self, asset: Asset | str, owner: User | str) -> None:
        with self.changing(asset, moves_updated_at=self._faults.metadata_moves_updated_at) as it:
            before, it.owner = it.owner, self.user(owner, it.site.content_url)
            if it.owner is not before and self._faults.new_owner_drops_passwords:
                it.changed_links = [link.without_password() for link in it.links]

    def refresh_extract(self, asset: Asset | str, at: int | None = None) -> None:
        with self.changing(asset) as found:
            at = self.now() if at is None else at
            if self._faults.refresh_moves_updated_at:
                found.updated_at = max(at, found.updated_at + 1)
            found.refreshed_at = max(at, found.refreshed_at or 0)

    def record_update(self, asset: Asset) -> None:
        """What a Hyper update does to the asset's record."""
        with self.changing(asset, moves_updated_at=self._faults.update_moves_updated_at):
            if self._faults.update_adds_revision:
                self.add_revision(asset, asset.owner, asset.content)

    def schedule_refresh(self, asset: Asset | str, *, incremental: bool = False) -> None:
        with self.changing(asset) as found:
            found.task = Task(incremental)

    def visit(
        self,
        asset: Asset | str,
        count: int = 1,
        *,
        view: str | None = None,
        user: str = ADMIN,
        days_ago: float = 0,
    ) -> None:
        """Somebody opens a data source, or a view: by default the workbook's first."""
        with self.changing(asset) as found:
            view = view or next(iter(found.views), None)
            if found.kind == "workbook" and view not in found.views:
                raise InputError(f"{found.name} has no such view. Choose from: {found.views}.")
            visitor, at = self.user(user, found.site.content_url), self.now() - int(days_ago * DAY)
            found.visits += (Visit(view, visitor, count, at),)

    def hide(self, asset: Asset | str) -> None:
        """Take away the permission to see it: it leaves the listings and answers 403 by id."""
        with self.changing(asset) as found:
            found.hidden = True

    def delete(self, asset: Asset | str) -> None:
        with self.changing(asset) as found:
            found.deleted = True

    def restore(self, asset: Asset | str) -> Asset:
        """Bring it back from the Recycle Bin, without its rules, view counts or task."""
        with self.batch():
            found = self.asset(asset)
            if not self._faults.restore_keeps_id:
                found = replace(found, revisions=list(found.revisions))
                found.id, found.number = self._identity()
                self.all_assets[found.id] = self.numbered_assets[found.number] = found
            if found.project and found.project.id not in self.projects:
                found.project = self.project(DEFAULT_PROJECT, found.site.content_url)
            found.deleted, found.task, found.visits = False, None, ()
            found.own_rules, found.view_rules = {}, None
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
