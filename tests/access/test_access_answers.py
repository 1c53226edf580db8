"""`who`, `access`, `users` and the feed, as commands, on the screen, and to a viewer."""

import time
from types import SimpleNamespace

import msgspec
import pytest

from console.access.stored import AccessReader
from console.client.access import ListAccounts, ListHolders, ListOpenings
from console.client.insight import ListRevisions
from console.client.protocol import Caller
from console.client.reports import CHANGE_COLUMNS
from console.config.file import ConfigFile
from console.engine.handlers import load_handlers
from console.errors import InputError
from console.sandbox import Sandbox
from console.store.database import Store
from tests.support.access import access, sweep, who
from tests.support.engine import tabops_in
from tests.support.estate import connect, in_the_past
from tests.support.ui import console_on

PEOPLE = ("ana", "bodil", "cyrus", "[red]eve")
GROUP = "Sales [/b]"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Three people have just gained two workbooks by joining a group, and Cyrus one by a rule."""
    with Sandbox(sites=["", "hr"]) as sandbox, tabops_in(tmp_path_factory.mktemp("who")) as tabops:
        estate, rules = in_the_past(sandbox).estate, sandbox.permissions
        for days, name in enumerate(PEOPLE):
            estate.add_user(name, role="Explorer", last_login=int(time.time()) - days * 50 * 86400)
        estate.add_user("cyrus", last_login=0)
        estate.add_user("ana", site="hr", role="SiteAdministratorCreator")
        estate.add_namesake("bodil", "EMEA")
        estate.add_group(GROUP, [])
        estate.add_group("Guests", [], on_demand=True)
        for name in ("Budget", "Pipeline"):
            book = estate.add("workbook", name, project="Sales", owner="lee")
            rules.allow(book, "Read Filter", group=GROUP)
        estate.add("workbook", "Budget", project="Pay", site="hr", owner="lee")
        hidden = estate.add("workbook", "Hidden", project="Sales", owner="lee")
        rules.allow(hidden, "Read", group="Guests")
        rules.show_tabs(hidden, False)
        rules.allow(hidden, "Read", user="ana", view="Overview")
        source = estate.add("datasource", "Orders", project="Sales", owner="lee")
        connect(tabops, sandbox)
        sweep(tabops)
        for name in ("ana", "cyrus", "[red]eve"):
            estate.join(GROUP, name)
        rules.allow(source, "Connect", user="cyrus")
        sweep(tabops)
        yield SimpleNamespace(tabops=tabops, sandbox=sandbox)


def test_who_prints_json_csv_and_how_old_it_is(site):
    done = site.tabops.run("who", "pipeline")
    assert f"Group {GROUP} is allowed View on the workbook (step 8)." in done.stdout
    assert "5 people hold View" in done.stderr
    assert "prod: as read at 20" in done.stderr
    rows = site.tabops.json("who", "Sales/Budget", "--capability", "filter", "--all")
    assert [(row["user"], row["allowed"]) for row in rows[:3]] == [
        ("[red]eve", True),
        ("ana", True),
        ("bodil", False),
    ]
    assert all(row["why"] and row["as_of"] for row in rows)
    assert site.tabops.run("who", "Orders", "--csv").stdout.startswith("user,allowed,why,")


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (ListHolders(asset="Budget"), "fits 2.*prod/hr/Pay/Budget"),
        (ListHolders(asset="Nothing"), "No asset or project"),
        (ListHolders(asset="Hidden/Overveiw"), "It found: Dashboard, Overview"),
        (ListHolders(asset="Orders", capability="Web Edit"), "Choose from: Read .View., Connect"),
        (ListHolders(asset="Orders", at="2999-01-01"), "in the future"),
        (ListHolders(asset="Orders", at="some day"), "is not a time"),
        (ListHolders(asset="Orders", environment="test"), "no environment"),
        (ListOpenings(user="bodil"), r"2 people on prod are called 'bodil'.*EMEA\\bodil"),
        (ListAccounts(idle="90"), "needs a unit"),
    ],
)
def test_bad_input_says_what_to_do(site, call, words):
    with pytest.raises(InputError, match=words):
        site.tabops.call(call)


def test_ways_in_that_a_workbooks_rows_do_not_show_are_told(site):
    assert who(site.tabops, "Hidden")["ana"].allowed is False
    view, on_demand = site.tabops.call(ListHolders(asset="Hidden")).notes
    assert "Hidden/Overview has rules of its own, which may let in 1 more person" in view
    assert "on-demand" in on_demand


def test_access_covers_every_site_and_a_view_that_opens_alone(site):
    rows = site.tabops.json("access", " ANA ")
    assert [(row["site"], row["kind"], row["name"]) for row in rows] == [
        ("", "workbook", "Budget"),
        ("", "view", "Hidden/Overview"),
        ("", "workbook", "Pipeline"),
        ("hr", "workbook", "Budget"),
    ]
    assert rows[0]["capabilities"] == ["Read", "Filter"]
    second = site.tabops.call(ListOpenings(user="ana", offset=2, limit=2))
    assert ([row.site for row in second.rows], second.total) == (["", "hr"], 4)
    orders = access(site.tabops, "cyrus")[site.sandbox.estate.named("Orders").id]
    assert (orders.capabilities, orders.why[:11]) == (["Connect"], "Lacks View.")
    assert access(site.tabops, "emea\\bodil") == {}


def test_users_tells_licences_groups_what_they_own_and_who_is_idle(site):
    rows = {(row["site"], row["name"]): row for row in site.tabops.json("users", "prod")}
    assert (rows["", "ana"]["groups"], rows["", "lee"]["owns"]) == (["All Users", GROUP], 4)
    assert (rows["", "ana"]["licence"], rows["hr", "ana"]["licence"]) == ("Explorer", "Creator")
    idle = {row.name for row in site.tabops.call(ListAccounts(idle="90d")).rows if not row.site}
    assert idle & {*PEOPLE} - {"bodil"} == {"cyrus", "[red]eve"}
    assert rows["", "cyrus"]["last_login"] is None


def test_the_feed_tells_the_effect_in_the_released_columns(site):
    rows = site.tabops.json("changes")
    assert {tuple(row) for row in rows} == {CHANGE_COLUMNS}
    assert {(row["label"], row["after"]) for row in rows} == {
        ("3 people gained View on 2 workbooks", "[red]eve\nana\ncyrus"),
        ("3 people gained Filter on 2 workbooks", "[red]eve\nana\ncyrus"),
        ("1 person gained Connect on 1 data source", "cyrus"),
    }
    assert "gained Connect on 1 data source: Orders" in site.tabops.run("changes", "Orders").stdout


@pytest.mark.parametrize(
    "call",
    [
        ListHolders(asset="Pipeline", all=True),
        ListOpenings(user="cyrus"),
        ListAccounts(),
        ListRevisions(changes=True),
    ],
    ids=lambda call: type(call).__name__,
)
async def test_a_viewer_sees_counts_and_no_name(site, call):
    home, handle = site.tabops.home, load_handlers()[type(call)]
    async with Store.open(home.store) as store:
        engine = SimpleNamespace(
            store=store,
            access=AccessReader(store),
            config=ConfigFile(home.config_file),
            pushes=SimpleNamespace(context=None),
        )
        reply = await handle(engine, Caller(name="val", role="viewer"), call)
    text = msgspec.json.encode(reply).decode()
    assert reply.total
    assert not [name for name in (*PEOPLE, GROUP, "Guests") if name in text]
    if isinstance(call, ListHolders):
        counts = {(row.allowed, row.step): row.people for row in reply.rows}
        assert counts == {(True, 2): 1, (True, 4): 1, (True, 8): 3, (False, 10): 2}


async def test_the_screens_lead_from_an_asset_to_a_person_and_back(site):
    async with console_on(site.tabops) as console:
        await console.sees("Pipeline")
        console.app.open("who", asset="Pipeline")
        await console.sees("Who  Pipeline", "1 of 5", "[red]eve", "as read at")
        await console.press("f")
        await console.sees("Pipeline, all", "1 of 7")
        await console.press(*":capability", "enter", *"Connect", "enter")
        await console.sees("A workbook has no capability")
        assert "people hold" not in console.text
        await console.press(*":capability", "enter", *"Delete", "enter", "f")
        await console.sees("2 people hold Delete", "Owns the workbook")
        await console.press("escape", "U")
        await console.sees("Licences")
        await console.press("/", *"cyrus", "enter")
        await console.sees("1 of 1")
        await console.press("o")
        await console.sees("Access  cyrus", "1 of 3")
        await console.press("w")
        await console.sees("Who  Budget", f"Group {GROUP} is allowed View")
        await console.press(*":date", "enter", *"2020-01-01", "enter")
        await console.sees("No sweep had read")
