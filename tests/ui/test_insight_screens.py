import csv
import json
from dataclasses import replace

import pytest

from console.client.insight import ListFindings
from console.sandbox import Design
from console.sandbox.content import pack
from tests.support.engine import wait_until
from tests.support.estate import assets
from tests.support.snapshots import named
from tests.support.ui import both_sizes, console_on
from tests.support.warehouse import ECONOMICS, REVIEW, add, edit, estate_of

HOSTILE = "Q1 [/old] [red]\u009b2J"


def fill(sandbox):
    source = add(sandbox, "datasource", "Order Economics", ECONOMICS, project="Certified")
    review = replace(REVIEW, published=source.content_url)
    add(sandbox, "workbook", "Revenue Review", review, owner="ben.okafor")
    add(sandbox, "workbook", "Order Export", Design(sql="SELECT * FROM sales.orders, days(7)"))
    add(sandbox, "workbook", "Commissions", Design(table="commissions", security="source"))
    add(sandbox, "datasource", "Old Targets", Design(table="targets"), project="Archive")
    no_document = pack([("prices.csv", b"sku,price")])
    add(sandbox, "workbook", "Board Pack", no_document, site="hr", project="Finance")
    add(sandbox, "workbook", HOSTILE, Design(table=HOSTILE, sheets={HOSTILE: ("amount",)}))


@pytest.fixture(scope="module")
def estate(tmp_path_factory):
    with estate_of(tmp_path_factory.mktemp("screens"), fill, sites=["", "hr"]) as (tabops, sandbox):
        for name, by, changes in (
            (HOSTILE, None, {"calculations": {"Margin": "'[/b]\u009b' + [region]"}}),
            (
                "Order Economics",
                "ana.silva",
                {"sql": ECONOMICS.sql.replace("<> 'cancelled'", "= 'paid'")},
            ),
            ("Commissions", "ben.okafor", {"security": None}),
        ):
            edit(sandbox, sandbox.estate.named(name), by=by, **changes)
            tabops.pull()
        yield tabops


async def open_properties(console, tabops, name):
    asset = next(each for each in assets(tabops).values() if each.name == name)
    console.app.open("properties", asset=asset)
    await console.sees("Deep status")
    await console.settle()


async def ask(console, name):
    await console.press("I", *name, "enter")
    await console.sees("unresolved.")


@both_sizes
async def test_impact_looks(estate, size, snapshot):
    async with console_on(estate, size, steady=True) as console:
        await console.press("I")
        await console.matches(named(snapshot, "empty"))
        await console.press(*"Orders.PRICE", "enter")
        await console.sees("Net Rate", "dashboard Dashboard", "may use")
        await console.matches(named(snapshot, "uses"))
        await console.press("]")
        await console.sees("ben.okafor", "Their assets")
        await console.matches(named(snapshot, "owners"))
        await console.press("]", *"username", "enter")
        await console.sees("USERNAME()")
        await console.matches(named(snapshot, "search"))
        await console.press("]")
        await console.sees("Old Targets")
        await console.matches(named(snapshot, "sources"))
        await console.press("]")
        await console.sees("order_id")
        await console.matches(named(snapshot, "fields"))


@both_sizes
async def test_changes_looks(estate, size, snapshot):
    async with console_on(estate, size, steady=True) as console:
        await console.press("C")
        await console.sees("! security removed", "ben.okafor", "USERNAME()")
        await console.matches(named(snapshot, "finding"))
        await console.press("j")
        await console.sees("- WHERE o.status <> 'cancelled'", "+ WHERE o.status = 'paid'")
        await console.matches(named(snapshot, "sql"))


@both_sizes
async def test_properties_looks(estate, size, snapshot):
    async with console_on(estate, size, steady=True) as console:
        await open_properties(console, estate, "Order Economics")
        for tab in ("overview", "columns", "fields", "sql", "sheets", "history"):
            await console.matches(named(snapshot, tab))
            await console.press("]")
        await console.press("escape")
        await open_properties(console, estate, "Board Pack")
        await console.sees("FAILURE", "No deep pull has succeeded yet")
        await console.matches(named(snapshot, "failure"))


async def test_impact_leads_to_properties_and_to_the_main_table(estate):
    async with console_on(estate) as console:
        await ask(console, "orders.price")
        await console.press("/", *"revenue", "enter", "G", "enter")
        await console.sees("Properties", "Revenue Review", "inherited from Order Economics")
        await console.press("]", "i")
        await console.sees("Impact", "sales.orders.account_manager", "(security)")
        await console.press("/", *"revenue", "enter", "G")
        await console.run("find")
        await console.until(lambda: console.screen is console.app.main)
        await console.press("enter")
        await console.sees("Properties", "ben.okafor")


async def test_impact_says_what_was_perhaps_meant_and_exports_the_chains(estate, tmp_path):
    async with console_on(estate) as console:
        await ask(console, "ordres")
        await console.sees("Did you mean", "warehouse.sales.orders")
        await console.press("i", *"orders.prise", "enter")
        await console.sees("may use", "Did you mean warehouse.sales.orders.price")
        await console.press("i", *"[orders].[price]", "enter")
        await console.sees("Revenue Review")
        await console.press("e", "ctrl+u", *str(tmp_path / "impact.json"), "enter")
        await console.sees("Wrote")

    assert json.loads((tmp_path / "impact.json").read_text()) == estate.json("uses", "orders.price")


async def test_names_stay_text_and_a_diff_reads_without_colour(estate, tmp_path):
    shown = "Q1 [/old] [red]\\x9b2J"
    async with console_on(estate, (160, 45), NO_COLOR="1") as console:
        await console.press("C", "G")
        await console.sees(shown, "- [amount] - [cost]", "+ '[/b]\\x9b' + [region]")
        await console.press("e", "ctrl+u", *str(tmp_path / "changes.csv"), "enter")
        await console.sees("Wrote")
        await console.press("enter")
        await console.sees("Columns used", f"warehouse.sales.{shown}: amount")
        await console.press("]", "i")
        await console.sees(f"sheet {shown}")

    with (tmp_path / "changes.csv").open() as file:
        assert {row["asset"] for row in csv.DictReader(file)} == {
            shown,
            "Commissions",
            "Order Economics",
        }


async def test_findings_are_acknowledged_and_assets_reprocessed(tmp_path):
    def fill(sandbox):
        add(sandbox, "workbook", "Unfiltered", Design(security="unused"))
        add(sandbox, "workbook", "Plain")

    with estate_of(tmp_path, fill) as (tabops, sandbox):
        async with console_on(tabops) as console:
            await console.press("C", "f")
            await console.sees("! security not applied")
            await console.press("x", "y")
            await console.sees("No finding is open")
            assert tabops.call(ListFindings()) == []

            await ask(console, "orders.amount")
            await console.press("*", "r")
            await console.sees("Queued 2 assets")
            wait_until(lambda: len(sandbox.traffic.downloads) == 2)
