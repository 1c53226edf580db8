"""Append, upsert, update, delete and the rolling window."""

from datetime import UTC, date, datetime, timedelta

import pytest

from console.errors import InputError
from console.push.sources import HyperColumn
from console.push.table.conditions import parse_where, window_start
from tests.support.pushing import STAFF, running_site

FACT = ("order_id", "order_date", "region", "amount")
COLUMNS = [HyperColumn("Sales Region"), HyperColumn("n", "INTEGER"), HyperColumn("day", "DATE")]


def test_a_null_key_matches_itself(site):
    table = site.table([*STAFF, ("user0", None)], key=("username", "region"))
    assert table.push([("user0", "")], mode="upsert").state == "unchanged"
    assert table.push([("user0", "")], mode="delete").state == "verified"
    assert table.holds(STAFF)


def test_duplicate_keys_are_never_forced_into_an_upsert(site):
    table = site.table(key=("username",))
    result = table.push([("user0", "NA"), ("user0", "APAC")], mode="upsert", force=True)
    assert result.state == "refused" and "user0" in result.message
    assert table.push([("user0", "NA")], mode="append").state == "refused"


def test_a_delete_that_matches_nothing_shows_near_matches(site):
    table = site.table([*STAFF, ("CORP\\ana", "NA")], key=("username",))
    by_key = table.push([("Ana@corp.example",)], header=("username",), mode="delete")
    by_condition = table.push(mode="delete", where=["username = USER3"])
    assert (by_key.state, by_key.preview.near_matches) == ("refused", ["CORP\\ana"])
    assert (by_condition.state, by_condition.preview.near_matches) == ("refused", ["user3"])
    assert not table.jobs()


def test_a_window_on_the_fact_table_is_one_batch(site):
    table = site.table(table="Extract.Fact")
    today = datetime.now(UTC).date()
    file = site.file([(101, today, "NA", 1.5), (102, today - timedelta(days=400), "NA", 2)], FACT)
    window = ("--window", "12mo", "--date-column", "order_date")
    result = site.tabops.json("push", table.name, "--from", file, *window, "--yes", "--force")
    assert (result["state"], result["added"], result["removed"]) == ("verified", 1, 8)
    assert site.sandbox.query(table.asset, 'SELECT order_id FROM "Extract"."Fact"') == [(101,)]
    assert len(table.jobs()) == 1 and table.holds(STAFF)


def test_a_fact_table_with_no_baseline_takes_its_types_from_the_tds(site):
    table = site.table(table="Extract.Fact", read_back_mb=0, key=("order_id",))
    result = table.push([(1, "2024-05-01", "NA", 7.25)], header=FACT, mode="upsert")
    assert (result.state, result.added, result.preview.baseline.kind) == (
        "unverified",
        None,
        "none",
    )
    table.push(mode="delete", where=["order_date < 2024-02-01", "amount >= 0"])
    query = 'SELECT order_id, amount FROM "Extract"."Fact"'
    assert site.sandbox.query(table.asset, query) == [(1, 7.25)]


def test_a_payload_over_the_limit_is_refused_before_upload(tmp_path):
    with running_site(tmp_path, payload_limit_mb=1) as site:
        rows = [(f"{number**7 % 10**30:x}", "NA") for number in range(70_000)]
        result = site.table().push(rows, force=True)
        assert (result.state, result.preview.guards[-1].name) == ("refused", "payload")
        assert not site.sandbox.traffic.requests["upload_start"]


@pytest.mark.parametrize(
    ("text", "operator", "value"),
    [
        ("sales region=NA", "eq", "NA"),
        ("[Sales Region] != 'O''Neil and co = 1'", "neq", "O'Neil and co = 1"),
        ("Sales Region has x", "has", "x"),
        ("Sales Region IS NULL", "is", None),
        ("n>=007", "gte", 7),
        ("day < 2026-01-31", "lt", "2026-01-31T00:00:00Z"),
    ],
)
def test_conditions_as_typed(text, operator, value):
    condition = parse_where(text, COLUMNS)[0].json
    assert (condition["op"], condition["const"]["v"]) == (operator, value)


@pytest.mark.parametrize(
    "text", ["n", "n = x", "x = 1", "day < 1/2/2026", "n has 1", "Sales Region = a or n = 1"]
)
def test_conditions_that_make_no_sense(text):
    with pytest.raises(InputError):
        parse_where(text, COLUMNS)


def test_a_window_counts_calendar_months():
    assert window_start("1mo", date(2026, 3, 31)) == date(2026, 2, 28)
    assert window_start("1y", date(2026, 1, 15)) == date(2025, 1, 15)
    assert window_start("2w", date(2026, 1, 15)) == date(2026, 1, 1)


def test_a_delete_that_would_spare_a_leaver_by_letter_case_is_refused(site):
    table = site.table([*STAFF, ("USER2", "NA")])
    leavers = {"header": ["username"], "key": ["username"]}
    previews = {
        '"user1"': table.preview([["user0"], ["User1"]], mode="delete", **leavers),
        '"user3"': table.preview([STAFF[0], ("User3", "APAC")], mode="delete"),
        '"USER2"': table.preview(mode="delete", where=["username = user2"]),
    }
    for name, preview in previews.items():
        assert [guard.name for guard in preview.guards] == ["no_match"]
        assert preview.guards[0].message.endswith(f"Near matches: {name}.")
    assert not table.preview([["user0"], ["user1@other.org"]], mode="delete", **leavers).guards


def test_status_stops_saying_that_revocations_wait_once_they_are_sent(site):
    table, rows = site.table(), [*STAFF[5:], ("newcomer", "NA")]
    table.push(rows)
    assert "revocations of 5 rows are waiting" in table.problem()
    assert "Nothing was granted" in table.push(rows, force=True, revocations_only=True).notes[0]
    assert "only revocations have been sent since" in table.problem()
