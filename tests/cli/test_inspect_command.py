import csv
import io

import pytest

from tests.support import markup as m

RULE = m.calculation("mine", "[owner] = USERNAME()", "=Mine\x9b")
QUERY = m.query("orders", "SELECT amount, owner, region FROM public.orders WHERE id >> 0")


@pytest.fixture
def workbook(tmp_path):
    path = tmp_path / "Sales [final].twbx"
    source = m.source(RULE, m.keep("mine"), relation=QUERY, columns={"orders": ["amount", "owner"]})
    path.write_bytes(m.packaged({"a.twb": m.workbook([source], [m.sheet("Revenue", "amount")])}))
    return path


def test_json_reports_every_file_and_a_bad_one_sets_the_exit_code(tabops, workbook, tmp_path):
    bad, good = tabops.json("inspect", tmp_path / "gone.twb", workbook, exit_code=2)
    assert "no such file" in bad["error"] and bad.keys() == good.keys()
    assert (good["file"], good["kind"], good["error"]) == (str(workbook), "workbook", None)
    assert [sheet["name"] for sheet in good["worksheets"]] == ["Revenue"]
    (source,) = good["datasources"]
    assert [(table["schema"], table["name"]) for table in source["tables"]] == [
        ("public", "orders")
    ]
    assert source["custom_sql"][0]["sql"].endswith("id > 0")
    assert [field["formula"] for field in source["fields"]] == [None, None, "[owner] = USERNAME()"]
    assert {(each["table"], each["column"]): each["ways"] for each in good["used_columns"]} == {
        ("orders", "amount"): ["shelf"],
        ("orders", "id"): ["filter"],
        ("orders", "owner"): ["security", "calculation"],
        ("orders", "region"): ["listed"],
    }
    assert [rule["state"] for rule in good["security"]] == ["enforced"]
    assert not tabops.home.socket.exists()


def test_text_is_readable_and_carries_no_control_codes(tabops, workbook):
    text = tabops.run("inspect", workbook, "--fields").stdout
    assert "sales.public.orders.amount  (shelf)" in text
    assert "=Mine\\x9b: enforced on the data source" in text
    assert "[owner] = USERNAME()" in text


def test_a_lone_source_offers_all_its_columns_as_csv(tabops, tmp_path):
    (tmp_path / "a.tds").write_text(m.source(columns={"orders": ["=1+1"]}))
    (row,) = csv.DictReader(io.StringIO(tabops.run("inspect", tmp_path / "a.tds", "--csv").stdout))
    assert (row["column"], row["ways"], row["usage"]) == ("'=1+1", "offered", "unknown")
