"""The stage that a target shows while several writes want it."""

import asyncio
from types import SimpleNamespace

from console.writes.progress import WriteProgress


async def test_a_write_that_waits_and_gives_up_leaves_the_running_ones_stage():
    stages, activity = {}, SimpleNamespace(publish=lambda event: None)
    record = SimpleNamespace(target="sales", environment="prod")
    with WriteProgress(activity, stages, record, "") as first:
        first("running")
        with WriteProgress(activity, stages, record, "") as second:
            second("waiting")
            await asyncio.sleep(0)
            assert stages == {"sales": "running"}
        assert stages == {"sales": "running"}
    assert not stages
