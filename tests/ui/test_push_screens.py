"""Pushes by keyboard, checked against the Hyper file that the sandbox serves."""

import csv
import json

import pytest

from console.client.holds import ListHolds
from console.client.targets import GetTarget, ListTargets
from console.config.target import Guards
from console.sandbox import Design
from tests.support.pushing import LONG_AGO, STAFF, Table, as_csv, running_site
from tests.support.sandbox import environment_for
from tests.support.snapshots import named
from tests.support.ui import both_sizes, console_on
from tests.ui.push_story import (
    HOSTILE,
    IDS,
    MOVED,
    SHOWN_HOSTILE,
    add_table,
    choose,
    preview,
    write,
)


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    with running_site(tmp_path_factory.mktemp("screens")) as site:
        for name, mark in (("live", "production"), ("frozen", "read_only")):
            environment = environment_for(site.sandbox, site.folder, **{mark: True})
            site.tabops.configure("environments", name, environment)
        yield site


@pytest.fixture
def site(engine, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield engine
    engine.sandbox.faults.reset()


async def test_a_file_is_previewed_confirmed_and_served(site, tmp_path):
    table = add_table(site, "plain")
    (tmp_path / "feeds").mkdir()
    write(tmp_path / "feeds" / "monday.csv", MOVED)
    async with console_on(site.tabops) as console:
        await choose(console, "plain")
        await preview(console, "fe", "tab", "tab")
        await console.sees("2 granted, 2 revoked", "monday.csv", "-EMEA +APAC", "loses all")
        await console.press("/", *"apac", "enter")
        await console.sees("1 of 1", "user8")

        await console.press("enter", *HOSTILE.replace("\x1b", ""), *["enter"] * 5)
        await console.sees("y send")
        assert table.holds(STAFF) and not table.trail()

        await console.press("y")
        await console.sees("VERIFIED", "cache can lag")
        assert table.holds(MOVED)
        assert table.trail()[0].reason == "[/b] [red]x[2J"
        await console.run("changes")
        await console.sees("Gains and losses", "newcomer")
        await console.press("escape", "escape")
        await console.sees("Targets", "verified <1m")


async def test_production_takes_only_its_name(site, tmp_path):
    table = add_table(site, "guarded", environment="live")
    write(tmp_path / "Guarded.csv", MOVED)
    async with console_on(site.tabops) as console:
        await choose(console, "guarded")
        await preview(console, "")
        await console.press("enter", "enter", "y", "enter")
        await console.sees("That is not live")
        assert table.holds(STAFF)
        await console.press("backspace", *"live", "enter")
        await console.sees("VERIFIED")
    assert table.holds(MOVED)


async def test_a_refusal_is_recorded_and_offers_revocations_and_force(site, tmp_path):
    table = add_table(
        site, "shrinking", guards=Guards(max_revoked_percent=50, max_granted_percent=5)
    )
    write(tmp_path / "few.csv", [*STAFF[:5], ("newcomer", "NA")])
    write(tmp_path / "one.csv", [("newcomer", "NA")])
    async with console_on(site.tabops) as console:
        await choose(console, "shrinking")
        await preview(console, "few.csv")
        await console.sees("max_granted_percent", "b revoke only", "F force", "user9")
        await console.press("enter")
        await console.sees("Refused, as number")
        assert table.holds(STAFF) and table.problem()

        await console.press("b", "enter", "y")
        await console.sees("VERIFIED")
        assert table.holds(STAFF[:5])

        await console.press("escape")
        await preview(console, "one.csv")
        await console.press("F", "enter", "y")
        await console.sees("VERIFIED")
    assert table.holds([("newcomer", "NA")])
    assert [(push.state, push.forced, push.revocations_only) for push in table.trail()] == [
        ("verified", True, False),
        ("verified", False, True),
        ("refused", False, False),
    ]


async def test_bad_sources_say_what_to_do_and_keep_the_form(site, tmp_path):
    table = add_table(site, "picky")
    write(tmp_path / "wide.csv", [(*row, "x") for row in MOVED], header=("username", "region", "c"))
    async with console_on(site.tabops) as console:
        await choose(console, "picky")
        await console.press("enter", "enter")
        await console.sees("has no source of its own")
        await console.press(".", "enter")
        await console.sees("is a folder")
        await console.press("/", *"wide", "enter")
        await console.sees("There is no file")
        await console.press("tab", "enter")
        await console.sees("Stopped", "Extra")
        await console.press("F")
        await console.sees("not the schema guard")
        await console.press("escape", *["down"] * 5, "space", "enter")
        await console.sees("2 granted, 2 revoked")
    assert table.holds(STAFF)


async def test_an_error_points_at_the_field_that_mends_it(site, tmp_path):
    add_table(site, "polish")
    rows = [*STAFF, ("Ťana", "NA")]
    (tmp_path / "hr.csv").write_bytes(as_csv(rows).encode("cp1250"))
    async with console_on(site.tabops) as console:
        await choose(console, "polish")
        await console.press("enter")
        assert "Encoding" not in console.text
        await console.press(*"hr.csv", "enter")
        await console.sees("is the field Encoding")
        await console.press(*["down"] * 3, *"windows-1250", "enter")
        await console.sees("1 granted, 0 revoked", "Ťana")


async def test_a_delete_by_condition_needs_no_file(site):
    table = add_table(site, "trimmed")
    async with console_on(site.tabops) as console:
        await choose(console, "trimmed")
        await preview(console, "", "down", "left", "down", "down", *"region = APAC")
        await console.press("enter", "enter", "y")
        await console.sees("VERIFIED")
    assert table.holds([row for row in STAFF if row[1] != "APAC"])


async def test_a_stale_preview_is_made_again_and_not_sent(site, tmp_path):
    table = add_table(site, "raced", source=str(write(tmp_path / "own.csv", MOVED)))
    async with console_on(site.tabops) as console:
        await choose(console, "raced")
        await preview(console, "")
        assert table.push(STAFF[:-1]).state == "verified"
        await console.press("enter", "enter", "y")
        await console.sees("went stale", "2 granted, 1 revoked")
        assert table.holds(STAFF[:-1])
        await console.press("enter", "enter", "y")
        await console.sees("VERIFIED")
    assert table.holds(MOVED)


@both_sizes
async def test_progress_and_result_outlast_the_screen(site, tmp_path, size, snapshot):
    name = f"slow-{size[0]}"
    table = add_table(site, name)
    add_reader(site, table)
    write(tmp_path / f"{name}.csv", MOVED)
    fields = IDS | {"push": 7}
    async with console_on(site.tabops, size, steady=True, fields=fields, HOME=tmp_path) as console:
        await choose(console, name)
        await preview(console, "")
        with site.sandbox.faults.gate("job_run") as job:
            await console.press("enter", "enter", "y")
            await job.reached(1)
            await console.sees("done  Uploading", "now   Waiting for Tableau's job")
            await console.matches(named(snapshot, "progress"))
            await console.press("escape")
            await console.sees("running")
            await console.press("escape")
            assert table.holds(STAFF)
        await console.sees(f"Push to {name}: verified")
        assert table.holds(MOVED)
        await choose(console, name)
        await console.run("result")
        await console.sees("Dashboards to reload")
        await console.matches(named(snapshot, "result"))


def add_reader(site, table):
    design = Design(published=table.asset.content_url)
    site.sandbox.estate.add("workbook", f"Review {table.name}", design, updated_at=LONG_AGO)
    site.tabops.pull("prod")


@both_sizes
async def test_escape_abandons_a_preview_in_the_making(site, tmp_path, size, snapshot):
    name = f"waited-{size[0]}"
    table = add_table(site, name)
    site.tabops.pull()
    write(tmp_path / f"{name}.csv", MOVED)
    async with console_on(
        site.tabops, size, steady=True, fields={"done": 0}, HOME=tmp_path
    ) as console:
        await choose(console, name)
        with site.sandbox.faults.gate("download", asset=table.asset.id) as download:
            await console.press("enter", "enter")
            await download.reached(1)
            await console.sees("now   Reading")
            await console.matches(named(snapshot, "preparing"))
            await console.press("escape")
        # This waits its turn behind the abandoned one.
        await console.press("enter")
        await console.sees("Baseline")
        await console.press("escape")
        await console.sees("What to push")
    assert table.holds(STAFF)


async def test_a_failed_job_is_not_shown_as_success(site, tmp_path):
    table = add_table(site, "failing")
    write(tmp_path / "failing.csv", MOVED)
    async with console_on(site.tabops) as console:
        await choose(console, "failing")
        await preview(console, "")
        site.sandbox.faults.inject("update", 403004, times=None)
        await console.press("enter", "enter", "y")
        await console.sees("FAILED", "did not change", "Enter preview again")
        await console.press("enter")
        await console.sees("Nothing is sent yet")
    assert table.holds(STAFF)


async def test_a_lost_engine_leaves_the_outcome_to_the_audit_trail(site, tmp_path):
    table = add_table(site, "cut")
    write(tmp_path / "cut.csv", MOVED)
    async with console_on(site.tabops) as console:
        await choose(console, "cut")
        await preview(console, "")
        with site.sandbox.faults.gate("job_run") as job:
            await console.press("enter", "enter", "y")
            await job.reached(1)
            site.tabops.kill()
        try:
            await console.sees("The outcome is not known here")
        finally:
            site.tabops.start()
        await console.press("escape", *":trail", "enter")
        await console.sees("Audit trail", "took the change")
    assert table.holds(MOVED)


async def test_revoke_release_and_roll_back(site):
    table = add_table(site, "leavers")
    without = [row for row in STAFF if row[0] != "user3"]
    async with console_on(site.tabops) as console:
        await choose(console, "leavers")
        await console.press("b", *"USER3", "tab", "right", "tab", *"left", "enter")
        await console.sees("No known row has this user", '"user3"')
        await console.press("enter")
        await console.sees("1 row: APAC")
        await console.press("enter", "enter")
        assert table.holds(STAFF)
        await console.press("y")
        await console.sees("VERIFIED")
        assert table.holds(without)

        await console.press("escape", "u", "G", "enter")
        await console.sees("1 left out by holds")
        await console.press(
            "escape", "escape", *":holds", "enter", "enter", *"rehired", "enter", "y"
        )
        await console.sees("Released 1 hold for user3", "Nobody is on hold")
        await console.press("f")
        await console.sees("rehired")
        assert site.tabops.call(ListHolds()) == []

        await console.press("escape", "u", "G", "enter")
        await console.sees("1 granted, 0 revoked")
        await console.press("enter", "enter", "y")
        await console.sees("Rollback of leavers", "VERIFIED")
    assert table.holds(STAFF)


async def test_a_target_is_picked_changed_and_removed(site, tmp_path):
    sandbox = site.sandbox
    asset = sandbox.add_live_source(
        "Head Count", fact_rows=8, entitlements=STAFF, updated_at=LONG_AGO
    )
    sandbox.estate.add("datasource", "Head Office", updated_at=LONG_AGO)
    site.tabops.pull()
    write(tmp_path / "people.csv", MOVED)
    async with console_on(site.tabops) as console:
        await console.press("P", "n", "/", *"head office", "enter", "enter")
        await console.sees("Refused", "Head Office")
        assert console.screen.TITLE == "New target"
        await console.press("escape", "/", *"head count", "enter")
        while console.screen.environment != "prod":
            await console.press("j")
        await console.press("enter", "pagedown", *"nobody", "enter")
        await console.sees("Not saved", "nobody")
        await console.press(*["backspace"] * 6, "pageup", "tab", "tab", "p", "tab", "enter")
        await console.sees("Saved head-count")
        await console.until(lambda: console.screen.subject == "head-count")
        await preview(console, "")
        await console.press("enter", "enter", "y")
        await console.sees("VERIFIED")
        assert Table(site, "head-count", asset).holds(MOVED)

        before = site.tabops.call(GetTarget(name="head-count"))
        await console.press("escape", "c", *["pagedown"] * 3, *"35 %", "enter")
        await console.sees("Saved head-count")
        after = site.tabops.call(GetTarget(name="head-count"))
        assert after == before | {"guards": {"max_revoked_percent": 35}}

        await console.run("remove", "y")
        await console.sees("Removed head-count")
    assert "head-count" not in [target.name for target in site.tabops.call(ListTargets())]


async def test_the_audit_trail_filters_exports_and_answers(site, tmp_path):
    table = add_table(site, "audited")
    table.push([*STAFF, (HOSTILE, "=1+1")])
    table.push(STAFF[:2])
    async with console_on(site.tabops) as console:
        await choose(console, "audited")
        await console.run("trail", "e", "enter")
        await console.sees("Wrote 2 rows")
        await console.sees("NO  STARTED", f" {console.screen.pushes.current.id}  20")
        await console.press("/", *"state:verified", "enter", "e", *"good.json", "enter")
        await console.sees("Wrote 1 row")
        await console.press("enter")
        await console.sees(SHOWN_HOSTILE, "+=1+1")
        await console.press("escape", *":saw", "enter", *"user3", "enter")
        await console.sees("username = user3, region = APAC")
        await console.press("tab", *"2001-01-01", "enter")
        await console.sees(": not known")
        assert "APAC" not in console.text
    with (tmp_path / "audit.csv").open() as file:
        assert [row["state"] for row in csv.DictReader(file)] == ["refused", "verified"]
    assert [push["added"] for push in json.loads((tmp_path / "good.json").read_text())] == [1]


async def test_a_read_only_environment_previews_and_says_why_it_cannot_send(site, tmp_path):
    table = add_table(site, "locked", environment="frozen")
    write(tmp_path / "locked.csv", MOVED)
    async with console_on(site.tabops) as console:
        await choose(console, "locked")
        await preview(console, "")
        await console.press("enter")
        assert "frozen is read-only" in console.lines[-1]
    assert table.holds(STAFF) and not table.trail()


async def test_a_viewer_is_told_why_no_key_shows_rows(site):
    add_table(site, "watched").push(MOVED)
    async with console_on(site.tabops, steady=True, fields={"role": "viewer"}) as console:
        await choose(console, "watched")
        pushers = ("enter", "b", "u", "w")
        for key in (*pushers, "n", "c"):
            await console.press(key)
            assert f"needs the {'pusher' if key in pushers else 'admin'} role" in console.text
        await console.run("trail")
        for keys in (["enter"], [*":saw", "enter"]):
            await console.press(*keys)
            await console.sees("needs the pusher role", "verified")
        assert "newcomer" not in console.text
