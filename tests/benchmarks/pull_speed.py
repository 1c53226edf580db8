"""How quickly tabops pulls, beside what an admin would write.

    python -m tests.benchmarks.pull_speed [--quick] [ROW...]

The sandbox and the engine each run in a process of their own, on default settings. Every request
takes 100 ms, except for `shallow`, where a wait on both sides would only flatter the ratio, and
`sweeps`, which makes none. Those two first pull 100,000 assets in full, which takes some minutes.
"""

import argparse
import random
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median

import psutil

from console.client.admin import Hello
from console.client.pulls import StartPull
from tests.benchmarks import pull_script
from tests.benchmarks.inspect_speed import generated_workbook
from tests.benchmarks.pull_estates import corpus_copies, sandbox_process
from tests.support.engine import tabops_in
from tests.support.estate import history, query, revisions, state, watch_asset_writes, watch_writes

LATENCY = ("--latency", "100ms")
SCRIPT_SAMPLE = 96
ROUNDS = 5


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory(prefix="tabops-bench-") as folder:
        yield Path(folder)


def timed(work):
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def cpu_seconds(process):
    return sum(process.cpu_times()[:2])


def resident_bytes(engine):
    total = 0
    for process in (engine, *engine.children()):
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total


def initial_pull(server, tabops):
    """From the saving of the environment to its last stored result, listing included."""
    engine = psutil.Process(tabops.start().call(Hello()).pid)
    sandbox = psutil.Process(server.pid)
    before, peak = (cpu_seconds(engine), cpu_seconds(sandbox)), 0
    server.take_traffic()
    start = time.perf_counter()
    tabops.configure("environments", "prod", server.environment())
    while not (now := state(tabops)).last_good_pull_at or now.counts.queued:
        if now.health == "failed":
            raise SystemExit(now.problem)
        peak = max(peak, resident_bytes(engine))
        time.sleep(0.2)
    seconds, traffic = time.perf_counter() - start, server.take_traffic()
    ((stored,),) = query(tabops, "SELECT count(*) FROM inspections")
    assets, requests = now.counts.assets, sum(traffic["requests"].values())
    downloads = traffic["requests"]["download"]
    cpu = (
        cpu_seconds(engine) - before[0],
        sum(map(cpu_seconds, engine.children())),
        cpu_seconds(sandbox) - before[1],
    )
    print(
        f"  tabops: {assets:,} assets in {seconds:.1f} s, {assets / seconds:.1f} a second; "
        f"{stored:,} stored, {now.counts.failed} failed\n"
        f"    {downloads:,} downloads and {requests - downloads}"
        f" other requests, at most {traffic['peak_in_flight']} at once\n"
        f"    peak memory of engine and workers {peak / 1e6:.0f} MB; CPU ms an asset: "
        "engine {:.1f}, workers {:.1f}, sandbox {:.1f}".format(*(1000 * s / assets for s in cpu))
    )
    return seconds / assets, peak


@contextmanager
def corpus_estate(assets):
    with (
        scratch() as folder,
        sandbox_process("--content", corpus_copies(folder / "content", assets), *LATENCY) as server,
        tabops_in(folder / "home") as tabops,
    ):
        yield server, tabops


def initial(quick):
    """Initial pull of assets made from the corpus. Target: 22x the pull script."""
    with corpus_estate(384 if quick else 2000) as (server, tabops):
        tableau = pull_script.sign_in(server.facts)
        listing, (_, *kinds) = timed(lambda: pull_script.list_everything(tableau))
        items = [item for kind in kinds for item in kind]
        # One copy of each file of the corpus.
        sample = [item for item in items if int(item.name.split()[-1]) < SCRIPT_SAMPLE]
        reading, (_, unreadable) = timed(lambda: pull_script.read_fields(tableau, sample))
        script = reading / len(sample) + listing / len(items)
        print(f"  script: {1 / script:.1f} a second over {len(sample)}; {unreadable} unreadable")
        each, _ = initial_pull(server, tabops)
    print(f"  ratio: {script / each:.1f}x")


def scale(quick):
    """Initial pull at two sizes. Targets: time an asset within 1.2x, under 600 MB."""
    results = []
    for assets in (96, 960) if quick else (1000, 10_000):
        with corpus_estate(assets) as (server, tabops):
            results.append(initial_pull(server, tabops))
    (small, _), (large, peak) = results
    print(f"  time an asset: {large / small:.2f}x; memory {peak / 1e6:.0f} MB")


def large(quick):
    """Initial pull with a 50 MB workbook among the assets. Target: under 600 MB."""
    with scratch() as folder:
        content = corpus_copies(folder / "content", 96 if quick else 960)
        (content / "Project 0" / "Large.twb").write_bytes(generated_workbook(50_000_000))
        with (
            sandbox_process("--content", content, *LATENCY) as server,
            tabops_in(folder / "home") as tabops,
        ):
            initial_pull(server, tabops)


@contextmanager
def pulled_estate(assets, *options):
    with (
        scratch() as folder,
        sandbox_process("--assets", assets, "--repository", *options) as server,
        tabops_in(folder / "home") as tabops,
    ):
        tabops.configure("environments", "prod", server.environment(repository=True))
        tabops.start().pull("prod")
        yield server, tabops


def shallow(quick):
    """Shallow pull, nothing changed. Targets: Repository under 1 s; REST 1.2x a bare listing."""
    assets = 3000 if quick else 100_000
    with pulled_estate(assets) as (server, tabops):
        written = watch_asset_writes(tabops)
        server.take_traffic()
        runs = [timed(lambda: tabops.pull("prod")) for _ in range(ROUNDS)]
        (source,) = {pull.source for _, (pull,) in runs}
        print(f"  {source}: {assets:,} assets in {spread([seconds for seconds, _ in runs])}")
        downloads = len(server.take_traffic()["downloads"])
        tabops.configure("environments", "prod", server.environment())
        ours, theirs = [], []
        for _ in range(3):
            tableau = pull_script.sign_in(server.facts)
            seconds, listed = timed(lambda tableau=tableau: pull_script.list_everything(tableau))
            theirs.append(seconds)
            records = sum(map(len, listed))
            del listed
            server.take_traffic()
            ours.append(timed(lambda: tabops.pull("prod"))[0])
            traffic = server.take_traffic()
            downloads += len(traffic["downloads"])
        print(f"  rest: {spread(ours)}; tableauserverclient alone: {spread(theirs)}")
        print(f"  ratio: {median(ours) / median(theirs):.2f}x")
        print(f"  requests for {records:,} records: {traffic['requests']}")
        print(f"  downloads: {downloads}; asset rows written: {len(written())}")


def sweeps(quick):
    """A pull and every sweep, nothing changed, from the Repository. Targets: 2 s, no write."""
    assets = 3000 if quick else 100_000
    sizes = "--users", assets // 5, "--groups", assets // 50, "--runs", assets
    with pulled_estate(assets, *sizes) as (server, tabops):
        sweep = StartPull(environment="prod", wait=True, sweep=True)
        tabops.call(sweep)
        written = watch_writes(tabops)
        server.take_traffic()
        times = [timed(lambda: tabops.call(sweep))[0] for _ in range(ROUNDS)]
        print(f"  {assets:,} assets: {spread(times)}")
        passes = "SELECT name, source, ended_at - started_at FROM sweeps"
        for name, source, seconds in query(tabops, f"{passes} GROUP BY name HAVING max(key)"):
            print(f"    {name}, from {source}: {seconds:.2f} s")
        print(f"  requests: {server.take_traffic()['requests']}; rows written: {written()}")
        print("    (those that record a pull or a pass itself are left out)")


def force(quick):
    """From Force on Demand to a stored diff, from the Repository. Target: under 2 s."""
    assets = 1000 if quick else 10_000
    with pulled_estate(assets, *LATENCY) as (server, tabops):
        workbooks = [a["id"] for a in server.control("GET", "assets") if a["kind"] == "workbook"]
        times = []
        for luid in random.Random(0).sample(workbooks, ROUNDS):
            server.control("POST", f"assets/{luid}/edit")
            times.append(timed(lambda: tabops.pull("prod"))[0])
            assert revisions(tabops, luid), "the diff was not stored"
            assert history(tabops, kind="shallow")[0].source == "repository"
        print(f"  {assets:,} assets, straight after the edit: {spread(times)}")


def spread(times):
    return f"{median(times):.2f} s (median of {len(times)}, {min(times):.2f} to {max(times):.2f})"


def main():
    rows = {row.__name__: row for row in (initial, scale, large, shallow, sweeps, force)}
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
