import getpass
from concurrent.futures import ThreadPoolExecutor

import pytest

from console.client.estate import AssetFilter, ListFailures
from console.client.events import Changed, LogLine
from console.client.pulls import PullProgress, Reprocess, StartPull, SteerPulls
from console.errors import TabopsError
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
    state,
)


@pytest.fixture
def background():
    pool = ThreadPoolExecutor()
    yield pool.submit
    pool.shutdown(wait=False)


def statuses(engine, **wanted):
    return [asset.deep_status for asset in assets(engine, **wanted).values()]


def reprocess(engine, *chosen, wait=True):
    ids = [asset.id for asset in chosen] or None
    return engine.call(Reprocess(filter=AssetFilter(ids=ids), wait=wait))


def test_statuses_and_progress_of_a_first_pull_and_a_reprocess(engine, make_sandbox):
    sandbox, events = make_sandbox(assets=3), []
    with engine.client.watching(events.append):
        with sandbox.faults.gate("download") as gate:
            connect(engine, sandbox)
            gate.wait(3)
            assert statuses(engine) == ["PROCESSING"] * 3
            deep = state(engine).deep
            assert (deep.trigger, deep.done, deep.total) == ("initial", 0, 3)
            wait_until(lambda: any(isinstance(e, PullProgress) and e.deep for e in events))
        idle(engine)
        at_rest = PullProgress(environment="prod", shallow=None, deep=None)
        wait_until(lambda: [e for e in events if isinstance(e, PullProgress)][-1] == at_rest)
        wait_until(lambda: sum(isinstance(e, LogLine) and bool(e.asset) for e in events) == 3)
    assert Changed(topic="assets", environment="prod") in events
    with sandbox.faults.gate("download") as gate:
        assert reprocess(engine, wait=False).queued == 3
        gate.wait(3)
        assert statuses(engine) == ["REPROCESSING"] * 3
    idle(engine)
    assert statuses(engine) == ["SUCCESS"] * 3
    latest = history(engine)[0]
    assert (latest.trigger, latest.by, latest.seen) == ("reprocess", getpass.getuser(), 3)
    assert {asset.reprocessed_by for asset in assets(engine).values()} == {getpass.getuser()}


def test_a_permanent_failure_stays_until_the_asset_changes(engine, sandbox):
    estate = in_the_past(sandbox).estate
    broken = estate.add("workbook", "Broken", b"<workbook><data")
    estate.add("workbook", "Empty", b"")
    locked = estate.add("datasource", "Locked")
    fault = sandbox.faults.inject("download", 403028, times=None, asset=locked.id)
    pulled(engine, sandbox)
    groups = engine.call(ListFailures())
    assert [(g.cause, g.assets) for g in groups] == [("corrupt file", 2), ("permission denied", 1)]
    engine.pull("prod")
    assert not sandbox.traffic.downloads
    fault.remove()
    reply = engine.call(Reprocess(filter=AssetFilter(cause="permission denied"), wait=True))
    assert (reply.queued, reply.failed) == (1, 0)
    estate.edit(broken, estate.add("workbook", "Good").content)
    engine.pull("prod")
    (failed,) = assets(engine, failed=True).values()
    assert (failed.name, failed.deep_status, failed.queued) == ("Empty", "FAILURE", False)
    assert assets(engine)[broken.id].error is None


def test_a_passing_fault_is_retried_now_and_after_the_next_shallow_pull(engine, make_sandbox):
    sandbox = make_sandbox(assets=3)
    unlucky, cursed, _ = sandbox.estate.assets()
    sandbox.faults.inject("download", 502, times=12, asset=unlucky.id)
    curse = sandbox.faults.inject("download", 500000, times=None, asset=cursed.id)
    connect(engine, sandbox)
    engine.pull("prod")
    assert {a.id: a.cause for a in assets(engine, failed=True).values()} == {
        cursed.id: "server error"
    }
    curse.remove()
    engine.pull("prod")
    assert statuses(engine) == ["SUCCESS"] * 3


def test_a_dead_server_fails_no_asset_and_ends_the_wait(engine, make_sandbox):
    sandbox = make_sandbox(assets=30)
    pulled(engine, sandbox)
    sandbox.stop()
    with pytest.raises(TabopsError, match="have not finished"):
        reprocess(engine)
    assert (state(engine).counts.failed, state(engine).counts.queued) == (0, 30)
    assert "Deep pulls are waiting" in state(engine).problem
    done = engine.run("pull", "prod", "--wait", exit_code=1)
    assert "The pull of prod failed" in done.stderr
    assert state(engine).health == "failed"
    sandbox.start()
    wait_until(lambda: state(engine).health == "ok" and not state(engine).counts.queued)
    assert statuses(engine) == ["SUCCESS"] * 30


def test_a_refused_sign_in_fails_no_asset_and_no_other_environment(engine, make_sandbox):
    sandbox, other = make_sandbox(assets=5), make_sandbox(assets=2, seed=1)
    pulled(engine, sandbox)
    pulled(engine, other, "test")
    sandbox.accounts.expire_sessions()
    refusal = sandbox.faults.inject("signin", 401001, times=None)
    with pytest.raises(TabopsError, match="have not finished"):
        reprocess(engine)
    assert refusal.hits == 1
    assert state(engine).counts.failed == 0
    with pytest.raises(TabopsError, match="pull of prod failed"):
        engine.pull()
    assert (history(engine, "test")[0].trigger, state(engine, "test").health) == ("refresh", "ok")
    refusal.remove()
    engine.pull("prod")
    assert state(engine).counts.queued == 0


def test_an_asset_that_changes_during_its_deep_pull_is_pulled_again(engine, make_sandbox):
    sandbox = in_the_past(make_sandbox(assets=1))
    (asset,) = sandbox.estate.assets()
    with sandbox.faults.gate("download", after=True) as gate:
        connect(engine, sandbox)
        gate.wait()
        sandbox.estate.edit(asset)
        engine.call(StartPull(environment="prod"))
        # The shallow pull ends while the download is still held.
        wait_until(lambda: [p.state for p in history(engine, kind="shallow")] == ["done"] * 2)
    idle(engine)
    assert sandbox.traffic.downloads[asset.id] == 2
    assert len(revisions(engine, asset.id)) == 1


def test_an_asset_deleted_before_its_download_is_deleted_not_failed(engine, make_sandbox):
    sandbox = make_sandbox(assets=2)
    asset = sandbox.estate.assets()[0]
    sandbox.faults.before("download", lambda: sandbox.estate.delete(asset), asset=asset.id)
    pulled(engine, sandbox)
    assert assets(engine, deleted=True).keys() == {asset.id}
    assert statuses(engine) == ["SUCCESS"]


def test_an_unchanged_document_is_inspected_again_only_on_request(engine, make_sandbox):
    sandbox = in_the_past(make_sandbox(assets=1))
    (asset,) = sandbox.estate.assets()
    pulled(engine, sandbox)
    query(engine, "DELETE FROM dependencies")
    sandbox.estate.rename(asset, "Renamed")
    engine.pull("prod")
    assert sandbox.traffic.downloads[asset.id] == 1
    assert not query(engine, "SELECT 1 FROM dependencies")
    reprocess(engine, asset)
    assert query(engine, "SELECT 1 FROM dependencies")
    assert [each["change"] for each in engine.json("changes", asset.id)] == ["renamed"]


def test_a_reprocess_goes_ahead_of_the_backlog_and_waits_for_itself_alone(
    engine, make_sandbox, background
):
    sandbox = make_sandbox(assets=40)
    with sandbox.faults.gate("download") as first:
        connect(engine, sandbox, max_concurrency=1)
        first.wait()
        wait_until(lambda: len(assets(engine)) == 40)
        last = max(assets(engine).values(), key=lambda asset: asset.key)
        rest = sandbox.faults.gate("download", skip=20)
        waiting = background(reprocess, engine, last)
        wait_until(lambda: history(engine)[0].trigger == "reprocess")
    with rest:
        assert waiting.result(60).failed == 0
        assert assets(engine)[last.id].deep_status == "SUCCESS"
        assert state(engine).counts.queued


def test_downloads_reach_the_ceiling_and_never_pass_it(engine, make_sandbox):
    sandbox = make_sandbox(assets=40)
    with sandbox.faults.gate("download") as gate:
        connect(engine, sandbox)
        gate.wait(16)
    idle(engine)
    assert sandbox.traffic.peak_in_flight == 16


def test_force_during_a_running_pull_gives_a_fresh_one(engine, sandbox, background):
    with sandbox.faults.gate("projects") as gate:
        connect(engine, sandbox)
        gate.wait()
        late = sandbox.estate.add("workbook", "After the listing", updated_at=EPOCH)
        engine.call(StartPull(environment="prod"))
        forced = background(engine.pull, "prod")
    forced.result(60)
    assert assets(engine)[late.id].deep_status == "SUCCESS"
    assert history(engine, kind="shallow")[-1].new == 0


def test_pause_holds_the_queue_across_a_restart_until_resumed(engine, make_sandbox):
    sandbox = make_sandbox(assets=4)
    pulled(engine, sandbox)
    engine.run("pause", "prod")
    with pytest.raises(TabopsError, match="tabops resume prod"):
        reprocess(engine)
    engine.stop()
    paused = state(engine.start())
    assert (paused.paused, paused.next_pull_at, paused.deep.phase) == (True, None, "paused")
    assert not sandbox.traffic.downloads
    engine.run("resume")
    wait_until(lambda: statuses(engine) == ["SUCCESS"] * 4)


def test_cancel_empties_the_queue_and_the_next_pull_makes_up_for_it(
    engine, make_sandbox, background
):
    sandbox = make_sandbox(assets=30)
    with sandbox.faults.gate("download") as gate:
        connect(engine, sandbox)
        gate.wait(16)
        waiting = background(reprocess, engine, sandbox.estate.assets()[0])
        wait_until(lambda: history(engine)[0].trigger == "reprocess")
        engine.run("cancel", "prod")
        with pytest.raises(TabopsError, match="Cancelled by"):
            waiting.result(60)
        assert statuses(engine) == ["UNKNOWN"] * 30
        assert state(engine).counts.queued == 0
        assert {pull.state for pull in history(engine, kind="deep")} == {"cancelled"}
    engine.pull("prod")
    assert statuses(engine) == ["SUCCESS"] * 30


def test_cancel_ends_a_shallow_pull(engine, sandbox):
    with sandbox.faults.gate("workbooks") as gate:
        connect(engine, sandbox)
        gate.wait()
        engine.call(SteerPulls(action="cancel"))
        assert [pull.state for pull in history(engine)] == ["cancelled"]


def test_three_sites_on_one_token_through_faults_and_expiring_sessions(engine, make_sandbox):
    sandbox = make_sandbox(assets=240, sites=["", "hr", "finance"], latency=0.05)
    sandbox.faults.failure_rate = 0.2
    sandbox.faults.session_seconds = 2
    connect(engine, sandbox)
    wait_until(lambda: statuses(engine) == ["SUCCESS"] * 240, seconds=200)
    assert sandbox.traffic.requests["download"] > 240


def test_a_server_that_redirects_everything_fails_no_asset(engine, make_sandbox):
    sandbox, elsewhere = make_sandbox(assets=3), make_sandbox()
    pulled(engine, sandbox)
    sandbox.faults.redirect_to = elsewhere.url
    with pytest.raises(TabopsError, match="redirects to"):
        reprocess(engine)
    assert state(engine).counts.failed == 0
