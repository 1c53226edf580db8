"""Moving assets to another project."""

import pytest

from console.client.pulls import StartPull
from console.client.writes import PreviewMove
from console.errors import InputError
from tests.support.writing import killed_at, owned, person, send, undo


def move(assets, project, **options):
    return PreviewMove(assets=[asset.id for asset in assets], project=project, **options)


def test_the_preview_says_who_gains_and_loses_sight(site):
    estate, permissions = site.sandbox.estate, site.sandbox.permissions
    owner, reader, archivist = (person(site.sandbox) for _ in range(3))
    book, archive = owned(site.sandbox, owner, project="Live"), estate.project("Old/Archive")
    estate.project("Open")
    permissions.allow(book, "Read", user=reader.name)
    permissions.allow(archive, "Read", user=archivist.name, default_for="workbook")
    permissions.lock(archive, "LockedToProject")
    site.tabops.call(StartPull(wait=True, sweep=True))
    assert site.tabops.call(move([book], "Open")).steps[0].note.startswith("Nobody gains or loses")
    done = site.tabops.json("move", book.name, "--project", "archive", "--yes")
    assert done["state"] == "verified" and book.project is archive
    note = done["steps"][0]["note"]
    assert f"Gain sight: {archivist.name}. Lose sight: {reader.name}." in note
    assert permissions.allows(archivist, book, "Read") and not permissions.allows(
        reader, book, "Read"
    )
    site.tabops.pull()
    back = site.tabops.json("undo", done["number"], "--yes")
    assert book.project.name == "Live" and "Check them" in back["left"][0]
    assert "Nobody gains" in back["steps"][0]["note"] and permissions.allows(
        archivist, book, "Read"
    )
    permissions.lock("Open")
    assert "is unknown" in site.tabops.call(move([book], "Open")).steps[0].note


def test_a_taken_name_a_personal_space_and_a_target_that_names_its_project(site):
    estate, owner, table = site.sandbox.estate, person(site.sandbox), site.table()
    clash, private = owned(site.sandbox, owner), owned(site.sandbox, owner, project=None)
    estate.add("workbook", clash.name, project="Crowded")
    table.configure(datasource=table.asset.name, project=table.asset.project.name)
    site.tabops.pull()
    report = send(site.tabops, move([clash, private, table.asset], "Crowded"))
    assert [step.state for step in report.steps] == ["failed", "done", "skipped"]
    assert "unknown" in report.steps[1].note.lower() and f"Pushes to {table.name}" in report.left[1]
    assert "Personal Space" in undo(site.tabops, report).left[0]
    below = f"{table.asset.project.name}/Below"
    estate.project(below)
    assert site.tabops.call(move([table.asset], below)).steps[0].state == "skipped"
    with pytest.raises(InputError, match="no project"):
        site.tabops.call(move([clash], "Nowhere"))


@pytest.mark.parametrize("after", [False, True])
def test_kill_9_closes_it_as_partial(site, after):
    owner, project = person(site.sandbox), site.sandbox.estate.project("Later")
    assets = [owned(site.sandbox, owner) for _ in range(3)]
    site.tabops.pull()
    call = move(assets, "Later")
    report = killed_at(site.tabops, site.sandbox, call, "update_asset", after=after, skip=1)
    assert report.state == "partial"
    assert [step.state == "done" for step in report.steps] == [a.project is project for a in assets]
    assert send(site.tabops, call).state == "verified" and all(a.project is project for a in assets)
