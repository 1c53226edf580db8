"""What a write of several steps, a batch, is made of. Each step names one `Action`."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from console.activity import Activity
from console.client.writes import Step, StepState
from console.config.file import ConfigFile
from console.config.secrets import Secret
from console.errors import InputError
from console.store.database import Store
from console.tableau.gateway import Gateway, Gateways
from console.tableau.link import Channel
from console.writes.outcome import Outcome


class Action(NamedTuple):
    # Reads the server, for the preview and both before and after the step is sent. Returns the
    # step as `done` if it is so already, as `skipped` if a guard stops it, and else as it came.
    look: Callable[["Batch", Step], Awaitable[Step]]
    # Makes the change. If it returns the step in a state of its own, no look follows.
    send: Callable[["Batch", Step], Awaitable[Step | None]]
    # The step that puts this one back, or the reason why there is none.
    undo: Callable[[Step], Step | str]
    # It goes only if every earlier step of this action on the same site is finished.
    needs: str = ""
    # The environment's setting that limits it on Tableau Cloud. Such steps count towards --limit.
    hourly_limit: str = ""
    # The rest are left if the first one fails, or if any does something unexpected.
    is_risky: bool = False


class BatchKind(NamedTuple):
    # Says how the batch ended. An error leaves it open, to be tried again.
    conclude: Callable[["Batch"], Awaitable[Outcome]]
    # Whether the next engine sends what a killed one did not reach.
    resumes: bool = False


@dataclass
class BatchContext:
    config: ConfigFile
    store: Store
    gateways: Gateways
    activity: Activity
    actions: Mapping[str, Action]
    kinds: Mapping[str, BatchKind]

    def scope(self, environment: str | None) -> list[str]:
        """The one that is named, or every environment, even one whose settings are broken."""
        settings = self.config.settings
        broken = [name for group, name in settings.broken if group == "environments"]
        if not (settings.environments or broken):
            raise InputError("There is no environment. Add one with `tabops env add`.")
        return [environment] if environment else [*settings.environments, *broken]

    def gateway(self, environment: str) -> Gateway:
        return self.gateways.get(self.config.settings.environment(environment))


@dataclass
class Batch:
    context: BatchContext
    by: str
    force: bool
    reason: str | None = None
    # A database's. It does not outlive the engine.
    password: Secret | None = None
    steps: list[Step] = field(default_factory=list)
    # By action and place: the fault that outlasted its retries, after which the like are not tried.
    outages: dict[tuple[str, str], str] = field(default_factory=dict)

    def channel(self, step: Step) -> Channel:
        return self.context.gateway(step.environment).channel(step.site)


def marked(step: Step, state: StepState, note: str | None = None) -> Step:
    return replace(step, state=state, note=note or step.note)
