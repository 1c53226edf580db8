"""Which assets nobody has opened, and of which that cannot be told."""

from typing import Any, NamedTuple

from console.client.usage import ListStale
from console.store import environments, filter_text
from console.store.database import Connection
from console.store.filter_text import SqlFilter
from console.store.scope import PLACED, place
from console.store.sql import EACH, array, rows

_HORIZONS = """WITH h AS MATERIALIZED (
    SELECT value ->> 0 AS site_key, value ->> 1 AS start, value ->> 2 AS knows_readers
    FROM json_each(?1)
)"""
_BY_SITE = "FROM h CROSS JOIN usage u ON u.site_key = h.site_key"
_UNOPENED = "u.quiet_since <= h.start AND (u.is_workbook OR h.knows_readers)"
_OPENED = "u.opened_since > h.start"
_ORDER = "ORDER BY folded_owner, folded_name, key"
# Up to this many assets are quicker sorted than picked out of a whole index.
_FEW = 5000


class Horizon(NamedTuple):
    """For one site whose counts can be trusted."""

    site_key: int
    # An asset is unopened if it has been quiet since this time.
    start: str
    # Whether every reader of its data sources is known.
    knows_readers: bool


class UsageRow(NamedTuple):
    place: dict[str, Any]
    site_key: int
    is_refreshed: int
    workbooks: int | None
    views: int | None
    last_viewed: str | None
    quiet_since: str | None


def _is_refreshed(key: str) -> str:
    return f"""EXISTS (
        SELECT 1 FROM refreshes
        WHERE asset = {key} AND task_failures IS NOT NULL AND task_is_suspended IS NOT 1)"""


def _passes(test: str) -> str:
    """Whether the usage of the asset at hand passes `test`."""
    joined = "usage u CROSS JOIN h ON u.site_key = h.site_key"
    return f"EXISTS (SELECT 1 FROM {joined} WHERE u.asset = assets.key AND ({test}))"


async def count_unknown(db: Connection, sites: list[int], horizons: list[Horizon]) -> int:
    ((count,),) = await rows(
        db,
        f"""{_HORIZONS} SELECT (SELECT total(assets) FROM projects WHERE site_key IN {EACH})
            - (SELECT count(*) {_BY_SITE} WHERE {_UNOPENED})
            - (SELECT count(*) {_BY_SITE} WHERE {_OPENED})""",
        *(array(horizons), array(sites)),
    )
    return int(count)


async def unopened(
    db: Connection, horizons: list[Horizon], call: ListStale
) -> tuple[list[UsageRow], int]:
    """A page by owner, and the total."""
    test = f"{_UNOPENED} AND {_is_refreshed('u.asset')}" if call.refreshed else _UNOPENED
    sql = f"{_HORIZONS} SELECT count(*) {_BY_SITE} WHERE {test}"
    ((total,),) = await rows(db, sql, array(horizons))
    if total <= _FEW:
        source = f"assets NOT INDEXED WHERE key IN (SELECT asset {_BY_SITE} WHERE {test})"
    else:
        source = f"assets INDEXED BY assets_by_owner WHERE {_passes(test)}"
    return await _page(db, source, horizons, call, total)


async def undecided(
    db: Connection, sites: list[int], horizons: list[Horizon], call: ListStale, total: int | None
) -> tuple[list[UsageRow], int]:
    """The same for the assets of which it cannot be told."""
    is_decided = _passes(f"{_OPENED} OR {_UNOPENED}")
    tests = [f"+site_key IN ({', '.join(map(str, sites or [0]))})", f"NOT {is_decided}"]
    if call.refreshed:
        tests, total = [*tests, _is_refreshed("assets.key")], None
    source = f"assets INDEXED BY assets_by_owner WHERE {' AND '.join(tests)}"
    return await _page(db, source, horizons, call, total)


async def _page(
    db: Connection, source: str, horizons: list[Horizon], call: ListStale, total: int | None
) -> tuple[list[UsageRow], int]:
    """`total` is the number of assets in `source`, if that is known."""
    typed = filter_text.on_assets(call.text, await environments.all_sites(db))
    where = typed or SqlFilter("1")
    matching = f"FROM {source} AND deleted_at IS NULL AND ({where.sql})"
    values = array(horizons), *where.values
    if typed or total is None:
        ((total,),) = await rows(db, f"{_HORIZONS} SELECT count(*) {matching}", *values)
    found = await rows(
        db,
        f"""{_HORIZONS} SELECT {PLACED}, a.site_key, {_is_refreshed("a.key")},
                   workbooks, views, last_viewed, quiet_since
        FROM placed_assets a LEFT JOIN usage ON asset = a.key
        WHERE key IN (SELECT key {matching} {_ORDER} LIMIT ? OFFSET ?) {_ORDER}""",
        *(*values, min(call.limit, total), call.offset),
    )
    return [UsageRow(place(row), *row[-6:]) for row in found], total
