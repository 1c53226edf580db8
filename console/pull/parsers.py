"""The processes that inspect documents. One that hangs or dies costs a single asset.

They are no process pool: a pool watches its workers from a thread, and can lose the task that
arrives as one dies. Here a death is the end of that worker's own socket, which no task can miss.
"""

import asyncio
import os
import pickle
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from types import SimpleNamespace
from typing import TypeVar, cast

from console.errors import TabopsError
from console.pull import parse_worker
from console.units import format_bytes, format_duration

T = TypeVar("T")

PARSE_SECONDS = 120.0
_MOST_BY_DEFAULT = 4
# A task gets this much extra time, in which its process starts and takes it.
_SLACK_SECONDS = 30
_SENT_AT_ONCE = 1_000_000
# A process keeps the memory that it once needed, so a task this large gets one of its own.
_LARGE_TASK_BYTES = 8_000_000
# A tree of XML is many small blocks, which glibc would otherwise merge late and hand back early.
_MALLOC = {
    "GLIBC_TUNABLES": "glibc.malloc.mxfast=0:glibc.malloc.trim_threshold=16777216"
    ":glibc.malloc.mmap_threshold=4194304"
}


class ParseAbortedError(TabopsError):
    def __init__(self, cause: str, problem: str) -> None:
        super().__init__(f"{problem} Try `tabops inspect` on a download of it.")
        self.cause = cause


class _WorkerDiedError(Exception):
    pass


class _ParseWorker:
    """One worker, started when a task needs it."""

    def __init__(self) -> None:
        self._process: asyncio.subprocess.Process | None = None
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    async def ask(self, task: list[bytes], seconds: float) -> bytes:
        try:
            async with asyncio.timeout(seconds):
                reader, writer = self._streams or await self._start()
                for piece in task:
                    for start in range(0, len(piece), _SENT_AT_ONCE):
                        writer.write(memoryview(piece)[start : start + _SENT_AT_ONCE])
                        await writer.drain()
                header = await reader.readexactly(parse_worker.SIZE.size)
                return await reader.readexactly(*parse_worker.SIZE.unpack(header))
        except (ConnectionError, asyncio.IncompleteReadError):
            if await self.close() == -signal.SIGALRM:
                raise TimeoutError from None
            raise _WorkerDiedError from None
        except BaseException:
            # The worker is ended, or its late answer would be taken for that of the next task.
            await self.close()
            raise

    async def _start(self) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        ours, theirs = socket.socketpair()
        with theirs:
            streams = self._streams = await asyncio.open_unix_connection(sock=ours)
            # In a process group of its own, the worker gets no Ctrl-C from the engine's terminal.
            self._process = await asyncio.create_subprocess_exec(
                sys.executable,
                "-P",
                "-m",
                parse_worker.__name__,
                stdin=theirs.fileno(),
                env=_MALLOC | os.environ,
                process_group=0,
            )
        return streams

    async def close(self) -> int | None:
        """Returns how the worker ended."""
        process, streams = self._process, self._streams
        self._process = self._streams = None
        if process and process.returncode is None:
            # `process.kill` would reap a worker that has just died, and lose its exit status.
            with suppress(ProcessLookupError):
                os.kill(process.pid, signal.SIGKILL)
        if streams:
            streams[1].transport.abort()
        return await process.wait() if process else None


class Parsers:
    """Shared by all environments. A process starts only when those before it are busy."""

    def __init__(self, workers: int | None, seconds: float = PARSE_SECONDS) -> None:
        size = workers or min(_cores(), _MOST_BY_DEFAULT)
        self._seconds = seconds
        self._workers = [_ParseWorker() for _ in range(size)]
        self._idle: asyncio.LifoQueue[_ParseWorker] = asyncio.LifoQueue()
        for worker in self._workers:
            self._idle.put_nowait(worker)

    async def run(self, function: Callable[..., T], *values: object) -> T:
        # A pickler hands a large value to its file as it is, so no document is copied here.
        task: list[bytes] = []
        pickler = pickle.Pickler(SimpleNamespace(write=task.append), pickle.HIGHEST_PROTOCOL)
        pickler.dump((function, values, self._seconds))
        is_large = sum(map(len, task)) > _LARGE_TASK_BYTES
        worker = await self._idle.get()
        try:
            if is_large:
                await worker.close()
            result, error = pickle.loads(await self._ask(worker, task))
            if isinstance(error, MemoryError) or is_large:
                await worker.close()
        finally:
            self._idle.put_nowait(worker)
        if isinstance(error, MemoryError):
            limit = format_bytes(parse_worker.MAX_MEMORY_BYTES)
            problem = f"Inspecting it needs more memory than is free, or than the limit of {limit}."
            raise ParseAbortedError("inspection crashed", problem)
        if error is not None:
            raise error
        return cast(T, result)

    async def _ask(self, worker: _ParseWorker, task: list[bytes]) -> bytes:
        try:
            # A task is tried twice, as the first process may have died of something else.
            for _ in range(2):
                with suppress(_WorkerDiedError):
                    return await worker.ask(task, self._seconds + _SLACK_SECONDS)
        except TimeoutError:
            raise ParseAbortedError(
                "inspection timed out",
                f"Inspecting it took more than {format_duration(self._seconds)}.",
            ) from None
        raise ParseAbortedError(
            "inspection crashed", "Inspecting it ended its worker, perhaps for lack of memory."
        )

    async def close(self) -> None:
        await asyncio.gather(*(worker.close() for worker in self._workers))


def _cores() -> int:
    usable = getattr(os, "sched_getaffinity", None)
    return len(usable(0)) if usable else os.cpu_count() or 1
