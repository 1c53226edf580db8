"""The formats, the settings and the grouping, which need no engine."""

import email
import email.policy
import json
import random
from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from console.alerts import formats, rules
from console.config.receiver import Receiver
from console.config.settings import parse_settings
from console.engine.today.entries import entry_of
from console.engine.today.estate import _broken
from console.engine.today.problems import Problem
from console.store.today import Subject
from console.units import timestamp

NAME = "<!channel> & [x](http://e.test) =?utf-8?q?a=0D=0ABcc:_b@e.test?=\r\nBcc: c@e.test Ünï"
MAIL = Receiver(kind="email", to=("ops@example.com",), sender="t@example.com", host="mail")
EVERYTHING = {"hook": "warning"}


def entry(old=None, name="Sales", severity="error", text="It fails.", **more):
    return entry_of("test", Problem("key", severity, "refresh", name, text, "prod", **more), old)


def told(saved, new):
    entries, alerts = rules.due(saved, {"key": new} if new else {}, EVERYTHING)
    return entries, [alert for _, alert in alerts]


def test_a_name_stays_text_in_every_format():
    _, [alert] = told({}, entry(name=NAME))
    slack = formats.slack(alert)
    assert "<" not in json.dumps(slack)
    assert slack["mrkdwn"] is False
    assert slack["blocks"][0]["text"]["type"] == "plain_text"
    assert "&lt;!channel&gt; &amp; [x]" in slack["text"]

    blocks = formats.teams(alert)["attachments"][0]["content"]["body"]
    assert {run["type"] for block in blocks for run in block["inlines"]} == {"TextRun"}

    sent = formats.mail(alert, MAIL).as_bytes()
    message = email.message_from_bytes(sent, policy=email.policy.default)
    assert (sent.isascii(), message["Bcc"], message["To"]) == (True, None, "ops@example.com")
    assert message["Subject"].isprintable()
    assert "Ünï" in message.get_content()


@pytest.mark.parametrize("letter", ["a", "&", "\U0001f600", "\x01"])
def test_a_long_digest_fits_slack_and_teams(letter):
    item = entry(name=letter * 5000, text=letter * 5000).item
    digest = rules.digest([item] * 300, 0, [], [])
    slack = formats.slack(digest)
    assert len(slack["blocks"]) <= 50
    assert all(len(block["text"]["text"]) <= 3000 for block in slack["blocks"][:-1])
    assert "more. See `tabops today`" in slack["blocks"][-2]["text"]["text"]
    assert len(json.dumps(formats.teams(digest), ensure_ascii=False).encode()) < 28_000


def test_an_item_is_told_of_again_only_when_it_gets_worse():
    saved, alerts = told({}, entry(text="It failed 3m ago."))
    assert [alert.event for alert in alerts] == ["appeared"]
    assert told(saved, entry(saved["key"], text="It failed 2h10m ago."))[1] == []

    saved, alerts = told(saved, entry(saved["key"], text="It failed 3m ago. It is suspended."))
    assert alerts == []
    long_ago = {"hook": replace(saved["key"].told["hook"], at="2020-01-01T00:00:00Z")}
    _, alerts = told({"key": replace(saved["key"], told=long_ago)}, saved["key"])
    assert [alert.event for alert in alerts] == ["worsened"]
    _, alerts = told(saved, entry(saved["key"], severity="critical"))
    assert [alert.event for alert in alerts] == ["worsened"]


def test_what_passes_within_its_patience_is_never_told_of():
    saved, alerts = told({}, entry(patience=60))
    assert alerts == told(saved, None)[1] == []


def test_no_item_clears_while_an_asset_of_it_is_still_broken():
    chance = random.Random(16)
    assets = {key: Subject(key, str(key), f"Book {key}", "prod") for key in range(150)}
    cause = {key: f"Cause {int(chance.paretovariate(0.4)) % 40}." for key in assets}
    owners = {}
    broken = set()
    for _ in range(150):
        broken ^= set(chance.sample(sorted(assets), chance.choice([1, 3, 30])))
        found = _broken([(cause[key], [key]) for key in broken], assets, set(owners.values()))
        now = {
            int(part.split()[1]) if each.is_group else int(each.asset): each.key
            for each in found
            for part in each.parts
        }
        assert now.keys() == broken
        assert all(now[key] == owners[key] for key in owners.keys() & broken)
        assert len(found) <= 40
        owners = now


@pytest.mark.parametrize(
    ("now", "due"),
    [
        ("2026-01-10T06:29:00", "2026-01-09T06:30:00Z"),
        ("2026-01-10T06:30:00", "2026-01-10T06:30:00Z"),
        ("2026-03-29T05:00:00", "2026-03-28T06:30:00Z"),
        ("2026-03-29T05:30:00", "2026-03-29T05:30:00Z"),
    ],
)
def test_a_digest_keeps_its_local_time(now, due):
    receiver = replace(MAIL, digest="7:30", timezone="Europe/Berlin")
    moment = datetime.fromisoformat(now).replace(tzinfo=UTC)
    assert timestamp(receiver.last_digest_time(moment)) == due


@pytest.mark.parametrize(
    ("keys", "advice"),
    [
        ('kind = "slack"\nurl = "https://hooks.test/SECRET"', "url_file"),
        ('kind = "slack"\nurl_file = "https://hooks.test/SECRET"', "a file that holds it"),
        ('kind = "slak"', "Choose from: command, email, slack"),
        ('kind = "email"\nto = "a@b.c"\nsender = "a@b.c"\nhost = "mail:25"', "set port apart"),
        ('kind = "slack"', "exactly one of url_env"),
        ('kind = "teams"\nurl_env = "U"\nto = "a@b.c"', "remove to"),
        ('kind = "command"\ncommand = "x"\ndigest = "8am"', '"07:30"'),
        ('kind = "command"\ncommand = "x"\ntimezone = "../x"', "Europe/Berlin"),
        ('kind = "email"\nto = "a@b.c"\nfrom = "a@b.c"', "sender"),
        ('kind = "email"\nto = "a@b.c\\nBcc: d"\nsender = "a@b.c"\nhost = "h"', "bare address"),
        ('kind = "email"\npassword = "SECRET"', "never holds a secret"),
    ],
)
def test_a_mistake_in_a_receiver_says_what_to_do(keys, advice):
    problem = parse_settings(f"[alerts.a]\n{keys}", "config.toml").broken["alerts", "a"]
    assert advice in problem
    assert "SECRET" not in problem
