"""Starts a demo that outlives its terminal, goes back to one, and ends it."""

import json
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack

from console.cli.console import open_console
from console.cli.demo import locks
from console.cli.demo.stage import Options
from console.cli.output import note, say
from console.client import launch
from console.config.home import Home
from console.errors import InputError, TabopsError


def demo_home() -> Home:
    """`demo` inside the usual home, unless TABOPS_HOME already names a demo's."""
    usual = Home.from_environment()
    if (usual.data / locks.OPTIONS).exists():
        return Home.at(usual.data)
    usual.create()
    home = Home.at(usual.data / "demo")
    if not (home.data / locks.TURN).exists() and home.data.exists() and any(home.data.iterdir()):
        raise InputError(
            f"The demo wants {home.data} for itself, but something else is there. "
            "Move that, or set TABOPS_HOME to another folder."
        )
    home.data.mkdir(mode=0o700, exist_ok=True)
    return home


def _aim(home: Home) -> str:
    return f"export TABOPS_HOME={shlex.quote(str(home.data))}"


def attach(options: Options) -> None:
    home = demo_home()
    # A hang-up ends this process on the spot, so the demo runs on.
    with ExitStack() as on_quit:
        with locks.holding(home.data / locks.TURN):
            _ensure_running(home, options)
            on_quit.callback(_end_unless_watched, home)
            on_quit.enter_context(locks.holding(home.data / locks.CONSOLES, shared=True))
        open_console(home, notice=f"For commands: {_aim(home)}")


def detach(options: Options) -> None:
    home = demo_home()
    with locks.holding(home.data / locks.TURN):
        _ensure_running(home, options)
    # A console can watch the first pushes, but a script must not race them.
    with locks.holding(home.data / locks.OPENING):
        note("The demo is running. After this line, commands go to it and `tabops stop` ends it:")
        say(_aim(home))


def _ensure_running(home: Home, options: Options) -> None:
    if not (locks.is_held(home.data / locks.HOST) and home.socket.exists()):
        _end(home)
        _start(home, options)
    elif options not in (Options(), Options(*json.loads((home.data / locks.OPTIONS).read_text()))):
        raise InputError(
            "A demo with other options is running. Go back to it with `tabops demo`, or end it: "
            f"TABOPS_HOME={shlex.quote(str(home.data))} tabops stop"
        )


def _start(home: Home, options: Options) -> None:
    note("Starting the demo...")
    for path in home.data.iterdir():
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        elif path.name != locks.TURN:
            path.unlink()
    home.create()
    (home.data / locks.OPTIONS).write_text(json.dumps(options))
    with (home.logs / "sandbox.log").open("w+") as log:
        host = subprocess.Popen(
            [sys.executable, "-P", "-m", "console.cli.demo.host", home.data],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
            start_new_session=True,
        )
        assert host.stdout
        with host.stdout:
            ready = host.stdout.readline()
        if not ready:
            host.wait()
            log.seek(0)
            reason = log.read().strip().rpartition("\n")[2]
            raise TabopsError(f"The demo could not start: {reason} (see {log.name})")
    # It outlives this process on purpose, so Popen need not warn about it.
    host.returncode = 0


def _end(home: Home) -> None:
    launch.stop(home)
    # The host goes when the socket does, and a killed engine has left it behind.
    home.socket.unlink(missing_ok=True)
    with locks.holding(home.data / locks.HOST):
        pass


def _end_unless_watched(home: Home) -> None:
    with locks.holding(home.data / locks.TURN):
        if locks.is_held(home.data / locks.CONSOLES):
            note("The demo runs on, because another console is open on it.")
        else:
            _end(home)
            note("The demo has ended.")
