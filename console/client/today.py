"""Everything that needs a person, and the alerts that tell of it."""

from typing import ClassVar, Literal, get_args

from console.client.protocol import Call, Record, Role
from console.client.table_page import TablePage

# Someone may see rows that they should not; something does not work; something deserves a look.
Severity = Literal["critical", "error", "warning"]
WORST_FIRST: tuple[Severity, ...] = get_args(Severity)
What = Literal[
    "revocation", "target", "finding", "approval", "write", "config", "pull", "token",
    "refresh", "broken", "sweep", "alerts", "engine",
]  # fmt: skip

ALL_WELL = "All is well: nothing needs you."
NOT_ALL_KNOWN = "Not all is known"


class TodayItem(Record, frozen=True, kw_only=True):
    """Viewers and alerts get it whole, so it counts people and never names them."""

    # The same for as long as the problem is, and again if it comes back.
    id: str
    severity: Severity
    what: What
    name: str
    text: str
    environment: str | None = None
    # When it was first seen, or last got worse.
    since: str = ""
    # How many things it stands for.
    count: int = 1
    # What it leads to, where that is one thing: an asset's id, a target, or a write's number.
    asset: str | None = None
    target: str | None = None
    write: int | None = None
    # Of a failing refresh, or the kind of a finding.
    cause: str | None = None
    state: Literal["open", "acknowledged", "snoozed"] = "open"
    # Who last acknowledged, snoozed or reopened it.
    marked_by: str | None = None
    marked_at: str | None = None
    snoozed_until: str | None = None


class ListToday(Call[TablePage[TodayItem]], frozen=True, kw_only=True):
    """Worst first. With no rows, its one note or remark says how things stand."""

    role: ClassVar[Role] = "viewer"
    # Only what appeared or got worse since then, as in `12h`. A note counts the rest.
    since: str | None = None
    # List the acknowledged and snoozed items instead.
    hidden: bool = False
    # Answer from the engine's last look. The topic `today` tells of a later one that differs.
    stored: bool = False


class TodayCount(Record, frozen=True, kw_only=True):
    open: int
    worst: Severity | None
    hidden: int
    # False while something has yet to be read, so that no open item does not mean all is well.
    is_complete: bool


class CountToday(Call[TodayCount], frozen=True, kw_only=True):
    """Answered from memory. Ask again when the topic `today` changes."""

    role: ClassVar[Role] = "viewer"


class MarkToday(Call[list[TodayItem]], frozen=True, kw_only=True):
    """Acknowledge, snooze or reopen items, on record. A hidden one comes back if it gets worse."""

    role: ClassVar[Role] = "operator"
    ids: list[str]
    state: Literal["open", "acknowledged", "snoozed"]
    # How long a snooze lasts.
    duration: str = "1d"


class ListTodayMarks(Call[list[TodayItem]], frozen=True, kw_only=True):
    """Each item as it was when somebody acknowledged, snoozed or reopened it, newest first."""

    role: ClassVar[Role] = "viewer"


class ListTodayGaps(Call[list[str]], frozen=True, kw_only=True):
    """What Today could not see, and so may hide an item."""

    role: ClassVar[Role] = "viewer"
