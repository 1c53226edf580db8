"""How quickly the screens of day-to-day operations answer, and what an idle sweep costs.

    python -m tests.benchmarks.operations_speed [--quick] [pages] [sweep]

`pages` fills a store through the sweeps' own functions, as REST would take days to hand over a
million jobs, and then asks a real engine. `sweep` runs against the sandbox.
"""

import argparse
import asyncio
import random
import time
import uuid
from statistics import quantiles

import psutil

from console.client.admin import Hello
from console.client.estate import ListAssets
from console.client.history import ListBroken, ListConnections
from console.client.refreshes import ListRefreshCauses, ListRefreshes
from console.client.today import ListToday
from console.client.usage import ListStale
from console.refreshes.summary import summarize
from console.sandbox import Sandbox
from console.sandbox.generate_history import generate_history
from console.store import broken, connections, environments, listings, runs, sweeps, usage
from console.store.database import Store
from console.store.listings import Difference, Listed
from console.store.sweeps import SweepPass
from console.store.usage import Reading
from console.units import unix_timestamp
from tests.benchmarks.pull_speed import cpu_seconds, scratch, timed
from tests.support.access import sweep as sweep_now
from tests.support.engine import tabops_in
from tests.support.estate import pulled
from tests.support.refreshing import DAY, watch_operations

ROUNDS = 40
PAGES = {
    "today": ListToday(),
    "today, on the screen": ListToday(stored=True),
    "refreshes": ListRefreshes(),
    "refreshes --failed": ListRefreshes(failed=True),
    "refresh-causes": ListRefreshCauses(),
    "stale": ListStale(),
    "stale --refreshed": ListStale(refreshed=True),
    "stale --unknown": ListStale(unknown=True),
    "assets": ListAssets(),
    "broken": ListBroken(),
    "connections": ListConnections(stored=True),
    "connections --host": ListConnections(stored=True, host="db7"),
}


async def fill(path, asset_count, run_count):
    """A fifth are sources, a few of them with most of the readers. Half of all are refreshed."""
    rng, now = random.Random(0), time.time()

    def luid():
        return str(uuid.UUID(int=rng.getrandbits(128)))

    def listed(n):
        kind, owner = "workbook" if n % 5 else "datasource", f"owner{rng.randrange(800)}"
        name = f"Asset {rng.randrange(10**6)}"
        return Listed(luid(), kind, name, f"p{n % 300}", owner, owner, None, f"a{n}", None, None)

    def reading():
        last = unix_timestamp(now - rng.expovariate(1 / 80) * DAY)
        return Reading(int(rng.paretovariate(0.7)), last, last, last)

    def run(n):
        asset_id, at = refreshed[n % len(refreshed)], now - 29 * DAY * (1 - n / run_count)
        error = f"Timeout on db{n % 40}" if asset_id in failing and n > run_count * 0.8 else None
        began, ended = unix_timestamp(at - 60), unix_timestamp(at)
        state = "failed" if error else "success"
        return luid(), "refresh_extracts", state, began, began, ended, asset_id, error, None, None

    assets = [listed(n) for n in range(asset_count)]
    books = [each.id for each in assets if each.kind == "workbook"]
    refreshed = [each.id for each in assets[::2]]
    failing = set(rng.sample(refreshed, len(refreshed) // 30))
    async with Store.open(path) as store, store.write() as db:
        await environments.ensure(db, "prod")
        await environments.update(db, "prod", last_good_pull_at=unix_timestamp(now))
        site = await environments.save_site(db, "prod", luid(), "", "Default", "")
        keys = await listings.save(db, site, [Difference(a, "new", False) for a in assets], {})
        await db.executemany(
            """INSERT INTO dependencies (asset, site, offered, published, name, schema, database,
                server, label, opaque, used, doubtful, idle, detail)
            VALUES (?, ?, 0, 1, ?, '', '', '', '', 0, '\x1fcost\x1f', '', '', x'')""",
            [(keys[b], site, f"a{int(rng.random() ** 3 * asset_count / 5) * 5}") for b in books],
        )
        await add_damage(db, site, [keys[each.id] for each in assets], now)
        await runs.save_tasks(db, site, [(each, 0, None) for each in refreshed])
        for start in range(0, run_count, 10_000):
            await runs.save_runs(db, site, map(run, range(start, start + 10_000)), in_full=True)
        for start in range(0, len(refreshed), 1000):
            await summarize(db, site, refreshed[start : start + 1000])
        await usage.save_readings(db, site, {book: reading() for book in books})
        began = time.process_time()
        await usage.add_up(db, site)
        print(f"  adding up the usage of every asset: {time.process_time() - began:.2f} s of CPU")
        for name in ("refreshes", "usage"):
            await sweeps.save(db, SweepPass(None, site, name, now, now, "done"))


async def add_damage(db, site, keys, now):
    """Some sources lose a field and some are deleted. Every asset gets a connection."""
    for n, key in enumerate(keys[::5]):
        await broken.save_fields(db, key, [] if n % 50 == 49 else ["cost"])
    await broken.check_fields(db, keys)
    await listings.mark_deleted(db, keys[505::500], unix_timestamp(now))
    logins = {
        k: connections.StoredLogin("c", "postgres", f"db{k % 200}", 5432, "svc", True) for k in keys
    }
    found = {key: connections.AssetReading([login]) for key, login in logins.items()}
    await connections.save(db, site, found, now, dated=False)


def pages(quick):
    """Each screen's first page, with 100,000 assets and 1 million runs. Target: 100 ms at p95."""
    sizes = (5000, 50_000) if quick else (100_000, 1_000_000)
    with scratch() as folder, tabops_in(folder) as tabops:
        asyncio.run(fill(tabops.home.store, *sizes))
        engine = psutil.Process(tabops.start().call(Hello()).pid)
        for title, call in PAGES.items():
            before = cpu_seconds(engine)
            rounds = [timed(lambda call=call: tabops.call(call)) for _ in range(ROUNDS)]
            cpu = (cpu_seconds(engine) - before) / ROUNDS
            p95, total = quantiles([each for each, _ in rounds], n=20)[-1], rounds[0][1].total
            print(f"  {title}: p95 {p95 * 1000:.0f} ms, CPU {cpu * 1000:.0f} ms, {total:,} rows")


def sweep(quick):
    """A sweep by REST that finds nothing new. Target: no single job asked for, no row written."""
    assets, count = (60, 200) if quick else (2000, 5000)
    with scratch() as folder, tabops_in(folder) as tabops, Sandbox(assets=assets) as sandbox:
        generate_history(sandbox.refreshes, sandbox.estate, count, seed=0)
        pulled(tabops, sandbox)
        written = watch_operations(tabops)
        sweep_now(tabops)
        asked = {name: sandbox.traffic.requests[name] for name in ("job", "jobs", "tasks")}
        print(f"  {count:,} runs; requests: {asked}; rows written: {len(written())}")


def main():
    rows = {row.__name__: row for row in (pages, sweep)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rows", nargs="*", help=f"any of {', '.join(rows)}; default: all")
    parser.add_argument("--quick", action="store_true", help="small sizes, not the targets' own")
    options = parser.parse_args()
    if unknown := set(options.rows) - rows.keys():
        parser.error(f"there is no row {unknown.pop()!r}")
    for name in options.rows or rows:
        print(rows[name].__doc__, flush=True)
        rows[name](options.quick)


if __name__ == "__main__":
    main()
