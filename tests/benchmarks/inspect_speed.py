"""How `inspect` compares with a bare lxml parse, and how it grows with the file.

    python -m tests.benchmarks.inspect_speed

Every measurement runs in a new process, so no cache is warm and each file is met once. Times are
CPU seconds after imports, the best of several rounds. Both sides start from the XML in memory.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from lxml import etree

from console.documents.container import read_xml
from console.documents.inspector import inspect_xml
from console.documents.lineage import Lineage
from console.documents.sql import analyse
from tests.support import markup
from tests.support.needs import corpus_files


def inspect(xml):
    Lineage(inspect_xml(xml)).leaves()


WORK = {"parse": etree.fromstring, "inspect": inspect}


def peak_bytes():
    status = Path("/proc/self/status")
    if status.exists():
        # On Linux ru_maxrss starts at the parent's size.
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) * 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def run_here(work, paths):
    analyse("SELECT 1", "postgres")  # imports sqlglot
    before = peak_bytes()
    documents = [read_xml(Path(path)) for path in paths]
    start = time.process_time()
    for xml in documents:
        WORK[work](xml)
    print(time.process_time() - start, peak_bytes() - before)


def measure(*jobs, rounds):
    """The least seconds and bytes of each (work, paths), taking the jobs in turn."""
    results = [[run_apart(*job) for job in jobs] for _ in range(rounds)]
    return [tuple(map(min, zip(*runs, strict=True))) for runs in zip(*results, strict=True)]


def run_apart(work, paths):
    command = [sys.executable, "-m", __spec__.name, work, *map(str, paths)]
    return tuple(map(float, subprocess.check_output(command).split()))


def generated_source(number):
    """A query, 100 columns, a chain of 100 calculations, and 10 sheets on them."""
    name = f"source{number}"
    columns = [f"column_{number}_{index}" for index in range(100)]
    query = f"SELECT {', '.join(columns)} FROM table_{number} WHERE kept = 1"
    chain = ["1", *(f"[calc{index}]" for index in range(100))]
    calculations = [
        markup.calculation(f"calc{index}", f"IFNULL([{column}], 0) + {chain[index]}")
        for index, column in enumerate(columns)
    ]
    source = markup.source(
        *calculations,
        name=name,
        relation=markup.query("query", query),
        columns={"query": columns},
    )
    sheets = [
        markup.sheet(f"sheet {number}.{index}", f"calc{index * 10}", *columns[:30], source=name)
        for index in range(10)
    ]
    return source, sheets


def generated_workbook(size):
    parts, total = [], 0
    while total < size:
        source, sheets = generated_source(len(parts))
        parts.append((source, sheets))
        total += len(source) + sum(map(len, sheets))
    return markup.workbook([source for source, _ in parts], [s for _, each in parts for s in each])


def main():
    if files := corpus_files():
        (bare, _), (full, _) = measure(("parse", files), ("inspect", files), rounds=5)
        print(
            f"corpus, {len(files)} files: lxml {bare:.3f} s, inspect {full:.3f} s: "
            f"{full / bare:.1f}x (target: at most 8x)"
        )
    else:
        print("corpus: skipped, ../shared/corpus is absent")
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{size}.twb") for size in (5, 50)]
        for path in paths:
            path.write_bytes(generated_workbook(int(path.stem) * 1_000_000))
        small, large = measure(*(("inspect", [path]) for path in paths), rounds=3)
    print(
        f"50 MB against 5 MB: {large[0]:.2f} s / {small[0]:.2f} s = {large[0] / small[0]:.1f}x, "
        f"{large[1] / 1e6:.0f} MB / {small[1] / 1e6:.0f} MB = {large[1] / small[1]:.1f}x "
        "(target: both within 12x)"
    )


if __name__ == "__main__":
    if sys.argv[1:]:
        run_here(sys.argv[1], sys.argv[2:])
    else:
        main()
