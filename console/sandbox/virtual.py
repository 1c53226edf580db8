"""Virtual connections made from a short description. No vendor source settles their JSON."""

import json
from dataclasses import dataclass, field
from typing import Any

from console.sandbox.content import Content, Link, Packing
from console.sandbox.model import luid


@dataclass(frozen=True, kw_only=True)
class VirtualDesign:
    server: str = "warehouse.example.com"
    database: str = "warehouse"
    schema: str = "sales"
    # The columns of each table.
    tables: dict[str, tuple[str, ...]] = field(
        default_factory=lambda: {
            "orders": ("order_id", "region", "account_manager", "amount", "cost")
        }
    )
    # The condition of each data policy, by its name. A policy filters every table.
    policies: dict[str, str] = field(default_factory=dict)


class VirtualContent(Content):
    size = 2000

    def __init__(self, design: VirtualDesign) -> None:
        self.design = design

    def links(self) -> list[Link]:
        design = self.design
        return [Link("postgres", design.server, design.database, "5432", "tableau_reader", True)]

    def views(self) -> list[str]:
        return []

    def download(self, packing: Packing) -> bytes:
        return self.document()

    def _table(self, name: str) -> dict[str, Any]:
        design = self.design
        physical = {"databaseName": design.database, "schemaName": design.schema}
        properties = {
            "name": name,
            "physicalIdentifier": physical | {"qualifiedName": f"[{design.schema}].[{name}]"},
            "columns": [{"name": column} for column in design.tables[name]],
        }
        return {"luid": luid("table", name), "revisableProperties": properties}

    def document(self, shape: str = "described") -> bytes:
        tables = [self._table(name) for name in self.design.tables]
        filtered = [table["luid"] for table in tables]
        policies = [
            {"luid": luid("policy", name), "name": name, "condition": text, "tables": filtered}
            for name, text in self.design.policies.items()
        ]
        if shape == "unknown":
            return json.dumps({"version": 2, "security": policies, "model": tables}).encode()
        described = {"tables": tables} if shape == "described" else {}
        content = {
            "policyCollection": {"luid": luid("policies"), "policies": policies},
            "revision": {"luid": luid(self.design), "revisableProperties": described},
        }
        return json.dumps(content).encode()
