"""Finds the asset, project or view that a question names."""

from typing import NamedTuple, TypeVar

from console.access.content import Item
from console.access.stored import AccessReader, SiteAccess
from console.client.access import ListHolders
from console.client.estate import Asset
from console.engine.access.pages import asked_time
from console.errors import InputError
from console.names import LUID, fold, resolve
from console.store import assets

T = TypeVar("T")

_MOST_CHOICES = 10


class FoundItem(NamedTuple):
    site: SiteAccess
    # None if the sweeps had not read it.
    item: Item | None
    # Of a workbook: those with rules of their own.
    views: tuple[Item, ...] = ()
    remark: str | None = None


async def find_item(reader: AccessReader, call: ListHolders) -> FoundItem:
    """An asset, else a project, else a view."""
    at = asked_time(call.at)
    sites = await reader.sites(call.environment, at)

    async def named(typed: str) -> FoundItem | None:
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
            return FoundItem(site, None)
        return FoundItem(site, read[0], tuple((await site.tree()).views(*read)))

    if subject := await named(call.asset):
        return subject
    trees = [(site, await site.tree()) for site in sites]
    projects = [(site, tree, key) for site, tree in trees for key in tree.projects]
    if fitting := resolve(call.asset, projects, lambda each: (each[2], each[1].paths[each[2]])):
        choices = [f"{site.title}/{tree.paths[key]} (project {key})" for site, tree, key in fitting]
        site, tree, key = _only(call.asset, fitting, choices)
        return FoundItem(site, tree.project(key), remark="This tells nothing about its content.")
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


async def _view(site: SiteAccess, workbook_id: str, typed: str) -> FoundItem:
    read = await site.asset(workbook_id)
    if read is None or read[0].kind != "workbook":
        raise InputError("Only a workbook has views.")
    workbook, asset = read
    views = list((await site.tree()).views(workbook, asset, every=True))
    names = {view.id: view.name for view in asset.views}
    if found := resolve(typed, views, lambda view: (view.id, names[view.id])):
        return FoundItem(site, found[0])
    if asset.hides_tabs and asset.rules is not None:
        known = ", ".join(sorted(names.values())) or "none"
        raise InputError(
            f"The sweep found no view {typed!r} in {workbook.name}. It found: {known}."
        )
    return FoundItem(site, workbook, remark="Its views, whatever their names, follow its rules.")


def _place(asset: Asset, *, with_project: bool = True) -> str:
    parts = asset.environment, asset.site, asset.project if with_project else ""
    return "/".join(filter(None, parts))


def _only(typed: str, found: list[T], choices: list[str]) -> T:
    if len(found) > 1:
        listed = "; ".join(choices[:_MOST_CHOICES])
        raise InputError(f"{typed!r} fits {len(found):,}. Give one's ID, or --env: {listed}.")
    return found[0]
