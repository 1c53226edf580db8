"""Questions about refreshes."""

from console.client.refreshes import ListRefreshes, RefreshCause, RefreshedAsset
from console.client.writes import Step
from console.filters import parse_filter
from console.store import trail
from console.store.database import Connection
from console.store.filter_text import SqlFilter, all_of, as_sql
from console.store.scope import PLACED
from console.store.sql import EACH, array, column, folded, records, rows

_WORST_FIRST = "r.urgency, r.views DESC, r.asset"
_SORTS = {
    "name": "(SELECT folded_name FROM assets WHERE key = r.asset)",
    "state": "r.state",
    "at": "r.at",
    "fails": "r.failures",
    "views": "r.views",
}
_OF_ASSET = "(SELECT {} FROM assets WHERE key = r.asset)"
_CAUSE = "ifnull(r.cause, '')"
_FIELDS = {
    **{name: _OF_ASSET.format(f"folded_{name}") for name in ("name", "project", "owner")},
    "kind": _OF_ASSET.format("kind"),
    "state": "r.state",
    "cause": folded(_CAUSE),
}
_ANY_FIELD = f"{_OF_ASSET.format('folded_words')} || ' ' || r.state || ' ' || {folded(_CAUSE)}"
_LIVE = f"FROM refreshes r WHERE r.asset IS NOT NULL AND +r.site_key IN {EACH}"


async def page(
    db: Connection, sites: list[int], call: ListRefreshes
) -> tuple[list[RefreshedAsset], int]:
    """The rows, without what they feed, and their total. `call.cause` is a whole cause."""
    conditions = [SqlFilter("r.urgency = 0")] if call.failed or call.cause else []
    if call.cause:
        conditions.append(SqlFilter("r.cause = ?", (call.cause,)))
    conditions.append(as_sql(parse_filter(call.text, _FIELDS), _holding))
    where = all_of(conditions)
    matching, values = f"{_LIVE} AND {where.sql}", (array(sites), *where.values)
    order = _WORST_FIRST
    if call.sort:
        order = f"{_SORTS[call.sort]} {'DESC' if call.descending else ''}, r.asset"
    ((total,),) = await rows(db, f"SELECT count(*) {matching}", *values)
    found = await records(
        db,
        RefreshedAsset,
        f"""SELECT {PLACED}, r.state, r.at, iif(r.failures, r.error, NULL), r.failures, r.cause,
                   r.suspended, r.seconds, r.usual_seconds, r.is_slow, r.views
        FROM refreshes r CROSS JOIN placed_assets a ON a.key = r.asset
        WHERE r.rowid IN (SELECT r.rowid {matching} ORDER BY {order} LIMIT ? OFFSET ?)
        ORDER BY {order}""",
        *(*values, call.limit, call.offset),
    )
    return found, total


def _holding(field: str | None, value: str) -> SqlFilter:
    return SqlFilter(f"instr({_FIELDS[field] if field else _ANY_FIELD}, ?)", (value,))


async def causes(db: Connection, sites: list[int]) -> list[RefreshCause]:
    """The most views first."""
    return await records(
        db,
        RefreshCause,
        f"""SELECT cause, assets, suspended, views, (SELECT name FROM assets WHERE key = asset)
        FROM (
            SELECT cause, count(*) AS assets, count(suspended) AS suspended, sum(views) AS views,
                   asset, max(ifnull(views, 0))
            {_LIVE} AND urgency = 0 GROUP BY cause
        ) ORDER BY views DESC, assets DESC, cause""",
        array(sites),
    )


async def keys_of_cause(db: Connection, sites: list[int], cause: str) -> list[int]:
    sql = f"SELECT asset AS value {_LIVE} AND urgency = 0 AND cause = ? ORDER BY {_WORST_FIRST}"
    return await column(db, sql, array(sites), cause)


async def last_write_steps(db: Connection, asset_ids: list[str], since: str) -> list[Step]:
    """The steps of the newest write since then that was to refresh any of these assets."""
    ((number,),) = await rows(
        db,
        f"""SELECT max(write) FROM write_steps
        WHERE write >= (SELECT min(write) FROM write_steps WHERE sent_at >= ?)
          AND step ->> 'action' = 'refresh' AND step ->> 'id' IN {EACH}""",
        *(since, array(asset_ids)),
    )
    return await trail.steps_of(db, number) if number else []
