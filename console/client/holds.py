"""Revoking users, the holds that keep them out, and checking that the server still agrees."""

from typing import ClassVar, Literal

from console.client.protocol import Call, Record, Role
from console.client.pushes import PushResult, SendOptions, State

# A revocation is one batch of conditions, which a server cannot take in any size.
MOST_USERS = 10_000


class TableRevocation(PushResult, frozen=True, kw_only=True):
    """`removed` counts all rows that went or changed. The first two fields say whose they were."""

    user_rows: int | None = None
    # Of people who were on hold already, and had come back.
    other_held_rows: int = 0
    # The other people who see other rows afterwards, as the filter leaves no way round that.
    affected: list[str] = []


class RemainingAccess(Record, frozen=True, kw_only=True):
    """A way in that a revocation does not end."""

    user: str
    environment: str
    datasource: str
    # False: it is unknown whether they have access.
    is_certain: bool
    reason: str
    # How to end it, or to find out.
    advice: str

    @property
    def sentence(self) -> str:
        verb = "still has" if self.is_certain else "may still have"
        where = f"{self.datasource} ({self.environment})"
        return f"{self.user} {verb} access to {where}: {self.reason}. {self.advice}"


class UncheckedContent(Record, frozen=True, kw_only=True):
    """Content that may restrict rows by user, in a place where tabops cannot look."""

    environment: str
    kind: str
    project: str
    name: str
    reason: str

    @property
    def sentence(self) -> str:
        if self.kind == "environment":
            return f"what else {self.environment} holds, as {self.reason}."
        return f"{self.project}/{self.name} ({self.kind} in {self.environment}), as {self.reason}."


class Revocation(Record, frozen=True, kw_only=True):
    # The names of `users`, with commas between.
    user: str
    # The worst of `results`, or `failed` if any access remains.
    state: State
    # It starts with what remains.
    message: str
    exit_code: int
    held: bool
    near_matches: list[str] = []
    # One for each table.
    results: list[TableRevocation] = []
    users: list[str] = []
    # The names that no known row has. They were neither sent nor held.
    unmatched: list[str] = []
    remaining: list[RemainingAccess] = []
    not_checked: list[UncheckedContent] = []


class Revoke(Call[Revocation], frozen=True, kw_only=True):
    """Take users' rows away and hold them out. One target's failure does not stop the rest."""

    role: ClassVar[Role] = "pusher"
    # One name, or several in `users`.
    user: str = ""
    users: list[str] = []
    # Empty: every secured source, with a hold that covers every table.
    targets: list[str] = []
    # Only preview: each result is `previewed`, with its `preview`.
    dry_run: bool = False
    # `force` goes ahead although no known row has this user.
    options: SendOptions = SendOptions()
    ticket: str = ""


class Verification(Record, frozen=True, kw_only=True):
    """One table on the server, compared with its last push and the holds."""

    target: str
    environment: str
    datasource: str
    table: str
    at: str
    # `repaired`: people on hold had come back and were removed again, and nothing else differs.
    state: Literal["clean", "repaired", "drift", "unknown"]
    # Has counts, and never a name.
    message: str
    exit_code: int = 0
    # Rows that the last push lacks, and rows of it that the server lacks. None: not compared.
    added: int | None = None
    removed: int | None = None
    # Rows that named people on hold, and the number in the audit trail of their removal.
    held_rows: int = 0
    push: int | None = None
    remaining: list[RemainingAccess] = []
    # The push that the rows were compared with, or 0 if they were compared as first found.
    since_push: int | None = None
    # It had rows that an unfinished revocation was to remove.
    awaits_revocation: bool = False
    # Something other than a publish by tabops has taken the security filter away.
    lost_filter: bool = False


class Verify(Call[list[Verification]], frozen=True, kw_only=True):
    """Read the server. People on hold who have come back are removed again; nothing else is."""

    role: ClassVar[Role] = "pusher"
    # Empty: every target.
    targets: list[str] = []
    # Count a table that is too large to read as a failure.
    require_verified: bool = False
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
