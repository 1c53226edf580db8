"""Times `tabops push` beside the push script. Run: python -m tests.benchmarks.push_speed [ROW...]

Each sandbox is a process of its own at 50 ms a request, and tabops has its default settings and a
running engine. Every push changes one row in a hundred. Figures are medians of alternating runs,
after one that warms each side up.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median
from typing import NamedTuple

from console.client.admin import Hello
from console.client.pushes import PushProgress
from console.config.environment import Environment
from console.config.target import Target
from tests.benchmarks.push_models import MODELS, Feed
from tests.support.engine import COMMAND, tabops_in

REGIONS = ("EMEA", "NA", "LATAM", "APAC")
BYTES_A_FACT_ROW = 4.3


class Sizes(NamedTuple):
    rows: int = 100_000
    many_rows: int = 1_000_000
    # About 5 MB with the entitlements, and well over the size that is read back.
    small_facts: int = 1_000_000
    large_facts: int = 10_000_000
    huge_facts: int = 2_000_000_000
    republished_facts: int = 100_000_000
    runs: int = 7


QUICK = Sizes(20_000, 200_000, 100_000, 6_000_000, 8_000_000, 1_000_000, 3)


class Run(NamedTuple):
    job_done: float
    exited: float
    state: str
    command_mb: float


@contextmanager
def sandbox(fact_rows, *options):
    command = [*COMMAND, "sandbox", "--json", "--latency", "50ms", "--fact-rows", str(fact_rows)]
    with subprocess.Popen([*command, *options], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield json.loads(process.stdout.readline())
        finally:
            process.terminate()


class Side:
    """One way of pushing, with a sandbox of its own: two would evict each other's session."""

    def __init__(self, stack, fact_rows, rows, feed=None):
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.rows, self.turn, self.feed = rows, 0, feed
        options = feed.serve_from(self.folder) if feed else ()
        self.server = stack.enter_context(sandbox(fact_rows, *options))
        if feed:
            self.server["datasource_id"] = feed.datasource_id

    def next_file(self):
        self.turn += 1
        path = self.folder / "entitlements.csv"
        if self.feed:
            return self.feed.write(path, self.turn)
        with path.open("w") as file:
            file.write("username,region\n")
            for n in range(self.rows):
                region = REGIONS[(n + self.turn * (n % 100 == 0)) % 4]
                file.write(f"user{n:07}@example.com,{region}\n")
        return path

    @property
    def source_mb(self):
        return Path(self.server["hyper_file"]).stat().st_size / 1e6


class Script(Side):
    def push(self, *republished_facts):
        facts = (self.server[key] for key in ("url", "token_name", "token_file", "datasource_id"))
        command = [sys.executable, "-m", "tests.benchmarks.push_script", *facts, self.next_file()]
        began = time.time()
        done = subprocess.check_output([*command, *map(str, republished_facts)])
        return Run(float(done) - began, time.time() - began, "", 0)


class Product(Side):
    def __init__(self, stack, fact_rows, rows, feed=None):
        super().__init__(stack, fact_rows, rows, feed)
        self.tabops = stack.enter_context(tabops_in(self.folder / "home"))
        sign_in = {key: self.server[key] for key in ("url", "token_name", "token_file")}
        self.tabops.configure("environments", "prod", Environment(**sign_in))
        source = self.server["datasource_id"]
        target = Target(environment="prod", datasource=source, table="Extract.Entitlement")
        self.tabops.configure("targets", "entitlements", target)
        self.tabops.start().pull("prod")
        # The table grows from a few sample rows, which a guard would stop.
        self.push("--force")

    def push(self, *flags):
        file, stages = self.next_file(), {}

        def note(event):
            if isinstance(event, PushProgress):
                stages.setdefault(event.stage, event.at)

        command = [*COMMAND, "push", "entitlements", "--from", file, "--yes", "--json", *flags]
        with self.tabops.client.watching(note):
            began = time.time()
            with subprocess.Popen(
                command,
                env=self.tabops.variables,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            ) as process:
                result = json.loads(process.stdout.read())
                usage = os.wait4(process.pid, 0)[2]
            exited = time.time() - began
            assert result["state"] in ("verified", "unverified"), result["message"]
            while "verifying" not in stages:
                time.sleep(0.02)
        return Run(stages["verifying"] - began, exited, result["state"], usage.ru_maxrss / 1024)

    @property
    def engine_peak_mb(self):
        status = Path(f"/proc/{self.tabops.call(Hello()).pid}/status").read_text()
        return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) / 1024


def alternate(sides, runs):
    rounds = [[side.push() for side in sides] for _ in range(runs + 1)][1:]
    return [
        Run(
            median(run.job_done for run in each),
            median(run.exited for run in each),
            each[-1].state,
            max(run.command_mb for run in each),
        )
        for each in zip(*rounds, strict=True)
    ]


def verdict(ratio, target):
    return f"{ratio:.2f}x (target {target}x: {'met' if ratio <= target else 'MISSED'})"


def against_the_script(sizes):
    for fact_rows in (sizes.large_facts, sizes.small_facts):
        with ExitStack() as stack:
            sides = [kind(stack, fact_rows, sizes.rows) for kind in (Script, Product)]
            script, product = alternate(sides, sizes.runs)
            print(f"{sizes.rows:,} rows into a source of {sides[1].source_mb:.1f} MB")
        print(f"  script: job done in {script.job_done:.2f} s")
        ratio = verdict(product.job_done / script.job_done, 0.7)
        print(f"  tabops: job done in {product.job_done:.2f} s, {ratio}")
        ratio = verdict(product.exited / script.job_done, 1)
        print(f"  tabops: exit, {product.state}, in {product.exited:.2f} s, {ratio}")


def beside_a_huge_fact_table(sizes):
    room = (shutil.disk_usage(tempfile.gettempdir()).free - 2e9) / BYTES_A_FACT_ROW
    huge = min(sizes.huge_facts, int(room))
    if huge < sizes.huge_facts:
        print(f"The disk holds only {huge:,} fact rows.")
    with ExitStack() as stack:
        sides = [Product(stack, facts, sizes.rows) for facts in (huge, sizes.small_facts)]
        runs = alternate(sides, sizes.runs)
        for facts, side, run in zip((huge, sizes.small_facts), sides, runs, strict=True):
            print(
                f"Beside {facts:,} fact rows ({side.source_mb:,.0f} MB): job done in "
                f"{run.job_done:.2f} s; exit, {run.state}, in {run.exited:.2f} s"
            )
    times = [run.job_done for run in runs]
    print(f"  slower to quicker: {verdict(max(times) / min(times), 1.2)}")
    with ExitStack() as stack:
        whole = Script(stack, 1, sizes.rows).push(sizes.republished_facts).job_done
    print(
        f"  rebuilding and republishing {sizes.republished_facts:,} rows: {whole:.1f} s, "
        f"{whole / times[0]:.0f}x the push"
    )


def with_ten_times_the_rows(sizes):
    with ExitStack() as stack:
        sides = [Product(stack, sizes.small_facts, n) for n in (sizes.rows, sizes.many_rows)]
        runs = alternate(sides, min(sizes.runs, 3))
        memory = [s.engine_peak_mb + r.command_mb for s, r in zip(sides, runs, strict=True)]
    for side, run, peak in zip(sides, runs, memory, strict=True):
        print(
            f"{side.rows:,} rows: job done in {run.job_done:.2f} s; exit, {run.state}, in "
            f"{run.exited:.2f} s; engine and command peak at {peak:.0f} MB"
        )
    print(f"  time: {verdict(runs[1].exited / runs[0].exited, 10)}")
    print(f"  memory: {verdict(memory[1] / memory[0], 1.5)}")


def under_each_filter(sizes):
    for name, (_, target) in MODELS.items():
        with ExitStack() as stack:
            feed = Feed(name, sizes.rows)
            sides = [kind(stack, 1, sizes.rows, feed) for kind in (Script, Product)]
            script, product = alternate(sides, sizes.runs)
        print(f"{name}: {sizes.rows:,} rows and {len(feed.people):,} people")
        print(f"  script: job done in {script.job_done:.2f} s")
        ratio = verdict(product.job_done / script.job_done, target)
        print(f"  tabops: job done in {product.job_done:.2f} s, {ratio}")
        print(f"  tabops: exit, {product.state}, in {product.exited:.2f} s", flush=True)


def with_ten_times_the_people(sizes):
    for name in MODELS:
        times = []
        for rows in (sizes.rows, sizes.many_rows):
            with ExitStack() as stack:
                side = Product(stack, 1, rows, Feed(name, rows))
                times.append(alternate([side], min(sizes.runs, 3))[0].job_done)
        print(
            f"{name}: job done in {times[0]:.2f} s, and in {times[1]:.2f} s with ten times the "
            f"rows and people: {times[1] / times[0]:.1f}x",
            flush=True,
        )


ROWS = {
    "script": against_the_script,
    "facts": beside_a_huge_fact_table,
    "rows": with_ten_times_the_rows,
    "filters": under_each_filter,
    "people": with_ten_times_the_people,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"{', '.join(ROWS)}; default: all")
    parser.add_argument("--quick", action="store_true", help="small sizes, to try the benchmark")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(ROWS):
        parser.error(f"no such row: {', '.join(unknown)}")
    for name in arguments.rows or ROWS:
        ROWS[name](QUICK if arguments.quick else Sizes())


if __name__ == "__main__":
    main()
