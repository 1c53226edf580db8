"""`tabops` without a command: the console."""

import gc
import os
import sys

from console.client import launch
from console.config.home import Home
from console.errors import InputError


def open_console(home: Home, notice: str = "") -> None:
    """Returns when the operator quits. The engine runs on. `notice` stays in sight."""
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise InputError(
            "The console needs a terminal. Over SSH, use `ssh -t`. "
            "In a script, use the commands that `tabops --help` lists."
        )
    if os.environ.get("TERM") == "dumb":
        raise InputError("The console cannot draw with TERM=dumb. Try: TERM=xterm tabops")
    launch.connect(home)
    # Textual waits a frame between two paints, so a high frame rate makes keys answer sooner.
    os.environ.setdefault("TEXTUAL_FPS", "250")
    # A cut connection would leave the operator's terminal stuck in the Kitty keyboard mode.
    os.environ.setdefault("TEXTUAL_DISABLE_KITTY_KEY", "1")
    # Garbage collection only slows the imports down. `run_console` turns it on again.
    gc.disable()
    from console.ui.terminal import run_console

    if exit_code := run_console(home.socket, notice):
        sys.exit(exit_code)
