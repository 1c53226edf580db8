"""The sweep of a site's permissions: locks, leaders, rules and the group sets that they name."""

import asyncio
import time
from collections.abc import AsyncGenerator, Collection, Mapping, Sequence
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from console.access.effects import FeedEntry, SiteState, feed_entries
from console.access.facts import ASSETS, GROUP_SETS, GROUPS, MEMBERSHIPS, PROJECTS, USERS
from console.access.rest_rules import RestRules
from console.access.stored import AccessReader
from console.documents.examination import pack
from console.pull.sweeps import Batch, Sweep, SweepRun
from console.store import facts, placements, revisions, sweeps
from console.store.database import Connection
from console.tableau.capabilities import CAPABILITIES
from console.tableau.errors import ForbiddenError
from console.tableau.permissions import AssetRules, GroupSet, ProjectRules, Rules
from console.units import timestamp

_BATCH = 1000
_MOST_TO_STAND_UNDER = 100


class _Progress(Struct):
    # The Unix time up to which changes of access are in the feed.
    reported: float | None = None
    # In an unfinished pass by REST: the projects are stored, and the assets up to this id.
    after: str | None = None

    def __str__(self) -> str:
        return msgspec.json.encode(self).decode()


class _Found(NamedTuple):
    projects: Mapping[str, ProjectRules] = {}
    assets: Mapping[str, AssetRules] = {}
    group_sets: Mapping[str, GroupSet] = {}
    # From complete listings only.
    all_projects: Collection[str] | None = None
    all_assets: Collection[str] | None = None
    feed: Sequence[FeedEntry] = ()


async def _fetch(run: SweepRun) -> AsyncGenerator[Batch[_Found], None]:
    progress = msgspec.json.decode(run.cursor or "{}", type=_Progress)
    async with run.store.read() as db:
        users = await sweeps.last_ended(db, run.site.key, "users")
    if users and users.state == "refused":
        raise ForbiddenError(
            "The site's users may not be listed.", "Rules tell nothing without them."
        )
    async for found, doubt in _read(run, progress):
        yield Batch(found, doubt, str(progress), is_last=False)
    now = time.time()
    feed = await _feed(run, progress.reported, now) if progress.reported else []
    yield Batch(_Found(feed=feed), cursor=str(_Progress(now)))
    if feed:
        run.activity.changed("changes", run.environment)


async def _read(
    run: SweepRun, progress: _Progress
) -> AsyncGenerator[tuple[_Found, str | None], None]:
    """Moves `progress` on before each batch."""
    async with run.store.read() as db:
        listing = await placements.version(db)
    whole, rest = None, RestRules(run)
    if await run.is_unchanged(listing):
        yield await _last_batch(rest, None), rest.take_doubt()
        return
    if run.gateway.environment.repository:
        from console.tableau.repository_permissions import site_rules

        whole = await run.from_repository(site_rules)
    if whole:
        progress.after = None
        yield _Found(whole.projects, group_sets=whole.group_sets, all_projects=whole.projects), None
        for assets in _batches(whole.assets):
            yield _Found(assets=await _tidied(run, assets)), None
        yield await _last_batch(rest, whole.assets.keys()), rest.take_doubt()
        return

    # Projects are listed after the assets, so that a brand-new asset's project is among them.
    listed, doubt = await rest.list_assets()
    if progress.after is None:
        projects, gap = await rest.projects()
        progress.after, sets = "", await rest.group_sets()
        yield _Found(projects, {}, sets, None if gap else projects), gap or rest.take_doubt()
    async with run.store.read() as db:
        projects = await facts.read(db, run.site.key, PROJECTS)
    waiting = {key: asset for key, asset in listed.items() if key > progress.after}
    await rest.prepare(projects, waiting)
    for batch in _batches(waiting):
        assets = await _tidied(run, await rest.assets(batch))
        progress.after = max(batch)
        yield _Found(assets=assets, group_sets=await rest.group_sets()), rest.take_doubt()
    every = None if doubt else listed.keys() - rest.gone
    yield await _last_batch(rest, every), doubt or rest.take_doubt()


async def _last_batch(rest: RestRules, listed: Collection[str] | None) -> _Found:
    """`listed` are all the workbooks and data sources, if the list of them was complete."""
    others = await rest.optional_assets()
    every = None if listed is None else {*listed, *others}
    return _Found(assets=others, group_sets=await rest.group_sets(), all_assets=every)


def _batches(assets: Mapping[str, AssetRules]) -> list[dict[str, AssetRules]]:
    ids = sorted(assets)
    return [
        {key: assets[key] for key in ids[at : at + _BATCH]} for at in range(0, len(ids), _BATCH)
    ]


async def _tidied(run: SweepRun, assets: dict[str, AssetRules]) -> dict[str, AssetRules]:
    """A view keeps rules only where they differ, and keeps its name when it ceases to."""
    async with run.store.read() as db:
        earlier = await facts.read(db, run.site.key, ASSETS, ids=assets)
    for key, asset in assets.items():
        if asset.views:
            shared = _on_views(asset.rules)
            views = [
                replace(v, rules=None) if _on_views(v.rules) == shared else v for v in asset.views
            ]
            assets[key] = replace(asset, views=tuple(sorted(views, key=lambda view: view.id)))
        elif key in earlier and (known := earlier[key].views):
            doubt = (
                "Its rules were not read." if asset.hides_tabs and asset.rules is not None else None
            )
            views = [replace(view, rules=None, doubt=doubt) for view in known]
            assets[key] = replace(asset, views=tuple(views))
    return assets


def _on_views(rules: Rules | None) -> set[tuple[str, str, bool]]:
    return {
        (rule.grantee_id, name, allows)
        for rule in rules or ()
        for allows, names in ((True, rule.allowed), (False, rule.denied))
        for name in names.split()
        if name in CAPABILITIES["view"]
    }


async def _feed(run: SweepRun, since: float, now: float) -> list[FeedEntry]:
    async with run.store.read() as db:
        times = await facts.changed_at(db, run.site.key)
    kinds = USERS, GROUPS, MEMBERSHIPS, GROUP_SETS, PROJECTS, ASSETS
    if all(times.get(kind.name, 0) <= since for kind in kinds):
        return []
    states = []
    for moment in (since, now):
        site = await AccessReader(run.store).site(run.environment, run.site, moment)
        # The pass that reads these rules has not ended yet, but has stored them all.
        directory = await site.directory(site.unread("users"))
        states.append(SiteState(directory, await site.content()))
    return await asyncio.to_thread(feed_entries, *states)


async def _save(db: Connection, site_key: int, batch: Batch[_Found]) -> bool:
    found = batch.items
    for entry in found.feed:
        candidates = entry.asset_ids[:_MOST_TO_STAND_UNDER]
        pulled = await placements.of_site(db, site_key, {*candidates, *entry.changed_ids})
        keys = [pulled[key].key for key in (*candidates, *entry.changed_ids) if key in pulled]
        if keys:
            also = [pulled[key].key for key in entry.changed_ids if key in pulled]
            changes = len(entry.changes), pack(entry.changes)
            await revisions.add(db, keys[0], also, timestamp(), entry.summary, *changes)
    changed = [
        await facts.save(db, site_key, PROJECTS, found.projects, only=found.all_projects),
        await facts.save(db, site_key, GROUP_SETS, found.group_sets),
        await facts.save(db, site_key, ASSETS, found.assets, only=found.all_assets),
    ]
    return any(changed)


RULES_SWEEP = Sweep("permissions", "sweep_period", "access", _fetch, _save)
