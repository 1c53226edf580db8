"""The engine's one hyperd, and the scratch space that a push has in it."""

import asyncio
import shutil
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from tableauhyperapi import Connection, HyperException, HyperProcess

from console.errors import TabopsError
from console.files import disk_advice
from console.hyper import hyper_process

P = ParamSpec("P")
T = TypeVar("T")


class HyperError(TabopsError):
    def __init__(self, error: HyperException) -> None:
        self.problem = str(error.main_message or "it stopped").rstrip(".")
        super().__init__(
            f"Hyper failed: {self.problem}. Check the free disk space and memory, and try again."
        )


class Hyper:
    """Started at its first use, and again if it has died. It ends with the engine."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._stack = ExitStack()
        self._process: HyperProcess | None = None
        self._is_closed = False

    def connect(self) -> Connection:
        """Blocks."""
        with self._lock:
            if self._is_closed:
                raise TabopsError("The engine is stopping. Try again once it has started.")
            if self._process:
                with suppress(HyperException):
                    return Connection(self._process.endpoint)
                self._end()
            self._process = self._stack.enter_context(hyper_process())
            return Connection(self._process.endpoint)

    async def run(self, work: Callable[[Connection], T]) -> T:
        """Call `work` in a thread, on a connection of its own with no database attached."""

        def connected() -> T:
            try:
                with self.connect() as connection:
                    return work(connection)
            except HyperException as error:
                raise HyperError(error) from None

        return await asyncio.to_thread(connected)

    async def close(self) -> None:
        def close() -> None:
            with self._lock:
                self._is_closed = True
                self._end()

        await asyncio.to_thread(close)

    def _end(self) -> None:
        self._process = None
        with suppress(HyperException):
            self._stack.close()


class Workspace:
    """A folder, and a connection whose temporary tables last until `close`."""

    def __init__(self, hyper: Hyper, folder: Path) -> None:
        self.folder = folder
        self._hyper = hyper
        self._connection: Connection | None = None
        # Not an asyncio lock: a thread works on after the task that waits for it is cancelled.
        self._lock = threading.Lock()
        self._is_closed = False
        folder.mkdir(parents=True, exist_ok=True)

    def beside(self, position: int) -> "Workspace":
        """The space of a further table of the same push. Close it before this one."""
        return Workspace(self._hyper, self.folder / f"{self.folder.name}-{position}")

    async def run(
        self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        def connected() -> T:
            with self._lock:
                if self._is_closed:
                    raise TabopsError("That preview has ended. Make it again.")
                try:
                    self._connection = self._connection or self._hyper.connect()
                    return work(self._connection, *args, **kwargs)
                except HyperException as error:
                    raise HyperError(error) from None
                except OSError as error:
                    advice = disk_advice(error, self.folder)
                    raise TabopsError(f"The engine cannot keep its files: {advice}") from None

        return await asyncio.to_thread(connected)

    async def aclose(self, *, keep_files: bool = False) -> None:
        def close() -> None:
            self._is_closed = True
            if self._connection and self._lock.locked():
                with suppress(HyperException):
                    self._connection.cancel()
            with self._lock:
                if self._connection:
                    self._connection.close()
                self._connection = None
            if not keep_files:
                shutil.rmtree(self.folder, ignore_errors=True)

        await asyncio.shield(asyncio.to_thread(close))
