"""Every table that has a `TableSpec`, by the name of its command and its screen."""

import importlib
from collections import UserDict
from typing import Any

from console.client.tables.spec import TableSpec


class _Tables(UserDict[str, Any]):
    """Imports a spec when it is asked for, as a command has no time to import the others."""

    def __getitem__(self, name: str) -> TableSpec:
        spec: TableSpec | str = self.data[name]
        if isinstance(spec, TableSpec):
            return spec
        module, constant = spec.split(".")
        found: TableSpec = getattr(importlib.import_module(f"{__name__}.{module}"), constant)
        return found


TABLES = _Tables(
    {
        "today": "today.TODAY",
        "history": "pulls.HISTORY",
        "refreshes": "refreshes.REFRESHES",
        "refresh-causes": "refreshes.CAUSES",
        "stale": "refreshes.STALE",
        "set-aside": "set_aside.SET_ASIDE",
        "broken": "history.BROKEN",
        "connections": "history.CONNECTIONS",
        "revisions": "history.REVISIONS",
        "holds": "holds.HOLDS",
        "who": "access.WHO",
        "access": "access.ACCESS",
        "users": "access.USERS",
        "writes": "writes.WRITES",
    }
)
