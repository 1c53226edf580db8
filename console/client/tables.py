"""Tables that are described once, and so have a command, a screen, JSON and CSV that agree."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, Literal, NamedTuple, TypeVar, get_args

from console.client.events import Topic
from console.client.holds import ListHolds
from console.client.protocol import Call, Record
from console.client.pulls import ListPulls, Pull
from console.units import format_bytes, format_duration

Item = TypeVar("Item")


class TablePage(Record, Generic[Item], frozen=True, kw_only=True):
    """The reply of a table that is too long for one list, or that has notes."""

    rows: list[Item]
    total: int
    # Such as how old the answer is, or why it is unknown.
    notes: list[str] = []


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


class TableSpec(NamedTuple):
    title: str
    # It replies with a list of rows or a `TablePage`. If it has `offset` and `limit` it is read
    # in pages, and gets the screen's filter and sort in `text`, `sort` and `descending`.
    call: type[Call[Any]]
    columns: Sequence[ColumnSpec]
    id_field: str
    topics: Sequence[Topic]
    empty: str
    # The key that opens the screen from anywhere. Without one, `app.open(name, **fields)` does.
    key: str = ""
    # The command's section of `tabops --help`. Without one there is no command.
    section: str = ""
    help: str = ""
    # Fields of the call: as arguments, with their names in the usage; as flags, with their help.
    arguments: Mapping[str, str] = {}
    flags: Mapping[str, str] = {}

    @property
    def is_paged(self) -> bool:
        return "offset" in self.call.__struct_fields__

    @property
    def row_type(self) -> Any:
        return get_args(self.call.reply_type())[0]

    @property
    def fields(self) -> list[str]:
        """What JSON and CSV hold. `key` is the store's own number, of no use outside it."""
        return [name for name in self.row_type.__struct_fields__ if name != "key"]


def as_page(reply: list[Item] | TablePage[Item]) -> TablePage[Item]:
    return TablePage(rows=reply, total=len(reply)) if isinstance(reply, list) else reply


def _pull_kind(pull: Pull) -> str:
    return f"{pull.kind} (Repository)" if pull.source == "repository" else pull.kind


_COUNTS = ("seen", "new", "changed", "deleted", "failed", "requests")

TABLES = {
    "history": TableSpec(
        "Pulls",
        ListPulls,
        [
            ColumnSpec("Started", "started_at", 16, kind="time"),
            ColumnSpec("Env", "environment"),
            ColumnSpec("Kind", _pull_kind),
            ColumnSpec("Trigger", "trigger", drop=1),
            ColumnSpec("By", "by", drop=2),
            ColumnSpec("State", "state", kind="state"),
            ColumnSpec("Took", lambda pull: format_duration(pull.duration), 6),
            *(ColumnSpec(name.title(), name, 8, drop=3, kind="count") for name in _COUNTS),
            ColumnSpec("Bytes", lambda pull: format_bytes(pull.bytes), drop=4),
            ColumnSpec("Note", "note", grow=1, drop=5),
        ],
        id_field="id",
        topics=["pulls"],
        empty="Nothing has been pulled yet. Start with `tabops env add`.",
        section="Know the estate",
        help="List the pulls and their metrics, newest first.\n\n"
        "\b\nExample:\n  tabops history prod --limit 10",
        arguments={"environment": "[ENV]"},
        flags={"limit": "Only the latest N."},
    ),
    "holds": TableSpec(
        "Holds",
        ListHolds,
        [
            ColumnSpec("User", "user", 16, grow=2, most=48, sort=True),
            ColumnSpec("Target", lambda hold: hold.target or "every target", grow=1, most=28),
            ColumnSpec("State", lambda h: "released" if h.released_at else "held", 8, kind="state"),
            ColumnSpec("Placed", "placed_at", 16, sort=True, kind="time"),
            ColumnSpec("By", "placed_by", 10, grow=1, most=20, drop=1),
            ColumnSpec("Reason", "reason", 24, grow=3, drop=2),
        ],
        id_field="id",
        topics=["pushes", "targets"],
        empty="Nobody is on hold. Press Esc, then r, to revoke a user.",
    ),
}
