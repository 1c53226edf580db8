"""The findings that need both permissions and row filters."""

import itertools
import json
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import msgspec
import pytest

from console.client.events import ReadLog
from console.client.insight import AcknowledgeFindings, ListFindingGaps, ListFindings, ListRevisions
from console.client.protocol import Caller
from console.engine.handlers import load_handlers
from console.sandbox.designs import Design
from console.store.database import Store
from tests.support.access import findings_on, sweep
from tests.support.engine import wait_until
from tests.support.pushing import STAFF, shared_site, site

__all__ = ["shared_site", "site"]

BYPASS, EXPOSED = "security_bypassable", "security_exposed"
_NUMBERS = itertools.count()


@pytest.fixture
def add(site):
    def add(kind, **design):
        name = f"{kind}{next(_NUMBERS)}"
        return site.sandbox.estate.add(kind, name, Design(**design), project=name, owner="author")

    return add


def test_each_line_of_the_table_of_bypasses(site, add):
    estate, rules = site.sandbox.estate, site.sandbox.permissions
    for name, role in (("cre", "Creator"), ("vie", "Viewer"), ("lee", "Creator")):
        estate.add_user(name, role=role)
    estate.add_group("Some", ["cre", "vie", "lee", "author"])
    expected = {}

    def case(asset, granted, *capabilities, on=None):
        rules.allow(asset, "Read", group="Some")
        rules.allow(on or asset, granted, group="Some")
        rules.allow(asset.project.name, "ProjectLeader", user="lee")
        expected[asset] = list(capabilities)

    for name in ("WebAuthoring", "ExportXml", "Write", "ChangePermissions"):
        case(add("workbook", security="sheet"), name, name)
    for name in ("ExportXml", "Write", "SaveAs", "ChangePermissions"):
        case(add("datasource", security="source"), name, name)
    case(add("workbook", security="source"), "Filter ExportData ViewUnderlyingData")
    case(add("workbook", security="unused"), "ExportXml")
    case(secured := add("datasource", security="source"), "Connect")
    case(add("workbook", published=secured.content_url), "WebAuthoring ExportXml Write")
    case(add("workbook", published=secured.content_url, security="sheet"), "Connect", on=secured)
    plain = add("datasource")
    on_plain = add("workbook", published=plain.content_url, security="sheet")
    case(on_plain, "Connect", "Connect", on=plain)
    two = add("workbook", security="sheet", sheets={"Mine": ("region",), "All": ("region",)})
    case(two, "ViewUnderlyingData", "ViewUnderlyingData")
    by_view = add("workbook", security="sheet")
    rules.show_tabs(by_view, False)
    rules.allow(by_view, "WebAuthoring", user="cre", view="Overview")
    expected[by_view] = ["WebAuthoring"]
    sweep(site.tabops)

    for asset, capabilities in expected.items():
        found = findings_on(site.tabops, asset).get(BYPASS)
        wanted = (["cre"], capabilities) if capabilities else None
        assert (found and (found.people, found.capabilities)) == wanted, asset.name


def test_it_follows_the_facts_and_opens_again_for_more_people(site, add):
    tabops, estate, rules = site.tabops, site.sandbox.estate, site.sandbox.permissions
    source = add("datasource", security="source")
    estate.add_group("Takers", ["zoë", "bo"])
    rules.allow(source, "Read ExportXml", group="Takers")

    def now():
        sweep(tabops)
        return findings_on(tabops, source)[BYPASS]

    first = now()
    assert first.message == (
        "2 people can get round the row filter with Download (ExportXml): bo, zoë."
    )
    listed = json.loads(tabops.run("findings", source.id, "--json").stdout)
    assert [(f["finding"], f["people"], f["state"]) for f in listed] == [
        (BYPASS, ["bo", "zoë"], "open")
    ]
    assert tabops.call(AcknowledgeFindings(numbers=[first.number])) == 1

    estate.leave("Takers", "bo")
    estate.edit(source)
    assert (found := now()).state == "acknowledged"
    assert (found.number, found.people) == (first.number, ["zoë"])

    estate.leave("Takers", "zoë")
    estate.join("Takers", "bo")
    assert (found := now()).state == "open"
    assert (found.number, found.people, found.acknowledged_by) == (first.number, ["bo"], None)

    rules.clear(source, "ExportXml", group="Takers")
    assert now().state == "resolved"


@pytest.mark.parametrize("operation", ["permissions", "users", "group_users"])
def test_what_is_unknown_is_neither_raised_nor_resolved(site, add, operation):
    tabops, estate, rules = site.tabops, site.sandbox.estate, site.sandbox.permissions
    old, new = add("datasource", security="source"), add("datasource", security="source")
    estate.add_group(old.name, ["kim"])
    rules.allow(old, "ExportXml", group=old.name)
    sweep(tabops)
    tabops.call(AcknowledgeFindings(numbers=[findings_on(tabops, old)[BYPASS].number]))

    rules.allow(new, "ExportXml", group=old.name)
    site.sandbox.faults.inject(operation, 403004, times=1000)
    sweep(tabops)
    assert findings_on(tabops, old)[BYPASS].state == "acknowledged"
    assert not findings_on(tabops, new)
    assert any("read" in gap for gap in tabops.call(ListFindingGaps()))

    site.sandbox.faults.reset()
    sweep(tabops)
    assert findings_on(tabops, old)[BYPASS].state == "acknowledged"
    assert findings_on(tabops, new)[BYPASS].state == "open"


def test_an_unfiltered_copy_of_secured_rows_is_exposed(site, add):
    tabops, estate = site.tabops, site.sandbox.estate
    source, plain = add("datasource", security="source"), add("datasource")
    copy, mended = (add("workbook", published=source.content_url, extract=True) for _ in "12")
    harmless = (
        add("workbook", published=source.content_url),
        add("workbook", published=source.content_url, extract=True, security="source"),
        add("workbook", published=plain.content_url, extract=True),
    )
    sweep(tabops)
    assert source.name in findings_on(tabops, mended)[EXPOSED].message
    assert not any(findings_on(tabops, each) for each in harmless)

    estate.edit(mended, Design(published=source.content_url))
    tabops.pull()
    assert findings_on(tabops, mended)[EXPOSED].state == "resolved"

    estate.delete(source)
    sweep(tabops)
    assert findings_on(tabops, copy)[EXPOSED].state == "open"


def test_secured_content_that_is_newly_opened_to_all_users_is_exposed(site, add):
    tabops, rules = site.tabops, site.sandbox.permissions
    source, always = add("datasource", security="source"), add("workbook", security="source")
    book, plain = add("workbook", published=source.content_url), add("workbook")
    rules.allow(always, "Read", group="All Users")
    sweep(tabops)
    rules.allow(plain, "Read", group="All Users")
    rules.allow(book.project.name, "Read", group="All Users", default_for="workbook")
    rules.lock(book.project.name)
    sweep(tabops)
    assert "newly opened to All Users" in findings_on(tabops, book)[EXPOSED].message
    assert not any(findings_on(tabops, each) for each in (source, always, plain))

    rules.clear(book.project.name, "Read", group="All Users", default_for="workbook")
    sweep(tabops)
    assert findings_on(tabops, book)[EXPOSED].state == "resolved"


def test_entitlements_are_set_against_the_people_of_the_site(site, add):
    tabops, estate, table = site.tabops, site.sandbox.estate, site.table()
    book = add("workbook", published=table.asset.content_url)
    for name, _ in STAFF:
        estate.add_user(name)
    estate.add_group("Readers", ["user1", "joiner", "author"])
    site.sandbox.permissions.allow(book, "Read", group="Readers")
    table.push([*STAFF, ("user1", "APAC")])
    estate.set_role("user2", "Unlicensed")
    estate.remove_user("user3")
    wait_until(lambda: sweep(tabops) and len(findings_on(tabops, table.asset)) == 2, "findings")
    found = findings_on(tabops, table.asset)
    assert found["entitlement_missing"].people == ["joiner"]
    assert found["entitlement_stale"].message == (
        "Entitlement rows name 1 person with no licence: user2. "
        "Entitlement rows name 1 person whom the site does not have: user3."
    )

    table.push([*STAFF[:2], *STAFF[4:], ("joiner", "NA")], force=True)
    wait_until(
        lambda: {f.state for f in findings_on(tabops, table.asset).values()} == {"resolved"},
        "the push to resolve both",
    )


async def test_a_viewer_and_the_log_get_counts_and_no_name(site, add):
    book = add("workbook", security="sheet")
    site.sandbox.permissions.allow(book, "Write", user="[red]hidden")
    sweep(site.tabops)
    async with Store.open(site.tabops.home.store) as store:
        for call, role in itertools.product(
            (ListFindings(), ListRevisions()), ("viewer", "operator")
        ):
            handle = load_handlers()[type(call)]
            reply = await handle(SimpleNamespace(store=store), Caller(name="val", role=role), call)
            text = msgspec.json.encode(reply).decode()
            assert "1 person can get round the row filter with Overwrite (Write)" in text
            assert ("[red]hidden" in text) == (role == "operator")
    logged = str(site.tabops.call(ReadLog()))
    assert "can get round" in logged
    assert "hidden" not in logged


def test_a_sweep_that_finds_nothing_new_writes_no_finding(site, add):
    site.sandbox.permissions.allow(add("workbook", security="sheet"), "Write", user="kim")
    sweep(site.tabops)
    before = site.tabops.call(ListFindings(closed=True))
    with closing(sqlite3.connect(site.tabops.home.store, isolation_level=None)) as db:
        db.execute("CREATE TABLE written (name)")
        for table in ("findings", "row_filters", "facts"):
            for verb in ("INSERT", "UPDATE", "DELETE"):
                db.execute(
                    f"CREATE TRIGGER {verb}_{table} AFTER {verb} ON {table} "
                    f"BEGIN INSERT INTO written VALUES ('{table}'); END"
                )
        site.tabops.run("stop")
        sweep(site.tabops.start())
        assert db.execute("SELECT * FROM written").fetchall() == []
    assert site.tabops.call(ListFindings(closed=True)) == before
