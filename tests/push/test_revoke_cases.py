"""Revocations and holds on the models of ../shared/entitlement-cases, judged by the served rows."""

from collections import Counter

import pytest

from console.client.holds import ListHolds, Revoke
from console.client.pushes import PushRequest, RunPush, SendOptions
from console.sandbox.staff import add_staff
from console.units import timestamp
from tests.support.cases import MODELS, Cases, case_file, case_rows
from tests.support.engine import wait_until
from tests.support.pushing import running_site
from tests.support.seeing import seen_by

ANA = "ana.silva"
OTHERS = ("ben.okafor", "chloe.martin", "dev.patel", "erin.walsh", "joana.silva", "user06")
BY_ROWS = ("plain", "manager", "domain", "email", "list", "fullname", "sparse", "roles")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with running_site(tmp_path_factory.mktemp("revoking")) as site:
        add_staff(site.sandbox.estate)
        site.sandbox.estate.add_user("sam.lee", full_name="Sam Lee")
        site.sandbox.estate.add_user("sam.lee2", full_name="Sam Lee")
        yield site


@pytest.fixture
def cases(site):
    yield Cases(site)
    site.sandbox.faults.reset()


def sight(case, users=OTHERS):
    return {user: seen_by(case.site.sandbox, case.asset, user) for user in users}


def revoke(case, *targets, user=ANA, **options):
    return case.call(Revoke(user=user, targets=list(targets), options=SendOptions(**options)))


def push(case, target, file, revocations_only=False, **settings):
    upload = case.site.tabops.client.upload_file(case_file(file)).id
    request = PushRequest(target=target, upload=upload, settings=settings)
    options = SendOptions(force=True, revocations_only=revocations_only)
    return case.call(RunPush(request=request, options=options))


@pytest.mark.parametrize("model", BY_ROWS)
def test_she_sees_nothing_and_the_others_what_they_saw_whatever_is_sent_later(cases, model):
    case = cases.serve(model)
    target, file, before = case.target(), MODELS[model][1], sight(case)
    assert sight(case, [ANA])[ANA]

    def holds():
        assert sight(case, [ANA]) == {ANA: []} and sight(case) == before
        return True

    revocation = revoke(case, target)
    assert (revocation.exit_code, revocation.state) == (0, "verified"), revocation.message
    assert "is revoked" in revocation.message and holds()
    revoked = case.served()

    assert push(case, target, file).state == "unchanged"
    assert push(case, target, file, mode="append").state == "verified" and holds()
    first = case.site.tabops.json("rollback", target, "--list")[-1]["id"]
    request = PushRequest(target=target, rollback=True, version=first)
    case.call(RunPush(request=request, options=SendOptions(force=True)))
    assert case.served() == revoked


@pytest.mark.parametrize("model", ["domain", "list", "manager"])
def test_publishing_an_older_build_honours_the_hold(cases, model):
    case = cases.serve(model)
    target = case.target()
    revoke(case, target)
    revoked = case.served()
    case.run("publish", case.package, "--target", target, "--yes")
    assert case.served() == revoked and sight(case, [ANA]) == {ANA: []}


def test_one_name_leaves_a_list_and_a_manager_leaves_her_reports(cases):
    lists, managers = cases.serve("list"), cases.serve("manager")
    assert revoke(lists, lists.target(), managers.target()).exit_code == 0
    assert lists.served() == Counter(
        [
            ("ben.okafor", "EMEA"),
            ("chloe.martin,dev.patel", "NA"),
            ("joana.silva,erin.walsh", "APAC"),
        ]
    )
    assert managers.served().keys() >= {("ben.okafor", None, "NA"), ("chloe.martin", None, "LATAM")}


@pytest.mark.parametrize("mode", ["replace", "append"])
def test_revocations_only_keeps_the_others_in_a_held_users_list(cases, mode):
    case = cases.serve("list")
    target, before = case.target(), sight(case)
    revoke(case, target)
    case.republish()
    assert push(case, target, "list.csv", revocations_only=True, mode=mode).exit_code == 0
    assert sight(case) == before and sight(case, [ANA]) == {ANA: []}


def test_a_cell_that_a_hold_empties_trips_no_guard_and_is_never_added_twice(cases):
    case = cases.serve("manager")
    target = case.target(key=("username",))
    for user in ("ben.okafor", "dev.patel"):
        assert revoke(case, target, user=user).exit_code == 0
    revoked = case.served()
    assert (None, ANA, "NA") in revoked
    for mode in ("replace", "upsert"):
        arguments = "push", target, "--from", case_file("manager.csv"), "--mode", mode, "--yes"
        assert case.site.tabops.json(*arguments)["state"] == "unchanged"
    case.run("publish", case.package, "--target", target, "--yes")
    assert case.served() == revoked


def test_facts_are_never_removed_and_can_be_reloaded(cases):
    case = cases.serve("owner")
    target, facts = case.target(), case.target("Fact", mode="append")
    before = case.served("Fact")
    done = case.run("revoke", ANA, target, facts, exit_code=1)
    assert "ana.silva still has access" in done.stderr and "column rep" in done.stderr
    assert "is revoked" not in done.stdout + done.stderr
    assert case.served("Fact") == before and (ANA, "EMEA") not in case.served()

    assert push(case, facts, "facts.csv").added == 20
    case.run("publish", case.package, "--target", target, "--yes", "--force")
    assert case.served("Fact") == before and (ANA, "EMEA") not in case.served()


def test_a_group_that_lets_her_in_is_named(cases):
    case, plain = cases.serve("groups"), cases.serve("plain")
    targets, before = (case.target(), plain.target()), case.served()
    revocation = revoke(case, *targets)
    assert revocation.exit_code == 1 and case.served() == before
    assert revocation.message.startswith(f"ana.silva still has access to {case.name}")
    assert "Sales EMEA" in revocation.message and "Sales NA" not in revocation.message
    assert revoke(case, *targets, user="dev.patel").exit_code == 0
    mistyped = revoke(case, *targets, user="ana.silvaa")
    assert (mistyped.exit_code, mistyped.held) == (3, False)

    asked_at = timestamp()
    wait_until(lambda: timestamp() > asked_at, "the next second")
    cases.site.sandbox.estate.join("Sales NA", "user07")
    assert "Sales NA" in revoke(case, *targets, user="user07").message


def test_a_full_name_that_two_people_have_is_left(cases):
    rows = [("Sam Lee", "NA"), ("Ana Silva", "EMEA")]
    case = cases.serve("fullname", "facts.csv", cases.site.file(rows, ("full_name", "region")))
    revocation = revoke(case, case.target(), user="sam.lee")
    assert revocation.exit_code == 1 and "sam.lee2" in revocation.message
    assert case.served() == Counter(rows)


def test_a_source_with_no_filter_is_never_called_revoked(cases):
    case = cases.serve("nofilter")
    revocation = revoke(case, case.target(user_column="username"))
    assert revocation.exit_code == 1 and "no security filter" in revocation.message


def test_a_change_that_was_not_seen_is_not_called_revoked(cases):
    case = cases.serve("plain")
    target = case.target(read_back_mb=0)
    push(case, target, "plain.csv")
    cases.site.sandbox.faults.job_outcome = "ignored"
    done = case.run("revoke", ANA, target)
    assert "sent, not confirmed" in done.stdout and "is revoked" not in done.stdout
    assert (ANA, "EMEA") in case.served()
    assert revoke(case, target, require_verified=True).exit_code == 1


@pytest.mark.parametrize("has_copy", [True, False])
@pytest.mark.parametrize("model", ["domain", "email", "fullname", "list", "manager"])
def test_a_huge_source_is_cleared_or_says_that_it_is_not(cases, model, has_copy):
    case = cases.serve(model)
    target, before = case.target(read_back_mb=0), sight(case)
    if has_copy:
        push(case, target, f"{model}.csv")
    revocation = revoke(case, target)
    needs_rows = model in ("list", "manager") and not has_copy
    assert revocation.exit_code == int(needs_rows), revocation.message
    assert "is revoked" not in revocation.message and sight(case) == before
    assert bool(sight(case, [ANA])[ANA]) == needs_rows


def test_rows_of_a_held_user_who_came_back_are_counted_apart(cases):
    case = cases.serve("plain")
    target = case.target()
    revoke(case, target)
    case.republish("facts-rebuilt.csv", "plain.csv")
    done = case.run("revoke", "ben.okafor", target)
    assert "1 row of the user" in done.stdout and "1 more row of people" in done.stdout
    assert case.served() == Counter(case_rows("plain.csv")[1][2:])


def test_many_users_go_in_one_batch_and_a_mistyped_one_is_left_out(cases):
    rows = [(f"leaver{number}", "NA") for number in range(300)]
    case = cases.serve("plain", "facts.csv", cases.site.file([*rows, ("Stayer", "NA")]))
    target = case.target()
    names = "\n".join([*(name for name, _ in rows), "stayer"])
    result = case.site.tabops.json("revoke", "--users-from", "-", target, input=names, exit_code=3)
    assert result["unmatched"] == ["stayer"] and result["results"][0]["user_rows"] == 300
    assert case.served() == Counter([("Stayer", "NA")])
    assert len([j for j in cases.site.sandbox.jobs.values() if j.asset is case.asset]) == 1
    assert len([hold for hold in case.call(ListHolds()) if hold.target == target]) == 300


def test_everywhere_means_every_secured_source_with_or_without_a_target(tmp_path):
    with running_site(tmp_path) as site:
        add_staff(site.sandbox.estate)
        plain, manager = Cases(site).serve("plain"), Cases(site).serve("manager")
        live = case_file("plain.tds").read_bytes().replace(b"class='hyper'", b"class='postgres'")
        site.sandbox.estate.add("datasource", "Live", live)
        manager.asset.owner = site.sandbox.estate.add_user("stranger")
        plain.target()
        site.tabops.pull()
        before = manager.served()

        revocation = revoke(plain)
        assert revocation.exit_code == 1 and manager.served() == before
        assert revocation.message.startswith(f"ana.silva still has access to {manager.name}")
        assert "tabops target add" in revocation.message

        revocation = revoke(plain, user="user06")
        assert revocation.exit_code == 0 and "is revoked" in revocation.message
        assert [each.name for each in revocation.not_checked] == ["Live"]

        site.sandbox.estate.delete(manager.asset)
        email = Cases(site).serve("email")
        email.target()
        revocation = revoke(plain, user="ben.okafor@example.com")
        assert revocation.exit_code == 1 and "not their user name" in revocation.message
        assert revoke(plain).exit_code == 0 and sight(email, [ANA]) == {ANA: []}
