"""One push, rollback or revocation, step by step. `writes.steps` locks it and records it."""

import asyncio
import uuid
from collections.abc import Awaitable
from contextlib import suppress

from msgspec.structs import replace

from console.client.audit import PushRecord
from console.client.pushes import Guard, Link, Preview, PushResult, SendOptions
from console.errors import RefusedError, TabopsError
from console.push.context import PushContext
from console.push.plan import batch, guards, planner, preview
from console.push.plan.draft import Plan
from console.push.plan.locate import LocatedSource, NoSuchDataSourceError, find, targets_of
from console.push.request import CheckedRequest
from console.push.send import snapshots, verify
from console.push.send.record import new_record, result_of
from console.push.send.state import OpenPush, PushState, first_state
from console.push.send.submit import UpdateSubmitter
from console.push.send.verify import Tables
from console.push.table import rows
from console.writes.journal import Subject
from console.writes.operation import MovedError
from console.writes.outcome import Outcome
from console.writes.progress import WriteProgress

_REVOCATIONS_NOTE = "Only the revocations were sent. Nothing was granted."
_CACHE_NOTE = (
    "Tableau's cache can lag: a dashboard may show the old rows until its data is refreshed "
    "(add ?:refresh=yes to its address)."
)


class PushOperation:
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
        # `locate` lays the settings of a saved target over `request`, but not over `asked`.
        self.asked = self.request = request
        self.options = options or SendOptions()
        self._has_moved = False
        self._plan: Plan | None = None
        self._write: OpenPush | None = None
        # What the record gains as the push goes on.
        self._guards: list[Guard] = []
        self._request_id: str | None = None

    @property
    def planned(self) -> Plan:
        assert self._plan
        return self._plan

    @property
    def subject(self) -> Subject:
        """Tableau runs one update at a time on a data source, whichever table it changes."""
        return self._located.server, self._located.id

    @property
    def record(self) -> PushRecord:
        record = new_record(self.request, self.options, self._plan.draft if self._plan else None)
        guard_names = [guard.name for guard in self._guards]
        return replace(record, guards=guard_names, request_id=self._request_id)

    async def locate(self) -> None:
        """Find the data source. A request that names no target takes on the one saved for it."""
        context, asked = self._context, self.asked
        if asked.trigger == "manual":
            context.gateway(asked.target.environment).ask_again()
        self._located = await find(context, asked.target, ask_server=self._has_moved)
        saved = {} if asked.name else targets_of(context, self._located, asked.target)
        self.request = asked.sharing(*next(iter(saved.items()))) if saved else asked

    async def plan(self, progress: WriteProgress) -> None:
        context, request, located = self._context, self.request, self._located
        environment = context.config.settings.environment(located.environment)
        space = context.workspace()
        site_users = asyncio.create_task(preview.site_user_names(context, request, located))
        try:
            progress("reading")
            draft = await planner.read(context, request, located, space, progress)
            progress("comparing")
            has_seen = await planner.read_visible_users(context, draft)
            await space.run(batch.draft_batch, draft, has_seen=has_seen)
            stops = await space.run(guards.check, draft, environment.payload_limit_mb)
            self._plan = await preview.outline(context, draft, stops, site_users)
        except BaseException as error:
            site_users.cancel()
            await space.aclose()
            if isinstance(error, NoSuchDataSourceError) and located.key and not request.publication:
                # It was deleted or renamed since the last pull, and another may have its name now.
                self._has_moved = True
                raise MovedError(str(error)) from None
            raise

    async def describe(self) -> Preview:
        return await preview.describe(self.planned)

    async def guard(self) -> Outcome | None:
        if not (stops := self.planned.preview.stops(self.options)):
            return None
        return await self.refusal(stops, guards.refusal_message(await self.describe(), stops))

    async def refusal(self, stops: list[Guard], message: str) -> Outcome:
        self._guards = stops
        outcome = Outcome("refused", "no", message, RefusedError.exit_code)
        return await snapshots.with_unsent_rows(self._context, outcome, self.planned.draft)

    async def require_current(self) -> None:
        await verify.require_current(self._context, self.planned.draft)

    async def prepare(self) -> PushState | Outcome:
        draft = self.planned.draft
        if self.options.revocations_only:
            # The preview describes the whole push, so it is made before the grants are taken out.
            await self.describe()
            limit = self._context.gateway(draft.located.environment).environment.payload_limit_mb
            await draft.space.run(guards.keep_only_revocations, draft, limit)
        if draft.is_unchanged:
            await self.describe()
            message = "The server's rows, read just now, are already these. Nothing was sent."
            outcome = Outcome("unchanged", "no", message, 0)
            return await snapshots.with_unsent_rows(self._context, outcome, draft)
        self._guards, self._request_id = self.planned.preview.guards, str(uuid.uuid4())
        return first_state(draft, self.options)

    async def send(self, write: OpenPush, progress: WriteProgress) -> Outcome | None:
        context, draft = self._context, self.planned.draft
        tables = Tables(draft.after or rows.AFTER, draft.before if draft.has_baseline else None)
        self._submitter = UpdateSubmitter(context, draft.space, write, progress, tables)
        saving = asyncio.create_task(snapshots.save_snapshots(context, write, draft))
        # The result needs these two, so they run while Tableau is busy with the update.
        self._describing = asyncio.create_task(self._describe_after(saving))
        self._linking = asyncio.create_task(preview.dashboard_links(context, self.planned))
        self._write = write
        try:
            await self._submit(write, saving, progress)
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

    async def _describe_after(self, saving: asyncio.Task[None]) -> None:
        """The send waits for the snapshots, so they use Hyper before the preview does."""
        await asyncio.wait([saving])
        with suppress(TabopsError):
            await self.describe()

    async def verify(self) -> Outcome:
        return await self._submitter.follow()

    async def result(self, record: PushRecord, *, is_stale: bool) -> PushResult:
        result, self._guards = replace(result_of(record), stale=is_stale), []
        if self._write:
            await self._describing
            if record.version and (digest := self._submitter.digest):
                self._context.verified_digests[self._write.state.table.id] = digest, record.version
            if record.applied == "yes":
                notes = [_REVOCATIONS_NOTE] if self.options.revocations_only else []
                result = replace(result, links=await self._linking, notes=[*notes, _CACHE_NOTE])
        return replace(result, preview=self._plan.preview if self._plan else None)

    async def close(self) -> None:
        plan, write = self._plan, self._write
        self._plan = self._write = self._request_id = None
        self._guards = []
        if write:
            self._linking.cancel()
            self._describing.cancel()
        if plan:
            plan.site_users.cancel()
            # A push that is left open is settled from its files.
            await plan.draft.space.aclose(keep_files=bool(write and not write.outcome))


async def settle(context: PushContext, write: OpenPush, progress: WriteProgress) -> None:
    """Finish a push that an earlier attempt, or an earlier engine, left open."""
    space = context.workspace(write.state.folder)
    try:
        await write.conclude(UpdateSubmitter(context, space, write, progress).resume())
    finally:
        await space.aclose(keep_files=not write.outcome)
