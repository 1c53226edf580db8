"""The index, the chains and Properties must tell one story about real files."""

import pytest

from console.client.contents import GetContents, ListColumnUsage
from console.client.insight import FindUses, ListRevisions, ListUnused, quoted
from tests.support.estate import assets
from tests.support.needs import CORPUS, require
from tests.support.ui import console_on
from tests.support.warehouse import estate_of


@pytest.fixture(scope="module")
def estate(tmp_path_factory):
    require(CORPUS.is_dir(), "../shared/corpus")
    with estate_of(tmp_path_factory.mktemp("corpus"), lambda _: None, content=CORPUS) as (
        tabops,
        _,
    ):
        yield tabops


def test_a_column_that_properties_calls_used_leads_back_to_its_asset(estate):
    page = estate.call(ListColumnUsage(assets=1000))
    assert len(page.assets) == len(assets(estate))
    expected = {}
    for asset in page.assets:
        used = [c for c in asset.columns if c.usage == "used" and c.table and not c.unresolved]
        for column in used[-1:]:
            name = f"{quoted(column.table)}.{quoted(column.column)}"
            expected.setdefault(name, set()).add(asset.key)
    assert len(expected) > 30

    for name, keys in expected.items():
        found = estate.call(FindUses(name=name.upper(), chains=True)).dependents
        assert keys <= {each.key for each in found if each.certainty == "uses"}, name
        for each in found:
            assert each.chains and each.chains[0].certainty == each.certainty, (name, each.name)


def test_every_asset_can_be_described_and_a_first_pull_is_no_change(estate):
    assert all(estate.call(GetContents(key=each.key)) for each in assets(estate).values())
    assert estate.call(ListUnused(fields=True, assets=1000)).rows
    feed = estate.call(ListRevisions()).revisions
    assert feed
    assert all(each.findings and not each.change_count for each in feed)


async def test_properties_shows_the_columns_that_a_real_workbook_uses(estate):
    (book,) = [each for each in assets(estate).values() if each.name == "Chapter 04 Complete"]
    async with console_on(estate, (160, 45)) as console:
        console.app.open("properties", asset=book)
        await console.sees("Columns used")
        await console.press("]", "/", *"column:start", "enter")
        await console.sees("1 of 1")

        (row,) = [line for line in console.lines if " used " in line]
        assert "Start" in row.split()
        assert "calculation" in row
