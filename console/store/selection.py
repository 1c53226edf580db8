"""Turns a filter and a sort into the keys of assets, quickly at any size."""

import array as arrays
from collections.abc import Awaitable, Callable, Iterator, Sequence
from typing import NamedTuple

from console.client.estate import AssetFilter, AssetSort
from console.store import environments, filter_text, projects
from console.store.catalogue import Catalogue
from console.store.database import Connection
from console.store.filter_text import SqlFilter, all_of
from console.store.sql import EACH, array, column, rows

# Each has an index named `assets_by_SORT`.
_ORDERS: dict[AssetSort, tuple[str, ...]] = {
    "name": ("folded_name", "key"),
    "status": ("urgency", "folded_name", "key"),
    "kind": ("kind", "folded_name", "key"),
    "project": ("folded_project", "folded_name", "key"),
    "owner": ("folded_owner", "folded_name", "key"),
    "updated": ("ifnull(updated_at, '')", "key"),
}
# Up to this many assets are quicker fetched by key than picked out of a whole index.
_FEW = 2000
_MOST_REMEMBERED = 16
_PAIR = "json_extract(value, '$[0]'), json_extract(value, '$[1]')"

# Consoles ask the same question several times a second during a pull, so answers are kept.
# Each is keyed by `listing.version`, a random number that changes whenever the listing does.
_remembered: dict[object, Sequence[int]] = {}


class Selection(NamedTuple):
    site_keys: list[int]
    has_every_site: bool
    # What narrows it further than to the assets of those sites.
    conditions: list[SqlFilter]
    deleted: bool
    source: str

    @property
    def place(self) -> str:
        sql = f"deleted_at IS {'NOT NULL' if self.deleted else 'NULL'}"
        if self.has_every_site:
            return sql
        # SQLite refuses INDEXED BY with an empty list, so 0, which is no site's key, stands in.
        return f"{sql} AND +site_key IN ({', '.join(map(str, self.site_keys or [0]))})"

    @property
    def is_whole(self) -> bool:
        return not self.conditions and not self.deleted

    def query(self, columns: str, rest: str = "") -> tuple[str, *tuple[object, ...]]:
        where = all_of(self.conditions)
        sql = f"SELECT {columns} FROM {self.source} WHERE {where.sql} AND {self.place} {rest}"
        return sql, *where.values


_EVERY_ASSET = Selection([], True, [], False, "assets")


async def select(db: Connection, wanted: AssetFilter) -> Selection:
    stored = await environments.all_sites(db)
    sites, chosen = _sites(stored, wanted)
    by_key, others = _by_key(wanted), _by_value(wanted)
    if wanted.project is not None:
        inside = await projects.within(db, chosen, wanted.project)
        is_small = sum(member.assets for member in inside) <= _FEW
        (by_key if is_small else others).append(_in_projects(inside, by_key=is_small))
    if typed := filter_text.on_assets(wanted.text, sites):
        others.append(typed)
    source = "assets NOT INDEXED" if by_key else "assets INDEXED BY assets_to_filter"
    return Selection(
        chosen,
        len(chosen) == len(stored),
        by_key + others,
        wanted.deleted,
        "assets" if wanted.deleted else source,
    )


async def narrowed(
    db: Connection, catalogue: Catalogue, among: set[int] | None, wanted: AssetFilter
) -> set[int]:
    """Those of these assets, or of all, that the environment, site, project and text select."""
    stored = await environments.all_sites(db)
    sites, chosen = _sites(stored, wanted)
    placed = None
    if wanted.project is not None:
        inside = {member[:2] for member in await projects.within(db, chosen, wanted.project)}
        placed = catalogue.projects.where(lambda project: project[:2] in inside)
    elif len(chosen) < len(stored):
        placed = catalogue.projects.where(lambda project: project[0] in chosen)
    if placed is not None:
        among = placed if among is None else among & placed
    return await catalogue.matching(db, wanted.text, sites, among)


async def in_order(
    db: Connection, keys: set[int], sort: AssetSort, descending: bool = False
) -> Iterator[int]:
    """Live assets, sorted only as far as they are read."""
    if len(keys) <= _FEW // 4:
        sql = f"SELECT key AS value FROM assets NOT INDEXED WHERE key IN {EACH}"
        return iter(await column(db, f"{sql} {_order(sort, descending)}", array(keys)))
    return filter(keys.__contains__, await ordered_keys(db, _EVERY_ASSET, sort, descending))


async def remember_orders(db: Connection) -> None:
    """Read the orders of filters and searches now, so that the next one need not."""
    await ordered_keys(db, _EVERY_ASSET, "name", False)
    await ordered_keys(db, _EVERY_ASSET, "kind", False)


def _sites(stored: filter_text.Sites, wanted: AssetFilter) -> tuple[filter_text.Sites, list[int]]:
    """Those that are not retired, and the keys of those that are wanted."""
    sites = [(environment, site) for environment, site in stored if not site.is_retired]
    return sites, [
        site.key
        for environment, site in sites
        if wanted.environment in (None, environment)
        and (wanted.site is None or wanted.site.casefold() == site.content_url.casefold())
    ]


async def first_keys(
    db: Connection, whole: Selection, sort: AssetSort, descending: bool, limit: int
) -> tuple[int, list[int]]:
    """The size of a selection that `is_whole`, and its start. Neither needs every key."""
    ((total,),) = await rows(
        db, f"SELECT total(assets) FROM projects WHERE site_key IN {EACH}", array(whole.site_keys)
    )
    return int(total), await column(db, f"{_index_scan(whole, sort, descending)} LIMIT ?", limit)


async def ordered_keys(
    db: Connection, selection: Selection, sort: AssetSort, descending: bool
) -> Sequence[int]:
    ((version,),) = await rows(db, "SELECT version FROM listing")
    matching = selection.query("key AS value", _order("name"))
    scan = _index_scan(selection, sort, False)
    match_is_steady = not any(each.follows_results for each in selection.conditions)
    order_is_steady = sort != "status"

    async def everything() -> Sequence[int]:
        return await _remember(order_is_steady, (version, scan), lambda: column(db, scan))

    async def some() -> Sequence[int]:
        found = await _remember(match_is_steady, (version, matching), lambda: column(db, *matching))
        if sort == "name":
            return found
        if len(found) > _FEW and not selection.deleted:
            return list(filter(set(found).__contains__, await everything()))
        sql = f"SELECT key AS value FROM assets NOT INDEXED WHERE key IN {EACH} {_order(sort)}"
        return await column(db, sql, array(found))

    if selection.is_whole:
        keys = await everything()
    else:
        is_steady = match_is_steady and order_is_steady
        keys = await _remember(is_steady, (version, matching, sort), some)
    return keys[::-1] if descending else keys


async def _remember(
    is_steady: bool, question: object, answer: Callable[[], Awaitable[Sequence[int]]]
) -> Sequence[int]:
    if not is_steady:
        return await answer()
    keys = _remembered.pop(question, None)
    if keys is None:
        keys = arrays.array("q", await answer())
    _remembered[question] = keys
    if len(_remembered) > _MOST_REMEMBERED:
        del _remembered[next(iter(_remembered))]
    return keys


def _by_key(wanted: AssetFilter) -> list[SqlFilter]:
    conditions = []
    if wanted.keys is not None:
        conditions.append(SqlFilter(f"key IN {EACH}", (array(wanted.keys),)))
    if wanted.ids is not None:
        ids = {spelling for typed in wanted.ids for spelling in (typed, typed.strip().lower())}
        sql = f"key IN (SELECT key FROM assets WHERE id IN {EACH})"
        conditions.append(SqlFilter(sql, (array(ids),)))
    return conditions


def _by_value(wanted: AssetFilter) -> list[SqlFilter]:
    conditions = []
    if wanted.kind:
        conditions.append(SqlFilter("kind = ?", (wanted.kind,)))
    if wanted.failed or wanted.cause is not None:
        conditions.append(SqlFilter("last_result IS 'FAILURE'", follows_results=True))
    if wanted.cause is not None:
        conditions.append(SqlFilter("cause = ?", (wanted.cause,), follows_results=True))
    if wanted.except_keys:
        conditions.append(SqlFilter(f"key NOT IN {EACH}", (array(wanted.except_keys),)))
    return conditions


def _in_projects(inside: list[projects.Member], *, by_key: bool) -> SqlFilter:
    pairs = (array(member[:2] for member in inside),)
    if not by_key:
        return SqlFilter(f"(+site_key, +project_id) IN (SELECT {_PAIR} FROM json_each(?))", pairs)
    sql = f"""key IN (
        SELECT assets.key FROM json_each(?) CROSS JOIN assets INDEXED BY assets_by_place
        ON (site_key, project_id) = ({_PAIR}))"""
    return SqlFilter(sql, pairs)


def _index_scan(selection: Selection, sort: AssetSort, descending: bool) -> str:
    return f"""SELECT key AS value FROM assets INDEXED BY assets_by_{sort}
        WHERE {selection.place} {_order(sort, descending)}"""


def _order(sort: AssetSort, descending: bool = False) -> str:
    direction = " DESC" if descending else ""
    return "ORDER BY " + ", ".join(term + direction for term in _ORDERS[sort])
