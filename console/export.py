"""Rows as CSV that is safe to open in a spreadsheet, or as JSON."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from typing import TextIO

import msgspec

from console.text import plain_block

_FORMULA_STARTS = ("=", "+", "-", "@")


def csv_cell(value: object) -> str:
    """One cell. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    text = plain_block(_in_words(value))
    is_formula = not isinstance(value, int | float) and text.lstrip().startswith(_FORMULA_STARTS)
    return f"'{text}" if is_formula else text


def _in_words(value: object, between: str = "; ") -> str:
    """A list as `a; b`, and a record as `key=a; list=b, c; inner=(key=d)`."""
    match value:
        case str():
            return value
        case None:
            return ""
        case bool():
            return str(value).lower()
        case int() | float():
            return str(value)
        case list() | tuple():
            return between.join(map(_as_part, value))
        case dict():
            filled = ((k, v) for k, v in value.items() if v not in (None, "", [], (), {}))
            return between.join(f"{key}={_as_part(inner)}" for key, inner in filled)
    return _in_words(msgspec.to_builtins(value), between)


def _as_part(value: object) -> str:
    text = _in_words(value, ", ")
    return f"({text})" if isinstance(value, dict | msgspec.Struct) else text


def write_csv(out: TextIO, rows: Iterable[object], columns: Sequence[str]) -> None:
    """Write `columns` of each row, a record or a mapping, under a header."""
    records: Iterable[Mapping[str, object]] = map(msgspec.to_builtins, rows)
    write_cells(out, columns, (map(record.get, columns) for record in records))


def write_cells(out: TextIO, header: Sequence[str], lines: Iterable[Iterable[object]]) -> None:
    """By position, for tables in which two columns may share a name."""
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(map(csv_cell, header))
    writer.writerows(map(csv_cell, line) for line in lines)


def to_json(value: object) -> str:
    """Indented JSON in pure ASCII, so that no name can carry a control code to a terminal."""
    import json

    return json.dumps(msgspec.to_builtins(value), indent=2)
