"""An engine that pulls from a sandbox, and ways to compare the two."""

import sqlite3
from contextlib import closing

from console.client.estate import AssetFilter, ListAssets
from console.client.pulls import ListEnvironments, ListPulls
from tests.support.engine import wait_until
from tests.support.sandbox import environment_for


def connect(tabops, sandbox, name="prod", **settings):
    """Add the sandbox as an environment, which starts its initial pull."""
    tabops.configure("environments", name, environment_for(sandbox, tabops.home.data, **settings))
    tabops.start()


def pulled(tabops, sandbox, name="prod", **settings):
    """Connect, and wait for the initial pull. The sandbox counts from nothing afterwards."""
    connect(tabops, sandbox, name, **settings)
    idle(tabops, name)
    sandbox.traffic.reset()


def idle(tabops, name="prod"):
    """Wait until a pull has run and none is running."""

    def is_idle():
        now = state(tabops, name)
        runs = history(tabops, name)
        return runs and not (now.shallow or now.deep or any(p.state == "running" for p in runs))

    wait_until(lambda: is_idle() and is_idle(), f"{name} to be idle", seconds=200)


def state(tabops, name="prod"):
    return next(each for each in tabops.call(ListEnvironments()) if each.name == name)


def history(tabops, name="prod", kind=None):
    return [pull for pull in tabops.call(ListPulls(environment=name)) if kind in (None, pull.kind)]


def assets(tabops, **wanted):
    """By LUID."""
    page = tabops.call(ListAssets(filter=AssetFilter(**wanted), limit=100_000))
    return {asset.id: asset for asset in page.assets}


def query(tabops, sql, *values):
    with closing(sqlite3.connect(tabops.home.store, timeout=60)) as db, db:
        return db.execute(sql, values).fetchall()


def stored_records(tabops, name="prod"):
    return {
        a.id: (a.kind, a.name, a.site, a.project, a.owner)
        for a in assets(tabops, environment=name).values()
    }


def served_records(sandbox):
    return {
        a.id: (
            a.kind,
            a.name,
            a.site.content_url,
            a.project.path if a.project else "",
            a.owner.name,
        )
        for a in sandbox.estate.assets()
    }
