"""Small helpers for queries."""

import sqlite3
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import msgspec

from console.store.database import Connection

T = TypeVar("T")
R = TypeVar("R", bound=msgspec.Struct)

# Follows `IN`, and takes one `array` however many values it holds.
EACH = "(SELECT value FROM json_each(?))"


def among(parameter: str) -> str:
    """`EACH` for a parameter that has a name."""
    return EACH.replace("?", f":{parameter}")


def folded(text: str) -> str:
    """SQL that case-folds `text`. SQLite's own `lower` is quicker, but knows only ASCII."""
    return f"iif(length({text}) < length(CAST({text} AS BLOB)), casefold({text}), lower({text}))"


def array(values: Iterable[object]) -> str:
    return msgspec.json.encode(list(values)).decode()


async def rows(db: Connection, sql: str, *values: object) -> Sequence[Any]:
    return list(await db.execute_fetchall(sql, values))


async def records(db: Connection, shape: type[R], sql: str, *values: object) -> list[R]:
    """The rows of a query that selects the leading fields of `shape`, in their order."""
    found = await rows(db, sql, *values)
    named = [dict(zip(shape.__struct_fields__, row, strict=False)) for row in found]
    return [msgspec.convert(each, shape, strict=False) for each in named]


async def column(db: Connection, sql: str, *values: object) -> list[Any]:
    """The values of a query that selects one column, named `value`."""
    return await gathered(db, list[Any], "value", f"FROM ({sql})", *values)


async def gathered(db: Connection, shape: type[T], item: str, rest: str, *values: object) -> T:
    """Each `item` of a query, fetched as one JSON text and read as `shape`.

    Row by row, a long result would keep taking the interpreter's lock.
    """
    ((text,),) = await rows(db, f"SELECT json_group_array({item}) {rest}", *values)
    return msgspec.json.decode(text, type=shape)


def is_fault_of_the_store(error: Exception) -> bool:
    """Whether the disk or the file failed, rather than one statement with its values."""
    return type(error) in (sqlite3.OperationalError, sqlite3.DatabaseError)
