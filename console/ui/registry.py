"""The screens that open by name. Each is imported when it is first wanted."""

import importlib
from typing import Any, NamedTuple

from console.client.tables import TABLES


class Entry(NamedTuple):
    # A module of `console.ui.screens`, and the class in it.
    module: str
    class_name: str
    # With `help` the palette offers it, and with `key` that key too. It then needs no arguments.
    key: str = ""
    help: str = ""
    label: str = ""
    arguments: tuple[str, ...] = ()

    def make(self, **arguments: object) -> Any:
        module = importlib.import_module(f"console.ui.screens.{self.module}")
        return getattr(module, self.class_name)(*self.arguments, **arguments)


SCREENS = {
    "properties": Entry("properties", "PropertiesScreen"),
    "push": Entry("push.targets", "PushScreen", "P", "Push entitlements", "push"),
    "impact": Entry("impact", "ImpactScreen", "I", "Impact of a table or column", "impact"),
    "changes": Entry("changes", "ChangesScreen", "D", "Changes across the estate", "changes"),
    "failures": Entry("failures", "FailuresScreen", "X", "Failures by cause", "failures"),
    "metrics": Entry("metrics", "MetricsScreen", "M", "Pull metrics", "metrics"),
    "environments": Entry(
        "connections", "ConnectionsScreen", "C", "Connection manager", "connections"
    ),
    "audit": Entry("audit", "AuditScreen", "A", "Audit trail of pushes", "audit"),
    **{
        name: Entry(
            "table",
            "TableScreen",
            spec.key,
            spec.title if spec.opens_alone else "",
            arguments=(name,),
        )
        for name, spec in TABLES.items()
    },
    "writes": Entry("writes", "WritesScreen", "J", "Every write, and its undo"),
    "refreshes": Entry("refreshes", "RefreshesScreen", "E", "Refreshes, worst first"),
    "refresh-causes": Entry("refreshes", "CausesScreen"),
    "stale": Entry("refreshes", "StaleScreen", help="What nobody opens"),
    "connections": Entry("history", "AssetConnectionsScreen", "", "Database connections"),
    "revisions": Entry("history", "RevisionsScreen"),
    "write": Entry("write", "WriteScreen"),
    "chown": Entry("writes", "ChownForm"),
    "move": Entry("writes", "MoveForm"),
    "repoint": Entry("writes", "RepointForm"),
    "offboard": Entry("writes", "OffboardForm"),
}
