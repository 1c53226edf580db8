"""Revoking a user, and the holds that keep them out."""

from typing import ClassVar

from console.client.protocol import Call, Record, Role
from console.client.pushes import PushResult, SendOptions, State


class Revocation(Record, frozen=True, kw_only=True):
    user: str
    # The worst of `results`.
    state: State
    message: str
    exit_code: int
    held: bool
    near_matches: list[str] = []
    # One for each target.
    results: list[PushResult] = []


class Revoke(Call[Revocation], frozen=True, kw_only=True):
    """Take a user's rows away and hold them out. One target's failure does not stop the rest."""

    role: ClassVar[Role] = "pusher"
    user: str
    # Empty: every target, with a hold that covers every table.
    targets: list[str] = []
    # Only preview: each result is `previewed`, with its `preview`.
    dry_run: bool = False
    # `force` goes ahead although no known row has this user.
    options: SendOptions = SendOptions()
    ticket: str = ""


class Hold(Record, frozen=True, kw_only=True):
    id: int
    user: str
    # None: every table.
    target: str | None
    placed_at: str
    placed_by: str
    reason: str | None = None
    released_at: str | None = None
    released_by: str | None = None
    release_reason: str | None = None


class ListHolds(Call[list[Hold]], frozen=True, kw_only=True):
    role: ClassVar[Role] = "pusher"
    include_released: bool = False


class Release(Call[list[Hold]], frozen=True, kw_only=True):
    """Lift a user's holds and return them. The rows come back with the next push that has them."""

    role: ClassVar[Role] = "pusher"
    user: str
    # Empty: all of the user's holds.
    targets: list[str] = []
    reason: str | None = None
