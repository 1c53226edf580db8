"""Rows as CSV that is safe to open in a spreadsheet, or as JSON."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from typing import TextIO

import msgspec

from console.text import plain_block

_FORMULA_STARTS = ("=", "+", "-", "@")


def csv_cell(value: object) -> str:
    """One cell. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return str(value)
    if isinstance(value, list | tuple) and all(isinstance(item, str) for item in value):
        value = "; ".join(value)
    text = plain_block(value if isinstance(value, str) else msgspec.json.encode(value).decode())
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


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
