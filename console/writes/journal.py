"""Puts each write on record before it is sent, and its outcome once that is known."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import msgspec
from msgspec.structs import replace

from console.client.audit import WriteRecord
from console.config.secrets import mask
from console.errors import TabopsError
from console.store import writes
from console.store.database import Store
from console.units import timestamp
from console.writes.outcome import Outcome
from console.writes.progress import WriteProgress

# A server and the LUID of something on it. Each subject takes one write at a time.
Subject = tuple[str, str]


class WriteState(Protocol):
    """A struct with all that another engine needs to settle the write."""

    @property
    def subject(self) -> Subject: ...


R = TypeVar("R", bound=WriteRecord)
S = TypeVar("S", bound=WriteState)

_UNREADABLE = (
    "It was left open, and this tabops cannot read what was stored about it, so its outcome is "
    "unknown. Check on the server whether the change was made."
)


class WriteKind(NamedTuple):
    """What is needed of a kind of write when no operation is at hand, as after a crash."""

    record_type: type[WriteRecord]
    state_type: type[WriteState]
    # Finds out what became of an open write, and passes that to `OpenWrite.conclude`.
    settle: Callable[["OpenWrite[Any, Any]", WriteProgress], Awaitable[None]]
    # Told when a write is opened, left open or closed.
    announce: Callable[[Any], None]
    # The command that lists such writes.
    listed_by: str
    # An open write of another format is closed as unknown, so raise this with a migration.
    format: int = 1


@dataclass
class Journal:
    store: Store
    # By the `kind` of their records.
    kinds: dict[str, WriteKind] = field(default_factory=dict)

    async def open(self, record: R, state: S) -> "OpenWrite[R, S]":
        write = OpenWrite(self, record, state)
        await write.save()
        self.kinds[record.kind].announce(write.record)
        return write

    async def close(self, record: R, outcome: Outcome) -> R:
        """Also takes a write that was never opened, as it ended before anything was sent."""
        record = replace(
            record,
            finished_at=timestamp(),
            state=outcome.state,
            applied=outcome.applied,
            message=mask(outcome.message),
            exit_code=outcome.exit_code,
        )
        async with self.store.write(durable=True) as db:
            record = await writes.save(db, record)
            if outcome.also_store:
                record = await writes.save(db, await outcome.also_store(db, record))
            await writes.close(db, record.id)
        self.kinds[record.kind].announce(record)
        return record

    async def open_writes(self) -> list["OpenWrite[Any, Any]"]:
        """Oldest first. One that cannot be decoded is closed, as nothing could ever settle it."""
        async with self.store.read() as db:
            rows = await writes.open_rows(db)
        found = []
        for number, name, state_format, record_json, state_json in rows:
            record = None
            with suppress(KeyError, msgspec.DecodeError):
                kind = self.kinds[name]
                record = writes.decode(number, record_json, kind.record_type)
                if state_format == kind.format:
                    state = msgspec.json.decode(state_json, type=kind.state_type)
                    found.append(OpenWrite(self, record, state))
                    continue
            if record:
                await self.close(record, Outcome("failed", "unknown", _UNREADABLE))
            else:
                async with self.store.write(durable=True) as db:
                    await writes.close_as_unknown(db, number, _UNREADABLE, timestamp())
        return found


@dataclass
class OpenWrite(Generic[R, S]):
    """A write that is on record. Its operation changes `record` and `state`, then saves them."""

    journal: Journal
    record: R
    state: S
    outcome: Outcome | None = None

    @property
    def kind(self) -> WriteKind:
        return self.journal.kinds[self.record.kind]

    async def save(self) -> None:
        async with self.journal.store.write(durable=True) as db:
            record = await writes.save(db, self.record)
            await writes.keep_open(db, record.id, self.state, self.kind.format)
        self.record = record

    async def conclude(self, work: Awaitable[Outcome]) -> None:
        """Close the write with the outcome of `work`. After an error it stays open."""
        try:
            outcome = await work
        except TabopsError as error:
            is_first_failure = self.record.exit_code is None
            message = (
                f"{error} The outcome is not known yet: tabops keeps asking, and settles it before "
                f"any other write to the same place. See `{self.kind.listed_by}`."
            )
            self.record = replace(self.record, message=message, exit_code=1)
            await self.save()
            if is_first_failure:
                self.kind.announce(self.record)
        else:
            self.record = await self.journal.close(self.record, outcome)
            self.outcome = outcome
