"""Keeps what a widget shows up to date with the engine."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from typing import cast

from textual.dom import DOMNode
from textual.widget import Widget

from console.client.events import Attached, Changed, Topic
from console.client.protocol import Event
from console.client.wire import EngineUnreachableError
from console.errors import TabopsError
from console.ui.kit.host import Host


class StatusRead(Event, frozen=True, kw_only=True):
    """Made by the console when `app.status` is new, the progress of pulls included."""


class Follower:
    """Runs `load` now, after a reconnect, and when a topic changes. Make it in `on_mount`.

    Loads never overlap. Changes collapse into one load every `pause` seconds, and wait while the
    widget's screen is covered.
    """

    def __init__(
        self,
        node: DOMNode,
        load: Callable[[], Awaitable[None]],
        *topics: Topic,
        pause: float = 0.5,
    ) -> None:
        self._node = node
        self._app = cast(Host, node.app)
        self._load = load
        self._topics: Collection[Topic] = topics
        self._pause = pause
        self._is_due = True
        self._loading: asyncio.Task[None] | None = None
        self._wake = asyncio.Event()
        self._hurry = asyncio.Event()
        self._hurry.set()
        self._is_hurrying = False
        self._app.subscribe(node, self._on_event)
        self._app.followers.add(self)
        node.run_worker(self._run, group="follow")  # type: ignore[arg-type]

    @property
    def is_busy(self) -> bool:
        return bool(self._loading) or (self._is_due and self._is_in_sight)

    @property
    def is_awaited(self) -> bool:
        """Whether the first load, or one that the operator asked for, has yet to finish."""
        return self._hurry.is_set() or self._is_hurrying

    def reload(self) -> None:
        """Load without the pause: the operator is waiting."""
        self._is_due = True
        self._hurry.set()
        self._wake.set()

    def restart(self) -> None:
        """Like `reload`, but a load that is under way has become useless."""
        if self._loading:
            self._loading.cancel()
        self.reload()

    def mark_stale(self) -> None:
        self._is_due = True
        self._wake.set()

    def wake(self) -> None:
        self._wake.set()

    @property
    def _is_in_sight(self) -> bool:
        node = self._node
        return not isinstance(node, Widget) or (node.is_attached and node.screen.is_active)

    def _on_event(self, event: Event) -> None:
        if isinstance(event, Attached):
            self.reload()
        elif isinstance(event, Changed) and event.topic in self._topics:
            self.mark_stale()

    async def _run(self) -> None:
        try:
            while True:
                while not (self._is_due and (self._hurry.is_set() or self._is_in_sight)):
                    self._wake.clear()
                    await self._wake.wait()
                await self._load_once()
                with suppress(TimeoutError):
                    async with asyncio.timeout(self._pause):
                        await self._hurry.wait()
        finally:
            self._app.followers.discard(self)

    async def _load_once(self) -> None:
        self._is_due, self._is_hurrying = False, self._hurry.is_set()
        self._hurry.clear()
        self._loading = loading = asyncio.create_task(self._load_or_complain())
        try:
            await asyncio.wait([loading])
        finally:
            loading.cancel()
            self._loading, self._is_hurrying = None, False
        if not loading.cancelled():
            loading.result()

    async def _load_or_complain(self) -> None:
        try:
            await self._load()
        except EngineUnreachableError:
            pass  # The banner says so, and the reconnect loads again.
        except TabopsError as error:
            if not self._app.outage:
                self._app.complain(str(error))
