"""Push targets, and the data sources that could become one."""

from typing import Any, ClassVar, Literal

from console.client.audit import PushRecord
from console.client.protocol import Call, Record, Role
from console.client.pushes import Stage


class Pause(Record, frozen=True, kw_only=True):
    """Why a target's schedule and watch are stopped. Holds and pushes by hand still apply."""

    # `new_store`: the engine started on an empty store, so earlier holds may have been lost.
    cause: Literal["hand", "rollback", "new_store"]
    at: str
    by: str
    # Left out below the pusher role.
    reason: str | None = None


class TargetState(Record, frozen=True, kw_only=True):
    name: str
    environment: str
    datasource: str
    table: str | None
    # The further tables, which change in one batch with `table`.
    other_tables: list[str] = []
    mode: str
    # The file's path, `query`, or None when each push brings its own file.
    source: str | None
    # As in `every 15m` or `watching`.
    schedule: str | None = None
    production: bool = False
    read_only: bool = False
    # Set while a push is under way.
    stage: Stage | None = None
    last_push: PushRecord | None = None
    last_good_push_at: str | None = None
    holds: int = 0
    # A guard, a failure, drift or an overdue push. None when all is well.
    problem: str | None = None
    paused: Pause | None = None
    # What deserves a look and does not fail `status`, such as a pause.
    warnings: list[str] = []

    @property
    def all_tables(self) -> str | None:
        return self.table and ", ".join([self.table, *self.other_tables])


class ListTargets(Call[list[TargetState]], frozen=True, kw_only=True):
    role: ClassVar[Role] = "viewer"


class GetTarget(Call[dict[str, Any]], frozen=True, kw_only=True):
    """The keys that `[targets.NAME]` sets."""

    name: str


class SaveTarget(Call[TargetState], frozen=True, kw_only=True):
    """Check the data source, table and columns against the server, and save."""

    name: str
    # Keys of `[targets.NAME]`. An update names only those that change; null unsets one.
    settings: dict[str, Any]
    update: bool = False
    # Values of the variables that `settings` names, which a running engine cannot inherit.
    variables: dict[str, str] = {}

    def __repr__(self) -> str:
        return f"SaveTarget(name={self.name!r})"


class RemoveTarget(Call[None], frozen=True, kw_only=True):
    """Its audit trail, versions and holds stay."""

    name: str


class PauseTargets(Call[list[TargetState]], frozen=True, kw_only=True):
    """Stop the targets' unattended pushes until they are resumed."""

    role: ClassVar[Role] = "pusher"
    # Empty: every target.
    names: list[str] = []
    reason: str | None = None


class ResumeTargets(Call[list[TargetState]], frozen=True, kw_only=True):
    """Returns those that were paused."""

    role: ClassVar[Role] = "pusher"
    # Empty: every target.
    names: list[str] = []


class CandidateTable(Record, frozen=True, kw_only=True):
    schema: str
    name: str
    columns: list[str]
    # The column that is compared with USERNAME().
    user_column: str | None
    # Add these to the candidate's `settings` to choose this table.
    settings: dict[str, Any]


class Candidate(Record, frozen=True, kw_only=True):
    id: str
    name: str
    environment: str
    site: str
    project: str
    owner: str | None
    # Why it cannot take pushes. None if it can.
    refusal: str | None
    tables: list[CandidateTable]
    # The keys of `SaveTarget.settings` that name this data source.
    settings: dict[str, Any]


class ListCandidates(Call[list[Candidate]], frozen=True, kw_only=True):
    """The data sources that the pulls found, those that can take pushes first."""

    role: ClassVar[Role] = "pusher"
    environment: str | None = None
    # Found in the name or the project, in any letter case.
    search: str = ""
    limit: int = 200
