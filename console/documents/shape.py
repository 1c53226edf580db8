"""What a push needs to know about a data source: its tables, their columns and its security."""

from msgspec import Struct

from console.documents.formulas import tokens
from console.documents.graph import FieldGraph, Node
from console.documents.model import Connection, DataSource, Document, DocumentError, Ref
from console.documents.names import parts

_NAMES_THE_USER = frozenset({"USERNAME", "ISUSERNAME"})
_ENDS_COMPARISON = frozenset({"AND", "OR", "IF", "THEN", "ELSE", "ELSEIF", "END"})


class ColumnShape(Struct, frozen=True):
    """`datatype` is Tableau's: string, integer, real, date, datetime or boolean."""

    name: str
    datatype: str
    field: str
    caption: str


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
    connections: list[Connection]
    tables: list[TableShape]
    security_enforced: bool
    # The columns compared with USERNAME(): those of enforced rules, if there are any.
    user_columns: list[UserColumn]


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
        if found and all(column.name != field.column for column in found.columns):
            datatype = field.stored_type or field.datatype
            found.columns.append(ColumnShape(field.column, datatype, field.name, field.label))
    return list(tables.values())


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
