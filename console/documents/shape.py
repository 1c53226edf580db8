"""What a push needs to know about a data source: its tables, their columns and its security."""

import re

from msgspec import Struct

from console.documents.formulas import tokens
from console.documents.graph import FieldGraph, Node
from console.documents.model import DataSource, Document, DocumentConnection, DocumentError, Ref
from console.documents.names import parts

_NAMES_THE_USER = frozenset({"USERNAME", "ISUSERNAME"})
_ENDS_COMPARISON = frozenset({"AND", "OR", "IF", "THEN", "ELSE", "ELSEIF", "END"})
# What may wrap either side of a plain comparison.
_TIDYING = frozenset({"LOWER", "UPPER", "TRIM", "(", ")"})


class ColumnShape(Struct, frozen=True):
    """`datatype` is Tableau's: string, integer, real, date, datetime or boolean."""

    name: str
    datatype: str
    field: str
    caption: str
    bits: int = 0


class TableShape(Struct):
    schema: str
    name: str
    connection: str
    columns: list[ColumnShape] = []


class UserColumn(Struct, frozen=True):
    schema: str
    table: str
    column: str


class SourceShape(Struct):
    live_to_hyper: bool
    extract: bool
    connections: list[DocumentConnection]
    tables: list[TableShape]
    security_enforced: bool
    # The columns compared with USERNAME(): those of enforced rules, if there are any.
    user_columns: list[UserColumn]
    # Set if the only security is a filter that this one column equals USERNAME().
    plain_user_column: UserColumn | None
    # The filters on the data source that hide rows, whether by user or not.
    filters: int


def shape(document: Document) -> SourceShape:
    if document.kind != "datasource" or not document.datasources:
        raise DocumentError("This is not a data source. Give a .tds or .tdsx file.")
    source = document.datasources[0]
    kinds = {connection.kind for connection in source.connections}
    return SourceShape(
        live_to_hyper=kinds == {"hyper"} and not source.extract,
        extract=source.extract,
        connections=source.connections,
        tables=_tables(source),
        security_enforced=any(rule.state == "enforced" for rule in document.security),
        user_columns=_user_columns(document, source),
        plain_user_column=_plain_user_column(document, source),
        filters=sum(each.restricts for each in source.filters),
    )


def _tables(source: DataSource) -> list[TableShape]:
    tables: dict[int, TableShape] = {}
    aliases = {}
    for relation in source.relations:
        if relation.kind == "table" and relation.tables:
            table = source.tables[relation.tables[0]]
            blank = TableShape(table.schema, table.name, relation.connection)
            aliases[relation.name] = tables.setdefault(relation.tables[0], blank)
    for field in source.fields:
        found = aliases.get(field.relation)
        if found and all(each.name != field.column for each in found.columns):
            datatype = field.stored_type or field.datatype
            column = ColumnShape(field.column, datatype, field.name, field.label, field.bits)
            found.columns.append(column)
    return list(tables.values())


def _plain_user_column(document: Document, source: DataSource) -> UserColumn | None:
    enforced = [rule.field for rule in document.security if rule.state == "enforced"]
    kept = [each.field.name for each in source.filters if each.restricts and each.rule == "true"]
    fields = {field.name: field for field in source.fields}
    if len(enforced) != 1 or enforced[0] not in kept or enforced[0] not in fields:
        return None
    words = [w for w in tokens(fields[enforced[0]].formula or "") if w.upper() not in _TIDYING]
    named = [word for word in words if word.startswith("[")]
    outline = "".join("[]" if word in named else word.upper() for word in words)
    if not re.fullmatch(r"\[]==?USERNAME|USERNAME==?\[]|ISUSERNAME\[]", outline):
        return None
    field = fields.get(parts(named[0])[-1])
    if not field or field.kind != "column" or len(field.origins) != 1:
        return None
    if (origin := field.origins[0]).table is None:
        return None
    table = source.tables[origin.table]
    return UserColumn(table.schema, table.name, origin.name)


def _user_columns(document: Document, source: DataSource) -> list[UserColumn]:
    graph = FieldGraph(document)
    filters = [each for each in source.filters if each.restricts]
    enforced = graph.upstream(
        graph.node(ref) for each in filters for ref in (each.field, *each.inputs)
    )
    compared = _compared_with_user(graph, enforced) or _compared_with_user(
        graph, list(graph.fields)
    )
    found = (
        UserColumn(
            source.tables[origin.table].schema, source.tables[origin.table].name, origin.name
        )
        for node in graph.upstream(compared)
        for origin in graph.fields[node].origins
        if origin.kind == "column" and origin.table is not None and node[0] == source.name
    )
    return list(dict.fromkeys(found))


def _compared_with_user(graph: FieldGraph, nodes: list[Node]) -> list[Node]:
    """The fields that stand in one comparison with USERNAME(), or with a formula of only that."""
    callers = [node for node in nodes if _NAMES_THE_USER & set(graph.fields[node].user_functions)]
    stand_ins = {
        node
        for node in graph.downstream(callers)
        if all(graph.fields[each].kind != "column" for each in graph.upstream([node]))
    }
    compared: list[Node] = []
    for node in nodes:
        for words in _comparisons(graph.fields[node].formula or ""):
            named = [graph.node(Ref(node[0], parts(word)[-1])) for word in words]
            if any(word.upper() in _NAMES_THE_USER for word in words) or stand_ins.intersection(
                named
            ):
                compared += [each for each in named if each in graph.inputs(node)]
    return compared


def _comparisons(formula: str) -> list[list[str]]:
    pieces: list[list[str]] = [[]]
    for token in tokens(formula):
        if token.upper() in _ENDS_COMPARISON:
            pieces.append([])
        else:
            pieces[-1].append(token)
    return pieces
