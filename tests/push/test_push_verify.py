"""No false report of success, whatever the server does."""

import pytest

from tests.support.pushing import STAFF

NEW = [*STAFF[1:], ("newcomer", "NA")]


@pytest.mark.parametrize(
    ("outcome", "applied"),
    [
        ("fail_silently", "no"),
        ("fail_applied", "yes"),
        ("fail_damaged", "unknown"),
        ("cancel", "no"),
        ("ignored", "no"),
    ],
)
def test_a_job_that_goes_wrong_fails_and_says_what_the_table_holds(site, outcome, applied):
    table = site.table()
    site.sandbox.faults.job_outcome = outcome
    result = table.push(NEW)
    assert (result.state, result.exit_code, result.applied) == ("failed", 1, applied)
    assert table.problem()
    if outcome == "fail_damaged":
        site.sandbox.faults.reset()
        assert table.roll_back().state == "verified" and table.holds(STAFF)


@pytest.mark.parametrize(
    ("switches", "state", "words"),
    [
        ({"vizql": "unfiltered"}, "verified", "VizQL"),
        ({"vizql": "filtered"}, "unverified", "row-level security"),
        ({"vizql": "disabled"}, "unverified", "could not be read"),
        ({"vizql": "unfiltered", "vizql_stale": True}, "unverified", "should be gone"),
    ],
)
def test_a_large_source_is_verified_only_if_the_whole_table_was_seen(site, switches, state, words):
    table = site.table(read_back_mb=0, require_verified=True)
    for name, value in switches.items():
        setattr(site.sandbox.faults, name, value)
    result = table.push(NEW)
    assert (result.state, result.exit_code) == (state, int(state != "verified"))
    assert words in result.message and table.holds(NEW)


def test_seeing_only_ones_own_rows_proves_nothing(site):
    own = [(site.sandbox.username, "NA")]
    table = site.table(own + STAFF, read_back_mb=0)
    site.sandbox.faults.job_outcome = "ignored"
    assert table.push(own).state == "unverified"


def test_a_download_stops_at_the_limit_whatever_size_was_reported(site):
    table = site.table(read_back_mb=0.001)
    site.sandbox.faults.content_length = False
    preview = table.preview(NEW)
    assert preview.baseline.kind == "none" and "read_back_mb" in preview.baseline.description


def test_a_vanished_job_is_settled_by_looking(site):
    site.sandbox.faults.jobs_vanish = True
    assert site.table().push(NEW).state == "verified"
    result = site.table(read_back_mb=0).push(NEW)
    assert (result.state, result.applied) == ("failed", "unknown")
