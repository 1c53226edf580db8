"""A model: the .tdsx that holds the join and the filter, around the data."""

import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from tableauhyperapi import TableName

from console.documents.container import is_document_member
from console.documents.inspector import inspect_file
from console.documents.model import DocumentError
from console.errors import InputError
from console.push.sources.typed import named
from console.push.table.layout import Model

# Where Tableau's own files keep their tables.
SCHEMA = "Extract"
FACT = "Fact"
ENTITLEMENT = "Entitlement"

# Told how many bytes are done, out of how many.
ByteProgress = Callable[[int, int], None]

# The zip's comment. Tableau reads no comment, and an unknown member might trouble it.
_FACTS_ONLY = b"tabops: facts only"
_BLOCK_BYTES = 4 << 20
_SAVE_IT = (
    "In Tableau Desktop, connect live to the .hyper file and save the data source as a packaged "
    "data source (.tdsx)."
)


@dataclass(frozen=True)
class ModelFile:
    path: Path
    # For messages.
    name: str
    content: Model
    data_member: str
    # Its entitlements are old ones, and a publish must take the server's instead.
    is_facts_only: bool

    def unpack_data(self, destination: Path, progress: ByteProgress | None = None) -> None:
        with self._archive() as archive, destination.open("wb") as out:
            size = archive.getinfo(self.data_member).file_size
            with archive.open(self.data_member) as data:
                _copy(data, out, size, progress)

    def repack(
        self,
        data: Path,
        destination: Path,
        progress: ByteProgress | None = None,
        *,
        is_facts_only: bool = False,
    ) -> None:
        """Write this model around other data."""
        with self._archive() as old, zipfile.ZipFile(destination, "w", zipfile.ZIP_DEFLATED) as new:
            new.comment = _FACTS_ONLY if is_facts_only else b""
            # With the document first, a download can stop before the data.
            for member in sorted(old.infolist(), key=lambda m: not is_document_member(m.filename)):
                if member.filename != self.data_member and not member.is_dir():
                    entry = zipfile.ZipInfo(member.filename, member.date_time)
                    entry.file_size, entry.compress_type = member.file_size, zipfile.ZIP_DEFLATED
                    with old.open(member) as content, new.open(entry, "w") as out:
                        shutil.copyfileobj(content, out)
            store_data(new, self.data_member, data, progress)

    @contextmanager
    def _archive(self) -> Iterator[zipfile.ZipFile]:
        try:
            with zipfile.ZipFile(self.path) as archive:
                yield archive
        except (zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise InputError(f"{self.name} is damaged ({error}). Save or copy it again.") from None


def read_model(path: Path, name: str) -> ModelFile:
    try:
        content = Model.of(inspect_file(path))
    except DocumentError as error:
        raise InputError(f"{name}: {error}") from None
    found = content.shape
    if not found.live_to_hyper:
        kind = "an extract" if found.extract else "not connected to a .hyper file"
        raise InputError(f"{name} is {kind}, so Tableau would refuse pushes to it. {_SAVE_IT}")
    wanted = {_portable(connection.database) for connection in found.connections}
    if len(wanted) > 1:
        raise InputError(
            f"{name} reads several .hyper files. Make it from the one that build wrote."
        )
    if not zipfile.is_zipfile(path):
        raise InputError(f"{name} is not packaged, so it holds no data. {_SAVE_IT}")
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.namelist() if _portable(member) in wanted]
        is_facts_only = archive.comment == _FACTS_ONLY
    if not members:
        raise InputError(f"{name} does not hold the .hyper file that it reads. {_SAVE_IT}")
    return ModelFile(path, name, content, members[0], is_facts_only)


def entitlement_table(tables: Sequence[TableName], model: ModelFile | None) -> TableName | None:
    """The table named Entitlement, else the one in which the filter looks for users."""
    candidates = named(tables, ENTITLEMENT)
    if not candidates and model:
        candidates = [table for table in tables if model.content.rows.user_columns(place_of(table))]
    return candidates[0] if len(candidates) == 1 else None


def place_of(table: TableName) -> tuple[str, str]:
    assert table.schema_name
    return table.schema_name.name.unescaped, table.name.unescaped


def store_data(
    archive: zipfile.ZipFile, member: str, data: Path, progress: ByteProgress | None
) -> None:
    # Hyper has compressed its data already. Knowing the size turns on zip64 above 2 GB.
    entry = zipfile.ZipInfo.from_file(data, member, strict_timestamps=False)
    with data.open("rb") as content, archive.open(entry, "w") as out:
        _copy(content, out, entry.file_size, progress)


def _portable(path: str) -> str:
    return path.replace("\\", "/").removeprefix("./").casefold()


def _copy(source: IO[bytes], out: IO[bytes], size: int, progress: ByteProgress | None) -> None:
    done = 0
    while block := source.read(_BLOCK_BYTES):
        done += out.write(block)
        if progress:
            progress(done, size)
