"""The actions of one atomic batch: as Tableau takes them, and as they would change a table."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace
from tableauhyperapi import Connection, TableName, escape_name

from console.push.sources import HyperColumn, create_database, table_columns
from console.push.table import rows
from console.push.table.conditions import Condition

PAYLOAD = "payload.hyper"


class UpdateAction(Struct, frozen=True):
    verb: Literal["replace", "insert", "update", "upsert", "delete"]
    # A temporary table. The payload holds it under the same name.
    source: TableName | None = None
    condition: Condition | None = None


def for_tableau(
    actions: Sequence[UpdateAction], schema: str, table: str, suffix: str = ""
) -> list[dict[str, Any]]:
    """`suffix` keeps apart the payload's tables of each target table in one batch."""
    batch = []
    for action in actions:
        entry: dict[str, Any] = {"action": action.verb, "target-schema": schema}
        entry["target-table"] = table
        if action.source:
            name = action.source.name.unescaped + suffix
            entry |= {"source-schema": "public", "source-table": name}
        if action.condition:
            entry["condition"] = action.condition.json
        batch.append(entry)
    return batch


def with_plain_equality(connection: Connection, action: UpdateAction) -> UpdateAction:
    """Pair columns by `eq` unless the source holds a NULL there, which only `is` would match.

    Tableau's Help shows `is` only against NULL, so a server may not take it between columns.
    """
    if not (action.source and action.condition):
        return action
    source = action.source

    def plain(term: dict[str, Any]) -> dict[str, Any]:
        if "args" in term:
            return term | {"args": list(map(plain, term["args"]))}
        if term["op"] != "is" or "source-col" not in term or "target-col" not in term:
            return term
        has_null = rows.count(connection, source, f"{escape_name(term['source-col'])} IS NULL")
        return term if has_null else term | {"op": "eq"}

    return replace(action, condition=replace(action.condition, json=plain(action.condition.json)))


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


def add_to_payload(
    connection: Connection, actions: Sequence[UpdateAction], path: Path, suffix: str
) -> None:
    """Write the tables that the actions read, if they read any."""
    for table in {
        str(action.source): action.source for action in actions if action.source
    }.values():
        write_table(connection, table, path, table.name.unescaped + suffix)


def write_table(connection: Connection, table: TableName, path: Path, name: str) -> None:
    """Copy a temporary table into the `public` schema of a Hyper file."""
    columns = table_columns(connection, table)
    if not path.exists():
        create_database(connection, path, columns)
    with rows.attached(connection, path, "payload"):
        rows.fill(
            connection, TableName("payload", "public", name), columns, f"SELECT * FROM {table}"
        )
