"""Pushes a target by its period or when its file changes, and notices when it is overdue."""

import asyncio
from pathlib import Path
from time import monotonic

from console.client.audit import PushRecord
from console.client.pushes import SendOptions, Trigger
from console.config.target import Target
from console.push.context import PushContext
from console.push.operation import PushOperation
from console.push.request import CheckedRequest
from console.push.sources import file_hash, watching
from console.push.targets import health, webhook
from console.store import holds, pushes
from console.units import parse_duration, seconds_since, timestamp

_TICK_SECONDS = 0.5
_RETRY_SECONDS = 300
_REVOCATION_CHECK_SECONDS = 5
_BY = "tabops"


class TargetSchedule:
    """Looks after one target, for as long as it is in the settings."""

    def __init__(self, context: PushContext, name: str) -> None:
        self._context, self._name = context, name
        self._signature: watching.Signature | None = None
        self._changed_at = monotonic()
        self._hash: str | None = None
        self._was_overdue = False
        self._pushed_at: float | None = None
        self._check_revocations_at, self._started_at = 0.0, timestamp()

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_TICK_SECONDS)
            settings = self._context.config.settings
            if not (target := settings.targets.get(self._name)):
                self._context.missing_files.discard(self._name)
                return
            if target.max_age is not None:
                await self._check_age(target)
            if target.environment not in settings.environments:
                continue
            await self._retry_revocations(target)
            trigger = await self._due(target) if target.watch or target.period else None
            self._check_presence(target)
            if trigger:
                await self._push(target, trigger)

    async def _push(self, target: Target, trigger: Trigger) -> None:
        request = CheckedRequest(
            kind="push", by=_BY, name=self._name, target=target, trigger=trigger,
            file_hash=self._hash,
        )  # fmt: skip
        self._pushed_at = monotonic()
        await self._context.writes.run(PushOperation(self._context, request))

    async def _due(self, target: Target) -> Trigger | None:
        if not target.source:
            self._signature = self._hash = None
        elif not await self._is_whole(target.source, target):
            return None
        source = target.source or "query"
        appends_file = self._hash and target.effective_mode == "append"
        async with self._context.store.read() as db:
            last = await pushes.last_from(db, self._name, source)
        is_new = not last or last.source_hash != self._hash or _is_worth_retrying(last)
        if appends_file and (not is_new or await self._is_appended(source)):
            return None
        if target.watch and self._hash and is_new:
            return "watch"
        if target.period is None:
            return None
        period = parse_duration(target.period)
        if self._pushed_at is not None and monotonic() - self._pushed_at < period:
            return None
        return "period" if not last or seconds_since(last.started_at) >= period else None

    async def _is_appended(self, source: str) -> bool:
        """The same file appended twice would double its rows, whatever failed in between."""
        async with self._context.store.read() as db:
            taken = await pushes.last_from(db, self._name, source, may_be_in=True)
        return taken is not None and taken.source_hash == self._hash

    async def _is_whole(self, source: str, target: Target) -> bool:
        """A file that stays missing counts as whole, so that a periodic push reports it."""
        signature = await asyncio.to_thread(watching.signature, source)
        if signature != self._signature:
            self._signature, self._changed_at, self._hash = signature, monotonic(), None
        if not self._is_quiet(target):
            return False
        if signature and not self._hash:
            if await asyncio.to_thread(watching.is_open_for_writing, source):
                self._changed_at = monotonic()
                return False
            self._hash = await asyncio.to_thread(_file_hash, source)
        return True

    def _is_quiet(self, target: Target) -> bool:
        return monotonic() - self._changed_at >= parse_duration(target.quiet_time)

    def _check_presence(self, target: Target) -> None:
        """A watch on a file that is not there would wait for ever, and tell nobody."""
        is_missing = target.watch and not self._signature and self._is_quiet(target)
        missing = self._context.missing_files
        if is_missing != (self._name in missing):
            if is_missing:
                missing.add(self._name)
            else:
                missing.remove(self._name)
            self._context.activity.changed("targets", target.environment)

    async def _check_age(self, target: Target) -> None:
        async with self._context.store.read() as db:
            last_good = await pushes.last_good(db, self._name, target.effective_mode)
        # A target that was never pushed gets its max_age to make a start before anyone is called.
        is_young = not last_good and monotonic() - self._changed_at < parse_duration(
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

    async def _retry_revocations(self, target: Target) -> None:
        """A revocation that failed is sent again, for as long as its user is on hold."""
        if monotonic() < self._check_revocations_at:
            return
        self._check_revocations_at = monotonic() + _REVOCATION_CHECK_SECONDS
        async with self._context.store.read() as db:
            troubles = (await pushes.standing(db, self._name, target.effective_mode)).troubles
            held = {hold.user for hold in await holds.covering(db, None, [self._name])}
        last = next((record for record in troubles if record.user in held), None)
        if not last or last.state != "failed":
            return
        # A revocation that failed under an earlier engine is retried at once.
        if last.started_at < self._started_at or seconds_since(last.started_at) >= _RETRY_SECONDS:
            request = CheckedRequest(
                kind="revoke", by=_BY, name=self._name, target=target, trigger="retry",
                user=last.user,
            )  # fmt: skip
            options = SendOptions(reason=f"push {last.id} failed")
            await self._context.writes.run(PushOperation(self._context, request, options))


def _is_worth_retrying(last: PushRecord) -> bool:
    """Bad input and guards wait for a new file. A change that may be in is never sent again."""
    is_passing = last.state == "failed" and last.exit_code == 1
    is_safe = last.applied == "no" or last.mode != "append"
    return is_passing and is_safe and seconds_since(last.started_at) >= _RETRY_SECONDS


def _file_hash(source: str) -> str:
    try:
        return file_hash(Path(source).expanduser())
    except OSError:
        # The push reports the cause, and this hash keeps it from being tried at every tick.
        return "unreadable"
