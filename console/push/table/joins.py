"""Finds the entitlement rows that would repeat a fact in a join."""

from msgspec import Struct
from tableauhyperapi import Connection, TableName, escape_name

from console.documents.formulas import tokens
from console.documents.graph import FieldGraph
from console.documents.model import Document
from console.push.table import rows
from console.push.table.layout import Model
from console.text import counted, shortened


class JoinKey(Struct, frozen=True):
    """Two rows that agree in these columns show the same facts to the same people."""

    columns: list[str]
    # Those that the join compares. A row with a NULL there matches no fact.
    joined: list[str]
    # The user column, if the filter disregards its letter case.
    caseless: str | None = None


def join_key(model: Model, place: tuple[str, str]) -> JoinKey | None:
    """None unless the table grants access through a join. A relationship repeats no fact."""
    if not (model.has_joins and place in model.rows.entitlements):
        return None
    if not (joined := _joined_columns(model.document, place)):
        return None
    user = model.plain_user_column(*place) if _changes_case(model.document) else None
    return JoinKey(model.rows.read_columns(place), joined, user)


def repeated_facts(
    connection: Connection, key: JoinKey, table: TableName, before: TableName | None = None
) -> str | None:
    """What is wrong, if `table` has repeats that `before` lacks. Old ones hold up no revocation."""
    query = _repeats(key, table)
    if before:
        query += f" EXCEPT ALL {_repeats(key, before)}"
    cells = rows.slots(len(key.columns))
    found = rows.select(
        connection,
        f"SELECT count(*) OVER (), {cells} FROM ({query}) AS repeats ORDER BY {cells} LIMIT 1",
    )
    if not found:
        return None
    count, *example = found[0]
    return (
        f"In the model's join, {counted(count, 'repeated row')} would count facts twice, such as "
        f"({shortened(', '.join('NULL' if value is None else value for value in example))}). "
        f"Keep one row for each ({', '.join(key.columns)})."
    )


def _repeats(key: JoinKey, table: TableName) -> str:
    """A query for every row but the first of each value of the key."""
    cells = ", ".join(
        f"{f'lower({rows.as_text(name)})' if name == key.caseless else rows.as_text(name)} AS c{n}"
        for n, name in enumerate(key.columns)
    )
    can_match = " AND ".join(f"{escape_name(name)} IS NOT NULL" for name in key.joined)
    slots = rows.slots(len(key.columns))
    return (
        f"SELECT {slots} FROM (SELECT {slots}, row_number() OVER (PARTITION BY {slots}) AS nth "
        f"FROM (SELECT {cells} FROM {table} WHERE {can_match}) AS keys) AS numbered WHERE nth > 1"
    )


def _joined_columns(document: Document, place: tuple[str, str]) -> list[str]:
    source, graph = document.datasources[0], FieldGraph(document)
    joins = {join.name for join in source.joins if join.kind != "relationship"}
    fields = graph.upstream(graph.node(use.field) for use in source.uses if use.place in joins)
    origins = [origin for node in fields for origin in graph.fields[node].origins]
    origins += [read.origin for read in source.reads if read.place in joins]
    own = [n for n, table in enumerate(source.tables) if (table.schema, table.name) == place]
    return list(dict.fromkeys(o.name for o in origins if o.kind == "column" and o.table in own))


def _changes_case(document: Document) -> bool:
    enforced = {rule.field for rule in document.security if rule.state == "enforced"}
    return any(
        word.upper() in ("LOWER", "UPPER")
        for field in document.datasources[0].fields
        if field.name in enforced
        for word in tokens(field.formula or "")
    )
