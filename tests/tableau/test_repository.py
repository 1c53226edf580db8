import pytest
from msgspec.structs import replace

from console.tableau.errors import RepositoryError
from tests.support.sandbox import repository_for, secret_file


@pytest.fixture
def server(make_sandbox):
    return make_sandbox(assets=20, sites=["", "hr"])


@pytest.fixture
def gateway(server, connect, tmp_path):
    return connect(server, repository=repository_for(server, tmp_path))


def records(inventory):
    assets = inventory.assets["workbook"].items + inventory.datasources.items
    unversioned = {replace(asset, content_version=None) for asset in assets}
    return inventory.site, set(inventory.projects.items), unversioned


async def versions(gateway):
    sites = (await gateway.snapshot()).sites
    return {a.id: a.content_version for site in sites for a in site.assets["workbook"].items}


@pytest.mark.parametrize(
    ("binned", "personal_project"), [("removed", False), ("archived", True), ("unfiled", False)]
)
async def test_the_records_are_those_of_rest(server, gateway, binned, personal_project):
    server.faults.binned_sources, server.faults.personal_space_project = binned, personal_project
    server.estate.add("workbook", "📈 Søren's, [draft]", project=None)
    for kind in ("workbook", "datasource"):
        server.estate.delete(server.estate.assets(kind)[0])
    snapshot = await gateway.snapshot()
    assert server.traffic.requests.total() == 0
    over_rest = [await gateway.inventory(site) for site in await gateway.sites()]
    assert list(map(records, snapshot.sites)) == list(map(records, over_rest))


async def test_only_a_publish_moves_the_content_version(server, gateway):
    edited, refreshed, moved = server.estate.assets("workbook")[:3]
    before = await versions(gateway)
    server.estate.edit(edited, same_second=True)
    server.estate.refresh_extract(refreshed)
    server.estate.move(moved, "Elsewhere")
    after = await versions(gateway)
    assert [id for id in after if after[id] != before[id]] == [edited.id]


async def test_the_digest_moves_with_every_change_to_a_record(server, gateway):
    estate, server.faults.metadata_moves_updated_at = server.estate, False
    workbook, source = estate.assets("workbook")[0], estate.assets("datasource")[0]
    digest = (await gateway.snapshot()).digest
    for change in (
        lambda: estate.edit(workbook, same_second=True),
        lambda: estate.rename(source, "Renamed"),
        lambda: estate.move(workbook, "Default"),
        lambda: estate.change_owner(workbook, "tabops"),
        lambda: estate.rename_user(source.owner, "married.name"),
        lambda: estate.rename_project(source.project, "Renamed"),
        lambda: estate.move_project(source.project, "Default"),
        lambda: estate.delete(workbook),
        lambda: estate.restore(workbook),
        lambda: estate.delete(source),
    ):
        assert (await gateway.snapshot(digest)).sites is None
        change()
        snapshot = await gateway.snapshot(digest)
        assert snapshot.sites is not None
        digest = snapshot.digest


async def test_other_sites_give_another_digest(server, gateway, connect):
    settings = gateway.environment.repository
    digest = (await gateway.snapshot()).digest
    [only] = (await connect(server, repository=settings, sites=("hr",)).snapshot(digest)).sites
    assert only.site.content_url == "hr"
    with pytest.raises(RepositoryError, match="no active site 'sales'"):
        await connect(server, repository=settings, sites=("sales",)).snapshot()


async def test_a_schema_that_differs(server, gateway):
    server.repository.database.execute("ALTER TABLE workbooks DROP COLUMN is_deleted")
    assert len(await versions(gateway)) == 16
    server.repository.database.execute("ALTER TABLE workbooks DROP COLUMN content_version")
    with pytest.raises(RepositoryError, match=r"workbooks\.content_version"):
        await gateway.snapshot()


async def test_each_failure_has_its_fix(server, gateway, connect, tmp_path):
    settings = gateway.environment.repository
    with server.repository.outage(), pytest.raises(RepositoryError, match="repository-access"):
        await gateway.snapshot()

    wrong = replace(settings, password_file=secret_file(tmp_path / "wrong", "not-the-password"))
    with pytest.raises(RepositoryError, match="user and password") as caught:
        await connect(server, repository=wrong).snapshot()
    assert "not-the-password" not in str(caught.value)

    with server.repository.database.connect() as other, other.transaction():
        other.execute("LOCK TABLE workbooks")
        impatient = connect(server, repository=replace(settings, statement_timeout="50ms"))
        with pytest.raises(RepositoryError, match="statement_timeout"):
            await impatient.snapshot()


async def test_a_data_role_is_no_data_source(server, gateway):
    role, *others = server.estate.assets("datasource")
    server.repository.database.execute(
        f"UPDATE datasources SET parent_type = 'datarole' WHERE luid = '{role.id}'"
    )
    sites = (await gateway.snapshot()).sites
    assert {a.id for site in sites for a in site.datasources.items} == {a.id for a in others}
