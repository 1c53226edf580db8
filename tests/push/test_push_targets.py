"""Targets: saving them, who may do what with them, and pushing unattended."""

import json
import os
import pty
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from console.client import audit, holds, pushes, targets
from console.client.admin import GetStatus
from console.client.events import ReadLog
from console.client.protocol import Call, Caller
from console.client.targets import GetTarget, ListCandidates, ListTargets, SaveTarget
from console.config.file import ConfigFile
from console.config.settings import parse_settings
from console.engine.handlers.targets import save_target
from console.errors import InputError, RefusedError
from console.sandbox import Design
from tests.support.engine import COMMAND, wait_until
from tests.support.pushing import LONG_AGO, STAFF, as_csv, running_site
from tests.support.sandbox import secret_file


@pytest.fixture
def hook():
    """A webhook on loopback, and the bodies that it has received."""
    bodies = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/private-path", bodies
        server.shutdown()


def test_a_target_is_picked_from_what_the_pulls_found(site):
    site.sandbox.add_live_source("Picked", fact_rows=1, updated_at=LONG_AGO)
    extract = Design(extract=True)
    site.sandbox.estate.add("datasource", "Picked not", content=extract, updated_at=LONG_AGO)
    site.tabops.pull("prod")
    good, refused = site.tabops.call(ListCandidates(search="picked"))
    assert "ordinary extract" in refused.refusal and good.tables[0].user_column == "username"

    settings = good.settings | good.tables[0].settings
    with pytest.raises(InputError, match="no column 'login'"):
        site.tabops.call(SaveTarget(name="picked", settings=settings | {"key": ["login"]}))
    site.tabops.call(SaveTarget(name="picked", settings=settings | {"key": ["username"]}))
    site.tabops.run("target", "update", "picked", "--max-revoked-percent", "5", "--unset", "key")
    saved = site.tabops.call(GetTarget(name="picked"))
    assert saved == settings | {"guards": {"max_revoked_percent": 5}}


@pytest.mark.parametrize(
    "settings",
    [
        {"source": "rows.csv"},
        {"query": "SELECT 1", "source_url_env": "URL"},
        {"webhook_file": "hook.txt"},
    ],
)
async def test_only_the_owner_points_the_engine_at_paths_secrets_and_urls(tmp_path, settings):
    engine = SimpleNamespace(config=ConfigFile(tmp_path / "config.toml"))
    call = SaveTarget(name="t", settings={"environment": "prod", "datasource": "Sales"} | settings)
    with pytest.raises(RefusedError, match="Only the Unix user"):
        await save_target(engine, Caller(name="ana", role="admin"), call)


def test_viewers_get_no_call_that_holds_rows_and_no_name_in_the_rest(site):
    calls = [kind for module in (audit, holds, pushes, targets) for kind in vars(module).values()]
    calls = [kind for kind in calls if isinstance(kind, type) and issubclass(kind, Call)]
    assert {kind for kind in calls if kind.role in ("viewer", "operator")} == {
        audit.ListPushes,
        ListTargets,
    }
    table = site.table([*STAFF, ("secretive", "NA")], key=("username",))
    table.push([("secretive", "NA")] * 2)
    table.revoke("secretive")
    assert "secretive" in repr(table.trail())
    assert "secretive" not in repr([table.call(c) for c in (ListTargets(), GetStatus(), ReadLog())])


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ("watch = true", "watch needs source"),
        ('period = "soon"\nsource = "a.csv"', "not a duration"),
        ('query = "SELECT 1"', "source_url_env"),
        ('window = "12m"\ndate_column = "d"', "not a window"),
    ],
)
def test_settings_that_make_no_sense(lines, words):
    text = f'[targets.t]\nenvironment = "prod"\ndatasource = "Sales"\n{lines}'
    assert words in parse_settings(text, "config.toml").broken["targets", "t"]


def test_a_watched_file_is_pushed_once_it_is_whole(site):
    path, rows = site.folder / "feed.csv", [*STAFF, ("newcomer", "NA")]
    with path.open("w") as feed:
        feed.write(as_csv(rows[:9]))
        feed.flush()
        table = site.table(source=str(path), watch=True, quiet_time="10ms")
        ticking = site.table(source=str(site.file(STAFF)), period="10ms", quiet_time="10ms")
        wait_until(lambda: len(ticking.trail()) > 1, "two periodic pushes")
        ticking.configure()
        assert not table.trail()
        feed.write(as_csv(rows[9:]).split("\n", 1)[1])
    wait_until(lambda: table.trail() and table.trail()[0].state == "verified", "the push")
    assert table.holds(rows) and [record.trigger for record in table.trail()] == ["watch"]


def test_a_watched_file_that_is_missing_is_a_problem_until_it_is_back(site):
    path = site.folder / "late.csv"
    table = site.table(source=str(path), watch=True, quiet_time="10ms")
    wait_until(lambda: "late.csv is missing" in (table.problem() or ""), "the problem")
    path.write_text(as_csv(STAFF[1:]))
    wait_until(lambda: table.trail() and not table.problem(), "the push")
    table.configure()


def test_a_file_that_goes_and_comes_back_is_not_appended_twice(site):
    path, away = site.file([("newcomer", "NA")]), site.folder / "away.csv"
    table = site.table(source=str(path), mode="append", period="10ms", quiet_time="10ms")
    wait_until(lambda: table.trail() and table.trail()[0].state == "verified", "the push")
    path.rename(away)
    wait_until(lambda: table.trail()[0].state == "failed", "the failure")
    away.rename(path)
    ticking = site.table(source=str(site.file(STAFF)), period="10ms", quiet_time="10ms")
    wait_until(lambda: len(ticking.trail()) > 2, "three periodic pushes")
    ticking.configure()
    table.configure()
    assert table.holds([*STAFF, ("newcomer", "NA")])


def test_a_guard_and_an_overdue_push_fail_status_and_call_the_webhook(site, hook):
    url, bodies = hook
    table = site.table(webhook_file=secret_file(site.folder / "hook", url), max_age="10ms")
    table.push(STAFF[:2])
    wait_until(lambda: {body["event"] for body in bodies} == {"refused", "overdue"}, "the webhook")
    assert "user" not in json.dumps(bodies)
    done = site.tabops.run("status", exit_code=1)
    assert "guard (revoked)" in done.stdout + done.stderr


def test_production_asks_for_its_name_on_a_terminal(tmp_path):
    def push(answer):
        keyboard, terminal = pty.openpty()
        os.write(keyboard, f"{answer}\n".encode())
        command = [*COMMAND, "push", table.name, "--from", str(site.file(STAFF[1:]))]
        try:
            return subprocess.call(
                command,
                stdin=terminal,
                stderr=terminal,
                env=site.tabops.variables | {"TERM": "dumb"},
            )
        finally:
            os.close(keyboard)
            os.close(terminal)

    with running_site(tmp_path, production=True) as site:
        table = site.table()
        assert push("y") == 3 and table.holds(STAFF)
        assert push("prod") == 0 and table.holds(STAFF[1:])
