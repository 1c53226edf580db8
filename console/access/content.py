"""Works out which list of rules applies to each project, asset and view."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from msgspec import Struct
from msgspec.structs import replace

from console.access.evaluator import Leadership, Policy
from console.kinds import CORE_KINDS
from console.names import place_projects
from console.tableau.capabilities import CAPABILITIES, LATER, LEADER, OF_OPTIONAL_KINDS
from console.tableau.permissions import (
    LOCKED,
    LOCKED_ALONE,
    UNLOCKED,
    AssetRules,
    ProjectRules,
    controlling_project,
    lineage,
)

NOUNS = {"datasource": "data source", "virtualconnection": "virtual connection"}
UNSWEPT = "It was published or moved after the last sweep. Run `tabops pull --sweep`."


class Item(Struct, frozen=True, gc=False):
    """A project, an asset or a view."""

    id: str
    name: str
    # The path of the project that holds it.
    project: str
    owner_id: str | None
    policy: Policy
    # Of a view.
    workbook_id: str | None = None

    @property
    def kind(self) -> str:
        return self.policy.kind


def noun(kind: str) -> str:
    return NOUNS.get(kind, kind)


def capabilities_of(policy: Policy) -> list[str]:
    """Those that its kind always has, then any other that its rules name."""
    usual = CAPABILITIES.get(policy.kind) or OF_OPTIONAL_KINDS[policy.kind]
    named = {name for rule in policy.rules for name in f"{rule.allowed} {rule.denied}".split()}
    # A project's defaults for workbooks also bind views, which lack some of a workbook's.
    foreign = {*CAPABILITIES["workbook"], *LATER["workbook"]} if policy.kind == "view" else set()
    return [*usual, *sorted(named - {*usual, *foreign, LEADER, "InheritedProjectLeader"})]


class ProjectTree:
    def __init__(self, projects: Mapping[str, ProjectRules]) -> None:
        self.projects = projects
        places = place_projects({key: (p.name, p.parent_id) for key, p in projects.items()})
        self.paths = {key: place.path for key, place in places.items()}
        self._leaderships = {key: self._leadership(key) for key in projects}
        self._chains: dict[str | None, tuple[Leadership, ...]] = {}
        self._inherited: dict[tuple[str, str | None], Policy | None] = {}

    def project(self, project_id: str) -> Item:
        found, lock = self.projects[project_id], controlling_project(self.projects, project_id)
        source = self.projects[lock or project_id]
        place = f"on project {self.paths[lock or project_id]}"
        doubt = self._gap(project_id) or source.doubt
        policy = Policy("project", self._chain(project_id), source.rules, place, doubt=doubt)
        return Item(project_id, found.name, self.paths.get(found.parent_id or "", ""), None, policy)

    def asset(self, asset_id: str, asset: AssetRules) -> Item:
        # Of the other kinds, each asset is asked even under a lock.
        is_core = asset.kind in CORE_KINDS
        policy = self._inherited_policy(asset.kind, asset.project_id) if is_core else None
        if asset.doubt == UNSWEPT and not (policy and policy.is_locked):
            policy = None
        if policy is None:
            doubt = asset.doubt or (UNSWEPT if asset.rules is None else None)
            place = f"on the {noun(asset.kind)}"
            chain, lock = self._chain(asset.project_id), None
            if not is_core:
                doubt = doubt or self._gap(asset.project_id)
                lock = controlling_project(self.projects, asset.project_id)
            if lock:
                place = self._in_defaults(asset.kind, lock)
            policy = Policy(asset.kind, chain, asset.rules or (), place, bool(lock), doubt)
        path = self.paths.get(asset.project_id or "", "")
        return Item(asset_id, asset.name, path, asset.owner_id, policy)

    def views(self, workbook: Item, asset: AssetRules, *, every: bool = False) -> Iterator[Item]:
        """The views whose rules are not their workbook's, or `every` one that is known."""
        shared = workbook.policy
        may_differ = asset.hides_tabs and not shared.is_locked and asset.project_id is not None
        for view in asset.views:
            rules, place, doubt = shared.rules, shared.place, shared.doubt
            if may_differ and (view.rules is not None or view.doubt):
                rules = rules if view.rules is None else view.rules
                place, doubt = "on the view", view.doubt or doubt
            elif not every:
                continue
            policy = Policy("view", shared.projects, rules, place, shared.is_locked, doubt)
            name = f"{workbook.name}/{view.name}"
            yield Item(view.id, name, workbook.project, workbook.owner_id, policy, workbook.id)

    def _inherited_policy(self, kind: str, project_id: str | None) -> Policy | None:
        """What binds all content of a kind in a project, unless each has rules of its own."""
        if (kind, project_id) not in self._inherited:
            self._inherited[kind, project_id] = self._inherit(kind, project_id)
        return self._inherited[kind, project_id]

    def _inherit(self, kind: str, project_id: str | None) -> Policy | None:
        if project_id is None and kind == "workbook":
            return Policy(kind, (), (), "in a personal space")
        chain = self._chain(project_id)
        if gap := self._gap(project_id):
            return Policy(kind, chain, (), "", doubt=gap)
        if (lock := controlling_project(self.projects, project_id)) is None:
            return None
        source = self.projects[lock]
        place = self._in_defaults(kind, lock)
        doubt = source.doubt or (None if kind in source.defaults else UNSWEPT)
        return Policy(kind, chain, source.defaults.get(kind, ()), place, True, doubt)

    def _in_defaults(self, kind: str, lock: str) -> str:
        return f"in the {noun(kind)} defaults of the locked project {self.paths[lock]}"

    def _gap(self, project_id: str | None) -> str | None:
        chain = [self.projects[key] for key in lineage(self.projects, project_id)]
        if not chain or chain[-1].parent_id:
            return "A project that holds it was not among those listed."
        if any(each.lock not in (UNLOCKED, LOCKED, LOCKED_ALONE) for each in chain):
            return "The server did not say whether its project is locked."
        return None

    def _chain(self, project_id: str | None) -> tuple[Leadership, ...]:
        if project_id not in self._chains:
            keys = lineage(self.projects, project_id)
            self._chains[project_id] = tuple(self._leaderships[key] for key in keys)
        return self._chains[project_id]

    def _leadership(self, project_id: str) -> Leadership:
        project, path = self.projects[project_id], self.paths[project_id]
        rules = tuple(r for r in project.rules if r.says(LEADER, True) or r.says(LEADER, False))
        doubt = project.doubt and f"The leaders of project {path} are not known. {project.doubt}"
        return Leadership(path, project.owner_id, rules, doubt)


class Content:
    """A site's assets in order of name, with the views whose rules differ."""

    def __init__(self, tree: ProjectTree, assets: Mapping[str, AssetRules]) -> None:
        self.tree, self.assets = tree, assets
        self.items = [tree.asset(key, asset) for key, asset in assets.items()]
        # By the workbook's id: its views with rules of their own, and the workbook.
        self.views: dict[str, list[Item]] = {}
        self.workbooks: dict[str | None, Item] = {}
        for item in self.items:
            if assets[item.id].views and (views := list(tree.views(item, assets[item.id]))):
                self.views[item.id], self.workbooks[item.id] = views, item
        self.items += [view for views in self.views.values() for view in views]
        self.items.sort(key=lambda item: (item.name.casefold(), item.id))
        numbers: dict[Policy, int] = {}
        # For each item, its policy's place in `policies`.
        self.policy_numbers = [numbers.setdefault(i.policy, len(numbers)) for i in self.items]
        self.policies = list(numbers)
        # Most policies name none of a person's groups, and for that person equal their `bare` form.
        bare: dict[Policy, int] = {}
        self.bare_numbers = [bare.setdefault(replace(p, rules=()), len(bare)) for p in numbers]
        self.bare = list(bare)
        # By grantee: the numbers of the policies whose rules name them.
        self.naming: dict[str, list[int]] = defaultdict(list)
        for policy, number in numbers.items():
            for rule in policy.rules:
                self.naming[rule.grantee_id].append(number)
        # By owner: the places of their items.
        self.owned: dict[str | None, list[int]] = defaultdict(list)
        for place, item in enumerate(self.items):
            self.owned[item.owner_id].append(place)
        self.view_places = [place for place, item in enumerate(self.items) if item.workbook_id]
        lists = [*(p.rules for p in self.policies), *(p.rules for p in tree.projects.values())]
        # The groups and group sets that any rule names.
        self.named = {r.grantee_id for rules in lists for r in rules if r.grantee_kind != "user"}
