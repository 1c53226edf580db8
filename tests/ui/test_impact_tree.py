"""Impact as a tree: from a column to dashboards, within a scope, filtered, and by owner."""

import json
from dataclasses import replace

import pytest
from textual._styles_cache import StylesCache

from console.client.pulls import StartPull
from console.sandbox import Design
from console.sandbox.showcase_lineage import FLOW_COLUMN, add_flow_and_virtual_connection
from tests.support.estate import assets
from tests.support.ui import LARGE, console_on
from tests.support.warehouse import ECONOMICS, REVIEW, add, estate_of

# More than one page of the tree.
READERS = 110


def fill(sandbox):
    add_flow_and_virtual_connection(sandbox)
    source = add(sandbox, "datasource", "Order Economics", ECONOMICS, project="Certified")
    review = replace(REVIEW, published=source.content_url)
    add(sandbox, "workbook", "Revenue Review", review, owner="ben.okafor")
    add(
        sandbox,
        "workbook",
        "Outdated",
        replace(review, columns=review.columns | {"tax": "real"}, sheets={"Tax": ("tax",)}),
    )
    add(
        sandbox,
        "workbook",
        "Payroll",
        Design(sql="SELECT price AS amount, cost, region FROM sales.orders"),
        site="hr",
    )
    for number in range(READERS):
        add(sandbox, "workbook", f"Stock {number:03}", Design(table="stock"))


@pytest.fixture(scope="module")
def estate(tmp_path_factory):
    with estate_of(tmp_path_factory.mktemp("tree"), fill, sites=["", "hr"]) as (tabops, _):
        tabops.call(StartPull(sweep=True, wait=True))
        yield tabops


def tree(console):
    """The lines of the left pane, without the columns after the name."""
    rows = [line[2:].split("│ │ ┌")[0] for line in console.lines if line.startswith("│")]
    return [row.strip("│█ ├└─+-").split("  ")[0] for row in rows[1:] if row.strip("│█ ")]


async def test_a_small_answer_runs_through_a_flow_and_a_source_to_the_dashboard(estate):
    async with console_on(estate) as console:
        await console.press("I", *FLOW_COLUMN, "enter")
        await console.sees("3 assets", "dashboard Dashboard")
        wanted = ["Prepare Returns", "Clean Returns", "Cost of Returns"]
        wanted += ["sheet Refunds by Reason (shelf)", "dashboard Dashboard"]
        assert [row for row in tree(console) if row in wanted] == wanted
        await console.press("G", "h")
        await console.sees_no("Refunds by Reason")
        await console.press("h", "enter")
        await console.sees("Properties  Clean Returns")


async def test_a_long_answer_is_paged_and_an_asset_opens_in_place(estate):
    async with console_on(estate, LARGE) as console:
        await console.press("I", *"stock.cost", "enter")
        await console.sees(f"{READERS} assets, line 1 of {READERS}", "└─ Margin")
        await console.press("l")
        await console.sees(f"1 of {READERS + 3}", "cost > Margin")
        await console.press("G", "l")
        await console.sees(f"{READERS + 3} of {READERS + 6}", f"└─- Stock {READERS - 1}")
        await console.press("G", "r")
        await console.sees("Queued 1 asset")


async def test_it_follows_the_scope_of_the_tree_and_says_what_that_leaves_out(estate):
    async with console_on(estate) as console:
        await console.press("1")
        while console.app.scope.site != "hr":
            await console.press("j")
        await console.press("I", *"orders.price", "enter")
        await console.sees("Payroll", "more left out by the scope", "Only in prod / ")
        assert "Revenue Review" not in console.text
        await console.press("i", *FLOW_COLUMN, "enter")
        await console.sees("only: Nothing was seen to use it", "3 more left out")
        await console.press("f")
        await console.sees("Cost of Returns")
        assert "Only in" not in console.text


async def test_the_filter_carries_to_the_owners_whose_addresses_are_copied(estate, tmp_path):
    async with console_on(estate) as console:
        await console.press("I", *"orders.price", "enter", "/", *"kind:workbook revenue", "enter")
        await console.sees("1 asset,", "Order Economics", "left out by the filter")
        await console.run("group")
        await console.sees("ben.okafor@example.com", "1 of 1")
        await console.press("escape")
        await console.sees("ana.silva@example.com")
        await console.press("y")
        assert console.app.clipboard == "ana.silva@example.com; ben.okafor@example.com"
        await console.press("e", "ctrl+u", *str(tmp_path / "owners.json"), "enter")
        await console.sees("Wrote 2 rows")
        await console.press("G", "enter")
        await console.sees('/owner:"ben.okafor"', "1 asset,")
    exported = json.loads((tmp_path / "owners.json").read_text())
    assert exported == estate.json("uses", "orders.price", "--by-owner")


async def test_properties_says_what_is_inherited_or_broken_and_leads_to_the_source(estate):
    (book,) = [each for each in assets(estate).values() if each.name == "Outdated"]
    async with console_on(estate) as console:
        console.app.open("properties", asset=book)
        await console.sees("Broken", "tax", "inherited from Order Economics")
        await console.press("enter")
        await console.sees("Read by")
        assert console.screen.subject == "Order Economics"


async def test_closed_screens_are_let_go(estate):
    async with console_on(estate, LARGE) as console:
        held = []
        for _ in range(6):
            await console.press("I", *"stock.cost", "enter")
            await console.sees(f"{READERS} assets")
            held.append(StylesCache.get_inner_outer.cache_info().currsize)
            await console.press("escape")
        assert held[-1] < 2 * held[1], held


async def test_the_details_are_read_when_the_terminal_grows_to_show_them(estate):
    async with console_on(estate) as console:
        await console.press("I", *FLOW_COLUMN, "enter")
        await console.sees("dashboard Dashboard")
        await console.settle()
        await console.pilot.resize_terminal(*LARGE)
        await console.sees("Feeds")
