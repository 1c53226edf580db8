"""Revocations, holds and verification under models that are unlike the usual ones.

The judge is the sandbox's own reading of what it serves.
"""

import re
from xml.sax.saxutils import quoteattr

import pytest

from console.client.audit import GetRows, ListPushes
from console.client.holds import Revoke, Verify
from console.client.pushes import PreviewPush, PushRequest, RunPush, SendOptions
from console.client.targets import ListTargets
from console.config.target import Target
from tests.support import markup
from tests.support.cases import Cases, case_file, pack
from tests.support.engine import wait_until
from tests.support.pushing import running_site
from tests.support.row_filters import object_graph
from tests.support.seeing import seen_by

PEOPLE = ("li", "eli", "bob", "zoë")
PLAIN = "[who] = USERNAME()"
TABLES = {"Sales": ["id", "shop"], "Entitlement": ["who", "store"]}
TIES = [("Sales", "shop", "Entitlement", "store")]
SALES = [(1, 10), (2, 20), (3, 30), (4, 40)]
ROWS = [("li", 10), ("eli", 20), ("bob", 30), ("zoë", 40), ("zoë", 30), ("bob", 40)]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with running_site(tmp_path_factory.mktemp("unusual")) as site:
        for name in PEOPLE:
            site.sandbox.estate.add_user(name)
        yield site


def model(formula, tables=TABLES, ties=TIES):
    relations = {name: markup.table(name, f"[Extract].[{name}]") for name in tables}
    xml = markup.source(
        "<column name='[Allowed]' datatype='boolean'>"
        f"<calculation class='tableau' formula={quoteattr(formula)}/></column>",
        markup.keep("Allowed"),
        object_graph(relations, ties),
        connections=markup.connection(kind="hyper", server="", dbname="Data/data.hyper"),
        relation=f"<relation type='collection'>{''.join(relations.values())}</relation>",
        columns=tables,
    )
    numbers = r"(\[(id|shop|store|units)\]</local-name>.*?<local-type>)string"
    return re.sub(numbers, r"\1integer", xml).encode()


def files(site, *rows, tables=TABLES):
    return [site.file(*each) for each in zip(rows, tables.values(), strict=True)]


def serve(site, formula=PLAIN, rows=ROWS):
    return Cases(site).serve(model(formula), *files(site, SALES, rows))


def seen(case):
    return {name: seen_by(case.site.sandbox, case.asset, name, "id") for name in PEOPLE}


def revoke(case, target, user="li"):
    return case.call(Revoke(user=user, targets=[target]))


def push(case, target, rows, mode="replace", **options):
    upload = case.site.tabops.client.upload_file(case.site.file(rows, TABLES["Entitlement"])).id
    request = PushRequest(target=target, upload=upload, settings={"mode": mode})
    return case.call(RunPush(request=request, options=SendOptions(**options)))


def verify(case, target):
    (result,) = case.call(Verify(targets=[target]))
    return result


def problem(case, target):
    return next(state.problem for state in case.call(ListTargets()) if state.name == target)


def listed(mark):
    return f'CONTAINS("{mark}" + [who] + "{mark}", "{mark}" + USERNAME() + "{mark}")'


@pytest.mark.parametrize(
    ("formula", "mark"),
    [
        *((listed(mark), mark) for mark in ("; ", " | ", " ", "/")),
        (" OR ".join(f'SPLIT([who], ";", {n}) = USERNAME()' for n in (1, 2, -1)), ";"),
    ],
)
def test_a_name_leaves_any_list_and_the_others_stay(site, formula, mark):
    lists = [("li", "eli"), ("bob", "li", "zoë"), ("eli", "li"), ("li",)]
    rows = [(mark.join(names), 10 * n) for n, names in enumerate(lists, 1)]
    case = serve(site, formula, rows)
    target, saw = case.target(), seen(case)
    assert saw == {"li": [1, 2, 3, 4], "eli": [1, 3], "bob": [2], "zoë": [2]}
    assert revoke(case, target).exit_code == 0
    assert seen(case) == saw | {"li": []}
    assert push(case, target, rows).exit_code == 0
    assert seen(case) == saw | {"li": []}


def test_a_name_that_is_part_of_a_cell_cannot_be_revoked_unseen(site):
    case = serve(site, 'SPLIT([who], "@", 1) = USERNAME()', [("li@x.org", 10)])
    revocation = revoke(case, case.target(read_back_mb=0))
    assert seen(case)["li"] == [1] and revocation.exit_code == 1


@pytest.mark.parametrize(
    ("tie", "exit_code"),
    [
        ([("Stock", "units", "Sales", "id")], 0),
        ([("Stock", "units", "Entitlement", "store")], 0),
        ([("Sales", "id", "Stock", "units")], 0),
        ([], 1),
    ],
)
def test_a_base_table_that_does_not_lead_to_the_filter_is_open(site, tie, exit_code):
    tables = TABLES | {"Stock": ["units", "day"], "Calendar": ["date"]}
    ties = [*TIES, ("Sales", "id", "Calendar", "date"), ("Stock", "day", "Calendar", "date"), *tie]
    rows = files(site, SALES, ROWS, [(1, "1")], [("1",)], tables=tables)
    case = Cases(site).serve(model(PLAIN, tables, ties), *rows)
    assert revoke(case, case.target()).exit_code == exit_code
    assert ("li", 10) not in case.served()


def test_facts_behind_a_first_table_of_text_are_not_deleted(site):
    tables = {"Shops": ["store", "city"], "Orders": ["id", "shop", "units", "who"]}
    xml = model(PLAIN, tables, [("Shops", "store", "Orders", "shop")])
    case = Cases(site).serve(xml, *files(site, [(10, "Oslo")], [(1, 10, 5, "li")], tables=tables))
    assert revoke(case, case.target("Orders", mode="append")).exit_code == 1
    assert list(case.served("Orders")) == [(1, 10, 5, "li")]


def test_a_target_without_a_user_column_is_no_way_round_a_hold(site):
    case = serve(site)
    assert revoke(case, case.target()).exit_code == 0
    loose = Target(environment="prod", datasource=case.name, table="Entitlement", user_column="")
    site.tabops.configure("targets", "loose", loose)
    assert push(case, "loose", ROWS).exit_code == 0
    assert seen(case)["li"] == []


def test_a_removal_that_may_grant_waits_for_approval(site):
    case = serve(site, f"ISNULL([store]) OR {PLAIN}")
    target, saw = case.target(require_approval=True), seen(case)
    result = push(case, target, ROWS[1:], revocations_only=True)
    assert result.state == "refused" and "--revocations-only" not in result.message
    assert any("may also grant" in warning for warning in result.preview.warnings)
    assert seen(case) == saw


@pytest.mark.parametrize("formula", ["TRUE", f"{PLAIN} OR TRUE"])
def test_a_lost_filter_is_drift_until_it_is_published_on_purpose(site, formula):
    case = serve(site)
    target, data = case.target(), files(site, SALES, ROWS)
    package = pack(site.sandbox, model(formula), site.folder / "open.tdsx", *data)
    case.run("publish", package, "--target", target, "--yes", exit_code=3)
    assert push(case, target, ROWS[1:]).state == "verified"

    case.republish(*files(site, SALES, ROWS[1:]), model=model(formula))
    assert {2, 3, 4} <= set(seen(case)["li"])
    result = verify(case, target)
    assert (result.state, result.exit_code) == ("drift", 1)
    assert push(case, target, ROWS).exit_code == 0
    assert "lost its security filter" in problem(case, target)

    case.run("publish", package, "--target", target, "--yes", "--force")
    assert verify(case, target).state == "clean" and not problem(case, target)


def test_an_append_does_not_make_drift_right(site):
    case = serve(site)
    target = case.target()
    assert push(case, target, ROWS[1:]).exit_code == 0
    case.republish(*files(site, SALES, ROWS))
    assert verify(case, target).state == "drift"
    assert push(case, target, [("eli", 40)], "append").exit_code == 0
    assert verify(case, target).state == "drift" and problem(case, target)
    assert push(case, target, ROWS).exit_code == 0
    assert verify(case, target).state == "clean" and not problem(case, target)


def test_an_undo_says_that_it_pauses_the_schedule(site):
    case = serve(site)
    target = case.target(source=str(site.file(ROWS, TABLES["Entitlement"])), period="1h")
    wait_until(lambda: case.call(ListPushes(target=target)).pushes, "the first unattended push")
    result = push(case, target, ROWS[1:])
    assert f"tabops target resume {target}" in case.run("undo", result.push, "--yes").stdout


def test_a_group_that_was_joined_just_now_is_seen(site):
    case = serve(site, f'{PLAIN} OR ISMEMBEROF("Owners")')
    target = case.target()
    assert revoke(case, target).exit_code == 0
    site.sandbox.estate.join("Owners", "li")
    assert verify(case, target).state == "drift"
    site.sandbox.estate.join("Owners", "newcomer")
    assert case.call(GetRows(target=target, user="newcomer")).access == "some"
    assert case.run("revoke", "li", target, exit_code=1).stdout.startswith("li still has access")


def test_whoever_gains_every_region_loses_none(site):
    case = Cases(site).serve("sparse")
    upload = site.tabops.client.upload_file(case_file("sparse-blank.csv")).id
    preview = case.call(PreviewPush(request=PushRequest(target=case.target(), upload=upload)))
    assert (preview.users_gaining, preview.users_losing) == (1, 0)


def test_an_appended_blank_is_new_even_without_a_baseline(site):
    case = Cases(site).serve("sparse")
    target, before = case.target(read_back_mb=0, mode="append"), case.served()
    feed = site.file([("li", "2026-01-01", None)], ("username", "valid_from", "region"))
    case.run("push", target, "--from", feed, "--yes", exit_code=3)
    assert case.served() == before


def test_a_revocation_names_an_environment_that_it_knows_nothing_of(tmp_path):
    with running_site(tmp_path) as site:
        site.table()
        site.sandbox.faults.inject("datasources", 403004, times=100)
        site.sandbox.faults.inject("projects", "html", times=100)
        site.tabops.run("pull", "--wait", exit_code=1)
        revocation = site.tabops.call(Revoke(user="user0"))
        assert ("environment", "prod") in [(e.kind, e.name) for e in revocation.not_checked]
