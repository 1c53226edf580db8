"""The demo's estate on every screen that no other test draws, and the ways between the screens."""

import re
import time
from datetime import UTC, datetime
from functools import partial
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from console.cli.demo.stage import Options, push_last_night, stage, start_engine
from console.client.pulls import StartPull
from console.client.pushes import PushRequest, RunPush, SendOptions
from console.client.tables import TABLES
from console.client.targets import ListTargets
from console.client.today import CountToday, ListToday
from console.config.file import ConfigFile
from console.sandbox.estate import Estate
from console.ui.kit.keys import BoundKey
from console.ui.kit.screen import BaseScreen
from console.ui.registry import PLACES, VISITS
from console.ui.screens.palette import find
from tests.support.engine import tabops_in, wait_until
from tests.support.needs import ROOT
from tests.support.pushing import LONG_AGO, STAFF, as_csv
from tests.support.snapshots import named
from tests.support.ui import LARGE, SMALL, both_sizes, console_on, ui_classes
from tests.ui.estates import wait_for_quiet
from tests.ui.push_story import IDS

# The classes that are only built on, and never shown.
BASES = {
    *("BaseScreen", "Page", "Dialog", "PullPage", "PushingPage"),
    *("SettingsForm", "AssetsForm", "WriteForm"),
}


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """Its sandboxes date their past from one moment, so that every age is the same in each run."""
    options, now = Options(assets=0, latency=0, fact_rows=8), int(time.time())
    with (
        tabops_in(tmp_path_factory.mktemp("demo")) as tabops,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setattr(Estate, "now", lambda estate: now)
        with stage(tabops.home, options, "1h") as sandboxes:
            sandboxes["production"].add_live_source(
                "Partner Sales", fact_rows=8, entitlements=STAFF, updated_at=LONG_AGO
            )
            patch.undo()
            # Two environments would be stored, and then listed, in whichever order they answered.
            ConfigFile(tabops.home.config_file).remove("environments", "staging")
            client = start_engine(tabops.home)
            wait_for_quiet(tabops)
            tabops.call(StartPull(wait=True, sweep=True))
            push_last_night(tabops.home, client)
            ask_for_approval(tabops)
            tabops.call(StartPull(wait=True, sweep=True))
            # The engine's own check of the new target is the last item to appear.
            wait_until(lambda: any("as of" in item.text for item in tabops.call(ListToday()).rows))
            yield SimpleNamespace(tabops=tabops, staged_at=datetime.fromtimestamp(now, UTC))
            tabops.stop()


def ask_for_approval(tabops):
    stores = ConfigFile(tabops.home.config_file).settings.targets["stores"]
    (file := tabops.home.data / "partners.csv").write_text(as_csv([*STAFF, ("ana.silva", "NA")]))
    partners = replace(stores, datasource="Partner Sales", source=str(file), require_approval=True)
    tabops.configure("targets", "partners", partners)
    wait_until(lambda: "partners" in [target.name for target in tabops.call(ListTargets())])
    options = SendOptions(reason="a new partner")
    tabops.call(RunPush(request=PushRequest(target="partners"), options=options))


@pytest.fixture
def opening(demo, monkeypatch):
    home = demo.tabops.home.data
    (home / "work").mkdir(exist_ok=True)
    monkeypatch.chdir(home / "work")
    text = {re.escape(str(home)): "/srv/tabops", r"\b\d{4}-\d\d-\d\d\b(?!T)": "2026-01-31"}
    steady = {"fields": IDS, "text": text, "staged_at": demo.staged_at, "HOME": home}
    return partial(console_on, demo.tabops, steady=True, **steady)


def keys(typed):
    """`<enter>` is that key, and anything else is typed as it stands."""
    parts = re.findall(r"<(\w+)>|(.)", typed)
    return [name or ("space" if character == " " else character) for name, character in parts]


# Each step is the name of a snapshot, the keys that lead on to it, and what it then shows.
TOURS = {
    "estate": [
        ("today", "T", "stores"),
        ("snooze", "z", "Snooze stores"),
        ("impact", "<escape>Ireturns.restocking_fee<enter>", "Cost of Returns"),
        ("broken", ":broken<enter>", "Margin Watch"),
        ("connections", ":connections<enter>/supply<enter>", "Depot Stock"),
        ("revisions", "A/price book<enter>:revisions<enter>", "current"),
        ("refreshes", "R", "Card Payments"),
        ("causes", ":causes<enter>", "deadlock"),
        ("stale", ":stale<enter>", "Office Move Plan"),
        ("set-aside", ":set-aside<enter>", "Set aside"),
        ("rehearsal", "E:rehearse<enter>", "Press n to run one"),
    ],
    "people": [
        ("users", "U", "ana.silva"),
        ("access", "o", "Capabilities"),
        ("ask", "<escape>:who<enter>Executive Revenue Review", "Who can see this?"),
        ("who", "<enter>", "people hold View"),
        ("offboard", "U/dev.patel<enter>bana.silva", "Offboard a user"),
        ("steps", "<enter>", "previewed"),
    ],
    "writes": [
        ("writes", "W", "refused"),
        ("chown", ":broken<enter>:chown<enter>", "New owner"),
        ("move", "<escape>:move<enter>", "To project"),
        ("repoint", "<escape>:connections<enter>/supply<enter>cdb2.example.com", "To host"),
        ("skipped", "<enter>", "Type :password"),
        ("password", ":password<enter>secret", "stored nowhere"),
    ],
    "push": [
        ("approvals", ":approvals<enter>", "a new partner"),
        ("approval", "<enter>", "nothing is sent yet"),
        ("pause", "Pgz", "Pause entitlements"),
        ("verify", "<escape>:verify<enter>", "Outcome"),
        ("rows", "<escape>w", "USERNAME"),
        ("tables", "<escape>:tables<enter>", "Entitlement"),
        ("table-form", "nExtract.Sales<enter>", "File"),
    ],
}


@both_sizes
@pytest.mark.parametrize("tour", TOURS)
async def test_screens(opening, snapshot, tour, size):
    async with opening(size) as console:
        for name, typed, shown in TOURS[tour]:
            await console.press(*keys(typed))
            await console.sees(shown)
            await console.matches(named(snapshot, name))


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("T", "stores"),
        ("Ishipments.amount<enter>", "Depot Morning Report"),
        ("Pg<enter><enter>", "Baseline"),
    ],
    ids=["today", "impact", "preview"],
)
async def test_readme(opening, snapshot, typed, shown):
    async with opening((128, 24)) as console:
        await console.press(*keys(typed))
        await console.sees(shown)
        await console.matches(snapshot)


def test_every_screen_has_a_snapshot_at_both_sizes():
    drawn = {
        mark
        for picture in (ROOT / "snapshots").glob("*/*.svg")
        for mark in re.findall(r"<!-- (.+ \d+x\d+) -->$", picture.read_text())
    }
    screens = {kind.__name__ for kind in ui_classes() if issubclass(kind, BaseScreen)} - BASES
    for size in ("80x24", "160x45"):
        marks = [mark.removesuffix(size).split(maxsplit=1) for mark in drawn if size in mark]
        assert screens - {mark[0] for mark in marks} == set(), size
        tables = {mark[1].strip() for mark in marks if mark[1:]}
        assert {spec.title for spec in TABLES.values()} - tables == set(), size


async def test_a_row_leads_to_what_it_names_and_escape_retraces_the_way(opening):
    way = [
        ("/depot stock<enter>w", "Who", "Depot Stock"),
        ("/dev.patel<enter>o", "Access", "dev.patel"),
        ("/depot shipments<enter>a", "Properties", "Depot Shipments"),
    ]
    async with opening(LARGE) as console:
        titles = ["Assets"]
        for typed, title, subject in way:
            await console.press(*keys(typed))
            titles.append(title)
            await console.sees(f"{' > '.join(titles)}  {subject}")
        while titles.pop() and titles:
            await console.press("escape")
            assert console.screen.title == titles[-1]
            # The filter is still there, and is the next thing that Escape clears.
            assert console.screen.table.view.text
            await console.press("escape")

        await console.run("connections", *keys("/depot stock<enter>d"))
        await console.sees("host supply-db-old.example.com", "1 of 2", "Depot Shipments")
        await console.press("a", "]")
        await console.sees("account_manager")
        await console.press("i")
        await console.sees("Properties > Impact", "Depot Morning Report")
        await console.press(*keys("W/stores<enter>t"))
        await console.sees("Writes > Push  stores")


async def test_the_bar_shows_the_main_places_and_the_count_on_each_of_them(demo, opening):
    count = demo.tabops.call(CountToday()).open
    async with opening(SMALL) as console:
        for place in PLACES:
            await console.press("A", place.keys)
            header, bar = console.lines[:2]
            assert f"Today: {count}" in header
            assert console.screen.opened_as == place.label and console.screen.title in header
            assert "T Today  I Impact  C Changes  R Refreshes  U Users  P Push  : more" in bar
            await console.press("escape")


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("leaver", "offboard"),
        ("someone leaves", "offboard"),
        ("a feed is refused", "push"),
        ("a column is about to be dropped", "impact"),
        ("a dashboard is broken", "broken"),
        ("move database", "repoint"),
        ("a database moves", "repoint"),
        ("who can see this?", "who"),
        ("Push", "push"),
    ],
)
def test_the_palette_knows_an_admins_words(typed, expected):
    offered = sorted((BoundKey(None, key) for key in VISITS), key=lambda b: bool(b.key.keys))
    assert find(offered, typed)[0].key.label == expected
