"""Submits a recorded push to Tableau, resends it where that is safe, and follows its job."""

import asyncio
import uuid
from collections.abc import Iterator
from functools import partial
from time import monotonic

from msgspec.structs import replace

from console.errors import TabopsError
from console.push.context import PushContext
from console.push.send import published, verify
from console.push.send.snapshots import save_after, with_version
from console.push.send.state import AFTER_FILE, CHANGES_FILE, OpenPush
from console.push.send.verify import SentTable, TableCheck, Tables
from console.push.table import rows, versions
from console.push.table.actions import PAYLOAD
from console.store import holds, pushed_tables
from console.tableau.errors import (
    DuplicateRequestError,
    JobRunningError,
    OutcomeUnknownError,
    PassingError,
    SetupError,
    TableauError,
    UploadGoneError,
)
from console.tableau.gateway import Gateway
from console.tableau.records import Job
from console.units import format_duration, seconds_since, timestamp
from console.writes.outcome import Outcome, StaleError
from console.writes.progress import WriteProgress

# Tableau forgets a request id after 24 hours, and would then apply a resend as a second change.
RESEND_SECONDS = 23 * 3600
_MOST_FAULTS = 4
# How long to keep looking at the table for the work of a job that cannot be followed.
_PATIENCE_SECONDS = 60
_TYPES_NOTE = (
    "The table's exact types could not be read. If the job names a column, give its type with "
    "--type COLUMN=TYPE (columns in a target)."
)


def _pauses(longest: float) -> Iterator[float]:
    pause = 0.1
    while True:
        yield pause
        pause = min(pause * 2, longest)


class UpdateSubmitter:
    """Once `is_in_doubt`, any error that it raises leaves the push open."""

    def __init__(
        self,
        context: PushContext,
        sent: list[SentTable],
        write: OpenPush,
        progress: WriteProgress,
    ) -> None:
        self._context, self._sent, self._progress = context, sent, progress
        self._payload = sent[0].space.folder / PAYLOAD
        self._write, self._state, self._table = write, write.state, write.state.table
        # The server may have accepted an earlier sending of this request id.
        self.is_in_doubt = write.state.stage != "uploading"
        # The digest of the download that verified the push.
        self.digest: str | None = None

    @property
    def _gateway(self) -> Gateway:
        return self._context.gateway(self._table.environment)

    async def resume(self) -> Outcome:
        """Go on from whatever stage was last recorded."""
        if not self.is_in_doubt:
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
        self._sent = [await self._restored(each) for each in self._sent]
        applied_at = self._state.submitted_at if self._write.record.job_id else None
        if not self._write.record.job_id and await self._may_resend():
            await self.submit(await self.upload())
        return await self.follow(applied_at)

    async def _restored(self, sent: SentTable) -> SentTable:
        space, state, columns = sent.space, sent.state, sent.state.layout.columns
        after, changes = space.folder / AFTER_FILE, space.folder / CHANGES_FILE
        store = self._context.store
        async with store.read() as db:
            latest = await pushed_tables.latest_version(db, state.table.id)
        if latest and state.continues and changes.exists() and not after.exists():
            kept = rows.saved_rows(await versions.unpack(store, space, latest, "rows"))
            query = rows.changed(kept, rows.saved_rows(changes), len(columns))
            await space.run(save_after, query, space.folder)
        if not after.exists():
            state.rows_after, state.unread = None, state.unread or "its files are lost"
            return sent
        await space.run(rows.restore, rows.AFTER, columns, after)
        if not (state.has_baseline and latest):
            return sent
        before = await versions.for_reading(store, space, latest, columns)
        return SentTable(space, state, Tables(rows.AFTER, before))

    async def _may_resend(self) -> bool:
        state = self._state
        return (
            self._write.record.kind != "publish"
            and seconds_since(state.submitted_at or "") < RESEND_SECONDS
            and self._payload.exists() == state.has_payload
            and not self._gateway.environment.read_only
            and not await self._has_new_holds()
        )

    async def _has_new_holds(self) -> bool:
        record = self._write.record
        if record.mode == "delete" and not self._state.others:
            return False
        async with self._context.store.read() as db:
            for state in self._state.each_table:
                covering = await holds.covering(db, state.table.id, [record.target or ""])
                if any(hold.id not in state.holds for hold in covering):
                    return True
        return False

    async def upload(self) -> str | None:
        if not self._state.has_payload:
            return None
        path = self._payload
        self._progress("uploading", 0, path.stat().st_size)
        return await self._gateway.upload(
            self._table.site, path, progress=partial(self._progress, "uploading")
        )

    async def record_request(self) -> None:
        self._context.config.require_writable(self._table.environment)
        if await self._has_new_holds():
            raise StaleError("A user was put on hold after the preview. Make the preview again.")
        self._state.stage = "submitted"
        if not self.is_in_doubt:
            self._state.submitted_at = timestamp()
        self._state.was_resent = self.is_in_doubt
        self._write.record = replace(self._write.record, applied="unknown")
        await self._write.save()

    async def submit(self, upload_id: str | None) -> None:
        """Ends with the job's id on record, or without one if the server will not give it."""
        deadline, faults = monotonic() + self._state.job_timeout, 0
        for pause in _pauses(15):
            if self.is_in_doubt and not await self._may_resend():
                return
            await self.record_request()
            try:
                job_id = await self._request(upload_id)
            except DuplicateRequestError:
                if self.is_in_doubt:
                    return
                if monotonic() > deadline:
                    raise
                # Tableau refused every request so far, and a refusal can use up the request id.
                self._write.record = replace(self._write.record, request_id=str(uuid.uuid4()))
            except (OutcomeUnknownError, UploadGoneError) as error:
                self.is_in_doubt |= isinstance(error, OutcomeUnknownError)
                if (faults := faults + 1) >= _MOST_FAULTS:
                    raise TabopsError(error.problem) from None
            except JobRunningError:
                if monotonic() > deadline:
                    raise
                self._progress("waiting")
            except TableauError as error:
                if self.is_in_doubt and not isinstance(error, PassingError | SetupError):
                    return
                raise
            else:
                self.is_in_doubt, self._state.stage = True, "running"
                self._write.record = replace(self._write.record, job_id=job_id)
                return
            await asyncio.sleep(pause)
            upload_id = await self.upload()

    async def _request(self, upload_id: str | None) -> str:
        return await self._gateway.submit_update(
            self._table.site,
            self._table.datasource_id,
            request_id=self._write.record.request_id or "",
            actions=self._state.actions,
            upload_id=upload_id,
            connection_id=self._state.route.id or None,
        )

    async def follow(self, applied_at: str | None = None) -> Outcome:
        lacks_id = not self._state.table.datasource_id
        if lacks_id and (absent := await published.look_up(self._context, self._write)):
            return absent
        saving = asyncio.create_task(self._save_postponed())
        try:
            job = await self._finished_job()
        finally:
            await saving
        self._progress("verifying")
        is_unproven = job is not None and job.state == "succeeded" and self._state.was_resent
        check = await self.check_table(patiently=job is None or is_unproven)
        if job and is_unproven and check.table != "new" and not await self._did_the_work(job):
            job = None
        outcome = verify.judge(job, check, require_verified=self._state.require_verified)
        if (
            job
            and job.state == "failed"
            and self._write.record.baseline != "server"
            and self._write.record.rows
        ):
            outcome = replace(outcome, message=f"{outcome.message} {_TYPES_NOTE}")
        return await with_version(self._context, outcome, self._write, applied_at or timestamp())

    async def _save_postponed(self) -> None:
        """Write the tables that the request did not wait for, as they become the kept versions."""
        for space, state, tables in self._sent if self._write.record.kind == "revoke" else ():
            if state.rows_after is not None and not (space.folder / AFTER_FILE).exists():
                query = rows.text_rows(tables.expected, state.layout.columns)
                await space.run(save_after, query, space.folder)

    async def _finished_job(self) -> Job | None:
        if not (job_id := self._write.record.job_id):
            return Job("", "succeeded") if self._state.is_published else None
        self._progress("running")
        timeout = self._state.job_timeout
        _, job = await asyncio.gather(
            self._write.save(),
            self._gateway.wait_for_job(self._table.site, job_id, timeout=timeout),
        )
        if job.state == "running":
            why = job.notes or f"Tableau's job is still running after {format_duration(timeout)}."
            raise TabopsError(why)
        return None if job.state == "vanished" else job

    async def _did_the_work(self, job: Job) -> bool:
        """Whether a job given in answer to a resend did the work.

        A server might answer a repeated id with a new job that does nothing. So the id is sent
        once more: if the same job or an error comes back, this server makes no such jobs.
        """
        if not await self._may_resend():
            return False
        try:
            return await self._request(await self.upload()) == job.id
        except DuplicateRequestError:
            return True
        except TableauError:
            return False

    async def check_table(self, *, patiently: bool) -> TableCheck:
        wait = min(_PATIENCE_SECONDS, self._state.job_timeout) if patiently else 0
        deadline, pauses = monotonic() + wait, _pauses(20)
        while True:
            check = await verify.check_tables(self._gateway, self._sent)
            if not check.may_change or monotonic() >= deadline:
                break
            await asyncio.sleep(min(next(pauses), deadline - monotonic()))
        self.digest = check.digest
        if check.is_passing and not self._write.record.job_id:
            raise TabopsError(f"The update was sent, but {check.detail}.")
        # New rows that equal the old ones say nothing about the rest of a published file.
        if (
            self._write.record.kind == "publish"
            and patiently
            and not (self._write.record.added or self._write.record.removed)
        ):
            return TableCheck("unseen", "the new table cannot be told from the old one")
        return check
