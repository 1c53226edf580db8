"""Describes a table once, so that its command, screen, JSON and CSV agree."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeVar, get_args

from msgspec.structs import fields

from console.client.events import Topic
from console.client.protocol import Call
from console.client.table_page import TablePage

Item = TypeVar("Item")


class ColumnSpec(NamedTuple):
    title: str
    # A field of the row, or a function of it.
    cell: str | Callable[[Any], Any]
    # On the screen, as in `TableColumn`.
    width: int = 12
    grow: int = 0
    most: int = 1000
    drop: int = 0
    sort: bool = False
    kind: Literal["text", "count", "time", "state"] = "text"

    def value(self, row: object) -> Any:
        return getattr(row, self.cell) if isinstance(self.cell, str) else self.cell(row)

    def text(self, row: object) -> object:
        value = self.value(row)
        return f"{value:,}" if self.kind == "count" and value is not None else value


class Named(NamedTuple):
    """What a row names. The console goes to each by one key, the same on every screen."""

    # An asset's id, and the store's key for it where the row has that too.
    asset: str | None = None
    key: int | None = None
    # A user's name or id.
    person: str | None = None
    # A table or a column, as it would be typed into Impact.
    table: str | None = None
    host: str | None = None
    target: str | None = None
    # The environment and the date that the row is about, which the next screen keeps.
    environment: str | None = None
    at: str | None = None


class TableOption(NamedTuple):
    """Sets a field of the call from the screen, as a flag of the command does."""

    # `f` for the one option that narrows the table most usefully. The others are in the palette.
    key: str
    field: str
    help: str
    label: str
    # Shown when the value is asked for. A field that is true or false has none.
    hint: str = ""


class TableSpec(NamedTuple):
    title: str
    # It replies with a list of rows or a `TablePage`. If it has `offset` and `limit` it is read
    # in pages, and gets the screen's filter and sort in `text`, `sort` and `descending`.
    call: type[Call[Any]]
    columns: Sequence[ColumnSpec]
    id_field: str
    topics: Sequence[Topic]
    empty: str
    # The command's section of `tabops --help`. Without one there is no command.
    section: str = ""
    help: str = ""
    # Fields of the call: as arguments, with their names in the usage; as flags, with their help.
    arguments: Mapping[str, str] = {}
    flags: Mapping[str, str] = {}
    options: Sequence[TableOption] = ()
    # The titles of the columns that the details show first, as the table has least room for them.
    details: Sequence[str] = ()
    names: Callable[[Any], Named] | None = None

    @property
    def is_paged(self) -> bool:
        return "offset" in self.call.__struct_fields__

    @property
    def opens_alone(self) -> bool:
        """Whether the screen can open from the palette, with no row to start from."""
        return bool(self.section) and not any(field.required for field in fields(self.call))

    @property
    def row_type(self) -> Any:
        return get_args(self.call.reply_type())[0]

    @property
    def fields(self) -> list[str]:
        """What JSON and CSV hold. `key` is the store's own number, of no use outside it."""
        return [name for name in self.row_type.__struct_fields__ if name != "key"]


def as_page(reply: list[Item] | TablePage[Item]) -> TablePage[Item]:
    return TablePage(rows=reply, total=len(reply)) if isinstance(reply, list) else reply
