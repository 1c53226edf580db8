"""Runs the console in the terminal, and ends it when the terminal goes."""

import gc
import os
import select
import signal
import sys
import threading
from pathlib import Path

from console.client.asynchronous import AsyncClient
from console.ui.app import ConsoleApp
from console.ui.textual_private import keep_escapes


def run_console(socket_path: Path, notice: str) -> int:
    """The exit code."""
    keep_escapes()
    # Where a shell exports these, Textual would keep that size through every resize.
    for name in ("COLUMNS", "LINES"):
        os.environ.pop(name, None)
    app = ConsoleApp(AsyncClient(socket_path), notice)
    threading.Thread(target=_end_on_hang_up, daemon=True).start()
    signal.signal(signal.SIGTERM, lambda *_: app.call_later(app.exit))
    # Imported modules are never freed, and a garbage collection over them would delay a key.
    gc.freeze()
    gc.enable()
    app.run(mouse=False)
    return app.return_code or 0


def _end_on_hang_up() -> None:
    """Where no SIGHUP comes, as under `sudo` or `nohup`, Textual would spin on a dead terminal."""
    terminal = select.poll()
    terminal.register(sys.stdin, select.POLLHUP)
    terminal.poll()
    # `tabops demo` cleans up on SIGHUP, so a handler gets ten seconds before the exit.
    if callable(signal.getsignal(signal.SIGHUP)):
        os.kill(os.getpid(), signal.SIGHUP)
        threading.Event().wait(10)
    os._exit(128 + signal.SIGHUP)
