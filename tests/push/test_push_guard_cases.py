"""The entitlement cases about guards, baselines and headers, judged by the served rows."""

from collections import Counter

import pytest

from console.client.pushes import PreviewPush, PushRequest, RunPush, SendOptions
from console.errors import InputError
from tests.support.cases import case_file, case_rows

HUGE = {"read_back_mb": 0}
WINDOW = {"window": "120mo", "date_column": "order_date"}


def request(case, target, file, read_baseline=False, **settings):
    upload = case.site.tabops.client.upload_file(case_file(file)).id
    return PushRequest(target=target, upload=upload, settings=settings, read_baseline=read_baseline)


def push(case, target, file, force=False, revocations_only=False, **settings):
    options = SendOptions(force=force, revocations_only=revocations_only)
    return case.call(RunPush(request=request(case, target, file, **settings), options=options))


def roll_back(case, target, version=None):
    return case.call(RunPush(request=PushRequest(target=target, rollback=True, version=version)))


def stopped_by(result):
    assert (result.state, result.exit_code) == ("refused", 3), result.message
    return [guard.name for guard in result.preview.guards]


def test_the_first_push_to_a_huge_source_is_guarded_by_a_query_and_can_be_undone(cases, site):
    site.sandbox.faults.vizql = "unfiltered"
    case = cases.serve("plain")
    target, before = case.target(**HUGE), case.served()
    assert stopped_by(push(case, target, "plain-cut.csv")) == ["revoked"]
    assert case.served() == before
    assert push(case, target, "plain-cut.csv", force=True).state == "verified"
    assert case.served().total() == 2
    assert roll_back(case, target).state == "verified" and case.served() == before


@pytest.mark.parametrize("vizql", ["filtered", "disabled"])
def test_a_query_that_may_hide_rows_is_no_baseline_and_the_push_says_so(cases, site, vizql):
    site.sandbox.faults.vizql = vizql
    case = cases.serve("plain")
    result = push(case, case.target(**HUGE), "plain-cut.csv")
    assert (result.state, result.preview.baseline.kind) == ("unverified", "none")
    for said in (result.preview.warnings, result.notes):
        assert "unguarded and cannot be undone" in " ".join(said)
    assert case.served().total() == 2


def test_require_baseline_is_met_by_one_download_and_never_by_force(cases, site):
    site.sandbox.faults.vizql = "filtered"
    case = cases.serve("plain")
    target, before = case.target(require_baseline=True, **HUGE), case.served()
    refused = push(case, target, "plain-cut.csv", force=True)
    assert stopped_by(refused) == ["baseline"] and "--read-baseline" in refused.message
    by_table = ["--env", "prod", "--datasource", case.asset.id, "--table", "Extract.Entitlement"]
    file = ["--from", case_file("plain-cut.csv"), "--yes"]
    case.run("push", *by_table, *file, "--force", exit_code=3)
    assert stopped_by(push(case, target, "plain-cut.csv", read_baseline=True)) == ["revoked"]
    assert case.served() == before

    result = case.site.tabops.json("push", target, *file, "--read-baseline", "--force")
    assert (result["state"], result["removed"]) == ("unverified", 39)
    assert roll_back(case, target).exit_code == 0 and case.served() == before


def test_a_window_shorter_than_the_targets_needs_force(cases):
    case = cases.serve("plain")
    target = case.target("Fact", **HUGE, **WINDOW)
    assert stopped_by(push(case, target, "facts-more.csv", window="1d")) == ["window"]
    assert case.served("Fact").total() == 20
    assert push(case, target, "facts-more.csv", window="11y").exit_code == 0
    assert case.served("Fact").total() == 23
    assert push(case, target, "facts-more.csv", window="1d", force=True).exit_code == 0
    assert not case.served("Fact")


@pytest.mark.parametrize("size", [{}, HUGE], ids=["small", "huge"])
def test_a_source_is_appended_once(cases, size):
    case = cases.serve("plain")
    target = case.target("Fact", mode="append", **size)
    assert push(case, target, "facts-more.csv").exit_code == 0
    assert stopped_by(push(case, target, "facts-more.csv")) == ["appended"]
    assert case.served("Fact").total() == 23
    assert push(case, target, "facts-more.csv", force=True).exit_code == 0
    assert case.served("Fact").total() == 26


def test_the_same_rows_saved_again_are_a_repeat_until_they_are_taken_out(cases, site):
    case = cases.serve("plain")
    target = case.target("Fact", mode="append")
    header, rows = case_rows("facts-more.csv")
    push(case, target, "facts-more.csv")
    assert stopped_by(push(case, target, site.file(rows[::-1], header))) == ["appended"]
    roll_back(case, target)
    assert push(case, target, "facts-more.csv").state == "verified"
    others = [(f"9{row[0]}", *row[1:]) for row in rows]
    assert push(case, target, site.file(others, header)).state == "verified"
    assert case.served("Fact").total() == 26


def test_a_cut_feed_is_not_sent_as_revocations_and_its_push_can_be_undone(cases):
    case = cases.serve("plain")
    target, before = case.target(), case.served()
    done = case.run("push", target, "--from", case_file("plain-cut.csv"), "--yes", exit_code=3)
    said = done.stdout + done.stderr
    assert "--revocations-only" not in said and said.count("max_revoked_percent") == 1
    assert said.index("Check that the source is whole") < said.index("--force")
    assert stopped_by(push(case, target, "plain-cut.csv", revocations_only=True)) == ["revoked"]
    assert case.served() == before

    assert push(case, target, "plain-cut.csv", revocations_only=True, force=True).removed == 39
    assert roll_back(case, target).state == "verified" and case.served() == before
    assert stopped_by(roll_back(case, target)) == ["revoked"]


def test_a_rollback_that_grants_more_than_the_last_push_took_is_guarded(cases, site):
    case = cases.serve("plain")
    target, (header, rows) = case.target(), case_rows("plain.csv")
    push(case, target, site.file(rows[1:], header))
    case.republish("facts.csv", "plain-cut.csv")
    assert stopped_by(roll_back(case, target)) == ["granted"]
    assert case.served().total() == 2


def test_a_dry_run_says_a_refusal_once(cases):
    case = cases.serve("plain")
    arguments = case.target(), "--from", case_file("plain-cut.csv"), "--dry-run"
    done = case.run("push", *arguments, exit_code=3)
    assert (done.stdout + done.stderr).count("max_revoked_percent") == 1


def test_headers_match_across_spaces_and_the_rest_are_mapped(cases, site):
    case = cases.serve("sparse")
    target, before = case.target(), case.served()
    assert push(case, target, "sparse-header.csv").exit_code == 0 and case.served() == before

    header, rows = case_rows("sparse.csv")
    file = site.file(rows[:-1], ["Login Name", *header[1:]])
    refused = push(case, target, file)
    assert stopped_by(refused) == ["schema"] and "--map SOURCE=TARGET" in refused.message
    case.run("push", target, "--from", file, "--map", f"login_name={header[0]}", "--yes")
    assert case.served().total() == before.total() - 1

    case.target(map={"Login Name": header[0]})
    assert push(case, target, site.file(rows, ["Login Name", *header[1:]])).state == "verified"
    assert case.served() == before


def test_a_mapped_header_wins_over_one_that_has_the_name_already(site):
    table, header = site.table([("ana", "NA")]), ("username", "Login", "region")
    settings = {"map": {"Login": "username"}, "guards": {"allow_extra_columns": True}}
    table.push([("Ben Okafor", "ben", "NA")], header=header, force=True, **settings)
    assert table.served() == Counter([("ben", "NA")])


def test_two_headers_that_could_be_one_column_are_refused(cases, site):
    case = cases.serve("sparse")
    header, rows = case_rows("sparse.csv")
    header = [name.replace("valid_from", "Valid From") for name in header]
    file = site.file([(*row, "2020-01-01") for row in rows], [*header, "valid-from"])
    with pytest.raises(InputError, match="both named"):
        case.call(PreviewPush(request=request(case, case.target(), file)))


def test_a_wholly_empty_column_is_pointed_out(cases, site):
    site.sandbox.faults.vizql = "disabled"
    case = cases.serve("sparse")
    asked = request(case, case.target(**HUGE), "sparse-empty-column.csv")
    assert "empty in valid_from" in " ".join(case.call(PreviewPush(request=asked)).warnings)
