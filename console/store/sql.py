"""Small helpers for queries."""

import sqlite3
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from console.store.database import Connection

# Follows `IN`, and takes one `array` however many values it holds.
EACH = "(SELECT value FROM json_each(?))"


def array(values: Iterable[object]) -> str:
    return msgspec.json.encode(list(values)).decode()


async def rows(db: Connection, sql: str, *values: object) -> Sequence[Any]:
    return list(await db.execute_fetchall(sql, values))


async def column(db: Connection, sql: str, *values: object) -> list[Any]:
    """The values of a query that selects one column, named `value`.

    They come as one JSON text: row by row, a long result would keep taking the interpreter's lock.
    """
    ((text,),) = await rows(db, f"SELECT json_group_array(value) FROM ({sql})", *values)
    return msgspec.json.decode(text, type=list[Any])


def is_fault_of_the_store(error: Exception) -> bool:
    """Whether the disk or the file failed, rather than one statement with its values."""
    return type(error) in (sqlite3.OperationalError, sqlite3.DatabaseError)
