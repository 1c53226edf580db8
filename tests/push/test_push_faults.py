"""A lost connection or a busy server leaves one whole table, and the trail says which."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from console.client.wire import EngineUnreachableError
from console.units import timestamp
from tests.support.engine import has_ended, wait_until
from tests.support.pushing import STAFF, hyperds
from tests.support.sandbox import signed_in

# Appending shows a second application, which a replace would hide.
EXTRA = [("newcomer", "NA")]


def append(table):
    with suppress(EngineUnreachableError):
        return table.push(EXTRA, mode="append")


def test_a_revocation_that_failed_is_taken_up_by_the_next_engine(site):
    table = site.table()
    site.sandbox.faults.inject("update", 403032)
    assert table.revoke("user0").exit_code == 1 and table.holds(STAFF)
    failed_at = timestamp()
    site.tabops.stop()
    wait_until(lambda: timestamp() > failed_at, "the next second")
    site.tabops.start()
    wait_until(lambda: not table.problem(), "the retry")
    assert table.holds(STAFF[1:]) and table.trail()[0].trigger == "retry"


@pytest.mark.parametrize(
    ("operation", "failure", "duplicate"),
    [
        ("upload_append", "drop_after", "first_job"),
        ("update", "drop", "error"),
        ("update", "drop_after", "first_job"),
        ("update", "drop_after", "error"),
        ("update", "drop_after", "empty_job"),
        ("job", "drop", "first_job"),
        ("download", "cut", "first_job"),
    ],
)
def test_a_dropped_connection_at_each_stage(site, operation, failure, duplicate):
    table = site.table()
    site.sandbox.faults.duplicate_request = duplicate
    rule = site.sandbox.faults.inject(operation, failure)
    assert append(table).state == "verified" and rule.hits
    assert table.holds(STAFF + EXTRA)
    assert {job.request_id for job in table.jobs()} == {table.trail()[0].request_id}


@pytest.mark.parametrize(
    ("duplicate", "outcome", "state"),
    [("first_job", "success", "unverified"), ("empty_job", "fail", "failed")],
)
def test_a_job_given_for_a_resend_counts_only_if_it_is_real(site, duplicate, outcome, state):
    table = site.table(read_back_mb=0)
    site.sandbox.faults.duplicate_request, site.sandbox.faults.job_outcome = duplicate, outcome
    site.sandbox.faults.inject("update", "drop_after")
    assert append(table).state == state
    assert table.holds(STAFF + EXTRA if outcome == "success" else STAFF)


def test_an_open_push_is_settled_before_the_next(site):
    table = site.table()
    rule = site.sandbox.faults.inject("update", "drop", times=None)
    first = append(table)
    assert (first.state, first.applied) == ("failed", "unknown") and table.problem()
    rule.remove()
    assert table.push([("later", "NA")], mode="append").state == "verified"
    assert table.holds([*STAFF, *EXTRA, ("later", "NA")])
    assert [record.state for record in table.trail()] == ["verified", "verified"]


@pytest.mark.parametrize("uses_up_the_id", [False, True])
def test_anothers_job_is_waited_out(site, uses_up_the_id):
    table, faults = site.table(), site.sandbox.faults
    faults.refusal_uses_request_id = uses_up_the_id
    nothing = {"op": "eq", "target-col": "username", "const": {"type": "string", "v": "nobody"}}
    action = {"action": "delete", "target-schema": "Extract", "target-table": "Entitlement"}
    with ThreadPoolExecutor() as pool:
        with faults.gate("job_run"):
            signed_in(site.sandbox).datasources.update_hyper_data(
                table.asset.id, request_id=table.name, actions=[action | {"condition": nothing}]
            )
            refusals = site.sandbox.traffic.statuses[409]
            pushing = pool.submit(append, table)
            wait_until(lambda: site.sandbox.traffic.statuses[409] > refusals, "a refusal")
        assert pushing.result().state == "verified" and table.holds(STAFF + EXTRA)


def test_pushes_to_one_data_source_take_turns(site):
    table, rows = site.table(), [(f"new{number}", "NA") for number in range(3)]
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda row: table.push([row], mode="append"), rows))
    assert {result.state for result in results} == {"verified"} and table.holds(STAFF + rows)


def test_hyperd_is_started_again_if_it_dies(site):
    table = site.table()
    table.preview(STAFF)
    (hyperd,) = hyperds(site)
    hyperd.kill()
    wait_until(lambda: has_ended(hyperd.pid), "hyperd to die")
    assert append(table).state == "verified"
