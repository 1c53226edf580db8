"""Snapshots of the screens that send nothing, on one story that no test changes."""

import re

import pytest

from console.client.holds import Revoke
from console.client.pushes import PushRequest, RunPush, SendOptions
from console.sandbox import Sandbox, showcase
from tests.support.engine import tabops_in
from tests.support.estate import pulled
from tests.support.pushing import STAFF, Site, Table
from tests.support.snapshots import named
from tests.support.ui import both_sizes, console_on
from tests.ui.push_story import HOSTILE, IDS, SHOWN_HOSTILE, add_table, preview, write


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    folder = tmp_path_factory.mktemp("story")
    with Sandbox() as sandbox, tabops_in(folder / "home") as tabops:
        site = Site(tabops, sandbox, folder)
        sales = Table(site, "entitlements", showcase.add_showcase(sandbox, 8))
        showcase.write_changed_entitlements(source := folder / "hr.csv")
        sandbox.estate.add_user("user1")
        odd = [*STAFF, (HOSTILE, HOSTILE)]
        sandbox.add_live_source("Budget", fact_rows=8, updated_at=1_700_000_000)
        pulled(tabops, sandbox, production=True)
        sales.configure(datasource=sales.asset.name, source=str(source))
        partners = add_table(site, "partners", odd, title="Partners [/b] [red]\x9b2J")
        tabops.pull()

        options = SendOptions(reason="daily feed from HR")
        tabops.call(RunPush(request=PushRequest(target="entitlements"), options=options))
        options = SendOptions(reason=f"left {HOSTILE}")
        tabops.call(Revoke(user="gus.berg", targets=["entitlements"], options=options))
        assert partners.push(STAFF[:3]).state == "refused"

        work = folder / "work"
        (work / "archive").mkdir(parents=True)
        served = sorted(sales.served())
        moved = [(user, "EMEA" if user == "hana.kim" else region) for user, region in served[:-2]]
        write(work / "entitlements.csv", [*moved, (HOSTILE, "NA"), ("gus.berg", "NA")])
        write(work / "half.csv", [*served[:24], ("olu.adeyemi", "APAC")])
        yield site


@pytest.fixture
def looking(story, size, monkeypatch):
    monkeypatch.chdir(story.folder / "work")
    text = {re.escape(str(story.folder)): "/srv/feeds"}
    return console_on(story.tabops, size, steady=True, fields=IDS, text=text, HOME=story.folder)


@pytest.fixture
def look(snapshot):
    async def compare(console, name, *phrases):
        await console.sees(*phrases)
        assert not {"\x1b", "\x9b"} & set(console.text)
        await console.matches(named(snapshot, name))

    return compare


@both_sizes
async def test_targets(looking, look):
    async with looking as console:
        await console.press("P")
        await look(console, "targets", ":holds lists them")
        await console.press("j")
        await look(console, "problem", "Problem", "Partners [/b] [red]\\x9b2J")
        await console.run("remove")
        await look(console, "remove", "Remove the target partners?")
        await console.press("n", "k", "c")
        await look(console, "change", "User column")
        await console.press("escape", "n", "G")
        await look(console, "candidates", "Refused")
        await console.press("g", "enter")
        await look(console, "new", "Name")


@both_sizes
async def test_preview(looking, look):
    async with looking as console:
        await console.press("P", "enter")
        await look(console, "source", "entitlements.csv; Tab takes it")
        await console.press("tab", "enter")
        await look(console, "preview", "left out by holds", SHOWN_HOSTILE)
        await console.run("rows")
        await look(console, "rows", "Rows gained and lost", "REGION")
        await console.press("escape", "[")
        await look(console, "workbooks", "My Region")
        await console.press("enter", *"reorg")
        await look(console, "reason", "reorg")
        await console.press("enter")
        await look(console, "confirmation", "Type prod to go ahead")
        await console.press("escape", "escape", "escape")
        await preview(console, "half.csv")
        await look(console, "refusal", "Revocations that are waiting")


@both_sizes
async def test_revocation(looking, look):
    async with looking as console:
        await console.press("P", "b", *"Hana.Kim")
        await look(console, "revoke", "Revoke a user")
        await console.press("enter")
        await look(console, "near-matches", "Near matches", '"hana.kim"')
        await console.press("enter")
        await look(console, "losses", "Loses")
        await console.press("escape", *":holds", "enter")
        await look(console, "holds", SHOWN_HOSTILE)
        await console.press("escape", "u")
        await look(console, "versions", "as found on the server")


@both_sizes
async def test_audit(looking, look):
    async with looking as console:
        await console.run("audit", "j")
        await look(console, "audit", "Push 2", SHOWN_HOSTILE)
        await console.press("k", "enter")
        await look(console, "record", "What it would have changed", "user3")
        await console.press("escape", *":saw", "enter", *"hana.kim", "enter")
        await look(console, "access", "username = hana.kim")
