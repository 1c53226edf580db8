"""What a Tableau server knows about its sites, people and content. Times are Unix seconds."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from console.sandbox.content import Content, Link

Kind = Literal["workbook", "datasource", "flow", "virtualconnection"]
Lock = Literal["ManagedByOwner", "LockedToProject", "LockedToProjectWithoutNested"]
Mode = Literal["Allow", "Deny"]

# 2025-01-06T08:00:00Z. Generated dates count from here, so that a seed fixes them too.
EPOCH = 1_736_150_400
DAY = 86_400


def luid(*parts: object) -> str:
    """An id that depends on `parts` alone."""
    h = hashlib.md5(repr(parts).encode(), usedforsecurity=False).hexdigest()
    return f"{h[:8]}-{h[8:12]}-4{h[13:16]}-a{h[17:20]}-{h[20:]}"


def numbered_luid(number: int, *parts: object) -> str:
    """An id that `number_in` reads back, for things too numerous to keep an index of."""
    return f"{luid(*parts)[:-8]}{number:08x}"


def number_in(id: str) -> int:
    try:
        return int(id[-8:], 16)
    except ValueError:
        return 0


@dataclass(eq=False, slots=True)
class Site:
    id: str
    number: int
    name: str
    content_url: str
    active: bool = True


@dataclass(eq=False, slots=True)
class Domain:
    number: int
    name: str


@dataclass(eq=False, slots=True)
class User:
    id: str
    number: int
    site: Site
    name: str
    full_name: str
    email: str
    domain: Domain
    role: str = "Creator"
    last_login: int | None = EPOCH
    # An ordered set, which includes All Users.
    groups: dict["Group", None] = field(default_factory=dict, repr=False)
    removed: bool = False

    @property
    def is_admin(self) -> bool:
        return "Administrator" in self.role


@dataclass(eq=False, slots=True)
class Group:
    id: str
    number: int
    site: Site
    name: str
    domain: Domain
    # It is All Users, whatever its name.
    everyone: bool = False
    # The site role that its members are granted when they sign in.
    minimum_role: str | None = None
    # People who are not in the user list can come in through it.
    on_demand: bool = False
    members: dict[User, None] = field(default_factory=dict, repr=False)
    removed: bool = False


@dataclass(eq=False, slots=True)
class GroupSet:
    """It stands for the people who are in all of its groups."""

    id: str
    number: int
    site: Site
    name: str
    groups: list[Group]
    removed: bool = False


Grantee = User | Group | GroupSet
# Many items share one list of rules, so a change makes a new list.
Rules = Mapping[Grantee, Mapping[str, Mode]]


@dataclass(eq=False, slots=True)
class Project:
    id: str
    number: int
    site: Site
    name: str
    parent: "Project | None"
    owner: User
    created_at: int
    updated_at: int
    lock: Lock = "ManagedByOwner"
    rules: Rules = field(default_factory=dict, repr=False)
    defaults: dict[Kind, Rules] = field(
        default_factory=lambda: {"workbook": {}, "datasource": {}}, repr=False
    )

    @property
    def path(self) -> str:
        return f"{self.parent.path}/{self.name}" if self.parent else self.name

    @property
    def from_top(self) -> list["Project"]:
        """Its ancestors, then itself."""
        return [*self.parent.from_top, self] if self.parent else [self]

    @property
    def controller(self) -> "Project | None":
        """The project whose defaults bind the content of this one."""
        highest = next((each for each in self.from_top if each.lock == "LockedToProject"), None)
        return highest or (None if self.lock == "ManagedByOwner" else self)


@dataclass(slots=True)
class Revision:
    published_at: int
    publisher: User
    content: Content
    deleted: bool = False


@dataclass(frozen=True, slots=True)
class Visit:
    # None is a visit to a data source.
    view: str | None
    user: User
    count: int
    at: int


@dataclass(slots=True)
class Task:
    """A standing order to refresh an asset."""

    incremental: bool = False
    failures: int = 0
    succeeded_at: int | None = None
    suspended: bool = False


@dataclass(eq=False, slots=True)
class Asset:
    """A published item of any kind. Change it only through the `Estate`."""

    id: str
    number: int
    kind: Kind
    site: Site
    name: str
    content_url: str
    # None is the owner's Personal Space.
    project: Project | None
    owner: User
    created_at: int
    updated_at: int
    revisions: list[Revision] = field(repr=False)
    refreshed_at: int | None = None
    # A deleted asset stays in the Recycle Bin.
    deleted: bool = False
    # The caller has lost the permission to see it.
    hidden: bool = False
    task: Task | None = None
    # Under a lock these have no effect.
    own_rules: Rules = field(default_factory=dict, repr=False)
    # Each view's rules while the tabs are hidden. None: they are shown.
    view_rules: dict[str, Rules] | None = field(default=None, repr=False)
    # The connections, once they have been changed on the server. None: those of the file.
    changed_links: list[Link] | None = None
    visits: tuple[Visit, ...] = field(default=(), repr=False)

    @property
    def content(self) -> Content:
        return self.revisions[-1].content

    @property
    def published_at(self) -> int:
        return self.revisions[-1].published_at

    @property
    def links(self) -> list[Link]:
        return self.changed_links or self.content.links()

    @property
    def controller(self) -> Project | None:
        return self.project.controller if self.project else None

    @property
    def views(self) -> list[str]:
        return self.content.views() if self.kind == "workbook" else []

    def rules(self, view: str | None = None) -> Rules:
        """The rules that decide, for the asset or for one of its views."""
        if self.project is None:
            return {}
        if controller := self.project.controller:
            return controller.defaults.get(self.kind, {})
        if view is None or self.view_rules is None:
            return self.own_rules
        return self.view_rules.get(view, self.own_rules)

    def view_id(self, view: str) -> str:
        return numbered_luid(self.number, self.id, "view", view)

    @property
    def task_id(self) -> str:
        return numbered_luid(self.number, self.id, "task")

    def connection_id(self, index: int) -> str:
        return luid(self.id, "connection", index)


@dataclass(eq=False, slots=True)
class Run:
    """One job of the backgrounder, other than a Hyper update."""

    number: int
    asset: Asset
    created_at: int
    started_at: int | None = None
    completed_at: int | None = None
    finish_code: int | None = None
    note: str | None = None
    job_type: str = "refresh_extracts"
    # It ran for the asset's task, not at somebody's request.
    scheduled: bool = False

    @property
    def id(self) -> str:
        return numbered_luid(self.number, self.asset.id, "run", self.number)

    @property
    def flow_run_id(self) -> str:
        """The run of a flow has an id apart from that of its job."""
        return numbered_luid(self.number, self.asset.id, "flow run", self.number)


Item = Site | Domain | User | Group | GroupSet | Project | Asset | Run
