import time

import pytest

from console.client.refreshes import ListRefreshCauses, ListRefreshes, PreviewRefresh
from console.errors import InputError
from console.sandbox.designs import Design
from console.sandbox.flows import FlowDesign
from tests.support.access import sweep
from tests.support.estate import idle, query
from tests.support.refreshing import added, nightly, pulled_by, refreshes, watch_operations
from tests.support.sandbox import signed_in
from tests.support.writing import send

BOTH_WAYS = pytest.mark.parametrize("way", ["rest", "repository"])
FLIPPED = {
    "job_list": "titled",
    "job_names_item": False,
    "job_list_days": 7,
    "run_now": "refused_but_queued",
    "run_now_resumes": False,
    "refresh_moves_updated_at": False,
}


def switch(sandbox, **switches):
    for name, value in switches.items():
        setattr(sandbox.faults, name, value)


@pytest.mark.parametrize(
    ("way", "switches"),
    [
        ("rest", {}),
        ("repository", {}),
        ("rest", FLIPPED | {"run_now": "allowed"}),
        ("repository", FLIPPED | {"job_names_item": True}),
    ],
)
def test_a_failing_source_is_traced_to_its_starved_dashboards_and_refreshed(
    engine, sandbox, way, switches
):
    switch(sandbox, **switches)
    quiet = nightly(sandbox, added(sandbox, "workbook", "Åland [/b]", views=3), bad=1, error="x")
    source = nightly(sandbox, added(sandbox, "datasource", "Fracht"), bad=6)
    between = added(sandbox, "datasource", "Fracht Nord", on=source)
    added(sandbox, "workbook", "Morgen", on=source, views=40)
    added(sandbox, "workbook", "Abend", on=between, views=900)
    nightly(sandbox, added(sandbox, "workbook", "Well", views=5000))
    pulled_by(way, engine, sandbox)

    rows = refreshes(engine)
    assert list(rows) == ["Fracht", quiet.name, "Well"]
    assert list(refreshes(engine, failed=True)) == ["Fracht", quiet.name]
    row = rows["Fracht"]
    assert (row.state, row.failures, row.views) == ("failed", 6, 940)
    assert (row.cause, row.downstream) == ("ORA-12541: no listener", ["Abend", "Morgen"])
    assert row.suspended == ("yes" if way == "repository" else "probably")
    assert engine.call(ListRefreshes()).notes == []

    report = send(engine, PreviewRefresh(assets=["fracht"], wait=True))
    assert (report.state, report.exit_code) == ("failed", 1)
    assert "no listener" in report.steps[0].note

    sandbox.refreshes.fail(source, None)
    assert send(engine, PreviewRefresh(cause="LISTENER", wait=True)).state == "verified"
    for _ in range(2):
        row = refreshes(engine)["Fracht"]
        assert (row.state, row.failures, row.error) == ("success", 0, None)
        assert bool(row.suspended) != sandbox.faults.run_now_resumes
        sweep(engine)


@BOTH_WAYS
def test_causes_slow_runs_and_a_run_that_ends_after_a_sweep(engine, sandbox, way):
    for number in (1, 2):
        error = f"Timeout in query 01b{number}c3d4-0000-4000-8000-00000000000{number} PWD=hunter2;"
        nightly(sandbox, added(sandbox, "workbook", f"Late {number}", views=7), bad=1, error=error)
    slow, going, fine = (nightly(sandbox, added(sandbox, "workbook", n)) for n in "SGF")
    sandbox.refreshes.run(slow, seconds=4000)
    sandbox.refreshes.run(going, "running", seconds=30_000)
    sandbox.refreshes.run(fine, seconds=200)
    nightly(sandbox, added(sandbox, "workbook", "New"), good=0)
    pulled_by(way, engine, sandbox)

    [cause] = engine.call(ListRefreshCauses()).rows
    assert (cause.assets, cause.views) == (2, 14)
    rows = refreshes(engine)
    assert "hunter2" not in rows["Late 1"].error
    assert {name for name, row in rows.items() if row.slow} == {"S", "G"}
    assert (rows["S"].seconds, rows["S"].usual_seconds) == (4000, 60)
    assert (rows["G"].state, rows["New"].state) == ("running", "unknown")
    assert list(refreshes(engine, text="cause:timeout", sort="name", descending=True)) == [
        *("Late 2", "Late 1")
    ]

    sandbox.refreshes.finish(going, error="Timeout of another kind")
    sweep(engine)
    assert refreshes(engine)["G"].error == "Timeout of another kind"
    for typed, message in (("timeout", "2 causes hold"), ("zebra", "No refresh"), (" ", "No ref")):
        with pytest.raises(InputError, match=message):
            engine.call(PreviewRefresh(cause=typed))


@BOTH_WAYS
def test_a_sweep_that_finds_nothing_new_asks_for_no_job_and_writes_no_row(engine, sandbox, way):
    for number in range(3):
        book = nightly(sandbox, added(sandbox, "workbook", f"B{number}", views=2), bad=number)
        sandbox.refreshes.run(book)
    sandbox.refreshes.run(book, "pending")
    pulled_by(way, engine, sandbox)
    written = watch_operations(engine)
    sweep(engine)
    assert written() == []
    assert sandbox.traffic.requests["job"] == 0


def test_jobs_of_one_second_that_span_pages_are_all_listed(engine, sandbox):
    book = added(sandbox, "workbook", "Busy")
    frozen = time.time()
    sandbox.estate.clock = lambda: frozen
    pulled_by("rest", engine, sandbox)
    with sandbox.estate.batch():
        for number in range(1030):
            sandbox.refreshes.run(book, days_ago=(number < 990) + (number < 1020))
    query(engine, "UPDATE sweeps SET cursor = NULL WHERE name = 'refreshes'")
    sweep(engine)
    assert query(engine, "SELECT count(*) FROM runs") == [(1030,)]
    assert sandbox.traffic.requests["job"] == 1030


@pytest.mark.parametrize(
    "switches", [{"job_list": "disabled"}, {"job_names_item": False}, {"jobs_vanish": True}]
)
def test_a_success_is_not_claimed_once_runs_cannot_be_seen(engine, sandbox, switches):
    scheduled = nightly(sandbox, added(sandbox, "workbook", "Scheduled"))
    by_hand = added(sandbox, "workbook", "By hand")
    sandbox.refreshes.run(by_hand, days_ago=1)
    pulled_by("rest", engine, sandbox)
    assert {row.state for row in refreshes(engine).values()} == {"success"}

    switch(sandbox, **switches)
    for asset in (scheduled, by_hand):
        sandbox.refreshes.run(asset, error="disk full")
    sweep(engine)
    states = {name: row.state for name, row in refreshes(engine).items()}
    assert states == {"Scheduled": "failed", "By hand": "unknown"}
    assert engine.call(ListRefreshes(failed=True)).notes


def test_failures_that_only_the_task_counts_are_not_hidden_by_successful_jobs(engine, sandbox):
    book = nightly(sandbox, added(sandbox, "workbook", "Bridged"))
    with sandbox.estate.changing(book):
        book.task.failures = 2
    pulled_by("rest", engine, sandbox)
    row = refreshes(engine, failed=True)["Bridged"]
    assert (row.state, row.failures, row.cause) == ("failed", 2, "unknown")


def test_a_title_that_two_assets_share_names_neither(engine, sandbox):
    switch(sandbox, job_list="titled", job_names_item=False)
    twins = [added(sandbox, "workbook", "Twin", project=name) for name in "AB"]
    sandbox.refreshes.run(twins[0], error="disk full")
    pulled_by("rest", engine, sandbox)
    page = engine.call(ListRefreshes())
    assert page.rows == []
    assert "1 failed run could not be tied" in page.notes[0]


def test_a_connected_app_on_server_gets_runs_and_a_note_about_tasks(engine, sandbox):
    book = nightly(sandbox, added(sandbox, "workbook", "Book"), bad=2)
    pulled_by("rest", engine, sandbox, sign_in="jwt")
    page = engine.call(ListRefreshes())
    assert page.rows[0].failures == 2
    assert "connected app" in page.notes[0]
    sandbox.refreshes.fail(book, None)
    assert send(engine, PreviewRefresh(assets=["Book"], wait=True)).state == "verified"


@BOTH_WAYS
def test_the_runs_of_a_flow_are_kept_under_its_id(engine, sandbox, way):
    flow = sandbox.estate.add("flow", "Prepare", FlowDesign())
    nightly(sandbox, flow, bad=1, error="out of memory")
    pulled_by(way, engine, sandbox)
    stored = query(engine, "SELECT state, cause FROM refreshes WHERE asset_id = ?", flow.id)
    assert stored == [("failed", "out of memory")]


@BOTH_WAYS
def test_a_refresh_alone_causes_no_download_but_a_publish_does(engine, sandbox, way):
    book = nightly(sandbox, added(sandbox, "workbook", "Book"))
    pulled_by(way, engine, sandbox)
    sandbox.refreshes.run(book, days_ago=0.1)
    engine.pull()
    assert sandbox.traffic.requests["download"] == 0

    sandbox.estate.edit(book, Design(extract=True, table="other"))
    sandbox.refreshes.run(book)
    engine.pull()
    idle(engine)
    assert sandbox.traffic.requests["download"] > 0


def test_a_connection_that_moved_with_a_refresh_is_still_downloaded(engine, sandbox):
    book = nightly(sandbox, added(sandbox, "workbook", "Book"))
    pulled_by("rest", engine, sandbox)
    client = signed_in(sandbox)
    item = client.workbooks.get_by_id(book.id)
    client.workbooks.populate_connections(item)
    connection = item.connections[0]
    connection.server_address = "elsewhere.example.com"
    client.workbooks.update_connection(item, connection)
    sandbox.refreshes.run(book, "success")
    engine.pull()
    assert sandbox.traffic.requests["download"] > 0


def test_a_deleted_asset_leaves_the_list_and_a_restored_one_returns(engine, sandbox):
    book = nightly(sandbox, added(sandbox, "workbook", "Book"), bad=1)
    pulled_by("rest", engine, sandbox)
    sandbox.estate.delete(book)
    engine.pull()
    assert refreshes(engine) == {}
    sandbox.estate.restore(book)
    engine.pull()
    assert refreshes(engine)["Book"].state == "failed"
