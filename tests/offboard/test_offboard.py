"""Offboarding a leaver from one site."""

from types import SimpleNamespace

import pytest

from console.client.holds import ListHolds
from console.client.writes import GetWrite, ListWrites, PreviewOffboard, SendWrite
from console.errors import InputError, RefusedError
from tests.support.pushing import STAFF
from tests.support.writing import killed_at, owned, person, send, states, undo


@pytest.fixture(scope="module")
def table(shared_site):
    return shared_site.table()


def offboard(user, heir, **options):
    return PreviewOffboard(user=user.name, to=heir.name, **options)


def groups(user):
    return {group.name for group in user.groups if not group.everyone}


def is_held(site, user):
    return user.name in [hold.user for hold in site.tabops.call(ListHolds())]


@pytest.fixture
def pair(site):
    return person(site.sandbox), person(site.sandbox)


@pytest.fixture
def story(site, table, pair):
    """A leaver with a row, a workbook, a data source, a project and two groups."""
    (kim, ana), estate = pair, site.sandbox.estate
    table.write_outside(f"INSERT INTO {{}} VALUES ('{kim.name}', 'NA')")
    project = estate.add_project(f"Of {kim.name}")
    estate.change_project_owner(project, kim)
    items = [owned(site.sandbox, kim), owned(site.sandbox, kim, "datasource"), project]
    estate.add_group("Licensed", [kim.name], minimum_role="Viewer")
    estate.add_group("Sales", [kim.name])

    def is_done():
        assert (kim.role, groups(kim)) == ("Unlicensed", set()) and is_held(site, kim)
        return all(item.owner is ana for item in items) and table.holds(STAFF)

    return SimpleNamespace(kim=kim, ana=ana, items=items, is_done=is_done)


def changes_sent(site):
    names = "update_asset", "update_project", "update_user", "leave_group", "remove_user", "update"
    return sum(site.sandbox.traffic.requests[name] for name in names)


def test_it_previews_does_all_changes_nothing_again_and_is_undone(site, story):
    kim, sent = story.kim, changes_sent(site)
    words = "offboard", kim.name.upper(), "--to", story.ana.name
    preview = site.tabops.json(*words, "--dry-run")
    assert [step["action"] for step in preview["steps"]] == [
        *("revoke", "chown", "chown", "chown", "unlicense", "leave", "leave")
    ]
    assert changes_sent(site) == sent and not is_held(site, kim)
    done = site.tabops.json(*words, "--yes")
    assert (done["state"], done["left"]) == ("verified", []) and story.is_done()
    assert len(site.tabops.call(ListWrites(text=f"offboard {done['title']}")).rows) == 1
    sent = changes_sent(site)
    assert send(site.tabops, offboard(kim, story.ana)).state == "unchanged"
    assert changes_sent(site) == sent
    back = site.tabops.json("undo", done["number"], "--yes")
    assert (kim.role, groups(kim)) == ("Creator", {"Licensed", "Sales"})
    assert all(item.owner is kim for item in story.items) and not is_held(site, kim)
    assert back["state"] == "verified" and "not put back" in back["left"][0]


@pytest.mark.parametrize(
    ("request_name", "after", "skip"),
    [
        ("update", False, 0),
        ("update", True, 0),
        ("update_asset", False, 0),
        ("update_asset", True, 1),
        ("update_project", True, 0),
        ("update_user", False, 0),
        ("leave_group", True, 0),
        ("update_user", True, 0),
        ("leave_group", True, 1),
        ("remove_user", False, 0),
        ("remove_user", True, 0),
    ],
)
def test_kill_9_at_each_step(site, story, request_name, after, skip):
    remove = request_name == "remove_user"
    call = offboard(story.kim, story.ana, remove=remove)
    report = killed_at(site.tabops, site.sandbox, call, request_name, after=after, skip=skip)
    assert (report.state, report.left) == ("verified", []) and story.is_done()
    assert {step.state for step in report.steps} == {"done"} and story.kim.removed == remove


def test_case_27_a_group_with_a_minimum_role_is_left_first_and_a_denied_one_last(site, pair):
    (kim, ana), seen = pair, []
    site.sandbox.estate.add_group("Licensed", [kim.name], minimum_role="Viewer")
    site.sandbox.estate.add_group("Denied", [kim.name])
    site.sandbox.faults.before("update_user", lambda: seen.append(groups(kim)), times=None)
    assert send(site.tabops, offboard(kim, ana)).state == "verified"
    assert seen == [{"Licensed", "Denied"}, {"Denied"}]
    assert (kim.role, groups(kim)) == ("Unlicensed", set())


def test_case_28_an_empty_project_is_handed_over_before_the_removal(site, pair):
    (kim, ana), project = pair, site.sandbox.estate.add_project("Empty")
    site.sandbox.estate.change_project_owner(project, kim)
    report = send(site.tabops, offboard(kim, ana, remove=True))
    assert report.state == "verified" and project.owner is ana and kim.removed
    assert send(site.tabops, offboard(kim, ana, remove=True)).state == "unchanged"
    back = undo(site.tabops, report)
    assert back.state == "partial" and "A removal is final" in back.left[0] and project.owner is ana


@pytest.mark.parametrize("unlicenses", [True, False])
def test_what_turns_up_after_the_preview_blocks_the_removal_and_is_listed(site, pair, unlicenses):
    site.sandbox.faults.blocked_removal_unlicenses = unlicenses
    preview = site.tabops.call(offboard(*pair, remove=True))
    late = owned(site.sandbox, pair[0])
    report = site.tabops.call(SendWrite(preview=preview.id))
    assert states(report)[1:] == [("unlicense", "done"), ("remove", "failed"), ("chown", "left")]
    assert report.state == "verified" and late.name in report.left[1]


def test_a_guarded_handover_is_skipped_and_the_person_unlicensed_all_the_same(site, pair):
    kim, ana = pair
    source = owned(site.sandbox, kim, "datasource", embedded=True)
    report = send(site.tabops, offboard(kim, ana, remove=True))
    assert (report.state, report.exit_code, kim.role) == ("verified", 0, "Unlicensed")
    assert source.owner is kim and not kim.removed and "--force" in report.left[0]
    assert send(site.tabops, offboard(kim, ana, remove=True, force=True)).state == "verified"
    assert source.owner is ana and kim.removed


def test_a_push_target_is_not_handed_over_and_its_rows_wait_for_the_owner(site, table, pair):
    (kim, ana), account = pair, table.asset.owner
    site.sandbox.estate.change_owner(table.asset, kim)
    report = send(site.tabops, offboard(kim, ana))
    kept_by = table.asset.owner
    site.sandbox.estate.change_owner(table.asset, account)
    assert (report.state, kim.role, kept_by) == ("verified", "Unlicensed", kim)
    assert "only its owner" in report.left[0] and f"Pushes to {table.name}" in report.left[1]
    assert send(site.tabops, offboard(kim, ana)).exit_code == 0


@pytest.mark.parametrize("allowed", [True, False])
@pytest.mark.parametrize("names_a_project", [True, False])
def test_a_personal_space(site, pair, allowed, names_a_project):
    site.sandbox.faults.personal_space_handover = allowed
    site.sandbox.faults.personal_space_project = names_a_project
    book = owned(site.sandbox, pair[0], project=None)
    report = send(site.tabops, offboard(*pair))
    assert report.state == "verified" and (book.owner is pair[1]) == allowed
    assert ["move it to a project" in line for line in report.left] == ([] if allowed else [True])


@pytest.mark.parametrize("editable", [True, False])
@pytest.mark.parametrize("minimum_role", ["", "Viewer"])
def test_a_directory_group(site, pair, editable, minimum_role):
    site.sandbox.faults.directory_groups_editable = editable
    kim, estate = pair[0], site.sandbox.estate
    estate.add_group("Licensed", [kim.name], minimum_role="Viewer")
    estate.add_group("Staff", [kim.name], domain="corp", minimum_role=minimum_role)
    report = send(site.tabops, offboard(*pair))
    assert "directory" in report.left[0]
    if editable or not minimum_role:
        assert (report.state, kim.role) == ("verified", "Unlicensed")
    else:
        assert (report.state, report.exit_code, kim.role) == ("partial", 1, "Creator")
        assert groups(kim) == {"Licensed", "Staff"} and "MAY STILL SIGN IN" in report.message


@pytest.mark.parametrize("role", ["Creator", "Unlicensed"])
def test_all_users_that_grants_a_role_is_no_all_clear_until_the_removal(site, role):
    kim, ana, estate = person(site.sandbox, role), person(site.sandbox), site.sandbox.estate
    everyone = estate.add_group("All Users", minimum_role="Viewer")
    estate.rename_group(everyone, "Alle Benutzer")
    try:
        report = send(site.tabops, offboard(kim, ana))
        assert report.exit_code == 1 and "leave" not in dict(states(report))
        assert (
            send(site.tabops, offboard(kim, ana, remove=True)).state == "verified" and kim.removed
        )
    finally:
        estate.rename_group(everyone, "All Users")
        everyone.minimum_role = None


def test_namesakes_are_told_apart_and_the_other_keeps_the_rows(site, pair):
    kim, ana = pair
    other = site.sandbox.estate.add_namesake(kim.name, "corp")
    book = owned(site.sandbox, kim)
    with pytest.raises(InputError, match="Several users"):
        site.tabops.call(offboard(kim, ana))
    report = send(site.tabops, PreviewOffboard(user=f"CORP\\{kim.name}", to=ana.name))
    assert (other.role, kim.role, book.owner) == ("Unlicensed", "Creator", kim)
    assert not is_held(site, kim) and f"local\\{kim.name}" in report.left[0]


def test_rows_that_stay_lead_what_is_left_to_do(site, story):
    site.sandbox.faults.job_outcome = "fail"
    report = send(site.tabops, offboard(story.kim, story.ana))
    assert (report.state, report.exit_code, story.kim.role) == ("verified", 0, "Unlicensed")
    assert "may still have rows" in report.left[0] and "may still have rows" in report.message
    site.sandbox.faults.reset()
    assert send(site.tabops, offboard(story.kim, story.ana)).state == "verified" and story.is_done()


def test_lists_that_lag_and_a_role_that_comes_back(site, pair):
    kim, estate = pair[0], site.sandbox.estate
    owned(site.sandbox, kim)
    estate.add_group("Sales", [kim.name])
    estate.freeze_index()
    site.sandbox.faults.before("leave_group", lambda: estate.set_role(kim, "Viewer"))
    report = send(site.tabops, offboard(*pair))
    estate.thaw_index()
    assert report.state == "partial" and len(report.left) == 1 and "Viewer again" in report.left[0]


def test_limits_and_throttling_stop_the_handovers_but_not_the_unlicensing(site, pair):
    books = [owned(site.sandbox, pair[0]) for _ in range(3)]
    site.sandbox.faults.inject("update_asset", 429000, times=None, skip=1)
    report = send(site.tabops, offboard(*pair, limit=2))
    assert [state for _, state in states(report)] == ["done", "done", "left", "left", "done"]
    assert report.state == "verified" and [b.owner for b in books] == [pair[1], pair[0], pair[0]]


def test_an_outage_leaves_it_open_and_the_rest_is_done_once_the_server_is_back(site, story):
    faults, call = site.sandbox.faults, offboard(story.kim, story.ana)
    faults.before("update_asset", lambda: setattr(faults, "down", True), after=True)
    report = send(site.tabops, call)
    assert (report.state, report.exit_code, story.kim.role) == ("sending", 1, "Creator")
    faults.down = False
    # The next write about the same person settles this one first.
    assert site.tabops.call(call).planned == 0 and story.is_done()
    assert site.tabops.call(GetWrite(number=report.number)).state == "verified"


def test_who_cannot_be_offboarded_or_take_over(site, pair):
    kim, ana = pair
    for user, to, error, words in [
        ("tabops", ana.name, RefusedError, "signs in"),
        (kim.name, person(site.sandbox, "Explorer").name, RefusedError, "cannot publish"),
        (kim.name, kim.name, InputError, "who leaves"),
        (kim.name, "nobody at all", InputError, "has no user"),
        (" ", ana.name, InputError, "has no user"),
    ]:
        with pytest.raises(error, match=words):
            site.tabops.call(PreviewOffboard(user=user, to=to))
    assert kim.role == "Creator" and not is_held(site, kim)
