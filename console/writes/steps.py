"""The steps that every write takes: locate, lock, plan, guard, record, send, verify, close."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any, TypeVar

from msgspec.structs import replace

from console.activity import Activity
from console.client.audit import WriteRecord
from console.client.pushes import Stage
from console.config.file import ConfigFile
from console.errors import TabopsError
from console.store.database import Store, StoreError
from console.writes.approvals import Approvals
from console.writes.journal import Journal, Subject
from console.writes.operation import HasId, MovedError, Operation
from console.writes.outcome import Outcome, stopped_by
from console.writes.previews import Previews
from console.writes.progress import WriteProgress

P = TypeVar("P", bound=HasId)
T = TypeVar("T")


class Writes:
    def __init__(self, config: ConfigFile, store: Store, activity: Activity) -> None:
        self._config, self._activity = config, activity
        self.journal, self.previews, self.approvals = Journal(store), Previews(), Approvals()
        self.locks: defaultdict[Subject, asyncio.Lock] = defaultdict(asyncio.Lock)
        # By the name of each target that is being written to.
        self.stages: dict[str, Stage] = {}

    async def run(self, operation: Operation[Any, T], ticket: str = "") -> T:
        """Plan and send under one lock, and plan again if that plan turns out to be stale."""
        with self._progress(operation.record, ticket) as progress:
            try:
                self._config.require_writable(operation.record.environment)
                while True:
                    async with self._planned(operation, progress):
                        if refusal := await operation.guard():
                            return await self.end(operation, refusal)
                        result, is_stale = await self._send(operation, progress)
                    if not is_stale:
                        return result
            except TabopsError as error:
                return await self.end(operation, stopped_by(error))
            finally:
                if operation not in self.approvals:
                    await operation.close()

    async def preview(self, operation: Operation[P, Any], ticket: str) -> P:
        """Plan, and keep the plan for `confirm` while a person decides."""
        preview = await self.plan(operation, ticket)
        await self.previews.keep(preview.id, operation)
        return preview

    async def plan(self, operation: Operation[P, Any], ticket: str) -> P:
        """Make the preview and let go of the lock. The caller closes the operation."""
        await self.outline(operation, ticket)
        try:
            return await operation.describe()
        except BaseException:
            await operation.close()
            raise

    async def outline(self, operation: Operation[Any, Any], ticket: str) -> None:
        """Like `plan`, for a plan that nobody reads before it is sent."""
        with self._progress(operation.record, ticket) as progress:
            try:
                async with self._planned(operation, progress):
                    pass
            except BaseException:
                await operation.close()
                raise

    async def confirm(self, key: str, operation: Operation[Any, T], ticket: str) -> T:
        """Send exactly what was previewed. A preview that a guard refuses is kept."""
        by = operation.record.by
        async with AsyncExitStack() as afterwards:
            with self.previews.taken(key):
                result = await self._confirm(
                    operation,
                    ticket,
                    lambda: afterwards.push_async_callback(self.previews.discard, by, key),
                )
            if operation in self.approvals:
                self.previews.hand_over(key)
            return result

    async def approve(self, number: int, ticket: str) -> Any:
        """Send the plan that waits under `number`. Its operation must know of the approval."""
        operation = self.approvals.take(number)
        try:
            return await self._confirm(operation, ticket, lambda: None)
        finally:
            await operation.close()

    async def _confirm(
        self, operation: Operation[Any, T], ticket: str, on_passed: Callable[[], object]
    ) -> T:
        """`on_passed` is called once the guards are passed, as that uses up the plan."""
        with self._progress(operation.record, ticket) as progress:
            try:
                async with self._locked(operation.subject, progress):
                    self._config.require_writable(operation.record.environment)
                    if refusal := await operation.guard():
                        return await self.end(operation, refusal)
                    on_passed()
                    await operation.require_current()
                    result, _ = await self._send(operation, progress)
                    return result
            except TabopsError as error:
                return await self.end(operation, stopped_by(error))

    async def run_planned(self, operation: Operation[Any, T], ticket: str) -> T:
        """Send a plan that nobody has looked at. If anything is in its way, `run` starts over."""
        with suppress(TabopsError), self._progress(operation.record, ticket) as progress:
            async with self._locked(operation.subject, progress):
                if not await operation.guard():
                    await operation.require_current()
                    result, _ = await self._send(operation, progress)
                    return result
        await operation.close()
        return await self.run(operation, ticket)

    async def end(self, operation: Operation[Any, T], outcome: Outcome) -> T:
        """Put on record a write that ends without sending anything."""
        record = await self.journal.close(operation.record, outcome)
        result = await operation.result(record, is_stale=outcome.is_stale)
        if outcome.awaits_approval:
            await self.approvals.keep(record.id, operation)
        return result

    async def settle(self, record: WriteRecord, subject: Subject) -> None:
        """Try to close an open write without waiting for the next write to its subject."""
        with suppress(TabopsError), self._progress(record, "") as progress:
            async with self._locked(subject, progress):
                pass

    def _progress(self, record: WriteRecord, ticket: str) -> WriteProgress:
        return WriteProgress(self._activity, self.stages, record, ticket)

    @asynccontextmanager
    async def _locked(self, subject: Subject, progress: WriteProgress) -> AsyncIterator[None]:
        """Lock the subject, and settle what earlier writes left open on it."""
        if self.locks[subject].locked():
            progress("waiting")
        async with self.locks[subject]:
            for write in await self.journal.open_writes():
                if write.state.subject != subject:
                    continue
                await write.kind.settle(write, progress)
                if not write.outcome:
                    raise TabopsError(
                        f"An earlier {write.record.kind} (number {write.record.id}) is not "
                        f"settled, so no other write may go. {write.record.message}"
                    )
            yield

    @asynccontextmanager
    async def _planned(
        self, operation: Operation[Any, Any], progress: WriteProgress
    ) -> AsyncIterator[None]:
        """Locate, lock and plan. The subject stays locked until the block ends."""
        while True:
            await operation.locate()
            async with self._locked(operation.subject, progress):
                try:
                    await operation.plan(progress)
                except MovedError:
                    continue
                yield
                return

    async def _send(self, operation: Operation[Any, T], progress: WriteProgress) -> tuple[T, bool]:
        """Record, send, verify and close. Returns the result, and whether the plan was stale."""
        self._config.require_writable(operation.record.environment)
        prepared = await operation.prepare()
        if isinstance(prepared, Outcome):
            return await self.end(operation, prepared), False
        write = await self.journal.open(operation.record, prepared)

        async def send_and_verify() -> Outcome:
            return await operation.send(write, progress) or await operation.verify()

        try:
            try:
                await write.conclude(send_and_verify())
            except StoreError as error:
                message = (
                    f"{error} The {write.record.kind} (number {write.record.id}) may have been "
                    "sent; it is settled once that is mended."
                )
                write.record = replace(write.record, message=message, applied="unknown")
            is_stale = bool(write.outcome and write.outcome.is_stale)
            return await operation.result(write.record, is_stale=is_stale), is_stale
        finally:
            # This is done under the lock, as the next write may settle this one in the same files.
            await operation.close()
