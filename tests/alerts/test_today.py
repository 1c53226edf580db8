"""What Today lists, on a real engine."""

import csv
import io

import pytest

from console.client.holds import Verify
from console.client.pulls import StartPull
from console.client.targets import PauseTargets, ResumeTargets
from console.client.today import CountToday, ListToday, ListTodayGaps, ListTodayMarks, MarkToday
from console.client.writes import PreviewChown, SendWrite
from console.errors import InputError
from console.sandbox.designs import Design
from tests.support.engine import wait_until
from tests.support.estate import connect, idle, in_the_past, pulled, query
from tests.support.pushing import STAFF
from tests.support.refreshing import added, nightly
from tests.support.warehouse import add
from tests.support.writing import owned, person, send


def today(tabops, **asked):
    return tabops.call(ListToday(**asked)).rows


def of(tabops, name, **asked):
    return [item for item in today(tabops, **asked) if item.name == name]


def words(tabops, **asked):
    page = tabops.call(ListToday(**asked))
    return " ".join([*page.remarks, *page.notes])


def sweep(tabops):
    tabops.call(StartPull(wait=True, sweep=True))
    idle(tabops)


def reader(sandbox, name, source):
    return sandbox.estate.add("workbook", name, Design(published=source.content_url))


def test_all_is_well_only_once_everything_has_been_read(engine, sandbox):
    assert "so far. Not all is known (1 gap). No environment" in words(engine)
    nightly(sandbox, added(sandbox, "datasource", "Orders"))
    with sandbox.faults.gate("jobs") as gate:
        connect(engine, sandbox)
        gate.wait()
        assert "No sweep has read the refreshes of prod yet." in engine.call(ListTodayGaps())
        assert not engine.call(CountToday()).is_complete
    idle(engine)

    done = engine.run("today")
    assert (done.stdout, done.stderr) == ("All is well: nothing needs you.\n", "")
    assert engine.json("today") == []
    assert engine.call(CountToday()).is_complete


def test_the_troubles_of_an_estate_come_worst_first_and_clear(engine, sandbox):
    estate = in_the_past(sandbox).estate
    sandbox.accounts.tokens[sandbox.token_name].days_left = 5
    orders = added(sandbox, "datasource", "Orders")
    added(sandbox, "workbook", "Board Pack", on=orders, views=9)
    nightly(sandbox, orders, bad=2)
    survey = estate.add("datasource", "Survey")
    results = reader(sandbox, "Results\x9b2J", survey)
    secured = estate.add("workbook", "Secured", Design(security="source"))
    pulled(engine, sandbox)
    estate.delete(survey)
    estate.edit(secured, Design())
    engine.pull()

    items = engine.json("today")
    assert [(each["severity"], each["what"], each["name"]) for each in items] == [
        ("critical", "finding", "Secured"),
        ("error", "refresh", "Orders"),
        ("error", "broken", results.name),
        ("warning", "token", "prod"),
    ]
    assert "2 times in a row" in items[1]["text"]
    assert "Board Pack" in items[1]["text"]
    assert items[2]["asset"] == results.id
    assert "\x9b" not in engine.run("today").stdout
    rows = csv.DictReader(io.StringIO(engine.run("today", "--csv").stdout))
    assert [row["id"] for row in rows] == [each["id"] for each in items]

    assert len(today(engine, since="yesterday")) == 4
    assert today(engine, since="2999-01-01") == []
    assert "4 older items are still open" in words(engine, since="2999-01-01")

    estate.restore(survey)
    estate.edit(secured, Design(security="source"))
    sandbox.refreshes.fail(orders, None)
    sandbox.refreshes.run(orders)
    sweep(engine)
    assert [item.what for item in today(engine)] == ["token"]

    query(engine, "UPDATE sweeps SET ended_at = ended_at - 86400 WHERE name = 'refreshes'")
    assert "No sweep of refreshes has ended for 24h" in today(engine)[-1].text


def test_a_mass_problem_is_one_item_which_comes_back_when_it_grows(engine, sandbox):
    estate = in_the_past(sandbox).estate
    source = estate.add("datasource", "Ledger")
    books = [reader(sandbox, f"Book {number}", source) for number in range(8)]
    pulled(engine, sandbox)
    estate.delete(source)
    engine.pull()
    [group] = today(engine)
    assert (group.name, group.count) == ("8 assets", 8)

    engine.run("today", "--acknowledge", group.id)
    assert today(engine) == []
    assert "1 item is acknowledged or snoozed" in words(engine)
    assert "All is well" not in words(engine)

    for book in books[1:]:
        estate.delete(book)
    engine.pull()
    assert [(item.id, item.count) for item in today(engine, hidden=True)] == [(group.id, 1)]

    reader(sandbox, "Latecomer", source)
    engine.pull()
    assert [(item.id, item.count) for item in today(engine)] == [(group.id, 2)]


def test_a_refused_sweep_a_failing_pull_and_bad_settings_are_items(engine, sandbox):
    sandbox.faults.inject("site_views", 403004, times=None)
    pulled(engine, sandbox)
    [item] = today(engine)
    assert (item.what, item.severity) == ("sweep", "warning")
    assert "refused the sweep of usage" in item.text

    sandbox.faults.inject("workbooks", 403004, times=None)
    engine.run("pull", "--wait", exit_code=None)
    assert [each.what for each in today(engine)] == ["pull", "sweep"]

    file = engine.home.config_file
    good = file.read_text()
    file.write_text(good.replace("url =", "uri ="))
    try:
        assert [each.what for each in today(engine)] == ["config", "pull", "sweep"]
    finally:
        file.write_text(good)


def test_a_corrupt_workbook_is_an_item_unless_it_is_set_aside(engine, sandbox):
    add(sandbox, "workbook", "Cut Short", b"<workbook")
    connect(engine, sandbox)
    idle(engine)

    def failing():
        return [item for item in today(engine) if "Cut Short" in item.text]

    wait_until(failing)
    engine.run("set-aside", "Cut Short", "--reason", "corrupt")
    assert not failing()
    engine.run("set-aside", "Cut Short", "--undo")
    assert failing()


def test_a_refused_feed_is_hidden_on_record_and_comes_back_when_it_recurs(site):
    table, tabops = site.table(), site.tabops
    assert table.push(STAFF[:2]).state == "refused"
    [item] = of(tabops, table.name)
    assert (item.severity, item.what, item.target) == ("critical", "target", table.name)
    assert "user" not in item.text

    tabops.call(MarkToday(ids=[item.id], state="acknowledged"))
    table.push(STAFF[:2])
    assert of(tabops, table.name) == []
    [mark] = tabops.call(ListTodayMarks())
    assert (mark.id, mark.state) == (item.id, "acknowledged")
    assert mark.marked_by and mark.marked_at

    table.push(STAFF)
    assert of(tabops, table.name, hidden=True) == []
    table.push(STAFF[:2])
    assert [each.id for each in of(tabops, table.name)] == [item.id]

    [snoozed] = tabops.call(MarkToday(ids=[item.id], state="snoozed", duration="1s"))
    assert snoozed.snoozed_until
    wait_until(lambda: of(tabops, table.name), "the snooze to end")
    for call in (
        MarkToday(ids=["nothing"], state="acknowledged"),
        MarkToday(ids=[item.id], state="snoozed", duration="4"),
        MarkToday(ids=[item.id], state="snoozed", duration="9" * 400 + "d"),
    ):
        with pytest.raises(InputError):
            tabops.call(call)


def test_drift_a_pause_and_an_approval_are_each_one_item(site):
    table, tabops = site.table(), site.tabops
    table.push([*STAFF, ("joiner", "NA")])
    table.write_outside("INSERT INTO {} VALUES ('intruder', 'NA')")
    tabops.call(Verify(targets=[table.name]))
    tabops.call(PauseTargets(names=[table.name], reason="ask intruder"))
    drift, pause = of(tabops, table.name)
    assert (drift.severity, pause.severity) == ("critical", "warning")
    assert "intruder" not in drift.text + pause.text
    tabops.call(ResumeTargets(names=[table.name]))
    assert of(tabops, table.name) == [drift]

    guarded = site.table(require_approval=True)
    asked = guarded.push([*STAFF, ("joiner", "NA")])
    [item] = of(tabops, guarded.name)
    assert (item.what, item.write) == ("approval", asked.push)


def test_a_partial_write_stays_until_its_own_steps_are_made_up_for(site):
    old, new, other = (person(site.sandbox) for _ in range(3))
    books = [owned(site.sandbox, old) for _ in range(4)]
    site.tabops.pull()

    def chown(*chosen):
        return PreviewChown(assets=[book.id for book in chosen], to=new.name)

    def writes():
        return [item for item in today(site.tabops) if item.what == "write"]

    preview = site.tabops.call(chown(*books[:2]))
    site.sandbox.estate.change_owner(books[1], other)
    report = site.tabops.call(SendWrite(preview=preview.id))
    send(site.tabops, chown(*books[2:]))
    [item] = writes()
    assert item.write == report.number
    assert new.name not in item.name + item.text
    send(site.tabops, chown(books[1]))
    assert writes() == []


def test_an_overdue_target_and_an_unfinished_revocation_name_nobody(site):
    table, tabops = site.table(max_age="1h"), site.tabops
    [item] = of(tabops, table.name)
    assert (item.severity, "never been pushed" in item.text) == ("error", True)

    site.sandbox.faults.inject("*", 500000, times=None)
    assert table.revoke("user3").exit_code == 1
    items = today(tabops)
    assert (items[0].severity, items[0].what) == ("critical", "revocation")
    assert [each.severity for each in of(tabops, table.name)] == ["critical"]
    assert "user3" not in str(items)
