"""How the readers of documents, SQL, flows and migrations grow, and how quickly they refuse.

    python -m tests.benchmarks.limits_speed [--quick] [ROW...]

A row reads one kind of input at a size, at four times that, and past its limit. Each reading is a
process of its own under a cap on memory and CPU time. Figures leave out imports and the input.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from console.documents.container import read_xml
from console.documents.examination import examine, unpack_document
from console.documents.model import DocumentError
from console.documents.sql.migrations import Migration
from tests.benchmarks.inspect_speed import peak_bytes
from tests.support import large

CAP_BYTES = 1_000_000_000
CAP_SECONDS = 20
# A size whose fourfold is still below the limits, and a size past one.
ROWS = {
    "union_all": (6500, 40_000),
    "qualified_joins": (5000, 40_000),
    "bare_columns_over_joins": (100, 1000),
    "joins_without_conditions": (2, 100),
    "cte_chain": (5000, 40_000),
    "doubling_ctes": (4, 100),
    "nested_subqueries": (45, 10_000),
    "many_statements": (4000, 30_000),
    "long_sum": (25_000, 1_500_000),
    "calculation_chain": (25_000, None),
    "widening_calculation_chain": (250, 10_000),
    "nested_groups": (10_000, None),
    "fields_without_tables": (100, 5000),
    "deep_xml": (60, 100_000),
    "many_tags": (250_000, 7_000_000),
    "deep_json": (None, 100_000),
    "many_json_values": (1_000_000, 6_000_000),
    "zip_bomb": (None, 300_000_000),
    "long_flow": (5000, None),
    "widening_flow": (750, 20_000),
    "long_migration": (2500, None),
    "nested_blocks": (2, 5000),
}


def read(content):
    """Gives a function that says why the result is not whole, if it is not."""
    if content.startswith((b"DROP", b"DO")):
        migration = Migration()
        migration.read("migration.sql", content.decode())
        return lambda: "; ".join(f"unread: {reason}" for _, reason in migration.unread)
    try:
        packed = examine(read_xml(content), None).document
    except DocumentError as error:
        return lambda reason=str(error): f"failed: {reason}"
    return lambda: "; ".join(
        f"unresolved: {query.unresolved}"
        for source in unpack_document(packed).datasources
        for query in source.custom_sql
        if query.unresolved
    )


def run_here(path):
    resource.setrlimit(resource.RLIMIT_AS, (CAP_BYTES, CAP_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (CAP_SECONDS, CAP_SECONDS))
    read(large.union_all(1))
    content = path.read_bytes()
    before, start = peak_bytes(), time.process_time()
    outcome = read(content)
    print(json.dumps([time.process_time() - start, peak_bytes() - before, outcome()]))


def run_apart(name, size):
    """Prints one line, and returns the seconds."""
    content = getattr(large, name)(size)
    with tempfile.NamedTemporaryFile() as file:
        file.write(content.encode() if isinstance(content, str) else content)
        file.flush()
        command = [sys.executable, "-m", __spec__.name, "--read", file.name]
        done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{name} at {size:,} ended with {done.returncode}. {done.stderr[-500:]}")
    seconds, memory, outcome = json.loads(done.stdout)
    print(
        f"  {size:>11,} {len(content) / 1e6:6.2f} MB {seconds:6.2f} s {memory / 1e6:5.0f} MB  "
        f"{outcome[:100] or 'read'}",
        flush=True,
    )
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rows", nargs="*", help=f"any of {', '.join(ROWS)}; default: all")
    parser.add_argument("--quick", action="store_true", help="only the sizes past a limit")
    parser.add_argument("--read", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.read:
        return run_here(options.read)
    if unknown := set(options.rows) - ROWS.keys():
        parser.error(f"there is no row {unknown.pop()!r}")
    print(f"Size, file, CPU time and memory, under caps of {CAP_SECONDS} s and 1 GB")
    for name in options.rows or ROWS:
        size, too_large = ROWS[name]
        print(name)
        if size and not options.quick:
            small, fourfold = run_apart(name, size), run_apart(name, 4 * size)
            print(f"  four times the size takes {fourfold / max(small, 0.01):.1f}x the time")
        if too_large:
            run_apart(name, too_large)
    return None


if __name__ == "__main__":
    main()
