"""What the pulls have found: the tree and the assets."""

from typing import ClassVar, Literal

from console.client.protocol import Call, Record, Role
from console.kinds import Kind as Kind

DeepStatus = Literal["UNKNOWN", "PROCESSING", "REPROCESSING", "SUCCESS", "FAILURE"]
Result = Literal["SUCCESS", "FAILURE"]
AssetSort = Literal["name", "status", "kind", "project", "owner", "updated"]

# Stands for a project's LUID where assets have none, as in a personal space.
NO_PROJECT = "(no project)"


class Asset(Record, frozen=True, kw_only=True):
    # The store's own number. Two environments can hold the same `id`.
    key: int
    id: str
    kind: Kind
    name: str
    environment: str
    # The content URL, which is empty for the default site.
    site: str
    project: str
    owner: str | None
    updated_at: str | None
    deep_status: DeepStatus
    last_result: Result | None
    last_pulled_at: str | None
    queued: bool
    error: str | None
    # Failures of one kind share this short phrase.
    cause: str | None = None
    # Open security findings.
    findings: int = 0
    url: str | None = None
    deleted_at: str | None = None
    # The Unix user who last asked for a reprocess.
    reprocessed_by: str | None = None
    # For all time. A data source has those of the workbooks on it. None where unknown.
    views: int | None = None
    last_viewed: str | None = None


class AssetFilter(Record, frozen=True, kw_only=True):
    """Selects live assets. Whatever is set must match."""

    # What may stand before a colon in `text`. Every call that takes a filter has such a list.
    filter_keys: ClassVar[tuple[str, ...]] = (
        *("name", "project", "owner", "kind", "status", "has"),
        *("error", "cause", "site", "env", "id"),
    )
    environment: str | None = None
    site: str | None = None
    # A project's LUID or path, with the projects inside it.
    project: str | None = None
    # As typed after `/`, such as `status:failure owner:ana sales`. A leading `!` inverts.
    text: str = ""
    kind: Kind | None = None
    failed: bool = False
    cause: str | None = None
    ids: list[str] | None = None
    keys: list[int] | None = None
    except_keys: list[int] = []
    # The deleted assets instead of the live ones.
    deleted: bool = False


class AssetPage(Record, frozen=True, kw_only=True):
    total: int
    offset: int
    assets: list[Asset]
    # Where the asset named by `locate` now stands, if it matches.
    located: int | None = None


class ListAssets(Call[AssetPage], frozen=True, kw_only=True):
    role: ClassVar[Role] = "viewer"
    filter: AssetFilter = AssetFilter()
    sort: AssetSort = "name"
    descending: bool = False
    offset: int = 0
    limit: int = 200
    # The key of an asset to find, so that a cursor can follow it.
    locate: int | None = None


class ListAssetKeys(Call[list[int]], frozen=True, kw_only=True):
    """Only the keys, in the order of `ListAssets`: for marking a range or all that match."""

    role: ClassVar[Role] = "viewer"
    filter: AssetFilter = AssetFilter()
    sort: AssetSort = "name"
    descending: bool = False


class GetAsset(Call[Asset], frozen=True, kw_only=True):
    role: ClassVar[Role] = "viewer"
    key: int


class Counts(Record, frozen=True, kw_only=True):
    """Live assets in a node of the tree and below it. `failed` goes by the last result."""

    assets: int = 0
    queued: int = 0
    failed: int = 0
    findings: int = 0


class TreeNode(Record, frozen=True, kw_only=True):
    """A site, or a project when `project` (its LUID) is set."""

    environment: str
    site: str
    project: str | None
    name: str
    counts: Counts
    has_children: bool


class ListTree(Call[list[TreeNode]], frozen=True, kw_only=True):
    """The sites of an environment, the top projects of a site, or the projects in a project."""

    role: ClassVar[Role] = "viewer"
    environment: str
    site: str | None = None
    project: str | None = None


class FailureGroup(Record, frozen=True, kw_only=True):
    cause: str
    assets: int
    example: str


class ListFailures(Call[list[FailureGroup]], frozen=True, kw_only=True):
    role: ClassVar[Role] = "viewer"
    filter: AssetFilter = AssetFilter()
