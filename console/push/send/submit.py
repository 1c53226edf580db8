"""Carries one recorded push to its outcome, from whatever stage it has reached."""

import asyncio
import uuid
from collections.abc import Awaitable, Iterator
from time import monotonic

from msgspec.structs import replace

from console.client.audit import PushRecord
from console.errors import RefusedError, TabopsError
from console.push.context import PushContext, WriteProgress
from console.push.publish.publication import Publication
from console.push.send import ledger, verify
from console.push.send.outcome import Outcome, judge
from console.push.send.state import AFTER_FILE, PushState
from console.push.send.verify import TableCheck, Tables
from console.push.table import readback, rows, versions
from console.push.table.actions import PAYLOAD
from console.push.table.workspace import Workspace
from console.store import holds, pushed_tables
from console.tableau.errors import (
    DuplicateRequestError,
    JobRunningError,
    OutcomeUnknownError,
    PassingError,
    PayloadTooLargeError,
    SetupError,
    TableauError,
    UploadGoneError,
)
from console.tableau.gateway import Gateway
from console.tableau.records import Job
from console.units import format_duration, seconds_since, timestamp

# Tableau forgets a request id after 24 hours, and would then apply a resend as a second change.
RESEND_SECONDS = 23 * 3600
_MOST_FAULTS = 4
# How long to keep looking at the table for the work of a job that cannot be followed.
_PATIENCE_SECONDS = 60
_TYPES_NOTE = (
    "The table's exact types could not be read. If the job names a column, give its type with "
    "--type COLUMN=TYPE (columns in a target)."
)


class StaleError(RefusedError):
    """What was previewed is no longer what should be sent."""


class UnsettledError(TabopsError):
    """The outcome cannot be learnt now. The push stays open."""


def _pauses(longest: float) -> Iterator[float]:
    pause = 0.1
    while True:
        yield pause
        pause = min(pause * 2, longest)


class UpdateSubmitter:
    def __init__(
        self,
        context: PushContext,
        space: Workspace,
        record: PushRecord,
        state: PushState,
        progress: WriteProgress,
        tables: Tables | None = None,
    ) -> None:
        self._tables = tables or Tables(rows.AFTER)
        self._digest: str | None = None
        self._context, self._space, self._progress = context, space, progress
        self.record, self._state = record, state
        self._table = state.table
        # The server may have accepted an earlier sending of this request id.
        self._is_in_doubt = state.stage != "uploading"
        self.is_stale = False

    @property
    def _gateway(self) -> Gateway:
        return self._context.gateway(self._table.environment)

    async def send(self, snapshots: Awaitable[None]) -> PushRecord:
        """`evidence` is kept while the payload uploads."""
        return await self._conclude(self._update(snapshots))

    async def publish(self, publication: Publication, snapshots: Awaitable[None]) -> PushRecord:
        return await self._conclude(self._publish(publication, snapshots))

    async def resume(self) -> PushRecord:
        """Settle a push that an earlier attempt, or an earlier engine, left open."""
        applied_at = self._state.submitted_at if self.record.job_id else None
        return await self._conclude(self._resume(), applied_at)

    async def _conclude(self, work: Awaitable[Outcome], at: str | None = None) -> PushRecord:
        try:
            outcome = await work
        except TabopsError as error:
            self.is_stale = isinstance(error, StaleError)
            if self._is_in_doubt:
                return await self._leave_open(error)
            is_refusal = isinstance(error, RefusedError | PayloadTooLargeError)
            message = f"{error} The table was not changed."
            outcome = Outcome(
                "refused" if is_refusal else "failed",
                "no",
                message,
                RefusedError.exit_code if is_refusal else error.exit_code,
            )
        record = ledger.concluded(self.record, outcome)
        self.record = await ledger.close_push(self._context, record, self._state, at or timestamp())
        if self._digest and self.record.version:
            self._context.verified_digests[self._state.table.id] = (
                self._digest,
                self.record.version,
            )
        return self.record

    async def _leave_open(self, error: TabopsError) -> PushRecord:
        is_news = self.record.exit_code is None
        message = (
            f"{error} The outcome is not known yet: tabops keeps asking, and settles it before "
            "any other push to this data source. See `tabops pushes`."
        )
        self.record = replace(self.record, message=message, exit_code=1)
        await ledger.note_progress(self._context, self.record, self._state)
        if is_news:
            ledger.announce(self._context, self.record)
        return self.record

    async def _update(self, snapshots: Awaitable[None]) -> Outcome:
        keeping = asyncio.ensure_future(snapshots)
        try:
            upload_id = await self._upload()
        finally:
            await keeping
        await self._submit(upload_id)
        return await self._follow()

    async def _resume(self) -> Outcome:
        if not self._is_in_doubt:
            message = "The engine stopped before the update was sent. The table was not changed."
            return Outcome("failed", "no", f"{message} Push again.")
        environment = self._context.config.settings.environments.get(self._table.environment)
        is_broken = (
            "environments",
            self._table.environment,
        ) in self._context.config.settings.broken
        if not (environment or is_broken) or self._gateway.server != self._table.server:
            message = "Its environment was removed or moved before the outcome was known."
            return Outcome("failed", "unknown", f"{message} Look at the data source.")
        await self._restore_tables()
        if not self.record.job_id and await self._may_resend():
            await self._submit(await self._upload())
        return await self._follow()

    async def _restore_tables(self) -> None:
        state, columns = self._state, self._state.layout.columns
        after = self._space.folder / AFTER_FILE
        if not after.exists():
            state.rows_after, state.unread = None, state.unread or "its files are lost"
            return
        await self._space.run(rows.restore, rows.AFTER, columns, after)
        async with self._context.store.read() as db:
            latest = await pushed_tables.latest_version(db, self._table.id)
        if state.has_baseline and latest:
            await versions.restore(self._context.store, self._space, latest, rows.BEFORE, columns)
            self._tables = Tables(rows.AFTER, rows.BEFORE)

    async def _may_resend(self) -> bool:
        state = self._state
        return (
            self.record.kind != "publish"
            and seconds_since(state.submitted_at or "") < RESEND_SECONDS
            and (self._space.folder / PAYLOAD).exists() == state.has_payload
            and not self._gateway.environment.read_only
            and not await self._has_new_holds()
        )

    async def _has_new_holds(self) -> bool:
        if self.record.mode == "delete":
            return False
        async with self._context.store.read() as db:
            covering = await holds.covering(db, self._state.table.id, [self.record.target or ""])
        return any(hold.id not in self._state.holds for hold in covering)

    async def _upload(self) -> str | None:
        if not self._state.has_payload:
            return None
        path = self._space.folder / PAYLOAD
        self._progress("uploading", 0, path.stat().st_size)
        return await self._gateway.upload(self._table.site, path, progress=self._uploaded)

    def _uploaded(self, sent: int, total: int) -> None:
        self._progress("uploading", sent, total)

    async def _announce_request(self) -> None:
        self._context.config.require_writable(self._table.environment)
        if await self._has_new_holds():
            raise StaleError("A user was put on hold after the preview. Make the preview again.")
        self._state.stage = "submitted"
        if not self._is_in_doubt:
            self._state.submitted_at = timestamp()
        self._state.was_resent = self._is_in_doubt
        self.record = replace(self.record, applied="unknown")
        await ledger.note_progress(self._context, self.record, self._state)

    async def _submit(self, upload_id: str | None) -> None:
        """Ends with the job's id on record, or without one if the server will not give it."""
        deadline, faults = monotonic() + self._state.job_timeout, 0
        for pause in _pauses(15):
            if self._is_in_doubt and not await self._may_resend():
                return
            await self._announce_request()
            try:
                job_id = await self._request(upload_id)
            except DuplicateRequestError:
                if self._is_in_doubt:
                    return
                if monotonic() > deadline:
                    raise
                # Every sending so far was refused, and a refusal has used the id up.
                self.record = replace(self.record, request_id=str(uuid.uuid4()))
            except (OutcomeUnknownError, UploadGoneError) as error:
                self._is_in_doubt |= isinstance(error, OutcomeUnknownError)
                if (faults := faults + 1) >= _MOST_FAULTS:
                    raise UnsettledError(error.problem) from None
            except JobRunningError:
                if monotonic() > deadline:
                    raise
                self._progress("waiting")
            except TableauError as error:
                if self._is_in_doubt and not isinstance(error, PassingError | SetupError):
                    return
                raise
            else:
                self._is_in_doubt, self._state.stage = True, "running"
                self.record = replace(self.record, job_id=job_id)
                return
            await asyncio.sleep(pause)
            upload_id = await self._upload()

    async def _request(self, upload_id: str | None) -> str:
        return await self._gateway.submit_update(
            self._table.site,
            self._table.datasource_id,
            request_id=self.record.request_id or "",
            actions=self._state.actions,
            upload_id=upload_id,
            connection_id=self._state.route.id or None,
        )

    async def _follow(self) -> Outcome:
        job = await self._finished_job()
        self._progress("verifying")
        is_unproven = job is not None and job.state == "succeeded" and self._state.was_resent
        check = await self._look(patiently=job is None or is_unproven)
        if job and is_unproven and check.table != "new" and not await self._is_genuine(job):
            job = None
        outcome = judge(job, check, require_verified=self._state.require_verified)
        if job and job.state == "failed" and self.record.baseline == "none" and self.record.rows:
            return replace(outcome, message=f"{outcome.message} {_TYPES_NOTE}")
        return outcome

    async def _finished_job(self) -> Job | None:
        if not (job_id := self.record.job_id):
            return None
        self._progress("running")
        timeout = self._state.job_timeout
        _, job = await asyncio.gather(
            ledger.note_progress(self._context, self.record, self._state),
            self._gateway.wait_for_job(self._table.site, job_id, timeout=timeout),
        )
        if job.state == "running":
            why = job.notes or f"Tableau's job is still running after {format_duration(timeout)}."
            raise UnsettledError(why)
        return None if job.state == "vanished" else job

    async def _is_genuine(self, job: Job) -> bool:
        """Whether a job given in answer to a resend did the work.

        A server might answer a repeated id with a job that does nothing. One more repeat shows
        its habit: the same job again, or an error, means that this one is real.
        """
        if not await self._may_resend():
            return False
        try:
            return await self._request(await self._upload()) == job.id
        except DuplicateRequestError:
            return True
        except TableauError:
            return False

    async def _look(self, *, patiently: bool) -> TableCheck:
        deadline = monotonic() + min(_PATIENCE_SECONDS, self._state.job_timeout) * patiently
        pauses = _pauses(20)
        while True:
            check = await verify.check_table(self._gateway, self._space, self._state, self._tables)
            if not check.may_change or monotonic() >= deadline:
                break
            await asyncio.sleep(min(next(pauses), deadline - monotonic()))
        self._digest = check.digest
        if check.is_passing and not self.record.job_id:
            raise UnsettledError(f"The update was sent, but {check.detail}.")
        # New rows that equal the old ones say nothing about the rest of a published file.
        if (
            self.record.kind == "publish"
            and patiently
            and not (self.record.added or self.record.removed)
        ):
            return TableCheck("unseen", "the new table cannot be told from the old one")
        return check

    async def _publish(self, publication: Publication, snapshots: Awaitable[None]) -> Outcome:
        await snapshots
        await self._announce_request()
        self._progress("uploading")
        try:
            asset = await publication.deliver(
                self._space.folder / PAYLOAD, self.record.held_rows, self._uploaded
            )
        except OutcomeUnknownError:
            self._is_in_doubt = True
            return await self._follow()
        self._is_in_doubt, state = True, self._state
        state.table = replace(state.table, datasource_id=asset.id, datasource=asset.name)
        state.unread = readback.size_problem(asset, state.read_back_bytes)
        self.record = replace(self.record, datasource_id=asset.id)
        self._progress("verifying")
        check = await self._look(patiently=False)
        return judge(Job("", "succeeded"), check, require_verified=state.require_verified)
