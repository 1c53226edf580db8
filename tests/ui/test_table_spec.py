"""A spec alone gives a screen and a command."""

import json
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from console.cli.main import tabops as root
from console.client.protocol import Call, Record
from console.client.table_page import TablePage
from console.client.tables import TABLES
from console.client.tables.spec import ColumnSpec, TableSpec
from console.ui.screens.table import TableScreen
from tests.support.ui import console_on


class Visitor(Record, frozen=True, kw_only=True):
    key: int
    name: str
    visits: int | None


class ListVisitors(Call[TablePage[Visitor]], frozen=True, kw_only=True):
    site: str
    unknown: bool = False
    text: str = ""
    sort: str = "name"
    descending: bool = False
    offset: int = 0
    limit: int = 200


def answer(call):
    if call.unknown:
        return TablePage(rows=[], total=0, notes=["Unknown: the server refused."])
    rows = [Visitor(key=n, name=f"{call.site}{n:03}", visits=n * 1000 or None) for n in range(450)]
    rows = [row for row in rows if call.text in row.name][:: -1 if call.descending else 1]
    page = rows[call.offset : call.offset + call.limit]
    return TablePage(rows=page, total=len(rows), notes=["Read [b]3h ago."])


@pytest.fixture(autouse=True)
def visitors(monkeypatch):
    spec = TableSpec(
        "Visitors",
        ListVisitors,
        [ColumnSpec("Name", "name", sort=True), ColumnSpec("Visits", "visits", kind="count")],
        id_field="key",
        topics=[],
        empty="Nobody came.",
        section="Know the estate",
        help="List the visitors.",
        arguments={"site": "SITE"},
        flags={"unknown": "Refuse."},
    )
    monkeypatch.setitem(TABLES, "visitors", spec)
    monkeypatch.setattr("console.cli.table.engine", lambda: SimpleNamespace(call=answer))


def run(*words):
    return CliRunner().invoke(root, words)


def test_the_command_prints_every_page_in_each_format_and_its_notes_apart():
    assert "List the visitors." in run("--help").stdout
    assert run("visitors").exit_code == 2
    done = run("visitors", "hq", "--json")
    rows = json.loads(done.stdout)
    assert (len(rows), rows[1]) == (450, {"name": "hq001", "visits": 1000})
    assert done.stderr == "Read [b]3h ago.\n"
    assert run("visitors", "hq", "--csv").stdout.startswith("name,visits\nhq000,\nhq001,1000\n")
    assert run("visitors", "hq").stdout.startswith("NAME   VISITS\nhq000  -\nhq001  1,000\n")
    assert run("visitors", "hq", "--unknown").output == "Unknown: the server refused.\n"


async def test_the_screen_pages_filters_sorts_and_shows_notes(tabops, monkeypatch):
    async def call(self, call):
        return answer(call) if isinstance(call, ListVisitors) else await self.app.client.call(call)

    monkeypatch.setattr(TableScreen, "call", call)
    tabops.start()
    async with console_on(tabops) as console:
        await console.sees("Connection manager")
        console.app.push_screen(TableScreen("visitors", site="hq"))
        await console.sees("Visitors  hq", "1 of 450", "Read [b]3h ago.")
        await console.press("G")
        await console.sees("449,000")
        await console.press("/", *"q01", "enter", "S")
        await console.sees("1 of 10", "Visits  19,000")
        console.app.push_screen(TableScreen("visitors", site="hq", unknown=True))
        await console.sees("Unknown: the server refused.")
        assert "Nobody" not in console.text
        console.app.open("history")
        await console.sees("Nothing has been pulled yet")


@pytest.mark.parametrize("spec", TABLES.values(), ids=TABLES)
def test_every_spec_fits_its_call_and_its_rows(spec):
    takes = set(spec.call.__struct_fields__)
    assert takes >= {*spec.arguments, *spec.flags}
    named = {column.cell for column in spec.columns if isinstance(column.cell, str)}
    assert all(hasattr(spec.row_type, name) for name in {*named, spec.id_field})
    if spec.is_paged:
        assert takes >= {"limit", "text"}
        assert takes >= {"sort", "descending"} or not any(column.sort for column in spec.columns)
