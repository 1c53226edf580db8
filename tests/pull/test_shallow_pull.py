import os
import time

import pytest

from console.client.estate import NO_PROJECT, ListTree
from console.sandbox import Design
from console.sandbox.designs import Designed
from console.sandbox.estate import EPOCH
from tests.support.engine import wait_until
from tests.support.estate import (
    assets,
    connect,
    history,
    idle,
    in_the_past,
    pulled,
    query,
    revisions,
    served_records,
    state,
    stored_records,
    watch_asset_writes,
)
from tests.support.sandbox import repository_for


def figures(pull):
    return pull.new, pull.changed, pull.deleted


@pytest.fixture(params=["rest", "repository"])
def source(request, tmp_path):
    """The settings that make an environment read from either source."""
    if request.param == "rest":
        return lambda sandbox: {}
    return lambda sandbox: {"repository": repository_for(sandbox, tmp_path)}


def test_the_initial_pull_starts_by_itself_and_asks_once_for_each_asset(engine, make_sandbox):
    sandbox = make_sandbox(assets=40, sites=["", "hr"])
    connect(engine, sandbox)
    idle(engine)
    assert stored_records(engine) == served_records(sandbox)
    assert {asset.deep_status for asset in assets(engine).values()} == {"SUCCESS"}
    assert list(sandbox.traffic.downloads.values()) == [1] * 40
    assert not {"revisions", "workbook", "datasource"} & sandbox.traffic.requests.keys()
    deep, shallow = history(engine)
    assert (shallow.trigger, shallow.state, shallow.seen, shallow.new) == (
        "initial",
        "done",
        40,
        40,
    )
    assert (deep.trigger, deep.state, deep.seen, deep.failed) == ("initial", "done", 40, 0)
    assert deep.requests >= 40
    assert deep.bytes >= sum(sandbox.traffic.downloaded_bytes.values())
    assert state(engine).health == "ok"


def test_one_file_changed_and_one_removed(engine, make_sandbox, tmp_path):
    folder = tmp_path / "content"
    folder.mkdir()

    def save(name, formula, at):
        design = Design(calculations={"Margin": formula})
        (folder / name).write_bytes(Designed("workbook", design).document())
        os.utime(folder / name, (at, at))

    for name in ("a.twb", "b.twb", "c.twb"):
        save(name, "[amount]", EPOCH)
    sandbox = make_sandbox(content=folder)
    pulled(engine, sandbox)
    save("a.twb", "[cost]", EPOCH + 60)
    (folder / "b.twb").unlink()
    (pull,) = engine.pull("prod")
    assert figures(pull) == (0, 1, 1)
    assert sandbox.traffic.downloads == {sandbox.estate.named("a").id: 1}
    assert [asset.name for asset in assets(engine, deleted=True).values()] == ["b"]


def test_nothing_changed_downloads_and_writes_nothing(engine, make_sandbox, source):
    sandbox = make_sandbox(assets=12)
    pulled(engine, sandbox, **source(sandbox))
    written = watch_asset_writes(engine)
    (pull,) = engine.pull("prod")
    assert written() == []
    assert (pull.seen, *figures(pull)) == (12, 0, 0, 0)
    assert not sandbox.traffic.downloads


def test_changes_that_leave_the_timestamp_alone_need_no_download(engine, make_sandbox, source):
    sandbox = make_sandbox(assets=12)
    estate = sandbox.estate
    sandbox.faults.metadata_moves_updated_at = False
    estate.add("workbook", "Deep", project="Old/Inner", updated_at=EPOCH)
    pulled(engine, sandbox, **source(sandbox))
    first, second, third, fourth, *_ = estate.assets("workbook")
    estate.rename(first, "Q1 [/old], 100% 🚀")
    estate.move(second, "Elsewhere/Below")
    estate.change_owner(third, "søren")
    estate.move(fourth, None)
    estate.rename_project("Old", "New")
    (pull,) = engine.pull("prod")
    assert figures(pull) == (0, 4, 0)
    assert stored_records(engine) == served_records(sandbox)
    assert not sandbox.traffic.downloads
    assert assets(engine, project=NO_PROJECT).keys() == {fourth.id}


def test_an_edit_is_recorded_with_its_publisher(engine, make_sandbox, source):
    sandbox = in_the_past(make_sandbox(assets=3))
    pulled(engine, sandbox, **source(sandbox))
    asset = sandbox.estate.assets()[0]
    sandbox.estate.edit(asset, by="ana")
    engine.pull("prod")
    assert revisions(engine, asset.id) == [("ana", assets(engine)[asset.id].updated_at)]


def test_switching_between_rest_and_the_repository_downloads_nothing(
    engine, make_sandbox, tmp_path
):
    sandbox = make_sandbox(assets=12, sites=["", "hr"])
    repository = repository_for(sandbox, tmp_path)
    pulled(engine, sandbox)
    for expected, settings in [("repository", {"repository": repository}), ("rest", {})] * 2:
        connect(engine, sandbox, **settings)
        (pull,) = engine.pull("prod")
        assert (pull.source, *figures(pull)) == (expected, 0, 0, 0)
    assert not sandbox.traffic.downloads


def test_the_repository_skips_a_refresh_and_falls_back_when_down(engine, make_sandbox, tmp_path):
    sandbox = make_sandbox(assets=4)
    pulled(engine, sandbox, repository=repository_for(sandbox, tmp_path))
    sandbox.estate.refresh_extract(sandbox.estate.assets()[0])
    assert figures(engine.pull("prod")[0]) == (0, 1, 0)
    connect(engine, sandbox, repository=repository_for(sandbox, tmp_path, database="missing"))
    (pull,) = engine.pull("prod")
    assert (pull.source, pull.state) == ("rest", "done")
    assert "Fell back to REST" in pull.note
    assert "Fell back to REST" in state(engine).problem
    assert not sandbox.traffic.downloads


def test_an_asset_back_from_the_recycle_bin_has_its_history(engine, make_sandbox, source):
    sandbox = in_the_past(make_sandbox(assets=3))
    pulled(engine, sandbox, **source(sandbox))
    asset = sandbox.estate.assets("workbook")[0]
    sandbox.estate.edit(asset)
    engine.pull("prod")
    key = assets(engine)[asset.id].key
    sandbox.estate.delete(asset)
    assert figures(engine.pull("prod")[0]) == (0, 0, 1)
    assert asset.id not in assets(engine)
    sandbox.estate.restore(asset)
    assert figures(engine.pull("prod")[0]) == (1, 0, 0)
    assert assets(engine)[asset.id].key == key
    # The edit, the deletion and the restore.
    assert len(revisions(engine, asset.id)) == 3


def test_an_absence_is_no_deletion_until_tableau_confirms_it(engine, make_sandbox):
    sandbox = make_sandbox(assets=8)
    pulled(engine, sandbox)
    hidden, deleted, *_ = sandbox.estate.assets("workbook")
    sandbox.estate.hide(hidden)
    sandbox.estate.delete(deleted)
    fault = sandbox.faults.inject("workbook", 503, times=None, asset=deleted.id)
    (pull,) = engine.pull("prod")
    assert (pull.state, pull.deleted, len(assets(engine))) == ("incomplete", 0, 8)
    assert state(engine).health == "warning"
    fault.remove()
    (pull,) = engine.pull("prod")
    assert assets(engine, deleted=True).keys() == {deleted.id}
    assert "1 asset that the account cannot see" in pull.note


def test_a_failed_listing_deletes_nothing(engine, make_sandbox):
    sandbox = make_sandbox(assets=8)
    pulled(engine, sandbox)
    sandbox.faults.inject("workbooks", "html", times=None)
    engine.run("pull", "prod", "--wait", exit_code=None)
    assert history(engine)[0].state in ("failed", "incomplete")
    assert stored_records(engine) == served_records(sandbox)


def test_a_lagging_index_neither_revives_nor_turns_back(engine, make_sandbox, tmp_path):
    sandbox = in_the_past(make_sandbox(assets=4))
    pulled(engine, sandbox, repository=repository_for(sandbox, tmp_path))
    estate = sandbox.estate
    edited, deleted, *_ = estate.assets()
    estate.freeze_index()
    estate.edit(edited)
    estate.delete(deleted)
    estate.add("workbook", "Not indexed yet")
    engine.pull("prod")
    sandbox.traffic.reset()
    connect(engine, sandbox)
    (pull,) = engine.pull("prod")
    assert (pull.source, *figures(pull)) == ("rest", 0, 0, 0)
    assert stored_records(engine) == served_records(sandbox)
    assert not sandbox.traffic.downloads


def test_a_download_waits_out_the_second_of_its_edit(engine, sandbox):
    pulled(engine, sandbox)
    asset = sandbox.estate.add("workbook", "Fresh")
    asked_at = []
    sandbox.faults.before("download", lambda: asked_at.append(time.time()), times=None)
    engine.pull("prod")
    engine.pull("prod")
    assert len(asked_at) == 1
    assert asked_at[0] >= asset.updated_at + 1


def test_a_download_that_could_miss_an_edit_is_repeated(engine, sandbox):
    pulled(engine, sandbox)
    asset = sandbox.estate.add("workbook", "Ahead", updated_at=int(time.time()) + 200)
    engine.pull("prod")
    sandbox.estate.edit(asset, same_second=True)
    engine.pull("prod")
    assert len(revisions(engine, asset.id)) == 1


def test_projects_come_and_go_and_the_tree_adds_up(engine, sandbox):
    estate = sandbox.estate
    estate.add("workbook", "Top", project="Sales", updated_at=EPOCH)
    estate.add("workbook", "Broken", b"nonsense", project="Sales/EMEA/North", updated_at=EPOCH)
    estate.add("workbook", "Mine", project=None, updated_at=EPOCH)
    pulled(engine, sandbox)

    def children(project=None):
        nodes = engine.call(ListTree(environment="prod", site="", project=project))
        return [(n.name, n.counts.assets, n.counts.failed, n.has_children) for n in nodes]

    assert children() == [
        ("Default", 0, 0, False),
        ("Sales", 2, 1, True),
        (NO_PROJECT, 1, 0, False),
    ]
    assert children(estate.project("Sales").id) == [("EMEA", 1, 1, True)]
    estate.move_project("Sales/EMEA", "Default")
    estate.delete_project("Sales")
    engine.pull("prod")
    assert children() == [("Default", 1, 1, True), (NO_PROJECT, 1, 0, False)]
    assert stored_records(engine) == served_records(sandbox)
    (site,) = engine.call(ListTree(environment="prod"))
    assert site.counts == state(engine).counts


@pytest.mark.parametrize("sites", [("", "hr"), ("*",)])
def test_a_lost_site_keeps_its_assets(engine, make_sandbox, sites, source):
    sandbox = make_sandbox(assets=8, sites=["", "hr"])
    pulled(engine, sandbox, sites=sites, **source(sandbox))
    sandbox.estate.suspend_site("hr")
    (pull,) = engine.pull("prod")
    assert pull.state == "incomplete"
    assert "site hr" in pull.note.lower()
    assert [asset.last_result for asset in assets(engine).values()] == ["SUCCESS"] * 8


def test_a_site_left_out_of_the_settings_is_hidden_until_it_is_back(engine, make_sandbox):
    sandbox = make_sandbox(assets=8, sites=["", "hr"])
    pulled(engine, sandbox)
    before = {asset.key for asset in assets(engine).values()}
    connect(engine, sandbox, sites=("hr",))
    engine.pull("prod")
    assert {asset.site for asset in assets(engine).values()} == {"hr"}
    assert not assets(engine, deleted=True)
    connect(engine, sandbox)
    engine.pull("prod")
    assert {asset.key for asset in assets(engine).values()} == before


def test_a_new_address_never_mixes_two_servers(engine, make_sandbox):
    old, new = make_sandbox(assets=5, seed=1), make_sandbox(assets=3, seed=2)
    pulled(engine, old)
    connect(engine, new)
    wait_until(lambda: stored_records(engine) == served_records(new))
    assert not assets(engine, deleted=True)


def test_a_server_that_only_moved_keeps_everything(engine, make_sandbox):
    old, moved = make_sandbox(assets=5), make_sandbox(assets=5)
    pulled(engine, old)
    connect(engine, moved)
    engine.pull("prod")
    assert all(asset.url.startswith(moved.url) for asset in assets(engine).values())
    assert not moved.traffic.downloads


def test_the_schedule_finds_changes_and_old_history_goes(engine, sandbox):
    pulled(engine, sandbox)
    (first,) = history(engine)
    query(engine, "UPDATE pulls SET started_at = '2020-01-01T00:00:00Z' WHERE id = ?", first.id)
    sandbox.estate.add("workbook", "Later", updated_at=EPOCH)
    connect(engine, sandbox, pull_period="200ms")
    wait_until(lambda: [a for a in assets(engine).values() if a.deep_status == "SUCCESS"])
    wait_until(lambda: {pull.trigger for pull in history(engine)} == {"schedule"})


def test_an_engine_without_sites_has_no_assets(engine):
    assert assets(engine) == assets(engine, text="site:hr") == assets(engine, project="A") == {}
    assert engine.call(ListTree(environment="prod")) == []


def test_a_repeated_question_follows_the_estate(engine, make_sandbox):
    sandbox = in_the_past(make_sandbox(assets=4))
    pulled(engine, sandbox)
    first, second, *_ = sandbox.estate.assets()

    def after(change):
        change()
        engine.pull("prod")
        return list(assets(engine, text="wanted"))

    assert after(lambda: sandbox.estate.rename(first, "Wanted B")) == [first.id]
    assert after(lambda: sandbox.estate.rename(second, "Wanted A")) == [second.id, first.id]
    assert after(lambda: sandbox.estate.delete(first)) == [second.id]
