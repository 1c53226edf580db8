"""Users who are held out of pushes, and the revocations that are not finished."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from console.client.holds import Hold
from console.store.database import Connection
from console.store.sql import EACH, array, rows

_FIELDS = Hold.__struct_fields__


class DueRevocation(NamedTuple):
    user: str
    # None: every table.
    target: str | None
    asked_by: str
    reason: str | None


async def listed(db: Connection, *, include_released: bool = False) -> list[Hold]:
    return [hold for hold, _ in await _with_tables(db, include_released)]


async def covering(db: Connection, table: int | None, targets: Collection[str]) -> list[Hold]:
    """The holds on a table: those on every table, on this one, or on a target that names it."""
    return [
        hold
        for hold, held_table in await _with_tables(db, include_released=False)
        if hold.target is None or hold.target in targets or (table and held_table == table)
    ]


async def place(db: Connection, hold: Hold, table: int | None) -> int | None:
    """The new hold's number, or None if the same one stands already."""
    placed = await rows(
        db,
        "INSERT INTO holds (user, target, pushed_table, placed_at, placed_by, reason) "
        "SELECT ?1, ?2, ?3, ?4, ?5, ?6 WHERE NOT EXISTS (SELECT 1 FROM holds "
        "WHERE user = ?1 AND target IS ?2 AND (?3 IS NULL OR pushed_table IS ?3) "
        "AND released_at IS NULL) RETURNING id",
        *(hold.user, hold.target, table, hold.placed_at, hold.placed_by, hold.reason),
    )
    return int(placed[0][0]) if placed else None


async def tie_to_table(db: Connection, hold: Hold, table: int) -> None:
    """Make a hold on a target follow this table too, whatever becomes of the target's name."""
    tied = await rows(
        db,
        "UPDATE holds SET pushed_table = ? WHERE user = ? AND target = ? "
        "AND pushed_table IS NULL AND released_at IS NULL RETURNING id",
        *(table, hold.user, hold.target),
    )
    if not tied:
        await place(db, hold, table)


async def withdraw(db: Connection, numbers: Iterable[int]) -> None:
    """Delete the holds of a revocation that turned out to name nobody."""
    await db.execute(f"DELETE FROM holds WHERE id IN {EACH}", (array(numbers),))


async def due(db: Connection) -> list[DueRevocation]:
    return [DueRevocation(*row) for row in await rows(db, "SELECT * FROM due_revocations")]


async def due_on(db: Connection, target: str | None) -> set[str]:
    """The users whose revocation has yet to reach this target."""
    return {each.user for each in await due(db) if each.target in (None, target)}


async def add_due(db: Connection, revocations: Iterable[DueRevocation]) -> None:
    await db.executemany("INSERT INTO due_revocations VALUES (?, ?, ?, ?)", list(revocations))


async def clear_due(db: Connection, users: Iterable[str], target: str | None) -> None:
    """With no target, all that is due for these users."""
    await db.execute(
        f"DELETE FROM due_revocations WHERE user IN {EACH} AND (?2 IS NULL OR target = ?2)",
        (array(users), target),
    )


async def release(db: Connection, hold: Hold) -> None:
    await db.execute(
        "UPDATE holds SET released_at = ?, released_by = ?, release_reason = ? WHERE id = ?",
        (hold.released_at, hold.released_by, hold.release_reason, hold.id),
    )


async def _with_tables(db: Connection, include_released: bool) -> list[tuple[Hold, int | None]]:
    found = await db.execute_fetchall(
        f"SELECT pushed_table, {', '.join(_FIELDS)} FROM holds "
        "WHERE ? OR released_at IS NULL ORDER BY id",
        (include_released,),
    )
    return [(Hold(**dict(zip(_FIELDS, rest, strict=True))), table) for table, *rest in found]
