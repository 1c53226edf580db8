"""The sandbox's own hyperd and scratch folder, neither made until something needs it."""

import itertools
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tableauhyperapi import Connection, CreateMode, HyperProcess

from console.hyper import hyper_process
from console.scratch import scratch_folder


class HyperHost:
    def __init__(self, scratch_parent: Path | None) -> None:
        self._scratch_parent = scratch_parent
        self._scratch: Path | None = None
        self._process: HyperProcess | None = None
        self._numbers = itertools.count(1)
        self._lock = threading.Lock()
        self._cleanup = ExitStack()

    def new_path(self) -> Path:
        with self._lock:
            if self._scratch is None:
                made = scratch_folder("tabops-sandbox-", self._scratch_parent)
                self._scratch = self._cleanup.enter_context(made)
            return self._scratch / f"{next(self._numbers)}.hyper"

    @contextmanager
    def connect(self, path: Path | None = None) -> Iterator[Connection]:
        """A connection to `path`, which is created if it is not there."""
        with self._lock:
            self._process = self._process or self._cleanup.enter_context(hyper_process())
        mode = CreateMode.CREATE if path and not path.exists() else CreateMode.NONE
        with Connection(self._process.endpoint, path, mode) as connection:
            yield connection

    def close(self) -> None:
        self._cleanup.close()
