"""Filters, sorts and the commands that show them, on one estate that no test changes."""

import csv
import io
from typing import get_args

import pytest

from console.client.estate import AssetFilter, AssetSort, ListAssetKeys, ListAssets
from console.errors import InputError
from console.sandbox import Design, Sandbox
from console.sandbox.estate import EPOCH
from console.store import assets as stored_assets
from console.store import selection
from console.store.database import Store
from tests.support.engine import tabops_in
from tests.support.estate import assets, pulled

HOSTILE = "=cmd [b]old[/b] \u202e100%_"


@pytest.fixture(scope="module")
def estate(tmp_path_factory):
    with Sandbox(sites=["", "hr"]) as sandbox, tabops_in(tmp_path_factory.mktemp("h")) as tabops:
        for age, (kind, name, content, place) in enumerate(
            [
                ("workbook", "Sales 2025", None, {"project": "Sales", "owner": "ana"}),
                ("workbook", "sales: north", b"broken", {"project": "Sales/EMEA", "owner": "bob"}),
                ("datasource", "ÉTÉ", Design(security="unused"), {"owner": "Søren"}),
                ("datasource", "In/Out", None, {"site": "hr", "project": "Pay", "owner": "ana"}),
                ("workbook", HOSTILE, None, {"project": "Salesforce"}),
            ]
        ):
            sandbox.estate.add(kind, name, content, updated_at=EPOCH - age, **place)
        pulled(tabops, sandbox)
        yield tabops


def names(estate, **wanted):
    return {asset.name for asset in assets(estate, **wanted).values()}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("SALES 2025", {"Sales 2025"}),
        ("status:failure owner:bob sales", {"sales: north"}),
        ("Status:Fail", {"sales: north"}),
        ("été", {"ÉTÉ"}),
        ("owner:SØ", {"ÉTÉ"}),
        ("owner:bob,søren", {"sales: north", "ÉTÉ"}),
        ("kind:datasources -site:hr", {"ÉTÉ"}),
        ("!sales", {"ÉTÉ", "In/Out"}),
        ("-status:success", {"sales: north"}),
        ("project:sales/emea", {"sales: north"}),
        ('name:"sales 2', {"Sales 2025"}),
        ("“: north”", {"sales: north"}),
        ("sales:", {"sales: north"}),
        ("owner: env:prod has:findings", {"ÉTÉ"}),
        ("cause:corrupt", {"sales: north"}),
        ("*", set()),
        ("name:ana", set()),
        ("project:ana", set()),
        ("owner:sales", set()),
        ("!error:x,e", {"Sales 2025", "ÉTÉ", "In/Out", HOSTILE}),
        ("%_", {HOSTILE}),
        ("[b]", {HOSTILE}),
        ("'; DROP TABLE assets; --", set()),
        ("site:nowhere", set()),
        ("status:queued", set()),
    ],
)
def test_the_filter_language(estate, text, expected):
    assert names(estate, text=text) == expected


@pytest.mark.parametrize("text", ["", " ", "!", '"', "status:", "owner:,"])
def test_a_filter_that_is_only_begun_selects_everything(estate, text):
    assert len(names(estate, text=text)) == 5


def test_a_filter_that_cannot_be_meant_says_why(estate):
    with pytest.raises(InputError, match=r"Choose from: workbook, .*flow"):
        names(estate, text="kind:dashboard")
    with pytest.raises(InputError, match="Shorten"):
        names(estate, text="a " * 2000)


@pytest.mark.parametrize("project", ["Sales", "sales", "/Sales/ "])
def test_a_project_takes_in_those_below_it_but_not_a_longer_name(estate, project):
    assert names(estate, project=project) == {"Sales 2025", "sales: north"}


def test_an_asset_is_found_by_the_start_of_its_luid(estate):
    luid, asset = next(iter(assets(estate).items()))
    assert names(estate, text=luid[:8]) == names(estate, ids=[luid.upper()]) == {asset.name}


@pytest.mark.parametrize("sort", get_args(AssetSort))
@pytest.mark.parametrize("text", ["", "-nothing"])
def test_pages_keys_and_locate_agree(estate, sort, text):
    order = {"filter": AssetFilter(text=text), "sort": sort}
    keys = estate.call(ListAssetKeys(**order))
    assert estate.call(ListAssetKeys(**order, descending=True)) == keys[::-1]
    for locate, located in [(None, None), (keys[3], 3), (-1, None)]:
        page = estate.call(ListAssets(**order, offset=1, limit=2, locate=locate))
        assert ([a.key for a in page.assets], page.total, page.located) == (keys[1:3], 5, located)


def test_names_sort_without_case_and_failures_come_first(estate):
    by_name = [asset.name for asset in estate.call(ListAssets()).assets]
    assert by_name == [HOSTILE, "In/Out", "Sales 2025", "sales: north", "ÉTÉ"]
    assert estate.call(ListAssets(sort="status")).assets[0].name == "sales: north"


async def test_many_matches_come_in_the_order_of_few(estate, monkeypatch):
    wanted = AssetFilter(project="Sales", text="-status:queued")
    async with Store.open(estate.home.store) as store, store.read() as db:
        few = await stored_assets.keys(db, wanted, "updated", True)
        monkeypatch.setattr(selection, "_FEW", 0)
        assert await stored_assets.keys(db, wanted, "updated", True) == few


@pytest.mark.parametrize("typed", ["In/Out", " in/out", "Pay/In/Out"])
async def test_data_sources_are_found_as_people_name_them(estate, typed):
    async with Store.open(estate.home.store) as store, store.read() as db:
        (found,) = await stored_assets.find_datasources(db, "prod", typed)
        assert await stored_assets.find_datasources(db, "prod", found.id.upper(), "HR") == [found]
        assert not await stored_assets.find_datasources(db, "prod", typed, site="")


def test_assets_as_json_csv_and_a_table(estate):
    (failed,) = estate.json("assets", "prod", "--failed")
    assert failed.keys() >= {"id", "kind", "name", "site", "updated_at", "deep_status", "error"}
    assert (failed["project"], failed["last_result"]) == ("Sales/EMEA", "FAILURE")
    assert failed["queued"] is False
    rows = csv.DictReader(io.StringIO(estate.run("assets", "--csv", "--kind", "workbook").stdout))
    assert next(rows)["name"].startswith("'=cmd")
    assert "[b]old[/b] \\u202e" in estate.run("assets").stdout
    assert "corrupt file" in estate.run("assets", "--causes").stdout


def test_pull_reprocess_and_history_report(estate):
    assert "5 assets, 0 new" in estate.run("pull", "prod", "--wait").stdout
    assert estate.json("reprocess", "--project", "sales", "--wait") == {"queued": 2, "failed": 1}
    latest, forced = estate.json("history", "--limit", "2")
    assert (latest["trigger"], latest["failed"], forced["trigger"]) == ("reprocess", 1, "force")
    assert "initial" in estate.run("history", "prod").stdout


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["pull", "prdo"], "Choose from: prod"),
        (["assets", "prdo"], "Choose from: prod"),
        (["history", "prdo"], "Choose from: prod"),
        (["pause", "prdo"], "Choose from: prod"),
        (["reprocess"], "Name the assets"),
        (["reprocess", "1234"], "No live asset has the id '1234'"),
        (["reprocess", "--project", "EMEA"], "whole path"),
    ],
)
def test_a_mistyped_name_is_bad_input(estate, arguments, advice):
    assert advice in estate.run(*arguments, exit_code=2).stderr
