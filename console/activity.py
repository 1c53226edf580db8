"""What the engine tells its clients: events and the live log."""

import asyncio
import itertools
import logging
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from console.client.events import Attached, Changed, Level, LogLine, Topic
from console.client.protocol import Event
from console.config.secrets import mask
from console.units import timestamp

_KEPT_LINES = 2000
_MOST_WAITING_LINES = 500
_LEVELS = logging.getLevelNamesMapping()

logger = logging.getLogger("tabops")


class Subscription:
    """The events that one client has yet to read. Bounded, however slow the client is."""

    def __init__(self) -> None:
        self._latest: dict[object, Event] = {}
        self._lines: deque[Event] = deque(maxlen=_MOST_WAITING_LINES)
        self._has_news = asyncio.Event()

    def offer(self, event: Event) -> None:
        if isinstance(event, LogLine):
            self._lines.append(event)
        else:
            self._latest[type(event), event.subject()] = event
        self._has_news.set()

    async def take(self) -> list[Event]:
        await self._has_news.wait()
        self._has_news.clear()
        events = [*self._latest.values(), *self._lines]
        self._latest.clear()
        self._lines.clear()
        return events


class Activity:
    """Never waits for a client. Use it from the event loop only."""

    def __init__(self) -> None:
        self.lines: deque[LogLine] = deque(maxlen=_KEPT_LINES)
        self._numbers = itertools.count(1)
        self._subscriptions: set[Subscription] = set()

    def publish(self, event: Event) -> None:
        for subscription in self._subscriptions:
            subscription.offer(event)

    def changed(self, topic: Topic, environment: str | None = None) -> None:
        self.publish(Changed(topic=topic, environment=environment))

    def log(
        self, level: Level, message: str, environment: str | None = None, asset: str | None = None
    ) -> None:
        """Write to the log file and to every console. Viewers read it too."""
        line = LogLine(
            number=next(self._numbers),
            at=timestamp(),
            level=level,
            message=mask(message),
            environment=environment,
            asset=asset,
        )
        self.lines.append(line)
        self.publish(line)
        logger.log(_LEVELS[level.upper()], ": ".join(filter(None, (environment, asset, message))))

    @contextmanager
    def subscribe(self) -> Iterator[Subscription]:
        subscription = Subscription()
        subscription.offer(Attached())
        self._subscriptions.add(subscription)
        try:
            yield subscription
        finally:
            self._subscriptions.discard(subscription)
