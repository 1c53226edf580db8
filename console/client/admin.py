"""The engine itself, and the environments that it is connected to."""

from typing import Any, ClassVar, Literal

from console.client.protocol import Call, Caller, Record, Role
from console.client.pulls import EnvironmentState
from console.client.targets import Pause
from console.config.environment import Environment


class Greeting(Record, frozen=True, kw_only=True):
    version: str
    pid: int
    caller: Caller


class Hello(Call[Greeting], frozen=True, kw_only=True):
    """Answered whatever the client's version."""

    role: ClassVar[Role] = "viewer"


class Stop(Call[None], frozen=True, kw_only=True):
    """Answered whatever the client's version."""


class TargetHealth(Record, frozen=True, kw_only=True):
    name: str
    environment: str
    last_good_push_at: str | None = None
    # A guard, a failure, drift or an overdue push. None when all is well.
    problem: str | None = None
    paused: Pause | None = None
    warnings: list[str] = []


class Status(Record, frozen=True, kw_only=True):
    running: bool
    healthy: bool
    version: str | None = None
    pid: int | None = None
    started_at: str | None = None
    environments: list[EnvironmentState] = []
    targets: list[TargetHealth] = []
    # Each of these makes the engine unhealthy.
    problems: list[str] = []
    warnings: list[str] = []


class GetStatus(Call[Status], frozen=True, kw_only=True):
    role: ClassVar[Role] = "viewer"


class Check(Record, frozen=True, kw_only=True):
    name: str
    outcome: Literal["ok", "warning", "failed", "skipped"]
    detail: str
    fix: str | None = None


class Diagnosis(Record, frozen=True, kw_only=True):
    # From `CheckEnvironment`: no check failed. From `SaveEnvironment`: the settings were saved.
    ok: bool
    checks: list[Check]


class GetEnvironment(Call[Environment], frozen=True, kw_only=True):
    name: str


class SaveEnvironment(Call[Diagnosis], frozen=True, kw_only=True):
    """Test the settings and, if they pass, save them. A new environment starts its initial pull."""

    name: str
    # Keys of `[environments.NAME]`. An update names only those that change; null unsets one.
    settings: dict[str, Any]
    update: bool = False
    # The sign-in secret itself, in place of a reference. The engine keeps it in a private file.
    secret: str | None = None
    # Values of the variables that `settings` names, which a running engine cannot inherit.
    variables: dict[str, str] = {}

    def __repr__(self) -> str:
        return f"SaveEnvironment(name={self.name!r})"


class CheckEnvironment(Call[Diagnosis], frozen=True, kw_only=True):
    role: ClassVar[Role] = "operator"
    name: str


class RemoveEnvironment(Call[None], frozen=True, kw_only=True):
    """Forget an environment and what was pulled from it. The audit trail stays."""

    name: str
