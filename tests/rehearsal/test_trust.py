"""What the engine does with what a rehearsal learned, and when it stops."""

from console.client.pushes import PushRequest, RunPush, SendOptions
from tests.support.cases import case_rows, cases
from tests.support.pushing import STAFF, shared_site, site
from tests.support.rehearsing import rehearse

__all__ = ["cases", "shared_site", "site"]


def rehearsed(site, **switches):
    for name, value in switches.items():
        site.sandbox.faults.set(name, value)
    assert rehearse(site.tabops).exit_code == 0


def push(case, keeps=lambda rows: rows[1:]):
    """Replace the entitlements of a source that counts as too large to download."""
    header, rows = case_rows(f"{case.model}.csv")
    upload = case.site.tabops.client.upload_file(case.site.file(keeps(rows), header)).id
    request = PushRequest(target=case.target(read_back_mb=0), upload=upload)
    return case.call(RunPush(request=request, options=SendOptions(force=True)))


def test_seeing_through_verifies_pushes_under_any_filter_until_an_upgrade(site, cases, monkeypatch):
    rehearsed(site, vizql="filtered")
    site.sandbox.faults.vizql = "unfiltered"
    assert push(cases.serve("manager")).state == "unverified"
    rehearsed(site)
    for model in ("manager", "domain", "groups"):
        assert push(cases.serve(model)).state == "verified", model
    site.sandbox.faults.job_outcome = "ignored"
    assert push(cases.serve("manager")).state == "unverified"
    site.sandbox.faults.job_outcome = "success"
    monkeypatch.setattr(site.sandbox, "version", (3, 29))
    assert push(cases.serve("manager")).state == "unverified"


def test_a_server_that_starts_to_filter_verifies_nothing_falsely(site, cases):
    rehearsed(site, vizql="unfiltered")
    own = [("ben.okafor", site.sandbox.username, "NA")]
    header, rows = case_rows("manager.csv")
    case = cases.serve("manager", "facts.csv", site.file(own + rows, header))
    site.sandbox.faults.vizql, site.sandbox.faults.job_outcome = "filtered", "ignored"
    assert push(case, lambda rows: own).state == "unverified"


def test_a_service_that_showed_old_rows_verifies_nothing(site):
    rehearsed(site, vizql="unfiltered", vizql_stale=True)
    table = site.table(read_back_mb=0)
    assert table.push(STAFF[1:]).state == "unverified"
    # The cache holds the very rows that this push expects, and the push does nothing.
    site.sandbox.faults.job_outcome = "ignored"
    result = table.push(STAFF)
    assert result.state == "unverified" and "old rows" in result.message
