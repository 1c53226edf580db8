"""What Tableau refuses to publish, and large files, which are published as a job."""

import asyncio
import zipfile

import pytest

from console.sandbox import Sandbox
from console.tableau import errors
from tests.support.models import saved_model


@pytest.fixture(scope="module")
def server():
    with Sandbox(assets=0) as server:
        yield server


@pytest.fixture
def sandbox(server):
    yield server
    server.faults.reset()


@pytest.fixture(scope="module")
def large(server, tmp_path_factory):
    path = saved_model(server, tmp_path_factory.mktemp("large") / "large.tdsx")
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("Image/padding", bytes(64 << 20))
    return path


def place(sandbox, name):
    return {"name": name, "project_id": sandbox.estate.project("Default").id}


async def test_a_hyper_file_of_unrelated_tables_is_refused(sandbox, gateway):
    with sandbox.hyper.connect(path := sandbox.hyper.new_path()) as connection:
        for table in ("fact", "entitlement"):
            connection.execute_command(f"CREATE TABLE {table} (region TEXT)")
    with pytest.raises(errors.TableauError) as refusal:
        await gateway.publish("", path, **place(sandbox, "Unrelated"))
    assert refusal.value.code == "400011"


async def test_a_large_file_is_published_by_a_job_that_is_followed(sandbox, gateway, large):
    with sandbox.faults.gate("job_run"), sandbox.faults.gate("job", skip=1) as second_poll:
        publishing = asyncio.create_task(gateway.publish("", large, **place(sandbox, "Q1, Large")))
        await second_poll.reached()
    assert (await publishing).id == sandbox.estate.named("Q1, Large").id


async def test_a_failed_job_is_a_failure_and_a_lost_one_is_unknown(sandbox, gateway, large):
    sandbox.faults.inject("job_run", 500000)
    with pytest.raises(errors.TableauError, match="did not publish") as failure:
        await gateway.publish("", large, **place(sandbox, "Failed"))
    assert not isinstance(failure.value, errors.OutcomeUnknownError)
    sandbox.faults.jobs_vanish = True
    with pytest.raises(errors.OutcomeUnknownError):
        await gateway.publish("", large, **place(sandbox, "Lost"))
