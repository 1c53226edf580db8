"""A flow's inputs and outputs."""

from functools import partial

from msgspec.structs import replace

from console.documents import names, redact
from console.documents.connections import connection_from, hidden_because
from console.documents.flows.columns import FlowFields, FlowRows
from console.documents.jsontext import Json, at, strings, text_at
from console.documents.limits import spend
from console.documents.model import (
    CustomSql,
    DataSource,
    DocumentConnection,
    FlowOutput,
    Origin,
    Relation,
)
from console.documents.origins import CONSTANT, Lookup, OriginReader, unresolved
from console.documents.sql.analysis import analyse, dialect_of

_FILE_KEYS = ("hyperOutputFile", "csvOutputFile", "excelOutputFile")
_PARAMETER = "<Parameters."


class FlowEnds:
    def __init__(self, flow: Json, source: DataSource, fields: FlowFields) -> None:
        self._flow = flow
        self._source = source
        self._fields = fields
        self._origins = OriginReader(source, str)

    def finish(self) -> None:
        self._source.reads = list(self._origins.reads)

    def read_input(self, node: Json) -> tuple[FlowRows, str]:
        """Its rows, and what it reads as text."""
        alias, connection = self._fields.step, self._connection(node)
        members = [each["inputNode"] for each in node.get("generatedInputs") or ()] or [node]
        read = [self._relation(each, alias) for each in members]
        tables = tuple(dict.fromkeys(number for _, own, _ in read for number in own))
        definition = ", ".join(text for _, _, text in read)
        self._source.relations.append(Relation(alias, "table", connection.name, tables, definition))
        rows = FlowRows()
        for name in (each["name"] for each in node.get("fields") or ()):
            spend(len(read))
            origins = tuple(origin for lookup, _, _ in read for origin in lookup(name))
            is_invented = name == node.get("pathNameField")
            rows.columns[name] = self._fields.add(
                name, origins=CONSTANT if is_invented else origins, relation=alias
            )
        if not rows.columns:
            cause = f"the input {alias} does not list its columns"
            rows.needs[self._fields.add(alias, origins=unresolved("", cause, tables))] = "listed"
        return rows, definition

    def read_output(self, node: Json, kind: str, rows: FlowRows) -> FlowOutput:
        columns = {name: ref.name for name, ref in rows.columns.items()}
        needs = tuple(ref.name for ref in rows.needs if ref.source == self._source.name)
        output = partial(FlowOutput, columns=columns, needs=needs)
        if name := text_at(node, "datasourceName"):
            project, project_id = text_at(node, "projectName"), text_at(node, "projectLuid")
            if _PARAMETER in name:
                self._lose(rows, f"a parameter names the output of {self._fields.step}")
            return output("datasource", name, project, project_id)
        if table := text_at(node, "attributes", "tablename"):
            return output("table", self._write_table(node, table, rows))
        if path := next(filter(None, (text_at(node, key) for key in _FILE_KEYS)), None):
            return output("file", redact.address(path) if "://" in path else path)
        self._lose(rows, f"the output {self._fields.step} is of a kind that is not known ({kind})")
        return output("unknown", self._fields.step)

    def _lose(self, rows: FlowRows, cause: str) -> None:
        """Whatever reads this output cannot be found, so the flow counts as unresolved."""
        self._fields.warn(f"What reads it is not followed: {cause}.")
        rows.needs[self._fields.add(self._fields.step, origins=unresolved("", cause, ()))] = (
            "listed"
        )

    def _write_table(self, node: Json, table: str, rows: FlowRows) -> str:
        connection = self._connection(node, "attributes")
        number = self._origins.index(connection, names.parts(table))
        label = self._source.tables[number].label
        written = [Origin("column", name, number) for name in rows.columns]
        self._origins.note(written, "listed", f"output {self._fields.step}")
        for key in ("preOutputCommands", "postOutputCommands"):
            for sql in filter(str.strip, strings(node.get(key))):
                self._query(f"{self._fields.step} ({key})", sql, connection)
        self._lose(rows, f"the flow writes the table {label}")
        return label

    def _connection(self, node: Json, own: str = "connectionAttributes") -> DocumentConnection:
        key = text_at(node, "connectionId")
        shared = at(self._flow, "connections", key, "connectionAttributes") or {}
        given = {
            name: value
            for each in (shared, node.get(own) or {})
            for name, value in each.items()
            if value and isinstance(value, str)
        }
        if given.get("jdbcurl"):
            given.pop("server", None)
        if "filename" in given:
            # A flow's file name is mostly a whole path already.
            given["filename"] = given["filename"].replace("\\", "/")
            if "/" in given["filename"]:
                given.pop("directory", None)
        found = connection_from(key, given)
        spend(len(self._source.connections) + len(shared))
        siblings = [each for each in self._source.connections if each.name.split(" ")[0] == key]
        if known := next((each for each in siblings if replace(each, name=key) == found), None):
            return known
        found = replace(found, name=f"{key} {len(siblings) + 1}" if siblings else key)
        self._source.connections.append(found)
        if found.initial_sql:
            analysis = analyse(found.initial_sql, dialect_of(found.kind))
            self._origins.add_query("initial SQL", found, analysis)
        return found

    def _relation(self, node: Json, alias: str) -> tuple[Lookup, tuple[int, ...], str]:
        connection = self._connection(node)
        if connection.kind == "sqlproxy":
            url_name = connection.database
            return lambda name: (Origin("published", name, published=url_name),), (), url_name
        sql, table = text_at(node, "relation", "query"), text_at(node, "relation", "table")
        if cause := hidden_because(connection):
            if sql:
                query = CustomSql(alias, redact.sql(sql), connection.name, (), cause)
                self._source.custom_sql.append(query)
            return lambda name: unresolved(name, cause, ()), (), table
        if sql:
            return *self._query(alias, sql, connection), "custom SQL"
        if not table and connection.kind == "textscan":
            table = names.bracketed(connection.database.rpartition("/")[2])
        if not table or _PARAMETER in table:
            cause = f"the input {alias} does not name its table"
            self._fields.warn(f"What it reads is not known: {cause}.")
            return lambda name: unresolved(name, cause, ()), (), table
        number = self._origins.index(connection, names.parts(table))
        return lambda name: (Origin("column", name, number),), (number,), table

    def _query(
        self, name: str, sql: str, connection: DocumentConnection
    ) -> tuple[Lookup, tuple[int, ...]]:
        sql = redact.sql(sql.replace("\r\n", "\n").strip())
        analysis = analyse(sql, dialect_of(connection.kind), connection.initial_sql)
        lookup, tables = self._origins.add_query(name, connection, analysis)
        query = CustomSql(name, sql, connection.name, tables, analysis.unresolved)
        self._source.custom_sql.append(query)
        return lookup, tables
