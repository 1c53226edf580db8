"""Alerts reach real receivers, whatever happens to them or to the engine.

The problem that is told of is a target with a mistake in its settings, which needs no Tableau.
"""

import json
import ssl
from contextlib import ExitStack

import pytest
import trustme
from aiosmtpd.smtp import AuthResult

from console.client.alerts import ListReceivers, TryReceivers
from console.client.today import ListToday, MarkToday
from tests.alerts.receivers import http_receiver, smtp_receiver
from tests.support.engine import tabops_in, wait_until
from tests.support.estate import query
from tests.support.sandbox import secret_file


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with tabops_in(tmp_path_factory.mktemp("alerts")) as tabops:
        yield tabops


@pytest.fixture
def tabops(running):
    yield running.start()
    configure(running, {})
    wait_until(lambda: not query(running, "SELECT * FROM today"))
    query(running, "DELETE FROM outbox")
    query(running, "DELETE FROM receivers")


@pytest.fixture
def opened():
    with ExitStack() as stack:
        yield stack.enter_context


def configure(tabops, receivers, broken=()):
    tables = [
        f"[alerts.{name}]\n" + "".join(f"{key} = {json.dumps(v)}\n" for key, v in keys.items())
        for name, keys in receivers.items()
    ]
    tables += [f"[targets.{name}]\nmistake = 1\n" for name in broken]
    draft = tabops.home.config_file.with_suffix(".new")
    draft.write_text("\n".join(tables))
    draft.replace(tabops.home.config_file)


def web(tabops, hook, kind="webhook", **more):
    file = tabops.home.data / f"url{id(hook)}"
    secret_file(file, hook.url)
    return {"kind": kind, "url_file": str(file), **more}


def mail(box, **more):
    place = {"host": "127.0.0.1", "port": box.port, "tls": "none"}
    return {"kind": "email", "to": "ops@example.com", "sender": "t@example.com"} | place | more


def waiting(tabops):
    return {each.name: each.waiting for each in tabops.call(ListReceivers())}


def events(bodies, name="feed"):
    """Each alert once, in order of arrival."""
    distinct = {body["id"]: body for body in bodies if body["item"]["name"] == name}
    return [body["event"] for body in distinct.values()]


def test_each_alert_arrives_under_one_id_across_a_kill(tabops, opened):
    good, silent, box = (
        opened(http_receiver()),
        opened(http_receiver(None)),
        opened(smtp_receiver()),
    )
    box.is_full = True
    receivers = {
        "silent": web(tabops, silent, timeout="10m"),
        "mail": mail(box),
        "good": web(tabops, good),
    }
    configure(tabops, receivers, ["feed", "lasting", "other"])
    wait_until(lambda: silent.seen and box.seen and events(good.taken))
    [known] = [item.id for item in tabops.call(ListToday()).rows if item.name == "lasting"]
    tabops.call(MarkToday(ids=[known], state="acknowledged"))
    configure(tabops, receivers, ["lasting", "other"])
    wait_until(lambda: events(good.taken) == ["appeared", "cleared"])
    wait_until(lambda: waiting(tabops)["good"] == 0)
    assert waiting(tabops)["silent"] >= 3

    tabops.kill()
    silent.status, box.is_full = 200, False
    configure(tabops, receivers, ["lasting"])
    tabops.start()
    wait_until(lambda: events(silent.taken, "other") == ["appeared", "cleared"])
    wait_until(lambda: not any(waiting(tabops).values()))

    for hook in (good, silent):
        assert events(hook.taken) == events(hook.taken, "other") == ["appeared", "cleared"]
        assert events(hook.taken, "lasting") == ["appeared"]
    assert [item.id for item in tabops.call(ListToday(hidden=True)).rows] == [known]
    assert silent.seen[0] == silent.taken[0]
    assert [body["item"]["name"] for body in good.taken].count("other") == 2
    assert [message["Subject"] for message in box.taken] == [
        "[tabops] Error: config feed",
        "[tabops] Error: config lasting",
        "[tabops] Error: config other",
        "[tabops] Cleared: config feed",
        "[tabops] Cleared: config other",
    ]
    assert {each["Message-ID"] for each in box.seen} == {each["Message-ID"] for each in box.taken}


def test_a_failing_receiver_is_an_item_and_never_shows_its_url(tabops, opened):
    good, failing = opened(http_receiver()), opened(http_receiver(404))
    receivers = {"failing": web(tabops, failing, "slack"), "good": web(tabops, good)}
    configure(tabops, receivers, ["feed"])
    wait_until(lambda: events(good.taken, "failing"))
    done = tabops.run("alerts", "test", exit_code=1)
    assert "It answered 404" in done.stdout
    told = [done.stdout, tabops.run("alerts").stdout, str(tabops.call(ListToday())), str(good.seen)]
    logs = [file.read_text() for file in tabops.home.logs.iterdir()]
    assert "very-secret" not in "".join([*told, *logs])

    failing.status = 200
    tabops.call(TryReceivers(names=["failing"]))
    wait_until(lambda: waiting(tabops)["failing"] == 0)
    assert any("config feed" in body["text"] for body in failing.taken)


def test_a_digest_tells_what_is_open_and_what_came_and_went(tabops, opened):
    hook, urgent = opened(http_receiver()), opened(http_receiver())
    receivers = {
        "daily": web(tabops, hook, digest="07:30", timezone="Asia/Tokyo"),
        "urgent": web(tabops, urgent, severity="critical"),
    }
    configure(tabops, receivers, ["brief", "lasting", "known"])
    wait_until(lambda: waiting(tabops)["daily"] == 3)
    configure(tabops, receivers, ["lasting", "known"])
    wait_until(lambda: waiting(tabops)["daily"] == 4)
    [known] = [item.id for item in tabops.call(ListToday()).rows if item.name == "known"]
    assert hook.seen == []

    query(tabops, "UPDATE receivers SET digest_at = '2020-01-01T00:00:00Z'")
    tabops.call(MarkToday(ids=[known], state="acknowledged"))
    wait_until(lambda: hook.taken and waiting(tabops)["daily"] == 0)
    [digest] = hook.taken
    assert [item["name"] for item in digest["items"]] == ["lasting"]
    assert [item["name"] for item in digest["cleared"]] == ["brief"]
    assert "1 hidden or lesser item" in digest["text"]
    assert urgent.seen == []


def test_the_test_tries_every_kind_and_names_each_fault(tabops, opened, tmp_path):
    authority, server = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(server)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    secret_file(tmp_path / "password", "mail-password")

    def check(server, session, envelope, mechanism, login):
        return AuthResult(success=login == (b"tabops", b"mail-password"), handled=False)

    box = opened(smtp_receiver(tls_context=server, auth_required=True, authenticator=check))
    wrapped = opened(smtp_receiver(ssl_context=server))
    slack, teams, moved = (opened(http_receiver(status)) for status in (200, 202, 307))
    moved.headers = {"Location": slack.url}
    trust = {"ca_file": str(tmp_path / "ca.pem")}
    login = {"tls": "starttls", "username": "tabops", "password_file": str(tmp_path / "password")}
    receivers = {
        "slack": web(tabops, slack, "slack"),
        "teams": web(tabops, teams, "teams"),
        "mail": mail(box, **login, **trust),
        "wrapped": mail(wrapped, tls="implicit", **trust),
        "script": {"kind": "command", "command": f"cat > {tmp_path}/alert.json"},
        "moved": web(tabops, moved),
        "untrusted": mail(box, **login),
        "stranger": mail(box, **login | {"username": "other"}, **trust),
        "partly": mail(wrapped, tls="implicit", to="ops@example.com, gone@example.com", **trust),
        "failing": {"kind": "command", "command": "exit 7"},
        "slow": {"kind": "command", "command": "sleep 600", "timeout": "0.2s"},
    }
    configure(tabops, receivers)
    trials = tabops.call(TryReceivers())
    faults = {each.name: each.detail for each in trials if not each.ok}
    expected = {
        "moved": "answered 307",
        "untrusted": "ca_file",
        "stranger": "refused the sign-in",
        "partly": "refused gone@example.com",
        "failing": "exited with 7",
        "slow": "no answer",
    }
    assert faults.keys() == expected.keys()
    assert all(words in faults[name] for name, words in expected.items()), faults
    assert (len(slack.taken), len(teams.taken), box.recipients) == (1, 1, [["ops@example.com"]])
    assert json.loads((tmp_path / "alert.json").read_text())["event"] == "test"
