"""Lets a person's question go ahead of the deep pulls, which can keep every core busy."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress

# However many questions come, the pulls get a turn this often.
_LONGEST_PAUSE_SECONDS = 0.25


class QuestionsFirst:
    def __init__(self) -> None:
        self._questions = 0
        self._all_answered = asyncio.Event()

    @contextmanager
    def answering(self) -> Iterator[None]:
        self._questions += 1
        self._all_answered.clear()
        try:
            yield
        finally:
            self._questions -= 1
            if not self._questions:
                self._all_answered.set()

    async def give_way(self) -> None:
        if self._questions:
            with suppress(TimeoutError):
                async with asyncio.timeout(_LONGEST_PAUSE_SECONDS):
                    await self._all_answered.wait()
