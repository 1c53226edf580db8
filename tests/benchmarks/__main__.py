"""Runs every benchmark in turn. `--quick` uses small sizes, to try them out."""

import subprocess
import sys

for name in (
    "inspect_speed",
    "limits_speed",
    "pull_speed",
    "console_speed",
    "command_speed",
    "push_speed",
    "push_limits",
    "access_speed",
    "operations_speed",
):
    print(f"\n== {name}", flush=True)
    options = [] if name == "inspect_speed" else sys.argv[1:]
    subprocess.run([sys.executable, "-m", f"tests.benchmarks.{name}", *options], check=True)
