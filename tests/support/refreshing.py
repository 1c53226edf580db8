"""Makes content that is refreshed and opened, and asks an engine about it."""

import time

from console.client.refreshes import ListRefreshes
from console.client.usage import ListStale
from console.sandbox.designs import Design
from tests.support.estate import pulled, query
from tests.support.sandbox import repository_for

DAY = 86400


def added(sandbox, kind, name, *, on=None, views=0, viewed=1, age=500, **details):
    """Published `age` days ago, with an extract or `on` a published source."""
    design = Design(published=on.content_url) if on else Design(extract=True)
    at = int(time.time()) - age * DAY
    asset = sandbox.estate.add(kind, name, design, updated_at=at, **details)
    if views:
        sandbox.estate.visit(asset, views, days_ago=viewed)
    return asset


def nightly(sandbox, asset, *, good=3, bad=0, error="ORA-12541: no listener"):
    """Its good nights, and then its bad ones."""
    sandbox.estate.schedule_refresh(asset)
    for night in range(good + bad, 0, -1):
        if night == bad:
            sandbox.refreshes.fail(asset, error)
        sandbox.refreshes.run(asset, days_ago=night - 0.5)
    return asset


def pulled_by(way, tabops, sandbox, **settings):
    if way == "repository":
        settings["repository"] = repository_for(sandbox, tabops.home.data)
    pulled(tabops, sandbox, **settings)


def refreshes(tabops, **asked):
    """By name, in order."""
    return {row.name: row for row in tabops.call(ListRefreshes(**asked)).rows}


def stale(tabops, **asked):
    return {row.name: row for row in tabops.call(ListStale(**asked)).rows}


def watch_operations(tabops):
    """Gives a function that lists the table of each later write to refreshes or usage."""
    query(tabops, "CREATE TABLE IF NOT EXISTS touched (name)")
    for table in ("runs", "refreshes", "view_counts", "usage"):
        for verb in ("INSERT", "UPDATE", "DELETE"):
            body = f"AFTER {verb} ON {table} BEGIN INSERT INTO touched VALUES ('{table}'); END"
            query(tabops, f"CREATE TRIGGER IF NOT EXISTS {table}{verb} {body}")
    query(tabops, "DELETE FROM touched")
    return lambda: query(tabops, "SELECT * FROM touched")
