"""The ways of pushing that are timed side by side: a script, tabops, and its first release."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import NamedTuple
from unittest.mock import patch

import psutil

from console.client import wire
from console.client.admin import Hello
from console.client.pushes import PushProgress
from console.config.environment import Environment
from console.config.target import Target
from tests.support.engine import COMMAND, Tabops, wait_until
from tests.support.needs import ROOT

RELEASE = "55d776d"
REGIONS = ("EMEA", "NA", "LATAM", "APAC")


class Run(NamedTuple):
    """Seconds from the start of the command. The server has taken the job at `job_made`."""

    job_made: float
    job_done: float
    exited: float
    state: str = ""
    command_mb: float = 0
    # Of the command, the engine and its hyperd, up to the exit.
    cpu: float = 0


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

    def next_leaver(self):
        self.turn += 1
        return f"user{self.turn * 7919 % self.rows:07}@example.com"

    def rest(self):
        """Wait until nothing of this side is at work, as that would slow the other."""


class Script(Side):
    def push(self, *republished_facts):
        return self._run("push_script", self.next_file(), *republished_facts)

    def revoke(self):
        return self._run("push_delete_script", self.next_leaver())

    def _run(self, script, *arguments):
        facts = (self.server[key] for key in ("url", "token_name", "token_file", "datasource_id"))
        command = [sys.executable, "-m", f"tests.benchmarks.{script}", *facts, *map(str, arguments)]
        began = time.time()
        times = [float(each) - began for each in subprocess.check_output(command).split()]
        return Run(times[0], times[-1], time.time() - began)


class Product(Side):
    def __init__(self, stack, fact_rows, rows, feed=None):
        super().__init__(stack, fact_rows, rows, feed)
        self.tabops = Tabops(self.folder / "home")
        self.variables = self.tabops.variables | self._program()
        sign_in = {key: self.server[key] for key in ("url", "token_name", "token_file")}
        self.tabops.configure("environments", "prod", Environment(**sign_in))
        source = self.server["datasource_id"]
        target = Target(environment="prod", datasource=source, table="Extract.Entitlement")
        self.tabops.configure("targets", "entitlements", target)
        stack.callback(self._command, "stop")
        self._command("pull", "prod")
        self.engine = psutil.Process(self.tabops.call(Hello()).pid)
        # The table grows from a few sample rows, which a guard would stop.
        self.push("--force")

    def _program(self):
        """The variables that choose which tabops runs."""
        return {}

    def _command(self, *arguments):
        subprocess.run([*COMMAND, *arguments], env=self.variables, check=True, capture_output=True)

    def push(self, *flags):
        run, result = self._timed("push", "entitlements", "--from", self.next_file(), *flags)
        assert flags or result["added"] == result["removed"] > 0, result["message"]
        return run

    def revoke(self):
        run, result = self._timed("revoke", self.next_leaver(), "entitlements")
        assert [each["removed"] for each in result["results"]] == [1], result["message"]
        return run

    def _timed(self, *arguments):
        stages = {}

        def note(event):
            if isinstance(event, PushProgress):
                stages.setdefault(event.stage, event.at)

        command = [*COMMAND, *arguments, "--yes", "--json"]
        with self.tabops.client.watching(note):
            spent, began = self._cpu(), time.time()
            with subprocess.Popen(
                command, env=self.variables, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
            ) as process:
                result = json.loads(process.stdout.read())
                usage = os.wait4(process.pid, 0)[2]
            exited = time.time() - began
            spent = self._cpu() - spent + usage.ru_utime + usage.ru_stime
            assert result["state"] in ("verified", "unverified"), result["message"]
            wait_until(lambda: "verifying" in stages, "the last stage")
        times = stages["running"] - began, stages["verifying"] - began, exited
        return Run(*times, result["state"], usage.ru_maxrss / 1024, spent), result

    def _cpu(self):
        return sum(sum(each.cpu_times()[:2]) for each in (self.engine, *self.engine.children()))

    def rest(self):
        # The engine reviews access a second after a push.
        before = -1
        while (spent := self._cpu()) - before > 0.1:
            before = spent
            time.sleep(1.2)

    @property
    def engine_peak_mb(self):
        status = Path(f"/proc/{self.engine.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) / 1024


class Release(Product):
    """The release's own code, from this repository's history, with today's libraries."""

    def _program(self):
        (code := self.folder / "release").mkdir()
        archive = subprocess.check_output(["git", "archive", RELEASE, "console"], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", code], input=archive, check=True)
        subprocess.run([sys.executable, "-m", "compileall", "-q", code], check=True)
        variables = {"PYTHONPATH": str(code)}
        ask = [sys.executable, "-P", "-c", "import console; print(console.__file__)"]
        assert subprocess.check_output(ask, env=os.environ | variables).startswith(bytes(code))
        return variables

    def _timed(self, *arguments):
        # An engine shows its events only to a client of its own version.
        with patch.object(wire, "__version__", self.tabops.call(Hello()).version):
            return super()._timed(*arguments)


def alternate(sides, runs, work="push"):
    def once(side):
        run = getattr(side, work)()
        side.rest()
        return run

    rounds = [list(map(once, sides)) for _ in range(runs + 1)][1:]
    return [
        Run(
            median(run.job_made for run in each),
            median(run.job_done for run in each),
            median(run.exited for run in each),
            each[-1].state,
            max(run.command_mb for run in each),
            median(run.cpu for run in each),
        )
        for each in zip(*rounds, strict=True)
    ]
