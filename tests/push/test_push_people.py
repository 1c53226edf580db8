"""Previews, guards, the audit and `rows`, on the security models of the case folder."""

import pytest

from console.access.rows import People, Person
from console.client.audit import GetAccess, GetRows
from console.client.pushes import (
    ListRowChanges,
    ListUserChanges,
    PreviewPush,
    PushRequest,
    RunPush,
    SendOptions,
)
from console.config.target import Guards
from console.export import to_json
from console.push.plan.people_guards import garbled
from console.sandbox.staff import add_staff
from tests.support.cases import MODELS, case_file, case_rows, cases
from tests.support.sandbox import environment_for

__all__ = ["cases"]
ANA = "ana.silva"


@pytest.fixture(scope="module", autouse=True)
def staff(shared_site):
    add_staff(shared_site.sandbox.estate)


def request(case, target, file, **settings):
    upload = case.site.tabops.client.upload_file(case_file(file)).id
    return PushRequest(target=target, upload=upload, settings=settings)


def preview(case, target, file, **settings):
    return case.call(PreviewPush(request=request(case, target, file, **settings)))


def push(case, target, file, force=False, revocations_only=False, **settings):
    options = SendOptions(force=force, revocations_only=revocations_only)
    return case.call(RunPush(request=request(case, target, file, **settings), options=options))


def edited(case, name, change):
    header, rows = case_rows(name)
    return case.site.file(change(rows), header)


def changes(case, **origin):
    """For each user, the values that they gain and those that they lose."""

    def values(change, rows):
        return sorted("/".join(v for v in row if v and v != change.user) for row in rows)

    users = case.call(ListUserChanges(**origin)).users
    return {each.user: (values(each, each.gains), values(each, each.losses)) for each in users}


def guards(found):
    return [guard.name for guard in found.guards]


def test_a_table_with_no_user_column_is_previewed_and_audited_by_person(cases):
    case = cases.serve("roles")
    target = case.target("RoleRegion")
    analysts = dict.fromkeys((ANA, "chloe.martin", "erin.walsh"), ([], ["NA"]))

    shown = preview(case, target, "role-regions-less.csv")
    assert (shown.users_gaining, shown.users_losing, shown.users_losing_all) == (0, 3, 0)
    assert changes(case, preview=shown.id) == analysts
    said = case.run("push", target, "--from", case_file("role-regions-less.csv"), "--yes").stdout
    assert "Lost access:\n  ana.silva loses NA\n" in said

    number = case.site.tabops.json("pushes", target)[0]["id"]
    assert changes(case, push=number) == analysts
    assert [row.values for row in case.call(ListRowChanges(push=number)).rows] == [
        ["analyst", "NA"]
    ]
    whole = to_json(case.call(ListRowChanges(push=number)))
    assert case.run("pushes", "--show", number, "--json").stdout == f"{whole}\n"
    assert "chloe.martin loses NA" in case.run("pushes", "--show", number).stdout


def test_a_manager_gains_through_the_row_of_a_report(cases):
    case = cases.serve("manager")
    moved = ("dev.patel", ANA, "APAC")
    file = edited(case, "manager.csv", lambda rows: [*rows[:2], moved, rows[3]])

    shown = preview(case, case.target(), file)

    assert changes(case, preview=shown.id) == {ANA: (["APAC"], []), "erin.walsh": ([], ["APAC"])}


@pytest.mark.parametrize(
    ("model", "dropped", "losers"),
    [
        ("domain", 0, {ANA: "EMEA"}),
        ("email", 0, {ANA: "EMEA"}),
        ("fullname", 0, {ANA: "EMEA"}),
        ("list", 3, {"joana.silva": "APAC", "erin.walsh": "APAC"}),
        ("groups", 0, {ANA: "EMEA", "erin.walsh": "EMEA"}),
        ("sparse", 0, {"erin.walsh": "2026-01-01"}),
    ],
)
def test_people_are_named_as_the_site_knows_them(cases, model, dropped, losers):
    case = cases.serve(model)
    file = edited(case, MODELS[model][1], lambda rows: rows[:dropped] + rows[dropped + 1 :])

    shown = preview(case, case.target(), file)

    found = {user: lost[0] for user, (_, lost) in changes(case, preview=shown.id).items()}
    assert {user: key.removesuffix("/(all)") for user, key in found.items()} == losers
    assert (shown.users_losing_all, shown.unknown_users) == (len(losers), 0)


def test_a_name_that_the_site_lacks_is_read_back_from_its_cell(cases):
    case = cases.serve("domain")
    file = edited(case, "domain.csv", lambda rows: [*rows, ("CORP\\new.hire", "NA")])

    shown = preview(case, case.target(), file)

    assert changes(case, preview=shown.id) == {"new.hire": (["NA"], [])}
    assert shown.unknown_users == 1


def test_someone_who_only_moves_loses_everything_by_the_revocations_alone(cases):
    case = cases.serve("roles")
    file = edited(case, "roles.csv", lambda rows: [(ANA, "director"), *rows[1:]])

    result = push(case, case.target(), file, revocations_only=True)

    assert [(each.user, each.lost, each.rows_after) for each in result.preview.revocations] == [
        (ANA, 2, 0)
    ]
    assert changes(case, push=result.push) == {ANA: ([], ["EMEA", "NA"])}


def test_a_jump_in_reach_is_a_warning_until_a_threshold_makes_it_a_guard(cases):
    case = cases.serve("roles")
    file = edited(case, "roles.csv", lambda rows: [(ANA, "director"), *rows[1:]])
    jump = "The reach of 1 user jumps: ana.silva (2 -> 4)"

    shown = preview(case, case.target(), file)
    assert (guards(shown), f"{jump}." in shown.warnings) == ([], True)
    assert guards(preview(case, case.target(guards=Guards(max_reach_growth=2)), file)) == []
    result = push(case, case.target(guards=Guards(max_reach_growth=1.5)), file)
    assert (result.exit_code, jump in result.message) == (3, True)


@pytest.mark.parametrize(
    ("file", "user"), [("sparse-blank.csv", ANA), ("sparse-cut.csv", "dev.patel")]
)
def test_a_new_blank_that_means_everything_is_refused(cases, file, user):
    case = cases.serve("sparse")
    target, before = case.target(), case.served()

    result = push(case, target, file)

    assert (result.exit_code, guards(result.preview), case.served()) == (3, ["open_blank"], before)
    assert f"every region, and it is newly blank for {user}." in result.message
    assert changes(case, push=result.push)[user][0] == ["2026-01-01/(all)"]
    assert push(case, target, file, force=True).state == "verified"


def test_a_row_that_was_blank_before_passes(cases):
    case = cases.serve("sparse")
    file = edited(case, "sparse.csv", lambda rows: [("erin.walsh", "2026-02-01", None), *rows[1:]])

    assert push(case, case.target(), file).state == "verified"


@pytest.mark.parametrize("read_back_mb", [0, 50])
def test_an_empty_column_that_the_model_joins_on_is_refused(cases, read_back_mb):
    case = cases.serve("sparse")
    before = case.served()

    result = push(case, case.target(read_back_mb=read_back_mb), "sparse-empty-column.csv")

    assert (result.exit_code, case.served()) == (3, before)
    assert "valid_from is empty in every row" in result.message


def test_a_name_that_another_code_page_garbles_is_refused(cases, tmp_path):
    case = cases.serve("plain")
    target, before, file = case.target(), case.served(), tmp_path / "p.csv"
    file.write_bytes(case_file("letters-polish.csv").read_text("utf-8").encode("cp1250"))

    result = push(case, target, file, mode="append")
    assert (result.exit_code, case.served()) == (3, before)
    assert '"£ukasz"' in result.message and "--encoding" in result.message

    assert push(case, target, file, mode="append", encoding="cp1250").state == "verified"
    assert case.served()["Łukasz", "EMEA"] == 1


@pytest.mark.parametrize(
    ("name", "is_garbled"),
    [
        ("jÃ¸rn", True),
        ("jřrn", True),
        ("j?rn", True),
        ("JØRN", False),
        ("jorn", False),
        ("李雷", False),
    ],
)
def test_a_name_that_differs_from_a_known_one_only_outside_ascii(name, is_garbled):
    site = People([Person("jørn")])

    assert bool(garbled([name], site)) == is_garbled


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("manager", [["ben.okafor", ANA, "NA"], ["chloe.martin", ANA, "LATAM"]]),
        ("domain", [["CORP\\ana.silva", "EMEA"]]),
        ("email", [["ana.silva@example.com", "EMEA"]]),
        ("fullname", [["Ana Silva", "EMEA"]]),
        ("groups", [["Sales EMEA", "EMEA"]]),
    ],
)
def test_the_audit_and_rows_find_access_through_any_column_or_form(cases, model, expected):
    case = cases.serve(model)
    target = case.target()
    push(case, target, edited(case, MODELS[model][1], lambda rows: rows[:-1]), force=True)

    (answer,) = case.call(GetAccess(user=ANA, target=target))
    now = case.call(GetRows(target=target, user=ANA))

    assert (answer.rows, now.rows, now.access) == (expected, expected, "some")


def test_the_audit_follows_a_chain_back_in_time(cases):
    case = cases.serve("roles")
    push(case, case.target(), "roles.csv")
    target = case.target("RoleRegion")
    push(case, target, "role-regions-less.csv")

    (now,) = case.call(GetAccess(user=ANA, target=target))
    (today,) = case.call(GetAccess(user=ANA, target=target, at=now.as_of[:10]))

    assert now.rows == [["analyst", "EMEA"]]
    assert today.rows == [["analyst", "EMEA"], ["analyst", "NA"]]


def test_the_audit_keeps_to_the_environment_that_is_asked_for(cases):
    case = cases.serve("plain")
    target = case.target()
    push(case, target, "plain.csv")
    other = environment_for(case.site.sandbox, case.site.folder, sign_in="password")
    case.site.tabops.configure("environments", "other", other)

    assert case.call(GetAccess(user=ANA, environment="other")) == []
    assert case.site.tabops.json("pushes", target, "--user", ANA, "--env", "prod")[0]["rows"]
    assert "nowhere" in case.run("pushes", "--user", ANA, "--env", "nowhere", exit_code=2).stderr


def test_the_audit_names_an_unverified_push_and_lists_what_it_added(cases):
    case = cases.serve("plain")
    target = case.target(read_back_mb=0)
    result = push(case, target, "plain.csv", mode="append")

    (answer,) = case.call(GetAccess(user=ANA, target=target))

    assert (result.state, answer.rows) == ("unverified", [[ANA, "EMEA"]])
    assert f"Push {result.push} was not verified" in answer.caveat


def test_rows_prints_objects_keyed_by_column(cases):
    case = cases.serve("roles")
    regions, facts, tabops = case.target("RoleRegion"), case.target("Fact"), case.site.tabops

    assert tabops.json("rows", regions, "--as", "CORP\\Ana.Silva", "--where", "region != NA") == [
        {"role": "analyst", "region": "EMEA"}
    ]
    assert case.call(GetRows(target=facts, where=["order_id = 1"])).rows == [
        [1, "2026-02-02", "NA", "ben.okafor"]
    ]
    assert case.run("rows", regions, "--csv", "--limit", 1).stdout.split() == [
        "role,region",
        "analyst,EMEA",
    ]


def test_rows_says_what_else_lets_a_person_in(cases):
    case = cases.serve("owner", "facts.csv", "plain-cut.csv")

    found = case.call(GetRows(target=case.target(), user="dev.patel"))

    assert (found.rows, found.access) == ([], "some")
    assert found.notes == ["The column rep of the facts in Extract.Fact lets them in (4 rows)."]
