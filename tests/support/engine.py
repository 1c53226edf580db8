"""A real engine process in a home of its own, and the real `tabops` command."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil

from console.client import launch
from console.client.admin import Hello
from console.client.blocking import Client
from console.client.pulls import StartPull
from console.config.file import ConfigFile
from console.config.home import Home

COMMAND = [sys.executable, "-P", "-m", "console"]


def wait_until(condition, what="the condition", seconds=90):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


class Tabops:
    def __init__(self, folder):
        self.home = Home.at(folder)
        self.home.create()
        self.client = Client(self.home.socket)

    @property
    def variables(self):
        inherited = {name: value for name, value in os.environ.items() if name != "TABOPS_SOCKET"}
        return inherited | {"TABOPS_HOME": str(self.home.data)}

    def configure(self, group, name, section):
        """Write an environment or a target into config.toml, as an admin's editor would."""
        ConfigFile(self.home.config_file).save(group, name, section)

    def start(self):
        launch.connect(self.home)
        return self

    def stop(self):
        launch.stop(self.home)

    def kill(self):
        """kill -9 the engine alone."""
        pid = self.call(Hello()).pid
        os.kill(pid, signal.SIGKILL)
        wait_until(lambda: has_ended(pid), "the engine to die")

    def call(self, call):
        return self.client.call(call)

    def pull(self, environment=None):
        return self.call(StartPull(environment=environment, wait=True))

    def run(self, *arguments, input=None, exit_code=0, **variables):
        """Run a command without a terminal, and check its exit code unless that is None."""
        done = subprocess.run(
            [*COMMAND, *map(str, arguments)],
            input=input or "",
            capture_output=True,
            text=True,
            env=self.variables | variables,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert exit_code in (None, done.returncode), (done.returncode, done.stdout, done.stderr)
        return done

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)


def has_ended(pid):
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        return process.status() == psutil.STATUS_ZOMBIE and process.num_threads() == 1
    return True


@contextmanager
def tabops_in(folder):
    """The engine starts with `start()` or the first command, and is stopped afterwards."""
    tabops = Tabops(folder)
    try:
        yield tabops
    finally:
        tabops.stop()
