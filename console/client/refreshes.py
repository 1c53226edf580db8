"""Extract refreshes and runs of flows: how they stand, and starting one."""

from typing import ClassVar, Literal

from console.client.insight import Placed
from console.client.protocol import Call, Record, Role
from console.client.pushes import Number
from console.client.table_page import TablePage
from console.client.writes import PreviewWrite


class RefreshedAsset(Placed, frozen=True, kw_only=True):
    # Of the last run: how it went, and when it ended or, if it goes on, began.
    state: Literal["success", "failed", "running", "cancelled", "unknown"]
    at: str | None
    # Of the latest failure since the last success that gives a reason.
    error: str | None
    # In a row.
    failures: int
    # Failures of one kind share this.
    cause: str | None
    # Only the Repository can say `yes`.
    suspended: Literal["yes", "probably"] | None
    # The last run's time, and the median of the successful ones before it.
    seconds: int | None
    usual_seconds: int | None
    slow: bool
    # Its own, or those of the workbooks that it feeds.
    views: int | None
    # The names of the workbooks that it feeds, the most viewed first.
    downstream: list[str] = []


class ListRefreshes(Call[TablePage[RefreshedAsset]], frozen=True, kw_only=True):
    """Worst first: failing, slow, not known to be well, and well; each by its views."""

    role: ClassVar[Role] = "viewer"
    filter_keys: ClassVar[tuple[str, ...]] = ("name", "project", "owner", "kind", "state", "cause")
    environment: str | None = None
    # Those that have failed since their last success, or are suspended.
    failed: bool = False
    # A cause, or words that only one cause holds.
    cause: str | None = None
    text: str = ""
    sort: Literal["name", "state", "at", "fails", "views"] | None = None
    descending: bool = False
    offset: Number = 0
    limit: Number = 200


class RefreshCause(Record, frozen=True, kw_only=True):
    cause: str
    assets: int
    suspended: int
    # Added up over the assets.
    views: int | None
    # The name of the most viewed.
    example: str


class ListRefreshCauses(Call[TablePage[RefreshCause]], frozen=True, kw_only=True):
    role: ClassVar[Role] = "viewer"
    environment: str | None = None


class PreviewRefresh(PreviewWrite, frozen=True, kw_only=True):
    role: ClassVar[Role] = "operator"
    # Each as a LUID, a name or PROJECT/NAME; or by the store's keys; or every failure of a cause.
    assets: list[str] = []
    keys: list[Number] = []
    cause: str | None = None
    environment: str | None = None
    # The write ends when the jobs have, and a step fails if its job does.
    wait: bool = False
