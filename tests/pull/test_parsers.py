import asyncio
import os
import signal
import time

import pytest

from console.pull.parsers import ParseAbortedError, Parsers


@pytest.fixture
async def parsers():
    parsers = Parsers(1, seconds=2)
    yield parsers
    await parsers.close()


@pytest.mark.parametrize(
    ("task", "cause"),
    [
        ((time.sleep, 600), "inspection timed out"),
        ((os._exit, 9), "inspection crashed"),
        ((bytes, 5_000_000_000), "inspection crashed"),
    ],
)
async def test_a_task_that_hangs_or_kills_its_worker_fails_alone(parsers, task, cause):
    before, failure, after = await asyncio.gather(
        parsers.run(os.getpid), parsers.run(*task), parsers.run(abs, -3), return_exceptions=True
    )
    assert isinstance(failure, ParseAbortedError)
    assert (failure.cause, after) == (cause, 3)
    with pytest.raises(ProcessLookupError):
        os.kill(before, 0)


@pytest.mark.parametrize("pause", [None, 0, 0.001, 0.1])
async def test_a_worker_that_died_while_idle_costs_no_task(parsers, pause):
    for size in (1, 5_000_000):
        os.kill(await parsers.run(os.getpid), signal.SIGKILL)
        if pause is not None:
            await asyncio.sleep(pause)
        assert await parsers.run(len, bytes(size)) == size


async def test_a_cancelled_task_never_answers_the_next(parsers):
    await parsers.run(os.getpid)
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(parsers.run(time.sleep, 1), 0.05)
    assert await parsers.run(abs, -3) == 3


async def test_an_error_arrives_as_itself_and_spares_the_worker(parsers):
    before = await parsers.run(os.getpid)
    with pytest.raises(ValueError, match="invalid literal") as raised:
        await parsers.run(int, "many")
    assert "Traceback" in raised.value.__notes__[0]
    assert await parsers.run(os.getpid) == before
