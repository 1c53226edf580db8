"""The tables of broken assets, of connections and of an asset's revisions."""

from console.client.history import (
    AssetConnection,
    KeptRevision,
    ListBroken,
    ListConnections,
    ListKeptRevisions,
)
from console.client.tables.spec import ColumnSpec, Named, TableOption, TableSpec
from console.units import format_bytes

_SECTION = "Know the estate"
_NAME = ColumnSpec("Name", "name", 16, grow=2, most=48)
_KIND = ColumnSpec("Kind", "kind", 10, drop=2)
_PROJECT = ColumnSpec("Project", "project", 12, grow=1, most=32, drop=3)
_ENVIRONMENT = ColumnSpec("Env", "environment", 10, drop=5)
_PASSWORDS = {True: "embedded", False: "none", None: "unknown"}


def _address(row: AssetConnection) -> str | None:
    return row.problem or (f"{row.server}:{row.port}" if row.server and row.port else row.server)


def _state(row: KeptRevision) -> str:
    return "current" if row.current else "deleted" if row.deleted else "kept"


BROKEN = TableSpec(
    "Broken assets",
    ListBroken,
    [
        _NAME,
        _KIND,
        ColumnSpec("Cause", "cause", 44, grow=5),
        ColumnSpec("Owner", "owner", 12, grow=1, most=24, drop=1),
        _PROJECT,
        _ENVIRONMENT,
    ],
    id_field="key",
    topics=["assets", "changes"],
    empty="No asset was seen to miss its published data source, or a field of it.",
    section=_SECTION,
    help="List assets whose published source is gone or lacks a field.\n\n"
    "\b\nExample:\n  tabops broken prod --csv",
    arguments={"environment": "[ENV]"},
    flags={"text": "Only those with these words in their name, project, owner or cause."},
)

CONNECTIONS = TableSpec(
    "Database connections",
    ListConnections,
    [
        _NAME,
        _KIND,
        ColumnSpec("Type", "type", 9, drop=1),
        ColumnSpec("Server", _address, 26, grow=3, most=70),
        ColumnSpec("User", "user", 14, grow=1, most=28),
        ColumnSpec("Password", lambda row: _PASSWORDS[row.embedded], 8),
        _PROJECT,
        ColumnSpec("Read", "read_at", 16, drop=4, kind="time"),
        _ENVIRONMENT,
    ],
    id_field="row_id",
    topics=["connections"],
    empty="No connection fits.",
    section=_SECTION,
    help="List each asset's connections, as the server has them.\n\n"
    "An asset that was not read is listed as unknown, whatever the host.\n\n"
    "\b\nExample:\n  tabops connections --host db1.example.com --csv",
    flags={
        "host": "Only those to this host, by its whole name.",
        "stored": "Answer from the last reading, without asking the server.",
        "environment": "",
    },
    options=[TableOption("f", "host", "Only those to one server", "host", "Its whole name")],
    names=lambda row: Named(host=row.server),
)

# Its command has a module of its own, as it also compares two revisions.
REVISIONS = TableSpec(
    "Revisions",
    ListKeptRevisions,
    [
        ColumnSpec("Number", "number", 6),
        ColumnSpec("Published", "published_at", 16, kind="time"),
        ColumnSpec("By", "publisher", 16, grow=1, most=40),
        ColumnSpec("Size", lambda row: row.size and format_bytes(row.size), 9),
        ColumnSpec("State", _state, 8, grow=1),
    ],
    id_field="number",
    names=lambda row: Named(person=row.publisher),
    topics=[],
    empty="The server lists no revision.",
)
