"""The processes that inspect documents. One that hangs or dies costs a single asset."""

import asyncio
import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from typing import TypeVar, cast

from pebble import ProcessExpired, ProcessPool

from console.errors import TabopsError
from console.pull import worker
from console.units import format_duration

T = TypeVar("T")

PARSE_SECONDS = 120.0
_MOST_BY_DEFAULT = 4
# Beyond the limit of a task: for starting a process, and for one that never takes its task.
_SLACK_SECONDS = 30


class ParseAbortedError(TabopsError):
    def __init__(self, cause: str, problem: str) -> None:
        super().__init__(f"{problem} Try `tabops inspect` on a download of it.")
        self.cause = cause


class _Lane:
    """A pool of one. Workers that shared a pool would share its locks, and fall together."""

    def __init__(self) -> None:
        self._pool: ProcessPool | None = None

    async def run(
        self, function: Callable[..., T], values: tuple[object, ...], seconds: float
    ) -> T:
        if self._pool and not self._pool.active:
            await self.close()
        pool = self._pool = self._pool or ProcessPool(
            1, initializer=worker.prepare, context=multiprocessing.get_context("spawn")
        )
        limit = seconds + _SLACK_SECONDS
        async with asyncio.timeout(limit):
            future = pool.schedule(worker.run, (function, values, limit), timeout=seconds)
            return cast(T, await asyncio.wrap_future(future))

    async def close(self) -> None:
        if pool := self._pool:
            self._pool = None
            pool.stop()
            await asyncio.to_thread(pool.join)


class Parsers:
    """Shared by all environments. A process starts only when those before it are busy."""

    def __init__(self, workers: int | None, seconds: float = PARSE_SECONDS) -> None:
        self.size = workers or min(_cores(), _MOST_BY_DEFAULT)
        self._seconds = seconds
        self._lanes = [_Lane() for _ in range(self.size)]
        self._idle: asyncio.LifoQueue[_Lane] = asyncio.LifoQueue()
        for lane in self._lanes:
            self._idle.put_nowait(lane)

    async def run(self, function: Callable[..., T], *values: object) -> T:
        lane = await self._idle.get()
        try:
            # Twice, as the first process may have died of something else.
            for _ in range(2):
                try:
                    return await lane.run(function, values, self._seconds)
                except (ProcessExpired, BrokenExecutor):
                    await lane.close()
            raise ParseAbortedError(
                "inspection crashed", "Inspecting it ended its worker, perhaps for lack of memory."
            )
        except TimeoutError:
            await lane.close()
            raise ParseAbortedError(
                "inspection timed out",
                f"Inspecting it took more than {format_duration(self._seconds)}.",
            ) from None
        finally:
            self._idle.put_nowait(lane)

    async def close(self) -> None:
        await asyncio.gather(*(lane.close() for lane in self._lanes))


def _cores() -> int:
    usable = getattr(os, "sched_getaffinity", None)
    return len(usable(0)) if usable else os.cpu_count() or 1
