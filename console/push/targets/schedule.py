"""Pushes a target by its period or when its file changes, and notices when it is overdue."""

import asyncio
from contextlib import suppress
from time import monotonic

from console.client.audit import PushRecord
from console.client.pushes import Trigger
from console.config.target import Target
from console.push.context import PushContext
from console.push.operation import PushOperation
from console.push.request import CheckedRequest
from console.push.revoke import ENGINE
from console.push.targets import health, pausing, webhook
from console.push.targets.files import SourceFile
from console.store import pushes
from console.units import parse_duration, seconds_since
from console.writes.outcome import Outcome

_TICK_SECONDS = 0.5
_RETRY_SECONDS = 300


class _PausedError(Exception):
    pass


class _UnattendedPush(PushOperation):
    async def guard(self) -> Outcome | None:
        """Asks again under the lock, as this push may have waited behind a rollback."""
        name, target = self.asked.name or "", self.asked.target
        if not self.approval and await pausing.pause_of(self._context, name, target):
            raise _PausedError
        return await super().guard()


class TargetSchedule:
    """Looks after one target, for as long as it is in the settings."""

    def __init__(self, context: PushContext, name: str) -> None:
        self._context, self._name = context, name
        self._files: dict[str, SourceFile] = {}
        self._was_overdue = False
        self._pushed_at: float | None = None
        self._started_at = monotonic()

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_TICK_SECONDS)
            settings = self._context.config.settings
            if not (target := settings.targets.get(self._name)):
                self._context.file_problems.pop(self._name, None)
                return
            if target.max_age is not None:
                await self._check_age(target)
            if target.environment not in settings.environments:
                continue
            await self._look_at_files(target)
            if pausing.is_scheduled(target) and all(f.is_whole for f in self._files.values()):
                await self._push_if_due(target)

    async def _look_at_files(self, target: Target) -> None:
        paths = target.sources if pausing.is_scheduled(target) else []
        self._files = {path: self._files.get(path) or SourceFile(path) for path in paths}
        for file in self._files.values():
            await file.look(parse_duration(target.quiet_time))
        problems = (file.problem(is_watched=target.watch) for file in self._files.values())
        problem = next(filter(None, problems), None)
        if problem != self._context.file_problems.get(self._name):
            self._context.file_problems[self._name] = problem
            self._context.activity.changed("targets", target.environment)

    async def _push_if_due(self, target: Target) -> None:
        hashes = {path: file.hash for path, file in self._files.items() if file.hash}
        tables = {n: t for n, t in enumerate(target.each_table()) if t.source or t.query}
        lasts = {n: await self._last_push(table) for n, table in tables.items()}
        chosen = [n for n in tables if not await self._is_appended(tables[n], lasts[n], hashes)]
        is_new = any(self._is_new(lasts[n], hashes.get(tables[n].source or "")) for n in chosen)
        trigger: Trigger
        if target.watch and is_new and len(hashes) == len(self._files):
            trigger = "watch"
        elif chosen and self._has_period_passed(target, [lasts[n] for n in chosen]):
            trigger = "period"
        else:
            return
        if await pausing.pause_of(self._context, self._name, target):
            return
        request = CheckedRequest(
            kind="push", by=ENGINE, name=self._name, target=target, trigger=trigger,
            file_hash=hashes.get(target.source or ""), file_hashes=hashes,
            chosen=dict.fromkeys(chosen, (None, "")),
        )  # fmt: skip
        self._pushed_at = monotonic()
        with suppress(_PausedError):
            await self._context.writes.run(_UnattendedPush(self._context, request))

    async def _last_push(self, table: Target, *, may_be_in: bool = False) -> PushRecord | None:
        source = table.source or "query"
        async with self._context.store.read() as db:
            return await pushes.last_from(db, self._name, source, may_be_in=may_be_in)

    def _is_new(self, last: PushRecord | None, file_hash: str | None) -> bool:
        if not (file_hash and last):
            return bool(file_hash)
        # The plan that waited for approval is lost at a restart, and expires after a day.
        waiting = self._context.writes.approvals.of_type(PushOperation).values()
        has_lapsed = health.awaits_approval(last) and all(
            each.asked.name != self._name for each in waiting
        )
        return last.source_hash != file_hash or has_lapsed or _is_worth_retrying(last)

    async def _is_appended(
        self, table: Target, last: PushRecord | None, hashes: dict[str, str]
    ) -> bool:
        """The same file appended twice would double its rows, whatever failed in between."""
        file_hash = hashes.get(table.source or "")
        if not file_hash or table.effective_mode != "append":
            return False
        taken = await self._last_push(table, may_be_in=True)
        return not self._is_new(last, file_hash) or bool(taken and taken.source_hash == file_hash)

    def _has_period_passed(self, target: Target, lasts: list[PushRecord | None]) -> bool:
        if target.period is None:
            return False
        period = parse_duration(target.period)
        if self._pushed_at is not None and monotonic() - self._pushed_at < period:
            return False
        return any(not last or seconds_since(last.started_at) >= period for last in lasts)

    async def _check_age(self, target: Target) -> None:
        async with self._context.store.read() as db:
            last_good = await pushes.last_good(db, self._name, target.effective_mode)
        # A target that was never pushed gets its max_age to make a start before anyone is called.
        is_young = not last_good and monotonic() - self._started_at < parse_duration(
            target.max_age or 0
        )
        problem = None if is_young else health.overdue(target, last_good)
        has_changed, self._was_overdue = bool(problem) != self._was_overdue, bool(problem)
        if has_changed:
            self._context.activity.changed("targets", target.environment)
        if has_changed and problem:
            self._context.activity.log(
                "error", f"Target {self._name}: {problem}", target.environment
            )
            if target.webhook:
                await webhook.notify(self._context, self._name, target, "overdue", problem)


def _is_worth_retrying(last: PushRecord) -> bool:
    """Bad input and guards wait for a new file. A change that may be in is never sent again."""
    is_passing = last.state == "failed" and last.exit_code == 1
    is_safe = last.applied == "no" or last.mode != "append"
    return is_passing and is_safe and seconds_since(last.started_at) >= _RETRY_SECONDS
