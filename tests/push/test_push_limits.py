"""What the engine takes from a client, what it prints of it, and what it leaves on the disk."""

import shutil
import subprocess
import sys

import pytest

from console.client import wire
from console.client.holds import ListHolds, Revoke
from console.client.protocol import UPLOADS_ROUTE, Upload
from console.client.pushes import SendOptions
from console.client.targets import PauseTargets
from console.errors import InputError
from console.limits import PUBLISHED_FILE
from tests.support.pushing import STAFF


def test_long_texts_are_refused_before_they_are_stored(site):
    table, long = site.table(), "x" * 2001
    for call in (
        Revoke(user="user1", targets=[table.name], options=SendOptions(reason=long)),
        PauseTargets(names=[table.name], reason=long),
    ):
        with pytest.raises(InputError, match="reason has 2,001 characters, and the limit is 2,000"):
            table.call(call)
    with pytest.raises(InputError, match="the limit is 10,000"):
        table.push(where=["region = " + long * 5], mode="delete")
    with pytest.raises(InputError, match="limit of 16 MB"):
        table.call(Revoke(user="x" * 17_000_000))
    assert not table.trail() and not table.call(ListHolds())
    result = table.push([*STAFF, ("x" * 1001, "NA")])
    assert result.exit_code == 2 and "limit for a user's name is 1,000" in result.message
    assert table.holds(STAFF)


def test_a_name_stays_on_its_line(site):
    table = site.table()
    for force in (False, True):
        message = table.revoke("bo\nuser1 is revoked", force).message
        assert "bo\\nuser1 is revoked" in message and "\n" not in message


def test_a_file_that_is_too_large_is_never_copied(site, tmp_path):
    with (huge := tmp_path / "huge.csv").open("wb") as file:
        file.truncate(1_000_000_001)
    with pytest.raises(InputError, match="limit of 1 GB"):
        site.tabops.client.upload_file(huge)
    assert "limit of 1 GB" in site.table(source=str(huge)).push().message
    assert "not a regular file" in site.table(source="/dev/zero").push().message
    with wire.open_socket(site.tabops.home.socket) as connection:
        connection.sendall(wire.request_head(UPLOADS_ROUTE, PUBLISHED_FILE.bytes + 1))
        reply = b""
        while not reply.endswith(b"}"):
            reply += connection.recv(4096)
    with pytest.raises(InputError, match="limit of 100 GB"):
        wire.read_reply(reply, Upload)


def test_uploads_outlast_neither_the_engine_nor_their_folder(site):
    table, uploads = site.table(), site.tabops.home.uploads
    shutil.rmtree(uploads)
    assert table.push(STAFF[1:]).state == "verified"
    site.tabops.client.upload_file(site.file(STAFF))
    assert list(uploads.iterdir())
    site.tabops.stop()
    assert not list(uploads.iterdir())
    site.tabops.start()


def test_the_folder_of_a_killed_program_goes_and_that_of_a_running_one_stays(tmp_path):
    program = (
        "import pathlib, sys; from console.scratch import scratch_folder\n"
        "with scratch_folder('.tabops-', pathlib.Path(sys.argv[1])) as folder:\n"
        "    (folder / 'rows').touch(); print(folder.name, flush=True); sys.stdin.read()"
    )

    def start():
        command = [sys.executable, "-c", program, tmp_path]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        return process, process.stdout.readline().decode().strip()

    (running, kept), (killed, left) = start(), start()
    killed.kill()
    killed.communicate()
    assert {each.name for each in tmp_path.iterdir()} == {kept, left}
    start()[0].communicate()
    assert [each.name for each in tmp_path.iterdir()] == [kept]
    running.communicate()
    assert not list(tmp_path.iterdir())
