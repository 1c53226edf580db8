"""Deletions, restores, moves, renames and new owners in the feed, and what they break."""

from dataclasses import replace

import pytest

from console.client.contents import GetContents
from console.client.estate import AssetFilter
from console.client.history import ListBroken
from console.client.insight import ListRevisions
from console.client.pulls import Reprocess
from console.documents.inspector import inspect_xml
from console.documents.offered import offered_fields
from console.sandbox.designs import Design, Designed
from tests.support.estate import assets, idle, in_the_past, pulled, query, watch_asset_writes
from tests.support.sandbox import repository_for

WITHOUT_COST = {name: kind for name, kind in Design().columns.items() if name != "cost"}


def connect(engine, sandbox, folder, source):
    repository = repository_for(sandbox, folder) if source == "repository" else None
    pulled(engine, sandbox, repository=repository)


def pull(engine):
    engine.pull()
    idle(engine)


def events(engine):
    """Oldest first."""
    page = engine.call(ListRevisions(changes=True))
    found = (c for r in reversed(page.revisions) for c in r.changes if c.object == "asset")
    return [(c.change, c.name, c.before, c.after) for c in found]


def broken(engine, **asked):
    return {row.name: row.cause for row in engine.call(ListBroken(**asked)).rows}


def reader(sandbox, name, source, **design):
    return sandbox.estate.add("workbook", name, Design(published=source.content_url, **design))


@pytest.mark.parametrize(
    ("source", "moves"), [("rest", True), ("rest", False), ("repository", False)]
)
def test_a_rename_a_move_and_a_new_owner_are_told_once(engine, sandbox, tmp_path, source, moves):
    estate = in_the_past(sandbox).estate
    sandbox.faults.metadata_moves_updated_at = moves
    book = estate.add("workbook", "Q1 [/old]", project="Sales/EMEA", owner="ana")
    estate.add("workbook", "Bystander", project="Other")
    connect(engine, sandbox, tmp_path, source)
    assert events(engine) == []

    estate.rename(book, "Q2")
    estate.move(book, "Archive")
    estate.change_owner(book, "bo")
    estate.rename_project("Other", "Another")
    pull(engine)
    written, feed = watch_asset_writes(engine), query(engine, "SELECT * FROM revisions")
    pull(engine)

    assert events(engine) == [
        ("renamed", "Q2", "Q1 [/old]", "Q2"),
        ("moved", "Q2", "Sales/EMEA", "Archive"),
        ("owner", "Q2", "ana", "bo"),
    ]
    assert (written(), query(engine, "SELECT * FROM revisions")) == ([], feed)


@pytest.mark.parametrize(
    ("source", "binned", "keeps_id"),
    [
        ("rest", "removed", True),
        ("rest", "removed", False),
        ("repository", "removed", False),
        ("repository", "archived", True),
        ("repository", "unfiled", True),
    ],
)
def test_a_deleted_source_is_in_the_feed_and_breaks_its_workbooks_until_restored(
    engine, sandbox, tmp_path, source, binned, keeps_id
):
    estate = in_the_past(sandbox).estate
    sandbox.faults.binned_sources, sandbox.faults.restore_keeps_id = binned, keeps_id
    survey = estate.add("datasource", "Staff Survey")
    book = reader(sandbox, "Results", survey)
    reader(sandbox, "Fine", estate.add("datasource", "Orders"))
    connect(engine, sandbox, tmp_path, source)
    clear = engine.call(ListBroken())
    assert (clear.rows, clear.notes) == ([], [])

    estate.delete(survey)
    pull(engine)
    assert events(engine) == [("deleted", "Staff Survey", None, None)]
    assert list(broken(engine)) == ["Results"]
    assert "Staff Survey was deleted" in broken(engine)["Results"]
    columns = engine.call(GetContents(key=assets(engine)[book.id].key)).columns
    assert all("was deleted" in each.unresolved for each in columns)

    estate.restore(survey)
    pull(engine)
    assert [each[0] for each in events(engine)] == ["deleted", "restored"]
    assert broken(engine) == {}


def test_a_deep_pull_tells_a_deletion_and_a_hidden_source_is_not_called_deleted(engine, sandbox):
    estate = in_the_past(sandbox).estate
    book, hidden = estate.add("workbook", "Gone"), estate.add("datasource", "Hidden")
    reader(sandbox, "On hidden", hidden)
    pulled(engine, sandbox)
    estate.delete(book)
    estate.hide(hidden)
    engine.call(Reprocess(filter=AssetFilter(keys=[assets(engine)[book.id].key]), wait=True))
    pull(engine)
    assert (events(engine), broken(engine)) == ([("deleted", "Gone", None, None)], {})


def test_a_lost_field_breaks_only_its_users_whichever_side_changes(engine, sandbox):
    estate = in_the_past(sandbox).estate
    prices = estate.add("datasource", "Prices")
    margin = reader(sandbox, "Margin Watch", prices)
    harmless = {"sheets": {"Map": ("region",)}, "calculations": {}}
    reader(sandbox, "Regions", prices, **harmless)
    estate.add("workbook", "Orphan", Design(published="NeverSeen"))
    pulled(engine, sandbox)
    assert "NeverSeen is missing" in broken(engine)["Orphan"]

    estate.edit(prices, Design(columns=WITHOUT_COST, calculations={}))
    pull(engine)
    assert list(broken(engine)) == ["Margin Watch", "Orphan"]
    assert broken(engine, text="lost") == {
        "Margin Watch": "Its data source Prices has lost [cost], which it uses."
    }
    [row] = engine.json("broken", "--text", "margin")
    assert (row["id"], row["kind"]) == (margin.id, "workbook")

    estate.edit(margin, Design(published=prices.content_url, **harmless))
    reader(sandbox, "Latecomer", prices)
    pull(engine)
    assert list(broken(engine)) == ["Latecomer", "Orphan"]
    estate.edit(prices, Design())
    pull(engine)
    assert list(broken(engine)) == ["Orphan"]


def test_a_source_that_cannot_be_read_is_no_all_clear(engine, sandbox):
    reader(sandbox, "Reader", in_the_past(sandbox).estate.add("datasource", "Bad", b"<datasource"))
    pulled(engine, sandbox)
    page = engine.call(ListBroken())
    assert page.rows == []
    assert "The fields of 1 data source in use are unknown." in page.notes


def test_a_formula_on_a_lost_column_is_lost_too():
    formulas = {"Margin": "[amount] - [cost]", "Twice": "[Margin] * 2", "Half": "[amount] / 2"}
    design = replace(Design(), columns=WITHOUT_COST, calculations=formulas)
    fields = offered_fields(inspect_xml(Designed("datasource", design).document()))
    assert {"amount", "half"} <= fields
    assert not {"cost", "margin", "twice"} & fields
