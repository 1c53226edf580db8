"""Serves a folder of real files, follows its changes, and never writes to it."""

import os
import shutil
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import suppress
from pathlib import Path

from tableauhyperapi import HyperException

from console.sandbox.content import Content, Stored
from console.sandbox.estate import DEFAULT_PROJECT, Estate
from console.sandbox.flows import FlowFile
from console.sandbox.hyperhost import HyperHost
from console.sandbox.livemodel import around_hyper_file
from console.sandbox.model import Kind, Project, luid

_KINDS: dict[str, Kind] = {
    ".twb": "workbook",
    ".twbx": "workbook",
    ".tds": "datasource",
    ".tdsx": "datasource",
    ".hyper": "datasource",
    ".tfl": "flow",
    ".tflx": "flow",
}
_PAUSE_SECONDS = 1.0
# Scanning the folder takes at most this share of the time, however many files there are.
_BUSIEST = 0.01

# What tells one version of a file from the next, even within a second.
Stamp = tuple[int, int, int, int]


def _readable(name: str) -> str:
    return os.fsencode(name).decode(errors="replace")


class Folder:
    """Sub-folders are projects. Ids come from relative paths, so they survive a restart."""

    def __init__(self, root: Path, estate: Estate, host: HyperHost) -> None:
        self._root = root.resolve()
        self._estate = estate
        self._host = host
        self._stamps: dict[str, Stamp] = {}
        self._projects: dict[str, Project] = {}
        self._lock = threading.Lock()
        self.scan()

    def follow(self, stopped: Future[None]) -> None:
        """Keep scanning, as a client that reads only the Repository never triggers a scan."""
        pause = _PAUSE_SECONDS
        while not wait([stopped], pause).done:
            started = time.thread_time()
            self.scan()
            pause = max(_PAUSE_SECONDS, (time.thread_time() - started) / _BUSIEST)

    def scan(self) -> None:
        with self._lock:
            found = dict(sorted(self._walk("")))
            if found == self._stamps:
                return
            with self._estate.batch():
                for name in self._stamps.keys() - found.keys():
                    self._withdraw(name)
                for name, stamp in found.items():
                    if stamp != self._stamps.get(name):
                        with suppress(OSError):  # The file has gone since the walk saw it.
                            self._publish(name, stamp)
                for name in [name for name in self._projects if not (self._root / name).is_dir()]:
                    if (project := self._projects.pop(name)).id in self._estate.projects:
                        self._estate.delete_project(project)
            self._stamps = found

    def _walk(self, folder: str) -> Iterator[tuple[str, Stamp]]:
        with suppress(OSError), os.scandir(self._root / folder) as entries:
            for entry in entries:
                suffix = entry.name[entry.name.rfind(".") :].lower()
                # Hidden files, and the recovery copies that Tableau Desktop leaves.
                if entry.name.startswith((".", "~")):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    yield from self._walk(f"{folder}{entry.name}/")
                # In a sub-folder, a .hyper is the data of a workbook beside it.
                elif suffix in _KINDS and not (folder and suffix == ".hyper") and entry.is_file():
                    with suppress(OSError):
                        info = entry.stat()
                        stamp = info.st_ctime_ns, info.st_mtime_ns, info.st_size, info.st_ino
                        yield folder + entry.name, stamp

    def _project(self, folder: str) -> Project:
        if not folder:
            return self._estate.project(DEFAULT_PROJECT)
        if folder not in self._projects:
            above, _, name = folder.rpartition("/")
            parent = self._project(above) if above else None
            self._projects[folder] = self._estate.add_project(
                _readable(name), parent=parent, id=luid("folder", folder)
            )
        return self._projects[folder]

    def _content(self, path: Path) -> Content:
        if _KINDS[path.suffix.lower()] == "flow":
            return FlowFile(path)
        if path.suffix.lower() != ".hyper":
            return Stored(path)
        try:
            return around_hyper_file(self._host, shutil.copyfile(path, self._host.new_path()))
        except HyperException:
            return Stored(path)

    def _withdraw(self, name: str) -> None:
        if asset := self._estate.all_assets.get(luid("file", name)):
            self._estate.delete(asset)

    def _publish(self, name: str, stamp: Stamp) -> None:
        path, id = self._root / name, luid("file", name)
        content, project = self._content(path), self._project(name.rpartition("/")[0])
        if asset := self._estate.all_assets.get(id):
            asset.deleted, asset.project = False, project
            self._estate.edit(asset, content)
            return
        # The change time, which unlike the modification time no copy or restore can set back.
        changed_at = stamp[0] // 1_000_000_000
        kind, title = _KINDS[path.suffix.lower()], _readable(path.stem)
        self._estate.add(kind, title, content, project=project, id=id, updated_at=changed_at)
