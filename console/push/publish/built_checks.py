"""Looks over freshly built tables for what would make their model show the wrong rows."""

from tableauhyperapi import Connection, TableName, escape_name

from console.documents.model import Document
from console.errors import RefusedError
from console.push.sources import table_columns
from console.push.sources.matching import listed
from console.push.table import joins, rows


def check_table(
    connection: Connection, table: TableName, model: Document | None, *, allow_empty: bool
) -> list[str]:
    """Raises what must stop the build, and returns the notes on the rest."""
    assert table.schema_name
    schema, name = table.schema_name.name.unescaped, table.name.unescaped
    empty = _empty_columns(connection, table)
    if model:
        needed = [column for column in joins.columns_read(model, schema, name) if column in empty]
        if needed and not allow_empty:
            raise RefusedError(
                f"Check the source of {name}: the model joins or filters on {listed(needed)}, "
                "which is empty in every row. Nothing was written. If it is meant, add "
                "--allow-empty."
            )
        key = joins.join_key(model, schema, name)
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
