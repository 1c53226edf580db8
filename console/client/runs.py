"""The latest refreshes of one asset."""

from typing import ClassVar

from console.client.protocol import Call, Record, Role


class Run(Record, frozen=True, kw_only=True):
    state: str
    # When it ended or, if it goes on, began.
    at: str
    seconds: int | None


class ListRuns(Call[list[Run]], frozen=True, kw_only=True):
    """The latest first, and at most 30."""

    role: ClassVar[Role] = "viewer"
    key: int
