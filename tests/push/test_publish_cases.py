"""Publishing over the security models of the entitlement cases, judged by the served rows."""

import csv
import itertools
import json
from collections import Counter

import pytest
from click.testing import CliRunner

from console.cli import build as build_command
from console.client.holds import Revoke
from console.client.publishing import PreviewPublish
from console.client.pushes import PushRequest, RunPush, SendOptions, SendPush
from console.errors import InputError, RefusedError
from console.sandbox.staff import add_staff
from tests.support.cases import case_file, case_rows, model_xml, pack
from tests.support.seeing import seen_by

HUGE = {"read_back_mb": 0}
SIZES = pytest.mark.parametrize("size", [{}, HUGE], ids=["small", "huge"])
_numbers = itertools.count()


@pytest.fixture(scope="module", autouse=True)
def staff(shared_site):
    add_staff(shared_site.sandbox.estate)


@pytest.fixture(autouse=True)
def signals_as_they_are(monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)


def build(case, *arguments, fact="facts-rebuilt.csv", entitlement=None):
    sources = ["--entitlement", case_file(entitlement)] if entitlement else ["--facts-only"]
    words = ("--into", case.package, "--fact", case_file(fact), *sources, *arguments)
    return CliRunner().invoke(build_command.command, list(map(str, words)), catch_exceptions=False)


def preview(case, path=None, **options):
    path = path or case.package
    upload = case.site.tabops.client.upload_file(path)
    options = {"target": case.name} | options
    return case.call(PreviewPublish(upload=upload.id, upload_name=path.name, **options))


def publish(case, path=None, force=False, **options):
    shown = preview(case, path, **options)
    return case.call(SendPush(preview=shown.id, options=SendOptions(force=force)))


def push(case, target, file=None, force=True, rollback=False, **settings):
    upload = file and case.site.tabops.client.upload_file(case_file(file)).id
    request = PushRequest(target=target, upload=upload, settings=settings, rollback=rollback)
    return case.call(RunPush(request=request, options=SendOptions(force=force)))


def changed(case, name, without=None, extra=()):
    """A case file without the rows that name someone, or with more rows."""
    header, rows = case_rows(name)
    path = case.site.folder / f"changed{next(_numbers)}.csv"
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *(row for row in rows if without not in row), *extra])
    return path


def packed(case, model, *files):
    return pack(case.site.sandbox, model, case.site.folder / f"new{next(_numbers)}.tdsx", *files)


def rows_in(name):
    return Counter(case_rows(name)[1])


def stopped_by(result):
    assert (result.exit_code, result.applied) == (3, "no"), result.message
    return [guard.name for guard in result.preview.guards]


@SIZES
def test_case_1_a_publish_outdates_the_kept_copies_of_the_facts(cases, size):
    case = cases.serve("plain")
    case.target()
    facts = case.target("Fact", **size)
    assert push(case, facts, "facts.csv").exit_code == 0
    assert push(case, facts, "facts-more.csv", mode="append").exit_code == 0
    build(case, entitlement="plain.csv")
    result = publish(case)
    assert result.state == "verified"
    assert f"pushes of the target {facts} are undone" in " ".join(result.preview.warnings)
    assert push(case, facts, rollback=True).exit_code == 3
    assert case.served("Fact").total() == 40


@SIZES
def test_case_2_a_second_table_of_access_is_shown_and_not_restored(cases, size):
    case = cases.serve("roles")
    case.target(**size)
    assert push(case, case.target("RoleRegion", **size), "role-regions-less.csv").exit_code == 0
    build(case, entitlement="roles.csv")
    result = publish(case)
    assert "restored_access" in stopped_by(result)
    [regions] = result.preview.other_tables
    assert (regions.table, regions.added, regions.removed) == ("Extract.RoleRegion", 1, 0)
    assert case.served("RoleRegion") == rows_in("role-regions-less.csv")
    assert publish(case, force=True).exit_code == 0
    assert case.served("RoleRegion") == rows_in("role-regions.csv")


@SIZES
def test_an_old_build_restores_no_row_and_new_grants_pass(cases, size):
    case = cases.serve("plain")
    case.target(**size)
    assert publish(case).exit_code == 0
    less = changed(case, "plain.csv", without="ben.okafor")
    assert push(case, case.name, less).exit_code == 0
    build(case, entitlement=changed(case, less, extra=[("new.hire", "NA")]))
    assert publish(case).exit_code == 0
    result = publish(case, packed(case, "plain"))
    assert stopped_by(result) == ["restored_access"] and "ben.okafor" in result.message
    assert not seen_by(case.site.sandbox, case.asset, "ben.okafor")


def test_rows_that_were_removed_outside_tabops_are_not_restored(cases):
    case = cases.serve("plain")
    case.target()
    assert publish(case).exit_code == 0
    case.republish("facts.csv", changed(case, "plain.csv", without="ben.okafor"))
    assert stopped_by(publish(case)) == ["restored_access"]


def test_a_released_user_may_come_back(cases):
    case = cases.serve("plain")
    case.target()
    assert case.call(Revoke(user="ben.okafor", targets=[case.name])).exit_code == 0
    case.run("release", "ben.okafor", case.name)
    assert publish(case).state == "verified"
    assert case.served() == rows_in("plain.csv")


@SIZES
def test_facts_only_keeps_every_entitlement_table_as_it_is_at_the_publish(cases, size):
    case = cases.serve("roles")
    case.target(**size)
    build(case)
    less = changed(case, "roles.csv", without="ana.silva")
    assert push(case, case.name, less).exit_code == 0
    assert push(case, case.target("RoleRegion", **size), "role-regions-less.csv").exit_code == 0
    shown = case.run("publish", case.package, "--target", case.name, "--yes").stdout
    assert "Extract.RoleRegion" in shown
    assert case.served() == rows_in(less)
    assert case.served("RoleRegion") == rows_in("role-regions-less.csv")
    assert case.served("Fact").total() == 40


def test_facts_only_never_falls_back_on_the_files_own_entitlements(cases):
    case = cases.serve("plain")
    case.target(**HUGE)
    build(case)
    less = changed(case, "plain.csv", without="ben.okafor")
    case.republish("facts.csv", less)
    with pytest.raises(RefusedError, match="--read-baseline"):
        preview(case)
    with pytest.raises(InputError, match="not there to take the entitlements from"):
        preview(case, target=None, project="Default", datasource="Brand new")
    assert publish(case, read_baseline=True).exit_code == 0
    assert (case.served(), case.served("Fact").total()) == (rows_in(less), 40)
    build(case, entitlement=changed(case, less, extra=[("new.hire", "NA")]))
    assert publish(case).exit_code == 0
    assert ("new.hire", "NA") in case.served()


def test_case_3_a_hold_neither_removes_facts_nor_blocks_their_reload(cases):
    case = cases.serve("owner")
    before = case.served("Fact")
    targets = [case.target(), case.target("Fact", mode="append")]
    assert case.call(Revoke(user="ana.silva", targets=targets)).exit_code == 1
    assert publish(case).exit_code == 0
    assert case.served("Fact") == before


@pytest.mark.parametrize("model", ["plain", "domain", "email", "list", "manager", "roles"])
def test_case_5_a_hold_covers_every_form_in_an_older_build(cases, model):
    case = cases.serve(model)
    case.target()
    assert case.call(Revoke(user="ana.silva", targets=[case.name])).exit_code == 0
    after_revoke = case.served()
    assert after_revoke != rows_in(f"{model}.csv")
    assert publish(case).state == "verified"
    assert case.served() == after_revoke
    assert not seen_by(case.site.sandbox, case.asset, "ana.silva")


def test_a_hold_covers_a_second_table_that_names_users(cases):
    either = b"[username] = USERNAME() OR [role (RoleRegion)] = USERNAME()"
    model = model_xml("roles").replace(b"[username] = USERNAME()", either)
    case = cases.serve(model, "facts.csv", "roles.csv", "role-regions.csv")
    case.target()
    assert case.call(Revoke(user="ana.silva", targets=[case.name])).exit_code == 0
    regions = changed(case, "role-regions.csv", extra=[("ana.silva", "NA")])
    assert publish(case, packed(case, model, "facts.csv", "roles.csv", regions)).exit_code == 0
    assert not any("ana.silva" in row for row in case.served() + case.served("RoleRegion"))


@SIZES
@pytest.mark.parametrize("loss", ["removed", "scoped"])
def test_case_7_the_filter_is_not_lost_without_force(cases, size, loss):
    case = cases.serve("plain")
    case.target(**size)
    scoped = model_xml("plain").replace(b"<filter ", b"<filter logical-table-scoped='true' ")
    path = packed(case, "nofilter" if loss == "removed" else scoped, "facts.csv", "plain.csv")
    assert stopped_by(publish(case, path)) == ["filter_lost"]
    assert not seen_by(case.site.sandbox, case.asset, "stranger")
    assert publish(case, path, force=True).exit_code == 0
    assert len(seen_by(case.site.sandbox, case.asset, "stranger")) == 20
    assert publish(case, path).exit_code == 0


def test_a_filter_that_no_pull_has_seen_or_that_cannot_be_read_is_not_lost(cases):
    case = cases.serve("nofilter")
    case.target(**HUGE)
    case.run("pull", "--wait")
    case.republish(model="plain")
    assert stopped_by(publish(case)) == ["filter_lost"]
    case.site.sandbox.faults.inject("download", 403019, times=None)
    result = publish(case)
    assert stopped_by(result) == ["filter_lost"] and "cannot be read" in result.message


def test_a_changed_filter_is_warned_of(cases):
    case = cases.serve("plain")
    case.target()
    wider = model_xml("plain").replace(b"= USERNAME()", b'= USERNAME() OR [rep] = "x"')
    warnings = preview(case, packed(case, wider, "facts.csv", "plain.csv")).warnings
    assert any("User Filter" in warning and "was changed" in warning for warning in warnings)


def test_case_14_build_refuses_an_empty_filter_column_and_skips_extra_ones(cases):
    sparse, plain = cases.serve("sparse"), cases.serve("plain")
    with pytest.raises(RefusedError, match='filters on "valid_from", which is empty'):
        build(sparse, entitlement="sparse-empty-column.csv")
    built = build(plain, "--allow-extra-columns", "--json", entitlement="sparse.csv")
    assert list(json.loads(built.stdout)["tables"][1]["columns"]) == ["username", "region"]
    build(sparse, entitlement="sparse-header.csv")
    sparse.target()
    assert publish(sparse).state == "verified"
