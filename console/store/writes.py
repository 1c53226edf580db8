"""The audit trail of all writes, and the state of those whose outcome is still open."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from console.client.audit import WriteRecord
from console.store.database import Connection

R = TypeVar("R", bound=WriteRecord)


async def save(db: Connection, record: R) -> R:
    """A record that has no number yet is given one."""
    ((number,),) = await db.execute_fetchall(
        "INSERT INTO writes (id, record) VALUES (?, ?) "
        "ON CONFLICT DO UPDATE SET record = excluded.record RETURNING id",
        (record.id or None, msgspec.json.encode(record).decode()),
    )
    return replace(record, id=number)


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
        "'$.exit_code', 1, '$.message', ?, '$.finished_at', ?) WHERE id = ?",
        (message, at, write),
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
