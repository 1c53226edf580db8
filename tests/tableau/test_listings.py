import pytest

from console.sandbox import Sandbox
from console.tableau.errors import ForbiddenError, TableauError
from console.tableau.records import Meter
from tests.support.sandbox import secret_file


@pytest.fixture(scope="module")
def large_estate():
    with Sandbox(assets=1400) as server:
        yield server


@pytest.fixture
def large(large_estate):
    yield large_estate
    large_estate.faults.reset()


async def inventory(gateway, **options):
    [site] = await gateway.sites()
    return await gateway.inventory(site, **options)


async def test_a_site_costs_one_request_per_thousand_records(large, connect):
    meter, steps = Meter(), []
    found = await inventory(connect(large), meter=meter, progress=lambda *s: steps.append(s))
    assert {
        (a.id, a.kind, a.name, a.project_id, a.owner)
        for a in found.assets["workbook"].items + found.datasources.items
    } == {(a.id, a.kind, a.name, a.project.id, a.owner.name) for a in large.estate.assets()}
    assert {(p.id, p.parent_id) for p in found.projects.items} == {
        (p.id, p.parent and p.parent.id) for p in large.estate.projects.values()
    }
    assert (
        found.assets["workbook"].complete and found.datasources.complete and found.projects.complete
    )
    assert meter.requests <= 7
    # A kind that the site has none of repeats the count before it.
    assert list(dict.fromkeys(steps)) == [(1000, 1120), (1120, 1120), (1400, 1400)]


@pytest.mark.parametrize("failure", [403004, 429000, "html"])
async def test_a_failed_page_is_never_the_end_of_the_list(large, connect, failure, monkeypatch):
    monkeypatch.setenv("TABOPS_BACKOFF_SCALE", "0")
    large.faults.inject("workbooks", failure, page=2, times=None)
    found = await inventory(connect(large))
    assert len(found.assets["workbook"].items) == 1000
    assert found.assets["workbook"].reason.startswith("page 2 of the workbooks failed")
    assert found.datasources.complete


async def test_a_failed_first_page_is_an_error(large, connect):
    large.faults.inject("workbooks", 403018)
    with pytest.raises(ForbiddenError):
        await inventory(connect(large))


async def test_a_total_that_the_pages_do_not_hold(large, connect):
    large.faults.extra_total = 1500
    workbooks = (await inventory(connect(large))).assets["workbook"]
    assert workbooks.reason == "the server counts 2,620 workbooks but listed 1,120"


async def test_pages_that_shift_are_incomplete_and_hold_no_repeats(large, connect):
    first = large.estate.assets("workbook")[0]
    large.estate.delete(first)
    large.faults.before("workbooks", lambda: large.estate.restore(first), page=2)
    workbooks = (await inventory(connect(large))).assets["workbook"]
    assert workbooks.reason == "the workbooks changed while they were listed"
    assert len({a.id for a in workbooks.items}) == len(workbooks.items)


async def test_an_empty_site(gateway):
    found = await inventory(gateway)
    assert (found.assets["workbook"].items, found.assets["workbook"].complete) == ([], True)


async def test_odd_names_and_personal_spaces_read_the_same_every_way(sandbox, gateway):
    names = ["a, b & c", "A/B [draft] <x>", "📈 Søren", "twin", "twin"]
    for name in names:
        sandbox.estate.add("workbook", name, project=None)
    listed = (await inventory(gateway)).assets["workbook"].items
    assert sorted(asset.name for asset in listed) == sorted(names)
    assert {asset.project_id for asset in listed} == {None}
    assert [await gateway.asset("", "workbook", asset.id) for asset in listed] == listed


async def test_a_server_without_the_published_filter(sandbox, gateway):
    sandbox.estate.add("datasource", "Orders")
    sandbox.faults.inject("datasources", 400065)
    assert len((await inventory(gateway)).datasources.items) == 1


async def test_a_non_administrator_can_list(sandbox, connect, tmp_path):
    sandbox.estate.add("workbook", "Mine", owner="erin")
    token = sandbox.accounts.add_token("erin", "erin")
    file = secret_file(tmp_path / "erin", token.secret)
    gateway = connect(sandbox, token_name="erin", token_file=file)
    assert [asset.name for asset in (await inventory(gateway)).assets["workbook"].items] == ["Mine"]
    with pytest.raises(ForbiddenError):
        await gateway.users("")


@pytest.mark.parametrize("kind", ["workbook", "datasource"])
async def test_only_tableaus_own_word_means_gone(sandbox, gateway, kind, monkeypatch):
    monkeypatch.setenv("TABOPS_BACKOFF_SCALE", "0")
    asset = sandbox.estate.add(kind, "Orders")
    for failure in (404, 404003, 404000, 404005, 403004, "html"):
        rule = sandbox.faults.inject(kind, failure, times=None)
        with pytest.raises(TableauError):
            await gateway.asset("", kind, asset.id)
        rule.remove()
    sandbox.estate.delete(asset)
    assert await gateway.asset("", kind, asset.id) is None


async def test_a_project_is_confirmed_by_id(sandbox, gateway):
    project = sandbox.estate.add_project("Sales")
    assert await gateway.project_exists("", project.id)
    sandbox.estate.delete_project(project)
    assert not await gateway.project_exists("", project.id)


async def test_who_published_last(sandbox, gateway):
    asset = sandbox.estate.add("workbook", "Orders")
    sandbox.estate.edit(asset, by="mallory")
    revision = await gateway.latest_revision("", "workbook", asset.id)
    assert (revision.number, revision.publisher) == (2, "mallory")
    sandbox.faults.revision_history = False
    assert await gateway.latest_revision("", "workbook", asset.id) is None


async def test_views_and_scheduled_refreshes(sandbox, gateway):
    workbook, source = sandbox.estate.add("workbook", "Book"), sandbox.estate.add("datasource", "D")
    views = await gateway.views("", workbook.id)
    assert views
    assert all(view.url.startswith(f"{sandbox.url}/#/views/Book/") for view in views)
    assert await gateway.scheduled_refreshes("", source.id) == 0
    sandbox.estate.schedule_refresh(source)
    assert await gateway.scheduled_refreshes("", source.id) == 1
