"""All that is stored about a push under way, so that another engine could finish it."""

from typing import Any, Literal

from msgspec import Struct

from console.push.table.layout import Layout, Route
from console.store.pushed_tables import PushedTable

AFTER_FILE = "after.parquet"
CHANGES_FILE = "changes.parquet"


class PushState(Struct, kw_only=True):
    # `uploading`: nothing that changes the table has been sent. `submitted`: it may have been.
    stage: Literal["uploading", "submitted", "running"] = "uploading"
    # When the request id was first sent.
    submitted_at: str | None = None
    # The job came in answer to a repeated request id, so it may stand for nothing.
    was_resent: bool = False

    table: PushedTable
    layout: Layout
    route: Route
    account: str
    actions: list[dict[str, Any]]
    # Under the engine's folder for pushes. It holds the payload and the two files above.
    folder: str
    has_payload: bool
    has_baseline: bool
    # None when the table that will result is not known.
    rows_after: int | None
    # Whether the changes lead on from the table's latest version.
    continues: bool
    # The holds that the batch honours.
    holds: list[int]
    # Why the data source cannot be downloaded to verify.
    unread: str | None
    read_back_bytes: int
    job_timeout: float
    keep_versions: int
    require_verified: bool
