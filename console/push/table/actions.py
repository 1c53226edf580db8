"""The actions of one atomic batch: as Tableau takes them, and as they would change a table."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct
from tableauhyperapi import Connection, TableName, escape_name

from console.push.sources import HyperColumn, table_columns
from console.push.table import rows
from console.push.table.conditions import Condition

PAYLOAD = "payload.hyper"


class UpdateAction(Struct, frozen=True):
    verb: Literal["replace", "insert", "update", "upsert", "delete"]
    # A temporary table. The payload holds it under the same name.
    source: TableName | None = None
    condition: Condition | None = None


def for_tableau(actions: Sequence[UpdateAction], schema: str, table: str) -> list[dict[str, Any]]:
    batch = []
    for action in actions:
        entry: dict[str, Any] = {"action": action.verb, "target-schema": schema}
        entry["target-table"] = table
        if action.source:
            entry |= {"source-schema": "public", "source-table": action.source.name.unescaped}
        if action.condition:
            entry["condition"] = action.condition.json
        batch.append(entry)
    return batch


def apply(
    connection: Connection, action: UpdateAction, table: TableName, columns: Sequence[HyperColumn]
) -> int:
    """Do to a local table what Tableau will do. Returns the number of rows deleted."""
    condition = action.condition.sql if action.condition else "true"
    source = f"{action.source} AS s"
    if action.verb == "delete":
        if action.source:
            condition = f"EXISTS (SELECT 1 FROM {source} WHERE {condition})"
        return int(connection.execute_command(f"DELETE FROM {table} AS t WHERE {condition}") or 0)
    names = rows.names_of(columns)
    insert = f"INSERT INTO {table} ({names}) SELECT {names} FROM {source}"
    if action.verb in ("update", "upsert"):
        values = ", ".join(f"{escape_name(c.name)} = s.{escape_name(c.name)}" for c in columns)
        connection.execute_command(
            f"UPDATE {table} AS t SET {values} FROM {source} WHERE {condition}"
        )
        insert += f" WHERE NOT EXISTS (SELECT 1 FROM {table} AS t WHERE {condition})"
    if action.verb != "update":
        connection.execute_command(insert)
    return 0


def write_payload(connection: Connection, actions: Sequence[UpdateAction], folder: Path) -> int:
    """Write the file that the batch needs, if it needs one, and return its size."""
    path = folder / PAYLOAD
    path.unlink(missing_ok=True)
    if not (tables := {str(action.source): action.source for action in actions if action.source}):
        return 0
    for table in tables.values():
        write_table(connection, table, path, table.name.unescaped)
    return path.stat().st_size


def write_table(connection: Connection, table: TableName, path: Path, name: str) -> None:
    """Copy a temporary table into the `public` schema of a Hyper file."""
    columns = table_columns(connection, table)
    connection.catalog.create_database_if_not_exists(path)
    with rows.attached(connection, path, "payload"):
        rows.fill(
            connection, TableName("payload", "public", name), columns, f"SELECT * FROM {table}"
        )
