"""`build --secure` writes the model, and every build looks for rows that would mislead it."""

import csv
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from click.testing import CliRunner
from lxml import etree

from console.cli.build import command
from console.documents.inspector import inspect_file
from console.documents.shape import UserColumn, shape
from console.errors import InputError, RefusedError
from console.hyper import hyper_process
from tests.support.models import tables_in
from tests.support.needs import corpus_file

FILES = ("--fact", "facts.csv", "--entitlement", "access.csv")
SECURE = (*FILES, "--secure", "--out", "sales.tdsx")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    write("facts.csv", ["id", "region"], [1, "NA"], [2, "EMEA"])
    write("access.csv", ["username", "region"], ["ann", "NA"], ["bo", "EMEA"])
    return tmp_path


def write(name, *rows):
    with Path(name).open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def build(*arguments):
    return CliRunner().invoke(command, arguments, catch_exceptions=False)


def document_of(path):
    with zipfile.ZipFile(path) as archive:
        return etree.fromstring(archive.read(archive.namelist()[0]))


def outline(element):
    """Each path of tags, with each attribute's name."""
    return {
        (*(above.tag for above in each.iterancestors()), each.tag, attribute)
        for each in element.iter("*")
        for attribute in (None, *each.attrib)
    }


def test_the_connection_has_nothing_that_tableaus_own_sample_lacks(folder):
    build(*SECURE, "--on", "region")
    sample = document_of(corpus_file("publish-multi-table-hyper_test.tdsx"))
    ours = document_of(folder / "sales.tdsx")
    assert outline(ours.find("connection")) == outline(sample.find("connection"))
    assert [each.tag for each in ours] == ["connection", *["column"] * 5, "filter"]


def test_names_stay_text_and_the_filter_reads_the_entitlements_own_column(folder):
    key, user = 'a]=<b>, "c" & [d', "who] = 'x' OR [1"
    taken = [user, f"{user} (Entitlement)", "User Filter"]
    write("facts.csv", [key, *taken], ["NA", "x", "y", "z"])
    write("access.csv", [user, key], ["ann", "NA"])
    build(*SECURE, "--on", key, "--user-column", user)
    document = inspect_file(folder / "sales.tdsx")
    found = shape(document)
    assert found.security_enforced and not document.warnings
    assert found.plain_user_column == UserColumn("Extract", "Entitlement", user)
    assert [[c.name for c in table.columns] for table in found.tables] == [
        [key, *taken],
        [user, key],
    ]


def test_keys_may_be_several_and_differ_in_name_and_take_the_facts_types(folder, monkeypatch):
    write("facts.csv", ["Store", "region"], [7, "NA"], [8, "NA"])
    with closing(sqlite3.connect("hr.db")) as database, database:
        database.execute("CREATE TABLE a AS SELECT 1001 AS UserName, '7' AS shop, 'NA' AS Region")
    monkeypatch.setenv("HR", "sqlite:///hr.db")
    done = build(
        *("--fact", "facts.csv", "--type", "Fact.store=integer", "--out", "sales.tdsx"),
        *("--entitlement-query", "SELECT * FROM a", "--source-url-env", "HR"),
        *("--secure", "--on", "store=shop,region"),
    )
    assert "Nobody will see 1 row of the facts" in done.stderr
    [join] = inspect_file(folder / "sales.tdsx").datasources[0].joins
    assert join.condition == (
        "[Fact].[Store] = [Entitlement].[shop] AND [Fact].[region] = [Entitlement].[Region]"
    )
    with hyper_process() as hyper:
        assert tables_in(hyper, folder / "sales.tdsx")["Entitlement"] == [("1001", 7, "NA")]


def test_rows_that_would_repeat_a_fact_are_refused_at_first_and_at_a_reload(folder):
    build(*SECURE, "--on", "region")
    before = (folder / "sales.tdsx").read_bytes()
    write("access.csv", ["username", "region"], ["ann", "NA"], ["ann", "NA"])
    with pytest.raises(RefusedError, match=r"1 repeated row .* such as \(ann, NA\)"):
        build(*FILES, "--into", "sales.tdsx")
    write("access.csv", ["username", "region", "why"], ["ann", "NA", "a"], ["ann", "NA", "b"])
    with pytest.raises(RefusedError, match=r"one row for each \(username, region\)"):
        build(*SECURE, "--on", "region")
    assert (folder / "sales.tdsx").read_bytes() == before
    write("access.csv", ["username", "region"], ["ann", "NA"], ["bo", ""], ["bo", ""])
    build(*FILES, "--into", "sales.tdsx")


def test_a_reload_keeps_types_that_need_a_later_file_format(folder):
    write("facts.csv", ["id", "region"], [10**25, "NA"])
    build(*SECURE, "--on", "region", "--type", "Fact.id=numeric(38,0)")
    assert "id NUMERIC(38,0)" in build(*FILES, "--into", "sales.tdsx").stdout


def test_an_empty_column_is_refused_where_the_model_reads_it_and_else_warned_of():
    write("access.csv", ["username", "region", "note"], ["ann", "NA", ""])
    assert 'every row is empty in "note"' in build(*SECURE, "--on", "region").stderr
    write("facts.csv", ["id", "region"], [1, ""])
    with pytest.raises(RefusedError, match='joins or filters on "region"'):
        build(*FILES, "--into", "sales.tdsx")
    assert 'empty in "region"' in build(*FILES, "--into", "sales.tdsx", "--allow-empty").stderr


def test_a_reload_maps_headers_and_skips_extra_columns_when_told_to(folder):
    build(*SECURE, "--on", "region")
    write("facts.csv", ["id", "Area"], [3, "NA"])
    write("access.csv", ["id", "Area", "Valid From"], ["cy", "NA", "2026-01-01"])
    reload = (*FILES, "--into", "sales.tdsx", "--map", "Area=region")
    reload += ("--map", "Entitlement.id=username")
    with pytest.raises(InputError, match=r'Not in the table: "Valid From".*--allow-extra-columns'):
        build(*reload)
    build(*reload, "--allow-extra-columns")
    with hyper_process() as hyper:
        tables = tables_in(hyper, folder / "sales.tdsx")
    assert tables == {"Fact": [("3", "NA")], "Entitlement": [("cy", "NA")]}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (SECURE, "as in --on region"),
        ((*SECURE, "--on", "country"), 'no column "country" in facts.csv'),
        ((*SECURE, "--on", "id"), 'no column "id" in access.csv'),
        ((*SECURE, "--on", "region", "--user-column", "login"), '"username", "region". Name the'),
        ((*SECURE, "--on", "region", "--type", "Entitlement.region=json"), "JSON"),
        ((*FILES, "--on", "region", "--out", "sales.tdsx"), "Add --secure"),
        ((*FILES, "--out", "sales.tdsx"), "or add --secure"),
        ((*FILES, "--secure", "--on", "region", "--out", "sales.hyper"), "ends in .tdsx"),
        ((*SECURE, "--on", "region", "--into", "facts.csv"), "has its own join"),
        ((*FILES, "--into", "facts.csv", "--out", "a.tdsx", "--facts-only"), "no source of"),
    ],
)
def test_a_model_that_cannot_be_right_is_not_written(folder, arguments, message):
    with pytest.raises(InputError, match=message):
        build(*arguments)
    assert len(list(folder.iterdir())) == 2
