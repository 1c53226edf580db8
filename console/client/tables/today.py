"""The table of what needs a person."""

from console.client.tables.spec import ColumnSpec, TableSpec
from console.client.today import ALL_WELL, ListToday

TODAY = TableSpec(
    "Today",
    ListToday,
    [
        ColumnSpec("Severity", "severity", 8, kind="state"),
        ColumnSpec("What", "what", 10),
        ColumnSpec("Name", "name", 18, grow=1, most=36),
        ColumnSpec("Env", "environment", 10, drop=2),
        ColumnSpec("Since", "since", 16, drop=1, kind="time"),
        ColumnSpec("Problem", "text", 36, grow=4),
    ],
    id_field="id",
    topics=["today"],
    empty=ALL_WELL,
)
