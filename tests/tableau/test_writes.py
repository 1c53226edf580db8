"""Uploads, Hyper updates, jobs, VizQL Data Service and publishing."""

import random
import shutil
import uuid

import pytest

from console.sandbox import Sandbox
from console.tableau import errors

TABLE = {"target-schema": "Extract", "target-table": "Entitlement"}
REPLACE = [{"action": "replace", "source-schema": "Extract", "source-table": "Entitlement"} | TABLE]
EMPTY = [{"action": "delete", "condition": True} | TABLE]
ROWS = [("ana", "EMEA"), ("ana", "EMEA"), ("ben", "APAC")]


@pytest.fixture(scope="module")
def server():
    with Sandbox() as server:
        yield server


@pytest.fixture
def sandbox(server):
    """One hyperd for the module."""
    server.traffic.reset()
    yield server
    server.faults.reset()


@pytest.fixture
def source(sandbox):
    return sandbox.add_live_source(fact_rows=1, entitlements=ROWS, secured=False)


@pytest.fixture
def payload(sandbox, tmp_path):
    other = sandbox.add_live_source(fact_rows=1, entitlements=[("cy", "EMEA")])
    sandbox.execute(other, 'DROP TABLE "Extract"."Fact"')
    return shutil.copyfile(sandbox.hyper_file(other).path, tmp_path / "no-extension")


def submit(gateway, source, **options):
    options = {"request_id": str(uuid.uuid4()), "actions": EMPTY} | options
    return gateway.submit_update("", source.id, **options)


async def finish(gateway, job_id):
    return await gateway.wait_for_job("", job_id, timeout=60)


def entitlements(sandbox, source):
    return sandbox.query(source.id, 'SELECT * FROM "Extract"."Entitlement"')


async def test_an_update_carries_its_request_id(sandbox, gateway, source, payload):
    [connection] = await gateway.connections("", source.id)
    job_id = await submit(
        gateway,
        source,
        request_id="mine",
        actions=REPLACE,
        upload_id=await gateway.upload("", payload),
        connection_id=connection.id,
    )
    assert (await finish(gateway, job_id)).state == "succeeded"
    assert sandbox.jobs[job_id].request_id == "mine"
    assert entitlements(sandbox, source) == [("cy", "EMEA")]


@pytest.mark.parametrize(
    ("failure", "uploads"), [(429000, 1), (401002, 1), ("drop_after", 2), ("html", 2), (502, 2)]
)
async def test_no_block_is_lost_or_doubled(
    sandbox, gateway, tmp_path, monkeypatch, failure, uploads
):
    monkeypatch.setattr("console.tableau.writes._BLOCK", 1000)
    (path := tmp_path / "payload").write_bytes(random.Random(0).randbytes(2500))
    sandbox.faults.inject("upload_append", failure, skip=1)
    steps = []
    upload_id = await gateway.upload("", path, progress=lambda *step: steps.append(step))
    assert sandbox.uploads[upload_id].path.read_bytes() == path.read_bytes()
    assert sandbox.traffic.requests["upload_start"] == uploads
    assert steps[-3:] == [(1000, 2500), (2000, 2500), (2500, 2500)]


@pytest.mark.parametrize("failure", ["drop", "drop_after", "cut", "short", "html", 502, 500000])
async def test_a_lost_answer_is_unknown_and_not_sent_again(sandbox, gateway, source, failure):
    sandbox.faults.inject("update", failure)
    with pytest.raises(errors.OutcomeUnknownError):
        await submit(gateway, source)
    assert sandbox.traffic.requests["update"] == 1


@pytest.mark.parametrize("failure", [401002, 429000])
async def test_an_update_that_was_turned_away_is_sent_again(sandbox, gateway, source, failure):
    sandbox.faults.inject("update", failure)
    assert (await finish(gateway, await submit(gateway, source))).state == "succeeded"
    assert entitlements(sandbox, source) == []


async def test_a_failed_sign_in_is_no_unknown_outcome(sandbox, gateway, source):
    sandbox.faults.inject("signin", "drop_after", times=None)
    with pytest.raises(errors.CutShortError):
        await submit(gateway, source)
    assert sandbox.traffic.requests["update"] == 0


async def test_a_repeated_request_id_either_way(sandbox, gateway, source):
    first = await submit(gateway, source, request_id="twice")
    assert await submit(gateway, source, request_id="twice") == first
    sandbox.faults.duplicate_request = "error"
    with pytest.raises(errors.DuplicateRequestError):
        await submit(gateway, source, request_id="twice")


async def test_each_refusal_is_its_own_error(sandbox, gateway, source, payload):
    with pytest.raises(errors.NotHyperError):
        await submit(gateway, sandbox.estate.add("datasource", "Ordinary"))
    with pytest.raises(errors.NotOwnerError):
        await submit(gateway, sandbox.estate.add("datasource", "Theirs", owner="erin"))
    sandbox.faults.payload_limit_mb = 0.001
    upload_id = await gateway.upload("", payload)
    with pytest.raises(errors.PayloadTooLargeError):
        await submit(gateway, source, actions=REPLACE, upload_id=upload_id)
    with pytest.raises(errors.UploadGoneError):
        await submit(gateway, source, actions=REPLACE, upload_id=upload_id)


async def test_a_job_that_takes_its_time(sandbox, gateway, source):
    with sandbox.faults.gate("job_run"):
        job_id = await submit(gateway, source)
        assert (await gateway.wait_for_job("", job_id, timeout=0.05)).state == "running"
        with pytest.raises(errors.JobRunningError):
            await submit(gateway, source)
    sandbox.faults.inject("job", 503, times=9)
    assert (await finish(gateway, job_id)).state == "succeeded"


@pytest.mark.parametrize(
    ("outcome", "state", "has_notes"),
    [
        ("fail", "failed", True),
        ("fail_silently", "failed", False),
        ("error_note", "failed", True),
        ("cancel", "cancelled", False),
    ],
)
async def test_how_a_job_ends(sandbox, gateway, source, outcome, state, has_notes):
    sandbox.faults.job_outcome = outcome
    job = await finish(gateway, await submit(gateway, source))
    assert (job.state, bool(job.notes)) == (state, has_notes)


@pytest.mark.parametrize("code", [404018, 400031])
async def test_a_purged_job(sandbox, gateway, source, code):
    sandbox.faults.jobs_vanish, sandbox.faults.vanished_job_code = True, code
    assert (await finish(gateway, await submit(gateway, source))).state == "vanished"


async def test_a_connected_app_pushes_only_where_it_can(sandbox, make_sandbox, connect, source):
    gateway = connect(sandbox, "jwt")
    assert (await finish(gateway, await submit(gateway, source))).state == "succeeded"
    with pytest.raises(errors.UnsupportedError, match="personal access token"):
        await submit(connect(make_sandbox(version="3.25"), "jwt"), source)


async def test_vizql_keeps_duplicates_and_never_gives_half(sandbox, gateway, source):
    def query():
        return gateway.query("", source.id, ["username", "region (Entitlement)"])

    assert sorted(map(tuple, await query())) == ROWS
    sandbox.faults.vizql_stream_error = True
    with pytest.raises(errors.TableauError, match="before the last row"):
        await query()
    for mode, error in ("disabled", errors.UnsupportedError), ("forbidden", errors.ForbiddenError):
        sandbox.faults.vizql = mode
        with pytest.raises(error):
            await query()


@pytest.mark.parametrize("version", ["3.21", "3.23"])
async def test_a_server_without_vizql(make_sandbox, connect, version):
    with pytest.raises(errors.UnsupportedError):
        await connect(make_sandbox(version=version)).query("", "any", ["username"])


async def test_publishing_and_overwriting(sandbox, gateway, payload):
    place = {"name": 'Sales & "Co" 📈', "project_id": sandbox.estate.project("Default").id}
    first = await gateway.publish("", payload, **place)
    assert first.name == place["name"]
    assert entitlements(sandbox, first) == [("cy", "EMEA")]
    with pytest.raises(errors.TableauError, match="already exists"):
        await gateway.publish("", payload, **place)
    await gateway.download_datasource("", first.id, payload, limit=10**8)
    assert (await gateway.publish("", payload, overwrite=True, **place)).id == first.id

    sandbox.faults.inject("publish", "drop_after")
    with pytest.raises(errors.OutcomeUnknownError):
        await gateway.publish("", payload, overwrite=True, **place)
    assert len(sandbox.estate.asset(first.id).revisions) == 3
