"""Alerts: what is sent, and how each receiver stands."""

from typing import ClassVar, Literal

from console.client.protocol import Call, Record, Role
from console.client.today import TodayItem


class Alert(Record, frozen=True, kw_only=True):
    """What a webhook or a command gets, and what waits in the store. A stored format."""

    # The same at every try, so that a receiver can drop a repeat.
    id: str
    event: Literal["appeared", "worsened", "cleared", "digest", "test"]
    at: str
    # One line that says it all.
    text: str
    item: TodayItem | None = None
    # Of a digest: what is open, and what has cleared since the last one.
    items: list[TodayItem] = []
    cleared: list[TodayItem] = []


class ReceiverState(Record, frozen=True, kw_only=True):
    name: str
    # None for one whose settings are wrong or gone.
    kind: str | None
    # As in `at once` or `daily at 07:30 UTC`.
    when: str | None
    severity: str | None
    waiting: int
    waiting_since: str | None
    last_sent_at: str | None
    # In a row.
    failures: int
    problem: str | None


class ListReceivers(Call[list[ReceiverState]], frozen=True, kw_only=True):
    role: ClassVar[Role] = "viewer"


class ReceiverTrial(Record, frozen=True, kw_only=True):
    name: str
    kind: str | None
    ok: bool
    detail: str


class TryReceivers(Call[list[ReceiverTrial]], frozen=True, kw_only=True):
    """Send each a test message now, ahead of whatever waits."""

    role: ClassVar[Role] = "operator"
    # Empty: every receiver.
    names: list[str] = []
