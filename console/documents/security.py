"""Finds row-level security, and where a filter applies it."""

from typing import NamedTuple

from console.documents.graph import FieldGraph, Node
from console.documents.model import Document, Filter, SecurityRule, SecurityState, Use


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
        shared = [each for each in document.shared_filters if each.field.source in sheet.sources]
        placed += [(each, sheet.name) for each in (*sheet.filters, *shared)]
    found = []
    for each, name in placed:
        if each.restricts and (personal or each.user_functions):
            nodes = [graph.node(ref, name) for ref in (each.field, *each.inputs)]
            if each.user_functions or any(node in personal for node in nodes):
                found.append(PlacedFilter(each, name, nodes))
    return found


def mark_security(document: Document, graph: FieldGraph) -> None:
    """Set the document's rules, and the way of each use that applies one."""
    securing = securing_filters(document, graph)
    callers = [node for node, field in graph.fields.items() if field.user_functions]
    places: dict[Node, dict[str, None]] = {node: {} for node in callers}
    functions = {node: set(graph.fields[node].user_functions) for node in callers}
    for each in securing:
        if each.filter.user_functions:
            places.setdefault(each.nodes[0], {})[each.sheet] = None
            functions.setdefault(each.nodes[0], set()).update(each.filter.user_functions)
        for node in graph.upstream(each.nodes):
            if graph.fields[node].user_functions:
                places[node][each.sheet] = None
    for node, sheets in places.items():
        field = graph.fields.get(node)
        # Whether a published source filters on its own formula shows only in its own file.
        if sheets or not (field and field.echoed):
            state: SecurityState = "enforced" if "" in sheets else "sheet" if sheets else "unused"
            document.security.append(
                SecurityRule(
                    source=node[0],
                    field=node[1],
                    caption=field.caption if field else None,
                    state=state,
                    functions=tuple(sorted(functions[node])),
                    sheets=tuple(sheet for sheet in sheets if sheet),
                )
            )
    if securing:
        _mark_uses(document, securing)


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
