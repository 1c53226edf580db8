"""Generated estates, followed folders and the demo's content."""

import inspect
import io
import os
import shutil
import zipfile

import pytest

from console.documents.diff import diff
from console.documents.inspector import inspect_file
from console.documents.shape import shape
from console.errors import InputError
from console.sandbox import Sandbox, showcase
from console.sandbox.authors import Authors
from console.sandbox.calls import CALLS, perform
from console.sandbox.content import Packing
from console.sandbox.designs import Design
from console.sandbox.showcase_access import ANALYST, add_access
from console.sandbox.showcase_operations import add_operations
from tests.sandbox.test_sandbox_rest import Rest
from tests.support.needs import CORPUS, corpus_file, corpus_files, require


def described(**options):
    assets = Sandbox(**options).estate.assets()
    return [(a.id, a.name, a.project.path, a.updated_at, a.content.document()) for a in assets]


def test_a_seed_fixes_the_estate_and_no_two_files_are_alike():
    estate = described(assets=200, seed=3)
    assert estate == described(assets=200, seed=3) != described(assets=200, seed=4)
    assert len({row[0] for row in estate}) == len({row[-1] for row in estate}) == 200


def test_generated_files_can_be_read_and_an_edit_changes_one_formula():
    estate = Sandbox(assets=25).estate
    for asset in estate.assets():
        before = inspect_file(asset.content.download(Packing()))
        estate.edit(asset)
        after = inspect_file(asset.content.download(Packing(extract=False)))
        assert [change.change for change in diff(before, after)] == ["changed"]


def test_authors_make_a_change_at_every_step():
    estate, changes = Sandbox(assets=60).estate, []
    estate.listeners.append(changes.append)
    authors = Authors(estate, seed=0)
    for _ in range(24):
        authors.step()
    assert len(changes) == 24
    for asset in (asset for asset in estate.assets() if len(asset.revisions) > 1):
        assert diff(*(inspect_file(r.content.document()) for r in asset.revisions[-2:]))


def test_authors_leave_alone_what_was_not_generated_and_stop_when_offboarded():
    estate = Sandbox(assets=6).estate
    source = estate.add("datasource", "Described", Design(security="source"))
    book = estate.add("workbook", "On it", Design(published=source.content_url))
    estate.set_role(leaver := estate.assets()[0].owner, "Unlicensed")
    authors, began = Authors(estate, seed=0), estate.now()
    for _ in range(60):
        authors.step()
    assert [(len(each.revisions), each.deleted) for each in (source, book)] == [(1, False)] * 2
    published = (r for asset in estate.all_assets.values() for r in asset.revisions)
    assert leaver not in {r.publisher for r in published if r.published_at >= began}


def test_a_generated_site_has_its_share_of_locks_and_runs():
    sandbox = Sandbox(assets=2000, users=100, groups=10, runs=3000)
    assets = sandbox.estate.assets()
    assert [a.id for a in assets] == [a.id for a in Sandbox(assets=2000).estate.assets()]
    assert 1340 <= sum(asset.controller is not None for asset in assets) <= 1400
    assert all(asset.rules() for asset in assets)
    assert (len(sandbox.estate.users), len(sandbox.estate.groups)) == (107, 11)
    assert len(sandbox.refreshes.runs) == 3000


def test_the_demo_has_questions_worth_asking(sandbox):
    estate, allows = sandbox.estate, sandbox.permissions.allows
    live = showcase.add_showcase(sandbox, 1)
    add_operations(sandbox)
    add_access(sandbox, live)
    close = estate.named("Month-End Close")
    readers = [allows(estate.user(name), close, "Read") for name in ("june.kim", "ivan.costa")]
    assert readers == [True, False]
    assert allows(estate.user(ANALYST), live, "ExportXml")
    assert estate.named("Depot Shipments").task.suspended


def test_every_call_can_be_made_from_json(sandbox):
    made = perform(
        sandbox, "estate", "add", {"kind": "workbook", "name": "W", "content": {"extract": True}}
    )
    rule = {"item": made.id, "capabilities": "Read", "mode": "Deny", "group": "A"}
    perform(sandbox, "permissions", "set", rule)
    assert made.rules() == {sandbox.estate.group("A"): {"Read": "Deny"}}
    assert perform(sandbox, "refreshes", "run", {"asset": made.id, "state": "failed"}).finish_code
    for part, names in CALLS.items():
        for name in names.split():
            for parameter in inspect.signature(getattr(getattr(sandbox, part), name)).parameters:
                with pytest.raises(InputError):
                    perform(sandbox, part, name, {parameter: [[]]})


def test_the_saved_model_is_live_and_secured(sandbox, tmp_path):
    showcase.write_model(sandbox, path := tmp_path / "model.tdsx")
    model = shape(inspect_file(path))
    assert (model.live_to_hyper, model.security_enforced) == (True, True)
    assert [table.name for table in model.tables] == ["Fact", "Entitlement"]
    assert [(c.table, c.column) for c in model.user_columns] == [("Entitlement", "username")]


def test_the_corpus_is_served_as_it_is(make_sandbox):
    require(CORPUS.is_dir(), "../shared/corpus")
    rest = Rest(sandbox := make_sandbox(content=CORPUS))
    assert len(rest.names("workbooks")) + len(rest.names("datasources")) == 96
    served = (rest.send(f"{a.kind}s/{a.id}/content").content for a in sandbox.estate.assets())
    assert sorted(served) == sorted(path.read_bytes() for path in corpus_files())
    book = sandbox.estate.named("WorkbookWithExtract")
    light = rest.send(f"workbooks/{book.id}/content?includeExtract=false").content
    archive = zipfile.ZipFile(io.BytesIO(light))
    assert [archive.read(name) for name in archive.namelist()] == [book.content.document()]


def test_a_folder_is_followed(make_sandbox, tmp_path):
    (tmp_path / "Sales/EMEA").mkdir(parents=True)
    for name in ("Sales/EMEA/a.twb", "b.TWB", "Sales/notes.txt", "~b.twb", "Sales/data.hyper"):
        (tmp_path / name).write_text("<workbook/>")
    rest = Rest(sandbox := make_sandbox(content=tmp_path))
    a, b = sandbox.estate.assets()
    assert (a.project.path, b.project.path) == ("Sales/EMEA", "Default")
    assert [asset.id for asset in Sandbox(content=tmp_path).estate.assets()] == [a.id, b.id]

    before, updated_at = (tmp_path / "b.TWB").stat(), b.updated_at
    (tmp_path / "b.TWB").write_text("<workbooK/>")
    os.utime(tmp_path / "b.TWB", ns=(before.st_atime_ns, before.st_mtime_ns))
    shutil.rmtree(tmp_path / "Sales")
    assert (rest.names("workbooks"), rest.names("projects")) == (["b"], ["Default"])
    assert b.updated_at > updated_at
    assert rest.send(f"workbooks/{b.id}/content").text == "<workbooK/>"
    assert rest.code(f"workbooks/{a.id}") == 404006

    (tmp_path / "Sales/EMEA").mkdir(parents=True)
    (tmp_path / "Sales/EMEA/a.twb").write_text("<workbook/>")
    assert (rest.names("workbooks"), rest.code(f"workbooks/{a.id}")) == (["a", "b"], None)


@pytest.mark.parametrize("name", ["publish-multi-table-hyper_test.tdsx", "superstore_sample.hyper"])
def test_writes_go_to_a_private_copy(make_sandbox, tmp_path, name):
    original = corpus_file("publish-multi-table-hyper_test.tdsx").with_name(name)
    copy = shutil.copyfile(original, tmp_path / name)
    (asset,) = (sandbox := make_sandbox(content=tmp_path)).estate.assets()
    sandbox.execute(asset, "CREATE TABLE added AS SELECT 1 AS one")
    assert sandbox.query(asset, "SELECT * FROM added") == [(1,)]
    assert (list(tmp_path.iterdir()), copy.read_bytes()) == ([copy], original.read_bytes())
