"""`tabops sandbox` and `tabops demo`, as real processes."""

import json
import os
import pty
import select
import stat
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
import requests

from console.cli.demo import locks
from console.client import launch
from console.client.admin import Hello
from console.client.blocking import Client
from console.config.home import Home
from tests.support.engine import COMMAND, wait_until


def test_the_sandbox_alone_is_steered_from_outside(tabops):
    arguments = [*COMMAND, "sandbox", "--assets", "5", "--fault", "extra_total=1", "--json"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, env=tabops.variables) as process:
        try:
            facts = json.loads(line := process.stdout.readline())
            token_file, url = Path(facts["token_file"]), f"{facts['url']}/sandbox"
            assert stat.S_IMODE(token_file.stat().st_mode) == 0o600
            assert token_file.read_bytes() not in line
            assert requests.get(f"{url}/assets").status_code == 401
            http = requests.Session()
            http.headers["Authorization"] = f"Bearer {token_file.read_text()}"
            first, *others = http.get(f"{url}/assets").json()
            edited = http.post(f"{url}/assets/{first['id']}/edit").json()
            assert (len(others), edited["updated_at"] > first["updated_at"]) == (4, True)
            assert "id" in http.post(f"{url}/estate/add_group", json={"name": "A"}).json()
            assert http.post(f"{url}/estate/add_group", json={"name": 1}).status_code == 400
            added = [http.post(f"{url}/estate/add_site", json={"content_url": "x"}) for _ in "ab"]
            assert [reply.status_code for reply in added] == [200, 400]
            assert http.post(f"{url}/faults", json={"down": True}).ok
            assert requests.get(f"{facts['url']}/api/2.4/serverinfo").status_code == 503
            assert http.get(f"{url}/traffic").json()["requests"] == {"serverinfo": 1}
        finally:
            process.terminate()
    assert (process.returncode, token_file.exists()) == (0, False)


def test_a_taken_port_is_explained(tabops, sandbox):
    said = tabops.run("sandbox", "--assets", 0, "--port", sandbox.port, exit_code=2).stderr
    assert "Choose another --port" in said


def test_without_a_terminal_the_demo_plays_and_leaves_nothing(tabops, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    said = tabops.run("demo", "--assets", 20, "--fact-rows", 100, TMPDIR=str(scratch)).stdout
    for expected in (
        "production: 50 assets, 47 SUCCESS, 3 FAILURE",
        "Net Revenue > Contribution > Contribution by Segment",
        "changed custom SQL",
        "SECURITY",
        "olu.adeyemi gains 1 row",
        "   verified: ",
    ):
        assert expected in said
    assert said.count("\n   SUCCESS ") == 3
    assert list(scratch.iterdir()) == []


@contextmanager
def in_terminal(tabops, *arguments):
    """Runs until the block ends, which closes the terminal."""
    master, slave = pty.openpty()
    variables = tabops.variables | {"TERM": "xterm", "COLUMNS": "120", "LINES": "40"}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), slave)
    process = subprocess.Popen(
        [*COMMAND, *arguments], env=variables, start_new_session=True, **streams
    )
    shown = bytearray()

    def shows(text):
        while select.select([master], [], [], 0)[0]:
            shown.extend(os.read(master, 1 << 16))
        return text.encode() in shown

    try:
        yield shows, lambda keys: os.write(master, keys.encode())
    finally:
        os.close(master)
        os.close(slave)
        process.wait()


@pytest.fixture
def demo_home(tabops):
    home = Home.at(tabops.home.data / "demo")
    yield home
    launch.stop(home)


def test_the_demo_outlives_its_terminal_and_ends_on_quitting(tabops, demo_home, tmp_path):
    (content := tmp_path / "content").mkdir()
    (content / "Lonely.twb").write_text("<workbook/>")
    with in_terminal(tabops, "demo", "--content", content, "--latency", "0") as (shows, press):
        wait_until(lambda: shows("Lonely"), "the first console")
        press("!")
        wait_until(lambda: shows("For commands: export") and shows("TABOPS_HOME="), "the notice")
    pid = Client(demo_home.socket).call(Hello()).pid
    assert "other options" in tabops.run("demo", "--detach", "--assets", 1, exit_code=2).stderr

    with in_terminal(tabops, "demo") as (shows, press):
        wait_until(lambda: shows("Lonely"), "the second console")
        assert Client(demo_home.socket).call(Hello()).pid == pid
        press("q")
        wait_until(lambda: shows("The demo has ended."), "the end")
    assert not launch.is_running(demo_home)
    assert not locks.is_held(demo_home.data / locks.HOST)


def test_the_demo_empties_no_folder_but_its_own(tabops, demo_home):
    demo_home.data.mkdir()
    (precious := demo_home.data / "notes.txt").touch()
    assert "something else is there" in tabops.run("demo", "--detach", exit_code=2).stderr
    assert precious.exists()
