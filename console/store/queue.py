"""The queue of deep pulls, and the results that take assets off it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import msgspec
from msgspec import Struct

from console.store.database import Connection
from console.store.sql import EACH, array, column, rows

# How many assets of one site are pulled before the next site has its turn.
_TURN = 200
_IS_OPEN = f"""deep_queue.environment = ? AND +deep_queue.site_key IN (
    SELECT key FROM sites WHERE environment = ?1 AND server = ? AND key NOT IN {EACH})"""


class QueuePriority(IntEnum):
    REPROCESS = 0
    CHANGE = 1
    BACKLOG = 2


class QueueScope(NamedTuple):
    """The part of the queue that may be worked on."""

    environment: str
    # Sites last seen at another address wait until they are found at this one.
    server: str
    delayed_sites: Sequence[int]

    @property
    def values(self) -> tuple[str, str, str]:
        return self.environment, self.server, array(self.delayed_sites)


class QueuedPull(Struct, frozen=True, array_like=True):
    key: int
    ticket: int
    priority: QueuePriority
    attempts: int
    site_key: int
    site: str
    kind: str
    id: str
    name: str
    project_id: str
    updated_at: str | None
    content_version: str | None
    last_result: str | None


@dataclass
class Result:
    job: QueuedPull
    error: str | None = None
    cause: str | None = None
    # The next shallow pull is to queue it again.
    is_owed: bool = False
    # Unix time at which to try again. None takes it off the queue.
    retry_at: float | None = None


async def add(
    db: Connection,
    keys: Sequence[int],
    priority: QueuePriority,
    *,
    not_before: float = 0,
    position: int = 0,
) -> None:
    """Queue live assets. `position` is how many of their site were queued just before them."""
    await db.execute(
        f"""INSERT INTO deep_queue (asset_key, environment, site_key, priority, turn, not_before)
        SELECT assets.key, environment, site_key, ?,
            (? + row_number() OVER (PARTITION BY site_key)) / {_TURN}, ?
        FROM assets NOT INDEXED JOIN sites ON sites.key = site_key
        WHERE assets.key IN {EACH} AND deleted_at IS NULL
        ON CONFLICT DO UPDATE SET
            turn = iif(excluded.priority <= priority, excluded.turn, turn),
            priority = min(priority, excluded.priority),
            not_before = max(iif(attempts, 0, not_before), excluded.not_before),
            attempts = 0,
            ticket = random()""",
        (priority, position, not_before, array(keys)),
    )


async def add_reprocess(db: Connection, keys: Sequence[int], by: str) -> None:
    await add(db, keys, QueuePriority.REPROCESS)
    await db.execute(f"UPDATE assets SET reprocessed_by = ? WHERE key IN {EACH}", (by, array(keys)))


async def add_owed(db: Connection, site_keys: Iterable[int]) -> None:
    """Queue what a cancel, a passing fault or an unsure download left undone."""
    keys = await column(
        db,
        f"""SELECT key AS value FROM assets INDEXED BY assets_owed
        WHERE site_key IN {EACH} AND is_owed AND NOT queued AND deleted_at IS NULL""",
        array(site_keys),
    )
    await add(db, keys, QueuePriority.BACKLOG)


async def recover(db: Connection, inspector_version: int) -> None:
    """Clear what the last run left marked, and queue the results of an older inspector."""
    await db.execute(
        "UPDATE assets SET is_running = 0, is_recent = 0 WHERE is_running OR is_recent"
    )
    outdated = await rows(
        db,
        """UPDATE assets NOT INDEXED SET is_owed = 1
        WHERE inspector_version <> ? AND NOT is_owed AND deleted_at IS NULL RETURNING key""",
        inspector_version,
    )
    await add(db, [key for (key,) in outdated], QueuePriority.BACKLOG)


async def claim(db: Connection, scope: QueueScope, now: float, limit: int) -> list[QueuedPull]:
    """Mark the next assets as running. They stay queued until their result is stored."""
    found = await rows(
        db,
        f"""SELECT
            assets.key, ticket, priority, attempts, sites.key, sites.content_url, kind, assets.id,
            assets.name, project_id, updated_at, content_version, last_result
        FROM deep_queue INDEXED BY deep_queue_in_order
        CROSS JOIN assets ON assets.key = asset_key CROSS JOIN sites ON sites.key = assets.site_key
        WHERE {_IS_OPEN} AND not_before <= ? AND NOT is_running
        ORDER BY priority, turn, deep_queue.site_key, asset_key LIMIT ?""",
        *(*scope.values, now, limit),
    )
    jobs = msgspec.convert(found, list[QueuedPull])
    await set_running(db, (job.key for job in jobs), True)
    return jobs


async def finish(
    db: Connection, results: Sequence[Result], at: str, inspector_version: int
) -> set[int]:
    """Store results. Returns the keys that have left the queue; others were queued anew."""
    await db.executemany(
        """UPDATE assets SET
            is_running = 0, is_recent = 1, last_pulled_at = :at, error = :error, cause = :cause,
            last_result = iif(:error IS NULL, 'SUCCESS', 'FAILURE'),
            inspector_version = :version,
            is_owed = iif(
                (SELECT ticket FROM deep_queue WHERE asset_key = key) = :ticket, :is_owed, is_owed)
        WHERE key = :key""",
        [
            {
                "key": result.job.key,
                "ticket": result.job.ticket,
                "at": at,
                "error": result.error,
                "cause": result.cause,
                "version": inspector_version,
                "is_owed": result.is_owed,
            }
            for result in results
        ],
    )
    if retries := [(r.retry_at, r.job.key, r.job.ticket) for r in results if r.retry_at]:
        await db.executemany(
            """UPDATE deep_queue SET attempts = attempts + 1, not_before = ?
            WHERE asset_key = ? AND ticket = ?""",
            retries,
        )
    final = [result.job for result in results if not result.retry_at]
    left = await rows(
        db,
        f"""DELETE FROM deep_queue WHERE asset_key IN {EACH} AND ticket IN {EACH}
        RETURNING asset_key""",
        *(array(job.key for job in final), array(job.ticket for job in final)),
    )
    return {key for (key,) in left}


async def next_due(db: Connection, scope: QueueScope) -> float | None:
    """When the first waiting asset in `scope` may start. None if there is none."""
    ((due,),) = await rows(
        db,
        f"""SELECT min(not_before) FROM deep_queue CROSS JOIN assets ON assets.key = asset_key
        WHERE {_IS_OPEN} AND NOT is_running""",
        *scope.values,
    )
    return None if due is None else float(due)


async def waiting_sites(db: Connection, environment: str) -> list[int]:
    sql = "SELECT DISTINCT site_key AS value FROM deep_queue WHERE environment = ?"
    return await column(db, sql, environment)


async def clear(db: Connection, environment: str) -> int:
    """Empty the queue. `is_owed` stays set, so the next shallow pull queues changes again."""
    cleared = await db.execute("DELETE FROM deep_queue WHERE environment = ?", (environment,))
    return cleared.rowcount


async def set_running(db: Connection, keys: Iterable[int], is_running: bool) -> None:
    if chosen := list(keys):
        await db.execute(
            f"UPDATE assets SET is_running = ? WHERE key IN {EACH}", (is_running, array(chosen))
        )
