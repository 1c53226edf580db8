"""A real terminal: one tmux pane on a server of its own."""

import shlex
import shutil
import subprocess
import tempfile
from contextlib import contextmanager

from tests.support.engine import wait_until
from tests.support.needs import require


class Terminal:
    def __init__(self, socket):
        self._tmux = ["tmux", "-u", "-f", "/dev/null", "-S", socket]

    def tmux(self, *arguments, **options):
        command = [*self._tmux, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, **options).stdout

    @property
    def screen(self):
        return self.tmux("capture-pane", "-p")

    def press(self, *keys):
        self.tmux("send-keys", *keys, check=True)

    def wait_for(self, *texts):
        try:
            wait_until(lambda: all(text in self.screen for text in texts))
        except AssertionError:
            raise AssertionError(f"never saw {texts} on:\n{self.screen}") from None

    def hang_up(self):
        self.tmux("kill-server")


@contextmanager
def terminal_running(command, variables=None, size=(80, 24)):
    require(shutil.which("tmux"), "tmux")
    # Not under tmp_path, which can be too long for a socket.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        terminal = Terminal(f"{folder}/tmux")
        line = shlex.join(map(str, command))
        # The shell stays, so that a last message can still be read.
        terminal.tmux(
            *("new-session", "-d", "-x", size[0], "-y", size[1]),
            f'{line}; echo "exit code $?"; exec cat',
            env=variables,
            check=True,
        )
        try:
            yield terminal
        finally:
            terminal.hang_up()
