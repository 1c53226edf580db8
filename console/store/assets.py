"""Questions about assets: pages, keys, failures and look-ups."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from itertools import islice

import msgspec

from console.client.estate import Asset, AssetFilter, AssetPage, AssetSort, FailureGroup, ListAssets
from console.names import asset_spellings, fold, fold_path, is_named, resolve
from console.store import environments, projects
from console.store.catalogue import Catalogue
from console.store.database import Connection
from console.store.selection import first_keys, in_order, narrowed, ordered_keys, select
from console.store.sql import EACH, array, column, records, rows

_SELECT = f"""SELECT {", ".join(Asset.__struct_fields__)}
    FROM placed_assets LEFT JOIN usage ON usage.asset = key"""
_ROWS_AT_ONCE = 1000


async def page(
    db: Connection, catalogue: Callable[[Connection], Awaitable[Catalogue]], call: ListAssets
) -> AssetPage:
    """Only a typed filter waits for the catalogue, which may still be loading."""
    wanted, sort, descending = call.filter, call.sort, call.descending
    selection, located, end = await select(db, wanted), None, call.offset + call.limit
    found: Sequence[int]
    if selection.is_whole and call.locate is None and call.offset == 0:
        total, found = await first_keys(db, selection, sort, descending, call.limit)
    elif _is_typed(wanted):
        matching = await narrowed(db, await catalogue(db), None, wanted)
        needed = None if call.locate in matching else min(end, len(matching))
        found = list(islice(await in_order(db, matching, sort, descending), needed))
        total = len(matching)
    else:
        found = await ordered_keys(db, selection, sort, descending)
        total = len(found)
    with suppress(ValueError):
        located = None if call.locate is None else found.index(call.locate)
    assets = await get_many(db, list(found[call.offset : end]))
    return AssetPage(total=total, offset=call.offset, assets=assets, located=located)


def _is_typed(wanted: AssetFilter) -> bool:
    """Whether it is a typed filter within a place, which the catalogue answers."""
    place = {name: getattr(wanted, name) for name in ("environment", "site", "project")}
    return bool(wanted.text) and wanted == AssetFilter(**place, text=wanted.text)


async def keys(
    db: Connection, wanted: AssetFilter, sort: AssetSort = "name", descending: bool = False
) -> list[int]:
    return list(await ordered_keys(db, await select(db, wanted), sort, descending))


async def get(db: Connection, key: int) -> Asset | None:
    """Live or deleted."""
    return next(iter(await get_many(db, [key])), None)


async def get_many(db: Connection, keys: list[int]) -> list[Asset]:
    found: dict[int, Asset] = {}
    for start in range(0, len(keys), _ROWS_AT_ONCE):
        some = array(keys[start : start + _ROWS_AT_ONCE])
        found |= {asset.key: asset for asset in await _where(db, f"key IN {EACH}", some)}
    return [found[key] for key in keys if key in found]


async def find(db: Connection, typed: str, environment: str | None) -> list[Asset]:
    """Every asset that a LUID, a name or `project/name` may mean, live ones if there are any."""
    live = await _named(db, typed, environment, "IS NULL")
    return live or await _named(db, typed, environment, "IS NOT NULL")


async def find_datasources(
    db: Connection, environment: str, typed: str, site: str | None = None
) -> list[Asset]:
    """The live data sources that are spelled most like `typed`."""
    found = [
        asset
        for asset in await _named(db, typed, environment, "IS NULL")
        if asset.kind == "datasource" and (site is None or fold(site) == fold(asset.site))
    ]
    found.sort(key=lambda asset: (asset.site, asset.project))
    return resolve(typed, found, lambda a: asset_spellings(a.id, a.name, a.project))


async def _named(db: Connection, typed: str, environment: str | None, deleted: str) -> list[Asset]:
    # A name may hold a slash itself, so each one could be where the project's path ends.
    paths = [
        text.split("/") for text in (typed.casefold(), typed.strip().casefold(), fold_path(typed))
    ]
    endings = {"/".join(parts[start:]) for parts in paths for start in range(len(parts))}
    found = await _where(
        db,
        f"""key IN (
            SELECT key FROM assets WHERE folded_name IN {EACH} AND deleted_at {deleted}
            UNION SELECT key FROM assets WHERE id = ?2 AND deleted_at {deleted}
        ) AND environment = ifnull(?3, environment) ORDER BY key""",
        *(array(endings), fold(typed), environment),
    )
    return [asset for asset in found if is_named(typed, asset.id, asset.name, asset.project)]


async def failures(db: Connection, wanted: AssetFilter) -> list[FailureGroup]:
    """The largest group first."""
    selection = await select(db, msgspec.structs.replace(wanted, failed=True))
    query = selection.query("cause, count(*), min(error)", "GROUP BY cause ORDER BY 2 DESC, 1")
    return await records(db, FailureGroup, *query)


async def live_keys_by_environment(db: Connection, wanted: AssetFilter) -> dict[str, list[int]]:
    selection = await select(db, wanted)
    homes = {site.key: environment for environment, site in await environments.all_sites(db)}
    keys: dict[str, list[int]] = {}
    for site_key, found in await rows(
        db, *selection.query("site_key, json_group_array(key)", "GROUP BY site_key")
    ):
        keys.setdefault(homes[site_key], []).extend(msgspec.json.decode(found))
    return {} if wanted.deleted else keys


async def live_ids(db: Connection, wanted: AssetFilter) -> set[str]:
    return set(await column(db, *(await select(db, wanted)).query("id AS value")))


async def has_project(db: Connection, wanted: AssetFilter, project: str) -> bool:
    place = await select(db, AssetFilter(environment=wanted.environment, site=wanted.site))
    return bool(await projects.within(db, place.site_keys, project))


async def _where(db: Connection, condition: str, *values: object) -> list[Asset]:
    return await records(db, Asset, f"{_SELECT} WHERE {condition}", *values)
