"""The Repository mirror, read as the user `readonly` of a real PostgreSQL."""

from dataclasses import replace

import psycopg
import pytest

from console.sandbox import Design, VirtualDesign
from tests.support.sandbox import repository_for

LIVE = """
    SELECT c.luid::text, c.name, s.url_namespace, p.name, su.name, c.content_version,
           extract(epoch FROM date_trunc('second', c.updated_at))
    FROM (SELECT 'workbook' kind, id, luid, name, site_id, owner_id, content_version, updated_at
          FROM workbooks WHERE is_deleted IS NOT TRUE
          UNION ALL
          SELECT 'datasource', id, luid, name, site_id, owner_id, content_version, updated_at
          FROM datasources WHERE parent_workbook_id IS NULL AND connectable
          AND parent_type IS NULL) c
    JOIN sites s ON s.id = c.site_id
    JOIN users u ON u.id = c.owner_id JOIN system_users su ON su.id = u.system_user_id
    LEFT JOIN projects_contents pc ON pc.content_id = c.id AND pc.content_type = c.kind
    LEFT JOIN projects p ON p.id = pc.project_id
"""


@pytest.fixture
def mirrored(make_sandbox, tmp_path):
    sandbox = make_sandbox(assets=40, sites=["", "hr"])
    settings = repository_for(sandbox, tmp_path)
    password = settings.password.read().reveal()
    return sandbox, replace(sandbox.repository.database, user=settings.user, password=password)


def expected(sandbox):
    return {
        (
            *(a.id, a.name, a.site.content_url, a.project and a.project.name, a.owner.name),
            *(len(a.revisions), a.updated_at),
        )
        for a in sandbox.estate.assets()
    }


def test_the_mirror_follows_every_change(mirrored):
    sandbox, readonly = mirrored
    estate = sandbox.estate
    book, source = estate.assets("workbook")[0], estate.assets("datasource")[0]
    for change in (
        lambda: None,
        lambda: estate.edit(book),
        lambda: estate.refresh_extract(source),
        lambda: estate.rename(book, "tab\t, slash \\ and 🎉"),
        lambda: estate.move(book, None),
        lambda: estate.change_owner(source, "new.owner"),
        lambda: estate.rename_user(source.owner, "renamed.owner"),
        lambda: estate.rename_project(source.project, "Renamed"),
        lambda: estate.delete(book),
        lambda: estate.restore(book),
        lambda: estate.delete_project(source.project),
        lambda: estate.restore(source),
        lambda: estate.add("workbook", "New", project="A/B", site="hr"),
    ):
        change()
        assert set(readonly.execute(LIVE)) == expected(sandbox)


def test_embedded_sources_and_the_recycle_bin_are_there_to_trip_over(mirrored):
    sandbox, readonly = mirrored
    sandbox.estate.delete(sandbox.estate.assets("workbook")[0])
    assert readonly.execute("SELECT COUNT(*) FROM datasources WHERE NOT connectable") == [(32,)]
    assert readonly.execute("SELECT COUNT(*) FROM workbooks WHERE is_deleted") == [(1,)]
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        readonly.execute("DELETE FROM workbooks")


def test_a_data_role_is_there_to_trip_over(mirrored):
    roles = "SELECT COUNT(*) FROM datasources WHERE connectable AND parent_type = 'datarole'"
    assert mirrored[1].execute(roles) == [(2,)]


RULES = """
    SELECT p.authorizable_type, p.grantee_type, c.name, p.permission
    FROM next_gen_permissions p JOIN capabilities c ON c.id = p.capability_id ORDER BY 1, 2, 3
"""


def test_people_and_rules_are_mirrored(mirrored):
    sandbox, readonly = mirrored
    estate, permissions = sandbox.estate, sandbox.permissions
    book = estate.add("workbook", "W", project="P/Child")
    estate.add_user("kim", role="Explorer", domain="CORP", last_login=0)
    estate.add_group("A", ["kim"], minimum_role="Viewer")
    estate.add_group_set("AB", ["A", "B"])
    permissions.allow("P", "ProjectLeader", group="A")
    permissions.show_tabs(book, False)
    permissions.deny(book, "ExportXml", user="kim")
    permissions.allow(book, "Read", group_set="AB", view="Overview")
    assert readonly.execute(RULES) == [
        ("Project", "Group", "inherited_project_leader", 1),
        ("Project", "Group", "project_leader", 1),
        ("View", "GroupAND", "read", 1),
        ("Workbook", "User", "export_xml", 4),
    ]
    members = """SELECT g.name, su.name, d.name, r.name, u.login_at, g.grant_license_mode
        FROM group_users m JOIN groups g ON g.id = m.group_id JOIN users u ON u.id = m.user_id
        JOIN system_users su ON su.id = u.system_user_id JOIN domains d ON d.id = su.domain_id
        JOIN site_roles r ON r.id = u.site_role_id"""
    assert readonly.execute(members) == [("A", "kim", "CORP", "Explorer", None, "ON_LOGIN")]
    estate.remove_user("kim")
    assert (readonly.execute(members), len(readonly.execute(RULES))) == ([], 3)
    permissions.lock("P")
    permissions.allow("P", "Connect", group="A", default_for="datasource")
    locked = """SELECT p.name, t.template_type FROM projects p
        JOIN permissions_templates t ON t.container_id = p.controlling_permissions_project_id"""
    assert sorted(readonly.execute(locked)) == [("Child", "Datasource"), ("P", "Datasource")]


def test_refreshes_visits_and_connections_are_mirrored(mirrored):
    sandbox, readonly = mirrored
    book = sandbox.estate.add("workbook", "W", Design(extract=True))
    sandbox.estate.schedule_refresh(book)
    for _ in range(5):
        sandbox.refreshes.run(book, error="boom")
    assert readonly.execute(
        """SELECT j.job_name, j.notes, t.state, t.obj_id, COUNT(*) FROM background_jobs j
        JOIN tasks t ON t.id = j.correlation_id GROUP BY 1, 2, 3, 4"""
    ) == [("Refresh Extracts", "boom", 1, book.number, 5)]
    for count in (2, 3):
        sandbox.estate.visit(book, count, view="Overview")
    visited = "SELECT v.name, s.nviews FROM views_stats s JOIN views v ON v.id = s.view_id"
    assert readonly.execute(visited) == [("Overview", 5)]
    sandbox.connections.update(book, server="new", port="1")
    moved = "SELECT port, username, password FROM data_connections WHERE server = 'new'"
    assert readonly.execute(moved) == [(1, "tableau_reader", False)]


def test_flows_and_virtual_connections_have_tables_of_their_own(mirrored):
    sandbox, readonly = mirrored
    before = set(readonly.execute(LIVE))
    sandbox.refreshes.run(flow := sandbox.estate.add("flow", "F"), error="boom")
    sandbox.estate.add("virtualconnection", "V", VirtualDesign(policies={"Mine": "TRUE"}))
    runs = "SELECT f.name, r.notes FROM flows f JOIN flow_runs r ON r.flow_id = f.id"
    assert readonly.execute(runs) == [("F", "boom")]
    assert readonly.execute("SELECT job_name, subtitle FROM background_jobs") == [
        ("Run Flow", "Flow")
    ]
    assert "Mine" in readonly.execute("SELECT payload FROM querypolicycollection")[0][0]
    sandbox.estate.delete(flow)
    assert (readonly.execute(runs), set(readonly.execute(LIVE))) == ([], before)


def test_an_outage_locks_readers_out_and_loses_nothing(mirrored):
    sandbox, readonly = mirrored
    with sandbox.repository.outage():
        sandbox.estate.add("workbook", "Meanwhile")
        with pytest.raises(psycopg.OperationalError):
            readonly.connect()
    assert set(readonly.execute(LIVE)) == expected(sandbox)
