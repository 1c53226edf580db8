"""The table of holds."""

from console.client.holds import ListHolds
from console.client.tables.spec import ColumnSpec, Named, TableOption, TableSpec

HOLDS = TableSpec(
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
    options=[TableOption("f", "include_released", "Show or hide the released", "released too")],
    names=lambda hold: Named(person=hold.user, target=hold.target),
    empty="Nobody is on hold. Type :revoke to revoke a user.",
)
