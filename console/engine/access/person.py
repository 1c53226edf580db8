"""What one person can open, on every site that has them."""

import asyncio
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from console.access.audience import Directory
from console.access.content import Item
from console.access.openings import Openings
from console.access.stored import AccessReader, SiteAccess
from console.client.access import ListOpenings, Opening
from console.client.table_page import TablePage
from console.engine.access.pages import asked_time, page_of
from console.errors import InputError
from console.tableau.records import User


class Visit(NamedTuple):
    """One person on one site."""

    site: SiteAccess
    user: User
    openings: Openings


class PersonPage(NamedTuple):
    page: TablePage[Opening]
    # Where each row that names an item is from, by the row's key.
    origins: dict[str, tuple[Visit, Item]]


_ITEM_CELLS: dict[str, Callable[[Item], str]] = {
    "name": lambda item: item.name.casefold(),
    "kind": lambda item: item.kind,
    "project": lambda item: item.project.casefold(),
}


async def openings(reader: AccessReader, call: ListOpenings, *, sees_names: bool) -> PersonPage:
    sites = await reader.sites(call.environment, asked_time(call.at))
    visits, fixed, notes = [], [], []
    for site in sites:
        directory = (await site.audience()).directory
        user = await _named(site, directory, call.user, sees_names=sees_names)
        gaps = site.gaps() if user else site.gaps("users")
        notes += gaps
        if user and not directory.doubt:
            visits.append(await _visit(site, directory, user))
        elif gaps:
            why = f"Unknown. {directory.doubt or gaps[0]}"
            fixed.append(_row(site)(key=site.title, kind="site", why=why, items=None))
    if not visits and not fixed:
        raise InputError(_nobody(call, sites))
    remarks = [f"{v.site.age()} Site role: {v.user.role}." for v in visits if sees_names]
    remarks = remarks or [visit.site.age() or "" for visit in visits]
    if not sees_names:
        fixed += [row for visit in visits for row in await asyncio.to_thread(_counts, visit)]
    named = visits if sees_names else []
    rows, total, origins = await asyncio.to_thread(_page, fixed, named, call)
    subject = named[0].user.name if named else ""
    page = TablePage(rows=rows, total=total, notes=notes, remarks=remarks, subject=subject)
    return PersonPage(page, origins)


def _nobody(call: ListOpenings, sites: list[SiteAccess]) -> str:
    if not sites:
        return "No site has been pulled yet. `tabops status` says how it goes."
    ages = " ".join(site.age("users") or "" for site in sites)
    advice = "`tabops users` lists them, and `tabops pull --sweep` reads them again."
    return f"No site had a user {call.user!r}. {ages} {advice}"


async def _named(
    site: SiteAccess, directory: Directory, typed: str, *, sees_names: bool
) -> User | None:
    found = await asyncio.to_thread(directory.named, typed)
    if len(found) > 1:
        choices = ", ".join(f"{user.domain}\\{user.name} ({user.id})" for user in found)
        which = f": {choices}" if sees_names else ", as DOMAIN\\NAME"
        raise InputError(
            f"{len(found)} people on {site.title} are called {typed!r}. Say which{which}."
        )
    return found[0] if found else None


async def _visit(site: SiteAccess, directory: Directory, user: User) -> Visit:
    content = await site.content()
    make = partial(asyncio.to_thread, Openings, directory, content, user.id)
    return Visit(site, user, await site.kept("openings", [], make, directory, content, user.id))


def _row(site: SiteAccess) -> Callable[..., Opening]:
    return partial(
        Opening, environment=site.environment, site=site.site.content_url, as_of=site.as_of()
    )


def _page(
    fixed: list[Opening], visits: list[Visit], call: ListOpenings
) -> tuple[list[Opening], int, dict[str, tuple[Visit, Item]]]:
    """The `fixed` rows come first whatever the filter, as they say what is not known."""
    rows, origins = fixed[max(call.offset, 0) :][: max(call.limit, 0)], {}
    before = len(fixed)
    for visit in visits:
        rest = ListOpenings(
            user=call.user,
            text=call.text,
            sort=call.sort,
            descending=call.descending,
            offset=call.offset - before,
            limit=call.limit - len(rows),
        )
        items: Sequence[Item]
        items, count = page_of(visit.openings.items, _ITEM_CELLS, rest)
        before += count
        row = _row(visit.site)
        for item in items:
            key, held = f"{visit.site.site.key} {item.id}", visit.openings.held(item)
            origins[key] = visit, item
            place = {"id": item.id, "kind": item.kind, "name": item.name, "project": item.project}
            rows.append(row(key=key, why=visit.openings.why(item), **place, **held._asdict()))
    return rows, before, origins


def _counts(visit: Visit) -> list[Opening]:
    counts: Counter[tuple[str, str]] = Counter()
    for item in visit.openings.items:
        held = visit.openings.held(item)
        verdict = "Unknown." if "Read" in held.unknown else "Lacks View, but holds more."
        counts[item.kind, "Holds View." if "Read" in held.capabilities else verdict] += 1
    return [
        _row(visit.site)(key=f"{visit.site.title} {kind} {why}", kind=kind, why=why, items=count)
        for (kind, why), count in sorted(counts.items())
    ]
