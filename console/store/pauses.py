"""Which targets have their unattended pushes paused, and why."""

import msgspec

from console.client.audit import PushRecord
from console.client.targets import Pause
from console.store import writes
from console.store.database import Connection
from console.store.sql import rows


async def pause_of(db: Connection, target: str, *, is_scheduled: bool) -> Pause | None:
    """A rollback pauses only a target that has a schedule to undo it."""
    found = await rows(
        db, "SELECT pause, resumed_after FROM target_pauses WHERE target = ?", target
    )
    pause, resumed_after = found[0] if found else (None, 0)
    if pause:
        return msgspec.json.decode(pause, type=Pause)
    return await _by_rollback(db, target, resumed_after) if is_scheduled else None


async def pause(db: Connection, target: str, pause: Pause) -> None:
    await db.execute(
        "INSERT INTO target_pauses (target, pause) VALUES (?, ?) "
        "ON CONFLICT DO UPDATE SET pause = excluded.pause",
        (target, msgspec.json.encode(pause).decode()),
    )


async def resume(db: Connection, target: str) -> None:
    await db.execute(
        "INSERT OR REPLACE INTO target_pauses SELECT ?, NULL, ifnull(max(id), 0) FROM writes",
        (target,),
    )


async def claim_new_store(db: Connection) -> bool:
    """True just once, for a store that was made from nothing."""
    return bool(await rows(db, "DELETE FROM new_store RETURNING is_new"))


async def _by_rollback(db: Connection, target: str, resumed_after: int) -> Pause | None:
    # A rollback through another target on the same table counts too.
    found = await rows(
        db,
        """SELECT id, record FROM pushes
        WHERE id > max(?2, ifnull((
                SELECT id FROM pushes WHERE target = ?1 AND kind = 'push' AND applied <> 'no'
                AND json_extract(record, '$.trigger') <> 'manual' ORDER BY id DESC LIMIT 1), 0))
            AND kind = 'rollback' AND applied <> 'no'
            AND (target = ?1 OR pushed_table IN (SELECT pushed_table FROM pushes WHERE target = ?1))
        ORDER BY id DESC LIMIT 1""",
        *(target, resumed_after),
    )
    for number, text in found:
        record = writes.decode(number, text, PushRecord)
        return Pause(cause="rollback", at=record.started_at, by=record.by, reason=record.reason)
    return None
