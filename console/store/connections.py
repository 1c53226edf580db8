"""The connections of each asset, as the server last gave them. Times are Unix times."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import msgspec

from console.client.history import AssetConnection, ListConnections
from console.names import fold
from console.store.database import Connection
from console.store.filter_text import ASSET_TEXTS, SqlFilter, all_of, holding_words
from console.store.scope import DELETED, PLACED
from console.store.sql import EACH, array, column, folded, gathered, records, rows
from console.store.words import held_words

# Above this, reading the names in order until the page is full beats sorting the whole set.
_MOST_TO_SORT = 3000
_NAMED = "assets a INDEXED BY assets_by_name"
# `placed_assets` takes no INDEXED BY, so a page is chosen first and placed afterwards.
_PLACE = "CROSS JOIN placed_assets a ON a.key = chosen.key"
_TIME = "strftime('%Y-%m-%dT%H:%M:%SZ', r.read_at, 'unixepoch')"
_TEXTS = ASSET_TEXTS | {
    "server": "c.folded_server",
    "type": "c.type",
    "user": folded("ifnull(c.user, '')"),
}
_UNREAD_TEXTS = ASSET_TEXTS | {"server": "''", "type": "'unknown'", "user": "''"}


class StoredLogin(NamedTuple):
    id: str
    type: str
    server: str | None
    port: int | None
    user: str | None
    embedded: bool | None


class AssetReading(NamedTuple):
    logins: list[StoredLogin]
    problem: str | None = None


async def stalest(db: Connection, site_key: int) -> list[tuple[int, str, str]]:
    """The key, kind and LUID of each live asset, those that were never read first."""
    return await gathered(
        db,
        list[tuple[int, str, str]],
        "json_array(key, kind, id)",
        """FROM (SELECT key, kind, id FROM assets LEFT JOIN connection_reads ON asset = key
            WHERE site_key = ? AND deleted_at IS NULL ORDER BY read_at, key)""",
        site_key,
    )


async def save(
    db: Connection, site_key: int, found: Mapping[int, AssetReading], at: float, *, dated: bool
) -> bool:
    """True if anything differs. With `dated`, a reading that is the same still gets its time."""
    sql = f"""SELECT key, logins, problem FROM assets LEFT JOIN connection_reads ON asset = key
        WHERE key IN {EACH}"""
    stored = {row[0]: tuple(row[1:]) for row in await rows(db, sql, array(found))}
    new = {key: (array(found[key].logins), found[key].problem) for key in stored}
    changed = [key for key in stored if new[key] != stored[key]]
    if dated:
        sql = f"UPDATE connection_reads SET read_at = ? WHERE asset IN {EACH}"
        await db.execute(sql, (at, array(stored)))
    await db.execute(f"DELETE FROM connection_reads WHERE asset IN {EACH}", (array(changed),))
    await db.executemany(
        "INSERT INTO connection_reads (asset, site, read_at, logins, problem) VALUES (?,?,?,?,?)",
        [(key, site_key, at, *new[key]) for key in changed],
    )
    await db.executemany(
        "INSERT INTO connections VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [
            (key, position, site_key, *login, fold(login.server or ""))
            for key in changed
            for position, login in enumerate(found[key].logins)
        ],
    )
    return bool(changed)


class SiteReading(msgspec.Struct):
    assets: int
    read: int
    oldest: float | None


async def site_reading(db: Connection, site_key: int) -> SiteReading:
    (found,) = await records(
        db,
        SiteReading,
        f"""SELECT (SELECT ifnull(sum(assets), 0) FROM projects WHERE site_key = ?1),
            count(*), min(read_at)
        FROM connection_reads WHERE site = ?1 AND problem IS NULL AND asset NOT IN {DELETED}""",
        site_key,
    )
    return found


async def hosts_of(db: Connection, assets: Iterable[int]) -> dict[int, list[str]]:
    sql = f"""SELECT asset, json_group_array(DISTINCT server) FROM connections
        WHERE asset IN {EACH} AND server <> '' GROUP BY asset"""
    return {key: msgspec.json.decode(hosts) for key, hosts in await rows(db, sql, array(assets))}


async def assets_on_hosts(db: Connection, sites: list[int], wanted: list[str]) -> list[int]:
    """The live assets with a host that holds the start of each of these words."""
    # Hopping along the index reads each host once, however many assets share it.
    known = await gathered(
        db,
        list[tuple[int, str]],
        "json_array(site, host)",
        """FROM (WITH RECURSIVE hosts (site, host) AS (
            SELECT value, '' FROM json_each(?)
            UNION ALL
            SELECT site, (SELECT min(folded_server) FROM connections c
                          WHERE c.site = hosts.site AND folded_server > host)
            FROM hosts WHERE host IS NOT NULL
        ) SELECT * FROM hosts WHERE host <> '')""",
        array(sites),
    )
    fitting = [each for each in known if len(held_words(each[1], wanted)) == len(wanted)]
    sql = f"""SELECT asset AS value FROM json_each(?) AS host CROSS JOIN connections
        ON site = host.value ->> 0 AND folded_server = host.value ->> 1
        WHERE asset NOT IN {DELETED}"""
    return await column(db, sql, array(fitting))


async def page(
    db: Connection, sites: list[int], call: ListConnections, unread: int
) -> tuple[list[AssetConnection], int]:
    """`unread` assets follow the connections, a row each."""
    found, known = await _known(db, sites, call)
    if not unread:
        return found, known
    wanted = holding_words(call.text, _UNREAD_TEXTS)
    matching = f"""FROM assets a INDEXED BY assets_to_filter
        WHERE a.deleted_at IS NULL AND +a.site_key IN {EACH} AND {wanted.sql} AND NOT EXISTS (
            SELECT 1 FROM connection_reads WHERE asset = a.key AND problem IS NULL)"""
    values = array(sites), *wanted.values
    if call.text:
        ((unread,),) = await rows(db, f"SELECT count(*) {matching}", *values)
    found += await records(
        db,
        AssetConnection,
        f"""SELECT {PLACED}, 'unknown', NULL, NULL, NULL, NULL, NULL, NULL,
            ifnull(r.problem, 'Not read yet.')
        FROM (SELECT a.key {matching} ORDER BY a.folded_name, a.key LIMIT ? OFFSET ?) chosen
        {_PLACE} LEFT JOIN connection_reads r ON r.asset = a.key ORDER BY a.folded_name, a.key""",
        *(*values, min(call.limit - len(found), unread), max(call.offset - known, 0)),
    )
    return found, known + unread


async def _known(
    db: Connection, sites: list[int], call: ListConnections
) -> tuple[list[AssetConnection], int]:
    tests = [SqlFilter(f"c.site IN {EACH} AND c.asset NOT IN {DELETED}", (array(sites),))]
    if call.host is not None:
        tests.append(SqlFilter("c.folded_server = ?", (fold(call.host),)))
    counted = sorted_from = "connections c CROSS JOIN assets a ON a.key = c.asset"
    if call.text:
        tests.append(holding_words(call.text, _TEXTS))
    else:
        counted = "connections c"
    where = all_of(tests)
    ((total,),) = await rows(db, f"SELECT count(*) FROM {counted} WHERE {where.sql}", *where.values)
    if total > _MOST_TO_SORT:
        sorted_from = f"{_NAMED} CROSS JOIN connections c NOT INDEXED ON c.asset = a.key"
    found = await records(
        db,
        AssetConnection,
        f"""SELECT {PLACED}, type, server, port, user, embedded, chosen.id, {_TIME}, NULL FROM (
            SELECT a.key, c.* FROM {sorted_from} WHERE a.deleted_at IS NULL AND {where.sql}
            ORDER BY a.folded_name, a.key, position LIMIT ? OFFSET ?
        ) chosen {_PLACE} CROSS JOIN connection_reads r ON r.asset = a.key
        ORDER BY a.folded_name, a.key, position""",
        *(*where.values, call.limit, call.offset),
    )
    return found, total
