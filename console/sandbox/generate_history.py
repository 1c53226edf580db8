"""A month of refreshes and some visits for an estate of any size, from a seed."""

import random

from console.errors import InputError
from console.sandbox.estate import Estate
from console.sandbox.jobs import FAILED, SUCCESS
from console.sandbox.model import DAY, Run, Task, Visit
from console.sandbox.refreshes import Refreshes, driver_error

_SPAN = 29 * DAY
_FAILING_SHARE = 0.03
_SUSPENDED_AFTER = 5
_VISITED_SHARE = 0.7
_ERRORS = (
    'FATAL: password authentication failed for user "tableau_reader"',
    "ERROR: canceling statement due to statement timeout",
    'ERROR: column "booked_on" does not exist',
)


def generate_history(refreshes: Refreshes, estate: Estate, count: int, seed: int) -> None:
    """Deal `count` runs over the assets that have extracts. A few of those fail of late."""
    rng, now = random.Random(seed), estate.now()
    with estate.batch():
        assets = estate.assets()
        if not (extracts := [asset for asset in assets if asset.content.has_extract]):
            raise InputError("No asset has an extract to refresh. Generate more with --assets.")
        plans = []
        for asset in extracts:
            asset.task = Task()
            failing = rng.random() < _FAILING_SHARE
            fails_from = now - rng.randint(1, 7) * DAY if failing else now
            plans.append((asset, asset.task, rng.randint(20, 900), fails_from, rng.choice(_ERRORS)))
        runs, first = refreshes.runs, len(refreshes.runs)
        for index in range(count):
            asset, task, seconds, fails_from, error = plans[index % len(plans)]
            at = now - 3600 - _SPAN * (count - 1 - index) // count
            run = Run(len(runs) + 1, asset, at, at, at + seconds, SUCCESS, scheduled=True)
            if at > fails_from:
                run.finish_code, run.note = FAILED, driver_error(error)
                task.failures += 1
                task.suspended = task.failures >= _SUSPENDED_AFTER
                refreshes.fail(asset, error)
            else:
                asset.refreshed_at = task.succeeded_at = run.completed_at
            runs.append(run)
        for asset in assets:
            if rng.random() < _VISITED_SHARE:
                view, at = next(iter(asset.views), None), now - int(rng.expovariate(1 / 40) * DAY)
                asset.visits += (Visit(view, asset.owner, int(rng.paretovariate(0.7)), at),)
        estate.changed(*assets, *runs[first:])
