"""The tree, the status table and the log, on one estate that the tests leave as they found it."""

import csv
import json
import re

import pytest

from console.client.estate import AssetFilter, ListAssets
from console.client.pulls import ListEnvironments, Reprocess
from tests.support.ui import LARGE, console_on
from tests.ui.estates import add_broken, pulled, wait_for_quiet

TOTAL = 162


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with pulled(tmp_path_factory.mktemp("main"), add_broken, assets=TOTAL - 2) as estate:
        yield estate


@pytest.fixture
def estate(shared):
    wait_for_quiet(shared.tabops)
    shared.sandbox.traffic.reset()
    return shared


def listed(estate, sort="name", **wanted):
    return estate.tabops.call(ListAssets(filter=AssetFilter(**wanted), sort=sort)).assets


def downloaded(estate):
    wait_for_quiet(estate.tabops)
    return set(estate.sandbox.traffic.downloads)


async def test_three_marked_rows_go_reprocessing_then_success(estate):
    async with console_on(estate.tabops) as console:
        await console.sees(f"1 of {TOTAL}", "PRODUCTION")
        with estate.sandbox.faults.gate("download"):
            await console.press("space", "j", "v", "j", "v", "r")
            await console.until(lambda: console.text.count("REPROCESSING") == 3)
        await console.sees_no("REPROCESSING")
        assert "marked" not in console.text
    assets = listed(estate)
    assert downloaded(estate) == {assets[index].id for index in (0, 2, 3)}


async def test_keys_typed_ahead_act_on_the_rows_that_earlier_keys_asked_for(estate):
    async with console_on(estate.tabops) as console:
        await console.press(*"/forecast", "enter", "G", "r")
        await console.sees("Queued 1 asset")
        assert downloaded(estate) == {listed(estate, text="forecast")[-1].id}

        await console.press("escape", "G", "y")
        assert console.app.clipboard == listed(estate)[-1].id
        await console.press("s", *":url", "enter")
        assert console.app.clipboard == listed(estate, "status")[0].url


async def test_marks_that_the_filter_hides_are_counted_and_asked_about(estate):
    async with console_on(estate.tabops) as console:
        await console.press("*", *"/legacy", "enter")
        await console.sees(f"{TOTAL} marked, {TOTAL - 1} hidden")
        await console.press("r")
        await console.sees(f"{TOTAL} assets again? This view hides {TOTAL - 1}")
        await console.press("enter", "n", "escape", "escape")
        await console.sees_no("marked")
    assert downloaded(estate) == set()


async def test_a_filter_that_finds_nothing_or_makes_no_sense_says_so(estate):
    async with console_on(estate.tabops) as console:
        await console.type("/zzz")
        await console.sees("Nothing matches. Press Esc")
        await console.press("enter", "r")
        await console.sees("There is no asset under the cursor.")
        await console.press("/", "ctrl+u", *"status:lost")
        await console.sees("lost", "failure")
        await console.press("ctrl+u", *"-ownr:ana")
        await console.sees("ownr: is not a filter key", "Did you mean owner:?", f"of {TOTAL}")
        await console.paste("x" * 1000)
        await console.sees("A filter can be 1,000 characters long at most")
        await console.press("escape")
        await console.sees(f"1 of {TOTAL}")
        assert "ownr" not in console.text


async def test_cursor_and_scroll_stay_on_their_row_while_others_come_and_go(estate):
    async with console_on(estate.tabops) as console:
        await console.press(".", ".", "j", "space", "k")
        table = console.screen.table
        asset, place = table.current, table.cursor
        y = next(y for y, text in enumerate(console.lines) if "│*" in text)
        # More than the table holds around the cursor, so that it has to ask where the row went.
        added = [estate.sandbox.estate.add("workbook", f"Aa {n}") for n in range(70)]
        for total in (TOTAL + 70, TOTAL):
            await console.press("p")
            await console.sees(f"{place + 1 + total - TOTAL} of {total}")
            assert table.current.key == asset.key
            assert f"*{asset.name[:20]}" in console.lines[y]
            wait_for_quiet(estate.tabops)
            while added:
                estate.sandbox.estate.delete(added.pop())


async def test_the_tree_narrows_the_table_and_reprocesses_a_project(estate):
    finance = listed(estate, project="Finance")
    async with console_on(estate.tabops) as console:
        await console.press("1", "j", "j", "j", "j", "l")
        await console.sees("prod / Default / Finance", f"1 of {len(finance)}", "EMEA")
        await console.press("r", "y")
        await console.sees(f"Queued {len(finance)} assets")
        assert downloaded(estate) == {asset.id for asset in finance}

        last = listed(estate)[-1]
        await console.press("M")
        console.app.jump_to(last.key)
        await console.sees(f"{TOTAL} of {TOTAL}")
        assert console.screen.focused.current.id == last.id


async def test_failures_are_grouped_and_retried(estate):
    failed = {asset.id for asset in listed(estate, failed=True)}
    async with console_on(estate.tabops) as console:
        await console.press("f")
        await console.sees("Failures", "1 of 2")
        await console.run("retry", "y")
        await console.sees("Queued 2 assets")
        assert downloaded(estate) == failed

        estate.sandbox.traffic.reset()
        await console.run("failures")
        await console.sees("corrupt file", "Legacy Churn")
        await console.press("r")
        await console.sees("Queued 2 assets")
        assert downloaded(estate) == failed
        await console.press("enter")
        await console.sees("Enter open", "1 of 2")


async def test_the_log_filters_and_holds_still_while_it_is_read(estate):
    async with console_on(estate.tabops, LARGE) as console:
        await console.press("3", "k")
        before = console.lines[-10:-2]
        estate.tabops.call(Reprocess(filter=AssetFilter(text="legacy"), wait=True))
        await console.sees("new, G shows them")
        assert console.lines[-10:-2] == before

        await console.press("G", "f", "f", *"/asset:legacy", "enter")
        await console.sees("error and above, following")
        shown = console.screen.log_pane.window.rows
        assert {(entry.level, entry.asset) for entry in shown} == {("error", "Legacy Churn")}
        await console.press("enter")
        await console.sees("Log line", "Message")


async def test_pause_resume_and_cancel(estate):
    def state():
        return estate.tabops.call(ListEnvironments())[0]

    async with console_on(estate.tabops) as console:
        await console.press("z")
        await console.sees("Paused prod", " paused ")
        await console.run("resume")
        await console.until(lambda: not state().paused)
        with estate.sandbox.faults.gate("workbooks") as gate:
            await console.run("pull-all")
            await gate.reached(1)
            await console.press("M")
            await console.sees("prod refresh:", "running")
            await console.run("cancel", "y")
            await console.sees("cancelled", "No pull is running")
    estate.tabops.pull()


async def test_export_writes_the_view_and_asks_before_it_overwrites(estate, tmp_path):
    async def export(path, *answer):
        await console.press("e")
        await console.paste(str(path))
        await console.press("enter", *answer)

    async with console_on(estate.tabops) as console:
        await export(tmp_path / "all.csv")
        await console.sees(f"Wrote {TOTAL} rows")
        with (tmp_path / "all.csv").open() as file:
            assert [row["id"] for row in csv.DictReader(file)] == [a.id for a in listed(estate)]

        (path := tmp_path / "failed.json").write_text("mine")
        await console.press("f")
        await export(path, "n")
        assert path.read_text() == "mine"
        await export(path, "y")
        await console.sees("Wrote 2 rows")
        assert {row["last_result"] for row in json.loads(path.read_text())} == {"FAILURE"}

        await export(tmp_path / "missing" / "a.csv")
        await console.sees("Cannot write")


async def test_a_viewer_sees_the_keys_and_is_told_why_they_do_nothing(estate):
    async with console_on(estate.tabops, steady=True, fields={"role": "viewer"}) as console:
        await console.sees("r reprocess")
        await console.press("r")
        await console.sees("This needs the operator role")
    assert downloaded(estate) == set()


async def test_theme_and_time_zone_are_remembered(estate, tmp_path):
    async with console_on(estate.tabops, XDG_STATE_HOME=tmp_path) as console:
        dark = console.app.export_screenshot()
        await console.run("theme", *":utc", "enter")
    async with console_on(estate.tabops, XDG_STATE_HOME=tmp_path) as console:
        assert console.app.export_screenshot().count("#fdfdc5") > dark.count("#fdfdc5")
        await console.run("utc")
        await console.sees("Times are local.")


async def test_any_size_of_window_works(estate):
    async with console_on(estate.tabops) as console:
        await console.press("E", "n", "tab", "tab", "tab", "q", "M")
        await console.sees("Sign in with")
        await console.press("escape", "escape")
        for key in *":failures", "enter", "M", "E", "n", "f1":
            await console.press(key)
        for size in (20, 5), (3, 2), LARGE:
            await console.pilot.resize_terminal(*size)
        await console.press(*["escape"] * 5, "G")
        for size in (20, 5), (3, 2), LARGE:
            await console.pilot.resize_terminal(*size)
        await console.sees("Details", listed(estate)[-1].name, listed(estate)[-20].name, "? help")
        await console.press("+")
        await console.sees("NOTE")
        await console.press("escape")
        await console.sees("Environments")


async def test_details_follow_the_cursor_on_a_wide_terminal_only(estate):
    last = listed(estate)[-1]
    async with console_on(estate.tabops) as console:
        await console.press("G")
        assert "Details" not in console.text
        assert last.kind in console.text and last.project[:10] in console.text
        await console.pilot.resize_terminal(*LARGE)
        await console.sees(f"Owner    {last.owner}", f"prod > {last.project}")
        await console.press(*"/legacy", "enter")
        await console.sees("The XML is damaged")


async def test_the_count_is_unknown_without_an_engine_and_a_restart_looks_like_no_fault(estate):
    async with console_on(estate.tabops) as console:
        await console.until(lambda: re.search(r"Today: \d", console.lines[0]))
        estate.tabops.stop()
        try:
            await console.sees("Today: unknown")
        finally:
            estate.tabops.start()
        await console.sees("was SUCCESS", "UNKNOWN since the restart")
        await console.until(lambda: re.search(r"Today: \d", console.lines[0]))
