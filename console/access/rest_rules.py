"""Reads a site's rules by REST, which takes a request an item, and skips what a lock settles."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from console.access.content import noun
from console.access.facts import PROJECTS
from console.kinds import CORE_KINDS
from console.pull.sweeps import SweepRun
from console.store import facts, placements
from console.store.placements import Placement
from console.tableau import permissions
from console.tableau.edits import ownership
from console.tableau.errors import NotFoundError, TableauError, unless_refused
from console.tableau.permissions import (
    AssetRules,
    GroupSet,
    ProjectRules,
    Rules,
    ViewRules,
    controlling_project,
)

_VIEW_GONE = "404011"


class RestRules:
    """What cannot be read gets a doubt, and stops nothing else."""

    def __init__(self, run: SweepRun) -> None:
        self._run = run
        # The assets that were deleted between the listing and the reading of their rules.
        self.gone: set[str] = set()
        self._unlocked: set[str] = set()
        self._views: dict[str, list[ViewRules]] = defaultdict(list)
        self._named_sets: set[str] = set()
        self._read_sets: set[str] = set()
        self._doubt: str | None = None

    def take_doubt(self) -> str | None:
        """The first thing that could not be read since this was last asked."""
        doubt, self._doubt = self._doubt, None
        return doubt

    async def list_assets(self) -> tuple[dict[str, AssetRules], str | None]:
        found: dict[str, AssetRules] = {}
        doubt = None
        for kind in CORE_KINDS:
            await self._run.give_way()
            listing = await permissions.assets(self._run.channel, kind)
            found.update(listing.items)
            doubt = doubt or listing.doubt
        return found, doubt

    async def projects(self) -> tuple[dict[str, ProjectRules], str | None]:
        """With their rules, and why the list may lack some."""
        listing = await permissions.projects(self._run.channel)
        listed = dict(listing.items)
        async with self._run.store.read() as db:
            known = await facts.read(db, self._run.site.key, PROJECTS) if listing.doubt else {}
        known |= listed
        locks = [key for key in listed if controlling_project(known, key) == key]
        own = await self._rules([("project", key) for key in listed])
        wanted = [(key, kind) for key in locks for kind in CORE_KINDS]
        defaults = await self._run.each(
            wanted, lambda each: permissions.default_rules(self._run.channel, *each)
        )
        for key, rules in zip(listed, own, strict=True):
            found, doubt = self._outcome("project", rules)
            listed[key] = replace(listed[key], rules=found or (), doubt=doubt)
        for (key, kind), rules in zip(wanted, defaults, strict=True):
            found, doubt = self._outcome("project", rules)
            project, read = listed[key], {} if found is None else {kind: found}
            listed[key] = replace(
                project, defaults=project.defaults | read, doubt=project.doubt or doubt
            )
        return listed, listing.doubt

    async def prepare(
        self, projects: Mapping[str, ProjectRules], assets: Mapping[str, AssetRules]
    ) -> None:
        """Learn which of the assets, and which of their views, may have rules of their own."""
        self._unlocked = {key for key in projects if controlling_project(projects, key) is None}
        hidden = {k for k, a in assets.items() if a.hides_tabs and a.project_id in self._unlocked}
        if not hidden:
            return
        self._doubt = "The site's views may not be listed."
        with unless_refused():
            listing = await permissions.views(self._run.channel, hidden)
            self._doubt = listing.doubt
            for workbook_id, view in listing.items:
                self._views[workbook_id].append(view)

    async def assets(self, listed: Mapping[str, AssetRules]) -> dict[str, AssetRules]:
        found = dict(listed)
        own = [key for key, asset in listed.items() if asset.project_id in self._unlocked]
        results = await self._rules([(listed[key].kind, key) for key in own])
        for key, result in zip(own, results, strict=True):
            if isinstance(result, NotFoundError):
                self.gone.add(key)
                del found[key]
            else:
                rules, doubt = self._outcome(listed[key].kind, result)
                found[key] = replace(found[key], rules=rules, doubt=doubt)
        views = [(key, view) for key in found for view in self._views.pop(key, ())]
        results = await self._rules([("view", view.id) for _, view in views])
        for (key, view), result in zip(views, results, strict=True):
            if not (isinstance(result, TableauError) and result.code == _VIEW_GONE):
                read = ViewRules(view.id, view.name, *self._outcome("view", result))
                found[key] = replace(found[key], views=(*found[key].views, read))
        return found

    async def optional_assets(self) -> dict[str, AssetRules]:
        """The flows and virtual connections that the pulls found, with their rules.

        A server may lack these routes, so a refusal is a doubt about the one asset alone.
        """
        async with self._run.store.read() as db:
            wanted = await placements.of_optional_kinds(db, self._run.site.key)
        results = await self._rules([(each.kind, each.id) for each in wanted])
        earlier, found = self._doubt, {}
        for each, result in zip(wanted, results, strict=True):
            rules, doubt = self._outcome(each.kind, result)
            place = await self._place_of(each)
            found[each.id] = AssetRules(each.kind, each.name, *place, rules=rules, doubt=doubt)
        self._doubt = earlier
        return found

    async def _place_of(self, asset: Placement) -> tuple[str | None, str | None]:
        """Its project and owner. A virtual connection has neither until its first deep pull."""
        with unless_refused():
            channel = self._run.channel
            if not asset.project_id and (now := await ownership(channel, asset.kind, asset.id)):
                return now.project_id, now.owner_id
        return asset.project_id, asset.owner_id

    async def group_sets(self) -> dict[str, GroupSet]:
        """Those that rules have named since this was last asked. A site may have none."""
        wanted = sorted(self._named_sets - self._read_sets)
        self._read_sets.update(wanted)
        results = await self._run.each(
            wanted, lambda key: permissions.group_set(self._run.channel, key)
        )
        found = {}
        for key, result in zip(wanted, results, strict=True):
            if isinstance(result, TableauError):
                self._doubt = self._doubt or f"A group set could not be read. {result}"
                found[key] = GroupSet(key, (), str(result))
            else:
                found[key] = result
        return found

    async def _rules(self, items: Sequence[tuple[str, str]]) -> list[Rules | TableauError]:
        return await self._run.each(items, lambda each: permissions.rules(self._run.channel, *each))

    def _outcome(self, kind: str, result: Rules | TableauError) -> tuple[Rules | None, str | None]:
        if isinstance(result, TableauError):
            doubt = f"The rules of a {noun(kind)} could not be read. {result}"
            self._doubt = self._doubt or doubt
            return None, doubt
        self._named_sets.update(r.grantee_id for r in result if r.grantee_kind == "groupSet")
        return result, None
