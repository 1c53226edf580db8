"""One push, rollback or revocation, step by step. `writes.steps` locks it and records it."""

import asyncio
import uuid
from collections.abc import Awaitable
from contextlib import suppress
from itertools import zip_longest

from msgspec.structs import replace

from console.client.audit import PushRecord
from console.client.pushes import Guard, GuardName, Link, Preview, PushResult, SendOptions
from console.errors import RefusedError, TabopsError
from console.push.context import PushContext
from console.push.plan import (
    approval,
    batch,
    guards,
    holds,
    payload,
    people,
    people_guards,
    planner,
    preview,
    rollback,
    whole,
)
from console.push.plan.draft import Draft, Plan
from console.push.plan.locate import LocatedSource, NoSuchDataSourceError, find, targets_of
from console.push.request import CheckedRequest
from console.push.send import snapshots, verify
from console.push.send.record import new_record, result_of
from console.push.send.state import OpenPush, PushState, first_state
from console.push.send.submit import UpdateSubmitter
from console.push.send.verify import SentTable, Tables
from console.push.table.rows import AFTER
from console.writes.journal import Subject
from console.writes.operation import MovedError
from console.writes.outcome import Outcome
from console.writes.progress import WriteProgress


class PushOperation:
    """Changes one table, or several of one data source in one batch. Each has its own `Plan`."""

    # Set by `locate`.
    _located: LocatedSource
    # Set by `send`.
    _submitter: UpdateSubmitter
    _describing: asyncio.Task[None]
    _linking: asyncio.Task[list[Link]]

    def __init__(
        self, context: PushContext, request: CheckedRequest, options: SendOptions | None = None
    ) -> None:
        self._context = context
        # `locate` lays the settings of a saved target over `requests`, but not over `asked`.
        self.asked, self.requests = request, request.each_table()
        self.options = options or SendOptions()
        # Who approved it, and why.
        self.approval: tuple[str, str] | None = None
        self.plans: list[Plan] = []
        self._has_moved = False
        self._write: OpenPush | None = None
        # The guards of all tables that would stop it.
        self._stops: list[Guard] = []
        # What the record gains as the push goes on.
        self._guards: list[GuardName] = []
        self._request_id: str | None = None

    @property
    def request(self) -> CheckedRequest:
        return self.requests[0]

    @property
    def planned(self) -> Plan:
        """The plan of the first table."""
        return self.plans[0]

    @property
    def drafts(self) -> list[Draft]:
        return [plan.draft for plan in self.plans]

    @property
    def subject(self) -> Subject:
        """Tableau runs one update at a time on a data source, whichever table it changes."""
        return self._located.server, self._located.id

    @property
    def record(self) -> PushRecord:
        return self._records()[0]

    def _records(self) -> list[PushRecord]:
        approved_by, approval_reason = self.approval or (None, None)
        return [
            replace(
                new_record(request, self.options, draft),
                guards=self._guards,
                request_id=self._request_id,
                approved_by=approved_by,
                approval_reason=approval_reason,
            )
            for request, draft in zip_longest(self.requests, self.drafts)
        ]

    async def locate(self) -> None:
        """Find the data source. A request that names no target takes on the one saved for it."""
        context, asked = self._context, self.asked
        if asked.trigger == "manual":
            context.gateway(asked.target.environment).ask_again()
        self._located = await find(context, asked.target, ask_server=self._has_moved)
        saved = {} if asked.name else targets_of(context, self._located, asked.target)
        self.requests = [asked.sharing(*next(iter(saved.items())))] if saved else asked.each_table()

    async def plan(self, progress: WriteProgress) -> None:
        context, located = self._context, self._located
        if self.request.kind == "rollback" and len(self.requests) > 1:
            self.requests = await rollback.together(context, located, self.requests)
        first = context.workspace()
        spaces = [first, *map(first.beside, range(1, len(self.requests)))]
        adds_rows = any(each.mode != "delete" for each in self.requests)
        site_users = asyncio.create_task(people.listed(context, located, adds_rows=adds_rows))
        try:
            progress("reading")
            drafts = await planner.read(context, self.requests, located, spaces, progress)
            progress("comparing")
            for draft in drafts:
                await self._draft_batch(draft)
            for draft in drafts:
                await people.prepare(context, draft, site_users)
            stops = [await self._check(draft) for draft in drafts]
            self._stops = [*whole.labelled(drafts, stops), *await self._check_whole(drafts)]
            self.plans = [await preview.outline(context, draft, self._stops) for draft in drafts]
        except BaseException as error:
            site_users.cancel()
            for space in reversed(spaces):
                await space.aclose()
            is_gone = isinstance(error, NoSuchDataSourceError) and located.key
            if is_gone and not self.request.publication:
                # It was deleted or renamed since the last pull, and another may have its name now.
                self._has_moved = True
                raise MovedError(str(error)) from None
            raise

    async def _draft_batch(self, draft: Draft) -> None:
        await holds.prepare(self._context, draft)
        await draft.space.run(batch.draft_batch, draft)

    async def _check(self, draft: Draft) -> list[Guard]:
        """The guards that stop one table. Every table of the batch is drafted by now."""
        return await draft.space.run(guards.check, draft) + await people_guards.check(draft)

    async def _check_whole(self, drafts: list[Draft]) -> list[Guard]:
        """The guards that are about no one table."""
        return await self._write_payload(drafts)

    async def _write_payload(self, drafts: list[Draft]) -> list[Guard]:
        if any(draft.mismatch for draft in drafts):
            return []
        environment = self._context.config.settings.environment(self._located.environment)
        return await payload.write(drafts, environment.payload_limit_mb)

    @property
    def preview(self) -> Preview:
        """The preview of all tables, as far as it has been described."""
        needs_approval = approval.is_needed(self._context, self.drafts)
        return replace(whole.preview(self.plans), needs_approval=needs_approval)

    async def describe(self) -> Preview:
        for plan in self.plans:
            await preview.describe(plan)
        return self.preview

    async def guard(self) -> Outcome | None:
        if stops := [guard for guard in self._stops if guard.stops(self.options)]:
            message = whole.refusal_message(await self.describe(), stops, self.options)
            return await self.refusal(stops, message)
        only_takes = self.options.revocations_only and approval.can_be_skipped(self.drafts)
        if self.approval or only_takes or not self.preview.needs_approval:
            return None
        await self.describe()
        self._guards = ["approval"]
        mine = approval.fingerprint(self.drafts, self.options)
        for number, other in self._context.writes.approvals.of_type(PushOperation).items():
            # Asking again, as a schedule does, must not change the number under the approver.
            if approval.fingerprint(other.drafts, other.options) == mine:
                return await self._unsent(approval.waiting(self.drafts, self.preview, number))
        return await self._unsent(approval.waiting(self.drafts, self.preview, None))

    async def refusal(self, stops: list[Guard], message: str) -> Outcome:
        self._guards = [guard.name for guard in stops]
        return await self._unsent(Outcome("refused", "no", message, RefusedError.exit_code))

    async def _unsent(self, outcome: Outcome) -> Outcome:
        parts = self._records()[1:]
        return await snapshots.with_unsent_rows(self._context, outcome, self.drafts, parts)

    async def require_current(self) -> None:
        await verify.require_current(self._context, self.drafts)

    async def prepare(self) -> PushState | Outcome:
        drafts = self.drafts
        if self.options.revocations_only:
            # The preview describes the whole push, so it is made before the grants are taken out.
            await self.describe()
            for draft in drafts:
                await draft.space.run(guards.keep_only_revocations, draft)
            for plan in self.plans:
                await preview.describe_revocations(self._context, plan)
            if too_large := await self._write_payload(drafts):
                raise RefusedError(too_large[0].message)
        if all(draft.is_unchanged for draft in drafts):
            await self.describe()
            message = "The server's rows, read just now, are already these. Nothing was sent."
            return await self._unsent(Outcome("unchanged", "no", message, 0))
        self._guards, self._request_id = [guard.name for guard in self._stops], str(uuid.uuid4())
        return first_state(drafts, self.options)

    async def send(self, write: OpenPush, progress: WriteProgress) -> Outcome | None:
        context, drafts = self._context, self.drafts
        sent = [
            SentTable(
                d.space, state, Tables(d.after or AFTER, d.before if d.has_baseline else None)
            )
            for d, state in zip(drafts, write.state.each_table, strict=True)
        ]
        self._submitter = UpdateSubmitter(context, sent, write, progress)
        saving = asyncio.create_task(
            snapshots.save_snapshots(context, write, drafts, self._records()[1:])
        )
        submitting = asyncio.create_task(self._submit(write, saving, progress))
        # The result needs these two, so they run while Tableau is busy with the update.
        first = submitting if self.request.kind == "revoke" else saving
        self._describing = asyncio.create_task(self._describe_after(first))
        self._linking = asyncio.create_task(preview.dashboard_links(context, self.planned))
        self._write = write
        try:
            await submitting
        except TabopsError as error:
            if self._submitter.is_in_doubt:
                raise
            return verify.not_sent(error)
        return None

    async def _submit(
        self, write: OpenPush, saving: Awaitable[None], progress: WriteProgress
    ) -> None:
        """The payload uploads while the snapshots are saved. The update waits for both."""
        try:
            upload_id = await self._submitter.upload()
        finally:
            await saving
        await self._submitter.submit(upload_id)

    async def _describe_after(self, first: asyncio.Task[None]) -> None:
        """What the send waits for gets Hyper and the processor before the preview does."""
        await asyncio.wait([first])
        with suppress(TabopsError):
            await self.describe()

    async def verify(self) -> Outcome:
        return await self._submitter.follow()

    async def result(self, record: PushRecord, *, is_stale: bool) -> PushResult:
        parts, self._guards = self._records()[1:], []
        if parts and not self._write:
            await snapshots.require_parts(self._context, record, parts)
        result = replace(result_of(record, parts), stale=is_stale)
        if self._write:
            await self._describing
            if record.version and (digest := self._submitter.digest):
                self._context.verified_digests[self._write.state.table.id] = digest, record.version
            if record.applied == "yes":
                notes = whole.notes(self._context, self.drafts, self.options)
                result = replace(result, links=await self._linking, notes=notes)
        return replace(result, preview=self.preview if self.plans else None)

    async def close(self) -> None:
        plans, write = self.plans, self._write
        self._write = self._request_id = None
        self.plans, self._guards = [], []
        if write:
            self._linking.cancel()
            self._describing.cancel()
        for plan in reversed(plans):
            if listing := plan.draft.people.site:
                listing.cancel()
            # A push that is left open is settled from its files.
            await plan.draft.space.aclose(keep_files=bool(write and not write.outcome))


def plan_of(context: PushContext, by: str, preview_id: str) -> Plan:
    """One table's plan, in the caller's own preview or in one that waits for approval."""
    first = preview_id.partition("-")[0]
    waiting = context.writes.approvals.of_type(PushOperation).values()
    operation = next((each for each in waiting if each.planned.preview.id == first), None)
    plans = (operation or context.writes.previews.get(by, first, PushOperation)).plans
    return next((plan for plan in plans if plan.preview.id == preview_id), plans[0])


async def settle(context: PushContext, write: OpenPush, progress: WriteProgress) -> None:
    """Finish a push that an earlier attempt, or an earlier engine, left open."""
    sent = [
        SentTable(context.workspace(state.folder), state, Tables(AFTER))
        for state in write.state.each_table
    ]
    try:
        await write.conclude(UpdateSubmitter(context, sent, write, progress).resume())
    finally:
        for each in reversed(sent):
            await each.space.aclose(keep_files=not write.outcome)
