"""The Repository mirror, read as the user `readonly` of a real PostgreSQL."""

from dataclasses import replace

import psycopg
import pytest

from tests.support.sandbox import repository_for

LIVE = """
    SELECT c.luid::text, c.name, s.url_namespace, p.name, su.name, c.content_version,
           extract(epoch FROM date_trunc('second', c.updated_at))
    FROM (SELECT 'workbook' kind, id, luid, name, site_id, owner_id, content_version, updated_at
          FROM workbooks WHERE is_deleted IS NOT TRUE
          UNION ALL
          SELECT 'datasource', id, luid, name, site_id, owner_id, content_version, updated_at
          FROM datasources WHERE parent_workbook_id IS NULL AND connectable) c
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


def test_an_outage_locks_readers_out_and_loses_nothing(mirrored):
    sandbox, readonly = mirrored
    with sandbox.repository.outage():
        sandbox.estate.add("workbook", "Meanwhile")
        with pytest.raises(psycopg.OperationalError):
            readonly.connect()
    assert set(readonly.execute(LIVE)) == expected(sandbox)
