"""Which assets nobody has opened, and of which that cannot be told."""

from typing import Any, NamedTuple

from console.client.usage import ListStale
from console.store import environments, filter_text
from console.store.database import Connection
from console.store.filter_text import SqlFilter, all_of
from console.store.scope import PLACED, place
from console.store.sql import EACH, array, rows

_IS_REFRESHED = """key IN (
    SELECT asset FROM refreshes WHERE task_failures IS NOT NULL AND suspended IS NOT 'yes')"""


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


def _judged(horizons: list[Horizon], test: str) -> SqlFilter:
    """A query for the assets that pass `test`."""
    sql = f"""SELECT u.asset FROM (
        SELECT value ->> 0 AS site_key, value ->> 1 AS start, value ->> 2 AS knows_readers
        FROM json_each(?) LIMIT -1
    ) AS h CROSS JOIN usage u ON u.site_key = h.site_key WHERE {test}"""
    return SqlFilter(sql, (array(horizons),))


_UNOPENED = "u.quiet_since <= h.start AND (u.is_workbook OR h.knows_readers)"
_DECIDED = f"u.opened_since > h.start OR ({_UNOPENED})"


async def counts(db: Connection, sites: list[int], horizons: list[Horizon]) -> tuple[int, int]:
    """How many assets are unopened, and of how many it is unknown."""
    unopened, decided = _judged(horizons, _UNOPENED), _judged(horizons, _DECIDED)
    ((idle, unknown),) = await rows(
        db,
        f"""SELECT (SELECT count(*) FROM ({unopened.sql})),
            (SELECT total(assets) FROM projects WHERE site_key IN {EACH})
            - (SELECT count(*) FROM ({decided.sql}))""",
        *(*unopened.values, array(sites), *decided.values),
    )
    return idle, int(unknown)


async def page(
    db: Connection, sites: list[int], horizons: list[Horizon], call: ListStale
) -> tuple[list[UsageRow], int | None]:
    """The rows by owner, and their total if the call narrows them further than `counts` does."""
    judged = _judged(horizons, _DECIDED if call.unknown else _UNOPENED)
    narrowing = [SqlFilter(f"+{_IS_REFRESHED}")] if call.refreshed else []
    if typed := filter_text.on_assets(call.text, await environments.all_sites(db)):
        narrowing.append(typed)
    verdict = SqlFilter(f"+key {'NOT IN' if call.unknown else 'IN'} ({judged.sql})", judged.values)
    where = all_of([SqlFilter(f"+site_key IN {EACH}", (array(sites),)), verdict, *narrowing])
    matching = f"WHERE deleted_at IS NULL AND {where.sql}"
    order = "ORDER BY folded_owner, folded_name, key"
    found = await rows(
        db,
        f"""SELECT {PLACED}, a.site_key, r.task_failures IS NOT NULL AND r.suspended IS NOT 'yes',
                   u.workbooks, u.views, u.last_viewed, u.quiet_since
        FROM placed_assets a LEFT JOIN usage u ON u.asset = a.key
        LEFT JOIN refreshes r ON r.asset = a.key
        WHERE key IN (
            SELECT key FROM assets INDEXED BY assets_by_owner {matching} {order} LIMIT ? OFFSET ?
        ) {order}""",
        *(*where.values, call.limit, call.offset),
    )
    total = None
    if narrowing:
        sql = f"SELECT count(*) FROM assets INDEXED BY assets_to_filter {matching}"
        ((total,),) = await rows(db, sql, *where.values)
    return [UsageRow(place(row), *row[-6:]) for row in found], total
