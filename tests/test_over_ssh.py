"""The console through a real OpenSSH server on loopback."""

import getpass
import os
import shlex
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from console.client.estate import ListAssets
from console.client.pulls import ListPulls
from tests.support.engine import COMMAND, wait_until
from tests.support.needs import require
from tests.support.sandbox import environment_for
from tests.support.terminal import terminal_running

SSHD = Path("/usr/sbin/sshd")


@pytest.fixture
def ssh(tmp_path):
    """The start of a command that logs in to an sshd of this test's own."""
    require(SSHD.exists() and shutil.which("ssh"), "OpenSSH")
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", tmp_path / key], check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    settings = {
        "ListenAddress": f"127.0.0.1:{port}",
        "HostKey": tmp_path / "host",
        "AuthorizedKeysFile": tmp_path / "user.pub",
        "PasswordAuthentication": "no",
        "StrictModes": "no",
        "PidFile": "none",
    }
    (tmp_path / "sshd_config").write_text("".join(f"{k} {v}\n" for k, v in settings.items()))
    (tmp_path / "known_hosts").write_text(
        f"[127.0.0.1]:{port} {(tmp_path / 'host.pub').read_text()}"
    )
    log = tmp_path / "sshd.log"
    with subprocess.Popen([SSHD, "-D", "-f", tmp_path / "sshd_config", "-E", log]) as server:
        try:
            wait_until(lambda: log.exists() and "listening" in log.read_text(), "sshd")
            yield [
                *("ssh", "-tt", "-F", "none", "-p", port, "-i", tmp_path / "user"),
                *("-o", "BatchMode=yes", "-o", "IdentitiesOnly=yes"),
                *("-o", f"UserKnownHostsFile={tmp_path / 'known_hosts'}"),
                f"{getpass.getuser()}@127.0.0.1",
            ]
        finally:
            server.terminate()


def test_a_pull_outlives_the_connection_that_started_its_engine(ssh, tabops, sandbox, tmp_path):
    def statuses():
        return {asset.name: asset.deep_status for asset in tabops.call(ListAssets()).assets}

    first, _, slow = (sandbox.estate.add("workbook", name) for name in ("Alpha", "Beta", "Gamma"))
    tabops.configure("environments", "prod", environment_for(sandbox, tmp_path))
    console = [*ssh, shlex.join(["env", f"TABOPS_HOME={tabops.home.data}", *COMMAND])]

    with sandbox.faults.gate("download", asset=slow.id):
        with terminal_running(console) as terminal:
            terminal.wait_for("Alpha", "SUCCESS", "PROCESSING")
            wait_until(lambda: statuses()["Alpha"] == statuses()["Beta"] == "SUCCESS")
            with sandbox.faults.gate("download", asset=first.id):
                terminal.press("2", "g", "r")
                terminal.wait_for("REPROCESSING")
            wait_until(lambda: statuses()["Alpha"] == "SUCCESS")
            terminal.hang_up()

        with terminal_running(console) as terminal:
            terminal.wait_for("Gamma", " PROCESSING")
            assert any(pull.state == "running" for pull in tabops.call(ListPulls()))
            terminal.press("q")
            terminal.wait_for("exit code 0")

    wait_until(lambda: set(statuses().values()) == {"SUCCESS"})
    assert [sandbox.traffic.downloads[asset.id] for asset in (first, slow)] == [2, 1]
