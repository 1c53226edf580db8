"""The table of all writes."""

from console.client.tables.spec import ColumnSpec, Named, TableSpec
from console.client.writes import ListWrites

WRITES = TableSpec(
    "Writes",
    ListWrites,
    [
        ColumnSpec("Number", "number", 6),
        ColumnSpec("Started", "started_at", 16, drop=1, kind="time"),
        ColumnSpec("Kind", "kind", 8),
        ColumnSpec("State", "state", 10, kind="state"),
        ColumnSpec("Env", "environment", 10, drop=3),
        ColumnSpec("By", "by", 10, drop=2),
        ColumnSpec("What", lambda row: row.title or row.target, 20, grow=1),
    ],
    id_field="number",
    names=lambda row: Named(target=row.target),
    topics=["pushes"],
    empty="tabops has changed nothing on any server yet.",
    section="Change content and people",
    help="List every write, pushes too, newest first.\n\n"
    "`tabops steps NUMBER` shows one in full.\n\n"
    "\b\nExample:\n  tabops writes --text offboard",
    flags={"text": "Only those that hold each of these words."},
)
