"""Questions about assets: pages, keys, failures and look-ups."""

from typing import NamedTuple

import msgspec

from console.client.estate import Asset, AssetFilter, AssetPage, AssetSort, FailureGroup
from console.store import environments, filter_text, projects
from console.store.database import Connection
from console.store.filter_text import Condition, all_of
from console.store.sql import EACH, array, column, rows

_FIELDS = Asset.__struct_fields__
_SELECT = f"SELECT {', '.join(_FIELDS)} FROM placed_assets"
# Each has an index named `assets_by_SORT`.
_ORDERS: dict[AssetSort, tuple[str, ...]] = {
    "name": ("folded_name", "key"),
    "status": ("urgency", "folded_name", "key"),
    "kind": ("kind", "folded_name", "key"),
    "project": ("folded_project", "folded_name", "key"),
    "owner": ("folded_owner", "folded_name", "key"),
    "updated": ("ifnull(updated_at, '')", "key"),
}
# More matches than this are quicker picked out of an index than sorted.
_FEW = 3000
_ROWS_AT_ONCE = 1000


class _Selection(NamedTuple):
    site_keys: list[int]
    # What narrows it further than to live assets of those sites.
    conditions: list[Condition]
    source: str = "assets NOT INDEXED"
    deleted: bool = False

    @property
    def place(self) -> str:
        # No site has key 0. An empty list would make SQLite give up on the index it is told to use.
        sites = ", ".join(map(str, [0, *self.site_keys]))
        return f"deleted_at IS {'NOT ' * self.deleted}NULL AND +site_key IN ({sites})"

    @property
    def is_whole(self) -> bool:
        return not self.conditions and not self.deleted

    def query(self, columns: str, rest: str = "") -> tuple[str, *tuple[object, ...]]:
        where = all_of(self.conditions)
        sql = f"SELECT {columns} FROM {self.source} WHERE {where.sql} AND {self.place} {rest}"
        return sql, *where.values


async def page(
    db: Connection,
    wanted: AssetFilter,
    sort: AssetSort,
    descending: bool,
    offset: int,
    limit: int,
    locate: int | None = None,
) -> AssetPage:
    selection, order = await _select(db, wanted), _order(sort, descending)
    located = None
    if selection.is_whole and locate is None:
        ((total,),) = await rows(
            db,
            f"SELECT total(assets) FROM projects WHERE site_key IN {EACH}",
            array(selection.site_keys),
        )
        sql = f"{_index_scan(selection, sort)} {order} LIMIT ? OFFSET ?"
        shown = await column(db, sql, limit, offset)
    else:
        found = await _ordered(db, selection, sort, order)
        total, shown = len(found), found[offset : offset + limit]
        if locate is not None and locate in found:
            located = found.index(locate)
    return AssetPage(
        total=int(total), offset=offset, assets=await get_many(db, shown), located=located
    )


async def keys(
    db: Connection, wanted: AssetFilter, sort: AssetSort = "name", descending: bool = False
) -> list[int]:
    return await _ordered(db, await _select(db, wanted), sort, _order(sort, descending))


async def get(db: Connection, key: int) -> Asset | None:
    """Live or deleted."""
    return next(iter(await get_many(db, [key])), None)


async def get_many(db: Connection, keys: list[int]) -> list[Asset]:
    found: dict[int, Asset] = {}
    for start in range(0, len(keys), _ROWS_AT_ONCE):
        some = array(keys[start : start + _ROWS_AT_ONCE])
        found |= {asset.key: asset for asset in await _where(db, f"key IN {EACH}", some)}
    return [found[key] for key in keys if key in found]


async def find_datasources(
    db: Connection, environment: str, name_or_id: str, site: str | None = None
) -> list[Asset]:
    """Live data sources by LUID, name or `project/name`. Exact spellings shut out the others."""
    typed = name_or_id.strip()
    folded = typed.casefold()
    # A name may hold a slash itself, so each one could be where the project's path ends.
    names = [folded, *(folded[at + 1 :] for at, letter in enumerate(folded) if letter == "/")]
    found = await _where(
        db,
        f"""key IN (
            SELECT key FROM assets WHERE folded_name IN {EACH} AND deleted_at IS NULL
            UNION SELECT key FROM assets WHERE id = ?2 AND deleted_at IS NULL
        ) AND +kind = 'datasource' AND environment = ?3
        AND (?4 IS NULL OR site = ?4 COLLATE NOCASE) ORDER BY site, project, key""",
        *(array([*names, name_or_id.casefold()]), folded, environment, site),
    )
    spellings = [
        (asset, (asset.id, asset.name, f"{asset.project}/{asset.name}")) for asset in found
    ]
    return [asset for asset, known in spellings if name_or_id in known] or [
        asset for asset, known in spellings if folded in map(str.casefold, known)
    ]


async def failures(db: Connection, wanted: AssetFilter) -> list[FailureGroup]:
    """The largest group first."""
    selection = await _select(db, wanted)
    selection.conditions.insert(0, Condition("last_result IS 'FAILURE'"))
    found = await rows(
        db, *selection.query("cause, count(*), min(error)", "GROUP BY cause ORDER BY 2 DESC, 1")
    )
    return [FailureGroup(cause=cause, assets=size, example=error) for cause, size, error in found]


async def live_keys_by_environment(db: Connection, wanted: AssetFilter) -> dict[str, list[int]]:
    selection = await _select(db, wanted)
    homes = {site.key: environment for environment, site in await _sites(db)}
    keys: dict[str, list[int]] = {}
    for site_key, found in await rows(
        db, *selection.query("site_key, json_group_array(key)", "GROUP BY site_key")
    ):
        keys.setdefault(homes[site_key], []).extend(msgspec.json.decode(found))
    return {} if wanted.deleted else keys


async def live_ids(db: Connection, wanted: AssetFilter) -> set[str]:
    return set(await column(db, *(await _select(db, wanted)).query("id AS value")))


async def has_project(db: Connection, wanted: AssetFilter, project: str) -> bool:
    return bool(await projects.within(db, _chosen(await _sites(db), wanted), project))


async def _sites(db: Connection) -> filter_text.Sites:
    found = await environments.all_sites(db)
    return [(environment, site) for environment, site in found if not site.is_retired]


def _chosen(sites: filter_text.Sites, wanted: AssetFilter) -> list[int]:
    return [
        site.key
        for environment, site in sites
        if wanted.environment in (None, environment)
        and (wanted.site is None or wanted.site.casefold() == site.content_url.casefold())
    ]


async def _select(db: Connection, wanted: AssetFilter) -> _Selection:
    sites = await _sites(db)
    chosen = _chosen(sites, wanted)
    conditions = []
    if wanted.keys is not None:
        conditions.append(Condition(f"key IN {EACH}", (array(wanted.keys),)))
    if wanted.ids is not None:
        ids = {spelling for typed in wanted.ids for spelling in (typed, typed.strip().lower())}
        sql = f"key IN (SELECT key FROM assets WHERE id IN {EACH})"
        conditions.append(Condition(sql, (array(ids),)))
    if wanted.project is not None:
        sql = """key IN (
            SELECT assets.key FROM json_each(?) CROSS JOIN assets INDEXED BY assets_by_place
            ON site_key = json_extract(value, '$[0]')
                AND project_id = json_extract(value, '$[1]'))"""
        inside = await projects.within(db, chosen, wanted.project)
        conditions.append(Condition(sql, (array(inside),)))
    if wanted.kind:
        conditions.append(Condition("kind = ?", (wanted.kind,)))
    if wanted.failed:
        conditions.append(Condition("last_result IS 'FAILURE'"))
    if wanted.cause is not None:
        conditions.append(Condition("cause = ?", (wanted.cause,)))
    if wanted.except_keys:
        conditions.append(Condition(f"key NOT IN {EACH}", (array(wanted.except_keys),)))
    if typed := filter_text.parse(wanted.text, sites):
        conditions.append(typed)
    return _Selection(chosen, conditions, deleted=wanted.deleted)


async def _ordered(db: Connection, selection: _Selection, sort: AssetSort, order: str) -> list[int]:
    if selection.is_whole:
        return await column(db, f"{_index_scan(selection, sort)} {order}")
    matches = await column(db, *selection.query("key AS value"))
    if len(matches) <= _FEW or selection.deleted:
        sql = f"SELECT key AS value FROM assets NOT INDEXED WHERE key IN {EACH} {order}"
        return await column(db, sql, array(matches))
    everything = await column(db, f"{_index_scan(selection, sort)} {order}")
    return list(filter(set(matches).__contains__, everything))


def _index_scan(selection: _Selection, sort: AssetSort) -> str:
    return f"SELECT key AS value FROM assets INDEXED BY assets_by_{sort} WHERE {selection.place}"


def _order(sort: AssetSort, descending: bool) -> str:
    return "ORDER BY " + ", ".join(f"{term}{' DESC' * descending}" for term in _ORDERS[sort])


async def _where(db: Connection, condition: str, *values: object) -> list[Asset]:
    found = await rows(db, f"{_SELECT} WHERE {condition}", *values)
    records = [dict(zip(_FIELDS, row, strict=True)) for row in found]
    return msgspec.convert(records, list[Asset], strict=False)
