"""The pushes, rollbacks, revocations and publishes in the audit trail."""

from collections.abc import Sequence
from contextlib import suppress

import msgspec
from msgspec import Struct

from console.client.audit import PushPage, PushRecord
from console.store import writes
from console.store.database import Connection

_CHANGES = {False: "push_changes", True: "push_key_changes"}
# The tables that a push went to, if those were only some of its target's.
_SOME_TABLES = "json_extract({}record, '$.settings.tables')"
# A later write counts for an earlier one if it went to the same tables, or to all of them.
_COVERS = f"""NOT json_extract(record, '$.revocations_only') AND coalesce(
    {_SOME_TABLES.format("")} = {_SOME_TABLES.format("pushes.")},
    {_SOME_TABLES.format("")} IS NULL)"""
_LATER = """SELECT 1 FROM pushes AS later
    WHERE target = pushes.target AND later.id > pushes.id AND exit_code = 0"""
# These changed nothing and hold nothing back: a revocation that matched nobody, and a rollback
# that never had a version to send.
_IS_MISTAKE = """(kind = 'revoke' AND json_extract(record, '$.guards[0]') IS 'no_match')
    OR (kind = 'rollback' AND applied = 'no' AND (exit_code = 2
        OR (state = 'refused' AND json_extract(record, '$.guards[0]') IS NULL)))"""
# Every push deletes the users on hold, so any good one makes up for a failed revocation.
_IS_PUT_RIGHT = f"""EXISTS ({_LATER} AND (pushes.kind = 'revoke'
    OR (kind = pushes.kind AND mode = pushes.mode AND {_COVERS})))"""
_IS_ROLLED_OVER = f"EXISTS ({_LATER} AND kind = 'rollback' AND {_COVERS})"
_WITHOUT_FIELDS = {
    "started_at": "1970-01-01T00:00:00Z",
    **dict.fromkeys(("by", "environment", "mode", "datasource", "table"), ""),
    "kind": "push",
    "target": None,
    "state": "failed",
}


class Changes(Struct, frozen=True):
    columns: list[str]
    user_column: str | None
    parquet: bytes


class TargetStanding(Struct, frozen=True):
    """What a target's records say of its health."""

    last: PushRecord | None
    last_good: PushRecord | None
    # The latest refusal or failure that nothing has put right since.
    trouble: PushRecord | None
    # Since then, revocations have been sent by themselves.
    were_revocations_sent: bool
    # The latest one that came before a rollback, and is no trouble only because of that.
    before_rollback: PushRecord | None


async def set_table(db: Connection, push: int, table: int) -> None:
    await db.execute("UPDATE writes SET pushed_table = ? WHERE id = ?", (table, push))


async def get(db: Connection, push: int) -> PushRecord | None:
    return await _latest(db, "id = ?", push)


async def last_change(db: Connection, table: int) -> PushRecord | None:
    """The latest push that changed the table, or may have."""
    return await _latest(db, "pushed_table = ? AND applied <> 'no'", table)


async def changes_to(db: Connection, table: int) -> list[PushRecord]:
    """The pushes that changed the table, or may have, newest first."""
    return await _select(db, "pushed_table = ? AND applied <> 'no'", table)


async def last_from(
    db: Connection, target: str, source: str, *, may_be_in: bool = False
) -> PushRecord | None:
    """With `may_be_in`, only a push that the table has taken, or may have."""
    condition = "target = ? AND kind = 'push' AND json_extract(record, '$.source') = ?"
    if may_be_in:
        condition += " AND applied <> 'no'"
    return await _latest(db, condition, target, source)


async def appends_in(db: Connection, table: int) -> list[PushRecord]:
    """The appends that the table has taken, or may have, since it was last published."""
    return await _select(
        db,
        """pushed_table = ?1 AND applied <> 'no' AND mode = 'append'
        AND NOT json_extract(record, '$.revocations_only') AND id > (
            SELECT coalesce(max(id), 0) FROM pushes
            WHERE pushed_table = ?1 AND applied = 'yes' AND kind = 'publish')""",
        table,
    )


async def in_doubt(db: Connection, table: int) -> list[PushRecord]:
    return await _select(db, "pushed_table = ? AND applied = 'unknown'", table)


async def tables_of(db: Connection, target: str) -> list[int]:
    """The tables that a target has pushed to, the latest first."""
    rows = await db.execute_fetchall(
        "SELECT pushed_table FROM pushes WHERE target = ? AND pushed_table IS NOT NULL "
        "GROUP BY 1 ORDER BY max(id) DESC",
        (target,),
    )
    return [table for (table,) in rows]


async def last_good(db: Connection, target: str, mode: str) -> PushRecord | None:
    """The latest push that brought the table up to date: whole, or in the target's own `mode`."""
    return await _latest(
        db,
        f"""target = ? AND state IN ('verified', 'unverified', 'unchanged')
        AND kind IN ('push', 'publish') AND mode IN ('replace', 'publish', ?)
        AND NOT json_extract(record, '$.revocations_only') AND {_SOME_TABLES.format("")} IS NULL""",
        target,
        mode,
    )


async def standing(db: Connection, target: str, mode: str, feeds: Sequence[str]) -> TargetStanding:
    """`feeds` are the names under which the target's own sources are on record."""
    good = await last_good(db, target, mode)
    is_open = f"""target = ?1 AND id >= ?2 AND exit_code <> 0
        AND json_extract(record, '$.part_of') IS NULL
        AND NOT ({_IS_MISTAKE}) AND NOT {_IS_PUT_RIGHT}"""
    # A rollback mends the table, and never the feed whose rows were kept out of it.
    is_feed = """kind = 'push' AND applied = 'no' AND (
        json_extract(record, '$.trigger') IN ('watch', 'period') OR EXISTS (
            SELECT 1 FROM json_each(?3) WHERE value = json_extract(record, '$.source')))"""
    is_past = f"{_IS_ROLLED_OVER} AND ({is_feed}) IS NOT TRUE"
    values = target, good.id if good else 0, msgspec.json.encode(feeds).decode()
    trouble = await _latest(db, f"{is_open} AND NOT ({is_past})", *values)
    revoking = """target = ? AND id > ? AND exit_code = 0
        AND json_extract(record, '$.revocations_only')"""
    return TargetStanding(
        last=await _latest(db, "target = ?", target),
        last_good=good,
        trouble=trouble,
        were_revocations_sent=bool(trouble and await _latest(db, revoking, target, trouble.id)),
        before_rollback=await _latest(db, f"{is_open} AND {is_past}", *values),
    )


async def page(
    db: Connection, target: str | None, environment: str | None, offset: int, limit: int
) -> PushPage:
    condition = "(?1 IS NULL OR target = ?1) AND (?2 IS NULL OR environment = ?2)"
    ((total,),) = await db.execute_fetchall(
        f"SELECT count(*) FROM pushes WHERE {condition}", (target, environment)
    )
    records = await _select(db, condition, target, environment, offset=offset, limit=limit)
    return PushPage(total=total, offset=offset, pushes=records)


async def save_changes(
    db: Connection, push: int, changes: Changes, *, by_key: bool = False
) -> None:
    await db.execute(
        f"INSERT INTO {_CHANGES[by_key]} VALUES (?, ?, ?, ?)",
        (push, msgspec.json.encode(changes.columns).decode(), changes.user_column, changes.parquet),
    )


async def changes_of(db: Connection, push: int, *, by_key: bool = False) -> Changes | None:
    for columns, user_column, parquet in await db.execute_fetchall(
        f"SELECT columns, user_column, changes FROM {_CHANGES[by_key]} WHERE push = ?", (push,)
    ):
        return Changes(msgspec.json.decode(columns), user_column, parquet)
    return None


async def changes_since(db: Connection, table: int, at: str) -> list[Changes]:
    """Those of the last few pushes that changed the table, or may have, and ended after `at`."""
    condition = (
        "pushed_table = ? AND applied <> 'no' AND json_extract(record, '$.finished_at') >= ?"
    )
    found = [await changes_of(db, r.id) for r in await _select(db, condition, table, at, limit=5)]
    return [each for each in found if each]


async def _latest(db: Connection, condition: str, *values: object) -> PushRecord | None:
    return next(iter(await _select(db, condition, *values, limit=1)), None)


async def _select(
    db: Connection, condition: str, *values: object, offset: int = 0, limit: int = -1
) -> list[PushRecord]:
    rows = await db.execute_fetchall(
        f"SELECT id, record FROM pushes WHERE {condition} "
        f"ORDER BY id DESC LIMIT {limit:d} OFFSET {offset:d}",
        values,
    )
    return [_decode(number, text) for number, text in rows]


def _decode(number: int, text: str) -> PushRecord:
    """A record that cannot be read whole, as one of a newer release, keeps the fields that can."""
    with suppress(msgspec.ValidationError):
        return writes.decode(number, text, PushRecord)
    fields = dict(_WITHOUT_FIELDS)
    for name, value in msgspec.json.decode(text).items():
        with suppress(msgspec.ValidationError):
            msgspec.convert(_WITHOUT_FIELDS | {name: value}, PushRecord)
            fields[name] = value
    return msgspec.convert(fields | {"id": number}, PushRecord)
