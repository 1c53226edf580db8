"""An estate that is edited. Each test has assets of its own on one engine."""

import getpass
import zlib
from dataclasses import replace

import pytest

from console.client.estate import AssetFilter, ListTree
from console.client.insight import (
    AcknowledgeFindings,
    FindUses,
    ListFindings,
    ListRevisions,
    ListUnused,
    Search,
)
from console.client.pulls import Reprocess
from console.sandbox import Design
from console.store.database import Store
from console.store.dependencies import downstream_workbooks
from tests.support.estate import assets, query
from tests.support.warehouse import ECONOMICS, REVIEW, add, edit, estate_of


@pytest.fixture(scope="module")
def estate(tmp_path_factory):
    def fill(sandbox):
        sandbox.estate.add_user("mallory")

    with estate_of(tmp_path_factory.mktemp("changes"), fill) as both:
        yield both


def revisions(tabops, asset):
    key = assets(tabops)[asset.id].key
    return tabops.call(ListRevisions(keys=[key], changes=True)).revisions


def open_findings(tabops, asset):
    stored = assets(tabops)[asset.id]
    found = tabops.call(ListFindings(keys=[stored.key]))
    assert stored.findings == len(found)
    return [each.finding for each in found]


def users_of(tabops, name):
    return [each.name for each in tabops.call(FindUses(name=name)).dependents]


def unused(tabops, text, *, fields):
    rows = tabops.call(ListUnused(text=text, fields=fields)).rows
    return {row.field or row.name: row.usage for row in rows}


def test_an_edit_is_one_revision_with_its_publisher_and_saving_again_is_none(estate):
    tabops, sandbox = estate
    design = Design(calculations={"Margin": "[amount] - [cost]", "Rate": "[Margin] / 2"})
    book = add(sandbox, "workbook", "Edited", design)
    tabops.pull()
    assert tabops.json("changes", book.id) == []

    edit(sandbox, book, by="mallory", calculations=design.calculations | {"Rate": "[Margin] / 3"})
    tabops.pull()
    sandbox.estate.edit(book, book.content.document().replace(b"><", b">\r\n<"))
    tabops.pull()

    (row,) = tabops.json("changes", book.id)
    assert (row["change"], row["object"], row["label"]) == ("changed", "field", "Rate")
    assert (row["publisher"], row["before"], row["after"]) == (
        "mallory",
        "[Margin] / 2",
        "[Margin] / 3",
    )
    text = tabops.run("changes", "edited", NO_COLOR="1").stdout
    assert "published by mallory" in text
    assert "    - [Margin] / 2\n    + [Margin] / 3\n" in text
    assert "12h, 7d" in tabops.run("changes", "--since", "2026", exit_code=2).stderr
    assert tabops.call(ListRevisions(since="2999-01-01T00:00:00Z")).total == 0


def test_the_feed_is_filtered_in_any_letter_case_of_any_script(estate):
    tabops, sandbox = estate
    sandbox.estate.add_user("Émile")
    book = add(sandbox, "workbook", "Accents")
    tabops.pull()
    edit(sandbox, book, by="Émile", calculations=Design().calculations | {"Rate": "[amount] / 3"})
    tabops.pull()
    expected = {"Émile": 1, "éMILE accents": 1, "accents -émile": 0, '"émile accents"': 0}
    assert {text: tabops.call(ListRevisions(text=text)).total for text in expected} == expected


def test_a_source_is_linked_by_a_url_name_in_any_script(estate):
    tabops, sandbox = estate
    design = replace(ECONOMICS, sql=ECONOMICS.sql.replace("orders", "summer"))
    source = add(sandbox, "datasource", "Summer", design)
    source.content_url = "ÉTÉ"
    add(sandbox, "workbook", "Holiday", replace(REVIEW, published="ÉTÉ"))
    tabops.pull()
    assert users_of(tabops, "summer") == ["Summer", "Holiday"]


def test_a_removed_filter_stays_open_through_other_edits_until_it_is_restored(estate):
    tabops, sandbox = estate
    book = add(sandbox, "workbook", "Secured", Design(security="source"), project="Vault")
    tabops.pull()

    edit(sandbox, book, by="mallory", security=None)
    tabops.pull()
    edit(sandbox, book, calculations={"Margin": "[amount]"})
    tabops.pull()

    assert open_findings(tabops, book) == ["security_removed"]
    tree = tabops.call(ListTree(environment="prod", site=""))
    assert {node.name: node.counts.findings for node in tree}["Vault"] == 1
    (flagged,) = tabops.call(ListRevisions(open_findings=True, text="secured")).revisions
    assert flagged.publisher == "mallory"

    edit(sandbox, book, security="source")
    tabops.pull()

    assert open_findings(tabops, book) == []
    assert revisions(tabops, book)[-1].findings[0].state == "resolved"


def test_an_acknowledged_finding_keeps_the_name_and_does_not_come_back(estate):
    tabops, sandbox = estate
    book = add(sandbox, "workbook", "Unfiltered", Design(security="unused"))
    tabops.pull()
    (finding,) = tabops.json("findings", book.id)

    assert tabops.json("findings", book.id, "--acknowledge", finding["number"]) == []
    edit(sandbox, book, server="elsewhere.example.com")
    tabops.pull()

    assert open_findings(tabops, book) == ["connection_moved"]
    assert revisions(tabops, book)[-1].findings[0].acknowledged_by == getpass.getuser()
    tabops.call(AcknowledgeFindings(numbers=[revisions(tabops, book)[0].findings[0].number]))
    edit(sandbox, book, server=Design().server)
    tabops.pull()
    assert open_findings(tabops, book) == ["connection_moved"]
    assert "no finding 999" in tabops.run("findings", "--acknowledge", 999, exit_code=2).stderr


def test_lineage_follows_a_source_that_changes_goes_and_returns(estate):
    tabops, sandbox = estate
    design = replace(ECONOMICS, sql=ECONOMICS.sql.replace("orders", "bookings"))
    source = add(sandbox, "datasource", "Bookings", design)
    book = add(sandbox, "workbook", "Reader", replace(REVIEW, published=source.content_url))
    tabops.pull()
    assert users_of(tabops, "bookings.price") == ["Bookings", "Reader"]

    edit(sandbox, source, sql=design.sql.replace("o.price", "o.list_tariff"))
    tabops.pull()
    assert users_of(tabops, "bookings.price") == []
    assert users_of(tabops, "bookings.list_tariff") == ["Bookings", "Reader"]
    assert sandbox.traffic.downloads[book.id] == 1

    sandbox.estate.delete(source)
    tabops.pull()
    gone = tabops.call(FindUses(name="bookings"))
    assert (gone.total, gone.coverage.unresolved) == (0, 1)
    assert tabops.call(Search(text="tariff")).total == 0
    told = [(row["change"], row["object"]) for row in tabops.json("changes", source.id)]
    assert told == [("deleted", "asset"), ("changed", "custom_sql")]

    sandbox.estate.restore(source)
    tabops.pull()
    assert users_of(tabops, "bookings") == ["Bookings", "Reader"]


def test_a_column_reaches_only_the_readers_of_its_field(estate):
    tabops, sandbox = estate
    source = add(sandbox, "datasource", "Parcels", Design(table="parcels", calculations={}))
    on_source = Design(published=source.content_url, calculations={})
    add(sandbox, "workbook", "Amounts", replace(on_source, sheets={"A": ("amount",)}))
    add(sandbox, "workbook", "Costs", replace(on_source, sheets={"C": ("cost",)}, extract=True))
    tabops.pull()

    assert users_of(tabops, "parcels.amount") == ["Parcels", "Amounts"]
    assert users_of(tabops, "parcels.region") == ["Parcels"]


async def test_workbooks_downstream_say_whether_they_hold_an_extract(estate):
    tabops, sandbox = estate
    source = add(sandbox, "datasource", "Top", Design(table="top"))
    middle = add(sandbox, "datasource", "Middle", Design(published=source.content_url))
    add(sandbox, "workbook", "Live", Design(published=source.content_url))
    add(sandbox, "workbook", "Copy", Design(published=middle.content_url, extract=True))
    tabops.pull()

    async with Store.open(tabops.home.store) as store, store.read() as db:
        found = await downstream_workbooks(db, assets(tabops)[source.id].key)

    assert {each.name: each.extract for each in found} == {"Copy": True, "Live": False}
    assert all(each.url for each in found)


def test_unused_is_said_only_on_complete_evidence(estate):
    tabops, sandbox = estate
    add(sandbox, "datasource", "Idle Lonely", Design())
    design = Design(calculations={"Margin": "[amount] - [cost]", "Spare": "1"}, security="source")
    shared = add(sandbox, "datasource", "Idle Shared", design)
    reader = Design(
        published=shared.content_url, calculations={"Mine": "2"}, sheets={"S": ("region",)}
    )
    add(sandbox, "workbook", "Own Fields", reader)
    tabops.pull()

    assert unused(tabops, "idle", fields=False) == {"Idle Lonely": "unused"}
    idle = ("order_id", "amount", "cost", "Margin", "Spare")
    assert unused(tabops, "idle shared", fields=True) == dict.fromkeys(idle, "unused")
    assert unused(tabops, "own fields", fields=True) == {"Mine": "unused"}

    broken = add(sandbox, "workbook", "Might Read Them", b"<workbook")
    tabops.pull()

    (row,) = tabops.json("unused", "--datasources", "--asset", "idle")
    assert (row["usage"], row["reason"]) == ("unknown", "1 asset in its site failed or queued")
    assert "tabops set-aside" in tabops.run("unused", "--datasources").stderr
    assert unused(tabops, "idle shared", fields=True) == dict.fromkeys(idle, "unknown")
    assert unused(tabops, "own fields", fields=True) == {"Mine": "unused"}
    sandbox.estate.delete(broken)
    stale = replace(reader, columns={"old_name": "real"}, sheets={"S": ("old_name",)})
    add(sandbox, "workbook", "Knows Another Name", stale)
    tabops.pull()

    assert unused(tabops, "idle", fields=False) == {"Idle Lonely": "unused"}
    assert unused(tabops, "idle shared", fields=True) == dict.fromkeys(idle, "unknown")


def test_a_better_inspector_refreshes_quietly_and_loses_no_edit(estate):
    tabops, sandbox = estate
    same, edited = (add(sandbox, "workbook", name) for name in ("Same", "Edited Meanwhile"))
    tabops.pull()
    keys = [assets(tabops)[each.id].key for each in (same, edited)]
    # What an earlier release would have left: it misread a formula in the first.
    ((packed,),) = query(tabops, "SELECT document FROM inspections WHERE asset = ?", keys[0])
    misread = zlib.compress(zlib.decompress(packed).replace(b"] - [", b"] + ["))
    query(tabops, "UPDATE inspections SET document = ? WHERE asset = ?", misread, keys[0])
    query(tabops, "UPDATE inspections SET inspector_version = 0 WHERE asset IN (?, ?)", *keys)
    query(tabops, "UPDATE assets SET inspector_version = 0 WHERE key IN (?, ?)", *keys)
    edit(sandbox, edited, calculations={"Margin": "[amount]"})

    tabops.call(Reprocess(filter=AssetFilter(keys=keys), wait=True))

    assert query(tabops, "SELECT document FROM inspections WHERE asset = ?", keys[0]) == [(packed,)]
    assert revisions(tabops, same) == []
    (revision,) = revisions(tabops, edited)
    assert revision.approximate
    assert [each.after for each in revision.changes] == ["[amount]"]
