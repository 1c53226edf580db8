"""Who holds a capability on one item."""

import asyncio
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from console.access.audience import Audience
from console.access.content import Item, capabilities_of, noun
from console.access.evaluator import Holders, Step, holders, steps, who_holds
from console.access.reasons import STEP_TITLES, explain
from console.access.stored import AccessReader, SiteAccess
from console.client.access import Holder, ListHolders
from console.client.estate import Asset
from console.client.table_page import TablePage
from console.engine.access.pages import asked_time, page_of
from console.errors import InputError
from console.names import LUID, fold, resolve
from console.store import assets
from console.tableau.capabilities import LATER, rest_name, shown_name
from console.text import counted

T = TypeVar("T")

_MOST_CHOICES = 10
_VERDICTS = {True: "yes", False: "no", None: "unknown"}


class _Subject(NamedTuple):
    site: SiteAccess
    # None if the sweeps had not read it.
    item: Item | None
    # Of a workbook: those with rules of their own.
    views: tuple[Item, ...] = ()
    remark: str | None = None


async def who(reader: AccessReader, call: ListHolders, *, sees_names: bool) -> TablePage[Holder]:
    site, item, views, remark = await _find(reader, call)
    row = partial(Holder, environment=site.environment, site=site.site.content_url)
    row = partial(row, as_of=site.as_of())
    audience, notes = await site.audience(), site.gaps()
    remarks = list(filter(None, [site.age(), remark]))
    capability = _capability(call.capability, item)
    if item is None or audience.doubt:
        why = audience.doubt or "No sweep had seen it by then, so it may not have existed."
        unknown = row(key="", allowed=None, why=f"Unknown. {why}", people=None)
        return TablePage(rows=[unknown], total=1, notes=notes or [why], remarks=remarks)

    in_order = list(steps(audience, item.policy, item.owner_id, capability))
    found = holders(in_order)
    notes += _cautions(audience, item, views, capability, found)
    remarks.insert(0, _summary(item, capability, found))
    subject = item.name
    rows = []
    if (users := site.passes["users"]) and users.note:
        why = f"Unknown. The list of users is incomplete. {users.note}"
        rows.append(row(key="", allowed=None, why=why, people=None))
    if not sees_names:
        rows += [
            row(key=f"{step} {allowed}", allowed=allowed, why=why, step=step, people=count)
            for allowed, step, why, count in _counts(in_order, found)
            if call.all or allowed is not False
        ]
        page, total = page_of(rows, _ROW_CELLS, call)
        return TablePage(rows=[*page], total=total, notes=notes, remarks=remarks, subject=subject)

    readers = who_holds(audience, item.policy, item.owner_id, "Read")

    def holder(user_id: str) -> Holder:
        if not user_id:
            return rows[0]
        user = audience.directory.users[user_id]
        allowed, step, why = explain(audience, user_id, item, capability, in_order)
        if allowed and readers.verdict(audience.user(user_id)) is False:
            why += " They lack View, without which it may be of no use."
        named = row(key=user_id, user=user.name, allowed=allowed, why=why, step=step)
        person = {"full_name": user.full_name, "domain": user.domain, "site_role": user.role}
        return replace(named, user_id=user_id, **person)

    def answer() -> tuple[list[Holder], int]:
        chosen = audience.everyone if call.all else found.allowed | found.unknown
        ids = [each.key for each in rows] + audience.ids_in(chosen)
        if call.text or call.sort:
            page, total = page_of([*map(holder, ids)], _ROW_CELLS, call)
            return [*page], total
        return [*map(holder, page_of(ids, {}, call)[0])], len(ids)

    listed, total = await asyncio.to_thread(answer)
    return TablePage(rows=listed, total=total, notes=notes, remarks=remarks, subject=subject)


_ROW_CELLS = {
    "user": lambda row: (row.user or "").casefold(),
    "role": lambda row: (row.site_role or "").casefold(),
    "allowed": lambda row: _VERDICTS[row.allowed],
    "why": lambda row: row.why.casefold(),
}


def _capability(typed: str, item: Item | None) -> str:
    if item is None:
        return typed
    known = [*capabilities_of(item.policy), *LATER.get(item.kind, ())]
    wanted = fold(rest_name(typed) or typed)
    if found := next((name for name in known if fold(name) == wanted), None):
        return found
    choices = ", ".join(
        name if fold(name) == fold(shown_name(name)) else f"{name} ({shown_name(name)})"
        for name in capabilities_of(item.policy)
    )
    raise InputError(f"A {noun(item.kind)} has no capability {typed!r}. Choose from: {choices}.")


def _summary(item: Item, capability: str, found: Holders) -> str:
    people = counted(found.allowed.bit_count(), "person holds", "people hold")
    unknown = f" For {found.unknown.bit_count():,} more it is unknown." if found.unknown else ""
    return f"{people} {shown_name(capability)} on the {noun(item.kind)} {item.name}.{unknown}"


def _counts(
    in_order: list[Step], found: Holders
) -> Iterator[tuple[bool | None, int | None, str, int]]:
    if found.unknown:
        yield None, None, "Unknown.", found.unknown.bit_count()
    undecided, decided = ~found.unknown, dict[tuple[int, bool], int]()
    for step in in_order:
        key = step.number, step.allows
        decided[key] = decided.get(key, 0) + (step.people & undecided).bit_count()
        undecided &= ~step.people
    for (number, allows), count in decided.items():
        if count:
            yield allows, number, f"Step {number}: {STEP_TITLES[number]}.", count


def _cautions(
    audience: Audience, item: Item, views: tuple[Item, ...], capability: str, found: Holders
) -> Iterator[str]:
    """The ways in that the rows do not show."""
    for view in views:
        if capability in capabilities_of(view.policy):
            on_view = who_holds(audience, view.policy, view.owner_id, capability)
            if more := (on_view.allowed | on_view.unknown) & ~found.allowed:
                people = counted(more.bit_count(), "more person", "more people")
                yield f"The view {view.name} has rules of its own, which may let in {people}."
            elif on_view != found:
                yield f"The view {view.name} has rules of its own, which let in fewer people."
    groups = audience.directory.groups
    named = (groups.get(r.grantee_id) for r in item.policy.rules if r.says(capability, True))
    if any(group and group.is_on_demand for group in named):
        yield "A rule allows a group with on-demand access, whose visitors are in no user list."


async def _find(reader: AccessReader, call: ListHolders) -> _Subject:
    """An asset, else a project, else a view."""
    at = asked_time(call.at)
    sites = await reader.sites(call.environment, at)

    async def named(typed: str) -> _Subject | None:
        async with reader.store.read() as db:
            found = await assets.find(db, typed, call.environment)
        found = resolve(typed, found, lambda a: (a.id, a.name, f"{a.project}/{a.name}")) or found
        if not found:
            return None
        asset = _only(typed, found, [f"{_place(a)}/{a.name} ({a.kind} {a.id})" for a in found])
        if asset.deleted_at and at is None:
            raise InputError(f"{asset.name} was deleted. Use --at to ask about an earlier time.")
        site = next(s for s in sites if s.title == _place(asset, with_project=False))
        if not (read := await site.asset(asset.id)):
            return _Subject(site, None)
        return _Subject(site, read[0], tuple((await site.tree()).views(*read)))

    if subject := await named(call.asset):
        return subject
    trees = [(site, await site.tree()) for site in sites]
    projects = [(site, tree, key) for site, tree in trees for key in tree.projects]
    if fitting := resolve(call.asset, projects, lambda each: (each[2], each[1].paths[each[2]])):
        choices = [f"{site.title}/{tree.paths[key]} (project {key})" for site, tree, key in fitting]
        site, tree, key = _only(call.asset, fitting, choices)
        return _Subject(site, tree.project(key), remark="This tells nothing about its content.")
    workbook, _, view = call.asset.rpartition("/")
    if LUID.fullmatch(typed := fold(call.asset)):
        for site in sites:
            for key, asset in (await site.content()).assets.items():
                if any(each.id == typed for each in asset.views):
                    return await _view(site, key, typed)
    elif workbook and (book := await named(workbook)) and book.item:
        return await _view(book.site, book.item.id, view)
    raise InputError(
        f"No asset or project has the ID or name {call.asset!r}. `tabops assets` lists the "
        "assets; name a view as WORKBOOK/VIEW."
    )


async def _view(site: SiteAccess, workbook_id: str, typed: str) -> _Subject:
    read = await site.asset(workbook_id)
    if read is None or read[0].kind != "workbook":
        raise InputError("Only a workbook has views.")
    workbook, asset = read
    views = list((await site.tree()).views(workbook, asset, every=True))
    names = {view.id: view.name for view in asset.views}
    if found := resolve(typed, views, lambda view: (view.id, names[view.id])):
        return _Subject(site, found[0])
    if asset.hides_tabs and asset.rules is not None:
        known = ", ".join(sorted(names.values())) or "none"
        raise InputError(
            f"The sweep found no view {typed!r} in {workbook.name}. It found: {known}."
        )
    return _Subject(site, workbook, remark="Its views, whatever their names, follow its rules.")


def _place(asset: Asset, *, with_project: bool = True) -> str:
    parts = asset.environment, asset.site, asset.project if with_project else ""
    return "/".join(filter(None, parts))


def _only(typed: str, found: list[T], choices: list[str]) -> T:
    if len(found) > 1:
        listed = "; ".join(choices[:_MOST_CHOICES])
        raise InputError(f"{typed!r} fits {len(found):,}. Give one's ID, or --env: {listed}.")
    return found[0]
