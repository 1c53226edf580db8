"""The table of assets that are set aside."""

from console.client.set_aside import ListSetAside
from console.client.tables.spec import ColumnSpec, Named, TableOption, TableSpec

SET_ASIDE = TableSpec(
    "Set aside",
    ListSetAside,
    [
        ColumnSpec("Name", "name", 16, grow=2, most=48, sort=True),
        ColumnSpec("Env", "environment", 10, drop=2, sort=True),
        ColumnSpec("State", "state", 10, grow=1, most=14, kind="state"),
        ColumnSpec("When", "at", 16, sort=True, kind="time"),
        ColumnSpec("By", "by", 8, grow=1, most=20, drop=1),
        ColumnSpec("Reason", "reason", 16, grow=3),
    ],
    id_field="number",
    topics=["assets"],
    options=[TableOption("f", "all", "Show or hide those that count again", "earlier too")],
    details=["Reason"],
    names=lambda row: Named(asset=row.id, key=row.key, environment=row.environment),
    empty="Nothing is set aside.",
)
