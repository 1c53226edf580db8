"""Flows and virtual connections in the answers and repairs that began with workbooks."""

from types import SimpleNamespace

import pytest

from console.client.history import ListBroken, ListConnections
from console.client.insight import ListRevisions
from console.client.refreshes import PreviewRefresh
from console.client.writes import PreviewChown, PreviewMove, PreviewOffboard, PreviewRepoint
from console.sandbox.designs import Design
from console.sandbox.flows import FlowDesign
from console.sandbox.virtual import VirtualDesign
from tests.support.access import access, sweep, who
from tests.support.estate import in_the_past
from tests.support.refreshing import added, nightly, pulled_by, refreshes
from tests.support.writing import send, undo


@pytest.fixture
def made(sandbox):
    estate = in_the_past(sandbox).estate
    for name in ("ines", "jo", "kai"):
        estate.add_user(name, role="Creator")
    flow = estate.add("flow", "Tidy", FlowDesign(server="pg1", output="Tidied"), project="Open")
    added(sandbox, "workbook", "On flow", on=estate.add("datasource", "Tidied"), views=40)
    virtual = estate.add("virtualconnection", "Gate", VirtualDesign(server="pg1"), project="Shut")
    estate.add("workbook", "On gate", Design(virtual=virtual.id))
    return SimpleNamespace(flow=flow, virtual=virtual)


@pytest.mark.parametrize("way", ["rest", "repository"])
def test_who_reads_their_rules_and_a_refusal_is_unknown(engine, sandbox, made, way):
    sandbox.permissions.allow(made.flow, "Read Execute", user="ines")
    sandbox.permissions.allow("Shut", "Read Connect", user="jo", default_for="virtualconnection")
    sandbox.permissions.lock("Shut")
    pulled_by(way, engine, sandbox)

    def verdicts(asset, capability="Read"):
        rows = who(engine, asset, capability)
        return [rows[name].allowed for name in ("ines", "jo")]

    assert verdicts(made.flow) == verdicts(made.flow, "Run Flow") == [True, False]
    assert verdicts(made.virtual, "Connect") == [False, True]
    assert "locked project Shut" in who(engine, made.virtual)["jo"].why
    assert access(engine, "jo")[made.virtual.id].capabilities == ["Read", "Connect"]

    (step,) = engine.call(PreviewMove(assets=["Tidy"], project="Shut")).steps
    assert "sight is unknown" in step.note

    sandbox.faults.inject("permissions", 404003, asset=made.flow.id, times=None)
    sweep(engine)
    assert (verdicts(made.flow), verdicts(made.virtual)) == ([None, None], [False, True])


@pytest.mark.parametrize("spelling", ["long", "short"])
def test_they_are_repointed_moved_and_handed_over_and_back(engine, sandbox, made, spelling):
    sandbox.faults.virtual_connection_spelling = spelling
    pulled_by("rest", engine, sandbox)
    both, names = (made.flow, made.virtual), ["Tidy", "Gate"]
    assert send(engine, PreviewRepoint(from_host="pg1", to_host="pg2", password="x")).exit_code == 0
    moved = engine.call(ListConnections(host="pg2")).rows
    assert [(row.name, row.type) for row in moved] == [("Gate", "postgres"), ("Tidy", "postgres")]

    def places():
        return [(each.project.name, each.owner.name) for each in both]

    before = places()
    calls = (
        PreviewMove(assets=names, project="Default"),
        PreviewChown(assets=names, to="kai", force=True),
    )
    reports = [send(engine, call) for call in calls]
    assert [report.state for report in reports] == ["verified"] * 2
    assert places() == [("Default", "kai")] * 2
    engine.pull()
    feed = engine.call(ListRevisions(changes=True, text="gate")).revisions
    assert {change.change for each in feed for change in each.changes} == {"moved", "owner"}
    assert send(engine, PreviewRefresh(assets=["Gate"])).exit_code == 3
    for report in reports:
        undo(engine, report, force=True)
    assert places() == before


def test_a_kind_that_is_no_longer_listed_is_not_passed_over(engine, sandbox, made):
    sandbox.estate.change_owner(made.virtual, "jo")
    pulled_by("rest", engine, sandbox)
    sandbox.faults.data_management = "refused"
    moved = send(engine, PreviewRepoint(from_host="pg1", to_host="pg2"))
    assert moved.state == "partial" and "virtual connections" in moved.left[0]
    (left,) = send(engine, PreviewOffboard(user="jo", to="kai")).left
    assert "Gate" in left and "no longer lists" in left


@pytest.mark.parametrize("way", ["rest", "repository"])
def test_a_failing_flow_starves_its_workbooks(engine, sandbox, made, way):
    nightly(sandbox, made.flow, bad=2)
    pulled_by(way, engine, sandbox)
    row = refreshes(engine, failed=True)["Tidy"]
    assert (row.state, row.failures, row.downstream, row.views) == ("failed", 2, ["On flow"], 40)

    assert engine.call(ListBroken()).rows == []
    sandbox.faults.data_management = "refused"
    engine.pull()
    assert engine.call(ListBroken()).rows == []
    sandbox.faults.data_management = "licensed"
    sandbox.estate.delete(made.virtual)
    engine.pull()
    assert [row.name for row in engine.call(ListBroken()).rows] == ["On gate"]
