"""One engine, several Unix users. Borrows accounts that every Debian has."""

import grp
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from console.client import launch
from console.client.blocking import Client
from console.config.target import Target
from tests.support.engine import COMMAND, Tabops
from tests.support.needs import require
from tests.support.sandbox import environment_for
from tests.support.terminal import terminal_running

VIEWER, PUSHER, OUTSIDER = "nobody", "daemon", "bin"
SOCKET_GROUP = "staff"
SETTINGS = f"""
[engine]
socket_group = "{SOCKET_GROUP}"

[roles]
pusher = ["@{PUSHER}"]
"""
OLD_ROWS = [(f"user{number}", "EMEA") for number in range(10)]
NEW_ROWS = [*OLD_ROWS[1:], ("joiner", "APAC")]
CSV = "username,region\n" + "".join(f"{user},{region}\n" for user, region in NEW_ROWS)


class SharedHost(Tabops):
    def __init__(self, folder):
        super().__init__(folder / "home")
        self.home = self.home._replace(socket=folder / "engine.sock")
        self.client = Client(self.home.socket)

    @property
    def variables(self):
        return super().variables | {"TABOPS_SOCKET": str(self.home.socket)}

    def run_as(self, user, *arguments, input=""):
        # The interpreter may live in root's home. This capability lets it load, and does not
        # help to open a socket.
        reading = ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
        variables = self.variables | {"TABOPS_HOME": str(self.home.socket.with_name(user))}
        return subprocess.run(
            [*become(user), *reading, *COMMAND, *arguments],
            input=input,
            capture_output=True,
            text=True,
            env=variables,
        )


def become(user):
    groups = (
        "--clear-groups" if user == OUTSIDER else f"--groups={grp.getgrnam(SOCKET_GROUP).gr_gid}"
    )
    own_group = "nogroup" if user == VIEWER else user
    return ["setpriv", f"--reuid={user}", f"--regid={own_group}", groups]


@pytest.fixture
def sales(sandbox):
    return sandbox.add_live_source(name="Sales", entitlements=OLD_ROWS)


@pytest.fixture
def host(sandbox, sales):
    require(os.geteuid() == 0 and shutil.which("setpriv"), "root and setpriv")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        Path(folder).chmod(0o755)
        host = SharedHost(Path(folder))
        host.home.config_file.write_text(SETTINGS)
        host.configure("environments", "prod", environment_for(sandbox, host.home.secrets))
        target = Target(environment="prod", datasource="Sales", table="Extract.Entitlement")
        host.configure("targets", "sales", target)
        try:
            host.start().pull("prod")
            yield host
        finally:
            host.stop()


def test_roles_hold_at_the_socket_and_the_trail_names_the_pusher(host, sandbox, sales):
    def served():
        return sorted(sandbox.query(sales, 'SELECT * FROM "Extract"."Entitlement"'))

    push = ("push", "sales", "--from", "-", "--yes")
    assert "may not open" in host.run_as(OUTSIDER, "assets").stderr
    assert "Sales" in host.run_as(VIEWER, "assets").stdout
    for refused in (push, ("pull", "prod"), ("revoke", "user1", "--yes"), ("stop",)):
        done = host.run_as(VIEWER, *refused, input=CSV)
        assert (done.returncode, "nobody has the viewer role" in done.stderr) == (3, True)
    assert served() == OLD_ROWS

    for private in (*host.home.secrets.iterdir(), host.home.store, host.home.config_file):
        reading = subprocess.run([*become(VIEWER), "cat", private], capture_output=True, text=True)
        assert (reading.stdout, "Permission denied" in reading.stderr) == ("", True)

    for user in (VIEWER, PUSHER):
        done = host.run_as(user, "download", "Sales")
        assert (done.returncode, "needs the admin role" in done.stderr) == (3, True)
    assert host.json("writes") == []
    assert host.run_as(PUSHER, "env", "remove", "prod", "--yes").returncode == 3
    assert host.run_as(PUSHER, "reprocess", sales.id, "--wait").returncode == 0
    assert host.json("history")[0]["by"] == PUSHER
    assert host.run_as(PUSHER, *push, input=CSV).returncode == 0
    assert served() == sorted(NEW_ROWS)
    assert host.run_as(PUSHER, "revoke", "user1", "--yes", "--reason", "user1 left").returncode == 0
    trail = host.run_as(VIEWER, "pushes", "--json").stdout
    assert [record["by"] for record in json.loads(trail)] == [PUSHER, PUSHER]
    assert "user1" not in trail + host.run_as(VIEWER, "status", "--json").stdout

    host.run("env", "update", "prod", "--read-only")
    assert "read-only" in host.run(*push, "--force", input=CSV, exit_code=3).stderr

    host.stop()
    assert "only its owner can start it" in host.run_as(PUSHER, "assets").stderr
    assert not launch.is_running(host.home)


def test_the_secret_is_in_no_file_output_or_screen(host, sandbox):
    secret = sandbox.token_secret
    seen = [host.run("push", "sales", "--from", "-", "--yes", input=CSV)]
    sandbox.accounts.revoke_token(sandbox.token_name)
    for command in ("pull prod --wait", "env test prod", "env list --json", "status", "history"):
        seen.append(host.run(*command.split(), exit_code=None))
    texts = [done.stdout + done.stderr for done in seen]
    with terminal_running(COMMAND, host.variables, size=(160, 45)) as terminal:
        terminal.wait_for("Sales")
        texts.append(terminal.screen)
        terminal.press("E")
        terminal.wait_for(sandbox.url)
        texts.append(terminal.screen)
    host.stop()
    files = [path for path in host.home.data.rglob("*") if path.is_file()]
    assert {"store.db", "engine.log", "config.toml"} <= {path.name for path in files}
    holders = [path.parent for path in files if secret.encode() in path.read_bytes()]
    assert holders == [host.home.secrets]
    assert not [text for text in texts if secret in text]
