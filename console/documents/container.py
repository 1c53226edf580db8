"""Finds the document's XML in a file, by content, without unpacking any data."""

import io
import re
import zipfile
import zlib
from pathlib import Path
from typing import IO

from console.documents.model import DocumentError
from console.kinds import KINDS
from console.units import format_bytes

MAX_DOCUMENT_BYTES = 256_000_000
FILE_TYPES = "a .twb, .twbx, .tds, .tdsx, .tfl or .tflx file"

_CLIMBS_OUT = re.compile(r"^[/\\]|^[A-Za-z]:[/\\]|(?:^|[/\\])\.\.(?:[/\\]|$)")
_DATA_FILE_STARTS = {b"Hyper": "a Hyper data file", b"%PDF": "a PDF", b"\x1f\x8b": "a gzip file"}
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, OverflowError, NotImplementedError)


def is_document_member(name: str, kind: str | None = None) -> bool:
    """Whether a zip member is the document. Custom geocoding keeps its .tds files in folders."""
    name = name.replace("\\", "/").removeprefix("./")
    kinds = [KINDS[kind]] if kind else KINDS.values()
    return "/" not in name and any(
        name == each.member or name.lower().endswith(each.extensions) for each in kinds
    )


def read_xml(source: Path | bytes) -> bytes:
    """The XML or the JSON of a Tableau file, whatever it is called."""
    try:
        with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file:
            return _read(file if file.seekable() else io.BytesIO(_read_bounded(file)))
    except FileNotFoundError:
        raise DocumentError("There is no such file. Check the path.") from None
    except IsADirectoryError:
        raise DocumentError("This is a folder. Name the Tableau files inside it.") from None
    except OSError as error:
        raise DocumentError(f"The file cannot be read: {error.strerror or error}.") from None


def _read(file: IO[bytes]) -> bytes:
    start = file.read(8)
    file.seek(0)
    for mark, what in _DATA_FILE_STARTS.items():
        if start.startswith(mark):
            raise DocumentError(f"This is {what}. Give {FILE_TYPES}.")
    return _read_archive(file) if start.startswith(b"PK") else _read_bounded(file)


def _read_bounded(file: IO[bytes]) -> bytes:
    # In pieces, because one read of the limit would allocate the limit.
    whole = io.BytesIO()
    while piece := file.read(1 << 20):
        check_size(whole.tell() + len(piece))
        whole.write(piece)
    return whole.getvalue()


def check_size(size: int) -> None:
    if size > MAX_DOCUMENT_BYTES:
        raise DocumentError(
            f"The document is larger than the limit of {format_bytes(MAX_DOCUMENT_BYTES)} of XML, "
            "so it may be a zip bomb. If it is real, split it in Tableau."
        )


def _read_archive(file: IO[bytes]) -> bytes:
    try:
        with zipfile.ZipFile(file) as archive:
            member = _choose_member(archive.infolist())
            check_size(member.file_size)
            if member.flag_bits & 1:
                raise DocumentError("The archive has a password. Save it again from Tableau.")
            # Only these two can be unpacked a bounded piece at a time.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise DocumentError(
                    "The archive uses a compression that Tableau does not write. "
                    "Save it again from Tableau."
                )
            with archive.open(member) as content:
                return _read_bounded(content)
    except _DAMAGE as error:
        raise DocumentError(
            f"The archive is damaged or cut short ({error}). Download or save it again."
        ) from None


def _choose_member(members: list[zipfile.ZipInfo]) -> zipfile.ZipInfo:
    for member in members:
        if _CLIMBS_OUT.search(member.filename):
            raise DocumentError(
                f"The archive holds a path that climbs out of it ({member.filename!r}). "
                "Do not unpack it; save it again from Tableau."
            )
    for kind in KINDS:
        for member in members:
            if is_document_member(member.filename, kind):
                return member
    # Someone unpacked it and zipped the folder.
    nested = [
        member
        for member in members
        if is_document_member(member.filename.partition("/")[2])
        and not member.filename.startswith(("__MACOSX/", "Local Data/", "Data/"))
    ]
    if len(nested) == 1:
        return nested[0]
    raise DocumentError(
        "The archive has no .twb or .tds file at its top level, and no flow. "
        "Give a packaged workbook, data source or flow saved by Tableau."
    )
