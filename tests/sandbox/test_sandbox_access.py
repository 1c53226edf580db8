"""People, permissions and offboarding, through an unmodified tableauserverclient."""

import pytest
import tableauserverclient as tsc
from lxml import etree

from console.sandbox import Design
from tests.sandbox.test_sandbox_rest import Rest, app_token, shape, sign_in
from tests.support.needs import REST_SAMPLES, require
from tests.support.sandbox import signed_in


@pytest.fixture
def rest(sandbox):
    return Rest(sandbox)


def as_user(sandbox, name):
    return Rest(sandbox, signed_in(sandbox, token=sandbox.accounts.add_token(name, name)))


def put(rest, path, body):
    return rest.code(path, method="PUT", data=f"<tsRequest>{body}</tsRequest>")


def refusal(call, *arguments):
    with pytest.raises(tsc.ServerResponseError) as raised:
        call(*arguments)
    return int(raised.value.code)


def rules(listed):
    return {(rule.grantee.tag_name, *held) for rule in listed for held in rule.capabilities.items()}


def test_users_groups_and_group_sets(sandbox, rest):
    estate, client = sandbox.estate, rest.client
    estate.add_user("kim", role="Viewer", full_name="K & M", email="k@x.org", last_login=0)
    other = estate.add_namesake("kim", "EMEA")
    estate.add_group("A", ["EMEA\\kim"], minimum_role="Explorer")
    estate.add_group_set("AB", ["A", "B"])
    estate.change_project_owner("Default", "_system")
    _, kim, namesake = tsc.Pager(client.users)
    assert (kim.fullname, kim.email, kim.last_login) == ("K & M", "k@x.org", None)
    assert [(u.name, u.domain_name) for u in (kim, namesake)] == [("kim", "local"), ("kim", "EMEA")]
    everyone, a, _ = tsc.Pager(client.groups)
    for group in (everyone, a):
        client.groups.populate_users(group)
    assert (len(list(everyone.users)), a.minimum_site_role) == (3, "Explorer")
    assert [(user.id, user.email) for user in a.users] == [(other.id, None)]
    client.users.populate_groups(namesake)
    assert [group.name for group in namesake.groups] == ["All Users", "A"]
    (listed,), _ = client.group_sets.get()
    assert [group.name for group in client.group_sets.get_by_id(listed.id).groups] == ["A", "B"]
    assert rest.names("users?filter=lastLogin:lt:2026-01-01T00:00:00Z,name:cieq:KIM") == ["kim"]
    unknown = ("users/x", "groups/x/users", "groupsets/x", "views/x/permissions")
    assert [rest.code(path) for path in unknown] == [404002, 404012, 409120, 404011]


def test_rules_follow_locks_and_outlast_them(sandbox, rest):
    permissions, client = sandbox.permissions, rest.client
    permissions.allow("P/Child", "Filter", user="kim", default_for="workbook")
    book = sandbox.estate.add("workbook", "W", project="P/Child")
    permissions.deny("P", "Read", group="A", default_for="workbook")
    item, updated_at = client.workbooks.get_by_id(book.id), book.updated_at
    client.workbooks.populate_permissions(item)
    assert rules(item.permissions) == {("user", "Filter", "Allow")}
    permissions.lock("P")
    assert rules(item.permissions) == {("group", "Read", "Deny")}
    assert rest.xml(f"workbooks/{book.id}/permissions")[0].get("id") == book.project.parent.id
    assert [p.content_permissions for p in client.projects.get()[0][1:]] == ["LockedToProject"] * 2
    assert refusal(client.workbooks.delete_permission, item, item.permissions[0]) == 403039
    permissions.lock("P", "ManagedByOwner")
    client.workbooks.delete_permission(item, rule := item.permissions[0])
    assert refusal(client.workbooks.delete_permission, item, rule) == 404014
    assert rules(client.workbooks.update_permissions(item, [rule])) == {("group", "Read", "Deny")}
    assert book.updated_at == updated_at


def test_leaders_defaults_and_views(sandbox, rest):
    permissions, client = sandbox.permissions, rest.client
    book = sandbox.estate.add("workbook", "W", project="P/Child")
    permissions.allow("P", "ProjectLeader", user="lee")
    permissions.allow("P/Child", "Connect", group="A", default_for="datasource")
    child = client.projects.get()[0][-1]
    client.projects.populate_permissions(child)
    client.projects.populate_datasource_default_permissions(child)
    assert rules(child.permissions) == {("user", "InheritedProjectLeader", "Allow")}
    assert rules(child.default_datasource_permissions) == {("group", "Connect", "Allow")}
    sandbox.estate.add_user("kim")
    defaults = f"projects/{child.id}/default-permissions/datasources"
    assert [as_user(sandbox, name).code(defaults) for name in ("lee", "kim")] == [None, 403035]

    permissions.allow(book, "Read", group="A")
    permissions.show_tabs(book, False)
    permissions.deny(book, "Read", group="A", view="Overview")
    view = client.views.get()[0][-1]
    client.views.populate_permissions(view)
    assert rules(view.permissions) == {("group", "Read", "Deny")}
    permissions.show_tabs(book)
    assert rules(view.permissions) == {("group", "Read", "Allow")}


@pytest.mark.parametrize(
    ("steps", "role", "allowed"),
    [
        ("", "Creator", False),
        ("allow:group=A", "Viewer", True),
        ("allow:group=A deny:group=B", "Creator", False),
        ("deny:group=A allow:user=kim", "Creator", True),
        ("allow:group=A deny:user=kim", "Creator", False),
        ("deny:user=kim", "SiteAdministratorExplorer", True),
        ("allow:user=kim", "Unlicensed", False),
        ("allow:group_set=AB", "Creator", True),
        ("allow:group_set=AC", "Creator", False),
        ("allow:group=A deny:group_set=AB", "Creator", True),
    ],
)
def test_the_order_of_decision(sandbox, rest, steps, role, allowed):
    estate, book = sandbox.estate, sandbox.estate.add("workbook", "W")
    kim = estate.add_user("kim", role=role)
    for name in "AB":
        estate.join(name, kim)
    for name in ("AB", "AC"):
        estate.add_group_set(name, list(name))
    for step in steps.split():
        call, _, grantee = step.partition(":")
        getattr(sandbox.permissions, call)(book, "Read", **dict([grantee.split("=")]))
    assert rest.names(f"users/{kim.id}/workbooks") == (["W"] if allowed else [])


def test_a_caller_gets_what_rules_and_scopes_allow(sandbox):
    book = sandbox.estate.add("workbook", "W")
    sandbox.estate.add_user("kim", role="Explorer")
    kim, content = as_user(sandbox, "kim"), f"workbooks/{book.id}/content"
    assert (kim.names("workbooks"), kim.code(content), kim.code("groups")) == ([], 403004, 403000)
    sandbox.permissions.allow(book, "Read", user="kim")
    assert (kim.names("workbooks"), kim.code(content)) == (["W"], 403019)
    sandbox.permissions.allow(book, "*", user="kim")
    assert (kim.send(content).ok, kim.code(f"workbooks/{book.id}", method="DELETE")) == (
        True,
        403004,
    )
    app = sign_in(sandbox, app_token(sandbox, ["tableau:permissions:read"]))
    assert (app.code(f"workbooks/{book.id}/permissions"), app.code("groupsets")) == (None, 401002)


def test_a_minimum_role_blocks_unlicensing(sandbox, rest):
    group, client = sandbox.estate.add_group("A", ["kim"], minimum_role="Viewer"), rest.client
    session, kim = as_user(sandbox, "kim"), client.users.get_by_id(sandbox.estate.user("kim").id)
    kim.site_role = "Unlicensed"
    assert refusal(client.users.update, kim) == 400012
    everyone, a = client.groups.get()[0]
    assert refusal(client.groups.remove_user, everyone, kim.id) == 403017
    client.groups.remove_user(a, kim.id)
    client.groups.add_user(a, kim.id)
    client.groups.remove_users(a, [kim.id])
    assert (client.users.update(kim).site_role, group.members) == ("Unlicensed", {})
    assert session.code("projects") == 401002
    with pytest.raises(tsc.FailedSignInError):
        as_user(sandbox, "kim")
    assert put(rest, f"users/{client.user_id}", '<user siteRole="Viewer"/>') == 403009
    assert put(rest, f"users/{kim.id}", '<user siteRole="Boss"/>') == 400013


@pytest.mark.parametrize("unlicenses", [False, True])
def test_an_owner_cannot_be_removed(sandbox, rest, unlicenses):
    sandbox.faults.blocked_removal_unlicenses = unlicenses
    sandbox.estate.change_project_owner("P", kim := sandbox.estate.user("kim"))
    assert refusal(rest.client.users.remove, kim.id) == 409003
    assert kim.role == ("Unlicensed" if unlicenses else "Creator")
    project = rest.client.projects.get()[0][-1]
    project.owner_id = rest.client.user_id
    rest.client.projects.update(project)
    rest.client.users.remove(kim.id)
    assert (rest.code(f"users/{kim.id}"), rest.names("users")) == (404002, ["tabops"])


def test_cloud_revokes_a_token_and_maps_no_assets(make_sandbox):
    rest = Rest(cloud := make_sandbox(cloud=True))
    path = f"users/{cloud.estate.add_user('kim').id}"
    kim = as_user(cloud, "kim")
    assert rest.send(f"{path}/personal-access-tokens/kim", "DELETE").status_code == 204
    assert kim.code("projects") == 401002
    assert rest.code(f"{path}?mapAssetsTo={rest.client.user_id}", method="DELETE") == 403004


def test_a_handover_drops_embedded_passwords(sandbox, rest):
    estate, client = sandbox.estate, rest.client
    source = estate.add("datasource", "S", Design(extract=True), owner="kim")
    viewer, path = estate.add_user("vic", role="Viewer"), f"datasources/{source.id}"
    to_viewer = f'<datasource><owner id="{viewer.id}"/></datasource>'
    assert [put(who, path, to_viewer) for who in (rest, as_user(sandbox, "kim"))] == [
        400000,
        403027,
    ]
    item = client.datasources.get_by_id(source.id)
    client.datasources.populate_connections(item)
    assert item.connections[0].embed_password
    client.users.remove(estate.user("kim").id, map_assets_to=client.user_id)
    assert (source.owner.name, item.connections[0].embed_password) == ("tabops", False)
    assert rest.xml(f"{path}/revisions").find(".//{*}publisher") is None


def test_moving_renaming_and_deleting(sandbox, rest):
    book, client = sandbox.estate.add("workbook", "W"), rest.client
    taken = sandbox.estate.add("workbook", "W", project="Archive")
    item = client.workbooks.get_by_id(book.id)
    item.project_id = taken.project.id
    assert refusal(client.workbooks.update, item) == 409013
    item.name = "Old W"
    client.workbooks.update(item)
    assert (book.name, book.project) == ("Old W", taken.project)
    client.workbooks.delete(book.id)
    client.datasources.delete(sandbox.estate.add("datasource", "S").id)
    assert sandbox.estate.assets() == [taken]


def test_replies_hold_all_that_the_samples_do(sandbox, rest):
    require(REST_SAMPLES.is_dir(), "../shared/rest-samples")
    estate, book = sandbox.estate, sandbox.estate.add("workbook", "W", Design(extract=True))
    project, everyone = book.project.id, estate.group("All Users").id
    estate.schedule_refresh(book)
    for item, more in ((book, {}), (project, {}), (project, {"default_for": "workbook"})):
        sandbox.permissions.allow(item, "Read", group="A", **more)
        sandbox.permissions.allow(item, "Read", user="kim", **more)
    paths = {
        "group_populate_users": f"groups/{everyone}/users",
        "group_get_all_fields": "groups?fields=_all_",
        "user_populate_groups": f"users/{book.owner.id}/groups",
        "job_get": "jobs",
        "job_get_by_id_failed_workbook": f"jobs/{sandbox.refreshes.run(book, error='x').id}",
        "access/groupsets_get": "groupsets",
        "access/project_populate_permissions": f"projects/{project}/permissions",
        "access/workbook_populate_permissions": f"workbooks/{book.id}/permissions",
        "access/view_populate_permissions": f"views/{book.view_id('Overview')}/permissions",
        "operations/view_get_usage": "views?includeUsageStatistics=true",
    }
    estate.add_group_set("AB", ["A", "B"])
    for name, path in paths.items():
        sample = shape(etree.parse(REST_SAMPLES / f"{name}.xml").getroot())
        assert sample - shape(rest.xml(path)) == set(), name
