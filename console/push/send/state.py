"""All that is stored about a push under way, so that another engine could finish it."""

from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from console.client.audit import PushRecord
from console.client.pushes import SendOptions
from console.push.plan.draft import Draft
from console.push.table import actions, readback, rows, versions
from console.push.table.layout import Layout, Route
from console.push.table.visible import Rehearsed
from console.store.pushed_tables import PushedTable
from console.units import parse_duration
from console.writes.journal import OpenWrite, Subject

AFTER_FILE = "after.parquet"
CHANGES_FILE = "changes.parquet"


class PushState(Struct, kw_only=True):
    # `uploading`: nothing that changes the table has been sent. `submitted`: it may have been.
    stage: Literal["uploading", "submitted", "running"] = "uploading"
    # When the request id was first sent.
    submitted_at: str | None = None
    # Tableau may answer a repeated request id with a job that does nothing, so after a resend
    # the job's success is no proof.
    was_resent: bool = False
    # The server has taken in the file of a publish, which has no job to follow.
    is_published: bool = False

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
    rehearsed: Rehearsed = None
    # The further tables of the batch. The first state has everyone's `actions` and the payload.
    others: list["PushState"] = []
    # The number of a further table's own record.
    push: int = 0

    @property
    def each_table(self) -> list["PushState"]:
        return [self, *self.others]

    @property
    def subject(self) -> Subject:
        return self.table.server, self.table.datasource_id


OpenPush = OpenWrite[PushRecord, PushState]


def first_state(drafts: list[Draft], options: SendOptions) -> PushState:
    first, *others = (table_state(draft, options) for draft in drafts)
    for other in others:
        first.actions += other.actions
        first.has_payload |= other.has_payload
        first.others.append(replace(other, actions=[], folder=f"{first.folder}/{other.folder}"))
    return first


def table_state(draft: Draft, options: SendOptions) -> PushState:
    baseline, layout, target = draft.baseline, draft.layout, draft.request.target
    is_in_order = baseline.version is not None and rows.same_order(
        versions.columns_of(baseline.version), layout.columns
    )
    return PushState(
        table=replace(baseline.table, user_column=layout.user_column),
        layout=layout,
        route=baseline.route,
        account=baseline.account,
        actions=actions.for_tableau(
            draft.actions, layout.schema, layout.name, draft.payload_suffix
        ),
        folder=draft.space.folder.name,
        has_payload=any(action.source for action in draft.actions),
        has_baseline=draft.has_baseline,
        rows_after=draft.rows_after,
        continues=baseline.is_fresh or (draft.has_baseline and is_in_order),
        holds=[hold.id for hold in draft.holds],
        unread=baseline.unread,
        read_back_bytes=int(target.read_back_mb * readback.MEGABYTE),
        job_timeout=parse_duration(target.job_timeout),
        keep_versions=target.keep_versions,
        require_verified=options.require_verified or target.require_verified,
        rehearsed=baseline.rehearsed,
    )
