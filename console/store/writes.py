"""The audit trail of all writes, and the state of those whose outcome is still open."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from console.client.audit import WriteRecord
from console.store.database import Connection

R = TypeVar("R", bound=WriteRecord)

# What a write has in common with the records that are `part_of` it.
_SHARED_FIELDS = (
    *("finished_at", "state", "applied", "exit_code", "message"),
    *("datasource_id", "request_id", "job_id"),
)
_PARTS = "id > ?1 AND json_extract(record, '$.part_of') = ?1"


async def save(db: Connection, record: R) -> R:
    """A record that has no number yet is given one."""
    ((number,),) = await db.execute_fetchall(
        "INSERT INTO writes (id, record) VALUES (?, ?) "
        "ON CONFLICT DO UPDATE SET record = excluded.record RETURNING id",
        (record.id or None, msgspec.json.encode(record).decode()),
    )
    if record.id:
        shared = {name: getattr(record, name, None) for name in _SHARED_FIELDS}
        await db.execute(
            f"UPDATE writes SET record = json_patch(record, ?2) WHERE {_PARTS}",
            (number, msgspec.json.encode(shared).decode()),
        )
    return replace(record, id=number)


async def has_parts(db: Connection, write: int) -> bool:
    return bool(await db.execute_fetchall(f"SELECT 1 FROM writes WHERE {_PARTS}", (write,)))


async def keep_open(db: Connection, write: int, state: object, state_format: int) -> None:
    await db.execute(
        "INSERT OR REPLACE INTO open_writes (write, state, format) VALUES (?, ?, ?)",
        (write, msgspec.json.encode(state).decode(), state_format),
    )


async def close(db: Connection, write: int) -> None:
    await db.execute("DELETE FROM open_writes WHERE write = ?", (write,))


async def close_as_unknown(db: Connection, write: int, message: str, at: str) -> None:
    """For a record that cannot be decoded, as one of a newer release. Its other fields stay."""
    await db.execute(
        "UPDATE writes SET record = json_set(record, '$.state', 'failed', '$.applied', 'unknown', "
        f"'$.exit_code', 1, '$.message', ?2, '$.finished_at', ?3) WHERE id = ?1 OR {_PARTS}",
        (write, message, at),
    )
    await close(db, write)


async def open_rows(db: Connection) -> Iterable[Sequence[Any]]:
    """Each one's number, kind and format, then its record and its state as JSON."""
    return await db.execute_fetchall(
        "SELECT id, kind, format, record, open_writes.state "
        "FROM open_writes JOIN writes ON id = write ORDER BY id"
    )


def decode(number: int, text: str, record_type: type[R]) -> R:
    return replace(msgspec.json.decode(text, type=record_type), id=number)
