"""Starting, steering and watching pulls."""

from typing import ClassVar, Literal

from console.client.estate import AssetFilter, Counts
from console.client.protocol import Call, Event, Record, Role

Trigger = Literal["initial", "schedule", "force", "refresh", "reprocess", "resume", "retry"]
PullState = Literal["running", "done", "incomplete", "failed", "cancelled", "interrupted"]


class Pull(Record, frozen=True, kw_only=True):
    """One shallow pull, or one run of the deep workers until their queue was empty."""

    id: int
    environment: str
    kind: Literal["shallow", "deep"]
    trigger: Trigger
    state: PullState
    started_at: str
    duration: float
    source: Literal["rest", "repository"] = "rest"
    # The Unix user who asked for it.
    by: str | None = None
    seen: int = 0
    new: int = 0
    changed: int = 0
    deleted: int = 0
    failed: int = 0
    requests: int = 0
    bytes: int = 0
    # Why it failed or is incomplete, or that it fell back to REST.
    note: str | None = None


class Progress(Record, frozen=True, kw_only=True):
    trigger: Trigger
    phase: str
    done: int = 0
    total: int | None = None
    per_second: float | None = None
    seconds_left: float | None = None


class EnvironmentState(Record, frozen=True, kw_only=True):
    name: str
    url: str
    production: bool = False
    read_only: bool = False
    paused: bool = False
    health: Literal["new", "ok", "warning", "stale", "failed"] = "new"
    # Why the health is not ok, and what to do.
    problem: str | None = None
    counts: Counts = Counts()
    shallow: Progress | None = None
    deep: Progress | None = None
    last_good_pull_at: str | None = None
    next_pull_at: str | None = None
    token_expires_at: str | None = None
    is_sweeping: bool = False
    # What the sweeps could not read. A refusal leaves the health alone.
    sweep_notes: list[str] = []


class PullProgress(Event, frozen=True, kw_only=True):
    """The running pulls of one environment. Both are None once it is idle."""

    environment: str
    shallow: Progress | None
    deep: Progress | None

    def subject(self) -> object:
        return self.environment


class ListEnvironments(Call[list[EnvironmentState]], frozen=True, kw_only=True):
    role: ClassVar[Role] = "viewer"


class StartPull(Call[list[Pull]], frozen=True, kw_only=True):
    """Force on Demand for one environment, or Refresh for all of them."""

    role: ClassVar[Role] = "operator"
    environment: str | None = None
    # Reply only when the shallow pull is over and the deep queue has drained.
    wait: bool = False
    # Run every sweep afterwards. `wait` then waits for them too.
    sweep: bool = False


class Queued(Record, frozen=True, kw_only=True):
    queued: int
    # Known only after waiting.
    failed: int | None = None


class Reprocess(Call[Queued], frozen=True, kw_only=True):
    role: ClassVar[Role] = "operator"
    filter: AssetFilter
    wait: bool = False


class SteerPulls(Call[None], frozen=True, kw_only=True):
    role: ClassVar[Role] = "operator"
    action: Literal["pause", "resume", "cancel"]
    environment: str | None = None


class ListPulls(Call[list[Pull]], frozen=True, kw_only=True):
    """Running and earlier pulls, newest first."""

    role: ClassVar[Role] = "viewer"
    environment: str | None = None
    limit: int | None = None
