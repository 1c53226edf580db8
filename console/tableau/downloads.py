"""Downloads, in a thread. The server's file name is never used, and the form is told by content."""

import tempfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from io import BytesIO
from itertools import chain
from lzma import LZMAError
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any, cast

import requests
from lxml import etree

from console.documents.container import MAX_DOCUMENT_BYTES, is_document_member
from console.kinds import KINDS
from console.tableau.errors import (
    CorruptFileError,
    CutShortError,
    TableauError,
    TooLargeError,
    not_tableau,
)
from console.tableau.link import Channel
from console.tableau.lookups import content_in_record
from console.tableau.ranges import NoRangesError, RemoteFile
from console.tableau.records import Download
from console.tableau.wire import HttpAttempt
from console.units import format_bytes

_ZIP = b"PK\x03\x04"
_WITHOUT_EXTRACT = "?includeExtract=False"
# Up to here, reading on is cheaper than a new connection, and a zip is opened from its index.
_SMALL = 1024 * 1024
# Up to here, discarding data is cheaper than asking for ranges.
_WORTH_RANGES = 8 * 1024 * 1024
# A download that stops at the same byte this often is damaged on the server, not on its way.
_SAME_END = 4
_BAD_ZIP = (
    zipfile.BadZipFile,
    zlib.error,
    LZMAError,
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
    OverflowError,
)


class _DownloadBody:
    """A streamed reply that has been seen not to be a web page."""

    def __init__(self, call: HttpAttempt, url: str) -> None:
        self.response = call.send("GET", url, stream=True)
        self.server_time = call.server_time
        self.received = 0
        headers = self.response.headers
        declared = "" if "Content-Encoding" in headers else headers.get("Content-Length", "")
        self.size = int(declared) if declared.isdecimal() else None
        self.chunks = self._counted(call.chunks(self.response))

    def close(self) -> None:
        self.response.close()

    def start(self, size: int) -> bytes:
        """At least the first `size` bytes, if there are that many."""
        parts = []
        while self.received < size and (chunk := next(self.chunks, b"")):
            parts.append(chunk)
        start = b"".join(parts)
        if _is_web_page(self.response, start):
            raise not_tableau("a web page instead of the file")
        return start

    def _counted(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            self.received += len(chunk)
            yield chunk


def _is_web_page(response: requests.Response, start: bytes) -> bool:
    if "Content-Disposition" in response.headers:
        return False
    opening = start[:512].lower()
    return not start.startswith(_ZIP) and (
        b"<html" in opening
        or b"<!doctype html" in opening
        or "html" in response.headers.get("Content-Type", "")
    )


class _UnfinishedError(Exception):
    """The file lacks its end, and no length was promised: it is damaged, or the transfer was."""

    def __init__(self, body: _DownloadBody) -> None:
        self.size = body.received


def content_path(kind: str, asset_id: str, earlier: int | None = None) -> tuple[str, ...]:
    """Of the current file, or of an `earlier` revision: the current one has no numbered path."""
    revision = ("revisions", str(earlier)) if earlier else ()
    return KINDS[kind].rest_path, asset_id, *revision, "content"


async def document(
    channel: Channel, kind: str, asset_id: str, cap: int, earlier: int | None = None
) -> Download:
    """The asset's XML, reading at most `cap` bytes of data in front of it."""
    if not KINDS[kind].has_file:
        return await channel.call(partial(content_in_record, kind, asset_id))
    unfinished: Counter[int] = Counter()

    def attempt(call: HttpAttempt) -> Download:
        try:
            return _document(call, kind, content_path(kind, asset_id, earlier), cap)
        except _UnfinishedError as error:
            unfinished[error.size] += 1
            if unfinished[error.size] == _SAME_END:
                raise _corrupt("is incomplete") from None
            raise _cut_short() from None

    return await channel.call(attempt)


def _document(call: HttpAttempt, kind: str, place: tuple[str, ...], cap: int) -> Download:
    url = call.on_site(*place) + _WITHOUT_EXTRACT
    with closing(_DownloadBody(call, url)) as body:
        is_small = body.size is not None and body.size <= min(_SMALL, cap)
        start = body.start(_SMALL + 1 if is_small else len(_ZIP))
        if not start.startswith(_ZIP):
            return Download(_plain(body, start), body.server_time)
        if is_small:
            return Download(_from_index(BytesIO(start), kind), body.server_time)
        with suppress(_NotStreamableError):
            return Download(_from_stream(call, url, body, start, kind, cap), body.server_time)
    return Download(_from_copy(call, url, kind, cap), body.server_time)


def _plain(body: _DownloadBody, start: bytes) -> bytes:
    content = _bounded(chain([start], body.chunks))
    if body.size is None and not _is_whole_xml(content):
        raise _UnfinishedError(body)
    return content


def _is_whole_xml(content: bytes) -> bool:
    if content[-64:].rstrip().endswith(b"</workbook>"):
        return True
    try:
        # With a target, the parser builds no tree, which would take ten times the memory.
        options: dict[str, Any] = {"target": SimpleNamespace(close=bool), "huge_tree": True}
        etree.fromstring(content, etree.XMLParser(resolve_entities=False, **options))
    except etree.XMLSyntaxError:
        return False
    return True


def _bounded(chunks: Iterable[bytes]) -> bytes:
    whole = BytesIO()
    for chunk in chunks:
        _check_size(whole.tell() + len(chunk))
        whole.write(chunk)
    return whole.getvalue()


def _check_size(size: int) -> None:
    if size > MAX_DOCUMENT_BYTES:
        raise TooLargeError(
            f"The document is larger than {format_bytes(MAX_DOCUMENT_BYTES)}.",
            "Open it in Tableau and see what makes it so large.",
        )


def _from_index(file: IO[bytes], kind: str) -> bytes:
    try:
        with zipfile.ZipFile(file) as archive:
            for member in archive.infolist():
                if is_document_member(member.filename, kind):
                    _check_size(member.file_size)
                    with archive.open(member) as content:
                        return _bounded(iter(lambda: content.read(_SMALL), b""))
    except _BAD_ZIP:
        raise _corrupt("is a damaged zip") from None
    raise _no_document(kind)


class _NotStreamableError(Exception):
    """Only the index at the end of this zip says where its members end."""


def _from_stream(
    call: HttpAttempt, url: str, body: _DownloadBody, start: bytes, kind: str, cap: int
) -> bytes:
    import stream_unzip

    ranges_tried = False
    try:
        for name, size, content in stream_unzip.stream_unzip(chain([start], body.chunks)):
            if is_document_member(name.decode(errors="replace"), kind):
                _check_size(size or 0)
                return _bounded(content)
            inflated = 0
            for chunk in content:
                inflated += len(chunk)
                is_long = max(size or 0, inflated, body.received) > min(_WORTH_RANGES, cap)
                if is_long and not ranges_tried:
                    ranges_tried = True
                    if (found := _from_ranges(call, url, kind)) is not None:
                        return found
                # Data that shrank a thousandfold would otherwise keep a thread busy for hours.
                if body.received > cap or inflated > 50 * cap:
                    raise _past_cap(cap)
    except stream_unzip.NotStreamUnzippable:
        raise _NotStreamableError from None
    except stream_unzip.UnzipError as error:
        if isinstance(error, stream_unzip.TruncatedDataError) and body.size is None:
            raise _UnfinishedError(body) from None
        raise _corrupt("is a damaged zip") from None
    raise _no_document(kind)


def _from_ranges(call: HttpAttempt, url: str, kind: str) -> bytes | None:
    """None if ranges are not served, or do not fit together: a zip may be made anew each time."""
    try:
        return _from_index(cast(IO[bytes], RemoteFile(call, url)), kind)
    except (NoRangesError, CorruptFileError):
        return None


def _from_copy(call: HttpAttempt, url: str, kind: str, cap: int) -> bytes:
    if (found := _from_ranges(call, url, kind)) is not None:
        return found
    with _room_in(tempfile.gettempdir()), tempfile.TemporaryFile() as copy:
        try:
            _save(call, url, copy, cap)
        except TooLargeError:
            raise _past_cap(cap) from None
        return _from_index(copy, kind)


def whole_datasource(call: HttpAttempt, datasource_id: str, path: Path, limit: int) -> None:
    whole_file(call, content_path("datasource", datasource_id), path, limit, extract=True)


def whole_file(
    call: HttpAttempt, place: tuple[str, ...], path: Path, limit: int, *, extract: bool
) -> None:
    """Save the file as the server sends it. Nothing is left at `path` after a failure."""
    url = call.on_site(*place) + ("" if extract else _WITHOUT_EXTRACT)
    # Each attempt has its own folder, because an abandoned one may still be writing.
    with _room_in(path.parent), tempfile.TemporaryDirectory(dir=path.parent) as folder:
        partial = Path(folder, "download")
        with partial.open("w+b") as file:
            _save(call, url, file, limit)
        if not call.abandoned:
            partial.replace(path)


@contextmanager
def _room_in(folder: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        problem = f"Cannot save the download in {folder}: {error.strerror}."
        raise TableauError(problem, "Check the free space there.") from None


def _save(call: HttpAttempt, url: str, file: IO[bytes], limit: int) -> None:
    with closing(_DownloadBody(call, url)) as body:
        start = body.start(len(_ZIP))
        for chunk in chain([start], body.chunks):
            if max(body.received, body.size or 0) > limit:
                problem = f"The data source is larger than {format_bytes(limit)}."
                raise TooLargeError(problem, "Raise the limit to download it.")
            file.write(chunk)
        if body.size is None and start.startswith(_ZIP) and not zipfile.is_zipfile(file):
            raise _cut_short()
        if body.size is None and start.lstrip().startswith(b"<"):
            file.seek(0)
            if not _is_whole_xml(file.read(MAX_DOCUMENT_BYTES)):
                raise _cut_short()


def _cut_short() -> CutShortError:
    return CutShortError("The download stopped before its end.", "Try again later.")


def _corrupt(what: str) -> CorruptFileError:
    return CorruptFileError(f"The file on the server {what}.", "Publish it again from Tableau.")


def _no_document(kind: str) -> CorruptFileError:
    return _corrupt(f"is a zip with no {' or '.join(KINDS[kind].extensions) or kind} in it")


def _past_cap(cap: int) -> TooLargeError:
    return TooLargeError(
        f"More than {format_bytes(cap)} of data comes before the document, and the server does "
        "not send parts of a file. Pushes still work.",
        "To inspect it, raise download_cap_mb and reprocess it.",
    )
