"""Users who are held out of pushes."""

from collections.abc import Collection

from console.client.holds import Hold
from console.store.database import Connection

_FIELDS = Hold.__struct_fields__


async def listed(db: Connection, *, include_released: bool = False) -> list[Hold]:
    return [hold for hold, _ in await _with_tables(db, include_released)]


async def covering(db: Connection, table: int | None, targets: Collection[str]) -> list[Hold]:
    """The holds on a table: those on every table, on this one, or on a target that names it."""
    return [
        hold
        for hold, held_table in await _with_tables(db, include_released=False)
        if hold.target is None or hold.target in targets or (table and held_table == table)
    ]


async def place(db: Connection, hold: Hold, table: int | None) -> None:
    await db.execute(
        "INSERT INTO holds (user, target, pushed_table, placed_at, placed_by, reason) "
        "SELECT ?1, ?2, ?3, ?4, ?5, ?6 WHERE NOT EXISTS (SELECT 1 FROM holds "
        "WHERE user = ?1 AND target IS ?2 AND pushed_table IS ?3 AND released_at IS NULL)",
        (hold.user, hold.target, table, hold.placed_at, hold.placed_by, hold.reason),
    )


async def release(db: Connection, hold: Hold) -> None:
    await db.execute(
        "UPDATE holds SET released_at = ?, released_by = ?, release_reason = ? WHERE id = ?",
        (hold.released_at, hold.released_by, hold.release_reason, hold.id),
    )


async def _with_tables(db: Connection, include_released: bool) -> list[tuple[Hold, int | None]]:
    rows = await db.execute_fetchall(
        f"SELECT pushed_table, {', '.join(_FIELDS)} FROM holds "
        "WHERE ? OR released_at IS NULL ORDER BY id",
        (include_released,),
    )
    return [(Hold(**dict(zip(_FIELDS, rest, strict=True))), table) for table, *rest in rows]
