"""Verifies targets when asked, when a pull sees that their source has changed, and on a period."""

import asyncio
import dataclasses
from collections import defaultdict
from contextlib import suppress
from time import monotonic

from msgspec.structs import replace

from console.client.holds import Verification, Verify
from console.client.pushes import PushResult, SendOptions
from console.config.target import Target
from console.errors import InputError, TabopsError
from console.push.context import PushContext
from console.push.operation import PushOperation
from console.push.plan.locate import find
from console.push.request import CheckedRequest
from console.push.revoke import ENGINE
from console.push.revoke.scope import ScopedTable, chosen_targets, tables_to_change
from console.push.targets import health, webhook
from console.push.targets.drift import CompareOperation, Comparison
from console.store import assets, holds, pushes, verifications
from console.store.verifications import LastCheck
from console.text import counted
from console.units import parse_duration, seconds_since, timestamp

_TICK_SECONDS = 2
_RETRY_SECONDS = 300


class Verifier:
    def __init__(self, context: PushContext) -> None:
        self._context = context
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def verify(self, by: str, call: Verify) -> list[Verification]:
        targets = chosen_targets(self._context, call.targets)
        broken = {} if call.targets else self._context.config.settings.broken
        results = [
            _unreadable(name, "", "", "", why)
            for (group, name), why in broken.items()
            if group == "targets"
        ]
        if not (targets or results):
            raise InputError("There is no target to verify. Add one with `tabops target add`.")
        checks = (self._verify(by, name, each, call.ticket) for name, each in targets.items())
        for found in await asyncio.gather(*checks):
            results += found
        if call.require_verified:
            return [replace(r, exit_code=1) if r.state == "unknown" else r for r in results]
        return results

    async def follow(self, name: str) -> None:
        """Runs for as long as the target is in the settings."""
        started_at, retry_at = timestamp(), None
        while True:
            await asyncio.sleep(_TICK_SECONDS)
            settings = self._context.config.settings
            if not (target := settings.targets.get(name)):
                return
            if target.environment not in settings.environments:
                continue
            is_retry = retry_at is not None and monotonic() >= retry_at
            if is_retry or await self._is_due(name, target, started_at):
                results = await self._verify(ENGINE, name, target, "")
                has_failed = any(r.exit_code and (r.state == "unknown" or r.push) for r in results)
                retry_at = monotonic() + _RETRY_SECONDS if has_failed else None

    async def _is_due(self, name: str, target: Target, started_at: str) -> bool:
        stamp = await self._source_stamp(target)
        async with self._context.store.read() as db:
            last = await verifications.last(db, name)
            has_past = await pushes.tables_of(db, name) or await holds.covering(db, None, [name])
            # A check that met a revocation half way is outdated once that has ended.
            met_one = last and any(each.awaits_revocation for each in last.results)
            if met_one and not await holds.due_on(db, name):
                return True
        if _is_news(stamp, last):
            if has_past:
                return True
            async with self._context.store.write() as db:
                await verifications.save(db, name, LastCheck(stamp, 0, timestamp(), []))
        if not has_past or target.verify_period is None:
            return False
        age = seconds_since(last.checked_at if last else started_at)
        return age >= parse_duration(target.verify_period)

    async def _source_stamp(self, target: Target) -> str | None:
        """When the data source last changed, as far as the pulls know."""
        async with self._context.store.read() as db:
            found = await assets.find_datasources(
                db, target.environment, target.datasource, target.site
            )
        return max((each.updated_at or "" for each in found), default=None)

    async def _served_stamp(self, target: Target) -> str | None:
        """The server's own date of a repair, which must not pass for another outside change."""
        with suppress(TabopsError):
            located = await find(self._context, target)
            gateway = self._context.gateway(located.environment)
            asset = await gateway.asset(located.site, "datasource", located.id)
            return asset.updated_at if asset else None
        return None

    async def _verify(self, by: str, name: str, target: Target, ticket: str) -> list[Verification]:
        context = self._context
        async with self._locks[name]:
            stamp, scope = await self._source_stamp(target), await tables_to_change(context, [])
            async with context.store.read() as db:
                after_write = await verifications.last_write(db)
                last = await verifications.last(db, name)
                earlier = await verifications.standing(db, name)
            changed_at = stamp if _is_news(stamp, last) else None
            results = [
                await self._verify_table(
                    CheckedRequest(kind="revoke", by=by, name=name, target=table, trigger="verify"),
                    *(scope, changed_at, ticket),
                )
                for table in target.each_table()
            ]
            if any(each.push for each in results):
                stamp = await self._served_stamp(target) or stamp
            elif last and not changed_at:
                stamp = last.source_stamp
            # Drift that was seen is not forgotten merely because the table cannot be read now.
            kept = [r for r in earlier if _outlasts(r, results)]
            check = LastCheck(stamp, after_write, timestamp(), [*kept, *results])
            async with context.store.write() as db:
                await verifications.save(db, name, check)
        context.activity.changed("targets", target.environment)
        if not any(map(health.is_drift, earlier)):
            await self._announce(name, target, list(filter(health.is_drift, results)))
        return results

    async def _verify_table(
        self, request: CheckedRequest, scope: list[ScopedTable], changed_at: str | None, ticket: str
    ) -> Verification:
        context, target = self._context, request.target
        reading = dataclasses.replace(
            request, only_reads=True, needs_fresh_people=request.by != ENGINE
        )
        operation = CompareOperation(context, reading, scope)
        try:
            await context.writes.outline(operation, ticket)
            table = operation.planned.draft.baseline.table.id
        except TabopsError as error:
            place = target.environment, target.datasource, target.table or "its table"
            return _unreadable(request.name or "", *place, str(error))
        finally:
            await operation.close()
        found, repair = operation.comparison, None
        users, reason = found.returned, "they were on hold, and had come back"
        if not (users or found.is_read) and await self._is_outside_change(table, changed_at):
            users, reason = found.held, "the data source was changed, and is too large to read"
        if users:
            again = dataclasses.replace(request, users=tuple(users), at=timestamp())
            removal = PushOperation(context, again, SendOptions(reason=reason))
            repair = await context.writes.run(removal, ticket)
        return _judge(request, found, repair)

    async def _is_outside_change(self, table: int, changed_at: str | None) -> bool:
        async with self._context.store.read() as db:
            last = await pushes.last_change(db, table)
        if not (changed_at and last):
            return bool(changed_at)
        return changed_at > (last.finished_at or last.started_at)

    async def _announce(self, name: str, target: Target, drifted: list[Verification]) -> None:
        for each in drifted:
            problem = f"{each.table}: {each.message}"
            self._context.activity.log("error", f"Target {name}: {problem}", target.environment)
            if target.webhook:
                await webhook.notify(self._context, name, target, "drift", problem)


def _outlasts(earlier: Verification, results: list[Verification]) -> bool:
    """Whether it is drift that none of the results was able to look at again."""
    same = [each for each in results if each.table == earlier.table]
    if earlier.added or earlier.removed:
        return all(each.added is None for each in same)
    return earlier.lost_filter and all(each.exit_code and each.state == "unknown" for each in same)


def _is_news(stamp: str | None, last: LastCheck | None) -> bool:
    return (stamp or "") > ((last.source_stamp if last else None) or "")


def _unreadable(name: str, environment: str, source: str, table: str, why: str) -> Verification:
    return Verification(
        target=name,
        environment=environment,
        datasource=source,
        table=table,
        at=timestamp(),
        state="unknown",
        message=f"It could not be read. {why}",
        exit_code=1,
    )


def _judge(request: CheckedRequest, found: Comparison, repair: PushResult | None) -> Verification:
    notes = [_repair_note(found, repair)] if repair else []
    is_drift = bool(found.returned and repair and repair.exit_code)
    if found.lost_filter:
        is_drift = True
        notes.insert(
            0,
            "The data source has lost its security filter, so whoever can open it sees every row. "
            "Publish it with the filter again, or with `tabops publish` if this is meant.",
        )
    if found.awaits_revocation:
        is_drift = True
        notes.append("It still has rows of people whose revocation is not finished.")
    if found.added or found.removed:
        is_drift = True
        notes.append(
            f"Something else has changed it: it has {counted(found.added or 0, 'row')} that the "
            f"last push lacks, and lacks {found.removed:,}. Find out what, then push it whole."
        )
    if certain := {each.user for each in found.remaining if each.is_certain}:
        is_drift = True
        notes.append(f"Another way in is open to {counted(len(certain), 'user')} on hold.")
    doubtful = {each.user for each in found.remaining} - certain
    if doubtful:
        notes.append(f"Another way in may be open to {counted(len(doubtful), 'user')} on hold.")
    if found.unknown:
        notes.append(f"It was not verified, as {found.unknown}.")
    elif not (found.added or found.removed):
        notes.append(
            f"{'The other' if found.held_rows else 'Its'} rows are those of the last push."
        )
    is_unknown = found.unknown or doubtful or (repair and repair.state == "unverified")
    return Verification(
        target=request.name or "",
        environment=request.target.environment,
        datasource=found.datasource,
        table=found.table,
        at=timestamp(),
        state="drift"
        if is_drift
        else "unknown"
        if is_unknown
        else "repaired"
        if repair
        else "clean",
        message=" ".join(notes),
        exit_code=1 if is_drift or found.returned or (repair and repair.exit_code) else 0,
        added=found.added,
        removed=found.removed,
        held_rows=found.held_rows,
        push=repair.push if repair else None,
        remaining=found.remaining,
        since_push=found.since_push,
        awaits_revocation=found.awaits_revocation,
        lost_filter=found.lost_filter,
    )


def _repair_note(found: Comparison, repair: PushResult) -> str:
    if not found.returned:
        return f"It has changed, so the holds were sent again (push {repair.push}: {repair.state})."
    back = f"People on hold had come back, in {counted(found.held_rows, 'row')}."
    if repair.exit_code:
        return f"{back} They could not be removed; see `tabops pushes --show {repair.push}`."
    if repair.state == "unverified":
        return f"{back} Their removal was sent, not confirmed (push {repair.push})."
    return f"{back} They were removed again (push {repair.push})."
