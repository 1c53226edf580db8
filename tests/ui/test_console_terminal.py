"""The real command in a real terminal."""

import base64
import os
import pty
import re
import select
import subprocess
from contextlib import contextmanager

import pytest

from console.client.estate import ListAssets
from tests.support.engine import COMMAND, has_ended, wait_until
from tests.support.terminal import terminal_running
from tests.support.ui import LARGE, console_on
from tests.ui.estates import pulled

# XML cannot carry ESC, but it can carry the one-character forms of CSI and OSC.
HOSTILE = "[b]Q1[/old]\x9b31m\x9d0;x\x9c"
SPELLED = r"[b]Q1[/old]\x9b31m"


def add_hostile(sandbox):
    sandbox.estate.add_user(HOSTILE)
    sandbox.estate.add("workbook", HOSTILE, b"no workbook", project=HOSTILE, owner=HOSTILE)


@pytest.fixture(scope="module")
def estate(tmp_path_factory):
    with pulled(tmp_path_factory.mktemp("terminal"), add_hostile) as estate:
        yield estate


@contextmanager
def in_a_pty(estate, **variables):
    """Without a controlling terminal, so that a hang-up sends no signal."""
    master, slave = pty.openpty()
    variables |= {"TERM": "xterm-256color", "XDG_STATE_HOME": str(estate.folder)}
    streams = {"stdin": slave, "stdout": slave, "stderr": slave}
    environment = estate.tabops.variables | variables
    process = subprocess.Popen(COMMAND, env=environment, start_new_session=True, **streams)
    os.close(slave)
    output = bytearray()

    def after(keys, wanted):
        def has_arrived():
            if select.select([master], [], [], 0)[0]:
                output.extend(os.read(master, 1 << 16))
            return wanted in output

        os.write(master, keys)
        wait_until(has_arrived, wanted)
        return bytes(output)

    try:
        yield after
        os.close(master)
        wait_until(lambda: has_ended(process.pid), "the console to end after the hang-up")
    finally:
        process.kill()
        process.wait()


async def test_markup_and_escape_codes_in_names_stay_text(estate):
    async with console_on(estate.tabops, LARGE) as console:
        tour = (
            [],
            ["1", "G"],
            ["r"],
            ["n", "3", "f", "f", "enter"],
            ["escape", *":failures", "enter"],
            ["enter"],
        )
        for keys in tour:
            await console.press(*keys)
            await console.sees(SPELLED)
            assert all(text.isprintable() for text in console.lines)


def test_the_bytes_are_ascii_without_colour_or_mouse_and_a_hang_up_ends_it(estate):
    (asset,) = estate.tabops.call(ListAssets()).assets
    with in_a_pty(estate, LC_ALL="C", NO_COLOR="1") as after:
        after(b"", SPELLED.encode())
        after(b"y", b"\x1b]52;c;" + base64.b64encode(asset.id.encode()))
        after(b"M", b"Trends")
        # Escape in the same packet as the next key.
        after(b"\x1b:failures\r", b"Causes")
        after(b"\x1b\x1b3f", b"warning and above")
        output = after(b"En" + b"\t" * 6 + b"secret", b"******")
    assert output.isascii()
    assert not re.search(rb"\x1b\[(\d+;)*(3[0-8]|4[0-8]|9[0-7]|10[0-7])(;\d+)*m", output)
    assert b"\x1b[?1000h" not in output


def test_a_move_of_the_focus_does_not_send_the_whole_screen(estate):
    with in_a_pty(estate, LC_ALL="C", NO_COLOR="1") as after:
        # The start paints the whole screen several times. Each wait here takes a later frame.
        for loaded in (SPELLED.encode(), b"All assets", b"engine started"):
            after(b"", loaded)
        after(b"f", b"2 Failures")
        after(b"/zzz", b"Nothing matches")
        before = after(b"\ry", b"no row to copy")
        sent = after(b"3f", b"warning and above")[len(before) :]
    assert b"1 Environments" in before
    assert b"1 Environments" not in sent


def test_it_resizes_uses_16_colours_and_quits_cleanly(estate):
    variables = estate.tabops.variables | {"LANG": "C.UTF-8", "XDG_STATE_HOME": str(estate.folder)}
    with terminal_running(COMMAND, variables | {"COLUMNS": "80", "LINES": "24"}) as terminal:
        terminal.wait_for("FAILURE", "? help")
        terminal.tmux("resize-window", "-x", 160, "-y", 45)
        terminal.wait_for("Details")
        coloured = terminal.tmux("capture-pane", "-p", "-e")
        assert "[31m" in coloured and not re.search(r"[34]8;[25];", coloured)
        terminal.press("q")
        terminal.wait_for("exit code 0")


def test_without_a_terminal_it_says_so_and_starts_nothing(tabops):
    assert "needs a terminal" in tabops.run(exit_code=2).stderr
    assert not tabops.home.socket.exists()
