"""The readers against replies that real servers gave."""

import pytest

from console.tableau import people, permissions, replies
from console.tableau.people import Group
from console.tableau.permissions import Rule
from tests.support.needs import REST_SAMPLES, require


def sample(name):
    require(REST_SAMPLES.is_dir(), "../shared/rest-samples")
    return (REST_SAMPLES / f"{name}.xml").read_bytes()


def listed(name, tag, read):
    return list(replies.page(sample(name), tag, read).items.values())


def test_rules_are_read_by_grantee_and_mode():
    assert permissions.read_rules(sample("access/workbook_populate_permissions")) == (
        Rule(
            "group",
            "5e5e1978-71fa-11e4-87dd-7382f5c437af",
            "AddComment Filter Read WebAuthoring",
            "",
        ),
        Rule(
            "user",
            "7c37ee24-c4b1-42b6-a154-eaeab7ee330a",
            "ExportImage ShareView",
            "ExportData ViewComments",
        ),
    )


@pytest.mark.parametrize(
    "name",
    [
        "access/project_populate_permissions",
        "access/project_populate_workbook_default_permissions",
        "access/project_update_datasource_default_permissions",
        "access/view_populate_permissions",
        "access/view_update_permissions",
        "access/workbook_update_permissions",
        "datasource_populate_permissions",
    ],
)
def test_no_capability_of_a_reply_is_lost(name):
    rules = permissions.read_rules(body := sample(name))
    assert sum(len(rule.allowed.split()) for rule in rules) == body.count(b'mode="Allow"')
    assert sum(len(rule.denied.split()) for rule in rules) == body.count(b'mode="Deny"')


def test_a_group_set_gives_its_groups():
    found = replies.one(
        sample("access/groupsets_get_by_id"), "groupSet", permissions.read_group_set
    )
    assert found.group_ids == ("gs-1", "gs-3", "gs21")


def test_a_group_gives_its_domain_and_minimum_role():
    assert replies.one(sample("access/group_update"), "group", people.read_group) == Group(
        "ef8b19c0-43b6-11e6-af50-63f5805dbe3c", "Group updated name", "local", "ExplorerCanPublish"
    )
    assert [g.domain for g in listed("group_get_all_fields", "group", people.read_group)] == [
        "local"
    ] * 3


def test_a_group_may_have_no_members():
    assert listed("group_populate_users_empty", "user", people.read_user) == []


def test_a_user_may_have_no_recorded_sign_in():
    bob, alice = listed("user_get_all_fields", "user", people.read_user)
    assert (bob.user.full_name, bob.last_login) == ("Bob Smith", "2025-02-04T06:39:20Z")
    assert (alice.user.domain, alice.last_login) == ("TABID_WITH_MFA", None)


def test_projects_and_workbooks_give_their_locks_owners_and_tabs():
    projects = [
        project for _, project in listed("project_get", "project", permissions.read_project)
    ]
    assert {project.lock for project in projects} == {"ManagedByOwner"}
    assert all(project.owner_id for project in projects)
    books = [book for _, book in listed("workbook_get", "workbook", permissions.read_asset)]
    assert [book.hides_tabs for book in books] == [True, True]
    assert all(book.project_id and book.owner_id for book in books)
    _, private = replies.one(
        sample("workbook_get_by_id_personal"), "workbook", permissions.read_asset
    )
    assert private.project_id is None
