"""Puts a revocation on disk before anything else, sees it through, and lifts holds."""

import asyncio
import math
from collections import defaultdict
from time import monotonic

from msgspec.structs import replace

from console.client.holds import MOST_USERS, Hold, Release, Revocation, Revoke
from console.client.pushes import SendOptions, Trigger
from console.errors import InputError, TabopsError
from console.limits import LONGEST_USER_NAME
from console.push.context import PushContext
from console.push.revoke.revoker import Revoker
from console.push.revoke.scope import chosen_targets
from console.push.table import rows
from console.store import holds, pushes
from console.store.holds import DueRevocation
from console.text import counted, plain_line, shortened
from console.units import timestamp

_RETRY_SECONDS = 300
_TICK_SECONDS = 1


class Revocations:
    def __init__(self, context: PushContext) -> None:
        self._context = context
        # By user. One whom this engine has not tried yet is due at once.
        self._next_try: dict[str, float] = {}

    async def revoke(self, by: str, call: Revoke) -> Revocation:
        users = list(dict.fromkeys(map(_require_name, _names_in(call))))
        names = list(chosen_targets(self._context, call.targets)) if call.targets else []
        call = replace(call, user="", users=users, targets=names)
        if call.dry_run:
            return await Revoker(self._context, by, call, await self._held()).run()
        return await self._run(by, call, is_retry=False)

    async def problems(self) -> list[str]:
        """Viewers read this, so it names nobody."""
        async with self._context.store.read() as db:
            due = await holds.due(db)
        if not due:
            return []
        users = counted(len({each.user for each in due}), "user")
        where = ", ".join(sorted({each.target or "every table" for each in due}))
        return [
            f"The revocation of {users} is not finished ({where}), so they may still have access. "
            "The engine keeps at it; see `tabops pushes`."
        ]

    async def finish_due(self) -> None:
        """Take up what an earlier engine left unfinished, and try again what has failed."""
        while True:
            groups = defaultdict(list)
            for each in await self._still_due():
                if self._next_try.get(each.user, 0) <= monotonic():
                    groups[each.target, each.asked_by, each.reason].append(each.user)
            await asyncio.gather(*(self._retry(users, *key) for key, users in groups.items()))
            await asyncio.sleep(_TICK_SECONDS)

    async def release(self, by: str, call: Release) -> list[Hold]:
        user = _require_name(call.user)
        who = f'"{plain_line(user)}"'
        async with self._context.store.write(durable=True) as db:
            theirs = [h for h in await holds.listed(db) if rows.fold(h.user) == rows.fold(user)]
            if not theirs:
                raise InputError(f"{who} is not on hold. See `tabops release --list`.")
            if call.targets and any(hold.target is None for hold in theirs):
                raise InputError(f"{who} is held out of every table. Release without a target.")
            released = [
                replace(hold, released_at=timestamp(), released_by=by, release_reason=call.reason)
                for hold in theirs
                if not call.targets or hold.target in call.targets
            ]
            if not released:
                names = ", ".join(hold.target or "" for hold in theirs)
                raise InputError(f"{who} is held out of other targets only: {names}.")
            for hold in released:
                await holds.release(db, hold)
                await holds.clear_due(db, [hold.user], hold.target)
        self._context.activity.log("info", f"{by} released {counted(len(released), 'hold')}")
        self._context.activity.changed("targets")
        return released

    async def _held(self) -> set[str]:
        async with self._context.store.read() as db:
            return {hold.user for hold in await holds.listed(db)}

    async def _still_due(self) -> list[DueRevocation]:
        """What was due for a target that has since been removed is left to the hold."""
        settings = self._context.config.settings
        async with self._context.store.read() as db:
            due = await holds.due(db)
        known = {None, *settings.targets, *(name for _, name in settings.broken)}
        if settings.environments and (gone := [each for each in due if each.target not in known]):
            async with self._context.store.write() as db:
                for each in gone:
                    await holds.clear_due(db, [each.user], each.target)
        return [each for each in due if each.target in known]

    async def _retry(self, users: list[str], target: str | None, by: str, why: str | None) -> None:
        call = Revoke(
            users=list(dict.fromkeys(users)),
            targets=[target] if target else [],
            options=SendOptions(reason=why),
        )
        try:
            exit_code = (await self._run(by, call, is_retry=True)).exit_code
        except TabopsError as error:
            exit_code = error.exit_code
        if exit_code:
            message = f"A revocation by {by} was taken up again, and access may remain. "
            self._context.activity.log("error", f"{message}Revoke again to see where.")

    async def _run(self, by: str, call: Revoke, *, is_retry: bool) -> Revocation:
        self._next_try |= dict.fromkeys(call.users, math.inf)
        try:
            held = await self._held()
            placed = {} if is_retry else await self._record(by, call)

            async def withdraw(users: list[str]) -> None:
                async with self._context.store.write(durable=True) as db:
                    await holds.withdraw(db, [n for user in users for n in placed.get(user, [])])
                    await holds.clear_due(db, users, None)

            trigger: Trigger = "retry" if is_retry else "manual"
            revocation = await Revoker(self._context, by, call, held, trigger, withdraw).run()
            await self._note_what_is_left(by, call, revocation)
            return revocation
        finally:
            self._next_try |= dict.fromkeys(call.users, monotonic() + _RETRY_SECONDS)
            self._context.activity.changed("targets")

    async def _record(self, by: str, call: Revoke) -> dict[str, list[int]]:
        """Store the holds and the intent together. Returns the new holds' numbers by user."""
        placed, reason, at = defaultdict(list), call.options.reason, timestamp()
        async with self._context.store.write(durable=True) as db:
            for target in _scopes(call):
                table = next(iter(await pushes.tables_of(db, target)), None) if target else None
                for user in call.users:
                    hold = Hold(
                        id=0, user=user, target=target, placed_at=at, placed_by=by, reason=reason
                    )
                    if number := await holds.place(db, hold, table):
                        placed[user].append(number)
                await holds.add_due(db, (DueRevocation(u, target, by, reason) for u in call.users))
        self._context.activity.changed("targets")
        return placed

    async def _note_what_is_left(self, by: str, call: Revoke, revocation: Revocation) -> None:
        """A failure that may pass stays due. Bad settings and refusals wait for a person."""
        failed = {r.target for r in revocation.results if (r.state, r.exit_code) == ("failed", 1)}
        async with self._context.store.write(durable=True) as db:
            for target in _scopes(call):
                await holds.clear_due(db, call.users, target)
            held = {hold.user for hold in await holds.listed(db)}
            await holds.add_due(
                db,
                (
                    DueRevocation(user, target, by, call.options.reason)
                    for target in ([None] if None in failed else failed)
                    for user in call.users
                    if user in held
                ),
            )


def _scopes(call: Revoke) -> list[str | None]:
    return [*call.targets] or [None]


def _names_in(call: Revoke) -> list[str]:
    names = [call.user, *call.users] if call.user or not call.users else call.users
    if len(names) > MOST_USERS:
        raise InputError(
            f"One revocation takes up to {MOST_USERS:,} users, not {len(names):,}. Split the list."
        )
    return names


def _require_name(user: str) -> str:
    if "\0" in user:
        raise InputError(f"The name {shortened(user)!r} holds a NUL character. Take that out.")
    if not (name := user.strip(rows.SPACES)):
        raise InputError("The user's name is blank. Give the name that they sign in with.")
    if len(name) > LONGEST_USER_NAME:
        raise InputError(f"A name has over {LONGEST_USER_NAME:,} characters. Give one user's name.")
    return name
