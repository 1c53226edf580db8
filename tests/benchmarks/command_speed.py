"""What a question costs on the command line: its time, and its memory for a long answer.

    python -m tests.benchmarks.command_speed [--quick] [start] [memory] [pushes]

`start` asks each question of a running engine that has pulled the demo's estate, in turn with a
bare import of click and msgspec. `memory` prints whole answers about an `inspected_estate`, and
`pushes` those about a push that adds every row.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from console.client.admin import Hello
from console.client.audit import ListPushes
from console.client.estate import AssetFilter, ListAssets
from tests.benchmarks.console_speed import peak_megabytes, report
from tests.benchmarks.inspected_estate import inspected_estate
from tests.benchmarks.pull_estates import sandbox_process
from tests.benchmarks.push_speed import Product
from tests.support.access import sweep
from tests.support.engine import tabops_in

TABOPS = str(Path(sys.executable).with_name("tabops"))
BARE = [sys.executable, "-c", "import click, msgspec"]
# A process's peak memory starts at that of its parent, so a small one stands between.
PEAK = """
import resource, subprocess, sys
with subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as command:
    size = sum(map(len, iter(lambda: command.stdout.read(1 << 16), b"")))
assert command.returncode == 0
print(size, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)
"""


def timed(command, variables):
    """Seconds from start to exit, and of the command's own CPU."""
    began = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=variables, **quiet) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return time.perf_counter() - began, usage.ru_utime + usage.ru_stime


def start(folder, quick):
    with sandbox_process("--fact-rows", 100, "--assets", 30) as server, tabops_in(folder) as tabops:
        tabops.configure("environments", "prod", server.environment())
        tabops.start().pull()
        sweep(tabops)
        asset = tabops.call(ListAssets(filter=AssetFilter(kind="workbook"))).assets[0]
        questions = [
            *(["uses", "orders.amount"], ["search", "margin"], ["show", asset.id], ["assets"]),
            *(["who", asset.id], ["access", asset.owner], ["connections", "--stored"]),
            *([name] for name in ("users", "refreshes", "refresh-causes", "stale", "broken")),
            *([name] for name in ("today", "writes", "changes", "findings", "history", "pushes")),
            ["unused", "--datasources"],
        ]
        for question in questions:
            commands = [TABOPS, *question, "--json"], BARE
            rounds = range(4 if quick else 16)
            pairs = [[timed(each, tabops.variables) for each in commands] for _ in rounds][1:]
            ours, bare = (median(pair[side][0] for pair in pairs) for side in (0, 1))
            cpu = median(pair[0][1] / pair[1][1] for pair in pairs)
            figure = f"{ours * 1000:.0f} ms, bare {bare * 1000:.0f} ms: {ours / bare:.2f}x"
            report(question[0], f"{figure}; the command's own CPU {cpu:.2f}x", "1.7x")


def report_memory(tabops, *arguments):
    engine = tabops.call(Hello()).pid
    # This sets the engine's peak back to its present size.
    Path(f"/proc/{engine}/clear_refs").write_text("5")
    before, began = peak_megabytes(engine), time.perf_counter()
    command = [sys.executable, "-c", PEAK, TABOPS, *map(str, arguments)]
    size, peak = map(int, subprocess.check_output(command, env=tabops.variables).split())
    printed = f"{size / 1e6:,.0f} MB in {time.perf_counter() - began:.1f} s"
    grown = f"the engine grew by {peak_megabytes(engine) - before:.0f} MB"
    what = " ".join(map(str, arguments))
    report(what, f"{peak / 1e6:.0f} MB for an answer of {printed}; {grown}", "100 MB")


def memory(folder, quick):
    with inspected_estate(folder, 2000 if quick else 20_000) as tabops:
        for command in (["columns"], ["unused"], ["assets"], ["connections", "--stored"]):
            report_memory(tabops, *command, "--json")
        report_memory(tabops, "columns", "--csv")
        report_memory(tabops, "columns")
        report_memory(tabops, "uses", "orders", "--json")


def pushes(folder, quick):
    with ExitStack() as stack:
        tabops = Product(stack, 1000, 50_000 if quick else 1_000_000).tabops
        (push,) = tabops.call(ListPushes(limit=1)).pushes
        for form in ("--json", "--csv"):
            report_memory(tabops, "pushes", "--show", push.id, form)


def main():
    rows = {row.__name__: row for row in (start, memory, pushes)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="small sizes and few rounds")
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(rows))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        # As after an install, everything has its bytecode. The first start of each is not counted.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = f"{folder}/bytecode"
        for name in options.rows or rows:
            rows[name](Path(folder, name), options.quick)


if __name__ == "__main__":
    main()
