"""Data sources that connect live to a real Hyper file, which updates change in place."""

import os
import shutil
import threading
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

from console.sandbox.content import (
    Content,
    Packing,
    document_member,
    links_in,
    with_new_calculation,
)
from console.sandbox.hyperhost import HyperHost
from console.sandbox.zipstream import Member, ZipStream

HYPER_MAGIC = b"Hyper"
# A smaller file is read whole, so that an update cannot interrupt its download.
_SNAPSHOT_BYTES = 16 << 20


class HyperFile:
    def __init__(self, name: str, path: Path) -> None:
        # Its path inside the .tdsx.
        self.name = name
        self.path = path
        self.lock = threading.RLock()
        # A copy from before the last update, while VizQL Data Service is set to be stale.
        self.stale_path: Path | None = None
        self._version = 0
        self._member: Member | None = None

    @contextmanager
    def writing(self) -> Iterator[Path]:
        with self.lock:
            self._version += 1
            self._member = None
            yield self.path

    def member(self) -> Member:
        with self.lock:
            size = self.path.stat().st_size
            if self._member is None and size <= _SNAPSHOT_BYTES:
                self._member = Member.of(self.name, self.path.read_bytes())
            elif self._member is None:
                self._member = Member(self.name, size, partial(self._read, self._version))
            return self._member

    def _read(self, version: int, offset: int, length: int) -> bytes:
        with self.lock, self.path.open("rb") as file:
            if version != self._version:
                raise OSError("the file was updated during its download")
            return os.pread(file.fileno(), length, offset)


class LiveContent(Content):
    def __init__(self, document: bytes, files: list[HyperFile]) -> None:
        self.files = files
        self._document = document

    @property
    def size(self) -> int:
        return len(self._document) + sum(file.path.stat().st_size for file in self.files)

    def document(self) -> bytes:
        return self._document

    def file(self, connection: int = 0) -> HyperFile | None:
        name = self.links()[connection].database
        return next((file for file in self.files if file.name == name), None)

    def download(self, packing: Packing) -> ZipStream:
        document = [Member.of("model.tds", self._document)]
        data = [file.member() for file in self.files] if packing.live_data else []
        return ZipStream(data + document if packing.data_first else document + data)

    def revised(self) -> Content:
        return LiveContent(with_new_calculation(self._document), self.files)


def unpack_live(host: HyperHost, package: Path | IO[bytes]) -> LiveContent | None:
    """A private copy of a .tdsx that connects live to Hyper files inside it. Else None."""
    if not zipfile.is_zipfile(package):
        return None
    with zipfile.ZipFile(package) as archive:
        document = archive.read(document_member(archive))
        wanted = {link.database for link in links_in(document) if link.dbclass == "hyper"}
        files = [HyperFile(name, host.new_path()) for name in archive.namelist() if name in wanted]
        if not files or b"<extract " in document:
            return None
        for file in files:
            with archive.open(file.name) as packed, file.path.open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked, 1 << 20)
    return LiveContent(document, files)
