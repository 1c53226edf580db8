"""Looks over freshly built tables for what would make their model show the wrong rows."""

from tableauhyperapi import Connection, TableName, escape_name

from console.errors import RefusedError
from console.push.publish.model import place_of
from console.push.sources import table_columns
from console.push.sources.matching import listed
from console.push.table import joins, rows
from console.push.table.layout import Model


def check_table(
    connection: Connection, table: TableName, model: Model | None, *, allow_empty: bool
) -> list[str]:
    """Raises what must stop the build, and returns the notes on the rest."""
    place, name = place_of(table), table.name.unescaped
    empty = _empty_columns(connection, table)
    if model:
        needed = [column for column in model.rows.read_columns(place) if column in empty]
        if needed and not allow_empty:
            raise RefusedError(
                f"Check the source of {name}: the model joins or filters on {listed(needed)}, "
                "which is empty in every row. Nothing was written. If it is meant, add "
                "--allow-empty."
            )
        key = joins.join_key(model, place)
        if key and (problem := joins.repeated_facts(connection, key, table)):
            raise RefusedError(f"{name}: {problem} Nothing was written.")
    return [f"{name}: every row is empty in {listed(empty)}."] if empty else []


def unmatched_facts(
    connection: Connection, fact: TableName, entitlement: TableName, on: list[tuple[str, str]]
) -> int:
    equal = " AND ".join(f"f.{escape_name(a)} = e.{escape_name(b)}" for a, b in on)
    return rows.number(
        connection,
        f"SELECT count(*) FROM {fact} f "
        f"WHERE NOT EXISTS (SELECT 1 FROM {entitlement} e WHERE {equal})",
    )


def _empty_columns(connection: Connection, table: TableName) -> list[str]:
    def has_row(condition: str) -> bool:
        return bool(rows.select(connection, f"SELECT 1 FROM {table} WHERE {condition} LIMIT 1"))

    if not has_row("true"):
        return []
    columns = table_columns(connection, table)
    return [column.name for column in columns if not has_row(f"{rows.as_text(column.name)} <> ''")]
