import time
from functools import partial

import pytest

from console.client.insight import FindUses
from console.client.usage import ListStale
from console.sandbox.designs import Design
from console.sandbox.flows import FlowDesign
from console.units import unix_timestamp
from tests.support.access import sweep
from tests.support.estate import assets, query
from tests.support.refreshing import DAY, added, nightly, pulled_by, stale


def estate(sandbox):
    idle, shared = (added(sandbox, "datasource", name) for name in ("Idle source", "Shared"))
    made = [
        *(idle, shared),
        nightly(sandbox, added(sandbox, "workbook", "Old", views=30, viewed=400)),
        added(sandbox, "workbook", "On idle", on=idle, views=2, viewed=200),
        added(sandbox, "workbook", "Never", on=shared),
        added(sandbox, "workbook", "Daily", on=shared, views=70),
        added(sandbox, "workbook", "New", age=3),
    ]
    return {asset.name: asset for asset in made}


UNOPENED = {"Idle source", "Old", "On idle", "Never"}


def counting_began(engine, days_ago):
    began = unix_timestamp(time.time() - days_ago * DAY)
    query(engine, "UPDATE view_counts SET quiet_since = ?", began)
    query(engine, "INSERT OR IGNORE INTO usage_owed SELECT key FROM sites")


def test_the_repository_tells_at_once(engine, sandbox):
    made = estate(sandbox)
    pulled_by("repository", engine, sandbox)
    rows = stale(engine)
    assert set(rows) == UNOPENED
    old = rows["Old"]
    assert (old.source, old.views, old.since) == ("repository", 30, old.last_viewed)
    assert list(stale(engine, refreshed=True)) == ["Old"]
    assert list(stale(engine, unknown=True)) == ["New"]
    assert set(stale(engine, days=300)) == {"Old", "Never"}
    assert engine.call(ListStale(text="idle")).total == 2

    listed = {asset.name: asset for asset in assets(engine).values()}
    assert (listed["Shared"].views, listed["Never"].views) == (70, 0)
    assert listed["Shared"].last_viewed == listed["Daily"].last_viewed is not None
    ranked = ["Shared", "Daily", "Old", "Idle source", "On idle", "Never", "New"]
    for size in (2, 3, 200):
        calls = (FindUses(name=Design().table, offset=n, limit=size) for n in range(0, 7, size))
        assert [each.name for call in calls for each in engine.call(call).dependents] == ranked
    first = engine.json("uses", Design().table)[0]
    assert (first["name"], first["views"]) == ("Shared", 70)

    sandbox.estate.visit(made["Idle source"])
    sweep(engine)
    assert set(stale(engine)) == UNOPENED - {"Idle source"}


def test_rest_tells_at_once_of_what_was_never_opened_and_of_the_rest_in_time(engine, sandbox):
    made = estate(sandbox)
    pulled_by("rest", engine, sandbox)
    page = engine.call(ListStale())
    assert "Of 6 assets it cannot be told" in page.notes[0]
    (never,) = page.rows
    assert (never.name, never.views, never.source) == ("Never", 0, "rest")
    assert never.since == unix_timestamp(made["Never"].updated_at)
    assert {a.last_viewed for a in assets(engine).values()} == {None}

    counting_began(engine, 89)
    assert stale(engine) == {}
    counting_began(engine, 91)
    sandbox.estate.visit(made["Daily"])
    # A restore loses its counts, so they no longer prove anything.
    sandbox.estate.delete(made["Old"])
    sandbox.estate.restore(made["Old"])
    sweep(engine)
    rows = stale(engine)
    assert set(rows) == UNOPENED - {"Old"} | {"New"}
    assert "Desktop" in rows["Idle source"].why

    query(engine, "UPDATE sweeps SET started_at = started_at - ?", 8 * DAY)
    assert stale(engine, days=30) == {}


def test_cloud_is_asked_once_about_the_past(engine, make_sandbox):
    sandbox = make_sandbox(cloud=True)
    estate(sandbox)
    pulled_by("rest", engine, sandbox)
    sweep(engine)
    assert sandbox.traffic.requests["usage"] == 0
    assert set(stale(engine)) == UNOPENED
    assert list(stale(engine, unknown=True)) == ["New"]


@pytest.mark.parametrize("keeps_id", [True, False])
def test_a_workbook_that_returns_without_counts_is_not_called_unopened(engine, sandbox, keeps_id):
    sandbox.faults.restore_keeps_id = keeps_id
    book = added(sandbox, "workbook", "Daily", views=70)
    pulled_by("rest", engine, sandbox)
    for change in (sandbox.estate.delete, sandbox.estate.restore):
        change(book)
        sweep(engine)
    assert (stale(engine), list(stale(engine, unknown=True))) == ({}, ["Daily"])


def test_a_source_is_unknown_while_a_reader_may_be_hidden(engine, sandbox):
    made = estate(sandbox)
    pulled_by("repository", engine, sandbox)
    broken = sandbox.estate.add("workbook", "Broken", b"<workbook")
    engine.pull()
    assert set(stale(engine)) == UNOPENED - {"Idle source"}
    assert "tabops set-aside" in stale(engine, unknown=True)["Idle source"].why

    sandbox.estate.edit(broken, Design(published=made["Idle source"].content_url))
    engine.pull()
    assert "no count of something" in stale(engine, unknown=True)["Idle source"].why
    sandbox.estate.delete(broken)
    engine.pull()
    assert set(stale(engine)) == UNOPENED


def test_flows_and_virtual_connections_go_by_their_workbooks(engine, sandbox):
    add = partial(sandbox.estate.add, updated_at=int(time.time()) - 500 * DAY)
    for name, views in (("Idle", 0), ("Busy", 5)):
        add("flow", f"{name} flow", FlowDesign(output=f"{name} output"))
        added(sandbox, "workbook", name, on=add("datasource", f"{name} output"), views=views)
        governed = add("virtualconnection", f"{name} connection")
        book = add("workbook", f"{name} governed", Design(virtual=governed.id))
        sandbox.estate.visit(book, views)
    add("flow", "Lost flow", FlowDesign(output="Nowhere"))
    pulled_by("rest", engine, sandbox)
    idle = {"Idle", "Idle flow", "Idle output", "Idle connection", "Idle governed"}
    assert set(stale(engine)) == idle
    assert "no workbook reads it" in stale(engine, unknown=True)["Lost flow"].why


def test_a_refused_list_of_views_makes_everything_unknown(engine, sandbox):
    estate(sandbox)
    pulled_by("rest", engine, sandbox)
    counting_began(engine, 100)
    assert stale(engine)
    sandbox.faults.inject("site_views", 403004, times=None)
    sweep(engine)
    page = engine.call(ListStale())
    assert (page.rows, "permission" in page.notes[0]) == ([], True)
