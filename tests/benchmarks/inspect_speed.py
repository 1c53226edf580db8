"""How `inspect` compares with a bare lxml parse, and how it grows with the file.

    python -m tests.benchmarks.inspect_speed [times | memory]

Every measurement runs in a new process, so no cache is warm and each file is met once. Times are
CPU seconds after imports, the best of several rounds. Both sides start from the XML in memory.
Memory is the growth of the peak, the XML included, in all that a pull's worker does with a file.
"""

import resource
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import cycle
from pathlib import Path

from lxml import etree

from console.documents.container import read_xml
from console.documents.examination import examine
from console.documents.inspector import inspect_xml
from console.documents.lineage import Lineage
from console.documents.sql import analyse
from tests.support import markup
from tests.support.needs import corpus_files


def inspect(xml):
    Lineage(inspect_xml(xml)).leaves()


WORK = {"parse": etree.fromstring, "inspect": inspect, "examine": lambda xml: examine(xml, None)}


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


def generated_source(number, sheet_count=10):
    """A query, 100 columns, a chain of 100 calculations, and sheets on them."""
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
        markup.sheet(
            f"sheet {number}.{index}", f"calc{index * 10 % 100}", *columns[:30], source=name
        )
        for index in range(sheet_count)
    ]
    return source, sheets


def generated_workbook(size, sheet_count=10):
    parts, total = [], 0
    while total < size:
        source, sheets = generated_source(len(parts), sheet_count)
        parts.append((source, sheets))
        total += len(source) + sum(map(len, sheets))
    return markup.workbook([source for source, _ in parts], [s for _, each in parts for s in each])


def one_wide_source(size):
    columns = [f"column_{index}" for index in range(size // 290)]
    declared = (
        f"<column name='[{each}]' datatype='string' role='dimension' type='nominal'/>"
        for each in columns
    )
    return markup.workbook([markup.source(*declared, columns={"orders": columns})])


def grown_from_corpus(size):
    """The sources and sheets of the corpus's workbooks, each under a new name, again and again."""
    roots = [etree.fromstring(read_xml(path)) for path in corpus_files()]
    parts, total = {"datasource": [], "worksheet": []}, 0
    for number, root in enumerate(cycle(root for root in roots if root.tag == "workbook")):
        sources = set(root.xpath("datasources/datasource/@name")) - {"Parameters"}
        for tag, found in parts.items():
            for part in root.iterfind(f"{tag}s/{tag}"):
                text = etree.tostring(part, encoding="unicode")
                for name in sources | {part.get("name")} - {"Parameters"}:
                    for form in (' name="{}"', ' datasource="{}"', "[{}].["):
                        text = text.replace(form.format(name), form.format(f"{name} {number}"))
                found.append(text)
                total += len(found[-1])
        if total > size:
            return markup.workbook(*parts.values())
    return None


SHAPES = {
    "real sources and sheets": grown_from_corpus,
    "many sheets": partial(generated_workbook, sheet_count=1000),
    "sources with ten sheets each": generated_workbook,
    "many sources": partial(generated_workbook, sheet_count=0),
    "one source of many columns": one_wide_source,
}


def memory():
    print("Memory for a 50 MB workbook (target: 4x its size)")
    for name, make in SHAPES.items():
        if make is grown_from_corpus and not corpus_files():
            continue
        with tempfile.NamedTemporaryFile() as file:
            size = file.write(make(50_000_000))
            file.flush()
            seconds, peak = run_apart("examine", [file.name])
        print(f"  {name}: {peak / 1e6:.0f} MB, {peak / size:.1f}x, in {seconds:.1f} s", flush=True)


def times():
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
    if sys.argv[2:]:
        run_here(sys.argv[1], sys.argv[2:])
    else:
        for row in sys.argv[1:] or ("times", "memory"):
            {"times": times, "memory": memory}[row]()
