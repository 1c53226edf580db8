"""Pushes into data sources that other people modelled: their filters, names and types."""

import pytest

from console.client.holds import Revoke
from console.client.pushes import PushRequest, RunPush, SendOptions
from console.client.targets import RemoveTarget
from console.config.target import Target
from console.documents.inspector import inspect_xml
from console.documents.shape import shape
from console.push.table.layout import split_table
from console.sandbox.designs import keep_true
from console.sandbox.live import LiveContent
from console.sandbox.livemodel import around_hyper_file
from tests.support.needs import corpus_file
from tests.support.pushing import LONG_AGO, STAFF

PLAIN = "[username] = USERNAME()"
OWN = "[username] = USERNAME() OR [region (Entitlement)] = USERNAME()"


def remodelled(table, old, new):
    """The document with other text, served over the same data."""
    content = table.asset.content
    assert old.encode() in content.document()
    document = content.document().replace(old.encode(), new.encode())
    table.site.sandbox.estate.edit(table.asset, LiveContent(document, content.files))
    return table


def bare_hyper(site, name, *commands):
    host = site.sandbox.hyper
    path = host.new_path()
    with host.connect(path) as connection:
        for command in commands:
            connection.execute_command(command)
    return site.sandbox.estate.add(
        "datasource", name, around_hyper_file(host, path), updated_at=LONG_AGO
    )


def push_ad_hoc(site, asset, header, rows, **settings):
    upload = site.tabops.client.upload_file(site.file(rows, header)).id
    place = {"environment": "prod", "datasource": asset.id}
    request = PushRequest(settings=place | settings, upload=upload)
    return site.tabops.call(RunPush(request=request, options=SendOptions(force=True)))


def test_a_revocation_owns_up_to_a_table_that_it_cannot_clear(site):
    asset = bare_hyper(site, "Unfiltered", "CREATE TABLE people (login TEXT)")
    push_ad_hoc(site, asset, ["login"], [["stray"]])
    revocation = site.tabops.call(Revoke(user="stray", dry_run=True))
    problems = [result.message for result in revocation.results if result.exit_code]
    assert revocation.exit_code == 1 and any("login names the user" in p for p in problems)


def test_only_a_bare_comparison_is_a_plain_filter(site):
    document = site.table().asset.content.document()
    formulas = {
        PLAIN: True,
        "lower(USERNAME()) == TRIM(LOWER([username])) // who": True,
        "ISUSERNAME([username])": True,
        f"{PLAIN} OR ISMEMBEROF(&apos;All&apos;)": False,
        "CONTAINS([username], USERNAME())": False,
        "[username] != USERNAME()": False,
        "[username] = FULLNAME()": False,
        OWN: False,
    }
    for formula, is_plain in formulas.items():
        found = shape(inspect_xml(document.replace(PLAIN.encode(), formula.encode())))
        assert bool(found.plain_user_column) == is_plain, formula


@pytest.mark.parametrize(
    ("secured", "old", "new"),
    [
        (True, PLAIN, f"{PLAIN} OR ISMEMBEROF(&apos;EMEA&apos;)"),
        (True, "</datasource>", keep_true("[region]", "[region]") + "</datasource>"),
        (False, "</datasource>", keep_true("[region]", "[region]") + "</datasource>"),
    ],
    ids=["a group", "a second filter", "a filter that is not by user"],
)
def test_other_users_rows_prove_nothing_under_any_other_filter(site, secured, old, new):
    table = remodelled(site.table(live={"secured": secured}, read_back_mb=0), old, new)
    site.sandbox.faults.vizql = "unfiltered"
    result = table.push(STAFF[1:])
    assert result.state == "unverified" and " may " in result.message


def test_a_hold_covers_every_column_that_lets_a_user_in(site):
    managed = [("ann", "Boss"), ("bo", "boss")]
    table = remodelled(site.table([*STAFF, *managed]), PLAIN, OWN)
    revocation = table.revoke("boss")
    reports = [("ann", None), ("bo", None)]
    assert revocation.state == "verified" and table.holds([*STAFF, *reports])
    table.push([*STAFF, *managed])
    table.push(managed, mode="append", force=True)
    assert table.holds([*STAFF, *reports, *reports])


def test_naming_another_user_column_does_not_get_past_a_hold(site):
    table = site.table([*STAFF, ("leaver", "NA")], live={"secured": False})
    table.revoke("leaver")
    for column in ("", "region"):
        result = table.push([*STAFF, ("leaver", "EMEA")], force=True, user_column=column)
        assert (result.state, result.preview.guards[0].name) == ("refused", "hold")
    table.configure(user_column="username")
    assert table.push([*STAFF, ("leaver", "EMEA")]).state == "verified" and table.holds(STAFF)


def test_a_hold_outlasts_its_targets_name(site):
    table = site.table()
    table.revoke("user0")
    table.call(RemoveTarget(name=table.name))
    table.name += "-renamed"
    table.configure()
    assert table.push(STAFF).state == "unchanged" and table.holds(STAFF[1:])


def test_odd_names_and_narrow_integers_need_no_download(site):
    name = '"My Schema"."Access [v1.2]"'
    create = f"CREATE TABLE {name} (who TEXT NOT NULL, small SMALLINT, medium INT, big BIGINT)"
    asset = bare_hyper(site, "Odd", 'CREATE SCHEMA "My Schema"', create)
    header, table = ["who", "small", "medium", "big"], "My Schema.Access [v1.2]"
    result = push_ad_hoc(site, asset, header, [["007", 1, 2, 3]], table=table, read_back_mb=0)
    assert result.state == "verified"
    assert site.sandbox.query(asset, f"SELECT * FROM {name}") == [("007", 1, 2, 3)]


def test_a_type_that_the_model_cannot_tell_is_asked_for(site):
    asset = bare_hyper(site, "Prices", "CREATE TABLE prices (price NUMERIC(9,2))")
    result = push_ad_hoc(site, asset, ["price"], [[2]], read_back_mb=0)
    assert result.state == "failed" and "--type COLUMN=TYPE" in result.message
    types = {"price": "numeric(9,2)"}
    assert not push_ad_hoc(site, asset, ["price"], [[2]], read_back_mb=0, columns=types).exit_code


def test_a_real_model_that_gives_no_types(site):
    path = corpus_file("publish-multi-table-hyper_test.tdsx")
    asset = site.sandbox.estate.add("datasource", "Real", path, updated_at=LONG_AGO)
    header, row = ["Product Key", "Sales", "Customer", "Order ID"], (1, 20, "NA", "007")
    settings = {"table": "public.sales", "read_back_mb": 0}
    types = {"Product Key": "integer", "Sales": "integer"}
    assert push_ad_hoc(site, asset, header, [row], columns=types, **settings).applied == "yes"
    assert push_ad_hoc(site, asset, header, [row], mode="append", **settings).applied == "yes"
    assert site.sandbox.query(asset, "SELECT * FROM sales") == [row, row]


@pytest.mark.parametrize(
    ("schema", "table", "parts"),
    [
        (None, "a.b.c", ("a", "b.c")),
        (None, '"a.b"."c""d"', ("a.b", 'c"d')),
        (None, "[a].[b]]c]", ("a", "b]c")),
        (None, "[a.b]", (None, "a.b")),
        (None, "a.b [old]", ("a", "b [old]")),
        ("a", "a.b", ("a", "b")),
        ("a", "b.c", ("a", "b.c")),
    ],
)
def test_a_tables_name_loses_only_the_quotes_around_it(schema, table, parts):
    target = Target(environment="prod", datasource="Sales", schema=schema, table=table)
    assert split_table(target) == parts
