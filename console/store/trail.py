"""Reads the trail of all writes, and keeps the steps of those that have several."""

from collections.abc import Iterable

import msgspec

from console.client.table_page import TablePage
from console.client.writes import ListWrites, Step, WriteRow
from console.store.database import Connection
from console.store.filter_text import holding_words
from console.store.sql import column, folded, rows

# A push has no title of its own.
_TITLE = """coalesce(record ->> 'title',
    ifnull((record ->> 'user') || ' from ', '') || ifnull(target, record ->> 'datasource'))"""
_WITH_NAMES = f"json_set(record, '$.number', id, '$.title', {_TITLE})"
_WITHOUT_NAMES = "json_remove(json_set(record, '$.number', id), '$.title', '$.message', '$.reason')"
_SEARCHED = {
    key: folded(f"ifnull(shown ->> '{'environment' if key == 'env' else key}', '')")
    for key in ListWrites.filter_keys
}


async def page(
    db: Connection, text: str, offset: int, limit: int, *, with_names: bool
) -> TablePage[WriteRow]:
    """The filter sees only what the caller may see."""
    shown = _WITH_NAMES if with_names else _WITHOUT_NAMES
    wanted = holding_words(text, _SEARCHED)
    matching = f"FROM (SELECT id, {shown} AS shown FROM writes) WHERE {wanted.sql}"
    ((total,),) = await rows(db, f"SELECT count(*) {matching}", *wanted.values)
    sql = f"SELECT shown {matching} ORDER BY id DESC LIMIT ? OFFSET ?"
    found = await rows(db, sql, *wanted.values, limit, offset)
    return TablePage(
        rows=[msgspec.json.decode(row, type=WriteRow) for (row,) in found], total=total
    )


async def get(db: Connection, number: int) -> WriteRow | None:
    found = await rows(db, f"SELECT {_WITH_NAMES} FROM writes WHERE id = ?", number)
    return msgspec.json.decode(found[0][0], type=WriteRow) if found else None


async def pushed_table(db: Connection, number: int) -> int | None:
    tables = await column(db, "SELECT pushed_table AS value FROM writes WHERE id = ?", number)
    return next(iter(tables), None)


async def save_steps(db: Connection, number: int, steps: Iterable[tuple[int, Step]]) -> None:
    await db.executemany(
        "INSERT OR REPLACE INTO write_steps VALUES (?, ?, ?)",
        [(number, position, msgspec.json.encode(step).decode()) for position, step in steps],
    )


async def steps_of(db: Connection, number: int) -> list[Step]:
    return await _steps(db, "write = ? ORDER BY position", number)


async def steps_sent_since(db: Connection, time: str) -> list[Step]:
    return await _steps(db, "sent_at >= ?", time)


async def steps_of_action(db: Connection, action: str) -> list[Step]:
    return await _steps(db, "step ->> 'action' = ?", action)


async def is_own_move(db: Connection, asset: int, before: str, after: str) -> bool:
    """Whether tabops's last repoint of an asset led to the host `after`, and any from `before`."""
    condition = """step ->> 'action' = 'repoint' AND sent_at NOT NULL
        AND step ->> 'state' IN ('sending', 'done', 'unknown')
        AND step ->> 'id' = (SELECT id FROM assets WHERE key = ?) ORDER BY write"""
    steps = await _steps(db, condition, asset)

    def host(address: str) -> str:
        # A file may name a SQL Server instance beside the host, which REST leaves out.
        return address.partition("\\")[0].casefold()

    return any(host(step.values["from"]) == host(before) for step in steps) and (
        host(steps[-1].values["to"]) == host(after)
    )


async def _steps(db: Connection, condition: str, value: object) -> list[Step]:
    found = await rows(db, f"SELECT step FROM write_steps WHERE {condition}", value)
    return [msgspec.json.decode(step, type=Step) for (step,) in found]
