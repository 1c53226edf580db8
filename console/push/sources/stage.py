"""What every kind of source turns into: batches of rows that Hyper can read by itself."""

import csv
import hashlib
from abc import ABC, abstractmethod
from collections.abc import Collection, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, Protocol

from tableauhyperapi import escape_string_literal

from console.push.sources.columns import TEXT, HyperColumn
from console.scratch import scratch_file

# A batch's size bounds the disk space that a load needs, and the wait between progress reports.
BATCH_CHARACTERS = 32_000_000

# The csv module refuses values over 128 kB unless its process-wide limit is raised.
csv.field_size_limit(16_000_000)


class Stage(Protocol):
    """Rows in SQL's reach. The source's columns are named c0, c1 and so on."""

    @property
    def relation(self) -> str:
        """What to put after FROM."""

    def type_at(self, position: int) -> str: ...

    def measure(self, positions: Collection[int]) -> tuple[int, int]:
        """How many rows it has, and about how many characters in these columns."""

    def find(self, position: int, values: Collection[str | None]) -> tuple[str, str | None]:
        """The first row that has one of `values`, in the user's words, and which one it has."""


Stages = Generator[Stage, None, None]


class OpenSource(ABC):
    """An open source whose header has been read."""

    # A column without a name has "" here, and an empty file has no columns.
    names: Sequence[str] = ()
    # Whether `1.234` is surely a decimal. It is not in sources that may use a decimal comma.
    trusts_point = True

    def __init__(self, label: str) -> None:
        self.label = label
        self.notes: list[str] = []
        # A query has no file to hash, so its rows are hashed instead.
        self.digest = hashlib.sha256()

    def own_type(self, position: int) -> str:
        """The type to give a column when nothing else says."""
        return TEXT

    def skip_unnamed(self) -> None:  # noqa: B027
        """Pass over columns that have values and no name, instead of refusing them."""

    @abstractmethod
    def stages(self, targets: Mapping[int, HyperColumn]) -> Stages:
        """The rows. `targets` says which column each position goes into; others may be left out."""


class Spool:
    """A batch in a temporary file, as CSV that Hyper and Python cannot read differently."""

    def __init__(self, file: IO[str], width: int, separator: str) -> None:
        self._file = file
        self._width = width
        self._separator = separator
        self._size = 0
        # The source's row numbers, which skip its titles and blank rows.
        self._runs: list[range] = []

    @property
    def is_full(self) -> bool:
        return self._size >= BATCH_CHARACTERS

    def add_lines(self, first_row: int, count: int, lines: str) -> None:
        """Add rows that already have the spool's form."""
        self._size += self._file.write(lines)
        if self._runs and self._runs[-1].stop == first_row:
            self._runs[-1] = range(self._runs[-1].start, first_row + count)
        else:
            self._runs.append(range(first_row, first_row + count))

    def add_row(self, row: int, cells: Iterable[str | None]) -> None:
        self.add_lines(row, 1, self._separator.join(map(quoted, cells)) + "\n")

    def drain(self) -> Iterator[Stage]:
        """Offer the rows so far as a stage, then start again empty."""
        if self._runs:
            yield self
        self._file.seek(0)
        self._file.truncate()
        self._size, self._runs = 0, []

    @property
    def relation(self) -> str:
        # Hyper is about to read the file.
        self._file.flush()
        columns = ", ".join(f"c{position} text" for position in range(self._width))
        return (
            f"external({escape_string_literal(self._file.name)}, columns => descriptor({columns}), "
            f"format => 'csv', delimiter => {escape_string_literal(self._separator)})"
        )

    def type_at(self, position: int) -> str:
        return TEXT

    def measure(self, positions: Collection[int]) -> tuple[int, int]:
        return sum(map(len, self._runs)), self._size

    def find(self, position: int, values: Collection[str | None]) -> tuple[str, str | None]:
        # Hyper scans in parallel, so it cannot number the rows.
        with Path(self._file.name).open(encoding="utf-8", newline="") as file:
            records = csv.reader(file, delimiter=self._separator)
            for row, cells in zip(chain.from_iterable(self._runs), records, strict=True):
                value = cells[position] if cells else ""
                if value in values:
                    return f"row {row}", value
                if not value and None in values:
                    return f"row {row}", None
        raise LookupError("the value is not in the batch that it came from")


def quoted(cell: str | None) -> str:
    """A spool's cell. Only NULL is left bare, which keeps it apart from empty text."""
    return "" if cell is None else '"' + cell.replace('"', '""') + '"'


@contextmanager
def open_spool(width: int, separator: str = ",") -> Iterator[Spool]:
    with scratch_file() as file:
        yield Spool(file, width, separator)
