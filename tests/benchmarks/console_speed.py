"""The console's start, its keys and its bytes, in a real pty of 160x45.

    python -m tests.benchmarks.console_speed [--quick] [--keep FOLDER]

The sandbox, the engine and the console each have their own process, on default settings. Every
asset is inspected; `inspected_estate.py` says how. Keys and bytes are measured while all of them
are reprocessed, at 100 ms a request. Each file differs from its stored result, so it is inspected,
compared and stored. The pull is then paused, for the start and the idle figures.

A question is timed from its last key to the paint of its first page. Nothing is asked before that
key, and no answer is remembered from an earlier round.
"""

import argparse
import os
import random
import re
import statistics
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

from console.client.estate import AssetFilter
from console.client.insight import FindUses
from console.client.pulls import ListEnvironments, Reprocess, SteerPulls
from tests.benchmarks.inspected_estate import inspected_estate
from tests.benchmarks.pty_screen import PtyScreen
from tests.support.engine import COMMAND, wait_until

SIZE = (160, 45)
FILTERS = ("q", "forecast", "owner:ana sales", "status:success", "kind:datasource cash")
# A fifth of the estate reads each.
COLUMNS = ("orders.amount", "ledger.budget", "spend", "shipments.depot", "headcount")
SEARCHES = ("amount", "variance ratio", "booked_on date", "warehouse.example", "forecast 12")
QUESTION_TARGET = "p95 50 ms"
EMPTY_APP = """
from textual.app import App
from textual.widgets import Static

class Empty(App):
    def compose(self):
        yield Static("painted")

Empty().run()
"""


def place(screen):
    """The row under the cursor and the number of rows, from the edge of the first table."""
    found = re.search(r" ([\d,]+) of ([\d,]+) ─", screen.top(12))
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


def time_filters(screen, assets, rounds):
    times = []
    for text in FILTERS * rounds:
        screen.send("/")
        screen.watch(0.2)
        # Pasted, so that like a key it is one event and one question to the engine.
        pasted = f"\x1b[200~{text}\x1b[201~"
        times.append(screen.time_keys(pasted, lambda: place(screen)[1] not in (0, assets)))
        screen.watch(0.1)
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


def time_questions(screen, questions, tabs_along=0):
    times = []
    for text in questions:
        screen.time_keys("I", lambda: "Table.column" in screen.top())
        if tabs_along:
            screen.time_keys("]" * tabs_along, lambda: "Words" in screen.top())
        screen.send(f"\x1b[200~{text}\x1b[201~")
        screen.watch(0.2)
        times.append(screen.time_keys("\r", lambda: place(screen)[1]))
        go_back(screen)
    return times


def time_today(screen, count):
    times = []
    for _ in range(count):
        screen.watch(0.2)
        times.append(screen.time_keys("T", lambda: "SEVERITY" in screen.top() and place(screen)[1]))
        go_back(screen)
    return times


def go_back(screen):
    screen.watch(0.1)
    screen.time_keys("\x1b", lambda: "STATUS" in screen.top(12))


def peak_megabytes(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def time_empty_app(variables):
    with PtyScreen([sys.executable, "-c", EMPTY_APP], variables, SIZE) as screen:
        return screen.wait_for(lambda: "painted" in screen.top()) - screen.started


def report(what, figure, target):
    print(f"{what:<27} {figure:<72} target: {target}", flush=True)


def report_times(what, keys, target):
    times = [each.seconds for each in keys]
    p95 = statistics.quantiles(times, n=20, method="inclusive")[-1]
    figures = {"median": statistics.median(times), "p95": p95, "most": max(times)}
    figures["console's CPU"] = statistics.median(each.cpu_seconds for each in keys)
    words = ", ".join(f"{name} {seconds * 1000:.0f} ms" for name, seconds in figures.items())
    report(what, f"{words} ({len(times)} keys)", target)


def during_the_pull(tabops, assets, seconds, rounds):
    with console(tabops, assets) as screen:
        frames = screen.watch(seconds)
        by_second = Counter()
        for arrived, size in frames:
            by_second[int(arrived)] += size
        mean, most = by_second.total() / seconds / 1000, max(by_second.values()) / 1000
        report("Bytes during a pull", f"{mean:.1f} kB/s, busiest second {most:.1f} kB", "30 kB/s")
        report_times("Key to paint", time_moves(screen, 10 * seconds), "p95 under 30 ms")
        report_times("Filter", time_filters(screen, assets, rounds), QUESTION_TARGET)
        report_times("Sort", time_sorts(screen), "100 ms")
        report_times("Impact", time_questions(screen, COLUMNS * rounds), QUESTION_TARGET)
        report_times("Search", time_questions(screen, SEARCHES * rounds, 2), QUESTION_TARGET)
        report_times("Today", time_today(screen, 5 * rounds), QUESTION_TARGET)
        screen.time_keys("*", lambda: f"{assets:,} marked" in screen.top(SIZE[1]))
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


def measure(tabops, assets, quick):
    def queued():
        time.sleep(0.2)
        return tabops.call(ListEnvironments())[0].counts.queued

    readers = tabops.call(FindUses(name=COLUMNS[0], limit=1)).total
    print(f"{assets:,} inspected assets, of which {readers:,} read {COLUMNS[0]}")
    print(f"From the engine's start to its first answer: {tabops.seconds_to_first_answer:.1f} s")
    tabops.call(Reprocess(filter=AssetFilter()))
    tabops.call(SteerPulls(action="resume"))
    wait_until(lambda: queued() < assets - 100, "the pull")
    before, began = queued(), time.perf_counter()
    during_the_pull(tabops, assets, *((3, 2) if quick else (15, 8)))
    after = queued()
    assert after, "the pull ended before the measurements did"
    print(f"The pull went on at {(before - after) / (time.perf_counter() - began):.0f} a second")
    tabops.call(SteerPulls(action="pause"))
    time.sleep(2)
    at_rest(tabops, assets, rounds=3 if quick else 7, seconds=5 if quick else 30)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="10,000 assets and short samples")
    parser.add_argument("--keep", type=Path, help="build the estate here, or use the one here")
    options = parser.parse_args()
    quick, assets = options.quick, 10_000 if options.quick else 100_000
    with tempfile.TemporaryDirectory() as folder:
        # As after an install, everything has its bytecode. The first start of each is not counted.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = f"{folder}/bytecode"
        with inspected_estate(options.keep or Path(folder), assets) as tabops:
            measure(tabops, assets, quick)


if __name__ == "__main__":
    main()
