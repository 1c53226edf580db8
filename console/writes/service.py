"""Settles open writes and drops old previews, in the background."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

from console.activity import logger
from console.errors import TabopsError
from console.writes.steps import Writes

HOUSEKEEPING_SECONDS = 15


class BackgroundTasks:
    def __init__(self) -> None:
        self._tasks: dict[object, asyncio.Task[None]] = {}

    def spawn(self, key: object, work: Coroutine[Any, Any, None]) -> None:
        """Run `work`, unless the work of that key is still running."""
        if key in self._tasks:
            work.close()
            return

        def forget(task: asyncio.Task[None]) -> None:
            del self._tasks[key]
            if not task.cancelled() and (error := task.exception()):
                logger.error("Background work for writes failed", exc_info=error)

        self._tasks[key] = asyncio.create_task(work)
        self._tasks[key].add_done_callback(forget)

    async def cancel(self) -> None:
        tasks = list(self._tasks.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


class WriteService:
    def __init__(self, writes: Writes) -> None:
        self._writes, self._tasks = writes, BackgroundTasks()

    async def start(self) -> None:
        self._tasks.spawn("housekeeping", self._keep_house())

    async def stop(self) -> None:
        await self._tasks.cancel()
        await self._writes.previews.expire(everything=True)
        await self._writes.approvals.expire(everything=True)

    async def _keep_house(self) -> None:
        while True:
            with suppress(TabopsError):
                for write in await self._writes.journal.open_writes():
                    subject = write.state.subject
                    if not self._writes.locks[subject].locked():
                        self._tasks.spawn(subject, self._writes.settle(write.record, subject))
                await self._writes.previews.expire()
                await self._writes.approvals.expire()
            await asyncio.sleep(HOUSEKEEPING_SECONDS)
