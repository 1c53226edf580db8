"""What the pulls of one environment share."""

import random
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass

from console.activity import Activity, logger
from console.client.events import Level
from console.config.environment import Environment
from console.config.file import ConfigFile
from console.errors import TabopsError
from console.pull.parsers import Parsers
from console.pull.questions_first import QuestionsFirst
from console.pull.sweeps import Sweep
from console.store.database import Store
from console.tableau.gateway import Gateway, Gateways
from console.tableau.pace import scaled

_LONGEST_BACKOFF_SECONDS = 300


@dataclass(frozen=True)
class PullResources:
    """The parts of the engine that pulls use."""

    config: ConfigFile
    store: Store
    gateways: Gateways
    activity: Activity
    parsers: Parsers
    # Ids are counted here, because the store would reuse the id of a record that was rolled back.
    pull_ids: Iterator[int]
    questions_first: QuestionsFirst
    sweeps: Sequence[Sweep]
    # Takes an environment's name, and brings its findings in line with what has been read.
    review: Callable[[str], Awaitable[None]]


@dataclass
class PullContext:
    name: str
    resources: PullResources
    # Tells clients, soon, that progress or the store has moved.
    announce: Callable[[], None]
    last_good_pull_at: str | None
    # The Repository's digest, for as long as the store is known to match it.
    digest: str | None = None
    # How often a deep pull has found an asset gone. A listing from before may still hold it.
    vanished: int = 0

    @property
    def store(self) -> Store:
        return self.resources.store

    @property
    def settings(self) -> Environment | None:
        """None while the environment is broken in, or missing from, config.toml."""
        return self.resources.config.settings.environments.get(self.name)

    @property
    def gateway(self) -> Gateway:
        """Raises `InputError` if the settings cannot be used."""
        return self.resources.gateways.get(self.resources.config.settings.environment(self.name))

    def log(self, level: Level, message: str, asset: str | None = None) -> None:
        self.resources.activity.log(level, message, self.name, asset)


def backoff(first: float, failures: int) -> float:
    """Seconds to wait after `failures` in a row: doubling from `first`, with jitter."""
    step = min(first * 2.0 ** min(failures - 1, 16), _LONGEST_BACKOFF_SECONDS)
    return scaled(step * random.uniform(0.75, 1))


def explained(error: Exception) -> TabopsError:
    """A fault of our own goes to the log file, and becomes a message like any other."""
    if isinstance(error, TabopsError):
        return error
    logger.error("A pull met an unexpected fault", exc_info=error)
    return TabopsError(
        f"tabops met a fault of its own ({type(error).__name__}). The engine's log has the details."
    )
