"""When sweeps run, what they cost, and what a refusal or a fault does to the answers."""

import time
from datetime import UTC, datetime

import pytest

from console.client.access import ListAccounts, ListHolders
from console.client.pulls import StartPull, SteerPulls
from console.errors import TabopsError
from tests.support.access import access, sweep, who
from tests.support.engine import wait_until
from tests.support.estate import connect, idle, in_the_past, pulled, query, state
from tests.support.sandbox import repository_for

SWEPT = {"groups", "group_users", "project", "default_permissions", "permissions"}


@pytest.fixture
def site(sandbox):
    estate, rules = in_the_past(sandbox).estate, sandbox.permissions
    estate.add_group("Sales", ["ana", "bo"])
    estate.add_user("cy")
    rules.allow(estate.add("workbook", "Open", project="Free", owner="lee"), "Read", group="Sales")
    estate.add("workbook", "Bound", project="Locked/Below", owner="lee")
    rules.lock("Locked")
    rules.allow("Locked", "Read", group="Sales", default_for="workbook")
    return sandbox


def asked(sandbox):
    found = +sandbox.traffic.requests
    sandbox.traffic.reset()
    return found


def facts(tabops):
    return query(tabops, "SELECT rowid, * FROM facts"), query(tabops, "SELECT * FROM fact_changes")


def test_a_sweep_follows_the_first_pull_skips_what_a_lock_settles_and_no_plain_pull(engine, site):
    site.estate.add("workbook", "Private", project=None, owner="lee")
    connect(engine, site)
    idle(engine)
    first, stored = asked(site), facts(engine)
    assert (first["permissions"], first["default_permissions"]) == (1, 2)
    assert not {"group_set", "group_sets"} & {*first}
    # The one list of views is for their counts.
    assert first["site_views"] == 1
    assert who(engine, "Bound")["ana"].allowed
    engine.pull()
    idle(engine)
    assert not SWEPT & {*asked(site)}
    sweep(engine)
    assert {*asked(site)} >= SWEPT
    assert facts(engine) == stored


def test_a_sweep_has_its_own_period_and_a_pause_stops_it(engine, site):
    pulled(engine, site, sweep_period="200ms")
    site.estate.leave("Sales", "ana")
    wait_until(lambda: not who(engine, "Open")["ana"].allowed, "the next sweep")
    engine.call(SteerPulls(action="pause"))
    idle(engine)
    site.estate.join("Sales", "ana")
    engine.pull()
    idle(engine)
    assert not who(engine, "Open")["ana"].allowed
    engine.call(SteerPulls(action="resume"))
    wait_until(lambda: who(engine, "Open")["ana"].allowed, "the sweep after the pause")


def test_pulls_go_on_while_a_sweep_hangs_and_a_cancel_ends_the_wait(engine, site):
    with site.faults.gate("project") as gate:
        connect(engine, site, max_concurrency=1)
        wait_until(lambda: gate.arrivals, "the sweep")
        site.estate.add("workbook", "New", project="Free")
        assert engine.pull()[0].new == 1
        assert who(engine, "Open")[None].allowed is None
        engine.call(SteerPulls(action="cancel"))
        idle(engine)
    sweep(engine)
    assert who(engine, "Open")["ana"].allowed


@pytest.mark.parametrize("route", ["users", "groups", "group_users", "permissions", "project"])
def test_a_refusal_costs_a_note_and_never_says_nobody(engine, site, route):
    pulled(engine, site)
    site.faults.inject(route, 403004, times=None)
    pull = sweep(engine)
    assert (pull.state, state(engine).health) == ("done", "ok")
    assert "403004" in pull.note
    assert state(engine).sweep_notes
    rows = who(engine, "Open")
    uncertain = rows.get("cy") or rows[None]
    assert (uncertain.allowed, uncertain.why[:8]) == (None, "Unknown.")
    assert engine.call(ListHolders(asset="Open")).notes
    assert any(row.why.startswith("Unknown") for row in access(engine, "cy").values())
    site.faults.reset()
    assert sweep(engine).note is None
    assert who(engine, "Open")["cy"].allowed is False
    assert query(engine, "SELECT summary FROM revisions") == []


def test_users_that_may_not_be_listed_are_no_empty_list(engine, site):
    site.faults.inject("users", 403004, times=None)
    pulled(engine, site)
    with pytest.raises(TabopsError, match="The users are unknown"):
        engine.call(ListAccounts())
    assert [row.allowed for row in engine.call(ListHolders(asset="Open")).rows] == [None]


def test_a_fault_fails_the_wait_keeps_the_last_answer_and_is_retried(engine, site):
    pulled(engine, site)
    site.estate.leave("Sales", "ana")
    site.faults.inject("groups", 500000, times=None)
    with pytest.raises(TabopsError, match="The sweep of prod did not finish"):
        sweep(engine)
    assert who(engine, "Open")["ana"].allowed
    site.faults.reset()
    wait_until(lambda: not who(engine, "Open")["ana"].allowed, "the retry")


def test_only_a_complete_listing_deletes(engine, make_sandbox):
    sandbox = in_the_past(make_sandbox(assets=3, users=1100))
    pulled(engine, sandbox)
    sandbox.faults.inject("users", 403004, times=None, page=2)
    assert "Page 2 of the users failed" in sweep(engine).note
    assert engine.call(ListAccounts()).total > 1100
    assert who(engine, sandbox.estate.assets()[0])[None].allowed is None


def test_on_cloud_a_sweep_stops_at_the_hourly_limit_and_goes_on_from_there(engine, make_sandbox):
    sandbox = in_the_past(make_sandbox(cloud=True))
    for n in range(1030):
        sandbox.estate.add("datasource", f"S{n}", project="Free")
    sandbox.faults.inject("download", 403028, times=None)
    connect(engine, sandbox)
    engine.call(SteerPulls(action="pause"))
    engine.call(StartPull())
    idle_or_paused = lambda: state(engine).last_good_pull_at and not state(engine).shallow  # noqa: E731
    wait_until(idle_or_paused, "the listing")
    engine.call(SteerPulls(action="cancel"))
    connect(engine, sandbox, sweep_hourly_limit=sum(sandbox.traffic.requests.values()) + 1025)
    asked(sandbox)
    engine.call(StartPull(sweep=True))
    wait_until(lambda: "within an hour" in "".join(state(engine).sweep_notes), "the limit")
    # The listing and the other sweeps take their share of the same limit.
    assert 950 <= asked(sandbox)["permissions"] < 1025
    assert state(engine).health != "failed"
    assert "has not finished" in engine.call(ListHolders(asset="S1")).notes[0]

    connect(engine, sandbox, sweep_hourly_limit=100_000)
    engine.stop()
    engine.start().call(StartPull(sweep=True))
    ended = "SELECT requests FROM sweeps WHERE name = 'permissions' AND ended_at ORDER BY key"
    assert wait_until(lambda: query(engine, ended), "the rest of the pass")[0][0] < 1060


def test_what_a_pull_saw_after_the_sweep_is_not_answered_from_old_rules(engine, site):
    pulled(engine, site)
    site.estate.move(moved := site.estate.named("Bound"), "Free")
    new = site.estate.add("workbook", "New", project="Free", owner="lee")
    site.estate.add("workbook", "Newly bound", project="Locked", owner="lee")
    site.estate.change_owner(site.estate.named("Open"), "cy")
    engine.pull()
    assert [who(engine, name)["cy"].allowed for name in ("Bound", "New", "Open")] == [
        None,
        None,
        True,
    ]
    assert who(engine, "Newly bound")["ana"].allowed
    assert {key for key, row in access(engine, "ana").items() if row.unknown} == {moved.id, new.id}


def test_the_past_outlives_a_deleted_asset_and_user_and_is_unknown_before_any_sweep(engine, site):
    start = datetime.fromtimestamp(time.time() - 1, UTC).isoformat()
    pulled(engine, site)
    book, then = site.estate.named("Open"), datetime.now(UTC).isoformat()
    site.estate.delete(book)
    site.estate.remove_user("ana")
    sweep(engine)
    assert who(engine, book, at=then)["ana"].allowed
    assert "Read" in access(engine, "ana", at=then)[book.id].capabilities
    assert [row.allowed for row in who(engine, book, at=start).values()] == [None]
    with pytest.raises(TabopsError, match="was deleted"):
        who(engine, book)
    with pytest.raises(TabopsError, match="No site had a user 'ana'"):
        access(engine, "ana")


@pytest.mark.parametrize(
    ("switches", "falls_back"),
    [
        ({"locked_content_rows": "none", "all_users_rows": True, "role_names": "internal"}, False),
        ({"locked_content_rows": "copied", "capability_names": "unfamiliar"}, False),
        ({"group_set_codes": "other"}, True),
    ],
)
def test_the_repository_stores_what_rest_does_however_it_is_spelled(
    engine, site, switches, falls_back
):
    estate, rules = site.estate, site.permissions
    estate.add_user("ana", role="Explorer", domain="CORP")
    estate.add_group_set("Set", ["Sales", "All Users"])
    rules.allow(estate.named("Open"), "*", group_set="Set")
    rules.allow(estate.add("datasource", "Source", project="Free"), "*", user="cy")
    rules.show_tabs(estate.named("Open"), False)
    rules.deny(estate.named("Open"), "Read", user="bo", view="Overview")
    rules.allow("Free", "ProjectLeader", user="cy")
    pulled(engine, site)
    sql = "SELECT kind, id, value FROM facts WHERE until IS NULL AND kind != 'login' ORDER BY 1, 2"
    by_rest = query(engine, sql)
    for name, value in switches.items():
        site.faults.set(name, value)
    connect(engine, site, repository=repository_for(site, engine.home.data))
    sweep(engine)
    assert query(engine, sql) == by_rest
    assert bool(asked(site)["permissions"]) == falls_back
