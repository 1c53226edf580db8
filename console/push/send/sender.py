"""Decides whether a plan may be sent, sends it, and settles what earlier pushes left open."""

import asyncio
import uuid
from collections.abc import Coroutine, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace
from tableauhyperapi import Connection

from console.client.audit import PushRecord
from console.client.pushes import Guard, PushResult, SendOptions
from console.errors import RefusedError, TabopsError
from console.push.context import PushContext, WriteProgress
from console.push.plan import batch, guards
from console.push.plan.draft import Draft, Plan
from console.push.plan.links import dashboard_links
from console.push.plan.planner import Planner
from console.push.plan.preview import describe
from console.push.request import CheckedRequest
from console.push.send import ledger
from console.push.send.outcome import Outcome
from console.push.send.state import PushState
from console.push.send.submit import StaleError, UpdateSubmitter
from console.push.send.verify import Tables, check_table
from console.push.table import actions, readback, rows, versions
from console.store import pushed_tables, pushes
from console.store.database import StoreError
from console.text import counted
from console.units import parse_duration

T = TypeVar("T")

_REVOCATIONS_NOTE = "Only the revocations were sent. Nothing was granted."
_CACHE_NOTE = (
    "Tableau's cache can lag: a dashboard may show the old rows until its data is refreshed "
    "(add ?:refresh=yes to its address)."
)


class Sender:
    """Every method needs the data source's lock to be held."""

    def __init__(self, context: PushContext, planner: Planner) -> None:
        self._context, self._planner = context, planner

    async def open_pushes(self) -> list[tuple[PushRecord, PushState]]:
        async with self._context.store.read() as db:
            located = await pushes.open_ones(db)
        return [(record, msgspec.json.decode(text, type=PushState)) for record, text in located]

    async def settle(self, server: str, datasource_id: str, progress: WriteProgress) -> None:
        for record, state in await self.open_pushes():
            if (state.table.server, state.table.datasource_id) != (server, datasource_id):
                continue
            space = self._context.workspace(state.folder)
            submitter = UpdateSubmitter(self._context, space, record, state, progress)
            try:
                await submitter.resume()
            finally:
                await space.close(keep_files=submitter.record.state == "sending")
            if submitter.record.state == "sending":
                raise TabopsError(
                    f"Push {record.id} to this data source is not settled, so no other may go. "
                    f"{submitter.record.message}"
                )

    async def send(
        self, plan: Plan, options: SendOptions, progress: WriteProgress, *, has_waited: bool
    ) -> PushResult:
        """Ends the plan, unless a guard refuses it. `has_waited`: the lock was let go since."""
        draft, stops = plan.draft, plan.preview.stops(options)
        try:
            self._context.config.require_writable(draft.baseline.located.environment)
            if stops or options.revocations_only or self._is_unchanged(draft):
                await describe(plan)
            if stops:
                return await self._refuse(plan, options, stops)
            if has_waited:
                await self.require_current(draft)
            if options.revocations_only:
                await self._keep_revocations(draft)
            if self._is_unchanged(draft):
                message = "The server's rows, read just now, are already these. Nothing was sent."
                result = await self.unsent(draft, options, Outcome("unchanged", "no", message, 0))
                await plan.close()
                return replace(result, preview=plan.preview)
        except TabopsError as error:
            await plan.close()
            result = await self.stopped(draft.request, options, error, draft)
            return replace(result, preview=plan.preview)
        return await self._deliver(plan, options, progress)

    async def stopped(
        self,
        request: CheckedRequest,
        options: SendOptions,
        error: TabopsError,
        draft: Draft | None = None,
    ) -> PushResult:
        """Record a push that an error ended before anything was sent."""
        is_refusal = isinstance(error, RefusedError)
        outcome = Outcome("refused" if is_refusal else "failed", "no", str(error), error.exit_code)
        record = ledger.concluded(ledger.new_record(request, options, draft), outcome)
        result = ledger.result_of(await ledger.record_unsent(self._context, record, None))
        return replace(result, stale=isinstance(error, StaleError))

    async def unsent(
        self, draft: Draft, options: SendOptions, outcome: Outcome, stops: list[Guard] | None = None
    ) -> PushResult:
        record = ledger.concluded(ledger.new_record(draft.request, options, draft), outcome)
        record = replace(record, guards=[guard.name for guard in stops or []])
        return ledger.result_of(await ledger.record_unsent(self._context, record, draft))

    async def _refuse(self, plan: Plan, options: SendOptions, stops: list[Guard]) -> PushResult:
        preview, message = plan.preview, " ".join(guard.message for guard in stops)
        message += " Nothing was sent."
        if all(guard.can_force for guard in stops):
            message += " If this is meant, add --force."
        if preview.can_send_revocations:
            message += (
                f" Revocations of {counted(preview.removed or 0, 'row')} are waiting: "
                "--revocations-only applies them without any grant."
            )
        outcome = Outcome("refused", "no", message, RefusedError.exit_code)
        return replace(await self.unsent(plan.draft, options, outcome, stops), preview=preview)

    async def require_current(self, draft: Draft) -> None:
        baseline, again = draft.baseline, "Make the preview again."
        gateway = self._context.gateway(baseline.located.environment)
        if gateway.server != baseline.located.server:
            raise StaleError(f"The environment's address changed after the preview. {again}")
        async with self._context.store.read() as db:
            table = await pushed_tables.find(db, baseline.table)
            last = await pushes.last_change(db, table.id) if table else None
            baseline.version = await pushed_tables.latest_version(db, table.id) if table else None
        if last and last.id != baseline.generation:
            raise StaleError(f"Push {last.id} changed the table after the preview. {again}")
        honoured = {hold.id for hold in draft.holds}
        if draft.request.mode != "delete" and any(
            hold.id not in honoured
            for hold in await self._planner.holds_on(draft.request, baseline)
        ):
            raise StaleError(f"A user was put on hold after the preview. {again}")
        if baseline.summary.kind == "server":
            state = self._state(draft, SendOptions())
            check = await check_table(gateway, draft.space, state, Tables(baseline.before))
            if check.table != "new":
                raise StaleError(f"The server's table is no longer the preview's baseline. {again}")

    async def _keep_revocations(self, draft: Draft) -> None:
        if draft.request.mode == "delete":
            return
        if not guards.allow_revocations(draft, []):
            raise RefusedError(
                "Revocations can be told from grants only in a push that has a baseline. "
                "Use `tabops revoke USER`, or push the whole table."
            )
        limit = self._context.gateway(
            draft.baseline.located.environment
        ).environment.payload_limit_mb

        def rework(connection: Connection) -> int:
            batch.keep_revocations(connection, draft)
            return actions.write_payload(connection, draft.actions, draft.space.folder)

        for guard in guards.payload(await draft.space.run(rework), limit):
            raise RefusedError(guard.message)

    @staticmethod
    def _is_unchanged(draft: Draft) -> bool:
        """A job whose outcome stayed unknown may yet run, whatever rows were just read."""
        baseline = draft.baseline
        return (
            baseline.summary.kind == "server"
            and not (draft.added or draft.removed or draft.request.publication)
            and not (baseline.is_in_doubt or baseline.route.is_ambiguous)
        )

    @staticmethod
    def _state(draft: Draft, options: SendOptions) -> PushState:
        baseline, layout, target = draft.baseline, draft.layout, draft.request.target
        is_in_order = baseline.version is not None and rows.same_order(
            versions.columns_of(baseline.version), layout.columns
        )
        return PushState(
            table=replace(baseline.table, user_column=layout.user_column),
            layout=layout,
            route=baseline.route,
            account=baseline.account,
            actions=actions.for_tableau(draft.actions, layout.schema, layout.name),
            folder=draft.space.folder.name,
            has_payload=any(action.source for action in draft.actions),
            has_baseline=draft.has_baseline,
            rows_after=draft.rows_after,
            continues=baseline.summary.kind == "server" or (draft.has_baseline and is_in_order),
            holds=[hold.id for hold in draft.holds],
            unread=baseline.unread,
            read_back_bytes=int(target.read_back_mb * readback.MEGABYTE),
            job_timeout=parse_duration(target.job_timeout),
            keep_versions=target.keep_versions,
            require_verified=options.require_verified or target.require_verified,
        )

    async def _deliver(
        self, plan: Plan, options: SendOptions, progress: WriteProgress
    ) -> PushResult:
        context, draft, publication = self._context, plan.draft, plan.draft.request.publication
        state = self._state(draft, options)
        record = replace(
            ledger.new_record(draft.request, options, draft),
            request_id=str(uuid.uuid4()),
            guards=[guard.name for guard in plan.preview.guards],
        )
        aside = ExitStack()
        linking = aside.enter_context(_running(dashboard_links(context, plan)))
        try:
            if publication:
                path = draft.space.folder / actions.PAYLOAD
                await draft.space.run(actions.write_table, rows.SOURCE, path, "rows")
            record = await ledger.open_push(context, record, state)
            tables = Tables(draft.after or rows.AFTER, draft.before if draft.has_baseline else None)
            submitter = UpdateSubmitter(context, draft.space, record, state, progress, tables)
            snapshots = asyncio.create_task(ledger.save_snapshots(context, record.id, draft, state))
            describing = aside.enter_context(_running(_describe_after(snapshots, plan)))
            record = await (
                submitter.publish(publication, snapshots)
                if publication
                else submitter.send(snapshots)
            )
            await describing
            result = replace(
                ledger.result_of(record), stale=submitter.is_stale, preview=plan.preview
            )
            if record.applied == "yes":
                notes = [_REVOCATIONS_NOTE] * options.revocations_only + [_CACHE_NOTE]
                return replace(result, links=await linking, notes=notes)
            return result
        except StoreError as error:
            if not record.id:
                raise
            message = (
                f"{error} Push {record.id} may have been sent; it is settled once that is mended."
            )
            return ledger.result_of(replace(record, message=message, applied="unknown"))
        finally:
            aside.close()
            await plan.close(keep_files=bool(record.id) and record.state == "sending")


@contextmanager
def _running(work: Coroutine[Any, Any, T]) -> Iterator["asyncio.Task[T]"]:
    task = asyncio.create_task(work)
    try:
        yield task
    finally:
        task.cancel()


async def _describe_after(snapshots: "asyncio.Task[None]", plan: Plan) -> None:
    """The request waits for the evidence, so that has Hyper first."""
    await asyncio.wait([snapshots])
    with suppress(TabopsError):
        await describe(plan)
