"""The sweeps of a site's users, and of its groups with their members."""

import asyncio
from collections.abc import AsyncGenerator
from typing import NamedTuple

from msgspec.structs import replace

from console.access.facts import EMAILS, GROUPS, LOGINS, MEMBERSHIPS, USERS
from console.pull.sweeps import UNCHANGED, Batch, Sweep, SweepRun
from console.store import facts
from console.store.database import Connection
from console.tableau import people
from console.tableau.errors import TableauError
from console.tableau.people import Group, ListedGroup, ListedUser
from console.tableau.records import ServerListing
from console.text import counted


async def _fetch_users(run: SweepRun) -> AsyncGenerator[Batch[list[ListedUser]], None]:
    if await run.is_unchanged():
        yield UNCHANGED
        return
    found = await run.from_repository(people.repository_users) or await people.users(run.channel)
    yield Batch(found.items, found.doubt)


async def _save_users(db: Connection, site_key: int, batch: Batch[list[ListedUser]]) -> bool:
    users = {each.user.id: each.user for each in batch.items}
    logins = {each.user.id: (each.last_login,) for each in batch.items if each.last_login}
    emails = {each.user.id: (each.email,) for each in batch.items if each.email}
    changes = [
        await facts.save(db, site_key, USERS, users, only=None if batch.doubt else users),
        await facts.save(db, site_key, LOGINS, logins, only=None if batch.doubt else logins),
        await facts.save(db, site_key, EMAILS, emails, only=None if batch.doubt else emails),
    ]
    return any(changes)


class _Groups(NamedTuple):
    groups: dict[str, Group]
    memberships: dict[str, tuple[str, ...]]


async def _fetch_groups(run: SweepRun) -> AsyncGenerator[Batch[_Groups], None]:
    if await run.is_unchanged():
        yield UNCHANGED
        return
    found = await run.from_repository(people.repository_groups) or await _groups_by_rest(run)
    groups = {each.group.id: each.group for each in found.items}
    doubt, earlier = found.doubt, {}
    if unread := [group for group in groups.values() if group.doubt]:
        gap = f"The members of {counted(len(unread), 'group')} are not all known."
        doubt = doubt or f"{gap} {unread[0].doubt}"
    if doubt:
        async with run.store.read() as db:
            stored = await facts.read(db, run.site.key, GROUPS) if found.doubt else {}
            earlier = await facts.read(db, run.site.key, MEMBERSHIPS)
        missed = "It was missing from an incomplete list of groups."
        groups = {key: replace(group, doubt=missed) for key, group in stored.items()} | groups
    memberships = await asyncio.to_thread(_memberships, found.items, groups, earlier)
    yield Batch(_Groups(groups, memberships), doubt)


def _memberships(
    listed: list[ListedGroup], groups: dict[str, Group], earlier: dict[str, tuple[str, ...]]
) -> dict[str, tuple[str, ...]]:
    """Nobody leaves a group because its list was cut short."""
    unsure = {group.id for group in groups.values() if group.doubt}
    held = {user_id: unsure.intersection(before) for user_id, before in earlier.items()}
    for group, member_ids in listed:
        for user_id in member_ids:
            held.setdefault(user_id, set()).add(group.id)
    return {user_id: tuple(sorted(ids)) for user_id, ids in held.items()}


async def _groups_by_rest(run: SweepRun) -> ServerListing[ListedGroup]:
    groups = await people.groups(run.channel)
    members = await run.each(groups.items, lambda group: people.member_ids(run.channel, group.id))
    found = []
    for group, listed in zip(groups.items, members, strict=True):
        if not isinstance(listed, TableauError):
            found.append(ListedGroup(replace(group, doubt=listed.doubt), listed.items))
        elif listed.code != people.GROUP_GONE:
            found.append(ListedGroup(replace(group, doubt=str(listed)), []))
    is_whole = groups.complete and not any(each.group.doubt for each in found)
    return ServerListing(people.with_everyone(found) if is_whole else found, groups.reason)


async def _save_groups(db: Connection, site_key: int, batch: Batch[_Groups]) -> bool:
    groups, memberships = batch.items
    changes = [
        await facts.save(db, site_key, GROUPS, groups, only=groups),
        await facts.save(db, site_key, MEMBERSHIPS, memberships, only=memberships),
    ]
    return any(changes)


USER_SWEEP = Sweep("users", "sweep_period", "access", _fetch_users, _save_users)
GROUP_SWEEP = Sweep("groups", "sweep_period", "access", _fetch_groups, _save_groups)
