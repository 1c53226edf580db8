from collections import Counter

import pytest

from console.client.refreshes import PreviewRefresh
from console.sandbox.designs import Design
from tests.support.refreshing import added, pulled_by, refreshes
from tests.support.writing import killed_at, send, undo


def books(sandbox, count):
    return [added(sandbox, "workbook", f"Book {number}").name for number in range(count)]


def started(sandbox):
    return Counter(run.asset.name for run in sandbox.refreshes.runs)


def states(report):
    return [step.state for step in report.steps]


@pytest.mark.parametrize("after", [False, True])
def test_a_kill_leaves_a_trail_that_matches_the_server(engine, sandbox, after):
    call = PreviewRefresh(assets=books(sandbox, 4))
    pulled_by("rest", engine, sandbox)
    report = killed_at(engine, sandbox, call, "refresh", after=after, skip=1)
    assert report.state == "partial"
    done = {step.name.rpartition("/")[2] for step in report.steps if step.state == "done"}
    assert done == set(started(sandbox))
    assert states(report)[2:] == ["left", "left"]

    assert send(engine, call).state == "verified"
    assert started(sandbox) == dict.fromkeys(call.assets, 1)
    assert states(send(engine, call)) == ["done"] * 4


def test_a_lost_reply_is_unknown_where_the_jobs_cannot_be_listed(engine, sandbox):
    call = PreviewRefresh(assets=books(sandbox, 2))
    sandbox.faults.job_list = "disabled"
    pulled_by("rest", engine, sandbox)
    assert states(killed_at(engine, sandbox, call, "refresh", after=True)) == ["unknown", "left"]


def test_each_refusal_is_reported_and_stops_no_other(engine, sandbox):
    sandbox.estate.add("workbook", "Live", Design())
    busy, gone, _ = (added(sandbox, "workbook", name) for name in ("Busy", "Gone", "Fine"))
    pulled_by("rest", engine, sandbox)
    sandbox.refreshes.run(busy, "running")
    sandbox.estate.delete(gone)
    report = send(engine, PreviewRefresh(assets=["Live", "Busy", "Gone", "Fine"]))
    assert states(report) == ["failed", "unchanged", "skipped", "done"]
    assert "no extract" in report.steps[0].note
    assert refreshes(engine)["Busy"].state == "running"
    assert undo(engine, report).state == "refused"

    sandbox.faults.run_now = "forbidden"
    [step] = send(engine, PreviewRefresh(assets=["Fine"])).steps
    assert (step.state, "Run Now" in step.note) == ("failed", True)


def test_on_cloud_a_batch_stops_at_the_hourly_limit(engine, make_sandbox):
    sandbox = make_sandbox(cloud=True)
    call = PreviewRefresh(assets=books(sandbox, 3))
    pulled_by("rest", engine, sandbox, name="cloud", hourly_refresh_limit=2)
    assert states(send(engine, call)) == ["done", "done", "left"]
    assert states(send(engine, call)) == ["unchanged", "unchanged", "left"]


def test_the_commands_and_a_read_only_environment(engine, sandbox):
    books(sandbox, 1)
    pulled_by("rest", engine, sandbox, read_only=True)
    assert engine.json("refresh", "Book 0", "--yes", exit_code=None)["state"] == "refused"
    assert not started(sandbox)
    assert "either assets or" in engine.run("refresh", exit_code=2).stderr

    pulled_by("rest", engine, sandbox)
    assert engine.json("refresh", "Book 0", "--yes", "--wait")["state"] == "verified"
    [row] = engine.json("refreshes", "prod")
    assert row.keys() >= {"id", "kind", "name", "state", "at", "error", "failures", "downstream"}
    assert row["state"] == "success"
