"""A download as a seekable file, so that `zipfile` can fetch just the index and one member."""

import io
import re

from console.tableau.errors import PassingError, TableauError
from console.tableau.wire import HttpAttempt

_BLOCK = 1024 * 1024
_CONTENT_RANGE = re.compile(r"bytes (\d+)-\d+/(\d+)")


class NoRangesError(Exception):
    """The server does not answer `Range` with that range."""


class RemoteFile:
    def __init__(self, call: HttpAttempt, url: str) -> None:
        self._call = call
        self._url = url
        self._position = 0
        self._size = 0
        self._block_start = 0
        self._block = b""
        self._fetch(f"-{_BLOCK}")

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(offset + (0, self._position, self._size)[whence], 0)
        return self._position

    def read(self, size: int = -1) -> bytes:
        start = self._position
        end = self._size if size < 0 else min(start + size, self._size)
        if start >= end:
            return b""
        if start < self._block_start or end > self._block_start + len(self._block):
            self._fetch(f"{start}-{min(max(end, start + _BLOCK), self._size) - 1}")
            if self._block_start != start:
                raise NoRangesError
        data = self._block[start - self._block_start : end - self._block_start]
        self._position += len(data)
        return data

    def _fetch(self, span: str) -> None:
        headers = {"Range": f"bytes={span}", "Accept-Encoding": "identity"}
        try:
            response = self._call.send("GET", self._url, headers=headers, stream=True)
        except TableauError as error:
            if isinstance(error, PassingError) and error.code != "416":
                raise
            raise NoRangesError from None
        with response:
            served = _CONTENT_RANGE.fullmatch(response.headers.get("Content-Range", ""))
            if response.status_code != 206 or not served or self._size not in (0, int(served[2])):
                raise NoRangesError
            self._block_start, self._size = int(served[1]), int(served[2])
            self._block = b"".join(self._call.chunks(response))
