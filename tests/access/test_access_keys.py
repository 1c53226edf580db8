"""`access` joins what a person can open with the keys that a row filter leaves them."""

from datetime import UTC, datetime

from console.client.pulls import StartPull
from console.sandbox.designs import Design
from tests.support.access import access, sweep
from tests.support.engine import wait_until
from tests.support.pushing import STAFF, shared_site, site

__all__ = ["shared_site", "site"]


def test_keys_come_from_what_was_pushed_and_are_otherwise_unknown(site):
    estate, rules, table = site.sandbox.estate, site.sandbox.permissions, site.table()
    source = table.asset
    book = estate.add("workbook", "Dashboard", Design(published=source.content_url))
    copy = estate.add("workbook", "Copy", Design(published=source.content_url, extract=True))
    plain = estate.add("workbook", "Plain")
    own = estate.add("workbook", "Own filter", Design(security="source"))
    broken = estate.add("workbook", "Broken", b"not a workbook")
    estate.add_group("Readers", ["user1", "user2", "newcomer"])
    for asset in (source, book, copy, plain, own, broken):
        rules.allow(asset, "Read", group="Readers")
    rules.allow(source, "Connect", user="user2")
    sweep(site.tabops)

    rows = access(site.tabops, "user1")
    assert rows[book.id].keys is None
    assert "No push has put its entitlements on record" in rows[book.id].rows
    assert (rows[plain.id].keys, rows[plain.id].rows) == (None, None)
    assert "a user filter of its own" in rows[own.id].rows
    assert "has not been inspected" in rows[broken.id].rows
    assert f"Lacks Connect on {source.name}" in rows[book.id].why
    assert "Connect" not in access(site.tabops, "user2")[book.id].why

    table.push([*STAFF, ("user1", "APAC")])
    rows = access(site.tabops, "user1")
    assert rows[book.id].keys == rows[source.id].keys == ["APAC", "NA"]
    assert rows[book.id].rows.startswith(f"Filtered by {source.name}: 2 keys as of 20")
    assert (rows[copy.id].keys, rows[copy.id].rows[:28]) == (None, "Unknown: it shows an extract")
    assert access(site.tabops, "newcomer")[book.id].keys == []
    assert access(site.tabops, "user1", at=datetime.now(UTC).isoformat())[book.id].keys is None


def test_a_push_goes_through_while_a_sweep_hangs(site):
    table = site.table()
    with site.sandbox.faults.gate("group_users") as gate:
        site.tabops.call(StartPull(sweep=True))
        wait_until(lambda: gate.arrivals, "the sweep")
        table.push(rows := [*STAFF, ("user1", "APAC")])
        assert table.holds(rows)
