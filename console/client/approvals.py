"""Pushes that wait for a second person."""

from typing import ClassVar

from console.client.protocol import Call, Record, Role
from console.client.pushes import Number, Preview, PushResult


class WaitingPush(Record, frozen=True, kw_only=True):
    # Its number in the audit trail.
    push: int
    asked_at: str
    by: str
    reason: str | None
    # Whether approving it also overrides the guards that the preview lists.
    forced: bool
    # Why the caller may not approve it. None if they may.
    refusal: str | None
    preview: Preview

    @property
    def place(self) -> str:
        return self.preview.target or self.preview.datasource


class ListApprovals(Call[list[WaitingPush]], frozen=True, kw_only=True):
    """Oldest first. Any pusher may page through the changes of these previews."""

    role: ClassVar[Role] = "pusher"


class Approve(Call[PushResult], frozen=True, kw_only=True):
    """Send exactly the preview that waits as `push`, and return when it is verified."""

    role: ClassVar[Role] = "pusher"
    push: Number
    reason: str
    ticket: str = ""


class Decline(Call[PushResult], frozen=True, kw_only=True):
    """Drop a waiting push, on record. Whoever asked for it may do so too."""

    role: ClassVar[Role] = "pusher"
    push: Number
    reason: str
