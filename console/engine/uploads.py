"""Files on their way from or to a client. The engine never opens a path on a client's word."""

import asyncio
import secrets
import shutil
import time
from collections.abc import AsyncIterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from console.client.protocol import Caller, Upload
from console.errors import InputError, TabopsError
from console.files import disk_advice
from console.limits import PUBLISHED_FILE
from console.units import format_bytes

_UNCLAIMED_SECONDS = 3600
# A full disk would keep a revocation off the record, so a large file must leave this much free.
_SPARE_BYTES = 1_000_000_000


class Uploads:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._expiries: dict[tuple[str, str], float] = {}
        self.clear()

    def clear(self) -> None:
        """Delete every file, as no client can claim one of an engine that has stopped."""
        shutil.rmtree(self._folder, ignore_errors=True)
        self._folder.mkdir(mode=0o700, exist_ok=True)

    async def receive(self, caller: Caller, blocks: AsyncIterable[bytes], declared: int) -> Upload:
        """`declared` is the size that the client has announced, or 0."""
        size = 0
        with self.keeping(caller) as path, path.open("wb") as file:
            self._require_room(declared, declared)
            async for block in blocks:
                if (size := size + len(block)) > declared:
                    self._require_room(size, len(block))
                await asyncio.to_thread(file.write, block)
        return Upload(id=path.name, size=size)

    def _require_room(self, size: int, unwritten: int) -> None:
        """The engine cannot tell yet what a file is for, so it allows what a publish may need."""
        PUBLISHED_FILE.check(size)
        free, spare = shutil.disk_usage(self._folder).free, min(size, _SPARE_BYTES)
        if unwritten + spare > free:
            raise TabopsError(
                f"The file needs {format_bytes(unwritten + spare)} in {self._folder}, which has "
                f"{format_bytes(free)} free. Free some space there and try again."
            )

    @contextmanager
    def keeping(self, caller: Caller) -> Iterator[Path]:
        """A path to fill. If the block succeeds, the file is held for the caller by its name."""
        path = self._folder / secrets.token_hex(16)
        try:
            # Somebody may have deleted the folder while the engine runs.
            self._folder.mkdir(mode=0o700, exist_ok=True)
            yield path
        except BaseException as error:
            with suppress(OSError):
                path.unlink()
            if isinstance(error, OSError) and not isinstance(error, ConnectionError):
                advice = disk_advice(error, self._folder)
                raise TabopsError(f"The engine cannot keep the file: {advice}") from None
            raise
        self._expiries[caller.name, path.name] = time.monotonic() + _UNCLAIMED_SECONDS

    def held(self, caller: Caller, upload_id: str) -> Path:
        path = self._folder / upload_id
        if (caller.name, upload_id) not in self._expiries or not path.exists():
            raise InputError("The engine no longer holds that file. Send it again.")
        return path

    @contextmanager
    def claim(self, caller: Caller, upload_id: str) -> Iterator[Path]:
        """The caller's own upload, once. It is deleted afterwards unless it was moved away."""
        path = self.held(caller, upload_id)
        del self._expiries[caller.name, upload_id]
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)

    def expire(self) -> None:
        for (name, upload_id), expiry in list(self._expiries.items()):
            if expiry < time.monotonic():
                del self._expiries[name, upload_id]
                (self._folder / upload_id).unlink(missing_ok=True)
