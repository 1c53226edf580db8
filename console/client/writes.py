"""Writes of several steps, such as a change of owners, and the trail of all writes."""

from collections import Counter
from typing import Annotated, ClassVar, Literal

from msgspec import Meta

from console.client.audit import WriteRecord
from console.client.protocol import Call, Record, Role
from console.client.pushes import Applied, Number, State
from console.client.table_page import TablePage

StepState = Literal[
    # To be sent, and sent but not yet read back.
    "planned", "sending",
    # Seen on the server: after it was sent, or before.
    "done", "unchanged",
    # Stopped by a guard; refused by the server; sent but not seen; never reached.
    "skipped", "failed", "unknown", "left",
]  # fmt: skip
DEFAULT_LIMIT = 500


class Step(Record, frozen=True, kw_only=True):
    """One change to one item."""

    action: str
    # Empty for a step that spans the environments.
    environment: str
    site: str = ""
    kind: str
    id: str
    name: str
    # What changes, in words for people.
    before: str | None = None
    after: str | None = None
    state: StepState = "planned"
    # Why it is not done, or what goes with it.
    note: str | None = None
    # What a person has yet to do, although the step is done.
    todo: str | None = None
    sent_at: str | None = None
    # Whatever else the action needs, such as LUIDs. It is stored, so it never holds a secret.
    values: dict[str, str] = {}

    @property
    def is_finished(self) -> bool:
        return self.state in ("done", "unchanged")

    @property
    def item(self) -> str:
        return f"{self.kind} {self.name}"

    @property
    def place(self) -> str:
        return "/".join(filter(None, (self.environment, self.site)))

    @property
    def change(self) -> str:
        return " -> ".join(filter(None, (self.before, self.after)))


def tally(steps: list[Step]) -> str:
    """As in `3 done, 1 skipped`."""
    return ", ".join(
        f"{count:,} {state}" for state, count in Counter(s.state for s in steps).items()
    )


class BatchRecord(WriteRecord, frozen=True, kw_only=True):
    # As in `kim to ana`.
    title: str
    forced: bool = False
    undoes: int | None = None


class WriteReport(Record, frozen=True, kw_only=True):
    """A preview, or how a write ended."""

    # Of a preview, for `SendWrite`.
    id: str = ""
    # In the trail.
    number: int | None = None
    kind: str
    title: str = ""
    state: State | Literal["sending"]
    applied: Applied = "no"
    message: str
    exit_code: int = 0
    # The production environments that a preview would change.
    production: list[str] = []
    steps: list[Step] = []
    # One line for each thing that remains for a person to do.
    left: list[str] = []

    @property
    def planned(self) -> int:
        return sum(step.state == "planned" for step in self.steps)


class PreviewWrite(Call[WriteReport], frozen=True, kw_only=True):
    """What the previews of such writes share. Each is kept for an hour, for its caller alone."""

    # Go ahead with the steps that a guard would skip.
    force: bool = False
    # The most items of content to change.
    limit: Annotated[int, Meta(ge=1)] = DEFAULT_LIMIT
    ticket: str = ""

    @classmethod
    def reply_type(cls) -> type[WriteReport]:
        return WriteReport


class PreviewChown(PreviewWrite, frozen=True, kw_only=True):
    # Each as a LUID, a name or PROJECT/NAME; or by the store's keys.
    assets: list[str] = []
    keys: list[Number] = []
    to: str
    environment: str | None = None


class PreviewMove(PreviewWrite, frozen=True, kw_only=True):
    assets: list[str] = []
    keys: list[Number] = []
    # A LUID, a path or a name.
    project: str
    environment: str | None = None


class PreviewRepoint(PreviewWrite, frozen=True, kw_only=True):
    """For a password that rotates, the two hosts are the same."""

    from_host: str
    to_host: str
    port: Annotated[int, Meta(ge=1, le=65535)] | None = None
    only_user: str | None = None
    user: str | None = None
    # It is kept in memory with the preview, and stored nowhere.
    password: str | None = None
    # Unset: every environment.
    environment: str | None = None


class PreviewOffboard(PreviewWrite, frozen=True, kw_only=True):
    # A name, DOMAIN\name or a LUID.
    user: str
    to: str
    remove: bool = False
    # Unset: every environment.
    environment: str | None = None


class PreviewUndo(PreviewWrite, frozen=True, kw_only=True):
    """A pusher may undo a push. Any other write takes an admin."""

    role: ClassVar[Role] = "pusher"
    number: Number
    # The database's earlier password, for the undo of a repoint.
    password: str | None = None


class SendWrite(Call[WriteReport], frozen=True, kw_only=True):
    """Send the steps of one's own preview. A refusal or a failure is a result, and is recorded."""

    role: ClassVar[Role] = "operator"
    preview: str
    reason: str | None = None
    ticket: str = ""


class GetWrite(Call[WriteReport], frozen=True, kw_only=True):
    role: ClassVar[Role] = "pusher"
    number: Number


class WriteRow(Record, frozen=True, kw_only=True):
    """Below the pusher role, `title`, `message` and `reason` are left out, as they name people."""

    number: int
    kind: str
    state: State | Literal["sending"]
    applied: Applied
    exit_code: int | None = None
    started_at: str
    finished_at: str | None = None
    by: str
    environment: str
    target: str | None = None
    undoes: int | None = None
    title: str | None = None
    message: str | None = None
    reason: str | None = None


class ListWrites(Call[TablePage[WriteRow]], frozen=True, kw_only=True):
    """Every write, pushes too, newest first."""

    role: ClassVar[Role] = "viewer"
    filter_keys: ClassVar[tuple[str, ...]] = (
        "kind",
        "state",
        "by",
        "env",
        "target",
        "title",
        "reason",
    )
    text: str = ""
    offset: Number = 0
    limit: Number = 200
