"""Small estates for the console's tests."""

from contextlib import contextmanager
from types import SimpleNamespace

from console.client.pulls import ListEnvironments, ListPulls
from console.sandbox import Sandbox
from console.sandbox.estate import EPOCH
from tests.support.engine import tabops_in, wait_until
from tests.support.sandbox import environment_for


def add_broken(sandbox):
    estate = sandbox.estate
    for name in ("Legacy Churn", "Old Forecast"):
        estate.add("workbook", name, b"<workbook><da", project="Sales", updated_at=EPOCH)


def wait_for_quiet(tabops, environments=1):
    def is_quiet():
        states = tabops.call(ListEnvironments())
        return (
            len(states) == environments
            and all(s.last_good_pull_at and not (s.shallow or s.deep) for s in states)
            and not any(state.counts.queued for state in states)
            and all(pull.state != "running" for pull in tabops.call(ListPulls()))
        )

    wait_until(is_quiet, "the pulls to end")


@contextmanager
def pulled(folder, fill=lambda sandbox: None, **options):
    """An engine that has pulled one sandbox as the production environment `prod`."""
    with Sandbox(**options) as sandbox, tabops_in(folder / "home") as tabops:
        fill(sandbox)
        settings = environment_for(sandbox, folder, production=True, pull_period="1h")
        tabops.configure("environments", "prod", settings)
        wait_for_quiet(tabops.start())
        yield SimpleNamespace(sandbox=sandbox, tabops=tabops, folder=folder)
