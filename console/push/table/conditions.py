"""Conditions of an update, each written both for Tableau and as SQL, so that the two agree."""

import calendar
import math
import re
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime, timedelta
from typing import Any

from msgspec import Struct
from tableauhyperapi import escape_name

from console.config.target import parse_window
from console.errors import InputError
from console.push.sources import HyperColumn, parse_type
from console.push.sources.columns import FLOAT_KINDS, SINGLE
from console.push.sources.numbers import as_single
from console.push.table.rows import literal

_SQL = {
    "eq": "=",
    "neq": "<>",
    "lt": "<",
    "lte": "<=",
    "gt": ">",
    "gte": ">=",
    "is": "IS NOT DISTINCT FROM",
}
_OPERATORS = {sign: name for name, sign in _SQL.items()} | {"!=": "neq", "==": "eq", "has": "has"}
_WHERE = re.compile(
    r"""\s*(?P<column>"[^"]+"|\[[^\]]+\]|.+?)
    (?: \s+(?P<null>is\s+null) | \s*(?P<sign><=|>=|<>|!=|==|=|<|>|(?<=\s)has(?=\s))\s*
        (?P<value>.+?) )\s*""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_INTEGERS = ("BIGINT", "INTEGER", "SMALLINT")
_MOMENTS = ("DATE", "TIMESTAMP", "TIMESTAMPTZ")


class Condition(Struct, frozen=True):
    """In `sql`, the target's row is `t` and the source's is `s`."""

    json: dict[str, Any]
    sql: str


def column_named(columns: Sequence[HyperColumn], name: str) -> HyperColumn:
    matches = [column for column in columns if column.name == name] or [
        column for column in columns if column.name.strip().casefold() == name.strip().casefold()
    ]
    if len(matches) != 1:
        known = ", ".join(column.name for column in columns)
        raise InputError(f"The table has no column {name!r}. Choose from: {known}.")
    return matches[0]


def combine(operator: str, conditions: Iterable[Condition]) -> Condition:
    parts = list(conditions)
    if len(parts) == 1:
        return parts[0]
    return Condition(
        {"op": operator, "args": [part.json for part in parts]},
        "(" + f" {operator} ".join(part.sql for part in parts) + ")",
    )


def paired(operator: str, column: HyperColumn) -> Condition:
    """Compares a column of the target with the same column of the source."""
    name = escape_name(column.name)
    return Condition(
        {"op": operator, "source-col": column.name, "target-col": column.name},
        f"t.{name} {_SQL[operator]} s.{name}",
    )


def matching(key: Sequence[HyperColumn]) -> Condition:
    # Under `eq` a NULL key matches nothing: its row could never be deleted or replaced.
    return combine("and", (paired("is", column) for column in key))


def constant(operator: str, column: HyperColumn, text: str | None) -> Condition:
    """Compares a column of the target with a value as a person typed it."""
    kind, value, sql = _typed(column, text)
    name = f"t.{escape_name(column.name)}"
    return Condition(
        {"op": operator, "target-col": column.name, "const": {"type": kind, "v": value}},
        f"strpos({name}, {sql}) > 0" if operator == "has" else f"{name} {_SQL[operator]} {sql}",
    )


def parse_where(
    text: str, columns: Sequence[HyperColumn]
) -> tuple[Condition, HyperColumn, str | None]:
    """The condition in `region = EMEA`, with its column and its value."""
    if not (match := _WHERE.fullmatch(text)):
        raise InputError(
            f"{text!r} is not a condition. Write COLUMN, then one of = != < <= > >= has, then a "
            "value; or COLUMN is null."
        )
    column = column_named(columns, match["column"].strip('"[]'))
    if match["null"]:
        return constant("is", column, None), column, None
    operator, value = _OPERATORS[match["sign"].lower()], match["value"]
    quote = value[0]
    if quote in "'\"" and re.fullmatch(f"{quote}([^{quote}]|{quote}{quote})*{quote}", value):
        value = value[1:-1].replace(quote * 2, quote)
    elif re.search(r"(?i)\s(and|or)\s.*[=<>]", value):
        raise InputError(
            f"{text!r} holds several conditions. Give each its own --where.", remedy=["where"]
        )
    if operator == "has" and not column.is_text:
        raise InputError(f"`has` looks inside text, and {column.name} is {column.type}. Use =.")
    return constant(operator, column, value), column, value


def window_start(window: str, today: date) -> date:
    months, days = parse_window(window)
    year, month = divmod(today.year * 12 + today.month - 1 - months, 12)
    if year < 200:
        raise InputError(f"The window {window} reaches too far back. Shorten it.")
    day = min(today.day, calendar.monthrange(year, month + 1)[1])
    return date(year, month + 1, day) - timedelta(days=days)


def older_than(column: HyperColumn, start: date) -> Condition:
    if column.kind not in _MOMENTS:
        raise InputError(f"{column.name} is {column.type}, not a date. Name another date column.")
    return constant("lt", column, start.isoformat())


def _typed(column: HyperColumn, text: str | None) -> tuple[str, object, str]:
    """A constant's type and value for Tableau, and its SQL."""
    kind = _constant_type(column)
    if text is None:
        return kind, None, f"CAST(NULL AS {parse_type(column.type)})"
    try:
        if kind == "string":
            return kind, text, literal(text)
        if kind == "integer" and abs(int(text)) < 2**63:
            return kind, int(text), str(int(text))
        if kind == "double" and math.isfinite(float(text)):
            # The constant is always a double, and must equal what a narrower column made of it.
            number = as_single(float(text)) if column.kind == SINGLE else float(text)
            return kind, number, f"CAST('{number!r}' AS DOUBLE PRECISION)"
        if kind == "boolean":
            truth = ("false", "true").index(text.strip().lower()) == 1
            return kind, truth, str(truth)
        if kind == "datetime":
            moment = datetime.fromisoformat(text.strip())
            utc = (moment.astimezone(UTC) if moment.tzinfo else moment).replace(tzinfo=None)
            stamp = utc.isoformat()
            sql = f"TIMESTAMPTZ '{stamp}+00'" if "TZ" in column.kind else f"TIMESTAMP '{stamp}'"
            return kind, f"{stamp}Z", sql
    except ValueError:
        pass
    advice = "Write it like 2026-01-31." if kind == "datetime" else "Check the value."
    raise InputError(f"{text!r} does not fit {column.name}, which is {column.type}. {advice}")


def _constant_type(column: HyperColumn) -> str:
    if column.is_text:
        return "string"
    if column.kind in _INTEGERS:
        return "integer"
    if column.kind in _MOMENTS:
        return "datetime"
    if column.kind in ("NUMERIC", *FLOAT_KINDS):
        return "double"
    if column.kind == "BOOLEAN":
        return "boolean"
    raise InputError(f"Tableau cannot compare {column.name}, a {column.type}. Delete by key.")
