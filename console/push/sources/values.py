"""Python values from a sheet or a database: their Hyper types, and their text in a spool."""

import json
from collections.abc import Iterable
from datetime import MAXYEAR, MINYEAR, UTC, date, datetime, time, timedelta
from decimal import Decimal

from console.push.sources.columns import BIGINT, DOUBLE, MAX_DIGITS, TEXT, HyperColumn
from console.push.sources.numbers import NUMBER_KINDS, exact_number

# Where a source does not say how many decimals it has, later rows get this much room.
_USUAL_SCALE = 4
_WIDEST_SCALE = 9
_TYPES = {
    bool: "BOOLEAN",
    int: BIGINT,
    float: DOUBLE,
    Decimal: "NUMERIC",
    date: "DATE",
    datetime: "TIMESTAMP",
    time: "TIME",
    timedelta: "INTERVAL",
    bytes: "BYTEA",
}
_WIDER = {
    frozenset((BIGINT, DOUBLE)): DOUBLE,
    frozenset((BIGINT, "NUMERIC")): "NUMERIC",
    frozenset(("DATE", "TIMESTAMP")): "TIMESTAMP",
}


def storable_numeric(precision: int, scale: int) -> str:
    """The nearest NUMERIC that Hyper's format 2 stores. A value beyond it stops the load."""
    if precision <= MAX_DIGITS and 0 <= scale <= precision:
        return f"NUMERIC({precision},{scale})"
    return f"NUMERIC({MAX_DIGITS},{min(max(scale, 0), _WIDEST_SCALE)})"


def type_of(values: Iterable[object]) -> str:
    """The type that holds all these typed values. Text is never taken for anything else."""
    types, scale = set(), _USUAL_SCALE
    for value in values:
        if isinstance(value, datetime) and value.tzinfo:
            types.add("TIMESTAMPTZ")
        elif value is not None:
            types.add(_TYPES.get(type(value), TEXT))
        if isinstance(value, Decimal) and isinstance(power := value.normalize().as_tuple()[2], int):
            scale = max(scale, -power)
    found = types.pop() if len(types) == 1 else _WIDER.get(frozenset(types), TEXT)
    if found != "NUMERIC":
        return found
    # More decimals than this come from a division, so the value was never exact.
    return DOUBLE if scale > _WIDEST_SCALE else storable_numeric(MAX_DIGITS, scale)


def spelled(value: object, column: HyperColumn) -> str | None:
    """A typed value as text that loses nothing of it."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(int(value)) if column.kind in NUMBER_KINDS else str(value).lower()
    if isinstance(value, float | Decimal):
        digits = repr(value).removesuffix(".0") if isinstance(value, float) else f"{value:f}"
        return exact_number(digits) if "." in digits and column.kind in NUMBER_KINDS else digits
    # A date in year 1 or 9999, as used for "no end", can overflow when it is moved to UTC.
    if isinstance(value, datetime) and value.tzinfo and MINYEAR < value.year < MAXYEAR:
        return str(value.astimezone(UTC))
    if isinstance(value, timedelta):
        return f"{value.days} days {value.seconds}.{value.microseconds:06} seconds"
    if isinstance(value, bytes | bytearray | memoryview):
        return "\\x" + value.hex()
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)
