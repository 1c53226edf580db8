"""Threads for blocking calls.

Not a `ThreadPoolExecutor`: Python joins those at exit, so one silent server would hold up a stop.
"""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")


class Threads:
    """Grows to the number of calls running at once, which the sessions bound."""

    def __init__(self) -> None:
        self._tasks: SimpleQueue[tuple[Callable[[], Any], asyncio.Future[Any]] | None]
        self._tasks = SimpleQueue()
        self._idle = threading.Semaphore(0)
        self._count = 0

    def run(self, work: Callable[[], T]) -> asyncio.Future[T]:
        future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._tasks.put((work, future))
        if not self._idle.acquire(blocking=False):
            self._count += 1
            threading.Thread(target=self._serve, name="tableau", daemon=True).start()
        return future

    def close(self) -> None:
        for _ in range(self._count):
            self._tasks.put(None)
        self._count = 0
        self._idle = threading.Semaphore(0)

    def _serve(self) -> None:
        idle = self._idle
        while task := self._tasks.get():
            _perform(*task, idle)
            del task


def _perform(
    work: Callable[[], Any], future: asyncio.Future[Any], idle: threading.Semaphore
) -> None:
    result, failure = None, None
    try:
        result = work()
    except Exception as error:
        failure = error
    idle.release()
    with suppress(RuntimeError):  # The loop has closed.
        future.get_loop().call_soon_threadsafe(_settle, future, result, failure)


def _settle(future: asyncio.Future[Any], result: Any, failure: Exception | None) -> None:
    if future.done():
        return
    if failure:
        future.set_exception(failure)
    else:
        future.set_result(result)
