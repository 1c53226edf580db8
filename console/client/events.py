"""The events that every part of the engine sends. Pulls and pushes add their progress."""

from typing import ClassVar, Literal

from console.client.protocol import Call, Event, Role

Level = Literal["debug", "info", "warning", "error"]
Topic = Literal[
    "environments",
    "assets",
    "projects",
    "pulls",
    "changes",
    "targets",
    "pushes",
    "access",
    "refreshes",
    "connections",
    "today",
]


class Attached(Event, frozen=True, kw_only=True):
    """The first event of a stream. Anything may have changed before it: read everything again."""


class Detached(Event, frozen=True, kw_only=True):
    """Made by the client while the engine is out of reach."""

    reason: str


class Changed(Event, frozen=True, kw_only=True):
    """The answers to queries about `topic` may have changed."""

    topic: Topic
    environment: str | None = None

    def subject(self) -> object:
        return self.topic, self.environment


class LogLine(Event, frozen=True, kw_only=True):
    """A gap in `number` means that lines were dropped for a slow client; `ReadLog` has them."""

    number: int
    at: str
    level: Level
    message: str
    environment: str | None = None
    asset: str | None = None

    def subject(self) -> object:
        return self.number


class ReadLog(Call[list[LogLine]], frozen=True, kw_only=True):
    """The latest lines since the engine started, oldest first."""

    role: ClassVar[Role] = "viewer"
    limit: int = 1000
