"""A sweep is a collection that is read every so often. This runs one pass of one, on one site."""

import asyncio
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from msgspec.structs import replace

from console.activity import Activity
from console.client.events import Topic
from console.store import sweeps
from console.store.database import Connection, Store
from console.store.environments import StoredSite
from console.store.sweeps import SweepPass
from console.tableau.errors import (
    PassingError,
    RepositoryError,
    SetupError,
    TableauError,
)
from console.tableau.gateway import Gateway
from console.tableau.link import Channel
from console.tableau.records import Meter, Priority
from console.tableau.repository_changes import TableVersions, are_current, with_versions

if TYPE_CHECKING:
    from console.tableau.repository import Database

T = TypeVar("T")
R = TypeVar("R")

_AT_ONCE = 8
# After this many failures in a row, the fault is taken to be the server's and not the items'.
_MOST_FAILURES = 20
_MOST_DOUBTS = 3


class Batch(NamedTuple, Generic[T]):
    """What is stored in one transaction. Keep it small, as a push may be waiting to write."""

    items: T
    # Why something is missing. `save` may delete only what a listing without a doubt lacks.
    doubt: str | None = None
    # What `SweepRun.cursor` is if the pass is cut short here; from the last batch, in the next.
    cursor: str | None = None
    is_last: bool = True


# Ends a pass that found all as it was.
UNCHANGED: Batch[Any] = Batch(None)


class Sweep(NamedTuple):
    name: str
    # The setting of the environment that says how often.
    period: str
    topic: Topic
    fetch: Callable[["SweepRun"], AsyncGenerator[Batch[Any], None]]
    # Takes the site's key, writes only what differs, and says whether anything did.
    save: Callable[[Connection, int, Batch[Any]], Awaitable[bool]]


class PassBasis(NamedTuple):
    """What a pass from the Repository was made from."""

    versions: TableVersions
    also: object
    # Set once the pass has ended.
    pass_key: int | None = None


async def _go_on() -> None:
    pass


@dataclass
class SweepRun:
    """What a `fetch` reads with."""

    environment: str
    site: StoredSite
    gateway: Gateway
    store: Store
    activity: Activity
    priority: Priority
    # Awaited between requests. It may wait for more urgent work, or raise to put the pass off.
    give_way: Callable[[], Awaitable[None]] = _go_on
    cursor: str | None = None
    meter: Meter = field(default_factory=Meter)
    # That of an earlier pass, and after `carry_out` that of this one.
    basis: PassBasis | None = None
    _is_from_repository: bool = False
    # Whether the next reading of the Repository becomes the basis, and with what beside it.
    _awaited_basis: tuple[object] | None = None

    @property
    def channel(self) -> Channel:
        return self.gateway.channel(self.site.content_url, self.meter, self.priority)

    async def is_unchanged(self, also: object = None) -> bool:
        """Whether the Repository would give just what the last pass stored.

        That is for the pass's first reading. `also` is whatever else decides what is stored.
        What only REST has must still be asked for.
        """
        earlier, self.basis = self.basis, None
        if earlier and earlier.also == also:
            with suppress(RepositoryError):
                check = partial(are_current, earlier.versions)
                if await self.gateway.read_repository(self.site.id, check):
                    self.basis, self._is_from_repository = earlier, True
                    return True
        # Somebody waits for a pass of any higher priority, and no schedule would keep its basis.
        self._awaited_basis = (also,) if self.priority == Priority.SWEEP else None
        return False

    async def from_repository(self, read: Callable[["Database", int], T]) -> T | None:
        """`read` gets the site's row id. None means that REST has to do."""
        awaited, self._awaited_basis = self._awaited_basis, None
        if not awaited:
            return await self._from_repository(read)
        found, versions = await self._from_repository(partial(with_versions, read)) or (None, None)
        self.basis = versions and PassBasis(versions, *awaited)
        return found

    async def _from_repository(self, read: Callable[["Database", int], T]) -> T | None:
        if not self.gateway.environment.repository:
            return None
        try:
            found = await self.gateway.read_repository(self.site.id, read)
        except RepositoryError as error:
            self.activity.log("warning", f"A sweep fell back to REST. {error}", self.environment)
            return None
        self._is_from_repository = True
        return found

    async def each(
        self, items: Sequence[T], read: Callable[[T], Awaitable[R]]
    ) -> list[R | TableauError]:
        """Read a few at a time. An item that fails alone gives its error and stops no other."""
        results: dict[int, R | TableauError] = {}
        waiting = iter(enumerate(items))
        failures: list[TableauError] = []

        async def work() -> None:
            for place, item in waiting:
                if len(failures) >= _MOST_FAILURES:
                    results[place] = failures[-1]
                    continue
                await self.give_way()
                try:
                    results[place] = await read(item)
                    failures.clear()
                except TableauError as error:
                    results[place] = error
                    failures.append(error)
                    if _stops_the_pass(error, len(failures)):
                        raise

        workers = [asyncio.create_task(work()) for _ in range(_AT_ONCE)]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()
        return [results[place] for place in range(len(items))]

    async def carry_out(self, sweep: Sweep, *, resume: bool) -> None:
        """Make a pass, or with `resume` finish one. A refusal ends it; a fault is raised."""
        async with self.store.read() as db:
            last = await sweeps.latest(db, self.site.key, sweep.name)
        self.cursor = last.cursor if last else None
        if self.basis and not (last and last.key == self.basis.pass_key):
            self.basis = None
        made = SweepPass(None, self.site.key, sweep.name, time.time(), cursor=self.cursor)
        if resume and last and last.ended_at is None:
            made, self.meter.requests = last, last.requests
        await self.give_way()
        try:
            async with aclosing(sweep.fetch(self)) as batches:
                async for batch in batches:
                    made = await self._store(sweep, self._after(made, batch), batch)
                    if not batch.is_last:
                        await self.give_way()
            self.basis = self.basis._replace(pass_key=made.key) if self.basis else None
        except (PassingError, SetupError):
            raise
        except TableauError as error:
            self.basis = None
            refused = replace(made, state="refused", ended_at=time.time(), note=str(error))
            await self._store(sweep, refused, None)

    def _after(self, made: SweepPass, batch: Batch[Any]) -> SweepPass:
        doubts = dict.fromkeys(filter(None, [*(made.note or "").splitlines(), batch.doubt]))
        note = "\n".join(list(doubts)[:_MOST_DOUBTS]) or None
        made = replace(made, note=note, cursor=batch.cursor)
        if not batch.is_last:
            return made
        return replace(made, state="incomplete" if note else "done", ended_at=time.time())

    async def _store(self, sweep: Sweep, made: SweepPass, batch: Batch[Any] | None) -> SweepPass:
        source = "repository" if self._is_from_repository else "rest"
        made = replace(made, source=source, requests=self.meter.requests)
        async with self.store.write() as db:
            newest = await sweeps.last_ended(db, self.site.key, sweep.name)
            # A push may have made a pass of its own meanwhile, which this one must not undo.
            if newest and newest.began_since(made.started_at):
                self.basis = None
                return made
            has_changed = False
            if batch and batch.items is not None:
                has_changed = await sweep.save(db, self.site.key, batch)
            made = replace(made, key=await sweeps.save(db, made))
        if has_changed or made.ended_at:
            self.activity.changed(sweep.topic, self.environment)
        return made


def _stops_the_pass(error: TableauError, failures_in_a_row: int) -> bool:
    if isinstance(error, PassingError):
        return not error.may_have_arrived or failures_in_a_row >= _MOST_FAILURES
    return isinstance(error, SetupError)
