"""Answers that once hid something: a corrupt file, broken settings, a filter and a CSV cell."""

import csv
import io

import click
import pytest
from click.testing import CliRunner

from console.cli.main import tabops as cli
from console.client.insight import ListRevisions, ListUnused
from console.client.pushes import PushRequest, RunPush, SendOptions
from console.client.set_aside import ListSetAside, SetAside, TakeBackSetAside
from console.client.usage import ListStale
from console.config.target import Target
from console.errors import InputError
from console.sandbox.designs import Design, Designed
from tests.support.access import sweep
from tests.support.ui import console_on
from tests.support.warehouse import add, edit, estate_of

CORRUPT = "Q1 [/old]"


def fill(sandbox):
    add(sandbox, "datasource", "Lonely")
    quiet = add(sandbox, "datasource", "Quiet")
    add(sandbox, "workbook", "On quiet", Design(published=quiet.content_url))
    add(sandbox, "workbook", CORRUPT, b"<workbook")
    sandbox.add_live_source("Live", fact_rows=1)


@pytest.fixture(scope="module")
def estate(tmp_path_factory):
    with estate_of(tmp_path_factory.mktemp("all-clear"), fill) as both:
        yield both


def verdicts(tabops):
    """What `unused` says of a source and of a field, and what `stale` says of a source."""
    (source,) = tabops.call(ListUnused(text="lonely")).rows
    field, *_ = tabops.call(ListUnused(text="lonely", fields=True)).rows
    stale = tabops.call(ListStale(text="kind:datasource quiet")).rows
    return [source.usage, field.usage, len(stale)], [
        source.reason,
        field.reason,
        *(s.why for s in stale),
    ]


def states(tabops):
    return [each.state for each in tabops.call(ListSetAside(all=True))]


def test_a_corrupt_workbook_is_left_out_on_record_until_it_is_published_anew(estate):
    tabops, sandbox = estate
    unknown, reasons = verdicts(tabops)
    assert unknown == ["unknown", "unknown", 0] and all("failed or queued" in r for r in reasons)
    for call, said in (
        (SetAside(assets=[CORRUPT], reason=" "), "Say why"),
        (SetAside(assets=[CORRUPT, "Lonely"], reason="x"), "Lonely is no failure"),
        (TakeBackSetAside(assets=[CORRUPT]), "not set aside"),
    ):
        with pytest.raises(InputError, match=said):
            tabops.call(call)

    (record,) = tabops.json("set-aside", CORRUPT, "--reason", "cut off in 2019")
    assert (record["reason"], bool(record["by"] and record["at"])) == ("cut off in 2019", True)
    assert tabops.call(SetAside(assets=[CORRUPT], reason="twice"))[0].number == record["number"]
    said, reasons = verdicts(tabops)
    assert said == ["unused", "unused", 1]
    assert all(reason.endswith("leaving out 1 asset set aside") for reason in reasons)
    assert "1 failed (1 set aside, and left out)" in str(tabops.call(ListUnused()).coverage)

    assert tabops.json("set-aside", CORRUPT, "--undo")[0]["taken_back_by"] == record["by"]
    assert verdicts(tabops)[0] == unknown
    tabops.call(SetAside(assets=[CORRUPT], reason="again"))
    book = sandbox.estate.named(CORRUPT)
    sandbox.estate.clock = lambda later=book.updated_at + 60: later
    sandbox.estate.edit(book, b"<workbook again")
    tabops.pull()
    assert (verdicts(tabops)[0], states(tabops)) == (unknown, ["published anew", "taken back"])


async def test_the_failures_screen_sets_aside_and_takes_back(estate):
    tabops, _ = estate
    async with console_on(tabops) as console:
        await console.sees("Lonely")
        await console.run("failures")
        await console.sees("x sets it aside")
        await console.press("enter", "x")
        await console.sees("Reason")
        await console.type("nobody [b]needs it")
        await console.press("enter")
        await console.sees("nobody [b]needs it")
        assert states(tabops)[0] == "set aside"
        await console.press("u")
        await console.sees("1 asset counts again")
    assert states(tabops)[0] == "taken back"


def test_the_changes_filter_knows_the_environment_and_the_columns(estate):
    tabops, sandbox = estate
    book = add(sandbox, "workbook", "Edited")
    tabops.pull()
    edit(sandbox, book, by="ben.okafor", calculations={"Margin": "1", "Übrig": "2"})
    tabops.pull()

    def found(text):
        return [each.name for each in tabops.call(ListRevisions(text=text)).revisions]

    for text in ("prod", "env:prod", "übrig", "column:MARGIN", "by:ben asset:edit kind:work"):
        assert found(text) == ["Edited"], text
    for text in ("env:test", "-env:prod", "column:edited", "by:ana", "change:margin"):
        assert found(text) == [], text
    done = tabops.run("changes", "--filter", "colum:margin", "--since", "2020-01-01")
    assert "column:" in done.stderr


def test_no_cell_of_any_csv_holds_json(estate, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tabops, _ = estate
    (file := tmp_path / "rows.csv").write_text("username,region\nana.silva,EMEA\n")
    target = Target(environment="prod", datasource="Live", table="Entitlement", source=str(file))
    tabops.configure("targets", "live", target)
    settings = {"key": ["username", "region"]}
    request = PushRequest(target="live", settings=settings)
    assert tabops.call(RunPush(request=request, options=SendOptions(force=True))).exit_code == 0
    sweep(tabops)
    (book := tmp_path / "a.twb").write_bytes(Designed("workbook", Design()).document())
    needed = {
        "uses": ["orders"], "search": ["margin"], "who": ["Live"], "access": ["ana.silva"],
        "revisions": ["Lonely"], "rows": ["live"], "release": ["--list"], "inspect": [str(book)],
        "diff": [str(book)] * 2, "download": ["Lonely"],
    }  # fmt: skip
    context = click.Context(cli)
    asked = [["pushes", "--user", "ana.silva"], ["pushes", "--show", "1"]] + [
        [name, *needed.get(name, ())]
        for name in cli.list_commands(context)
        if any("--csv" in each.opts for each in cli.get_command(context, name).params)
    ]
    assert len(asked) > 20
    for words in asked:
        done = CliRunner().invoke(
            cli, [*words, "--csv"], env={"TABOPS_HOME": str(tabops.home.data)}
        )
        rows = list(csv.reader(io.StringIO(done.stdout)))
        assert rows, (words, done.exception)
        cells = (cell for row in rows for cell in row)
        assert not [cell for cell in cells if cell.startswith(("{", '["', "[{", "[[", '"'))], words


async def test_broken_settings_are_listed_and_no_answer_passes_over_them(estate):
    tabops, _ = estate
    with tabops.home.config_file.open("a") as file:
        file.write('[environments.typo]\nurll = "x"\n[targets.slip]\ndatasourc = "x"\n')
    listed = {each["name"]: each for each in tabops.json("env", "list")}
    assert (listed["typo"]["health"], "urll" in listed["typo"]["problem"]) == ("failed", True)
    assert "urll" in tabops.run("env", "list").stderr
    assert "datasourc" in tabops.run("target", "list").stdout
    assert tabops.run("status", exit_code=1).stdout.count("urll") == 1
    assert tabops.call(ListUnused()).coverage.unlisted == ["typo"]
    assert "typo" in " ".join(tabops.call(ListStale()).notes)
    async with console_on(tabops) as console:
        await console.sees("Lonely")
        await console.press("E")
        await console.sees("typo")
        await console.press("down")
        await console.sees("urll")
        await console.press("P")
        await console.sees("slip")
