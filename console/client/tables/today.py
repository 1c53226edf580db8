"""The table of what needs a person."""

from console.client.tables.spec import ColumnSpec, Named, TableOption, TableSpec
from console.client.today import ALL_WELL, ListToday

TODAY = TableSpec(
    "Today",
    ListToday,
    [
        ColumnSpec("Severity", "severity", 8, kind="state"),
        ColumnSpec("What", "what", 8, most=10),
        ColumnSpec("Name", "name", 18, grow=1, most=36),
        ColumnSpec("Env", "environment", 10, drop=2),
        ColumnSpec("Problem", "text", 36, grow=4),
    ],
    id_field="id",
    topics=["today"],
    empty=ALL_WELL,
    options=[
        TableOption(
            "f", "hidden", "The acknowledged and snoozed items, or the open ones", "hidden"
        ),
        TableOption("", "since", "Only what is new or worse", "since", "As in 12h or yesterday"),
    ],
    names=lambda item: Named(asset=item.asset, target=item.target),
)
