"""How commands reach the engine, and show its pulls while they wait."""

from collections.abc import Iterator
from contextlib import contextmanager

from console.cli import output
from console.client.blocking import Client
from console.client.launch import connect
from console.client.protocol import Event
from console.client.pulls import PullProgress
from console.config.home import Home


def engine() -> Client:
    """A client of this home's engine, which is started if it is not running."""
    return connect(Home.from_environment())


@contextmanager
def following_pulls(client: Client, environment: str | None) -> Iterator[None]:
    running: dict[str, PullProgress] = {}

    def show(event: Event) -> None:
        if not isinstance(event, PullProgress) or environment not in (None, event.environment):
            return
        running[event.environment] = event
        # There is one bar, so it follows one environment until that is idle.
        for name, pulls in running.items():
            if progress := pulls.shallow or pulls.deep:
                report(f"{name}: {progress.phase}", progress.done, progress.total)
                return

    with output.progress() as report, client.watching(show):
        yield
