"""The one `Operation` of every write of several steps, and how it is settled after a crash."""

import secrets
from collections.abc import Awaitable, Callable
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from console.client.writes import BatchRecord, PreviewWrite, Step, WriteReport, tally
from console.store import trail
from console.store.database import Connection
from console.units import timestamp
from console.writes.actions import Batch, BatchContext, marked
from console.writes.batch_report import left_to_do, stored_report
from console.writes.batch_steps import check_steps, send_steps, settle_steps
from console.writes.journal import OpenWrite, Subject, WriteKind
from console.writes.outcome import Outcome
from console.writes.progress import WriteProgress

# Only reads. It fills in the batch's steps, and returns the write's title.
Planner = Callable[[Batch], Awaitable[str]]


class BatchState(Struct):
    subject: Subject
    # As planned. `write_steps` has them as they stand, from a moment after the write is opened.
    steps: list[Step]


class BatchOperation:
    """Writes of one `kind` and `about` go one at a time."""

    def __init__(
        self,
        context: BatchContext,
        kind: str,
        by: str,
        call: PreviewWrite,
        planner: Planner,
        *,
        about: str = "",
        undoes: int | None = None,
    ) -> None:
        self.batch, self.subject = Batch(context, by, call.force), (kind, about)
        self._limit, self._planner = call.limit, planner
        self._record = BatchRecord(
            started_at="", by=by, kind=kind, target=None, state="sending", title="",
            environment=getattr(call, "environment", None) or "", forced=call.force, undoes=undoes,
        )  # fmt: skip

    @property
    def record(self) -> BatchRecord:
        return replace(self._record, started_at=timestamp(), reason=self.batch.reason)

    async def locate(self) -> None:
        """The planner finds the items."""

    async def plan(self, progress: WriteProgress) -> None:
        progress("looking")
        title = await self._planner(self.batch)
        await check_steps(self.batch, self._limit, progress)
        # A read-only environment refuses the whole write only if there is no other.
        settings = self.batch.context.config.settings
        names = [step.environment for step in self.batch.steps if step.environment]
        names = names or self.batch.context.scope(self._record.environment)
        first = min(names, key=lambda name: settings.environment(name).read_only)
        self._record = replace(self._record, title=title, environment=first)

    async def describe(self) -> WriteReport:
        steps, known = self.batch.steps, self.batch.context.config.settings.environments
        changed = {step.environment for step in steps if step.state == "planned"}
        return WriteReport(
            id=secrets.token_hex(8),
            kind=self._record.kind,
            title=self._record.title,
            state="previewed",
            message=f"Nothing was sent. Steps: {tally(steps) or 'none'}.",
            production=[n for n, each in known.items() if each.production and changed & {n, ""}],
            steps=steps,
            left=left_to_do(steps),
        )

    async def guard(self) -> None:
        """Each step has guards of its own."""

    async def require_current(self) -> None:
        """Each step is looked at again just before it is sent."""

    async def prepare(self) -> BatchState | Outcome:
        if any(step.state == "planned" for step in self.batch.steps):
            return BatchState(self.subject, self.batch.steps)
        return await _conclude(self.batch, self._record.kind)

    async def send(
        self, write: OpenWrite[BatchRecord, BatchState], progress: WriteProgress
    ) -> None:
        await _store_steps(self.batch, write.record.id)
        await send_steps(self.batch, write.record.id, progress)
        progress("verifying")
        await settle_steps(self.batch, write.record.id)

    async def verify(self) -> Outcome:
        return await _conclude(self.batch, self._record.kind)

    async def result(self, record: BatchRecord, *, is_stale: bool) -> WriteReport:
        return await stored_report(self.batch.context.store, record.id)

    async def close(self) -> None:
        """A plan holds nothing but its steps."""


def write_kinds(context: BatchContext) -> dict[str, WriteKind]:
    settle, announce = partial(_settle, context), partial(_announce, context)
    kind = WriteKind(BatchRecord, BatchState, settle, announce, "tabops writes")
    return dict.fromkeys(context.kinds, kind)


async def _settle(
    context: BatchContext, write: OpenWrite[BatchRecord, BatchState], progress: WriteProgress
) -> None:
    record = write.record
    async with context.store.read() as db:
        steps = await trail.steps_of(db, record.id) or write.state.steps
    batch = Batch(context, record.by, record.forced, record.reason, steps=steps)

    async def finish() -> Outcome:
        await _store_steps(batch, record.id)
        await settle_steps(batch, record.id)
        if context.kinds[record.kind].resumes:
            await send_steps(batch, record.id, progress)
            await settle_steps(batch, record.id)
        return await _conclude(batch, record.kind)

    await write.conclude(finish())


async def _store_steps(batch: Batch, number: int) -> None:
    async with batch.context.store.write() as db:
        await trail.save_steps(db, number, enumerate(batch.steps))


async def _conclude(batch: Batch, kind: str) -> Outcome:
    for position, step in enumerate(batch.steps):
        if step.state == "planned":
            why = batch.outages.get((step.action, step.place), "The write was cut short.")
            batch.steps[position] = marked(step, "left", f"{why} Run this again for the rest.")
    outcome = await batch.context.kinds[kind].conclude(batch)

    async def store_steps(db: Connection, record: BatchRecord) -> BatchRecord:
        await trail.save_steps(db, record.id, enumerate(batch.steps))
        return record

    return replace(outcome, also_store=store_steps)


def _announce(context: BatchContext, record: BatchRecord) -> None:
    if record.exit_code is not None:
        # Viewers read the log, so it names no user of Tableau's.
        line = f"Write {record.id} ({record.kind} by {record.by}): {record.state}"
        context.activity.log("error" if record.exit_code else "info", line, record.environment)
    context.activity.changed("pushes", record.environment)
