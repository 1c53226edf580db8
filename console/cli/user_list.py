"""Reads the file of `revoke --users-from`: one name a line, or a CSV with a column of names."""

import csv
import io
import re
import sys
from contextlib import nullcontext
from pathlib import Path

from console.cli import output
from console.errors import InputError
from console.text import decode

_MOST_BYTES = 5_000_000
_SEPARATORS = "\t;,|"
# The earliest of these that a header has is the column of names.
_HEADERS = ("username", "usernames", "login", "user", "users", "userid", "email", "name")
_MOST_TITLE_LINES = 10
_ADVICE = "Put one user name on each line, or head their column `username`."


def read_users(file: str) -> list[str]:
    label = "stdin" if file == "-" else file
    text = _read_text(file, label)
    try:
        users = _under_header(text, label) or _one_a_line(text, label)
    except csv.Error as error:
        raise InputError(f"{label} cannot be read as a list: {error}. {_ADVICE}") from None
    if not users:
        raise InputError(f"{label} names nobody. {_ADVICE}")
    return users


def _read_text(file: str, label: str) -> str:
    try:
        with nullcontext(sys.stdin.buffer) if file == "-" else Path(file).open("rb") as stream:
            data = stream.read(_MOST_BYTES + 1)
        if len(data) > _MOST_BYTES:
            raise InputError(f"{label} is over 5 MB, too long for a list of users. Split it.")
        return decode(data) if data else ""
    except OSError as error:
        raise InputError(f"Cannot read {label}: {error.strerror}. Check the path.") from None
    except UnicodeError:
        raise InputError(f"{label} is not text. Save it as CSV or plain text.") from None


def _rows(text: str, separator: str) -> list[tuple[int, list[str]]]:
    """The rows that are neither blank nor a comment, each with its line's number."""
    lines = io.StringIO(text, newline=None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    found = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    return [(number, row) for number, row in found if any(row) and not row[0].startswith("#")]


def _under_header(text: str, label: str) -> list[str] | None:
    for separator in sorted(_SEPARATORS, key=text.count, reverse=True):
        rows = _rows(text, separator)
        for position, (_, row) in enumerate(rows[:_MOST_TITLE_LINES]):
            cells = [re.sub(r"[\W_]", "", cell).lower() for cell in row]
            if header := next((each for each in _HEADERS if each in cells), None):
                return _column(rows[position:], cells.index(header), label)
            # Only a title may stand above a header. A single word may be somebody's name.
            if not re.search(r"[\s=]", "".join(row)):
                break
    return None


def _column(rows: list[tuple[int, list[str]]], index: int, label: str) -> list[str]:
    (start, header), *body = rows
    for number, row in body:
        if not any(row[index : index + 1]):
            raise InputError(f"Line {number} of {label} has no {header[index]}. Add it.")
        if any(row[len(header) :]):
            raise InputError(f"Line {number} of {label} has more cells than its header. {_ADVICE}")
    if not body:
        raise InputError(f"{label} has a header and names nobody. {_ADVICE}")
    output.note(f"Taking the names under {header[index]!r}, on line {start} of {label}.")
    return [row[index] for _, row in body]


def _one_a_line(text: str, label: str) -> list[str]:
    users = []
    for number, row in _rows(text, max(_SEPARATORS, key=text.count)):
        name, *more = filter(None, row)
        if more or re.search(f"[\n{_SEPARATORS}]", name):
            raise InputError(f"Line {number} of {label} has several values. {_ADVICE}")
        users.append(name)
    return users
