"""An engine that pulls from a sandbox, and ways to compare the two."""

import sqlite3
import time
from contextlib import closing
from itertools import product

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
    """Wait until a pull has run, and no pull or sweep is running."""

    def is_idle():
        now = state(tabops, name)
        runs = history(tabops, name)
        is_busy = now.shallow or now.deep or now.is_sweeping
        return runs and not (is_busy or any(p.state == "running" for p in runs))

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


def in_the_past(sandbox):
    """Date its edits a day ago, so that no download has to wait out their second."""
    sandbox.estate.clock = lambda: time.time() - 86400
    return sandbox


def revisions(tabops, asset_id):
    """The publisher and time of each recorded change."""
    return query(
        tabops,
        """SELECT publisher, at FROM revisions JOIN assets ON key = asset
        WHERE id = ? AND change_count > 0""",
        asset_id,
    )


def watch_writes(tabops):
    """Gives a function that counts later writes by table, but for the record of passes."""
    found = query(tabops, "SELECT name FROM pragma_table_list WHERE type = 'table'")
    records = ("sqlite_", "pulls", "sweeps", "environments")
    tables = [name for (name,) in found if not name.startswith(records)]
    query(tabops, "CREATE TABLE written_tables (name)")
    for table, change in product(tables, ("INSERT", "UPDATE", "DELETE")):
        query(
            tabops,
            f"""CREATE TRIGGER note_{change}_{table} AFTER {change} ON {table}
            BEGIN INSERT INTO written_tables VALUES ('{table}'); END""",
        )
    return lambda: dict(query(tabops, "SELECT name, count(*) FROM written_tables GROUP BY 1"))


def watch_asset_writes(tabops):
    """Gives a function that lists each later update of an asset row, as (LUID, is deleted)."""
    query(tabops, "CREATE TABLE IF NOT EXISTS written (id, is_deleted)")
    query(
        tabops,
        """CREATE TRIGGER IF NOT EXISTS note_write AFTER UPDATE ON assets
        BEGIN INSERT INTO written VALUES (new.id, new.deleted_at IS NOT NULL); END""",
    )
    query(tabops, "DELETE FROM written")
    return lambda: query(tabops, "SELECT * FROM written")
