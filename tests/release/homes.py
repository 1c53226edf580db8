"""Opens a released home against a sandbox, and asks it what the release was asked."""

import json
import re
import shlex
import shutil
import sqlite3
import tarfile
from contextlib import chdir, closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from console.client import wire
from console.documents.model import INSPECTOR_VERSION
from tests.release.server import TOKEN_VARIABLE, edit_content, edit_content_again, server_with
from tests.support.engine import tabops_in, wait_until

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/surface.txt"))
# In a recorded answer, this stands for a value that differs from run to run.
ANY = "<any>"
# Tableau remembers a request id for a day, and these targets' open pushes are made older.
EXPIRED = ("landed", "lost")


def post(tabops, route, body):
    """The status and the JSON of a call, made as by a program that has none of our classes."""
    data = json.dumps(body).encode()
    with wire.open_socket(tabops.home.socket) as connection:
        connection.sendall(b"POST %b HTTP/1.0\r\n" % route.encode())
        connection.sendall(b"Content-Length: %d\r\n\r\n%b" % (len(data), data))
        reply = connection.makefile("rb").read()
    head, _, text = reply.partition(b"\r\n\r\n")
    return int(head.split()[1]), json.loads(text)


def trail(tabops, target=None):
    return post(tabops, "/v1/list-pushes", {"target": target})[1]["pushes"]


def differences(released, today, path="$"):
    """What was released and is now missing or different. A new key is no difference."""
    if isinstance(released, dict) and isinstance(today, dict):
        for key, value in released.items():
            if key in today:
                yield from differences(value, today[key], f"{path}.{key}")
            else:
                yield f"{path}.{key} is gone"
    elif isinstance(released, list) and isinstance(today, list) and len(released) == len(today):
        for index, pair in enumerate(zip(released, today, strict=True)):
            yield from differences(*pair, f"{path}[{index}]")
    elif released != ANY and (type(released), released) != (type(today), today):
        yield f"{path} was {released!r} and is {today!r}"


def _keys(value, path="$"):
    if isinstance(value, dict):
        for key, each in value.items():
            yield f"{path}.{key}"
            yield from _keys(each, f"{path}.{key}")
    elif isinstance(value, list):
        for each in value:
            yield from _keys(each, f"{path}[]")


class OpenedHome:
    def __init__(self, release, tabops, sandbox, released_url, gate):
        self.release, self.tabops, self.sandbox = release, tabops, sandbox
        self._released_url, self._gate = released_url, gate

    def recorded(self, name):
        return json.loads((self.release / name).read_text(encoding="utf-8"))

    def ask(self, question):
        """`question` is a command line, or a route and its JSON."""
        if question.startswith("/"):
            route, body = question.split(" ", 1)
            status, reply = post(self.tabops, route, json.loads(body))
            answer = {"status": status, "json": reply}
        else:
            with chdir(self.tabops.home.data.parent / "files"):
                done = self.tabops.run(*shlex.split(question), exit_code=None)
            answer = {"exit_code": done.returncode, "json": json.loads(done.stdout or "null")}
        return json.loads(json.dumps(answer).replace(self.sandbox.url, self._released_url))

    def act(self, command):
        """The exit code of a command, and the keys of its JSON at every depth."""
        answer = self.ask(command)
        keys = sorted(set(_keys(answer["json"])))
        return {"exit_code": answer["exit_code"], "keys": dict.fromkeys(keys, True)}

    def settle(self):
        """Let the server answer, and wait until no push is open."""
        self._gate.release()
        wait_until(
            lambda: all(push["state"] != "sending" for push in trail(self.tabops)), "settling"
        )


@contextmanager
def opened(release, archive, folder, *, reads_again=False):
    """Until `settle()` the server keeps every request waiting, so the home stays as it was."""
    server = json.loads((release / "server.json").read_text())
    tables = {name: list(map(tuple, rows)) for name, rows in server["tables"].items()}
    shutil.copytree(release / "files", folder / "files")
    with (
        server_with(tables) as sandbox,
        pytest.MonkeyPatch.context() as patch,
        tabops_in(folder / "home") as tabops,
        sandbox.faults.gate("*") as gate,
    ):
        edit_content(sandbox.estate)
        edit_content_again(sandbox.estate)
        patch.setenv(TOKEN_VARIABLE, sandbox.token_secret)
        with tarfile.open(release / archive) as packed:
            packed.extractall(tabops.home.data, filter="data")
        _move(tabops.home, server["url"], sandbox.url)
        _set_sending_times(tabops.home)
        if not reads_again:
            _mark_as_read_today(tabops.home)
        tabops.start()
        # This push never reached the server, so it is closed without asking.
        wait_until(lambda: trail(tabops, "uploading")[0]["finished_at"], "the unsent push to close")
        yield OpenedHome(release, tabops, sandbox, server["url"], gate)


def _move(home, old_url, new_url):
    """An open push is tied to its server's address, and the sandbox has a new port each time."""
    assert len(old_url) == len(new_url), "the store's bytes must keep their places"
    for path in (home.store, home.config_file):
        path.write_bytes(path.read_bytes().replace(old_url.encode(), new_url.encode()))


def _mark_as_read_today(home):
    """A newer inspector queues every asset, which would change the answers that are compared."""
    with closing(sqlite3.connect(home.store)) as db, db:
        db.execute(
            "UPDATE assets SET inspector_version = ? WHERE inspector_version IS NOT NULL",
            [INSPECTOR_VERSION],
        )


def _set_sending_times(home):
    """Whether a push may be resent depends on its age, which must not grow with the fixture's."""

    def dated(match):
        age = timedelta(days=2 if match["name"].decode() in EXPIRED else 0)
        return f'"submitted_at":"{datetime.now(UTC) - age:%Y-%m-%dT%H:%M:%SZ}"'.encode()

    sent = rb'"submitted_at":"[^"]{20}"(?=[^}]*?"datasource":"(?P<name>[^"]+)")'
    home.store.write_bytes(re.sub(sent, dated, home.store.read_bytes()))
