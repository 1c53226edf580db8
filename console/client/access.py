"""Who can see what, and why. A viewer's rows are counts, and name no person or group."""

from typing import ClassVar

from console.client.protocol import Call, Record, Role
from console.client.table_page import TablePage

# The least role whose answers hold names.
SEES_NAMES: Role = "operator"


class Holder(Record, frozen=True, kw_only=True):
    key: str
    # None in a count, and in the row that stands for people who could not be listed.
    user: str | None = None
    # None where it cannot be told.
    allowed: bool | None
    why: str
    # The step of Tableau's order of decision that decides.
    step: int | None = None
    user_id: str | None = None
    full_name: str | None = None
    domain: str | None = None
    site_role: str | None = None
    # How many people the row stands for.
    people: int | None = 1
    environment: str
    site: str
    as_of: str | None


class ListHolders(Call[TablePage[Holder]], frozen=True, kw_only=True):
    """Who holds a capability on an asset, a view or a project."""

    role: ClassVar[Role] = "viewer"
    filter_keys: ClassVar[tuple[str, ...]] = ("user", "role", "allowed", "why")
    asset: str
    environment: str | None = None
    capability: str = "Read"
    # Also those who do not hold it.
    all: bool = False
    at: str | None = None
    text: str = ""
    sort: str | None = None
    descending: bool = False
    offset: int = 0
    limit: int = 200


class Opening(Record, frozen=True, kw_only=True):
    key: str
    # None in a count, and in the row that stands for a site of which nothing is known.
    id: str | None = None
    kind: str
    name: str | None = None
    capabilities: list[str] = []
    why: str
    # The capabilities of which it cannot be told.
    unknown: list[str] = []
    project: str | None = None
    # Where a row filter applies: the keys that the person reaches, or None if that is not known.
    keys: list[str] | None = None
    # Whether a row filter applies, and how old the keys are or why they are not known.
    rows: str | None = None
    # How many items the row stands for.
    items: int | None = 1
    environment: str
    site: str
    as_of: str | None


class ListOpenings(Call[TablePage[Opening]], frozen=True, kw_only=True):
    """What a person can open, on every site that has them."""

    role: ClassVar[Role] = "viewer"
    filter_keys: ClassVar[tuple[str, ...]] = ("name", "kind", "project")
    user: str
    environment: str | None = None
    at: str | None = None
    text: str = ""
    sort: str | None = None
    descending: bool = False
    offset: int = 0
    limit: int = 200


class Account(Record, frozen=True, kw_only=True):
    key: str
    # None in a count.
    id: str | None = None
    name: str | None = None
    site_role: str
    # None where no sign-in is recorded, which does not prove that there was none.
    last_login: str | None = None
    # None where they are not all known.
    groups: list[str] | None = None
    # Workbooks and data sources.
    owns: int = 0
    owns_projects: int | None = None
    # `Creator`, `Explorer` or `Viewer`. None for somebody unlicensed.
    licence: str | None
    full_name: str | None = None
    domain: str | None = None
    people: int = 1
    environment: str
    site: str
    as_of: str | None


class ListAccounts(Call[TablePage[Account]], frozen=True, kw_only=True):
    role: ClassVar[Role] = "viewer"
    filter_keys: ClassVar[tuple[str, ...]] = ("name", "site", "role", "licence", "owns", "groups")
    environment: str | None = None
    # Only those with no sign-in for this long, such as `90d`.
    idle: str | None = None
    text: str = ""
    sort: str | None = None
    descending: bool = False
    offset: int = 0
    limit: int = 200
