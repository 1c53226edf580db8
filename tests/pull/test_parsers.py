import asyncio
import os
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
    [((time.sleep, 600), "inspection timed out"), ((os._exit, 9), "inspection crashed")],
)
async def test_a_task_that_hangs_or_kills_its_worker_fails_alone(parsers, task, cause):
    before, failure, after = await asyncio.gather(
        parsers.run(os.getpid), parsers.run(*task), parsers.run(abs, -3), return_exceptions=True
    )
    assert isinstance(failure, ParseAbortedError)
    assert (failure.cause, after) == (cause, 3)
    with pytest.raises(ProcessLookupError):
        os.kill(before, 0)
