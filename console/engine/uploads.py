"""Files on their way from or to a client. The engine never opens a path on a client's word."""

import asyncio
import secrets
import shutil
import time
from collections.abc import AsyncIterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from console.client.protocol import Caller, Upload
from console.errors import InputError, TabopsError

_UNCLAIMED_SECONDS = 3600


class Uploads:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._expiries: dict[tuple[str, str], float] = {}
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(mode=0o700, exist_ok=True)

    async def receive(self, caller: Caller, blocks: AsyncIterable[bytes]) -> Upload:
        with self.keeping(caller) as path, path.open("wb") as file:
            async for block in blocks:
                await asyncio.to_thread(file.write, block)
        return Upload(id=path.name, size=path.stat().st_size)

    @contextmanager
    def keeping(self, caller: Caller) -> Iterator[Path]:
        """A path to fill. If the block succeeds, the file is held for the caller by its name."""
        path = self._folder / secrets.token_hex(16)
        try:
            yield path
        except BaseException as error:
            path.unlink(missing_ok=True)
            if isinstance(error, OSError) and not isinstance(error, ConnectionError):
                raise TabopsError(
                    f"The engine cannot keep the file: {error.strerror}. "
                    f"Free some space in {self._folder} and try again."
                ) from None
            raise
        self._expiries[caller.name, path.name] = time.monotonic() + _UNCLAIMED_SECONDS

    def held(self, caller: Caller, upload_id: str) -> Path:
        if (caller.name, upload_id) not in self._expiries:
            raise InputError("The engine no longer holds that file. Send it again.")
        return self._folder / upload_id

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
