"""Refresh tasks and their runs, from the Repository. Each function blocks."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from console.tableau.refreshes import JOB_TYPES, RefreshRun, RefreshTask, error_text, state_of
from console.tableau.replies import moment

if TYPE_CHECKING:
    from console.tableau.repository import Database

# A workbook, data source or flow, by its type and row id.
Item = tuple[str, int | None]

RUNS_AT_ONCE = 50_000
_ROW_ID_LIMIT = 2**63
_TABLES = {"Workbook": "workbooks", "Datasource": "datasources", "Flow": "flows"}
_JOB_NAMES = {job_type.replace("_", " ").title(): job_type for job_type in JOB_TYPES}
_TASK_TYPES = ["RefreshExtractTask", "IncrementExtractTask", "RunFlowTask"]
# `args` is a YAML list, whose second entry is the item's row id.
_SECOND_NUMBER = re.compile(r"---\s*\n- .*\n- '?(\d+)")


def _luids(database: "Database", site: int, items: Iterable[Item]) -> dict[Item, str]:
    numbers: dict[str, list[int]] = {kind: [] for kind in _TABLES}
    for kind, row_id in set(items):
        if kind in numbers and row_id is not None and row_id < _ROW_ID_LIMIT:
            numbers[kind].append(row_id)
    parts = (
        f"""SELECT '{kind}', id, luid::text FROM {table}
        WHERE site_id = %(site)s AND id IN (SELECT unnest(%({kind})s::bigint[]))"""
        for kind, table in _TABLES.items()
    )
    rows = database.execute(" UNION ALL ".join(parts), {"site": site, **numbers})
    return {(kind, row_id): luid for kind, row_id, luid in rows}


def tasks(database: "Database", site: int) -> list[RefreshTask]:
    rows = database.execute(
        """SELECT obj_type, obj_id, coalesce(consecutive_failure_count, 0), coalesce(state, 0) != 0
        FROM tasks WHERE site_id = %s AND type = ANY(%s)""",
        [site, _TASK_TYPES],
    ).fetchall()
    luids = _luids(database, site, (row[:2] for row in rows))
    return [
        RefreshTask(luids[kind, row_id], failures, is_suspended)
        for kind, row_id, failures, is_suspended in rows
        if (kind, row_id) in luids
    ]


def runs(since: str | None, database: "Database", site: int) -> list[RefreshRun]:
    """The oldest `RUNS_AT_ONCE` since then. The run of an item that is gone has an empty asset."""
    rows = database.execute(
        """SELECT j.luid::text, j.job_name, j.finish_code, j.notes, t.obj_type, t.obj_id,
                  j.subtitle, j.args, j.created_at::text, j.started_at::text, j.completed_at::text
        FROM background_jobs j LEFT JOIN tasks t ON t.id = j.correlation_id
        WHERE j.site_id = %s AND j.job_name = ANY(%s) AND j.created_at >= %s::timestamp
        ORDER BY j.created_at, j.id LIMIT %s""",
        [site, list(_JOB_NAMES), since or "-infinity", RUNS_AT_ONCE],
    ).fetchall()
    items = [_item(*row[4:8]) for row in rows]
    luids, found = _luids(database, site, items), []
    for (kind, row_id), (luid, name, code, notes, *rest) in zip(items, rows, strict=True):
        created, started, ended = map(moment, rest[-3:])
        asset_id = luids.get((kind, row_id), "") if kind in _TABLES else None
        state = state_of(code, ended)
        error = error_text(notes) if state == "failed" else None
        found.append(
            RefreshRun(
                luid, _JOB_NAMES[name], state, created or "", started, ended, asset_id, error
            )
        )
    return found


def _item(kind: str, row_id: int | None, subtitle: str | None, args: str | None) -> Item:
    """A job without a task names its item in its arguments."""
    if row_id is None and (number := _SECOND_NUMBER.match(args or "")):
        return (subtitle or "").replace(" ", "").title(), int(number[1])
    return kind, row_id
