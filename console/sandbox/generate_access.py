"""People, groups and permission rules for an estate of any size, from a seed."""

import random
from collections import Counter

from console.sandbox.capabilities import CAPABILITIES, LEADER
from console.sandbox.estate import Estate
from console.sandbox.model import DAY, Asset, Grantee, Group, Mode, Project, Rules, Site, User

_ROLES = {"Viewer": 60, "Explorer": 22, "ExplorerCanPublish": 5, "Creator": 8, "Unlicensed": 5}
_LOCKED_SHARE = 0.7
# Of the assets under no lock: those with rules of their own, and workbooks that hide their tabs.
_CUSTOM_SHARE = 0.2
_HIDDEN_TABS_SHARE = 0.1
_READER = {"project": ("Read",), "workbook": ("Read", "Filter"), "datasource": ("Read", "Connect")}


def generate_access(estate: Estate, users: int, groups: int, seed: int) -> None:
    """Deal the users and groups over the sites, and give each project and asset its rules."""
    rng, count = random.Random(seed), len(estate.sites)
    with estate.batch():
        for index, site in enumerate(estate.sites.values()):
            people = _add_users(estate, site, range(index, users, count), rng)
            teams = [
                estate.add_group(f"Group {number + 1:04}", site=site.content_url)
                for number in range(index, groups, count)
            ]
            for person in people:
                for team in rng.sample(teams, min(len(teams), rng.randint(1, 5))):
                    estate.join(team, person)
            maker = _RuleMaker(rng, people or [*estate.everyone[site].members], teams)
            projects = [each for each in estate.projects.values() if each.site is site]
            assets = estate.assets(site=site.content_url)
            _lock(projects, assets, rng)
            maker.fill(projects, assets)
            estate.changed(*projects, *assets)


def _add_users(estate: Estate, site: Site, numbers: range, rng: random.Random) -> list[User]:
    roles, now = rng.choices(list(_ROLES), list(_ROLES.values()), k=len(numbers)), estate.now()
    return [
        estate.add_user(
            f"person.{number + 1:05}",
            site=site.content_url,
            role=role,
            last_login=now - int(rng.expovariate(1 / 45) * DAY) if rng.random() < 0.95 else 0,
        )
        for number, role in zip(numbers, roles, strict=True)
    ]


def _lock(projects: list[Project], assets: list[Asset], rng: random.Random) -> None:
    """Lock whole trees while they fit in the share, then single projects."""
    direct = Counter(asset.project for asset in assets)
    room = round(len(assets) * _LOCKED_SHARE)
    for project in sorted(projects, key=lambda each: (len(each.from_top), rng.random())):
        if project.controller or not direct[project]:
            continue
        nested = sum(direct[each] for each in projects if project in each.from_top)
        if nested <= room:
            project.lock, room = "LockedToProject", room - nested
        elif direct[project] <= room:
            project.lock, room = "LockedToProjectWithoutNested", room - direct[project]


class _RuleMaker:
    def __init__(self, rng: random.Random, people: list[User], teams: list[Group]) -> None:
        self._rng = rng
        self._people = people
        self._teams: list[Grantee] = [*teams] or [*people]

    def _rules(self, kind: str) -> dict[Grantee, dict[str, Mode]]:
        rng, rules = self._rng, dict[Grantee, dict[str, Mode]]()
        for team in rng.choices(self._teams, k=rng.randint(1, 4)):
            names = CAPABILITIES[kind] if rng.random() < 0.2 else _READER.get(kind, ("Read",))
            rules[team] = dict.fromkeys(names, "Allow")
        if rng.random() < 0.2:
            rules[rng.choice(self._teams)] = {"Read": "Deny"}
        if rng.random() < 0.2:
            rules[rng.choice(self._people)] = {"Read": "Allow" if rng.random() < 0.8 else "Deny"}
        return rules

    def fill(self, projects: list[Project], assets: list[Asset]) -> None:
        rng = self._rng
        for project in projects:
            project.rules = rules = self._rules("project")
            if rng.random() < 0.2:
                rules[rng.choice(self._people)] = {LEADER: "Allow"}
            project.defaults = {kind: self._rules(kind) for kind in project.defaults}
        locked = {project for project in projects if project.controller}
        for asset in assets:
            if asset.project is None or asset.project in locked:
                continue
            own: Rules = asset.project.defaults.get(asset.kind, {})
            asset.own_rules = self._rules(asset.kind) if rng.random() < _CUSTOM_SHARE else own
            if asset.kind == "workbook" and rng.random() < _HIDDEN_TABS_SHARE:
                asset.view_rules = {view: self._rules("view") for view in asset.views}
