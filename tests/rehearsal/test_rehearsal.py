"""The rehearsal reports how the sandbox is set, and leaves it as it was."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from console.client.rehearsal import GetRehearsal, PreviewRehearsal, RunRehearsal
from console.errors import RefusedError, TabopsError
from tests.support.engine import wait_until
from tests.support.pushing import shared_site, site
from tests.support.rehearsing import rehearse
from tests.support.sandbox import environment_for

__all__ = ["shared_site", "site"]

UPDATES = ("insert", "update", "upsert", "delete", "delete by value", "blank keys", "replace")
BAD_JOBS = (
    "fail",
    "fail_silently",
    "fail_applied",
    "fail_damaged",
    "cancel",
    "ignored",
    "error_note",
)
NO_QUERIES = dict.fromkeys(("fresh query", "row filter", "generated model"), "unavailable")
NO_JOB_WORKS = dict.fromkeys((*UPDATES, "updatedAt after an update"), "failed") | dict.fromkeys(
    ("atomic batch", "repeated request id", "fresh query"), "unavailable"
)
# A switch away from its default, and every result that is then not as by default.
POSITIONS = {
    ("include_extract_ignored", False): {"download without data": "ok"},
    ("content_length", False): {"download length": "differs"},
    ("ranges", False): {"Range": "differs"},
    ("size_in_record", False): {"size": "differs"},
    ("update_moves_updated_at", False): {"updatedAt after an update": "differs"},
    ("metadata_moves_updated_at", False): {"updatedAt after a rename": "differs"},
    ("update_adds_revision", True): {"revisions after an update": "differs"},
    ("revision_history", False): dict.fromkeys(
        ("revisions after an update", "list of revisions", "list of workbook revisions"),
        "unavailable",
    ),
    ("duplicate_request", "error"): {"repeated request id": "differs"},
    ("duplicate_request", "empty_job"): {"repeated request id": "differs"},
    ("is_between_columns", False): {"blank keys": "failed"},
    ("jobs_vanish", True): {"job status": "differs"},
    ("vizql", "unfiltered"): {"row filter": "differs", "generated model": "unavailable"},
    ("vizql", "disabled"): NO_QUERIES,
    ("vizql", "forbidden"): NO_QUERIES,
    ("vizql_stale", True): {"fresh query": "differs"},
    ("vizql_stream_error", True): NO_QUERIES
    | {"fresh query": "failed", "generated model": "failed"},
    **{("job_outcome", outcome): NO_JOB_WORKS for outcome in BAD_JOBS},
    # These change no result: tabops takes either.
    ("update_reply", "json"): {},
    ("data_first", True): {},
    ("charset", True): {},
    ("file_name", "missing"): {},
}
# Switches that bear on different checks share a rehearsal, to keep this quick.
TOGETHER = [
    {},
    {"include_extract_ignored": False, "content_length": False, "duplicate_request": "error"}
    | {"vizql": "unfiltered", "update_adds_revision": True, "update_reply": "json"},
    {"ranges": False, "duplicate_request": "empty_job", "vizql": "disabled", "charset": True}
    | {"update_moves_updated_at": False, "size_in_record": False},
    {"metadata_moves_updated_at": False, "jobs_vanish": True, "vizql": "forbidden"}
    | {"revision_history": False, "file_name": "missing"},
    {"vizql_stale": True, "is_between_columns": False, "data_first": True},
    {"vizql_stream_error": True},
    *({"job_outcome": outcome} for outcome in BAD_JOBS),
]
WORDS = {
    ("duplicate_request", "error"): "is refused",
    ("duplicate_request", "empty_job"): "new job that does nothing",
    ("data_first", True): "comes too, and first",
    ("vizql", "disabled"): "403157",
    ("vizql", "forbidden"): "403800",
}


@pytest.fixture(scope="module", autouse=True)
def neighbours(shared_site):
    """What the rehearsal must leave alone, even where the name is like its own."""
    estate = shared_site.sandbox.estate
    estate.add("workbook", "Quarterly Secrets", project="Scratch Åre")
    shared_site.sandbox.add_live_source("tabops-rehearsal", fact_rows=4, project="Scratch Åre")


def holdings(sandbox):
    assets = sandbox.estate.assets()
    described = [(a.id, a.name, a.project, a.owner, a.updated_at, *a.revisions) for a in assets]
    return described, list(sandbox.estate.projects), list(sandbox.estate.users)


def last_rehearsal(site):
    return site.tabops.call(GetRehearsal(environment="prod"))


def not_ok(record):
    return {each.check: each.result for each in record.checks if each.result != "ok"}


def test_every_position_is_tried():
    assert {each for switches in TOGETHER for each in switches.items()} == set(POSITIONS)


@pytest.mark.parametrize("switches", TOGETHER, ids=lambda s: "-".join(map(str, s.values())))
def test_each_position_is_reported_and_nothing_is_left(site, switches):
    before, expected = holdings(site.sandbox), {"download without data": "differs"}
    for position in switches.items():
        site.sandbox.faults.set(*position)
        expected |= POSITIONS[position]
    record = rehearse(site.tabops, project="Scratch Åre")
    assert not_ok(record) == {check: got for check, got in expected.items() if got != "ok"}
    assert record.exit_code == int("failed" in expected.values())
    assert all(WORDS.get(position, "") in record.report for position in switches.items())
    assert holdings(site.sandbox) == before


def test_a_connected_app_has_every_scope_that_it_needs_on_a_later_site(site, make_sandbox):
    cloud = make_sandbox(assets=8, cloud=True, sites=["acme", "hr"])
    before = holdings(cloud)
    site.tabops.configure("environments", "cloud", environment_for(cloud, site.folder, "jwt"))
    record = rehearse(site.tabops, "cloud", site="hr")
    site.tabops.run("env", "remove", "cloud", "--yes")
    assert not_ok(record) == {"download without data": "differs"} and holdings(cloud) == before


def test_a_request_that_is_applied_twice_fails(site):
    site.sandbox.faults.before("update", site.sandbox.request_ids.clear, times=None)
    assert not_ok(rehearse(site.tabops))["repeated request id"] == "failed"


def test_a_model_whose_filter_is_ignored_is_not_taken_for_seeing_through(site, monkeypatch):
    monkeypatch.setattr("console.sandbox.semantics._kept", lambda value, members: "TRUE")
    results = not_ok(rehearse(site.tabops))
    assert (results["row filter"], results["generated model"]) == ("unavailable", "failed")


@pytest.mark.parametrize(
    ("operation", "failure", "check"),
    [
        ("publish", 403007, "publish"),
        ("publish", "drop_after", "publish"),
        ("update", 403032, "replace"),
        ("download", 403028, "download with data"),
    ],
)
def test_a_refused_step_fails_and_nothing_is_left(site, operation, failure, check):
    before = holdings(site.sandbox)
    site.sandbox.faults.inject(operation, failure, times=None)
    record = rehearse(site.tabops)
    assert (not_ok(record)[check], record.exit_code) == ("failed", 1)
    assert "removal" not in not_ok(record) and holdings(site.sandbox) == before


def test_what_may_not_be_deleted_is_named(site):
    site.sandbox.faults.inject("delete", 403004)
    record = rehearse(site.tabops)
    (left,) = (a for a in site.sandbox.estate.assets() if a.name.startswith("tabops-rehearsal-"))
    assert record.exit_code == 1 and left.name in record.message and left.name not in record.report
    site.sandbox.estate.delete(left)


def killed_at(site, operation, **when):
    with ThreadPoolExecutor() as pool, site.sandbox.faults.gate(operation, **when) as gate:
        pool.submit(rehearse, site.tabops)
        gate.wait()
        site.tabops.kill()
    site.tabops.start()


@pytest.mark.parametrize(
    ("operation", "skip"), [("publish", 0), ("update_asset", 0), ("publish", 2), ("delete", 0)]
)
def test_the_next_engine_removes_what_a_killed_one_made(site, operation, skip):
    before = holdings(site.sandbox)
    killed_at(site, operation, after=True, skip=skip)
    record = wait_until(lambda: (last := last_rehearsal(site)).finished_at and last, "the removal")
    assert "broken off" in record.message and holdings(site.sandbox) == before


def test_a_publish_that_is_listed_late_is_waited_for(site):
    before = holdings(site.sandbox)
    site.sandbox.estate.freeze_index()
    killed_at(site, "publish", after=True)
    wait_until(lambda: "may yet appear" in (last_rehearsal(site).message or ""), "a first look")
    site.sandbox.estate.thaw_index()
    site.tabops.stop()
    site.tabops.start()
    wait_until(lambda: holdings(site.sandbox) == before, "the removal")


def test_a_server_that_asks_for_a_long_pause_is_left_alone(site, make_sandbox):
    busy = make_sandbox()
    busy.faults.retry_after_seconds = 3600
    busy.faults.inject("update", 429000)
    site.tabops.configure("environments", "busy", environment_for(busy, site.folder))
    results = not_ok(rehearse(site.tabops, "busy"))
    assert [*results][-3:] == ["insert", "the rest", "removal"]
    site.tabops.run("env", "remove", "busy", "--yes")


def test_an_outage_during_the_removal_is_made_up_for(site):
    before, rule = holdings(site.sandbox), site.sandbox.faults.inject("delete", 503, times=None)
    record = rehearse(site.tabops)
    assert (not_ok(record)["removal"], record.exit_code) == ("failed", 1)
    rule.remove()
    site.tabops.stop()
    site.tabops.start()
    wait_until(lambda: "removal" not in not_ok(last_rehearsal(site)))
    assert holdings(site.sandbox) == before


def test_nothing_is_published_where_that_is_not_allowed_or_cannot_be_undone(site, make_sandbox):
    old = make_sandbox(version="3.25")
    site.tabops.configure("environments", "old", environment_for(old, site.folder, "jwt"))
    with pytest.raises(TabopsError, match="cannot delete"):
        rehearse(site.tabops, "old")
    site.tabops.configure("environments", "old", environment_for(old, site.folder))
    preview = site.tabops.call(PreviewRehearsal(environment="old", project="Default"))
    site.tabops.configure("environments", "old", environment_for(old, site.folder, read_only=True))
    assert site.tabops.call(RunRehearsal(preview=preview.id)).exit_code == RefusedError.exit_code
    with pytest.raises(RefusedError):
        rehearse(site.tabops, "old")
    assert not old.traffic.requests["publish"]
    site.tabops.run("env", "remove", "old", "--yes")


def test_the_command_asks_first_and_its_report_names_nothing(site):
    command, report = ("env", "rehearse", "prod"), site.folder / "report.txt"
    assert "--yes" in site.tabops.run(*command, "--project", "Default", exit_code=2).stderr
    assert "no project" in site.tabops.run(*command, "--project", "Nope", exit_code=2).stderr
    site.sandbox.estate.add_user(site.sandbox.username, role="Explorer")
    try:
        options = "--project", "scratch åre", "--yes", "--json", "--report", report
        checks = json.loads(site.tabops.run(*command, *options, exit_code=1).stdout)
    finally:
        site.sandbox.estate.add_user(site.sandbox.username, role="ServerAdministrator")
    assert [*checks[0].items()][:2] == [("check", "publish"), ("result", "failed")]
    assert all([*each] == ["check", "result", "detail"] for each in checks)
    assert f"'{site.sandbox.username}'" in checks[0]["detail"]
    text = report.read_text()
    assert "403007" in text and "2025.3" in text
    for secret in (f"'{site.sandbox.username}'", "127.0.0.1", "Scratch", "prod", "rehearsal-"):
        assert secret not in text
    assert site.tabops.json(*command, "--last", exit_code=1) == checks
