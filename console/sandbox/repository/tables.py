"""Declares a table of the Repository on the function that writes its rows."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from types import UnionType
from typing import Any

from console.sandbox.estate import Estate
from console.sandbox.faults import Faults

Row = tuple[object, ...]
Rows = Iterable[Row]

TABLES: list["Table"] = []
# With a fraction of a second, which REST cuts off.
_START = datetime(1970, 1, 1, microsecond=250_000)


def moment(seconds: int | None) -> datetime | None:
    return None if seconds is None else _START + timedelta(seconds=seconds)


@dataclass
class Server:
    """What rows are written from. A table of fixed rows is a table of this."""

    estate: Estate
    faults: Faults
    _numbers: dict[Hashable, int] = field(default_factory=dict)

    def number(self, *key: Hashable) -> int:
        """A steady id for something that has no number of its own, such as a view."""
        return self._numbers.setdefault(key, len(self._numbers) + 1)


Writer = Callable[[Server, Any], Rows]


@dataclass
class Table:
    name: str
    # Its rows come from the items of this type, and are replaced when their item changes.
    of: type | UnionType
    columns: str
    rows: Writer = field(init=False)

    def __call__(self, rows: Writer) -> Writer:
        self.rows = rows
        TABLES.append(self)
        return rows
