"""Urgent revocation: takes one user's rows out of every table, and holds them out."""

import asyncio
from dataclasses import dataclass

from msgspec.structs import replace

from console.client.holds import Hold, Release, Revocation, Revoke
from console.client.pushes import Guard, PushResult, State
from console.config.target import Target
from console.errors import InputError, RefusedError, TabopsError
from console.push.context import PushContext
from console.push.operation import PushOperation
from console.push.plan.draft import Plan
from console.push.plan.guards import near_matches_note
from console.push.plan.locate import LocatedSource, NoSuchDataSourceError, targets_of
from console.push.plan.planner import HiddenUserError, NoUsersError
from console.push.request import CheckedRequest
from console.push.table import rows
from console.store import holds, pushed_tables, pushes
from console.store.pushed_tables import PushedTable
from console.text import counted
from console.units import timestamp
from console.writes.outcome import stopped_by

_WORST_FIRST: tuple[State, ...] = (
    *("failed", "refused", "previewed", "unverified", "verified", "unchanged"),
)
# A slow server must not keep the hold, and the other targets, waiting for longer than this.
_PATIENCE_SECONDS = 10


@dataclass
class _Attempt:
    operation: PushOperation
    planning: "asyncio.Task[Plan]"

    @property
    def plan(self) -> Plan | None:
        task = self.planning
        return task.result() if task.done() and not task.exception() else None


class Revoker:
    def __init__(self, context: PushContext, by: str, call: Revoke) -> None:
        self._context, self._by, self._call = context, by, call
        self._user = _require_name(call.user)
        self._names = list(dict.fromkeys(call.targets))
        # Tables that have no target and no known user column. They matter if they name the user.
        self._without_user_column: list[Target] = []

    async def revoke(self) -> Revocation:
        options = replace(self._call.options, revocations_only=False)
        operations = [PushOperation(self._context, r, options) for r in await self._requests()]
        attempts = [_Attempt(each, asyncio.create_task(self._plan(each))) for each in operations]
        try:
            patience = None if self._call.dry_run else _PATIENCE_SECONDS
            await asyncio.wait([each.planning for each in attempts], timeout=patience)
            return await self._decide([each for each in attempts if not self._is_irrelevant(each)])
        finally:
            for attempt in attempts:
                attempt.planning.cancel()
            await asyncio.gather(*(each.planning for each in attempts), return_exceptions=True)
            for operation in operations:
                await operation.close()

    async def _plan(self, operation: PushOperation) -> Plan:
        await self._context.writes.plan(operation, self._call.ticket)
        return operation.planned

    async def _requests(self) -> list[CheckedRequest]:
        settings = self._context.config.settings
        named: list[tuple[str | None, Target]] = [
            (name, settings.target(name)) for name in self._names or settings.targets
        ]
        if not self._names:
            async with self._context.store.read() as db:
                tables = await pushed_tables.every(db)
            for table in tables:
                if target := self._unnamed(table):
                    named.append((None, target))
                    self._without_user_column += [] if table.user_column else [target]
        if not named:
            raise InputError("There is no target to revoke from. Add one with `tabops target add`.")
        return [
            CheckedRequest(kind="revoke", by=self._by, name=name, target=target, user=self._user)
            for name, target in named
        ]

    def _unnamed(self, table: PushedTable) -> Target | None:
        """A target for a table that has only been pushed to ad hoc."""
        if table.environment not in self._context.config.settings.environments:
            return None
        target = Target(
            environment=table.environment,
            datasource=table.datasource_id,
            site=table.site,
            connection=table.connection or None,
            schema=table.schema,
            table=table.name,
        )
        located = LocatedSource(
            environment=table.environment,
            server=table.server,
            site=table.site,
            id=table.datasource_id,
            name=table.datasource,
            project=table.project,
        )
        return None if targets_of(self._context, located, target) else target

    def _is_irrelevant(self, attempt: _Attempt) -> bool:
        error = attempt.planning.exception() if attempt.planning.done() else None
        if error and attempt.operation.asked.target in self._without_user_column:
            return not isinstance(error, HiddenUserError)
        is_gone = isinstance(error, NoSuchDataSourceError) and not attempt.operation.asked.name
        return is_gone or (isinstance(error, NoUsersError) and not self._names)

    async def _decide(self, attempts: list[_Attempt]) -> Revocation:
        plans = [attempt.plan for attempt in attempts]
        drafts = [plan.draft for plan in plans if plan]
        near = list(dict.fromkeys(name for draft in drafts for name in draft.near_matches))
        async with self._context.store.read() as db:
            is_held = any(hold.user == self._user for hold in await holds.listed(db))
        is_known = is_held or self._call.options.force or any(d.knows_user for d in drafts)
        baselines = {plan.draft.baseline.summary.kind if plan else "none" for plan in plans}
        if not is_known and (near or baselines <= {"server"}):
            return await self._refuse([each.operation for each in attempts if each.plan], near)
        if not self._call.dry_run:
            await self._hold(attempts)
        results = [each for each in await asyncio.gather(*map(self._send, attempts)) if each]
        results += self._broken_targets()
        # A table whose rows were not seen got the delete too, but the name may be mistyped.
        drafts = [attempt.plan.draft for attempt in attempts if attempt.plan]
        was_seen = any(draft.knows_user for draft in drafts)
        has_no_baseline = any(not draft.has_baseline for draft in drafts)
        revocation = self._sum_up(results, near)
        if self._call.dry_run or revocation.exit_code or was_seen:
            return revocation
        if has_no_baseline:
            message = (
                f'Any rows of "{self._user}" are deleted, and the name is held out until `tabops '
                "release`. The rows could not be read, so check that the table spells it that way."
            )
            return replace(revocation, message=message)
        if is_known:
            return revocation
        message = (
            f'No known row has the user "{self._user}", so check the name. The last pushed copy '
            "may be out of date, so the delete was sent and the hold placed all the same."
        )
        return replace(revocation, message=message, exit_code=RefusedError.exit_code)

    async def _refuse(self, operations: list[PushOperation], near: list[str]) -> Revocation:
        message = (
            f'No known row has the user "{self._user}".{near_matches_note(near)} Nothing was sent '
            "and no hold was placed. Check the name, or add --force to hold it out all the same."
        )
        guard = Guard(name="no_match", message=message, can_force=True)
        if not self._call.dry_run:
            for operation in operations:
                await self._context.writes.end(operation, await operation.refusal([guard], message))
        return Revocation(
            user=self._user,
            state="refused",
            message=message,
            exit_code=RefusedError.exit_code,
            held=False,
            near_matches=near,
        )

    async def _hold(self, attempts: list[_Attempt]) -> None:
        hold = Hold(
            id=0,
            user=self._user,
            target=None,
            placed_at=timestamp(),
            placed_by=self._by,
            reason=self._call.options.reason,
        )
        async with self._context.store.write(durable=True) as db:
            if not self._names:
                await holds.place(db, hold, None)
            for attempt in attempts if self._names else []:
                name, plan = attempt.operation.asked.name or "", attempt.plan
                if plan:
                    table: int | None = (await pushed_tables.save(db, plan.draft.baseline.table)).id
                else:
                    table = next(iter(await pushes.tables_of(db, name)), None)
                await holds.place(db, replace(hold, target=name), table)
        self._context.activity.changed("targets")

    async def _send(self, attempt: _Attempt) -> PushResult | None:
        call, request = self._call, attempt.operation.asked
        try:
            plan = await attempt.planning
        except TabopsError as error:
            if self._is_irrelevant(attempt):
                return None
            if not call.dry_run:
                return await self._context.writes.end(attempt.operation, stopped_by(error))
            return _failure(request.name, str(error))
        if call.dry_run:
            return PushResult(
                state="previewed",
                rows=0,
                added=plan.preview.added,
                removed=plan.preview.removed,
                message="Nothing was sent.",
                target=request.name,
                preview=plan.preview,
            )
        return await self._context.writes.run_planned(attempt.operation, call.ticket)

    def _broken_targets(self) -> list[PushResult]:
        broken = {} if self._names else self._context.config.settings.broken
        return [_failure(name, why) for (group, name), why in broken.items() if group == "targets"]

    def _sum_up(self, results: list[PushResult], near: list[str]) -> Revocation:
        states = {result.state for result in results}
        state: State = next((each for each in _WORST_FIRST if each in states), "unchanged")
        troubled = [result for result in results if result.exit_code]
        exit_code = min((3 if each.state == "refused" else 1 for each in troubled), default=0)
        if self._call.dry_run:
            message = "Nothing was sent and no hold was placed."
        elif troubled:
            message = (
                f"{self._user} is on hold, but MAY STILL HAVE ACCESS in "
                f"{len(troubled)} of {counted(len(results), 'table')}. "
                "Mend the cause and revoke again."
            )
        elif results:
            message = f"{self._user} is revoked, and held out until `tabops release`."
        else:
            exit_code, state = RefusedError.exit_code, "refused"
            message = (
                f"{self._user} is on hold, but nothing was revoked, as no target is a table of "
                "users. Add one with `tabops target add`, and revoke again."
            )
        return Revocation(
            user=self._user,
            state=state,
            message=message,
            exit_code=exit_code,
            held=not self._call.dry_run,
            near_matches=near,
            results=results,
        )


async def release_holds(context: PushContext, by: str, call: Release) -> list[Hold]:
    user = _require_name(call.user)
    async with context.store.write(durable=True) as db:
        theirs = [
            hold for hold in await holds.listed(db) if rows.fold(hold.user) == rows.fold(user)
        ]
        if not theirs:
            raise InputError(f'"{user}" is not on hold. See `tabops release --list`.')
        if call.targets and any(hold.target is None for hold in theirs):
            raise InputError(f'"{user}" is held out of every table. Release without a target.')
        released = [
            replace(hold, released_at=timestamp(), released_by=by, release_reason=call.reason)
            for hold in theirs
            if not call.targets or hold.target in call.targets
        ]
        if not released:
            names = ", ".join(hold.target or "" for hold in theirs)
            raise InputError(f'"{user}" is held out of other targets only: {names}.')
        for hold in released:
            await holds.release(db, hold)
    context.activity.log("info", f"{by} released {counted(len(released), 'hold')}")
    context.activity.changed("targets")
    return released


def _failure(target: str | None, message: str) -> PushResult:
    return PushResult(state="failed", message=message, exit_code=1, target=target)


def _require_name(user: str) -> str:
    if not (name := user.strip(rows.SPACES)) or "\0" in name:
        raise InputError("The user's name is blank. Give it as the table spells it.")
    return name
