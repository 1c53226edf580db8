"""How fast `who` and `access` answer on a large site, and what a sweep of it costs.

    python -m tests.benchmarks.access_speed [--quick] [--repository]

The sandbox runs in a process of its own, with 70% of its assets under locks. The deep pulls are
paused, as no answer here needs them. Each question is about another asset or person, drawn at
random, and the first of each kind, which reads the store into memory, is among them.
"""

import argparse
import random
import statistics
import tempfile
import time
from pathlib import Path

import psutil
import tableauserverclient as tsc

from console.client.access import ListAccounts, ListHolders, ListOpenings
from console.client.admin import Hello
from console.client.pulls import StartPull, SteerPulls
from tests.benchmarks.pull_estates import sandbox_process
from tests.support.engine import tabops_in, wait_until
from tests.support.estate import query, state

SIZES = {"full": (100_000, 20_000, 2_000), "quick": (5_000, 1_000, 100)}
QUESTIONS = 100
PASSES = "SELECT count(*) FROM sweeps WHERE name = 'permissions' AND ended_at"


def cpu_seconds(engine):
    return sum(engine.cpu_times()[:2])


def sweep(tabops, engine, server, title):
    """Returns the requests of the sweeps alone, by the store's record of them."""
    [(passes,)], [(last,)] = query(tabops, PASSES), query(tabops, "SELECT max(key) FROM sweeps")
    began, cpu = time.monotonic(), cpu_seconds(engine)
    server.take_traffic()
    tabops.call(StartPull(sweep=True))
    while query(tabops, PASSES) == [(passes,)]:
        time.sleep(0.2)
    [(requests,)] = query(tabops, "SELECT sum(requests) FROM sweeps WHERE key > ?", last or 0)
    took, cpu = time.monotonic() - began, cpu_seconds(engine) - cpu
    print(f"{title}, with its shallow pull: {took:.1f} s, {cpu:.1f} s of the engine's CPU")
    assert not state(tabops).sweep_notes, state(tabops).sweep_notes
    return requests


def ask(tabops, engine, title, calls):
    times, totals, cpu = [], [], cpu_seconds(engine)
    for call in calls:
        began = time.perf_counter()
        totals.append(tabops.call(call).total)
        times.append((time.perf_counter() - began) * 1000)
    cpu = (cpu_seconds(engine) - cpu) * 1000 / len(calls)
    print(
        f"{title:10} median {statistics.median(times):5.0f} ms   "
        f"p95 {statistics.quantiles(times, n=20)[-1]:5.0f} ms   first {times[0]:5.0f} ms   "
        f"mean CPU {cpu:4.0f} ms   most rows {max(totals):,}"
    )


def measure(tabops, server, assets, users):
    engine, rng = psutil.Process(tabops.call(Hello()).pid), random.Random(1)
    requests = sweep(tabops, engine, server, "First sweep")
    rows = query(tabops, "SELECT count(*), sum(length(value)) FROM facts")
    print(f"Stored: {rows[0][0]:,} rows, {rows[0][1] / 1e6:.0f} MB, for {assets * users:,} pairs")

    ids = rng.sample(query(tabops, "SELECT id FROM assets"), QUESTIONS)
    people = rng.sample(query(tabops, "SELECT id FROM facts WHERE kind = 'user'"), QUESTIONS)
    print("First page of 200 rows (target: 100 ms at p95)")
    ask(tabops, engine, "who", [ListHolders(asset=each) for (each,) in ids])
    ask(tabops, engine, "who --all", [ListHolders(asset=each, all=True) for (each,) in ids])
    ask(tabops, engine, "access", [ListOpenings(user=each) for (each,) in people])
    ask(tabops, engine, "users", [ListAccounts()] * QUESTIONS)
    print(f"The engine holds {engine.memory_info().rss / 1e6:.0f} MB")

    sweep(tabops, engine, server, "A sweep that finds nothing")
    assert query(tabops, "SELECT count(*), sum(length(value)) FROM facts") == rows
    return requests


def compare_requests(server, requests):
    """Signing in ends the engine's session, so this comes last."""
    client = tsc.Server(server.facts["url"], use_server_version=True)
    secret = Path(server.facts["token_file"]).read_text().strip()
    with client.auth.sign_in(tsc.PersonalAccessTokenAuth(server.facts["token_name"], secret)):
        lists = client.groups, client.projects, client.workbooks, client.datasources, client.views
        groups, projects, books, sources, views = (
            each.get(tsc.RequestOptions(pagesize=1))[1].total_available for each in lists
        )
    plain = groups + 3 * projects + books + sources
    print(
        f"A sweep makes {requests:,} requests. One for each group, asset and view, and three for "
        f"each project, are {plain + views:,}: {requests / (plain + views):.0%} (target: 40%). "
        f"Against a script that reads no view: {requests / plain:.0%}."
    )


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--repository", action="store_true")
    options = parser.parse_args()
    assets, users, groups = SIZES["quick" if options.quick else "full"]
    print(f"{assets:,} assets, {users:,} users, {groups:,} groups")
    sizes = "--assets", assets, "--users", users, "--groups", groups
    with (
        sandbox_process(*sizes, *(["--repository"] if options.repository else [])) as server,
        tempfile.TemporaryDirectory() as folder,
        tabops_in(Path(folder)) as tabops,
    ):
        tabops.configure("environments", "prod", server.environment(repository=options.repository))
        tabops.start().call(SteerPulls(action="pause"))
        tabops.call(StartPull())
        wait_until(lambda: state(tabops).last_good_pull_at, "the first pull", seconds=900)
        compare_requests(server, measure(tabops, server, assets, users))


if __name__ == "__main__":
    main()
