"""What the gateway returns. Times are UTC text, as in `2026-01-31T08:00:00Z`."""

from collections.abc import Iterable
from enum import IntEnum
from typing import Generic, Literal, TypeVar

from msgspec import Struct

from console.names import ProjectPlace, place_projects

T = TypeVar("T")


class Priority(IntEnum):
    """Who gets the session first: the lowest number."""

    PUSH = 0
    SHALLOW = 1
    DEEP = 2
    SWEEP = 3


class Meter(Struct):
    """Counts the requests, retries and sign-ins included, and the bytes both ways."""

    requests: int = 0
    bytes: int = 0


class Site(Struct, frozen=True):
    id: str
    name: str
    # What follows `/site/` in a browser; "" for the default site. Every `site` argument is this.
    content_url: str


class Project(Struct, frozen=True, gc=False):
    id: str
    name: str
    # May name a project that the account cannot see.
    parent_id: str | None


def project_places(projects: Iterable[Project]) -> dict[str, ProjectPlace]:
    return place_projects({each.id: (each.name, each.parent_id) for each in projects})


class ServerAsset(Struct, frozen=True, gc=False):
    """An asset of any kind, the same from REST and from the Repository."""

    id: str
    kind: str
    name: str
    # What a workbook's `sqlproxy` connection calls a published data source.
    content_url: str
    # None in a personal space.
    project_id: str | None
    owner_id: str | None
    # The owner's sign-in name. None when the account may not learn it.
    owner: str | None
    updated_at: str | None
    # Rounded, and the two sources may round differently: a hint, never a sign of change.
    size_mb: int | None
    # Its page in a browser.
    url: str | None
    # Repository only: moves with each publish, and not with a refresh, a move or a rename.
    content_version: str | None = None


class User(Struct, frozen=True, gc=False):
    id: str
    name: str
    role: str
    full_name: str | None = None
    domain: str | None = None

    @property
    def is_administrator(self) -> bool:
        return "Administrator" in self.role


class ServerListing(Struct, Generic[T], frozen=True):
    """Records without repeats. An absence means nothing until it is confirmed by id."""

    items: list[T]
    # Why records may be missing.
    reason: str | None = None

    @property
    def complete(self) -> bool:
        return self.reason is None

    @property
    def doubt(self) -> str | None:
        """The reason as a sentence."""
        return self.reason and f"{self.reason[0].upper()}{self.reason[1:]}."


class Inventory(Struct, frozen=True):
    """All that a shallow pull reads of one site."""

    site: Site
    projects: ServerListing[Project]
    # By kind, in the order of `KINDS`.
    assets: dict[str, ServerListing[ServerAsset]]
    # The server's clock when the reading began.
    server_time: str
    # Why each kind that is not among `assets` could not be listed.
    refused: dict[str, str] = {}

    @property
    def datasources(self) -> ServerListing[ServerAsset]:
        return self.assets["datasource"]


class Snapshot(Struct, frozen=True):
    """The Repository at one instant."""

    # Covers every record of every site. Pass it as `unless` next time.
    digest: str
    # None when the digest is the one passed as `unless`: nothing has changed.
    sites: list[Inventory] | None


class Download(Struct, frozen=True):
    """An asset's document, taken out of its zip if it came in one."""

    content: bytes
    # The server's clock as it answered. An edit in that same second may be missing from `content`.
    server_time: str
    # The asset as the same reply gave it, for a kind whose listing lacks the project and owner.
    record: ServerAsset | None = None


class ServerRevision(Struct, frozen=True):
    number: int
    published_at: str | None
    publisher: str | None


class ServerConnection(Struct, frozen=True):
    id: str
    # `hyper` on a live-to-Hyper data source.
    type: str
    server: str | None


class Job(Struct, frozen=True):
    id: str
    # `vanished`: the server has purged the job or will not show it, so the outcome is unknown.
    state: Literal["running", "succeeded", "failed", "cancelled", "vanished"]
    notes: str = ""


class ServerView(Struct, frozen=True):
    name: str
    url: str


class DoctorCheck(Struct, frozen=True):
    """One finding of the doctor."""

    name: str
    state: Literal["ok", "warning", "failed"]
    detail: str
    fix: str = ""


class Health(Struct, frozen=True):
    """What the session has learnt so far."""

    token_expires_at: str | None = None
    # Sessions keep ending early, as when another program signs in with the same token.
    evicted: bool = False
    # Sentences for `status`: a token near its end, evictions, a refused sign-in, throttling.
    warnings: tuple[str, ...] = ()
