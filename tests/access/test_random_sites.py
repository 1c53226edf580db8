"""On seeded random sites the answers equal those of a plain evaluator, one person at a time."""

import random
from dataclasses import dataclass, field
from datetime import UTC, datetime

import pytest

from console.client.insight import ListRevisions
from console.text import counted
from tests.support.access import access, sweep, who
from tests.support.estate import connect, in_the_past
from tests.support.sandbox import repository_for

VIEWER = {"Read", "Filter", "Connect"}
CEILINGS = {
    "Unlicensed": set(),
    "Viewer": VIEWER,
    "Explorer": VIEWER | {"WebAuthoring", "ExportXml"},
}
ROLES = [*CEILINGS, "Creator", "Creator", "ExplorerCanPublish", "SiteAdministratorExplorer"]
ASKED = {
    "workbook": ["Read", "Filter", "WebAuthoring", "ChangePermissions"],
    "datasource": ["Read", "Connect", "ExportXml", "ChangePermissions"],
    "view": ["Read"],
}
LOCKS = [None, None, None, "LockedToProject", "LockedToProjectWithoutNested"]


@dataclass
class Thing:
    kind: str
    name: str
    owner: str
    project: str | None = None
    lock: str | None = None
    # (grantee kind, grantee, capability): whether it is allowed.
    rules: dict = field(default_factory=dict)
    defaults: dict = field(default_factory=dict)
    leaders: list = field(default_factory=list)
    served: object = None


class RandomSite:
    """Keeps its own record of all that it tells the sandbox."""

    def __init__(self, sandbox, seed):
        self.rng, self.estate, self.permissions = (
            random.Random(seed),
            sandbox.estate,
            sandbox.permissions,
        )
        rng, estate = self.rng, self.estate
        self.roles = {f"ü{n}": rng.choice(ROLES) for n in range(14)}
        self.groups = {f"g{n}": set(rng.sample([*self.roles], rng.randint(0, 9))) for n in range(5)}
        self.sets = {f"s{n}": rng.sample([*self.groups], 2) for n in range(2)}
        for name in self.roles:
            estate.add_user(name)
        for name, members in self.groups.items():
            estate.add_group(name, sorted(members))
        for name, groups in self.sets.items():
            estate.add_group_set(name, groups)
        self.projects = {}
        for n in range(8):
            parent = rng.choice([None, *self.projects])
            path = f"{parent}/p{n}" if parent else f"p{n}"
            self.projects[path] = Thing("project", path, rng.choice([*self.roles]), parent)
            estate.project(path)
            estate.change_project_owner(path, self.projects[path].owner)
        self.things = []
        for n in range(20):
            self.add_asset(n)
        for project in self.projects.values():
            self.set_up(project)
        for project in reversed(self.projects.values()):
            project.lock = rng.choice(LOCKS)
            if project.lock:
                self.permissions.lock(project.name, project.lock)
        for name, role in self.roles.items():
            estate.add_user(name, role=role)

    def grantee(self):
        kind = self.rng.choice(["user", "group", "group", "group", "group_set"])
        names = {"user": self.roles, "group": [*self.groups, "All Users"], "group_set": self.sets}
        return kind, self.rng.choice([*names[kind]])

    def add_rules(self, rules, item, kind, **where):
        for _ in range(self.rng.randint(0, 8)):
            (grantee, name), capability = self.grantee(), self.rng.choice(ASKED[kind])
            allows = rules[grantee, name, capability] = self.rng.random() < 0.7
            give = self.permissions.allow if allows else self.permissions.deny
            give(item, capability, **{grantee: name}, **where)

    def add_asset(self, n):
        kind, project = (
            self.rng.choice(["workbook", "datasource"]),
            self.rng.choice([*self.projects]),
        )
        thing = Thing(kind, f"a{n}", self.rng.choice([*self.roles]), project)
        thing.served = self.estate.add(kind, thing.name, project=project, owner=thing.owner)
        self.add_rules(thing.rules, thing.served, kind)
        self.things.append(thing)
        if kind == "workbook" and self.rng.random() < 0.4:
            self.permissions.show_tabs(thing.served, False)
            view = Thing("view", f"a{n}/Overview", thing.owner, project, rules=dict(thing.rules))
            self.add_rules(view.rules, thing.served, "view", view="Overview")
            self.things.append(view)

    def set_up(self, project):
        for kind in ("workbook", "datasource"):
            rules = project.defaults[kind] = {}
            self.add_rules(rules, project.name, kind, default_for=kind)
        if self.rng.random() < 0.3:
            project.leaders.append(leader := ("group", self.rng.choice([*self.groups])))
            self.permissions.allow(project.name, "ProjectLeader", group=leader[1])

    def stands_for(self, kind, name, user):
        if kind == "group_set":
            return all(user in self.groups[group] for group in self.sets[name])
        return name == user if kind == "user" else name == "All Users" or user in self.groups[name]

    def holds(self, user, thing, capability):
        role, path = self.roles[user], []
        if role in CEILINGS and capability not in CEILINGS[role]:
            return False
        if "Administrator" in role:
            return True
        while parent := (path[0] if path else thing).project:
            path.insert(0, self.projects[parent])
        for project in path:
            if project.owner == user or any(self.stands_for(*e, user) for e in project.leaders):
                return True
        lock = next((project for project in path if project.lock == "LockedToProject"), None)
        lock = lock or (path[-1] if path[-1].lock else None)
        if thing.owner == user:
            return not (lock and capability == "ChangePermissions")
        rules = lock.defaults[thing.kind.replace("view", "workbook")] if lock else thing.rules
        said = {
            kind: {
                allows
                for (of, name, what), allows in rules.items()
                if (of, what) == (kind, capability) and self.stands_for(kind, name, user)
            }
            for kind in ("user", "group", "group_set")
        }
        if not said["user"] and said["group"] == {True} and False in said["group_set"]:
            return None
        return next((False not in modes for modes in said.values() if modes), False)

    def table(self):
        return {
            (thing.name, capability, user): self.holds(user, thing, capability)
            for thing in self.things
            for capability in ASKED[thing.kind]
            for user in self.roles
        }

    def shuffle(self):
        for user in self.rng.sample([*self.roles], 2):
            self.roles[user] = self.rng.choice(ROLES)
            self.estate.add_user(user, role=self.roles[user])
        for group in self.rng.sample([*self.groups], 2):
            user = self.rng.choice([*self.roles])
            (self.estate.leave if user in self.groups[group] else self.estate.join)(group, user)
            self.groups[group] ^= {user}
        sources = [thing for thing in self.things if thing.kind == "datasource"]
        for thing in self.rng.sample(sources, 2):
            thing.owner = self.rng.choice([*self.roles])
            self.estate.change_owner(thing.served, thing.owner)
            if not thing.served.project.controller:
                self.add_rules(thing.rules, thing.served, thing.kind)


def answers(tabops, site, **more):
    return {
        (thing.name, capability, user): row.allowed
        for thing in site.things
        for capability in ASKED[thing.kind]
        for user, row in who(tabops, thing.name, capability, **more).items()
        if user in site.roles
    }


@pytest.mark.parametrize("seed", range(6))
def test_who_access_the_past_and_the_feed_agree_with_a_plain_evaluator(engine, sandbox, seed):
    site = RandomSite(in_the_past(sandbox), seed)
    settings = {"repository": repository_for(sandbox, engine.home.data)} if seed % 2 else {}
    connect(engine, sandbox, **settings)
    assert sweep(engine).note is None
    before, then = site.table(), datetime.now(UTC).isoformat()
    assert answers(engine, site) == before

    site.shuffle()
    sweep(engine)
    after = site.table()
    assert answers(engine, site) == after != before
    assert answers(engine, site, at=then) == before
    assets = [thing for thing in site.things if thing.served]
    for user in site.roles:
        opened = access(engine, user)
        for thing in assets:
            row = opened.get(thing.served.id)
            for name in ASKED[thing.kind]:
                verdict = (
                    None if row and name in row.unknown else bool(row and name in row.capabilities)
                )
                assert verdict == after[thing.name, name, user]

    revisions = engine.call(ListRevisions(changes=True)).revisions
    said = {change.label for revision in revisions for change in revision.changes}
    for kind, noun in (("workbook", "workbook"), ("datasource", "data source")):
        for verb, shift in (("gained", (False, True)), ("lost", (True, False))):
            pairs = [
                (user, thing.name)
                for thing in assets
                for user in site.roles
                if thing.kind == kind
                and (before[(key := (thing.name, "Read", user))], after[key]) == shift
            ]
            people, items = (len({pair[side] for pair in pairs}) for side in (0, 1))
            sentence = (
                f"{counted(people, 'person', 'people')} {verb} View on {counted(items, noun)}"
            )
            found = {each for each in said if f"{verb} View on" in each and noun in each}
            assert found == ({sentence} if pairs else set())
