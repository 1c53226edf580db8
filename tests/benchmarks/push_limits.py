"""Tries each limit on a source. Run: python -m tests.benchmarks.push_limits [CASE...]

Each file is loaded as for a push, in a process of its own that may take 1 GB of memory and a minute
of CPU. hyperd's CPU is counted, and its memory is not. A file within the limits is loaded at two
sizes, to show how the cost grows.
"""

import argparse
import importlib
import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
from tableauhyperapi import Connection, TableName

from console.errors import InputError
from console.hyper import hyper_process
from console.push.sources import FileSource, HyperColumn, ReadOptions, load
from tests.support import sheets

MOST_BYTES, MOST_SECONDS = 1_000_000_000, 60
HEAD = "user,region\nann,EU\n"

# Text and bytes are the file. A tuple is a query, whose rows are saved as Parquet.
BEYOND = {
    "commas": lambda: "," * 20_000_000,
    "commas in a row": lambda: HEAD + "," * 20_000_000,
    "open quote": lambda: HEAD + '"' + "bo,NA\n" * 3_000_000,
    "columns": lambda: HEAD + ("," * 3_000_000 + "\n") * 6,
    "cell": lambda: HEAD + "x" * 3_000_000 + ",EU\n",
    "stray cell": lambda: sheets.workbook(sheets.TABLE + sheets.stray("AW1000000")),
    "last cell": lambda: sheets.workbook(sheets.TABLE + sheets.stray("XFD1048576")),
    "stray cells": lambda: sheets.workbook(*[sheets.TABLE + sheets.stray("B1000000")] * 50),
    "unpacked": lambda: sheets.workbook(sheets.TABLE + " " * 200_000_000),
    "repeated text": lambda: sheets.repeating(500_000, 50_000),
    "parquet rows": lambda: ("SELECT 'a', 'b' FROM generate_series(1, 50000001)",),
    "parquet text": lambda: ("SELECT repeat('x', 100000), 'b' FROM generate_series(1, 10001)",),
    "parquet cell": lambda: ("SELECT repeat('x', 10000000), 'b'",),
}
# Each takes a scale, of 1 or 4.
WITHIN = {
    "csv rows": lambda n: HEAD + "".join(f"user{i},NA\n" for i in range(n * 500_000)),
    "long cells": lambda n: HEAD + ("x" * 250_000 * n + ",EU\n") * 20,
    "long rows": lambda n: HEAD + (f'"{"," * 249_000 * n}",EU\n') * 20,
    "blank columns": lambda n: "".join(
        line + "," * 4000 * n + "\n" for line in ["user,region", *["ann,EU"] * 200]
    ),
    "xlsx rows": lambda n: sheets.workbook(
        sheets.TABLE + "".join(sheets.row(i, f"user{i}", "NA") for i in range(3, n * 25_000))
    ),
    "xlsx gap": lambda n: sheets.workbook(sheets.TABLE + sheets.row(n * 250_000, "bo", "NA")),
}


def load_capped(path):
    """Runs in the process of one case, and prints what it cost."""
    # This import is late in the product, and no part of the cost here.
    importlib.import_module("console.push.sources.spreadsheet")
    columns = [HyperColumn("user"), HyperColumn("region")]
    source = FileSource(path, "The file", ReadOptions(is_pushed=True))
    with hyper_process() as process, Connection(process.endpoint) as connection:
        both = [psutil.Process(), *psutil.Process().children()]
        resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
        resource.setrlimit(resource.RLIMIT_CPU, (MOST_SECONDS, MOST_SECONDS))
        spent = -sum(sum(each.cpu_times()[:2]) for each in both)
        try:
            said = f"{load(connection, TableName('pg_temp', 't'), columns, source).rows:,} rows"
        except InputError as error:
            said = str(error)
        spent += sum(sum(each.cpu_times()[:2]) for each in both)
    peak = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    print(json.dumps([spent, int(peak) / 1024, said]))


def tried(content):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "source")
        if isinstance(content, tuple):
            with hyper_process() as process, Connection(process.endpoint) as connection:
                named = f'SELECT * FROM ({content[0]}) AS t("user", region)'
                connection.execute_command(f"COPY ({named}) TO '{path}' WITH (format => 'parquet')")
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        command = [sys.executable, "-m", "tests.benchmarks.push_limits", "--load", path]
        return path.stat().st_size / 1e6, *json.loads(subprocess.check_output(command))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help="default: all")
    parser.add_argument("--quick", action="store_true", help="changes nothing, as all is quick")
    parser.add_argument("--load", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.load:
        load_capped(arguments.load)
        return
    if unknown := set(arguments.cases) - {*BEYOND, *WITHIN}:
        parser.error(f"no such case: {', '.join(unknown)}")
    for name in arguments.cases or [*BEYOND, *WITHIN]:
        if name in BEYOND:
            size, seconds, peak, said = tried(BEYOND[name]())
            assert "limit" in said, said
            print(f"{name}, {size:.2f} MB: refused in {seconds:.2f} s, {peak:.0f} MB", flush=True)
            continue
        small, (size, seconds, peak, said) = (tried(WITHIN[name](scale)) for scale in (1, 4))
        assert said.endswith(" rows"), said
        print(
            f"{name}, {size:.2f} MB: {said} in {seconds:.2f} s, {peak:.0f} MB; "
            f"{seconds / small[1]:.1f}x the time of a quarter of it",
            flush=True,
        )


if __name__ == "__main__":
    main()
