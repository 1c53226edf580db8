import json

import msgspec
import pytest

from console.documents.diff import diff
from console.documents.findings import findings_between
from console.documents.inspector import inspect_content, inspect_file
from console.documents.model import DocumentError
from console.documents.report import report
from console.sandbox.content import pack
from console.sandbox.designs import Design, Designed
from console.sandbox.virtual import VirtualContent, VirtualDesign
from tests.support.flows import flow, node, publish, table
from tests.support.needs import SHARED, require


def read(content):
    return report("", inspect_file(content))


def made_from(found, output=0):
    return {
        each["name"]: sorted(origin.split(".", 2)[-1] for origin in each["from"])
        for each in found["outputs"][output]["columns"]
    }


def real_flows():
    require((SHARED / "flows").is_dir(), "../shared/flows")
    return {path.name: path for path in (SHARED / "flows").glob("*/*.tfl*")}


def test_every_public_flow_is_followed_to_its_end():
    paths = real_flows()
    assert len(paths) >= 10
    for path in paths.values():
        found = read(path)
        assert (found["kind"], found["warnings"], found["unresolved"]) == ("flow", [], []), path
        assert diff(inspect_file(path), inspect_file(path)) == []


def test_a_real_column_is_followed_through_renames_joins_and_aggregates():
    found = read(real_flows()["jaffle_shop.tfl"])
    (number,) = (n for n, e in enumerate(found["outputs"]) if e["name"].endswith("customers.hyper"))
    made = made_from(found, number)
    assert made["customer_lifetime_value"] == ["raw_payments.amount"]
    assert made["Most Recent Order"] == ["raw_orders.order_date"]


def test_a_join_renames_a_clash_and_only_named_or_written_columns_are_used():
    condition = {"leftExpression": "[id]", "rightExpression": "[item]", "comparator": "=="}
    found = read(
        flow(
            table("items", "id name weight", ("j", "Left")),
            table("stock", "item name shelf idle", ("j", "Right")),
            node("SimpleJoin", "j", "f", conditions=[condition], joinType="inner"),
            node("RangeFilter", "f", "k", ranges={"weight": []}),
            node("KeepOnlyColumns", "k", "Out", columnNames=["name-1", "shelf"]),
            publish("Out"),
        )
    )
    assert made_from(found) == {"name-1": ["stock.name"], "shelf": ["stock.shelf"]}
    assert {f"{each['table']}.{each['column']}" for each in found["used_columns"]} == {
        *("items.id", "items.weight", "stock.item", "stock.name", "stock.shelf")
    }


@pytest.mark.parametrize("kind", ["ExtensibilityNode", "NewInNextVersion", "RenameColumn"])
def test_a_step_that_is_not_understood_may_use_every_column(kind):
    found = read(flow(table("items", "a b", "s"), node(kind, "s", "Out"), publish("Out")))
    assert {each["column"] for each in found["unresolved"]} == {"a", "b"}
    assert kind in found["warnings"][0]


def test_no_secret_is_kept():
    query = {"type": "query", "query": "SELECT a FROM t -- password=hunter2"}
    content = flow(
        table("q", "a", "s", relation=query),
        node("ExtensibilityNode", "s", "c", setupParameters={"key": "hunter2"}),
        node("AddColumn", "c", "Out", columnName="u", expression="'https://x?token=hunter2'"),
        publish("Out"),
        members=[("Extensibility/run.py", b"TOKEN = 'hunter2'")],
        password="hunter2",
        jdbcurl="jdbc:postgresql://me:hunter2@db/main?password=hunter2",
    )
    assert b"hunter2" not in msgspec.json.encode(inspect_file(content))


def test_a_written_table_is_a_dependency_and_says_that_its_readers_are_not_followed():
    write = {"connectionId": "db", "attributes": {"tablename": "[mart].[totals]"}}
    before = ["DELETE FROM mart.totals WHERE day < now()"]
    output = node("WriteToDatabase", "w", base="output", preOutputCommands=before, **write)
    found = read(flow(table("items", "a", "w"), output))
    assert ("totals", "a") in {(each["table"], each["column"]) for each in found["used_columns"]}
    assert "not followed" in found["warnings"][0]


def test_a_diff_names_the_step_that_changed():
    def version(formula):
        step = node("AddColumn", "Add Net", "Out", columnName="Net", expression=formula)
        return inspect_file(flow(table("items", "a b", "Add Net"), step, publish("Out")))

    (change,) = diff(version("[a]"), version("[a] - [b]"))
    assert (change.object, change.label, change.after) == ("step", "Add Net", "[Net] = [a] - [b]")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (pack([("flow", b'{"nodes": {')]), "damaged or cut short"),
        (b'{"name": 1}', "not a Prep flow"),
        (b'{"nodes": [1]}', "not laid out"),
        (b'{"nodes":' + b"[" * 100_000, "nested too deeply"),
        (flow(node("AddColumn", "a", "b"), node("AddColumn", "b", "a")), "circle"),
    ],
    ids=range(5),
)
def test_a_broken_flow_says_why(content, words):
    with pytest.raises(DocumentError, match=words):
        inspect_file(content)


def virtual(shape="described", **policies):
    content = VirtualContent(VirtualDesign(policies=policies)).document(shape)
    return inspect_content(content, "virtualconnection")


@pytest.mark.parametrize(
    ("old", "new", "kinds"),
    [
        (virtual(Mine="[a]"), virtual(Mine="[a]"), []),
        (virtual(), virtual(Mine="[a]"), []),
        (virtual(Mine="[a]"), virtual(Mine="TRUE"), ["security_changed"]),
        (virtual(Mine="[a]"), virtual(), ["security_removed"]),
        (virtual(Mine="[a]"), virtual("unknown", Mine="[a]"), ["security_changed"]),
        (virtual("unknown", Mine="[a]"), virtual("unknown"), ["security_changed"]),
    ],
)
def test_a_policy_that_changes_or_vanishes_is_a_finding(old, new, kinds):
    assert [each.kind for each in findings_between(old, new)] == kinds


@pytest.mark.parametrize("content", [[], {}, {"policyCollection": {"policies": 3}}])
def test_an_unknown_shape_is_reported_and_not_guessed(content):
    document = inspect_content(json.dumps(content).encode(), "virtualconnection")
    assert (document.security, document.datasources[0].tables) == ([], [])
    assert len(document.warnings) == 2


def test_a_workbook_that_leaves_its_virtual_connection_is_a_finding():
    def book(**design):
        return inspect_file(Designed("workbook", Design(**design)).document())

    found = findings_between(book(virtual="1234"), book())
    assert "security_removed" in [each.kind for each in found]
    assert findings_between(book(virtual="1234"), book(virtual="1234")) == []
