"""What a Tableau server knows about its sites, people and content. Times are Unix seconds."""

from dataclasses import dataclass, field
from typing import Literal

from console.sandbox.content import Content

Kind = Literal["workbook", "datasource"]


@dataclass(eq=False, slots=True)
class Site:
    id: str
    number: int
    name: str
    content_url: str
    active: bool = True


@dataclass(eq=False, slots=True)
class User:
    id: str
    number: int
    site: Site
    name: str
    full_name: str
    role: str

    @property
    def is_admin(self) -> bool:
        return "Administrator" in self.role

    @property
    def email(self) -> str:
        return self.name if "@" in self.name else f"{self.name}@example.com"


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

    @property
    def path(self) -> str:
        return f"{self.parent.path}/{self.name}" if self.parent else self.name


@dataclass(slots=True)
class Revision:
    published_at: int
    publisher: User
    content: Content


@dataclass(eq=False, slots=True)
class Asset:
    """A workbook or a published data source. Change it only through the `Estate`."""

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
    refresh_scheduled: bool = False

    @property
    def content(self) -> Content:
        return self.revisions[-1].content

    @property
    def published_at(self) -> int:
        return self.revisions[-1].published_at


Item = Site | User | Project | Asset
