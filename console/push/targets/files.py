"""Follows one of a target's files, and knows when it is whole."""

import asyncio
from pathlib import Path
from time import monotonic

from console.push.sources import file_hash, watching


class SourceFile:
    def __init__(self, path: str) -> None:
        self.path = path
        # None while it is missing or being written.
        self.hash: str | None = None
        # A file that stays missing counts as whole, so that a periodic push reports it.
        self.is_whole = False
        self._signature: watching.Signature | None = None
        self._changed_at = monotonic()
        self._is_held_open = False

    async def look(self, quiet_seconds: float) -> None:
        signature = await asyncio.to_thread(watching.signature, self.path)
        if signature != self._signature:
            self._signature, self._changed_at = signature, monotonic()
            self.hash, self._is_held_open = None, False
        self.is_whole = monotonic() - self._changed_at >= quiet_seconds
        if self.is_whole and signature and not self.hash:
            self._is_held_open = await asyncio.to_thread(watching.is_open_for_writing, self.path)
            if self._is_held_open:
                self._changed_at, self.is_whole = monotonic(), False
            else:
                self.hash = await asyncio.to_thread(self._read_hash)

    def problem(self, *, is_watched: bool) -> str | None:
        """A file that is missing or never closed would be awaited for ever, and nobody told."""
        if self._is_held_open:
            return (
                f"its file {self.path} is held open for writing, so it is not pushed. "
                "End the program that has it open."
            )
        if is_watched and self.is_whole and not self._signature:
            return f"its file {self.path} is missing. Check the path and what writes it."
        return None

    def _read_hash(self) -> str:
        try:
            return file_hash(Path(self.path).expanduser())
        except OSError:
            # The push reports the cause, and this hash keeps it from being tried at every tick.
            return "unreadable"
