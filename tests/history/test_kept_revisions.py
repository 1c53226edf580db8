"""Listing, comparing and downloading the revisions that Tableau keeps."""

import json
import zipfile
from pathlib import Path

import pytest

from console.client import saving
from console.client.history import DiffRevisions, FetchDownload, ListKeptRevisions, ReadDownload
from console.client.insight import ListRevisions
from console.client.writes import ListWrites
from console.documents.without_data import remove_data
from console.errors import InputError
from console.sandbox.content import pack
from console.sandbox.designs import Design
from console.tableau import replies
from console.tableau.revisions import read_revision
from tests.support.estate import idle, in_the_past, pulled
from tests.support.needs import REST_SAMPLES, require
from tests.support.sandbox import repository_for


def download(engine, folder, asset, **asked):
    held = engine.call(FetchDownload(asset=asset.id, **asked))
    path = folder / saving.file_name(held)
    saving.save(engine.client, held, path, overwrite=True)
    return path


@pytest.mark.parametrize("flipped", [False, True])
def test_a_bad_publish_is_found_and_the_revision_before_it_downloaded(
    engine, sandbox, tmp_path, flipped
):
    estate, faults = in_the_past(sandbox).estate, sandbox.faults
    if flipped:
        faults.revisions_newest_first, faults.current_revision_code = True, 404024
        faults.file_name, faults.content_length = "hostile", False
    book = estate.add("workbook", "../Pay: 2026", Design(security="source"), owner="ana")
    good = book.content.document()
    pulled(engine, sandbox, repository=repository_for(sandbox, tmp_path) if flipped else None)
    estate.edit(book, Design(), by="bo")
    engine.pull()
    idle(engine)

    [bad] = engine.call(ListRevisions()).revisions
    assert (bad.id, bad.publisher) == (book.id, "bo")
    rows = engine.call(ListKeptRevisions(asset=bad.id)).rows
    assert [(r.number, r.publisher, r.current) for r in rows] == [
        (2, "bo", True),
        (1, "ana", False),
    ]
    found = engine.call(DiffRevisions(asset=bad.id, old=1, new=2))
    assert found.findings == [each.message for each in bad.findings] != []
    before = download(engine, tmp_path, book, revision=1)
    assert (before, before.read_bytes()) == (tmp_path / "_Pay_ 2026-r1.twb", good)
    assert before.stat().st_mode & 0o077 == 0
    assert download(engine, tmp_path, book, revision=2).read_bytes() == book.content.document()
    record = engine.call(ListWrites()).rows[1]
    assert (record.kind, record.title) == ("download", "../Pay: 2026, revision 1, without data")
    assert not list(engine.home.uploads.iterdir())


@pytest.mark.parametrize("stays_in", [True, False])
def test_rows_come_only_when_asked_for(engine, sandbox, tmp_path, stays_in):
    faults = in_the_past(sandbox).faults
    faults.include_extract_ignored = faults.old_revisions_keep_live_data = stays_in
    live = sandbox.add_live_source(fact_rows=10)
    sandbox.estate.edit(live)
    book = sandbox.estate.add("workbook", "Packed", Design(extract=True))
    pulled(engine, sandbox)

    def has_data(asset, **asked):
        path = download(engine, tmp_path, asset, **asked)
        if not zipfile.is_zipfile(path):
            return path.suffix != ".tds"
        with zipfile.ZipFile(path) as packed:
            return any(name.endswith(".hyper") for name in packed.namelist())

    assert not any([has_data(live), has_data(live, revision=1), has_data(book)])
    assert all([has_data(live, extract=True), has_data(book, extract=True)])
    assert has_data(live, revision=1, extract=True) == stays_in


def test_only_the_document_and_its_pictures_stay_in_a_package(tmp_path):
    data = ["Data/x/Sales.HYPER", "pay.csv", "TwbxExternalCache/r/0.bin", "Data\\rows"]
    path = tmp_path / "book.twbx"
    path.write_bytes(pack([(name, b"1") for name in ("a.twb", "Image/logo.PNG", *data)]))
    assert remove_data(path) == data
    with zipfile.ZipFile(path) as packed:
        assert packed.namelist() == ["a.twb", "Image/logo.PNG"]


def test_what_cannot_be_had_is_explained_and_nothing_is_overwritten(engine, sandbox, tmp_path):
    estate = in_the_past(sandbox).estate
    book = estate.add("workbook", "Plan")
    estate.edit(book)
    estate.delete_revision(book, 1)
    for project in ("A", "B"):
        estate.add("workbook", "Twin", project=project)
    pulled(engine, sandbox)
    refused = {
        "deleted revision 1": FetchDownload(asset="plan", revision=1),
        "no revision 7": DiffRevisions(asset="Plan", old=2, new=7),
        "fits several": ListKeptRevisions(asset="Twin"),
        "no longer holds": ReadDownload(handle="unheard-of"),
    }
    for words, call in refused.items():
        with pytest.raises(InputError, match=words):
            engine.call(call)

    sandbox.faults.revision_history = False
    page = engine.call(ListKeptRevisions(asset="Plan"))
    assert (page.rows, "unknown" in page.notes[0]) == ([], True)
    saved = json.loads(engine.run("download", "Plan", "-o", tmp_path, "--json").stdout)
    assert (saved["revision"], saved["path"]) == (None, str(tmp_path / "Plan.twb"))
    Path(saved["path"]).write_text("mine")
    assert "--overwrite" in engine.run("download", "Plan", "-o", tmp_path, exit_code=2).stderr
    assert Path(saved["path"]).read_text() == "mine"


@pytest.mark.parametrize("kind", ["workbook", "datasource"])
def test_real_lists_of_revisions_parse(kind):
    require(REST_SAMPLES.is_dir(), "../shared/rest-samples")
    body = (REST_SAMPLES / f"{kind}_revision.xml").read_bytes()
    found = replies.page(body, "revision", read_revision, "revisionNumber").items.values()
    assert [(r.number, r.current, r.deleted) for r in found] == [
        (1, False, False),
        (2, False, False),
        (3, True, False),
    ]
