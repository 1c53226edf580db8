"""Previewing and sending a push."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta

from console.client.protocol import Call, Event, Record, Role

State = Literal["previewed", "unchanged", "verified", "unverified", "refused", "failed", "partial"]
# Whether the server's table took the change.
Applied = Literal["yes", "no", "unknown"]
PushKind = Literal["push", "rollback", "revoke", "publish"]
Trigger = Literal["manual", "period", "watch", "retry", "verify"]
Stage = Literal[
    "waiting",
    "reading",
    "comparing",
    "uploading",
    "running",
    "verifying",
    "done",
    "looking",
    "changing",
]
GuardName = Literal[
    "empty", "revoked", "granted", "duplicate_keys", "blank_users", "schema", "no_match",
    "payload", "hold", "baseline", "appended", "window", "approval", "repeated_facts",
    "filter_lost", "restored_access", "model_unchecked", "open_blank", "empty_column",
    "garbled_user", "reach",
]  # fmt: skip
UserFilter = Literal["changed", "gains", "losses", "loses_all", "unknown"]
# One row's values as text, in the order of the `columns` beside it.
Row = list[str | None]
Number = Annotated[int, Meta(ge=-(2**31), le=2**31)]

# The guard on revoked rows is not among these, as a feed that was cut off looks like mass leaving.
_PASSED_BY_REVOCATIONS = (
    *("granted", "duplicate_keys", "blank_users", "payload", "appended", "repeated_facts"),
    *("open_blank", "garbled_user", "reach"),
)
STAGE_LABELS: dict[Stage, str] = {
    "waiting": "Waiting for another job on this data source",
    "reading": "Reading the source and the baseline",
    "comparing": "Comparing",
    "uploading": "Uploading",
    "running": "Waiting for Tableau's job",
    "verifying": "Verifying",
    "looking": "Reading the server",
    "changing": "Making the changes",
    "done": "Done",
}


class PushProgress(Event, frozen=True, kw_only=True):
    """`done` counts rows while reading and bytes while uploading. Every run ends with `done`."""

    # The `ticket` of the call that is being served. Empty for an unattended push.
    ticket: str
    environment: str
    target: str | None
    stage: Stage
    done: int = 0
    total: int | None = None
    # Unix time. Events wait to be coalesced, so their arrival says little.
    at: float = 0

    def subject(self) -> object:
        return self.ticket, self.target, self.stage


class TableUpload(Record, frozen=True, kw_only=True):
    """The rows for one of a target's several tables."""

    table: str
    upload: str
    name: str = "the file"


class PushRequest(Record, frozen=True, kw_only=True):
    """What to push. The rows are `upload`'s, else a rollback's, else the target's own source's."""

    target: str | None = None
    # Keys of `[targets.NAME]` for this push alone, such as `mode` and `key`. Without `target`
    # they name the table: `environment`, `datasource` and `table`. With it, `table` picks one.
    settings: dict[str, Any] = {}
    # From `client.upload`. An upload serves one request.
    upload: str | None = None
    upload_name: str = "the file"
    # In place of `upload`, for a target with several tables. Only these tables are pushed.
    uploads: list[TableUpload] = []
    # Download the data source as the baseline, whatever its size.
    read_baseline: bool = False
    # Conditions of a delete or an update, all of which must hold, as in `region = EMEA`.
    where: list[str] = []
    rollback: bool = False
    # The version to roll back to. Unset: the table as it was before its last push.
    version: int | None = None


class SendOptions(Record, frozen=True, kw_only=True):
    force: bool = False
    revocations_only: bool = False
    require_verified: bool = False
    reason: str | None = None


class Baseline(Record, frozen=True, kw_only=True):
    kind: Literal["server", "copy", "none"]
    # Completes "Baseline: ...".
    description: str
    rows: int | None = None


class Guard(Record, frozen=True, kw_only=True):
    """A guard that stops the push."""

    name: GuardName
    message: str
    can_force: bool
    # The settings that the message advises.
    remedy: list[str] = []

    def stops(self, options: SendOptions) -> bool:
        if options.revocations_only and self.name in _PASSED_BY_REVOCATIONS:
            return False
        return not (options.force and self.can_force)


class Downstream(Record, frozen=True, kw_only=True):
    """A workbook that reads the data source."""

    id: str
    name: str
    project: str
    url: str | None
    # It shows the new rows only after its own extract has been refreshed.
    has_extract: bool


class UserChange(Record, frozen=True, kw_only=True):
    # None on a table that has no user column, and for rows whose user is NULL.
    user: str | None
    gained: int
    lost: int
    # None in the audit trail.
    rows_after: int | None = None
    unknown_to_site: bool = False
    # The first few rows of each. `ListRowChanges` has them all.
    gains: list[Row] = []
    losses: list[Row] = []
    # The counts and rows are of keys, such as regions, and a column that is no key is empty.
    by_key: bool = False


class Preview(Record, frozen=True, kw_only=True):
    """Bound to its rows and its baseline. Counts that need a baseline are None without one."""

    id: str
    kind: PushKind
    mode: str
    target: str | None
    environment: str
    production: bool
    read_only: bool
    datasource: str
    table: str
    columns: list[str]
    user_column: str | None
    source: str
    baseline: Baseline
    # The source's rows, less those of held users.
    rows: int
    rows_after: int | None = None
    added: int | None = None
    removed: int | None = None
    users_gaining: int | None = None
    users_losing: int | None = None
    users_losing_all: int | None = None
    unknown_users: int | None = None
    # Rows left out because their user is on hold.
    held_rows: int = 0
    # The first users who lose rows: after a refusal, the revocations that are waiting.
    revocations: list[UserChange] = []
    guards: list[Guard] = []
    can_send_revocations: bool = False
    near_matches: list[str] = []
    warnings: list[str] = []
    downstream: list[Downstream] = []
    # The further tables of the same batch. Their guards are among this preview's.
    other_tables: list["Preview"] = []
    needs_approval: bool = False

    @property
    def each_table(self) -> list["Preview"]:
        return [self, *self.other_tables]

    def stops(self, options: SendOptions) -> list[Guard]:
        """The guards that these options do not get past."""
        return [guard for guard in self.guards if guard.stops(options)]


def totals(tables: Sequence[object]) -> dict[str, Any]:
    """The `rows`, `added` and `removed` of several tables together, where each is known."""
    counts = {
        name: [getattr(each, name) for each in tables] for name in ("rows", "added", "removed")
    }
    return {name: None if None in each else sum(each) for name, each in counts.items()}


class Link(Record, frozen=True, kw_only=True):
    name: str
    url: str


class PushResult(Record, frozen=True, kw_only=True):
    state: State
    rows: int | None = None
    added: int | None = None
    removed: int | None = None
    # What happened and, unless all is well, why and what to do next.
    message: str
    exit_code: int = 0
    applied: Applied = "no"
    target: str | None = None
    # Its number in the audit trail.
    push: int | None = None
    job_id: str | None = None
    # The table, its holds or its environment changed after the preview. Make it again.
    stale: bool = False
    # The dashboards to reload.
    links: list[Link] = []
    notes: list[str] = []
    preview: Preview | None = None
    # Who gains and loses, in the JSON of a dry run.
    users: list[UserChange] = []


class PreviewPush(Call[Preview], frozen=True, kw_only=True):
    """Changes nothing. The engine keeps the preview for an hour, for its caller alone."""

    role: ClassVar[Role] = "pusher"
    request: PushRequest
    # Any text that lets the caller tell its own `PushProgress` events from others.
    ticket: str = ""


class SendPush(Call[PushResult], frozen=True, kw_only=True):
    """Send exactly what was previewed, and return when it is verified.

    A refusal or a failure is a result, not an error, and is recorded. After a refusal by a guard
    the same preview can be sent again with `force` or `revocations_only`.
    """

    role: ClassVar[Role] = "pusher"
    preview: str
    options: SendOptions = SendOptions()
    ticket: str = ""


class RunPush(Call[PushResult], frozen=True, kw_only=True):
    """Preview and send in one turn, so that no other push can come between."""

    role: ClassVar[Role] = "pusher"
    request: PushRequest
    options: SendOptions = SendOptions()
    ticket: str = ""


class Pushable(Record, frozen=True, kw_only=True):
    names: list[str]
    # Why each of the other targets is left out.
    skipped: dict[str, str]


class ListPushable(Call[Pushable], frozen=True, kw_only=True):
    """The targets that a push of all takes. A broken one is among them, so that it fails."""

    role: ClassVar[Role] = "pusher"


class DiscardPreview(Call[None], frozen=True, kw_only=True):
    role: ClassVar[Role] = "pusher"
    preview: str


class UserChangePage(Record, frozen=True, kw_only=True):
    total: int
    offset: int
    columns: list[str]
    users: list[UserChange]


class ListUserChanges(Call[UserChangePage], frozen=True, kw_only=True):
    """Who gains and loses, in a `preview` or a past `push`. Those who lose come first."""

    role: ClassVar[Role] = "pusher"
    preview: str | None = None
    push: Number | None = None
    # Found in a user's name or in any value that they gain or lose, in any letter case.
    search: str = ""
    # `loses_all` and `unknown` apply to previews only.
    only: UserFilter = "changed"
    offset: Number = 0
    limit: Number = 200


class RowChange(Record, frozen=True, kw_only=True):
    # How many such rows are gained, or lost if negative.
    count: int
    values: Row


class RowChangePage(Record, frozen=True, kw_only=True):
    total: int
    offset: int
    columns: list[str]
    rows: list[RowChange]


class ListRowChanges(Call[RowChangePage], frozen=True, kw_only=True):
    """The rows gained and lost in a `preview` or a past `push`: one user's, or everyone's."""

    role: ClassVar[Role] = "pusher"
    preview: str | None = None
    push: Number | None = None
    user: str | None = None
    offset: Number = 0
    limit: Number = 200
