"""A home that a release wrote, and its backup, open with today's code and go on working."""

from itertools import product

import pytest

from console.sandbox import Design
from tests.release.homes import RELEASES, differences, opened, post, trail
from tests.release.server import JOINED, MOVED, SECURED, STAFF, id_of, served
from tests.support.engine import wait_until


@pytest.fixture(
    scope="module",
    params=product(RELEASES, ["home", "backup"]),
    ids=lambda param: f"{param[0].name}-{param[1]}",
)
def asked(request, tmp_path_factory):
    """The settled home, and the answers that it gave before anything could change it."""
    release, archive = request.param
    with opened(release, f"{archive}.tar.gz", tmp_path_factory.mktemp(archive)) as home:
        answers = {question: home.ask(question) for question in home.recorded("answers.json")}
        home.settle()
        yield home, answers


@pytest.fixture
def home(asked):
    return asked[0]


def test_it_gives_the_answers_that_the_release_gave(asked):
    """Only the wrong answers differ. corrections.json lists each under its reason."""
    home, answers = asked
    corrected = [line for lines in home.recorded("corrections.json").values() for line in lines]
    assert sorted(differences(home.recorded("answers.json"), answers)) == sorted(corrected)


@pytest.mark.parametrize(
    ("target", "state", "applied", "rows", "is_resent"),
    [
        ("uploading", "failed", "no", STAFF, False),
        ("submitted", "verified", "yes", JOINED, True),
        ("landed", "verified", "yes", JOINED, False),
        ("lost", "failed", "unknown", STAFF, False),
        ("running", "verified", "yes", JOINED, False),
        ("revoking", "verified", "yes", [row for row in STAFF if row[0] != "user2"], True),
        ("undoing", "verified", "yes", STAFF, True),
        ("publishing", "verified", "yes", JOINED, False),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_push_left_open_is_settled(home, target, state, applied, rows, is_resent):
    released = home.recorded("answers.json")["pushes --json"]["json"]
    was = next(push for push in released if push["target"] == target)
    push = trail(home.tabops, target)[0]
    assert (push["id"], push["state"], push["applied"]) == (was["id"], state, applied)
    assert served(home.sandbox, target) == sorted(rows)

    jobs = [job for job in home.sandbox.jobs.values() if job.asset.id == id_of(target)]
    assert [job.request_id for job in jobs] == ([was["request_id"]] if is_resent else [])
    assert len(home.sandbox.estate.asset(id_of(target)).revisions) == 1

    versions = post(home.tabops, "/v1/list-versions", {"target": target})[1]
    kept = [version["rows"] for version in versions if version["push"] == push["id"]]
    assert kept == ([len(rows)] if applied == "yes" else [])


def test_a_kept_version_is_rolled_back_to_without_the_user_on_hold(home):
    versions = home.recorded("answers.json")["rollback sales --list --json"]["json"]
    # This version is from while user1 was revoked, and before user0 was put on hold.
    version = versions[2]["id"]
    assert home.tabops.json("rollback", "sales", "--to", version, "--yes")["state"] == "verified"
    assert served(home.sandbox, "sales") == sorted(JOINED[2:])
    assert trail(home.tabops, "sales")[0]["held_rows"] == 1


def test_a_hold_still_applies_and_a_released_one_does_not(home):
    result = home.ask("push sales --from moved.csv --yes --json")["json"]
    assert result["state"] == "verified"
    assert served(home.sandbox, "sales") == sorted(row for row in MOVED if row[0] != "user0")


def test_pulls_go_on_from_what_was_stored(home):
    tabops, estate = home.tabops, home.sandbox.estate
    answers = home.recorded("answers.json")
    keys = [asset["key"] for asset in answers["assets --json"]["json"]]
    estate.edit(id_of("Santé"), SECURED)
    estate.add("workbook", "Newcomer", Design(), project="Sales")
    estate.delete(id_of("Draft"))
    tabops.run("pull", "prod", "--wait")

    assets = {asset["name"]: asset for asset in tabops.json("assets", "prod")}
    assert assets["Newcomer"]["key"] > max(keys) and "Draft" not in assets
    assert home.sandbox.traffic.downloads[id_of("Revenue")] == 0
    # The pushed rows name people whom this site lacks, which the first sweep brings to light.
    tabops.run("pull", "prod", "--sweep", "--wait")
    still_open = [each["finding"] for each in post(tabops, "/v1/list-findings", {})[1]]
    assert set(still_open) == {"entitlement_stale"}
    (site,) = post(tabops, "/v1/list-tree", {"environment": "prod"})[1]
    counts = {"assets": len(assets), "queued": 0, "failed": 1, "findings": len(still_open)}
    assert site["counts"] == counts
    findings = post(tabops, "/v1/list-findings", {"closed": True})[1]
    assert {each["state"] for each in findings if each["name"] == "Santé"} == {"resolved"}
    latest = post(tabops, "/v1/list-revisions", {"keys": [assets["Santé"]["key"]]})[1]
    assert latest["total"] == 2


def test_the_queue_of_a_paused_environment_is_taken_up(home):
    def latest():
        return post(home.tabops, "/v1/list-assets", {"filter": {"text": "Latest"}})[1]["assets"][0]

    assert latest()["queued"]
    home.tabops.run("resume", "test")
    assert wait_until(lambda: latest()["last_result"], "the deep pull") == "SUCCESS"


def test_commands_that_act_keep_their_exit_codes_and_keys(home):
    released = home.recorded("actions.json")
    assert list(differences(released, {command: home.act(command) for command in released})) == []


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_reading_the_assets_again_after_an_upgrade_invents_no_change(release, tmp_path):
    with opened(release, "home.tar.gz", tmp_path, reads_again=True) as home:

        def history():
            calls = (("/v1/list-revisions", {}), ("/v1/list-findings", {"closed": True}))
            revisions, findings = (post(home.tabops, *call)[1] for call in calls)
            unpushed = [each for each in revisions["revisions"] if each["kind"] == "workbook"]
            # The first sweep rightly adds findings about the people in the entitlements.
            return unpushed, [each for each in findings if "entitlement_" not in each["finding"]]

        before = history()
        home.settle()
        home.tabops.run("pull", "prod", "--wait", exit_code=None)
        assert home.sandbox.traffic.downloads[id_of("Revenue")] == 1
        assert history() == before and all(before)
