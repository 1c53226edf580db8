"""The detached process behind a demo. It runs the sandboxes for as long as the engine runs."""

import json
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

from console.cli.demo import locks
from console.cli.demo.stage import Options, push_last_night, stage, start_engine
from console.client import launch
from console.client.blocking import Client
from console.client.pulls import ListEnvironments
from console.config.home import Home
from console.errors import TabopsError
from console.sandbox import Sandbox
from console.sandbox.authors import Authors

_TICK_SECONDS = 0.1
_EDIT_SECONDS = 5
_LATER_LATENCY_SECONDS = 0.01
_ABANDONED_SECONDS = 8 * 3600
# Listing a large estate every few seconds would leave no time for anything else.
_ASSETS_PER_PERIOD_SECOND = 200
_SHORTEST_PERIOD_SECONDS = 20


def _engine_has_stopped(home: Home) -> bool:
    """A stopped engine removes its socket. A killed one leaves it for the next to replace."""
    for _ in range(2):
        time.sleep(_TICK_SECONDS)
        if home.socket.exists():
            return False
    return True


def _has_first_pull_ended(client: Client) -> bool:
    with suppress(TabopsError):
        states = client.call(ListEnvironments())
        return all(state.last_good_pull_at and not state.counts.queued for state in states)
    return False


def _live(home: Home, authors: list[Authors], slowed: list[Sandbox]) -> None:
    """The `slowed` sandboxes are slow only so that the first pull can be watched."""
    edited = visited = time.monotonic()
    while not _engine_has_stopped(home) and time.monotonic() - visited < _ABANDONED_SECONDS:
        if time.monotonic() - edited > _EDIT_SECONDS:
            edited = time.monotonic()
            if slowed and _has_first_pull_ended(Client(home.socket)):
                while slowed:
                    slowed.pop().latency = _LATER_LATENCY_SECONDS
            for team in authors:
                team.step()
            if locks.is_held(home.data / locks.CONSOLES):
                visited = edited


def host(home: Home) -> None:
    """One line on stdout says that all is running."""
    options = Options(*json.loads((home.data / locks.OPTIONS).read_text()))
    period = max(_SHORTEST_PERIOD_SECONDS, (options.assets or 0) // _ASSETS_PER_PERIOD_SECOND)
    with locks.holding(home.data / locks.HOST), stage(home, options, f"{period}s") as sandboxes:
        try:
            client = start_engine(home)
            # The engine may be stopped or killed meanwhile, which `_live` tells apart.
            with locks.holding(home.data / locks.OPENING), suppress(TabopsError):
                print("ready", flush=True)
                push_last_night(home, client)
            edited = [] if options.content else sandboxes.values()
            authors = [Authors(sandbox.estate, seed) for seed, sandbox in enumerate(edited)]
            _live(home, authors, [*sandboxes.values()] if options.latency is None else [])
        finally:
            launch.stop(home)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        host(Home.at(Path(sys.argv[1])))
    except TabopsError as error:
        sys.exit(str(error))
