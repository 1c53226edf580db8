"""What the sweep of refreshes writes: tasks, runs, and how each item's runs have gone."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from console.store.database import Connection
from console.store.sql import EACH, array, column, gathered, rows

# The runs of one item that are looked at, for its failures in a row and its usual time.
_RECENT = 30
_RUN = "id, job_type, state, created_at, started_at, ended_at, asset_id, error, title, subtitle"
_SUMMARY = "run_state, at, run_failures, error, run_cause, seconds, usual_seconds"
_UNPLACED = "FROM runs INDEXED BY runs_failed_unplaced WHERE asset_id IS NULL AND state = 'failed'"


class UnreadRun(NamedTuple):
    id: str
    job_type: str
    state: str
    created_at: str
    title: str | None
    subtitle: str | None


class PastRun(NamedTuple):
    job_type: str
    state: str
    at: str
    # For one that goes on, the time so far.
    seconds: int | None
    error: str | None


class RunSummary(NamedTuple):
    state: str | None = None
    at: str | None = None
    failures: int = 0
    error: str | None = None
    cause: str | None = None
    seconds: int | None = None
    usual_seconds: int | None = None


def _cells(count: int) -> str:
    """Takes apart the array in each row of a `json_each`."""
    return ", ".join(f"json_extract(value, '$[{at}]')" for at in range(count))


async def save_tasks(
    db: Connection, site_key: int, tasks: Iterable[tuple[str, int, bool | None]]
) -> bool:
    """Replace the site's tasks. Of an item's several, the worst counts."""
    found = list(tasks)
    saved = await db.execute(
        f"""WITH task (id, failures, is_suspended) AS (SELECT {_cells(3)} FROM json_each(?2))
        INSERT INTO refreshes (site_key, asset_id, task_failures, task_is_suspended)
        SELECT ?1, id, max(failures), max(is_suspended) FROM task GROUP BY id
        ON CONFLICT DO UPDATE SET
            task_failures = excluded.task_failures, task_is_suspended = excluded.task_is_suspended
        WHERE (task_failures, task_is_suspended)
            IS NOT (excluded.task_failures, excluded.task_is_suspended)
        RETURNING 1""",
        (site_key, array(found)),
    )
    has_changed = bool(await saved.fetchall())
    ended = await db.execute(
        f"""UPDATE refreshes SET task_failures = NULL, task_is_suspended = NULL, is_owed = 1
        WHERE site_key = ? AND task_failures IS NOT NULL AND asset_id NOT IN {EACH}""",
        (site_key, array(task[0] for task in found)),
    )
    return has_changed or ended.rowcount > 0


async def save_runs(
    db: Connection, site_key: int, runs: Iterable[tuple[object, ...]], *, in_full: bool
) -> bool:
    """Runs that are not `in_full` come from REST's list, and their detail is then owed."""
    saved = await db.execute(
        f"""INSERT INTO runs (site_key, {_RUN}, is_unread)
        SELECT ?1, {_cells(10)}, NOT ?3 FROM json_each(?2) WHERE true
        ON CONFLICT DO UPDATE SET
            state = excluded.state, started_at = excluded.started_at, ended_at = excluded.ended_at,
            asset_id = ifnull(excluded.asset_id, asset_id), error = excluded.error,
            is_unread = NOT ?3 AND (is_unread OR excluded.state = 'failed')
        WHERE (state, started_at) IS NOT (excluded.state, excluded.started_at)
            OR (?3 AND is_unread)""",
        (site_key, array(runs), in_full),
    )
    return saved.rowcount > 0


async def save_details(
    db: Connection, site_key: int, details: Mapping[str, tuple[str | None, str | None]]
) -> bool:
    """`details` are each run's asset and error, as far as the server gave them."""
    await db.executemany(
        """UPDATE runs SET asset_id = ifnull(?, asset_id), error = ?, is_unread = 0
        WHERE id = ? AND site_key = ?""",
        [(*detail, run_id, site_key) for run_id, detail in details.items()],
    )
    return bool(details)


async def unread(db: Connection, site_key: int, limit: int) -> list[UnreadRun]:
    """Failures first, then the newest."""
    found = await rows(
        db,
        f"""SELECT {", ".join(UnreadRun._fields)} FROM runs INDEXED BY runs_unread
        WHERE site_key = ? AND is_unread
        ORDER BY state != 'success' DESC, created_at DESC LIMIT ?""",
        *(site_key, limit),
    )
    return [UnreadRun(*row) for row in found]


async def going_on(db: Connection, site_key: int) -> dict[str, str]:
    """When each unfinished run was created, by its id."""
    sql = "SELECT id, created_at FROM runs WHERE site_key = ? AND state = 'running'"
    return dict(await rows(db, sql, site_key))


async def lose(db: Connection, site_key: int, run_ids: Collection[str]) -> bool:
    """The server dropped these before they were seen to end."""
    sql = f"UPDATE runs SET state = 'unknown' WHERE id IN {EACH} AND +site_key = ?"
    return (await db.execute(sql, (array(run_ids), site_key))).rowcount > 0


async def only_asset_named(db: Connection, site_key: int, kind: str, name: str) -> str | None:
    ids = await column(
        db,
        """SELECT id AS value FROM assets INDEXED BY assets_by_kind
        WHERE kind = ? AND folded_name = ? AND site_key = ? AND deleted_at IS NULL""",
        *(kind, name.casefold(), site_key),
    )
    return str(ids[0]) if len(ids) == 1 else None


async def has_flows(db: Connection, site_key: int) -> bool:
    sql = "SELECT 1 FROM assets WHERE kind = 'flow' AND +site_key = ? AND deleted_at IS NULL"
    return bool(await rows(db, f"{sql} LIMIT 1", site_key))


async def owed(db: Connection, site_key: int) -> list[str]:
    """The items whose summary is behind. That of a run that goes on always is."""
    return await column(
        db,
        """SELECT asset_id AS value FROM refreshes WHERE site_key = ?1 AND is_owed
        UNION SELECT asset_id FROM runs INDEXED BY runs_going_on
        WHERE site_key = ?1 AND state = 'running' AND asset_id != ''""",
        site_key,
    )


async def recent(db: Connection, site_key: int, asset_ids: list[str]) -> dict[str, list[PastRun]]:
    """Each item's latest runs: those that go on, then the last to end first."""
    found = await gathered(
        db,
        list[tuple[str, int, PastRun]],
        """json_array(asset_id, r.rowid, json_array(
            job_type, state, coalesce(ended_at, started_at, created_at),
            strftime('%s', ifnull(ended_at, 'now')) - strftime('%s', started_at), error
        ))""",
        f"""FROM json_each(?2) AS item CROSS JOIN runs r ON r.rowid IN (
            SELECT rowid FROM runs WHERE site_key = ?1 AND asset_id = item.value
            ORDER BY created_at DESC LIMIT {_RECENT})""",
        *(site_key, array(asset_ids)),
    )
    found.sort(key=lambda row: (row[2].state == "running", row[2].at, row[1]), reverse=True)
    runs: dict[str, list[PastRun]] = {asset_id: [] for asset_id in asset_ids}
    for asset_id, _, run in found:
        runs[asset_id].append(run)
    return runs


async def save_summaries(db: Connection, site_key: int, found: Mapping[str, RunSummary]) -> bool:
    marks = ", ".join(f"?{number}" for number in range(3, 3 + len(RunSummary._fields)))
    saved = await db.executemany(
        f"""UPDATE refreshes SET ({_SUMMARY}) = ({marks}), is_owed = 0
        WHERE site_key = ?1 AND asset_id = ?2 AND (is_owed OR ({_SUMMARY}) IS NOT ({marks}))""",
        [(site_key, asset_id, *summary) for asset_id, summary in found.items()],
    )
    return saved.rowcount > 0


async def unplaced_failures(db: Connection, site_key: int) -> tuple[int, str | None]:
    """How many failed runs are of no known item, and when the last of them ended."""
    sql = f"SELECT count(*), max(ended_at) {_UNPLACED} AND site_key = ?"
    ((count, latest),) = await rows(db, sql, site_key)
    return count, latest


async def mark_doubts(db: Connection, site_key: int, *, is_listed: bool) -> bool:
    """A success is in doubt if a later failure could be the item's, and no task says otherwise.

    So it is if the task counts failures that no job shows, as may happen with Tableau Bridge.
    """
    _, latest = await unplaced_failures(db, site_key)
    doubt = """(NOT ?2 OR ifnull(run_state = 'success' AND (
        at <= ?3 AND task_failures IS NOT 0
        OR task_failures > 0 AND NOT EXISTS (
            SELECT 1 FROM runs
            WHERE site_key = ?1 AND asset_id = refreshes.asset_id AND state = 'failed')
    ), 0))"""
    sql = f"UPDATE refreshes SET is_doubtful = {doubt} WHERE site_key = ?1"
    marked = await db.execute(f"{sql} AND is_doubtful != {doubt}", (site_key, is_listed, latest))
    return marked.rowcount > 0


async def forget_before(db: Connection, site_key: int, oldest: str) -> None:
    """An item with neither a task nor a run since then is no longer refreshed."""
    await db.execute("DELETE FROM runs WHERE site_key = ? AND created_at < ?", (site_key, oldest))
    await db.execute(
        """DELETE FROM refreshes
        WHERE site_key = ? AND task_failures IS NULL AND ifnull(at, '') < ? AND NOT is_owed""",
        (site_key, oldest),
    )


async def requests_since(db: Connection, site_key: int, sweep: str, since: float) -> int:
    sql = "SELECT total(requests) FROM sweeps WHERE site_key = ? AND name = ? AND started_at > ?"
    return int((await rows(db, sql, site_key, sweep, since))[0][0])


async def hosts_if_refreshed(db: Connection, key: int) -> set[str] | None:
    """The folded hosts that an asset's file names. None unless it is known to be refreshed."""
    if not await rows(db, "SELECT 1 FROM refreshes WHERE asset = ?", key):
        return None
    sql = "SELECT server AS value FROM dependencies WHERE asset = ? AND NOT +published"
    return set(await column(db, sql, key)) - {""}
