import json
from dataclasses import replace

import pytest

from console.sandbox import Design
from tests.support import markup as m
from tests.support.warehouse import ECONOMICS, REVIEW, add, estate_of


def fill(sandbox):
    add(sandbox, "datasource", "Order Economics", ECONOMICS)
    add(sandbox, "workbook", "Review", replace(REVIEW, published="OrderEconomics"))
    add(sandbox, "workbook", "Vague", Design(sql="SELECT * FROM sales.returns, sales.reasons"))
    source = m.source(relation=m.table("staff"), columns={"staff": ["name", "pay", "idle"]})
    board = "<dashboards><dashboard name='Board'><zone name='Pay'/></dashboard></dashboards>"
    sheets = [m.sheet("Pay", "pay"), m.sheet("Names", "name")]
    add(sandbox, "workbook", "@all `People`", m.workbook([source], sheets, board))
    add(sandbox, "workbook", "Broken", b"<workbook")


@pytest.fixture(scope="module")
def estate(tmp_path_factory):
    with estate_of(tmp_path_factory.mktemp("check"), fill) as (tabops, _):
        yield tabops


@pytest.fixture
def check(estate, tmp_path):
    def run(sql, *options, exit_code):
        path = tmp_path / "m.sql"
        path.write_bytes(sql if isinstance(sql, bytes) else sql.encode())
        return estate.run("check", path, *options, exit_code=exit_code)

    return run


def test_a_dropped_column_lists_what_uses_lists(estate, check):
    sql = "ALTER TABLE sales.orders DROP COLUMN note"
    rows = json.loads(check(f"{sql}; CALL more();", "--json", exit_code=3).stdout)
    keys = ("id", "kind", "name", "path", "certainty", "owner", "views")
    expected = estate.json("uses", "sales.orders.note")
    assert [[row[k] for k in keys] for row in rows] == [[row[k] for k in keys] for row in expected]
    assert {(row["name"], row["statement"]) for row in rows} == {
        ("Order Economics", sql),
        ("Review", sql),
    }


def test_a_replaced_view_breaks_only_the_sheets_of_the_column_that_it_loses(check):
    sql = "CREATE OR REPLACE VIEW public.staff AS SELECT name FROM people"
    text = check(sql.encode("utf-16"), exit_code=3).stdout
    assert "- `` @all `People` `` (workbook in " in text
    assert "  - uses: `sales.public.staff.pay > pay > Pay`, on dashboard `Board`\n" in text
    assert "Names" not in text


def test_what_may_read_a_column_stops_the_migration_too(check):
    rows = json.loads(check("ALTER TABLE returns DROP why", "--json", exit_code=3).stdout)
    assert {(row["name"], row["certainty"]) for row in rows} == {("Vague", "may use")}


def test_a_statement_that_was_not_read_is_named(check):
    done = check("SELECT 1;\nALTER TABLE staff DORP pay;", "--json", exit_code=1)
    assert json.loads(done.stdout) == []
    assert "m.sql:2` `ALTER TABLE staff DORP pay`: it was not understood" in done.stderr


def test_a_pass_says_that_the_estate_was_not_wholly_inspected(check):
    text = check("ALTER TABLE staff DROP idle; DROP TABLE other.staff", exit_code=0).stdout
    assert text.startswith("**Nothing was seen to break, but the estate was not wholly inspected.")
    assert "Of 5 assets: 1 failed" in text


def test_an_empty_file_is_pointed_out(check):
    assert "m.sql is empty." in check("", exit_code=0).stderr


def test_bad_input_is_no_pass(estate, check):
    assert "cannot be read" in estate.run("check", "missing.sql", exit_code=2).stderr
    assert "not a dialect" in check("", "--dialect", "cobol", exit_code=2).stderr
    assert "nowhere" in check("", "--env", "nowhere", exit_code=2).stderr
