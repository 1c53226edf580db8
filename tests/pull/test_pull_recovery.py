import random
import resource
import signal
import sys
from collections import Counter
from pathlib import Path

import psutil
import pytest

from console.client.admin import Hello, RemoveEnvironment
from console.client.estate import AssetFilter
from console.client.pulls import Reprocess
from console.config.file import ConfigFile
from console.errors import TabopsError
from tests.support.engine import has_ended, wait_until
from tests.support.estate import (
    assets,
    connect,
    history,
    idle,
    pulled,
    query,
    revisions,
    served_records,
    state,
    stored_records,
)


def ids(engine, condition):
    return {luid for (luid,) in query(engine, f"SELECT id FROM assets WHERE {condition}")}


def workers(engine):
    children = psutil.Process(engine.call(Hello()).pid).children()
    return [child for child in children if "console.pull.parse_worker" in child.cmdline()]


def test_a_restart_downloads_nothing_and_hides_nothing(engine, make_sandbox):
    sandbox = make_sandbox(assets=3)
    broken = sandbox.estate.add("workbook", "Broken", b"nonsense", updated_at=1)
    pulled(engine, sandbox)
    before = assets(engine)
    engine.stop()
    engine.start().pull("prod")
    for asset in assets(engine).values():
        was = before[asset.id]
        assert asset.deep_status == "UNKNOWN"
        assert (asset.last_result, asset.error) == (was.deep_status, was.error)
        assert asset.last_pulled_at == was.last_pulled_at
    assert assets(engine, failed=True).keys() == assets(engine, text="status:failure").keys()
    assert assets(engine, failed=True).keys() == {broken.id}
    assert state(engine).counts.failed == 1
    assert not sandbox.traffic.downloads
    assert not workers(engine)


def test_a_stop_in_mid_pull_downloads_nothing_twice(engine, make_sandbox):
    sandbox = make_sandbox(assets=30, latency=0.05)
    connect(engine, sandbox, max_concurrency=2)
    wait_until(lambda: len(sandbox.traffic.downloads) > 3)
    engine.stop()
    sandbox.latency = 0
    idle(engine.start())
    assert list(sandbox.traffic.downloads.values()) == [1] * 30
    assert sum(pull.seen for pull in history(engine, kind="deep")) == 30


def test_results_of_an_older_inspector_are_refreshed_without_a_change(engine, make_sandbox):
    sandbox = make_sandbox(assets=3)
    pulled(engine, sandbox)
    engine.stop()
    query(engine, "UPDATE assets SET inspector_version = 0")
    query(engine, "UPDATE inspections SET inspector_version = 0, document = x'789c030000000001'")
    idle(engine.start())
    assert [asset.deep_status for asset in assets(engine).values()] == ["SUCCESS"] * 3
    assert not query(engine, "SELECT 1 FROM inspections WHERE inspector_version = 0")
    assert not any(revisions(engine, luid) for luid in assets(engine))


def test_an_environment_that_leaves_the_settings_keeps_its_data(engine, make_sandbox):
    sandbox = make_sandbox(assets=3)
    pulled(engine, sandbox)
    config = engine.home.config_file
    text = config.read_text()
    config.write_text(text + "pull_period = 'often'\n")
    assert (state(engine).health, len(assets(engine))) == ("failed", 3)
    assert "often" in engine.run("pull", "prod", exit_code=2).stderr
    config.write_text(text)
    ConfigFile(config).remove("environments", "prod")
    assert "tabops env remove prod" in state(engine).problem
    assert len(assets(engine, environment="prod")) == 3
    config.write_text(text)
    engine.pull("prod")
    assert not sandbox.traffic.downloads
    engine.call(RemoveEnvironment(name="prod"))
    for table in ("environments", "projects", "assets", "inspections", "pulls"):
        assert not query(engine, f"SELECT 1 FROM {table}")


def test_an_environment_goes_stale(engine, sandbox):
    pulled(engine, sandbox)
    engine.stop()
    query(engine, "UPDATE environments SET last_good_pull_at = '2020-01-01T00:00:00Z'")
    stale = state(engine.start())
    assert stale.health == "stale"
    assert "tabops pull prod" in stale.problem
    engine.pull("prod")
    assert state(engine).health == "ok"


def test_killed_workers_cost_nothing_and_workers_die_with_the_engine(engine, make_sandbox):
    pulled(engine, make_sandbox(assets=6))
    for worker in workers(engine):
        assert str(engine.home.lock) not in [file.path for file in worker.open_files()]
        worker.send_signal(signal.SIGKILL)
    assert engine.call(Reprocess(filter=AssetFilter(), wait=True)).failed == 0
    survivors = [worker.pid for worker in workers(engine)]
    assert survivors
    engine.kill()
    wait_until(lambda: all(map(has_ended, survivors)), "the workers to end")


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_a_full_disk_gives_a_clear_error_and_the_pull_resumes(tabops, make_sandbox):
    sandbox = make_sandbox(assets=120)
    with sandbox.faults.gate("download") as gate:
        connect(tabops, sandbox)
        gate.wait(16)
        wait_until(lambda: history(tabops, kind="shallow")[0].state == "done")
        pid = tabops.call(Hello()).pid
        limits = resource.prlimit(pid, resource.RLIMIT_FSIZE)
        room = Path(f"{tabops.home.store}-wal").stat().st_size + 200_000
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (room, limits[1]))
    wait_until(lambda: "disk may be full" in (state(tabops).problem or ""))
    with pytest.raises(TabopsError, match="disk may be full"):
        tabops.pull("prod")
    assert state(tabops).health == "failed"
    resource.prlimit(pid, resource.RLIMIT_FSIZE, limits)
    wait_until(lambda: state(tabops).health == "ok" and not state(tabops).counts.queued)
    assert [asset.deep_status for asset in assets(tabops).values()] == ["SUCCESS"] * 120
    assert set(sandbox.traffic.downloads.values()) == {1}


@pytest.mark.timeout(900)
def test_fifty_kills_lose_nothing_and_repeat_only_what_was_in_flight(tabops, make_sandbox):
    sandbox, chance = make_sandbox(assets=2000, sites=["", "hr"]), random.Random(7)
    traffic, in_flight = sandbox.traffic, Counter()
    # Counted in requests, so that the moments do not depend on the machine's speed.
    for requests in [1, 3, 6, 9, 12, *(chance.randint(1, 45) for _ in range(45))]:
        enough = traffic.requests.total() + requests
        with sandbox.faults.gate("download", skip=requests):
            connect(tabops, sandbox)
            wait_until(lambda enough=enough: sum(list(traffic.requests.values())) >= enough)
            # Results are stored in batches, so the later kills would otherwise come before any.
            if requests > 40:
                wait_until(lambda: ids(tabops, "last_result IS NOT NULL"))
            tabops.kill()
        running = ids(tabops, "is_running")
        assert len(running) <= 32
        in_flight.update(running)
    assert 0 < len(ids(tabops, "last_result IS NOT NULL")) < 2000
    idle(tabops.start())
    assert query(tabops, "PRAGMA integrity_check") == [("ok",)]
    assert stored_records(tabops) == served_records(sandbox)
    assert len(ids(tabops, "last_result = 'SUCCESS' AND NOT is_running AND NOT queued")) == 2000
    assert query(tabops, "SELECT count(*) FROM inspections") == [(2000,)]
    assert all(times <= 1 + in_flight[luid] for luid, times in traffic.downloads.items())
    assert state(tabops).counts.assets == 2000
