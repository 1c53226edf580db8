"""The people of each site, and the licences that they use."""

import asyncio
from collections import Counter
from collections.abc import Callable
from typing import Any

from console.access.facts import GROUPS, LOGINS, MEMBERSHIPS, PROJECTS, USERS
from console.access.stored import AccessReader, SiteAccess
from console.client.access import Account, ListAccounts
from console.client.table_page import TablePage
from console.engine.access.pages import page_of
from console.errors import InputError, TabopsError
from console.moments import start_of
from console.store import placements
from console.units import unix_timestamp

# A server administrator's licence depends on their roles on every site, so it is not told.
_LICENCES = {
    **dict.fromkeys(("Creator", "SiteAdministratorCreator"), "Creator"),
    **dict.fromkeys(("Explorer", "ExplorerCanPublish", "SiteAdministratorExplorer"), "Explorer"),
    "Viewer": "Viewer",
    "Unlicensed": None,
}
_CELLS: dict[str, Callable[[Account], Any]] = {
    "name": lambda row: f"{row.name or ''} {row.full_name or ''}".casefold(),
    "site": lambda row: f"{row.environment}/{row.site}".casefold(),
    "role": lambda row: row.site_role.casefold(),
    "licence": lambda row: (row.licence or "").casefold(),
    "signed in": lambda row: row.last_login or "",
    "owns": lambda row: row.owns,
    "groups": lambda row: ", ".join(row.groups or ()).casefold(),
}
_IDLE = "No recorded sign-in is no proof: work in Desktop or Prep may not be recorded as one."


async def accounts(
    reader: AccessReader, call: ListAccounts, *, sees_names: bool
) -> TablePage[Account]:
    since = None if call.idle is None else _idle_since(call.idle)
    sites = await reader.sites(call.environment)
    notes = [note for site in sites for note in site.gaps("users", "groups")]
    known = [site for site in sites if not site.unread("users")]
    if not known:
        why = " ".join(notes) or "No site has been pulled yet. `tabops status` says how it goes."
        raise TabopsError(f"The users are unknown. {why}")
    rows, licences = [], Counter[str]()
    for site in known:
        found = await _accounts(site)
        if since:
            found = [row for row in found if (row.last_login or "") < since]
        rows += found if sees_names else _counts(found)
        licences.update(row.licence or "unlicensed" for row in found)
    oldest = min(known, key=lambda site: site.as_of("users", "groups") or "")
    used = ", ".join(f"{count:,} {name}" for name, count in sorted(licences.items()))
    title = "Licences" if len(known) == 1 else "Licences, site by site"
    remarks = [oldest.age("users", "groups") or "", f"{title}: {used or 'none'}."]
    page, total = await asyncio.to_thread(page_of, rows, _CELLS, call)
    remarks += [_IDLE] if since else []
    return TablePage(rows=[*page], total=total, notes=notes, remarks=remarks)


def _idle_since(typed: str) -> str:
    if typed.strip().isdigit():
        raise InputError(f"--idle {typed!r} needs a unit. Write it like 90d or 12w.")
    return unix_timestamp(max(start_of(typed, "--idle").timestamp(), 1))


async def _accounts(site: SiteAccess) -> list[Account]:
    as_of = site.as_of("users", "groups")

    async def make() -> list[Account]:
        audience, logins = await site.audience(), await site.facts(LOGINS)
        directory = audience.directory
        async with site.reader.store.read() as db:
            owned = await placements.owned(db, site.site.key)
        projects = Counter(each.owner_id for each in (await site.tree()).projects.values())
        is_whole = not directory.groups_doubt and not any(
            g.doubt for g in directory.groups.values()
        )

        def account(key: str) -> Account:
            user, has_groups = directory.users[key], is_whole and key in directory.memberships
            return Account(
                key=f"{site.site.key} {key}",
                id=key,
                name=user.name,
                site_role=user.role,
                last_login=logins.get(key, (None,))[0],
                groups=sorted(g.name for g in directory.groups_of(key)) if has_groups else None,
                owns=owned.get(key, 0),
                owns_projects=None if site.unread("permissions") else projects[key],
                licence=_LICENCES.get(user.role, "unknown"),
                full_name=user.full_name,
                domain=user.domain,
                environment=site.environment,
                site=site.site.content_url,
                as_of=as_of,
            )

        return await asyncio.to_thread(lambda: [*map(account, audience.user_ids)])

    async with site.reader.store.read() as db:
        pulled = await placements.version(db)
    kinds = USERS, LOGINS, GROUPS, MEMBERSHIPS, PROJECTS
    return await site.kept("accounts", kinds, make, pulled, as_of, site.gaps())


def _counts(rows: list[Account]) -> list[Account]:
    people, owned = Counter(row.site_role for row in rows), Counter[str]()
    for row in rows:
        owned[row.site_role] += row.owns
    return [
        Account(
            key=f"{row.environment} {row.site} {role}",
            site_role=role,
            owns=owned[role],
            licence=row.licence,
            people=people[role],
            environment=row.environment,
            site=row.site,
            as_of=row.as_of,
        )
        for role, row in sorted({row.site_role: row for row in rows}.items())
    ]
