from dataclasses import replace

import pytest

from console.client.insight import FindUses
from console.sandbox import Design, Sandbox
from console.sandbox.flows import FlowDesign
from console.sandbox.showcase_lineage import (
    FLOW_COLUMN,
    FLOW_WORKBOOK,
    add_flow_and_virtual_connection,
)
from console.sandbox.virtual import VirtualDesign
from tests.support.estate import (
    assets,
    history,
    idle,
    in_the_past,
    pulled,
    served_records,
    stored_records,
)
from tests.support.flows import flow, node, publish, table
from tests.support.sandbox import repository_for
from tests.support.warehouse import add, estate_of


def written(sandbox, name, *columns, **place):
    """A source that a flow writes, and a workbook on it with a sheet for each column."""
    design = Design(
        caption=name,
        flow_output=True,
        columns=dict.fromkeys(columns, "real"),
        calculations={},
        sheets={f"Shows {column}": (column,) for column in columns},
    )
    source = add(sandbox, "datasource", name, design, **place)
    on_it = replace(design, flow_output=False, published=source.content_url)
    add(sandbox, "workbook", f"On {source.content_url}", on_it)
    return source


def fill(sandbox):
    add_flow_and_virtual_connection(sandbox)
    written(sandbox, "Clean Returns", "Net Refund", project="Elsewhere")
    branches = flow(
        table("parts", "x y state", "f", "All"),
        node("FilterOperation", "f", "k", filterExpression="[state] = 'open'"),
        node("KeepOnlyColumns", "k", "Open", columnNames=["x"]),
        *map(publish, ("Open", "All")),
    )
    add(sandbox, "flow", "Branches", branches)
    written(sandbox, "Open", "x")
    everything = written(sandbox, "All", "x", "y")
    second = FlowDesign(
        published=everything.content_url,
        columns={"x": "real", "y": "real"},
        calculations={"z": "[y] * 2"},
        output="Second",
    )
    add(sandbox, "flow", "Second Flow", second)
    written(sandbox, "Second", "x", "z")
    script = [table("scores", "raw", "s"), node("ExtensibilityNode", "s", "Scored")]
    add(sandbox, "flow", "Scripted", flow(*script, publish("Scored")))
    written(sandbox, "Scored", "score")
    only = add(sandbox, "datasource", "Only For A Flow", Design(table="ledger"))
    add(sandbox, "flow", "Reader", FlowDesign(published=only.content_url, output="Nowhere"))
    loop = FlowDesign(published="Loop", columns={"x": "real"}, calculations={}, output="Loop")
    add(sandbox, "flow", "Looping", loop)
    written(sandbox, "Loop", "x")
    odd = add(sandbox, "virtualconnection", "Odd", b'{"version": 9}')
    add(sandbox, "workbook", "On Odd", Design(caption="Odd", virtual=odd.id, table="claims"))


@pytest.fixture(scope="module")
def estate(tmp_path_factory):
    with estate_of(tmp_path_factory.mktemp("flows"), fill) as (tabops, sandbox):
        assert stored_records(tabops) == served_records(sandbox)
        assert {each.last_result for each in assets(tabops).values()} == {"SUCCESS"}
        yield tabops


def uses(tabops, name):
    found = tabops.call(FindUses(name=name, chains=True)).dependents
    for each in found:
        assert each.chains[0].certainty == each.certainty, each
    return {each.name: each for each in found}


def idle_sources(tabops):
    return {e["name"]: e["usage"] for e in tabops.json("unused") if e["object"] == "datasource"}


def sheets(dependent):
    return {chain.sheet: chain.certainty for chain in dependent.chains if chain.sheet}


def test_a_chain_runs_table_flow_source_workbook_sheet(estate):
    found = estate.call(FindUses(name=FLOW_COLUMN, chains=True))
    assert sorted((each.kind, each.name, each.project) for each in found.dependents) == [
        ("datasource", "Clean Returns", "Operations"),
        ("flow", "Prepare Returns", "Operations"),
        ("workbook", FLOW_WORKBOOK, "Operations"),
    ]
    assert uses(estate, FLOW_COLUMN)[FLOW_WORKBOOK].chains[0].path == [
        *("warehouse.supply.returns.restocking_fee", "restocking_fee", "Net Refund"),
        *("flow Prepare Returns", "published source Clean Returns", "Refunds by Reason"),
    ]
    assert "not covered" not in str(found.coverage)


def test_check_stops_the_demos_migration_and_names_the_dashboard(estate, tmp_path):
    migration = tmp_path / "0042.sql"
    migration.write_text("ALTER TABLE supply.returns DROP COLUMN restocking_fee;\n")
    (row,) = (e for e in estate.json("check", migration, exit_code=3) if e["kind"] == "workbook")
    assert (row["name"], row["certainty"]) == (FLOW_WORKBOOK, "uses")
    assert row["dashboards"] == ["Dashboard"]
    assert row["path"][-3:-1] == ["flow Prepare Returns", "published source Clean Returns"]


def test_a_removed_column_stops_at_the_flow(estate):
    assert list(uses(estate, "returns.clerk_note")) == ["Prepare Returns"]


def test_a_filter_reaches_every_sheet_of_its_own_branch(estate):
    assert sheets(uses(estate, "parts.state")["On Open"]) == {"Shows x": "uses"}
    assert "On All" not in uses(estate, "parts.state")
    assert "Open" not in uses(estate, "parts.y")


def test_a_chain_runs_through_two_flows(estate):
    assert sheets(uses(estate, "parts.y")["On Second"]) == {"Shows z": "uses"}
    assert sheets(uses(estate, "parts")["On Second"]).keys() == {"Shows x", "Shows z"}


def test_a_script_passes_on_may_use(estate):
    assert sheets(uses(estate, "scores.raw")["On Scored"]) == {"Shows score": "may use"}


def test_a_flow_that_reads_what_it_writes_ends(estate):
    assert "Looping" in uses(estate, "Extract.x")


def test_columns_are_followed_back_through_the_flow(estate):
    rows = [row for row in estate.json("columns") if row["name"] == FLOW_WORKBOOK]
    assert {(row["table"], row["column"]) for row in rows} == {
        ("returns", column) for column in ("reason_code", "refund", "restocking_fee")
    }


def test_a_source_that_only_a_flow_reads_is_in_use(estate):
    assert idle_sources(estate) == {}


def test_a_flow_has_the_views_of_the_workbooks_that_it_feeds(estate):
    estate.run("pull", "--sweep", "--wait")
    assert uses(estate, FLOW_COLUMN)["Prepare Returns"].views == 950
    (row,) = estate.json("refreshes")
    assert (row["name"], row["downstream"]) == ("Prepare Returns", [FLOW_WORKBOOK])


def test_a_flow_shows_its_steps_and_what_it_writes(estate):
    contents = estate.json("show", "Prepare Returns")["contents"]
    assert (
        "Add Net Refund (AddColumn): [Net Refund] = [refund] - [restocking_fee]"
        in contents["steps"]
    )
    assert [each["name"] for each in contents["downstream"]] == ["Clean Returns"]


def test_a_workbook_is_linked_to_its_virtual_connection_and_has_no_physical_column(estate):
    contents = estate.json("show", "My Accounts")["contents"]
    assert [each["name"] for each in contents["upstream"]] == ["Governed Orders"]
    assert [(e["field"], e["state"]) for e in contents["security"]] == [("Own accounts", "policy")]
    assert contents["columns"]
    assert all(each["unresolved"] for each in contents["columns"])
    for column in ("amount", "account_manager"):
        book = uses(estate, f"sales.orders.{column}")["My Accounts"]
        assert book.certainty == "may use"
        assert "virtual connection Governed Orders" in book.chains[0].path


def test_a_reader_of_an_unknown_shape_is_found_by_its_tables_name(estate):
    assert set(sheets(uses(estate, "sales.claims.amount")["On Odd"]).values()) == {"may use"}
    assert [e["state"] for e in estate.json("show", "On Odd")["contents"]["security"]] == [
        "unknown"
    ]


@pytest.mark.parametrize("name", ["Prepare Returns", "Governed Orders"])
def test_what_does_not_take_these_kinds_says_so(estate, name):
    assert "tabops changes" in estate.run("revisions", name, exit_code=2).stderr
    assert estate.json("broken") == []


@pytest.mark.parametrize("way", ["rest", "repository"])
def test_edits_are_diffed_and_a_lost_policy_is_a_finding(tabops, way):
    with Sandbox() as sandbox:
        prepare = add(sandbox, "flow", "Prepare", FlowDesign())
        governed = add(sandbox, "virtualconnection", "Governed", VirtualDesign(policies={"P": "a"}))
        gone = add(sandbox, "virtualconnection", "Gone", VirtualDesign())
        by = {"repository": repository_for(sandbox, tabops.home.data)} if way != "rest" else {}
        pulled(tabops, in_the_past(sandbox), **by)
        sandbox.estate.edit(prepare, FlowDesign(calculations={"Margin": "[amount]"}))
        sandbox.estate.edit(governed, VirtualDesign())
        sandbox.estate.delete(gone)
        tabops.pull()
        idle(tabops)
        assert stored_records(tabops) == served_records(sandbox)
    assert {(row["asset"], row["object"], row["change"]) for row in tabops.json("changes")} == {
        ("Prepare", "step", "changed"),
        ("Governed", "policy", "removed"),
        ("Gone", "asset", "deleted"),
    }
    assert [row["finding"] for row in tabops.json("findings")] == ["security_removed"]


def test_a_refused_kind_costs_a_note_and_deletes_nothing(tabops):
    with Sandbox() as sandbox:
        add_flow_and_virtual_connection(sandbox)
        add(sandbox, "datasource", "Idle")
        pulled(tabops, sandbox)
        sandbox.faults.data_management = "absent"
        sandbox.faults.inject("flows", 403004, times=None)
        tabops.pull()
        assert stored_records(tabops) == served_records(sandbox)
        latest = history(tabops, kind="shallow")[0]
        assert latest.state == "done"
        assert "Virtual connections are not covered." in str(latest)
        done = tabops.run("unused")
        assert "Flows and virtual connections are not covered." in done.stderr
        assert idle_sources(tabops) == {"Idle": "unknown"}
        sandbox.faults.data_management = "licensed"
        tabops.pull()
        assert "unresolved. Flows are not covered." in tabops.run("unused").stderr
