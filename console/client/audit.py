"""The audit trail, the kept versions, and what a user could see."""

from typing import Any, ClassVar, Literal

from console.client.protocol import Call, Record, Role
from console.client.pushes import (
    Applied,
    GuardName,
    Number,
    PushKind,
    Row,
    State,
    Trigger,
)


class WriteRecord(Record, frozen=True, kw_only=True):
    """One line of the audit trail. Each kind of write adds fields of its own."""

    id: int = 0
    started_at: str
    finished_at: str | None = None
    by: str
    trigger: Trigger = "manual"
    kind: str
    target: str | None
    environment: str
    # `sending` until the outcome is settled.
    state: State | Literal["sending"]
    applied: Applied = "no"
    exit_code: int | None = None
    message: str | None = None
    reason: str | None = None


class PushRecord(WriteRecord, frozen=True, kw_only=True):
    """Below the pusher role, free text and `user` are left out."""

    kind: PushKind
    mode: str
    datasource: str
    datasource_id: str | None = None
    table: str
    # Whom a revocation is about.
    user: str | None = None
    source: str | None = None
    source_hash: str | None = None
    baseline: str | None = None
    rows: int | None = None
    added: int | None = None
    removed: int | None = None
    held_rows: int = 0
    # The guards that stopped it, or that were overridden.
    guards: list[GuardName] = []
    forced: bool = False
    revocations_only: bool = False
    request_id: str | None = None
    job_id: str | None = None
    # The kept version that it made.
    version: int | None = None
    # What was set for this push alone, over the target's settings.
    settings: dict[str, Any] = {}
    # The first record of the batch, if this is a further table of it.
    part_of: int | None = None
    approved_by: str | None = None
    approval_reason: str | None = None


class PushPage(Record, frozen=True, kw_only=True):
    total: int
    offset: int
    pushes: list[PushRecord]


class ListPushes(Call[PushPage], frozen=True, kw_only=True):
    """The audit trail, newest first."""

    role: ClassVar[Role] = "viewer"
    target: str | None = None
    environment: str | None = None
    offset: Number = 0
    limit: Number = 200


class Version(Record, frozen=True, kw_only=True):
    """The whole table at one time: as a push left it, or as it was `found` on the server."""

    id: int
    at: str
    origin: Literal["pushed", "found"]
    push: int | None
    rows: int
    table: str = ""


class ListVersions(Call[list[Version]], frozen=True, kw_only=True):
    """The versions that a target can be rolled back to, newest first."""

    role: ClassVar[Role] = "pusher"
    target: str


class Access(Record, frozen=True, kw_only=True):
    """One user's rows in one table."""

    environment: str
    datasource: str
    table: str
    columns: list[str]
    # None when nothing is known of the table at that time.
    rows: list[Row] | None
    # The time of the version that answers.
    as_of: str | None
    # Why the answer may not be the whole truth.
    caveat: str | None = None


class GetAccess(Call[list[Access]], frozen=True, kw_only=True):
    """What could this user see then? One answer for each entitlement table on record."""

    role: ClassVar[Role] = "pusher"
    user: str
    # ISO 8601, UTC unless it says otherwise. A bare date gives every row held at any time that
    # day. Unset: now.
    at: str | None = None
    target: str | None = None
    environment: str | None = None


class CurrentRows(Record, frozen=True, kw_only=True):
    environment: str
    datasource: str
    table: str
    # Where the rows come from. It completes "These are ...".
    origin: str
    columns: list[str]
    total: int
    # Numbers and truth values are what they are, and all else is text.
    rows: list[list[Any]]
    # With `user`: whether they get in at all, by these rows or otherwise.
    access: Literal["none", "some", "unknown"] | None = None
    # What a reader must know beside the rows, as sentences.
    notes: list[str] = []


class GetRows(Call[CurrentRows], frozen=True, kw_only=True):
    """A target's table as the server has it now, or the rows that let `user` in."""

    role: ClassVar[Role] = "pusher"
    target: str
    # One of the target's tables. Unset: its first.
    table: str | None = None
    user: str | None = None
    # Conditions that must all hold, as in `region = EMEA`.
    where: list[str] = []
    limit: Number | None = None
