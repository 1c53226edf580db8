"""Asks an engine who can see what."""

from console.client.access import ListHolders, ListOpenings
from console.client.insight import ListFindings
from console.client.pulls import StartPull


def sweep(tabops, name="prod"):
    [pull] = tabops.call(StartPull(environment=name, wait=True, sweep=True))
    return pull


def who(tabops, asset, capability="Read", environment="prod", **more):
    """Everyone's row, by name."""
    asked = {"asset": getattr(asset, "id", asset), "capability": capability, "all": True} | more
    page = tabops.call(ListHolders(environment=environment, limit=100_000, **asked))
    return {row.user: row for row in page.rows}


def access(tabops, user, environment="prod", **more):
    """By the item's id."""
    page = tabops.call(ListOpenings(user=user, environment=environment, limit=100_000, **more))
    return {row.id: row for row in page.rows}


def findings_on(tabops, asset, environment="prod"):
    """The newest of each kind, open or not."""
    found = tabops.call(ListFindings(environment=environment, closed=True))
    return {
        each.finding: each
        for each in reversed(found)
        if each.id == asset.id and each.capabilities is not None
    }
