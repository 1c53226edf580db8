"""Pushes to a server that answers as Tableau's own documents describe."""

import pytest
from tableauhyperapi import escape_name

from console.client.pushes import PushRequest, RunPush, SendOptions
from console.sandbox.livemodel import around_hyper_file
from tests.support.pushing import LONG_AGO, STAFF

WIDE = "123456789012345678901234567890.12"


def served_with(site, columns, file_format):
    host = site.sandbox.hyper
    path = host.new_path()
    with host.connect(None) as connection:
        name = escape_name(str(path))
        connection.execute_command(f"CREATE DATABASE {name} WITH VERSION {file_format}")
    with host.connect(path) as connection:
        connection.execute_command(f"CREATE TABLE limits (login TEXT, {columns})")
    content = around_hyper_file(host, path)
    return site.sandbox.estate.add("datasource", path.stem, content, updated_at=LONG_AGO)


def push(site, asset, rows=None, where=(), rollback=False, **settings):
    upload = rows and site.tabops.client.upload_file(site.file(rows, ("login", "most"))).id
    settings |= {"environment": "prod", "datasource": asset.id}
    request = PushRequest(settings=settings, upload=upload, where=list(where), rollback=rollback)
    return site.tabops.call(RunPush(request=request, options=SendOptions(force=True)))


def values(site, asset):
    query = "SELECT CAST(most AS TEXT) FROM limits ORDER BY login"
    return [value for (value,) in site.sandbox.query(asset, query)]


@pytest.mark.parametrize(
    ("kind", "file_format", "value"), [("REAL", 4, "0.1"), ("NUMERIC(38,2)", 3, WIDE)]
)
def test_types_of_later_file_formats_are_pushed_and_rolled_back(site, kind, file_format, value):
    asset = served_with(site, f"most {kind}", file_format)
    assert push(site, asset, [("ana", value)]).state == "verified"
    assert push(site, asset, [("ana", "2"), ("ben", "3")], mode="upsert", key=["login"]).added == 2
    assert push(site, asset, rollback=True).state == "verified" and values(site, asset) == [value]
    assert push(site, asset, [("ben", value)], read_back_mb=0).applied == "yes"
    assert site.sandbox.query(asset, "SELECT login FROM limits") == [("ben",)]


def test_a_narrow_float_is_found_by_its_value_and_never_rounded_to_another_whole_number(site):
    asset = served_with(site, "most REAL", 4)
    push(site, asset, [("ana", "0.1"), ("ben", "0.2")])
    assert push(site, asset, where=["most = 0.1"], mode="delete").state == "verified"
    for value in ("16777217", "1e39"):
        assert push(site, asset, [("ana", value)]).exit_code == 2
    assert values(site, asset) == ["0.2"]


def test_keys_are_paired_by_eq_unless_one_is_null(site):
    table = site.table([*STAFF, ("nowhere", None)], key=("username", "region"))
    site.sandbox.faults.is_between_columns = False
    assert table.push([("joiner", "NA")], mode="upsert").state == "verified"
    assert table.push(STAFF[:1], mode="delete").state == "verified"
    site.sandbox.faults.is_between_columns = True
    assert table.push([("nowhere", None)], mode="delete").state == "verified"
    assert table.holds([*STAFF[1:], ("joiner", "NA")])


def test_a_large_source_whose_record_has_no_size_is_not_downloaded(site):
    table = site.table(live={"fact_rows": 600_000}, read_back_mb=1)
    site.tabops.pull("prod")
    site.sandbox.faults.size_in_record = False
    site.sandbox.faults.inject("download", 500, times=None)
    assert table.push(STAFF[1:]).state == "unverified" and table.holds(STAFF[1:])
