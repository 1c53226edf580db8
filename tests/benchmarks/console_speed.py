"""The console's start, its keys and its bytes, in a real pty of 160x45.

    python -m tests.benchmarks.console_speed [--quick]

The sandbox, the engine and the console each have their own process, on default settings. Keys and
bytes are measured during the initial pull, once the whole estate is listed and a part of it is
inspected. The pull is then paused, for the start and the idle figures.
"""

import argparse
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

from console.client.pulls import ListEnvironments, SteerPulls
from tests.benchmarks.pty_screen import PtyScreen
from tests.support.engine import COMMAND, tabops_in, wait_until

SIZE = (160, 45)
FILTERS = ("q", "forecast", "owner:ana sales", "status:success", "kind:datasource cash")
COLUMNS = ("orders.amount", "ledger.budget", "campaigns.spend", "shipments.depot", "headcount")
EMPTY_APP = """
from textual.app import App
from textual.widgets import Static

class Empty(App):
    def compose(self):
        yield Static("painted")

Empty().run()
"""


@contextmanager
def sandbox_process(assets):
    command = [*COMMAND, "sandbox", "--assets", str(assets), "--latency", "100ms", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            facts = json.loads(process.stdout.readline())
            yield {key: facts[key] for key in ("url", "token_name", "token_file")}
        finally:
            process.terminate()


def place(screen):
    """The row under the cursor and the number of rows, from the edge of the first table."""
    found = re.search(r" ([\d,]+) of ([\d,]+) ─", screen.top())
    return tuple(int(number.replace(",", "")) for number in found.groups()) if found else (0, 0)


@contextmanager
def console(tabops, assets):
    variables = tabops.variables | {"XDG_STATE_HOME": str(tabops.home.data)}
    with PtyScreen(COMMAND, variables, SIZE) as screen:
        screen.first_rows = screen.wait_for(lambda: place(screen) == (1, assets)) - screen.started
        yield screen


def time_moves(screen, count):
    """Down, with a page now and then, at uneven moments so that keys meet the repaints."""
    pauses, times = random.Random(0), []
    for number in range(count):
        before = place(screen)
        key = "." if number % 20 == 19 else "j"
        times.append(screen.time_keys(key, lambda before=before: place(screen) != before))
        screen.watch(pauses.uniform(0.02, 0.08))
    return times


def time_filters(screen, assets):
    times = []
    for text in FILTERS * 2:
        screen.send("/")
        screen.watch(0.2)
        # Pasted, so that like a key it is one event and one question to the engine.
        pasted = f"\x1b[200~{text}\x1b[201~"
        times.append(screen.time_keys(pasted, lambda: place(screen)[1] not in (0, assets)))
        screen.watch(0.3)
        screen.time_keys("\x1b", lambda: place(screen)[1] == assets)
    return times


def time_sorts(screen):
    times = []
    for key in "sS" * 6:
        if place(screen)[0] == 1:
            screen.time_keys("j", lambda: place(screen)[0] > 1)
        screen.watch(0.2)
        # The cursor returns to the top when the sorted rows arrive.
        times.append(screen.time_keys(key, lambda: place(screen)[0] == 1))
    return times


def time_impact(screen):
    times = []
    for name in COLUMNS * 2:
        screen.time_keys("I", lambda: "Table.column" in screen.top())
        screen.send(name)
        screen.watch(0.3)
        times.append(screen.time_keys("\r", lambda: place(screen)[1]))
        screen.time_keys("\x1b", lambda: "Environments" in screen.top())
    return times


def peak_megabytes(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def time_empty_app(variables):
    with PtyScreen([sys.executable, "-c", EMPTY_APP], variables, SIZE) as screen:
        return screen.wait_for(lambda: "painted" in screen.top()) - screen.started


def report(what, figure, target):
    print(f"{what:<34}{figure:<58}target: {target}", flush=True)


def report_times(what, times, target):
    p95 = statistics.quantiles(times, n=20, method="inclusive")[-1]
    figures = {"median": statistics.median(times), "p95": p95, "most": max(times)}
    words = ", ".join(f"{name} {seconds * 1000:.0f} ms" for name, seconds in figures.items())
    report(what, f"{words} ({len(times)} keys)", target)


def during_the_pull(tabops, assets, seconds):
    with console(tabops, assets) as screen:
        frames = screen.watch(seconds)
        by_second = Counter()
        for arrived, size in frames:
            by_second[int(arrived)] += size
        mean, most = by_second.total() / seconds / 1000, max(by_second.values()) / 1000
        report("Bytes during a pull", f"{mean:.1f} kB/s, busiest second {most:.1f} kB", "30 kB/s")
        report_times("Key to paint", time_moves(screen, 10 * seconds), "p95 under 30 ms")
        report_times("Filter", time_filters(screen, assets), "100 ms")
        report_times("Sort", time_sorts(screen), "100 ms")
        report_times("Impact", time_impact(screen), "100 ms")
        screen.time_keys("a", lambda: f"{assets:,} marked" in screen.top(SIZE[1]))
        memory = peak_megabytes(screen.process.pid)
        report("Memory", f"{memory:.0f} MB at its peak, with every row marked", "150 MB")


def at_rest(tabops, assets, rounds, seconds):
    ours, empty = [], []
    for _ in range(rounds + 1):
        empty.append(time_empty_app(tabops.variables))
        with console(tabops, assets) as screen:
            ours.append(screen.first_rows)
    first_rows, baseline = statistics.median(ours[1:]), statistics.median(empty[1:])
    figure = f"{first_rows:.2f} s, empty app {baseline:.2f} s: {first_rows / baseline:.2f}x"
    report("First rows", f"{figure} (median of {rounds})", "2.5x")
    with console(tabops, assets) as screen:
        screen.watch(3)
        frames = screen.watch(seconds)
    figure = f"{sum(size for _, size in frames)} B in {len(frames)} writes in {seconds} s"
    report("Bytes when idle", figure, "a clock, at most once a second")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="10,000 assets and short samples")
    quick = parser.parse_args().quick
    assets, inspected = (10_000, 300) if quick else (100_000, 10_000)
    with (
        tempfile.TemporaryDirectory() as folder,
        sandbox_process(assets) as environment,
        tabops_in(Path(folder)) as tabops,
    ):
        # As after an install, everything has its bytecode. The first start of each is not counted.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = f"{folder}/bytecode"

        def state():
            time.sleep(0.5)
            return tabops.call(ListEnvironments())[0]

        def is_under_way():
            counts = state().counts
            return counts.assets == assets and assets - counts.queued >= inspected

        tabops.configure("environments", "prod", environment)
        tabops.start()
        wait_until(is_under_way, "the initial pull", seconds=1800)
        print(f"{assets:,} assets, {assets - state().counts.queued:,} inspected so far")
        during_the_pull(tabops, assets, seconds=5 if quick else 30)
        assert state().deep, "the pull ended before the measurements did"
        tabops.call(SteerPulls(action="pause"))
        time.sleep(3)
        at_rest(tabops, assets, rounds=3 if quick else 7, seconds=10 if quick else 70)


if __name__ == "__main__":
    main()
