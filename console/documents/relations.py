"""Reads a source's tree of tables, queries and joins, and maps `[alias].[column]` to origins."""

import re
from collections.abc import Collection
from functools import cached_property, partial

from console.documents import names, redact
from console.documents.connections import VIRTUAL_CONNECTION, hidden_because
from console.documents.formulas import references
from console.documents.limits import LINK_STEPS, spend
from console.documents.markup import Element, child, children
from console.documents.model import (
    PARAMETERS,
    CustomSql,
    DataSource,
    DocumentConnection,
    DocumentField,
    Join,
    Origin,
    Relation,
)
from console.documents.origins import CONSTANT, Lookup, OriginReader, Origins, unresolved
from console.documents.relation_markup import (
    condition,
    described,
    operands,
    origin_relation,
    top_relation,
)
from console.documents.sql.analysis import analyse, as_typed, dialect_of
from console.documents.sql.model import Analysis, table_key

NO_CONNECTION = DocumentConnection("", "")

_UNION_COLUMNS = frozenset({"Table Name", "Sheet", "Path", "File Paths"})
_RAW_SQL_ARGUMENT = re.compile(r"%\d+")


class Relations:
    """Fills a source's relations, custom SQL and joins."""

    def __init__(
        self,
        source: DataSource,
        origins: OriginReader,
        warnings: list[str],
        recorded: list[DocumentField],
    ) -> None:
        self._recorded = recorded
        self._source = source
        self._warnings = warnings
        self._origins = origins
        self._connections = {connection.name: connection for connection in source.connections}
        self._lookups: dict[str, Lookup] = {}
        self._tables_of: dict[str, tuple[int, ...]] = {}
        self._layouts: dict[str, set[str]] = {}
        self._virtual: set[str] = set()
        # Fields that a join names without an alias, and that join.
        self.joined_fields: list[tuple[str, str]] = []

    def read(self, top: Element | None, graph: Element | None) -> None:
        for connection in self._source.connections:
            if cause := hidden_because(connection):
                if connection.kind != VIRTUAL_CONNECTION:
                    self._warnings.append(f"{self._source.label} reads a cube, and {cause}.")
                    self._origins.note(unresolved("", cause, ()), "listed", "cube")
            elif connection.initial_sql:
                analysis = analyse(connection.initial_sql, dialect_of(connection.kind))
                self._origins.add_query("initial SQL", connection, analysis)
        root = top_relation(top)
        if root is not None:
            self._add(root)
        # The false twin can leave tables out; the object graph has them all.
        if root is None or root.tag != "relation":
            for entity in children(graph, "objects", "object"):
                if (relation := origin_relation(entity)) is not None:
                    self._add(relation)

    def origins(self, alias: str, column: str) -> Origins:
        if lookup := self._lookups.get(alias):
            return lookup(column)
        return self.elsewhere(column) or unresolved(
            column, "its table is not in the data source", ()
        )

    def elsewhere(self, name: str) -> Origins:
        """The field in a published source, a virtual connection or a cube, if that is all."""
        connections = self._source.connections
        if len(connections) == 1 and connections[0].kind == "sqlproxy":
            return _published(connections[0], name)
        if len(connections) == 1 and (cause := hidden_because(connections[0])):
            return unresolved(name, cause, ())
        return ()

    def is_virtual(self, alias: str) -> bool:
        return alias in self._virtual

    def unmapped(self, name: str) -> Origins:
        """A field of a source that has no column records at all. It bears its column's name."""
        holders = self._may_hold(self._lookups, name)
        if len(holders) == 1:
            return self.origins(holders[0], name)
        tables = range(len(self._source.tables))
        return unresolved(name, "the file does not say which table holds it", tables)

    def _may_hold(self, aliases: Collection[str], column: str) -> list[str]:
        """The relations that list the column, or that list no columns at all."""
        spend(len(aliases) // 4)
        return [
            each for each in aliases if not self._layouts[each] or column in self._layouts[each]
        ]

    def row_count(self, relation: Element | None) -> Origins:
        aliases = () if relation is None else (e.get("name", "") for e in relation.iter("relation"))
        tables = sorted({index for alias in aliases for index in self._tables_of.get(alias, ())})
        spend(LINK_STEPS * len(tables))
        return tuple(Origin("constant", table=index) for index in tables) or CONSTANT

    def raw_sql(self, fragment: str) -> Origins:
        """The columns that a RAWSQL function names in its own text."""
        connection, analysis = self._raw_query(fragment)
        tables = tuple(dict.fromkeys(i for own in self._tables_of.values() for i in own))
        spend(len(self._tables_of) + len(tables))
        if analysis.failure:
            return unresolved("", "its raw SQL could not be parsed", tables)
        found: list[Origin] = []
        for source in sorted(analysis.named):
            if source.table:
                found += self._origins.origins([source], connection, analysis)
            elif field := self._field_on(source.name):
                found += self.origins(field.relation, field.column)
            else:
                found += unresolved(source.name, "raw SQL names it without a table", tables)
        return tuple(found)

    def raw_sql_fields(self, fragment: str) -> list[str]:
        """The fields that stand for the columns that a RAWSQL function names."""
        bare = sorted(each.name for each in self._raw_query(fragment)[1].named if not each.table)
        return [field.name for name in bare if (field := self._field_on(name))]

    def _raw_query(self, fragment: str) -> tuple[DocumentConnection, Analysis]:
        connection = next(iter(self._source.connections), NO_CONNECTION)
        query = f"SELECT {_RAW_SQL_ARGUMENT.sub('NULL', fragment)}"
        return connection, analyse(query, dialect_of(connection.kind))

    def _field_on(self, column: str) -> DocumentField | None:
        """The field of the one relation that has a column of this name."""
        return self._by_column.get(column.lower())

    @cached_property
    def _by_column(self) -> dict[str, DocumentField | None]:
        found: dict[str, DocumentField | None] = {}
        for each in self._recorded:
            found[each.column.lower()] = None if each.column.lower() in found else each
        return found

    @cached_property
    def _recorded_aliases(self) -> set[str]:
        return {each.relation for each in self._recorded}

    def _add(self, element: Element) -> list[str]:
        """Register a relation and all under it. The result is the aliases that it offers."""
        kind, alias = element.get("type", "table"), element.get("name", "")
        if alias in self._lookups:
            return [alias]
        sides = [self._add(inner) for inner in element.iterchildren("relation")]
        members = [member for side in sides for member in side]
        if kind == "join":
            self._add_join(element, sides)
        if kind in ("join", "collection"):
            return members
        connection = self._connection_of(element)
        tables: tuple[int, ...] = ()
        lookup: Lookup
        if connection.kind == "sqlproxy" and not members:
            lookup = partial(_published, connection)
        else:
            lookup, tables = self._describe(element, kind, connection, members)
        if connection.kind == VIRTUAL_CONNECTION:
            self._virtual.add(alias)
        self._lookups[alias], self._tables_of[alias] = lookup, tables
        # Only a file's relation lists its columns.
        self._layouts[alias] = {
            each.get("name", "") for each in children(element, "columns", "column")
        }
        definition = self._definition(element, kind, members)
        self._source.relations.append(Relation(alias, kind, connection.name, tables, definition))
        return [alias]

    def _connection_of(self, element: Element) -> DocumentConnection:
        if connection := self._connections.get(element.get("connection", "")):
            return connection
        connections = self._source.connections
        return connections[0] if len(connections) == 1 else NO_CONNECTION

    def _describe(
        self, element: Element, kind: str, connection: DocumentConnection, members: list[str]
    ) -> tuple[Lookup, tuple[int, ...]]:
        if not members and (cause := hidden_because(connection)):
            if kind == "text":
                text = redact.sql(as_typed(element.text or ""))
                query = CustomSql(element.get("name", ""), text, connection.name, (), cause)
                self._source.custom_sql.append(query)
            return lambda column: unresolved(column, cause, ()), ()
        if kind == "table":
            return self._table(element, connection)
        if kind == "text":
            return self._custom_sql(element, connection)
        tables = tuple(dict.fromkeys(i for member in members for i in self._tables_of[member]))
        if kind == "union":
            return lambda column: self._through_union(column, members, tables), tables
        if kind == "pivot":
            return self._pivot(element, members, tables), tables
        if kind == "stored-proc":
            name = element.get("stored-proc") or element.get("table") or element.get("name", "")
            tables = (self._origins.index(connection, names.parts(name)),)
            cause = "a stored procedure returns it"
        elif kind == "batch-union":
            cause = "a wildcard union finds its tables when it runs"
        else:
            cause = f"the relation type {kind!r} is not known"
            self._warnings.append(f"In {self._source.label}, {cause} ({element.get('name', '')}).")
            # Its columns may be made from any of those below it.
            return lambda column: unresolved("" if tables else column, cause, tables), tables
        return lambda column: unresolved(column, cause, tables), tables

    def _table(
        self, element: Element, connection: DocumentConnection
    ) -> tuple[Lookup, tuple[int, ...]]:
        path = names.parts(element.get("table") or element.get("name", ""))
        name = path[-1]
        if connection.initial_sql and re.fullmatch(r"#*\w+", name):
            created = analyse(connection.initial_sql, dialect_of(connection.kind)).created
            if name.startswith("#") or table_key(path) in created:
                alias = element.get("name", "")
                analysis = self._analyse(f"SELECT * FROM {table_key(path)}", alias, connection)
                return self._origins.add_query(alias, connection, analysis)
        index = self._origins.index(connection, path)
        return lambda column: (Origin("column", column, index),), (index,)

    def _custom_sql(
        self, element: Element, connection: DocumentConnection
    ) -> tuple[Lookup, tuple[int, ...]]:
        alias, text = element.get("name", ""), redact.sql(as_typed(element.text or ""))
        analysis = self._analyse(text, alias, connection)
        lookup, tables = self._origins.add_query(alias, connection, analysis)
        self._source.custom_sql.append(
            CustomSql(alias, text, connection.name, tables, analysis.unresolved)
        )
        return lookup, tables

    def _analyse(self, sql: str, alias: str, connection: DocumentConnection) -> Analysis:
        analysis = analyse(sql, dialect_of(connection.kind), connection.initial_sql)
        if analysis.star_table and alias in self._recorded_aliases:
            return analysis.with_recorded_outputs()
        return analysis

    def _through_union(self, column: str, members: list[str], tables: tuple[int, ...]) -> Origins:
        listed = [member for member in members if column in self._layouts[member]]
        if not listed and column in _UNION_COLUMNS:
            return CONSTANT
        holders = self._may_hold(members, column)
        found = tuple(origin for member in holders for origin in self.origins(member, column))
        spend(LINK_STEPS * len(found))
        return found or unresolved(column, "no table of the union lists it", tables)

    def _pivot(self, element: Element, members: list[str], tables: tuple[int, ...]) -> Lookup:
        invented: dict[str, Origins] = {}
        for group in children(element, "groups", "group"):
            paths = [names.parts(field.get("name", "")) for field in children(group, "field")]
            invented[group.get("name", "")] = tuple(
                origin for path in paths for origin in self.origins(path[0], path[-1])
            )
        # The names of the pivoted columns become values, so they too go when a column does.
        pivoted = tuple(dict.fromkeys(origin for each in invented.values() for origin in each))
        invented |= {tag.get("name", ""): pivoted or CONSTANT for tag in children(element, "tag")}

        def lookup(column: str) -> Origins:
            if column in invented:
                spend(LINK_STEPS * len(invented[column]))
                return invented[column]
            holders = self._may_hold(members, column)
            if len(holders) == 1:
                return self.origins(holders[0], column)
            return unresolved(column, "the pivot does not say which table holds it", tables)

        return lookup

    def _definition(self, element: Element, kind: str, members: list[str]) -> str:
        if kind in ("table", "text"):
            return element.get("table", "")
        if kind == "union":
            return ", ".join(members)
        if kind == "pivot":
            return ", ".join(field.get("name", "") for field in element.iter("field"))
        text = described(element)
        used = [path[1] for path in names.qualified_names(text) if path[0] == PARAMETERS]
        self._origins.note(map(self._origins.parameter, used), "filter", element.get("name", ""))
        return text

    def _add_join(self, element: Element, sides: list[list[str]]) -> None:
        expression = child(element, "clause", "expression")
        name = "join to " + ", ".join(sides[-1] if sides else ())
        self._source.joins.append(Join(name, element.get("join", "inner"), condition(expression)))
        for operand in operands(expression):
            found = references(operand)
            for path in found.paths:
                if len(path) == 1:
                    self.joined_fields.append((path[0], name))
                elif path[0] == PARAMETERS and PARAMETERS not in self._lookups:
                    self._origins.note([self._origins.parameter(path[1])], "join", name)
                else:
                    self._origins.note(self.origins(path[-2], path[-1]), "join", name)
            for fragment in found.raw_sql:
                self._origins.note(self.raw_sql(fragment), "join", name)


def _published(connection: DocumentConnection, name: str) -> Origins:
    return (Origin("published", name, published=connection.database),)
