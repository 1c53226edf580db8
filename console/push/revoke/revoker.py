"""One revocation across all its tables: plan them side by side, check the names, send."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from time import monotonic

import msgspec
from msgspec.structs import replace

from console.client.holds import Hold, Revocation, Revoke, TableRevocation
from console.client.pushes import Guard, PushResult, Trigger
from console.config.target import Target
from console.errors import TabopsError
from console.push.context import PushContext
from console.push.plan.locate import NoSuchDataSourceError
from console.push.request import CheckedRequest
from console.push.revoke import scope, summary
from console.push.revoke.operation import RevokeOperation, TableFindings
from console.push.revoke.remaining import not_known
from console.store import holds, pushed_tables
from console.units import timestamp
from console.writes.outcome import stopped_by

# A slow server must not keep the other tables waiting for longer than this.
_PATIENCE_SECONDS = 10


@dataclass
class _Attempt:
    operation: RevokeOperation
    planning: asyncio.Task[object]
    # Set for a secured source that has no target. It is read, and never changed.
    source_name: str | None = None

    @property
    def findings(self) -> TableFindings | None:
        return self.operation.findings if self.planning.done() and not self.error else None

    @property
    def error(self) -> BaseException | None:
        return self.planning.exception() if self.planning.done() else None

    @property
    def is_gone(self) -> bool:
        """Only a saved target has to be there."""
        return isinstance(self.error, NoSuchDataSourceError) and not self.operation.asked.name


class Revoker:
    """The caller has placed the holds, and `withdraw` takes back those of mistyped names."""

    def __init__(
        self,
        context: PushContext,
        by: str,
        call: Revoke,
        already_held: set[str],
        trigger: Trigger = "manual",
        withdraw: Callable[[list[str]], Awaitable[None]] | None = None,
    ) -> None:
        self._context, self._by, self._call, self._trigger = context, by, call, trigger
        self._withdraw = withdraw
        self._vouched_for = set(call.users) if call.options.force else already_held
        self._users = call.users
        self._attempts: list[_Attempt] = []
        self._report = summary.Report(call)

    async def run(self) -> Revocation:
        try:
            await self._plan()
            if unmatched := self._unmatched():
                await self._refuse(unmatched)
                if not self._users:
                    return summary.refusal(self._report)
                # The first plans would also delete other spellings of the refused names.
                await self._close()
                await self._plan()
            await asyncio.gather(*map(self._send, self._attempts), self._list_workbooks())
            return summary.outcome(self._completed_report())
        finally:
            await self._close()

    async def _plan(self) -> None:
        tables = await scope.tables_to_change(self._context, self._call.targets)
        self._attempts = [self._start(name, target, tables) for name, target in tables]
        if not self._call.targets:
            await self._read_sources_without_target(tables)
        deadline = monotonic() + _PATIENCE_SECONDS
        while pending := [each.planning for each in self._attempts if not each.planning.done()]:
            if not self._call.dry_run and (not self._unknown_users() or monotonic() >= deadline):
                break
            timeout = None if self._call.dry_run else deadline - monotonic()
            await asyncio.wait(pending, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)

    def _start(
        self,
        name: str | None,
        target: Target,
        tables: list[scope.ScopedTable],
        source_name: str | None = None,
    ) -> _Attempt:
        request = CheckedRequest(
            kind="revoke", by=self._by, name=name, target=target, trigger=self._trigger,
            users=tuple(self._users), only_reads=source_name is not None,
        )  # fmt: skip
        options = replace(self._call.options, revocations_only=False)
        operation = RevokeOperation(self._context, request, options, tables)
        plan = self._context.writes.plan if self._call.dry_run else self._context.writes.outline
        planning = asyncio.create_task(plan(operation, self._call.ticket))
        return _Attempt(operation, planning, source_name)

    async def _read_sources_without_target(self, tables: list[scope.ScopedTable]) -> None:
        content = await scope.secured_content(self._context, "datasource")
        self._report.not_checked = content.not_checked
        for asset, target in content.sources:
            if not scope.has_table_of(self._context, asset, tables):
                self._attempts.append(self._start(None, target, tables, asset.name))

    async def _list_workbooks(self) -> None:
        if not self._call.targets:
            for kind in ("workbook", "virtualconnection"):
                content = await scope.secured_content(self._context, kind)
                self._report.not_checked += content.not_checked

    def _findings(self) -> list[TableFindings]:
        return [each.findings for each in self._attempts if each.findings]

    def _unknown_users(self) -> list[str]:
        known = self._vouched_for.union(*(each.known_users for each in self._findings()))
        return [user for user in self._users if user not in known]

    def _unmatched(self) -> list[str]:
        """The names that look mistyped: near a known one, or absent from rows that were seen."""
        findings = self._findings()
        is_all_seen = all(
            each.is_gone or (each.findings and each.findings.is_conclusive)
            for each in self._attempts
        )
        near = {user for each in findings for user in each.near_matches}
        in_doubt = {user for each in findings for user in each.doubtful_users}
        return [
            user
            for user in self._unknown_users()
            if user in near or (is_all_seen and user not in in_doubt)
        ]

    async def _refuse(self, unmatched: list[str]) -> None:
        refused = set(unmatched)
        self._users = [user for user in self._users if user not in refused]
        self._report.unmatched, self._report.near_matches = unmatched, self._near(unmatched)
        self._report.has_tables = any(not each.is_gone for each in self._attempts)
        if self._withdraw:
            await self._withdraw(unmatched)
        if self._users or self._call.dry_run:
            return
        message = summary.refusal(self._report).message
        guard = Guard(name="no_match", message=message, can_force=True)
        for each in self._attempts:
            if each.findings and each.findings.has_users and not each.source_name:
                refusal = await each.operation.refusal([guard], message)
                await self._context.writes.end(each.operation, refusal)

    def _near(self, users: list[str]) -> list[str]:
        names = (n for f in self._findings() for u in users for n in f.near_matches.get(u, []))
        return list(dict.fromkeys(names))

    async def _send(self, attempt: _Attempt) -> None:
        operation, writes = attempt.operation, self._context.writes
        result: PushResult
        try:
            await attempt.planning
            if attempt.source_name or not operation.takes_part(is_named=bool(self._call.targets)):
                return
        except TabopsError as error:
            if attempt.is_gone:
                return
            if attempt.source_name:
                self._note_unreadable(attempt.source_name, operation.asked.target, error)
                return
            if self._call.dry_run:
                result = summary.failure(operation.asked.name, str(error))
            else:
                result = await writes.end(operation, stopped_by(error))
        else:
            result = await self._apply(operation)
        operation.outcome = result

    async def _apply(self, operation: RevokeOperation) -> PushResult:
        plan, name = operation.planned, operation.asked.name
        if self._call.dry_run:
            return PushResult(
                state="previewed",
                rows=0,
                added=plan.preview.added,
                removed=plan.preview.removed,
                message="Nothing was sent.",
                target=name,
                preview=plan.preview,
            )
        if self._call.targets and self._trigger == "manual":
            reason = self._call.options.reason
            async with self._context.store.write() as db:
                table = await pushed_tables.save(db, plan.draft.baseline.table)
                for user in self._users:
                    hold = Hold(
                        id=0, user=user, target=name, placed_at=timestamp(), placed_by=self._by,
                        reason=reason,
                    )  # fmt: skip
                    await holds.tie_to_table(db, hold, table.id)
        return await self._context.writes.run_planned(operation, self._call.ticket)

    def _note_unreadable(self, name: str, target: Target, error: TabopsError) -> None:
        reason = "it has no target, and could not be read"
        self._report.remaining += not_known(
            self._users, target.environment, name, reason, str(error)
        )

    def _completed_report(self) -> summary.Report:
        report, findings = self._report, self._findings()
        report.users, report.unknown_users = self._users, self._unknown_users()
        report.near_matches += self._near(self._users)
        report.lacks_baseline = any(each.has_users and not each.has_baseline for each in findings)
        report.has_tables = any(each.has_users or each.is_secured for each in findings)
        for attempt in self._attempts:
            found, result = attempt.findings, attempt.operation.outcome
            if found and found.unsecured:
                report.note_unsecured(found.unsecured)
            report.remaining += found.remaining if found else []
            report.remaining += found.other_spellings if found and not self._call.targets else []
            if result:
                report.results.append(_with_findings(result, found))
        broken = {} if self._call.targets else self._context.config.settings.broken
        report.results += [
            summary.failure(name, why)
            for (group, name), why in broken.items()
            if group == "targets"
        ]
        return report

    async def _close(self) -> None:
        for attempt in self._attempts:
            attempt.planning.cancel()
        await asyncio.gather(*(each.planning for each in self._attempts), return_exceptions=True)
        for attempt in self._attempts:
            await attempt.operation.close()


def _with_findings(result: PushResult, found: TableFindings | None) -> TableRevocation:
    table = msgspec.convert(result, TableRevocation, from_attributes=True)
    if not found:
        return table
    return replace(
        table,
        user_rows=found.user_rows,
        other_held_rows=found.other_held_rows,
        affected=found.affected,
    )
