"""Finds row-level security, and where a filter applies it."""

import re
from collections.abc import Iterator
from typing import NamedTuple, get_args

from console.documents.formulas import references
from console.documents.graph import FieldGraph, Node
from console.documents.limits import spend
from console.documents.model import (
    DataSource,
    Document,
    Filter,
    Join,
    SecurityRule,
    SecurityState,
    Use,
)

_SERVER_USER = re.compile(r"\[(TableauServerUser(?:Full)?)\]")
# These only label a session in the database's logs.
_TAGGING = re.compile(
    r"query_(?:tag|group)|application_name|query_band(?!.*proxyuser)", re.I | re.S
)
_SQL_COMMENT = re.compile(r"('[^']*')|--[^\n]*|/\*.*?(?:\*/|\Z)", re.S)
_WIDEST_FIRST: tuple[SecurityState, ...] = get_args(SecurityState)
# How a rule is applied, and on which sheet.
_Place = tuple[SecurityState, str]


class Gate(NamedTuple):
    """A join or initial SQL that depends on who is looking. `nodes` are the fields it names."""

    name: str
    text: str
    functions: tuple[str, ...]
    restricts: bool
    nodes: list[Node]
    # It restricts some of the source's logical tables and leaves the others whole.
    is_scoped: bool = False


class PlacedFilter(NamedTuple):
    """A filter that restricts rows: on a sheet, or with an empty `sheet` on the data source."""

    filter: Filter
    sheet: str
    nodes: list[Node]


def securing_filters(document: Document, graph: FieldGraph) -> list[PlacedFilter]:
    """The filters whose result depends on who is looking."""
    callers = [node for node, field in graph.fields.items() if field.user_functions]
    personal = graph.downstream(callers) if callers else {}
    placed = [(each, "") for source in document.datasources for each in source.filters]
    for sheet in document.worksheets:
        spend(len(document.shared_filters) * len(sheet.sources) // 4)
        shared = [each for each in document.shared_filters if each.field.source in sheet.sources]
        placed += [(each, sheet.name) for each in (*sheet.filters, *shared)]
    found = []
    for each, name in placed:
        if each.restricts and (personal or each.user_functions):
            nodes = [graph.node(ref, name) for ref in (each.field, *each.inputs)]
            if each.user_functions or any(node in personal for node in nodes):
                found.append(PlacedFilter(each, name, nodes))
    return found


def gates(source: DataSource, graph: FieldGraph) -> Iterator[Gate]:
    for join in source.joins:
        # A join names columns, so only a call can make it depend on the user.
        if join.kind == "relationship" or "(" in join.condition:
            yield from _join_gate(source, join, graph)
    scripts = (_SQL_COMMENT.sub(r"\1", each.initial_sql) for each in source.connections)
    statements = [
        statement.strip()
        for script in scripts
        for statement in script.split(";")
        if _SERVER_USER.search(statement) and not _TAGGING.search(statement)
    ]
    if text := ";\n".join(statements):
        functions = tuple(sorted(set(_SERVER_USER.findall(text))))
        # An extract is filled once, as one user.
        yield Gate("initial SQL", text, functions, not source.extract, [])


def _join_gate(source: DataSource, join: Join, graph: FieldGraph) -> Iterator[Gate]:
    found = references(join.condition)
    nodes = graph.upstream((source.name, path[0], "") for path in found.paths if len(path) == 1)
    called = {name for node in nodes for name in graph.fields[node].user_functions}
    if functions := tuple(sorted(called.union(found.user_functions))):
        aliases = {path[0] for path in found.paths if len(path) > 1}
        aliases |= {graph.fields[node].relation for node in nodes} - {""}
        spend(len(source.filters))
        # Only an inner join drops rows by itself. Any other needs a filter on what it brings.
        filters = [
            each
            for each in source.filters
            if each.restricts
            and any(
                graph.fields[node].relation in aliases
                for node in graph.upstream([graph.node(each.field)])
            )
        ]
        restricts = join.kind == "inner" or bool(filters)
        # A join is inside one logical table, and only a filter reaches from there to the others.
        is_scoped = source.logical_tables > 1 and all(each.is_scoped for each in filters)
        text = f"{join.kind}: {join.condition}"
        yield Gate(join.name, text, functions, restricts, nodes, is_scoped)


def mark_security(document: Document, graph: FieldGraph) -> None:
    """Set the document's rules, and the way of each use that applies one."""
    securing = securing_filters(document, graph)
    callers = [node for node, field in graph.fields.items() if field.user_functions]
    places: dict[Node, dict[_Place, None]] = {node: {} for node in callers}
    functions = {node: set(graph.fields[node].user_functions) for node in callers}
    for each in securing:
        place = _place(each.sheet, is_scoped=each.filter.is_scoped)
        if each.filter.user_functions:
            places.setdefault(each.nodes[0], {})[place] = None
            functions.setdefault(each.nodes[0], set()).update(each.filter.user_functions)
        for node in graph.upstream(each.nodes):
            if graph.fields[node].user_functions:
                places[node][place] = None
    for source in document.datasources:
        for gate in gates(source, graph):
            node = (source.name, gate.name, "")
            places[node] = {_place("", is_scoped=gate.is_scoped): None} if gate.restricts else {}
            functions[node] = set(gate.functions)
            for named in places.keys() & gate.nodes:
                places[named].update(places[node])
    for node, applied in places.items():
        field = graph.fields.get(node)
        # Whether a published source filters on its own formula shows only in its own file.
        if applied or not (field and field.echoed):
            states = {state for state, _ in applied}
            state: SecurityState = next(
                (each for each in _WIDEST_FIRST if each in states), "unused"
            )
            document.security.append(
                SecurityRule(
                    source=node[0],
                    field=node[1],
                    caption=field.caption if field else None,
                    state=state,
                    functions=tuple(sorted(functions[node])),
                    sheets=tuple(sheet for _, sheet in applied if sheet),
                )
            )
    if securing:
        _mark_uses(document, securing)


def _place(sheet: str, *, is_scoped: bool) -> _Place:
    if sheet:
        return "sheet", sheet
    return "table" if is_scoped else "enforced", ""


def _mark_uses(document: Document, securing: list[PlacedFilter]) -> None:
    secured = {
        (each.sheet, ref) for each in securing for ref in (each.filter.field, *each.filter.inputs)
    }
    holders = [("", source.uses) for source in document.datasources]
    for sheet, uses in (*holders, *((each.name, each.uses) for each in document.worksheets)):
        uses[:] = [
            Use(use.field, "security", use.place)
            if use.way == "filter" and (sheet, use.field) in secured
            else use
            for use in uses
        ]
