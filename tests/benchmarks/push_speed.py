"""Times `tabops push` beside the push script. Run: python -m tests.benchmarks.push_speed [ROW...]

Each sandbox is a process of its own at 50 ms a request, and tabops has its default settings and a
running engine. Every push changes one row in a hundred. Figures are medians of alternating runs,
after one that warms each side up. A run starts once the other side has come to rest.
"""

import argparse
import shutil
import tempfile
from contextlib import ExitStack
from typing import NamedTuple

from tests.benchmarks.push_models import MODELS, Feed
from tests.benchmarks.push_sides import RELEASE, Product, Release, Script, alternate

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


def against_the_release(sizes):
    with ExitStack() as stack:
        sides = [kind(stack, sizes.small_facts, sizes.many_rows) for kind in (Release, Product)]
        runs = alternate(sides, min(sizes.runs, 5))
        print(f"{sizes.many_rows:,} rows into a source of {sides[1].source_mb:.1f} MB")
        for name, side, run in zip((RELEASE, "today"), sides, runs, strict=True):
            print(
                f"  {name}: job made in {run.job_made:.2f} s, done in {run.job_done:.2f} s; exit, "
                f"{run.state}, in {run.exited:.2f} s; {run.cpu:.2f} s of CPU; the engine peaks at "
                f"{side.engine_peak_mb:.0f} MB"
            )
    print(f"  time to exit: {verdict(runs[1].exited / runs[0].exited, 0.5)}")


def a_revocation(sizes):
    with ExitStack() as stack:
        sides = [
            kind(stack, sizes.republished_facts, sizes.many_rows) for kind in (Script, Product)
        ]
        sides[0].push()
        script, product = alternate(sides, sizes.runs, "revoke")
        print(
            f"One user of {sizes.many_rows:,} rows, beside {sizes.republished_facts:,} fact rows "
            f"({sides[1].source_mb:,.0f} MB)"
        )
    print(f"  script: job made in {script.job_made:.2f} s, done in {script.job_done:.2f} s")
    ratio = verdict(product.job_made / script.job_made, 1.5)
    print(f"  tabops: job made in {product.job_made:.2f} s, {ratio}")
    print(f"  tabops: exit, {product.state}, in {product.exited:.2f} s; {product.cpu:.2f} s of CPU")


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
    "release": against_the_release,
    "revoke": a_revocation,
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
