import asyncio
import json
import stat
import tarfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing

import psutil
import pytest

from console import __version__
from console.activity import Activity
from console.client import wire
from console.client.admin import Hello
from console.client.asynchronous import AsyncClient
from console.client.events import Attached, Changed, Detached, LogLine
from console.client.launch import is_running
from console.client.protocol import Caller
from console.engine.uploads import Uploads
from console.errors import InputError
from tests.support.engine import has_ended, tabops_in, wait_until


def raw_call(tabops, route, body=b"", version=None):
    header = f"Tabops-Version: {version}\r\n" if version else ""
    with wire.open_socket(tabops.home.socket) as connection:
        head = f"POST {route} HTTP/1.0\r\n{header}Content-Length: {len(body)}\r\n\r\n"
        connection.sendall(head.encode() + body)
        head, _, reply = connection.makefile("rb").read().partition(b"\r\n\r\n")
    return int(head.split()[1]), json.loads(reply)


def test_status_and_stop_never_start_the_engine(tabops):
    status = tabops.json("status", exit_code=1)
    assert (status["running"], status["healthy"]) == (False, False)
    assert "tabops_up 0\n" in tabops.run("status", "--prometheus").stdout
    assert "not running" in tabops.run("stop").stdout
    assert not is_running(tabops.home)


def test_racing_commands_start_one_private_engine_in_a_long_home(tmp_path):
    with tabops_in(tmp_path / ("long" * 30) / "hôme dir") as tabops:
        with ThreadPoolExecutor() as pool:
            assert list(pool.map(lambda _: tabops.json("env", "list"), range(3))) == [[]] * 3
        engine = psutil.Process(tabops.json("status")["pid"])
        assert engine.terminal() is None
        assert stat.S_IMODE(tabops.home.socket.stat().st_mode) == 0o600
        assert stat.S_IMODE(tabops.home.store.stat().st_mode) == 0o600
        assert "already running" in tabops.run("serve", exit_code=1).stderr
        assert tabops.call(Hello()).pid == engine.pid
        tabops.run("stop")
        assert not tabops.home.socket.exists()
        wait_until(lambda: has_ended(engine.pid))


def test_other_versions_are_told_what_to_do_and_can_stop_it(tabops):
    tabops.start()
    status, reply = raw_call(tabops, "/v1/get-status", version="9.9")
    assert status == 500
    assert f"9.9, but the engine runs {__version__}. Run `tabops stop`" in reply["error"]
    assert raw_call(tabops, "/v1/get-status")[1]["healthy"]
    assert raw_call(tabops, "/v1/read-log", b'{"limit": "x"}')[0] == 400
    assert raw_call(tabops, "/v1/nothing")[0] == 404
    assert raw_call(tabops, "/v1/stop", version="9.9") == (200, None)
    wait_until(lambda: not is_running(tabops.home))


def test_a_broken_configuration_stops_a_start_but_not_a_running_engine(tabops):
    tabops.home.config_file.write_text("[oops")
    assert "not valid TOML" in tabops.run("env", "list", exit_code=2).stderr
    tabops.home.config_file.write_text("")
    tabops.start()
    tabops.home.config_file.write_text("[oops")
    assert "not valid TOML" in tabops.json("status", exit_code=1)["problems"][0]
    tabops.home.config_file.write_text("")
    assert tabops.json("status")["healthy"]


async def test_events_resume_after_a_kill_without_starting_an_engine(tabops):
    async def next_of(kind):
        while not isinstance(event := await anext(events), kind):
            pass
        return event

    tabops.start()
    async with aclosing(AsyncClient(tabops.home.socket).events()) as events:
        await next_of(Attached)
        tabops.kill()
        assert "reconnects" in (await next_of(Detached)).reason
        assert not is_running(tabops.home)
        await asyncio.gather(next_of(Attached), asyncio.to_thread(tabops.start))


async def test_a_frozen_subscriber_holds_a_bounded_backlog_of_the_latest():
    activity = Activity()
    with activity.subscribe() as frozen:
        for number in range(5000):
            activity.changed("assets", "prod")
            activity.log("debug", str(number))
        events = await frozen.take()
    assert events[:2] == [Attached(), Changed(topic="assets", environment="prod")]
    assert [line.message for line in events if isinstance(line, LogLine)] == [
        str(number) for number in range(4500, 5000)
    ]


async def test_an_upload_is_its_senders_alone_and_is_used_once(tmp_path):
    async def blocks():
        yield b"rows"

    sender, other = (Caller(name=name, role="pusher") for name in ("sender", "other"))
    uploads = Uploads(tmp_path / "uploads")
    upload = await uploads.receive(sender, blocks(), 0)
    for caller, upload_id in ((other, upload.id), (sender, "../config.toml")):
        with pytest.raises(InputError), uploads.claim(caller, upload_id):
            pass
    with uploads.claim(sender, upload.id) as path:
        assert path.read_bytes() == b"rows"
    assert not path.exists()


def test_a_backup_never_overwrites(tabops, tmp_path):
    assert "no store" in tabops.run("backup", tmp_path, exit_code=2).stderr
    tabops.start()
    saved = tabops.json("backup", tmp_path)["file"]
    with tarfile.open(saved) as archive:
        assert "store.db" in archive.getnames()
    assert "exists already" in tabops.run("backup", saved, exit_code=2).stderr
