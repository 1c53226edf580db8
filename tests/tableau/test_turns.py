"""Who gets the session when."""

import asyncio
import subprocess
import sys

from console.tableau.errors import ServerFaultError, ThrottledError
from console.tableau.pace import RequestPace
from console.tableau.records import Priority
from console.tableau.turns import _PATIENCE, Turns
from tests.support.needs import ROOT


def start(gateway, assets):
    return asyncio.gather(*(gateway.document(a.site.content_url, a.kind, a.id) for a in assets))


async def test_sites_drain_and_do_not_switch_for_each_request(make_sandbox, connect):
    server = make_sandbox(assets=90, sites=["", "finance", "hr"])
    await start(connect(server), server.estate.assets())
    assert set(server.traffic.downloads.values()) == {1}
    assert server.traffic.requests["switch_site"] < 10


async def test_the_ceiling_holds_but_a_listing_and_a_push_get_past(make_sandbox, connect):
    server = make_sandbox(assets=12)
    gateway = connect(server, max_concurrency=4)
    with server.faults.gate("download") as gate:
        downloads = start(gateway, server.estate.assets())
        await gate.reached(4)
        [site] = await gateway.sites()
        assert (await gateway.inventory(site)).assets["workbook"].complete
        assert await gateway.me("")
        assert gate.arrivals == 4
    assert len(await downloads) == 12


async def test_a_push_breaks_off_stuck_reads_on_another_site(make_sandbox, connect, monkeypatch):
    monkeypatch.setitem(_PATIENCE, Priority.PUSH, 0.05)
    server = make_sandbox(assets=6, sites=["", "hr"])
    gateway = connect(server)
    with server.faults.gate("download") as gate, server.faults.gate("sites") as listing_gate:
        downloads = start(gateway, server.estate.assets(site=""))
        listing = asyncio.create_task(gateway.sites())
        await asyncio.gather(gate.reached(3), listing_gate.reached())
        assert await gateway.me("hr")
    assert (len(await downloads), len(await listing)) == (3, 2)


async def test_a_listing_behind_starved_deep_work_still_gets_in(make_sandbox, connect, monkeypatch):
    monkeypatch.setitem(_PATIENCE, Priority.SHALLOW, 0.05)
    monkeypatch.setattr("console.tableau.turns._STARVED", 0)
    monkeypatch.setattr("console.tableau.turns._SLICE", 0)
    server = make_sandbox(assets=2, sites=["a", "b", "c"])
    gateway = connect(server)
    with server.faults.gate("download", times=1) as gate:
        stuck = start(gateway, server.estate.assets(site="a"))
        await gate.reached()
        starved = start(gateway, server.estate.assets(site="b"))
        await asyncio.sleep(0)
        assert await gateway.project_exists("c", server.estate.project("Default", "c").id)
    assert await stuck and await starved


async def test_a_cancelled_call_frees_the_session(make_sandbox, connect):
    server = make_sandbox(assets=2, sites=["", "hr"])
    gateway = connect(server, max_concurrency=1)
    with server.faults.gate("download", times=1) as gate:
        stuck = start(gateway, server.estate.assets(site=""))
        await gate.reached()
        stuck.cancel()
        assert await start(gateway, server.estate.assets(site="hr"))


async def test_the_next_turn_goes_by_priority():
    turns, order = Turns(RequestPace()), []

    async def use(site, priority):
        async with turns.take(site, priority, 1):
            order.append(site)

    async with turns.take("held", Priority.DEEP, 1):
        waiting = asyncio.gather(*(use(p.name, p) for p in reversed(Priority)))
        await asyncio.sleep(0)
    await waiting
    assert order == ["PUSH", "SHALLOW", "DEEP", "SWEEP"]


async def test_a_site_with_endless_work_gives_way(monkeypatch):
    monkeypatch.setattr("console.tableau.turns._SLICE", 0.02)
    turns, served = Turns(RequestPace()), []

    async def work(site):
        while len(served) < 7:
            async with turns.take(site, Priority.DEEP, 2):
                if served[-1:] != [site]:
                    served.append(site)
                await asyncio.sleep(0)

    await asyncio.gather(*(work(site) for site in "abc" * 3))
    assert served[:6] == list("abcabc")


def test_scattered_faults_leave_the_pace_alone_and_overload_does_not():
    pace, fault = RequestPace(), ServerFaultError("Failed.", "")
    for request in range(500):
        pace.succeeded() if request % 5 else pace.failed(fault, float("inf"), 16)
    assert pace.allowed(16) == 16
    for _ in range(30):
        pace.failed(fault, float("inf"), 16)
    assert pace.allowed(16) == 1
    for _ in range(60):
        pace.succeeded()
    assert pace.allowed(16) == 16


def test_a_server_that_slows_down_gets_fewer_requests_until_that_is_usual():
    pace = RequestPace()

    def allowed_after(*waits):
        for seconds in waits:
            pace.succeeded()
            pace.waited(seconds, 16)
        return pace.allowed(16)

    assert allowed_after(*[0.3, 0.2, 0.3, 20] * 16) == 16
    assert allowed_after(*[0.9] * 32) == 16
    assert allowed_after(*[5] * 16) == 12
    assert allowed_after(*[5] * 160) == 4
    assert allowed_after(*[5] * 320) == 16


async def test_slow_downloads_lower_the_number_at_once(make_sandbox, connect):
    server = make_sandbox(assets=4)
    gateway = connect(server)
    workbook = next(a for a in server.estate.assets() if a.kind == "workbook")

    async def peak_of(downloads):
        server.traffic.reset()
        await asyncio.gather(
            *(gateway.document("", "workbook", workbook.id) for _ in range(downloads))
        )
        return server.traffic.peak_in_flight

    for _ in range(16):
        await peak_of(1)
    server.latency = 1.1
    await peak_of(16)
    assert await peak_of(16) <= 12


def test_one_burst_of_throttling_shrinks_the_pace_once():
    pace = RequestPace()
    for _ in range(16):
        pace.failed(ThrottledError("Throttled.", ""), 1e-9, 16)
    assert pace.allowed(16) == 12


async def test_concurrency_comes_down_to_what_the_server_takes(make_sandbox, connect):
    server = make_sandbox(assets=120, latency=0.01)
    server.faults.capacity, server.faults.retry_after = 4, "absent"
    assert len(await start(connect(server), server.estate.assets())) == 120
    assert server.traffic.statuses[429] < 90


LEAVE_DURING_A_DOWNLOAD = """
import asyncio, sys
from console.config.environment import Environment
from console.tableau.gateway import Gateways

async def main(url, name, file, asset):
    gateways = Gateways()
    gateway = gateways.get(Environment(url=url, token_name=name, token_file=file, timeout="1h"))
    download = asyncio.create_task(gateway.document("", "workbook", asset))
    await asyncio.to_thread(input)
    download.cancel()
    await gateways.close()

asyncio.run(main(*sys.argv[1:]))
"""


def test_a_process_exits_while_the_server_is_silent(make_sandbox, connect):
    server = make_sandbox(assets=1)
    settings, [asset] = connect(server).environment, server.estate.assets()
    arguments = [server.url, settings.token_name, settings.token_file, asset.id]
    command = [sys.executable, "-c", LEAVE_DURING_A_DOWNLOAD, *arguments]
    server.faults.gate("signout")
    gate = server.faults.gate("download")
    with subprocess.Popen(command, stdin=subprocess.PIPE, cwd=ROOT) as process:
        gate.wait()
        process.communicate(b"\n", timeout=60)
    assert process.returncode == 0
