"""Where rows come from, what a load reports, and how it fails."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from console.config.secrets import Secret
from console.errors import InputError, TabopsError

# Told the number of rows read so far, from the loading thread. It may raise to stop the load.
Progress = Callable[[int], None]


class ReadOptions(Struct, frozen=True, kw_only=True):
    """What a file cannot always say for itself."""

    sheet: str | None = None
    # `TABLE` or `SCHEMA.TABLE`, for a .hyper file that holds several.
    table: str | None = None
    encoding: str | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    decimal_mark: Literal[".", ","] | None = None
    # The table's name for each header of the source that is named otherwise.
    column_map: dict[str, str] = {}
    # The rows are those of a push, so its limits hold.
    is_pushed: bool = False


class FileSource(Struct, frozen=True):
    """A regular file on this machine. Its content decides its format; `name` is for messages."""

    path: Path
    name: str
    options: ReadOptions = ReadOptions()


class QuerySource(Struct, frozen=True):
    """One SELECT, run through a SQLAlchemy URL."""

    url: Secret
    query: str
    name: str = "the query"
    options: ReadOptions = ReadOptions()


Source = FileSource | QuerySource


class Loaded(Struct, frozen=True):
    rows: int
    # Of a file's bytes, or of a query's rows in the order they came.
    sha256: str
    # What was skipped or tidied, as sentences for the user.
    notes: tuple[str, ...] = ()


class StillWrittenError(TabopsError):
    def __init__(self, source: str) -> None:
        super().__init__(f"{source} is still being written. Try again once it is complete.")


class SchemaMismatchError(InputError):
    """The source's columns are not the table's."""

    def __init__(self, message: str, missing: Sequence[str], extra: Sequence[str]) -> None:
        super().__init__(message)
        self.missing = tuple(missing)
        self.extra = tuple(extra)
