"""What is broken, where connections lead, and the revisions that Tableau keeps of an asset."""

from typing import Annotated, ClassVar

from msgspec import Meta

from console.client.insight import Change, Placed
from console.client.protocol import Call, Record, Role
from console.client.table_page import TablePage

Count = Annotated[int, Meta(ge=0, le=2**31)]
RevisionNumber = Annotated[int, Meta(ge=1, le=2**31)]


class BrokenAsset(Placed, frozen=True, kw_only=True):
    cause: str


class ListBroken(Call[TablePage[BrokenAsset]], frozen=True, kw_only=True):
    """By name."""

    role: ClassVar[Role] = "viewer"
    filter_keys: ClassVar[tuple[str, ...]] = ("name", "project", "owner", "cause")
    environment: str | None = None
    text: str = ""
    offset: Count = 0
    limit: Count = 200


class AssetConnection(Placed, frozen=True, kw_only=True):
    """An asset whose connections were not read has one row, of the type `unknown`."""

    type: str
    server: str | None
    port: int | None
    user: str | None
    # Whether it holds a password. None where Tableau does not say.
    embedded: bool | None
    connection_id: str | None
    read_at: str | None
    # Why its connections are unknown.
    problem: str | None

    @property
    def row_id(self) -> tuple[int, str | None]:
        return self.key, self.connection_id


class ListConnections(Call[TablePage[AssetConnection]], frozen=True, kw_only=True):
    """By name, and the unknown last. For an operator, the first page asks the server again."""

    role: ClassVar[Role] = "viewer"
    filter_keys: ClassVar[tuple[str, ...]] = ("name", "project", "owner", "server", "type", "user")
    environment: str | None = None
    host: str | None = None
    # Answer from the last reading alone.
    stored: bool = False
    text: str = ""
    offset: Count = 0
    limit: Count = 200


class KeptRevision(Record, frozen=True, kw_only=True):
    """One publish, under Tableau's own number."""

    number: int
    published_at: str | None
    # None once that user has been removed.
    publisher: str | None
    size: int | None
    current: bool
    # Tableau no longer has its file.
    deleted: bool


class ListKeptRevisions(Call[TablePage[KeptRevision]], frozen=True, kw_only=True):
    """Newest first, as the server lists them now."""

    role: ClassVar[Role] = "viewer"
    # A LUID, a name or PROJECT/NAME.
    asset: str
    environment: str | None = None


class RevisionDiff(Record, frozen=True, kw_only=True):
    changes: list[Change]
    # What a security reviewer should see, in whole sentences.
    findings: list[str]


class DiffRevisions(Call[RevisionDiff], frozen=True, kw_only=True):
    role: ClassVar[Role] = "operator"
    asset: str
    environment: str | None = None
    old: RevisionNumber
    new: RevisionNumber


class HeldDownload(Record, frozen=True, kw_only=True):
    """A file that the engine holds for its caller, for an hour at most."""

    # For `ReadDownload`.
    handle: str
    id: str
    name: str
    # None where the server does not list revisions.
    revision: int | None
    # Such as `.twbx`.
    suffix: str
    size: int
    # Its number in the trail of writes.
    number: int
    notes: list[str]


class FetchDownload(Call[HeldDownload], frozen=True, kw_only=True):
    """It is on record before any byte can be read."""

    asset: str
    environment: str | None = None
    revision: RevisionNumber | None = None
    # With its extracts, the rows of a live-to-Hyper source, and any other data.
    extract: bool = False


class ReadDownload(Call[bytes], frozen=True, kw_only=True):
    """A block of one's own download, which is empty past its end."""

    role: ClassVar[Role] = "pusher"
    handle: str
    offset: Annotated[int, Meta(ge=0, le=2**60)] = 0


class DropDownload(Call[None], frozen=True, kw_only=True):
    role: ClassVar[Role] = "pusher"
    handle: str
