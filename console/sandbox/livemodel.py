"""Builds live-to-Hyper data sources: Fact + Entitlement of any size, or around a bare .hyper."""

import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tableauhyperapi import Connection, Inserter, TableName

from console.sandbox import designs
from console.sandbox.designs import bracket
from console.sandbox.hyperhost import HyperHost
from console.sandbox.live import HyperFile, LiveContent
from console.sandbox.markup import escape, tag

Linking = Literal["relationship", "join"]

REGIONS = ("EMEA", "NA", "LATAM", "APAC")
ENTITLEMENTS = (
    ("ana.silva", "EMEA"),
    ("ana.silva", "NA"),
    ("ben.okafor", "NA"),
    ("chloe.martin", "EMEA"),
    ("dev.patel", "APAC"),
    ("erin.walsh", "LATAM"),
)
_TABLEAU_TYPES = {
    "BOOL": "boolean",
    "SMALL_INT": "integer",
    "INT": "integer",
    "BIG_INT": "integer",
    "NUMERIC": "real",
    "FLOAT": "real",
    "DOUBLE": "real",
    "DATE": "date",
    "TIMESTAMP": "datetime",
    "TIMESTAMP_TZ": "datetime",
}
# Desktop lists the features that a file uses, and puts a feature's name before each of its tags.
_OBJECT_MODEL = "ObjectModelEncapsulateLegacy"
_TABLE_COLUMNS = "ObjectModelTableType"
_FEATURES = (_OBJECT_MODEL, _TABLE_COLUMNS, "SchemaViewerObjectModel")
_REMOTE_TYPES = {"SMALL_INT": "2", "INT": "3", "BIG_INT": "20"}
# hyperd's memory grows with the rows of one insert, and a fact table may have billions.
_ROWS_AT_ONCE = 1 << 24
# Few distinct values a column, so that a row packs into a few bytes.
_FACT_ROWS = """
    INSERT INTO "Extract"."Fact"
    SELECT n + 1, DATE '2024-01-01' + (n % 240)::int, CASE n % 4 {regions} END, n % 97 + 1
    FROM generate_series({start}::bigint, {stop}::bigint - 1) AS series(n)
"""


@dataclass(frozen=True)
class _Table:
    schema: str
    name: str
    alias: str
    # The names of Hyper's type tags.
    columns: dict[str, str]
    connection: str

    @property
    def object_id(self) -> str:
        """Desktop adds a random number. This one is the same at every run."""
        label = f"{self.alias} ({self.schema}.{self.name})"
        return f"{label}_{uuid.uuid5(uuid.NAMESPACE_OID, label).hex.upper()}"

    @property
    def relation(self) -> str:
        table = f"{bracket(self.schema)}.{bracket(self.name)}"
        attributes = {"connection": self.connection, "name": self.alias, "table": table}
        return tag("relation", attributes | {"type": "table"})


def _tables(connection: Connection, number: int) -> list[_Table]:
    catalog, tables = connection.catalog, []
    for schema in catalog.get_schema_names():
        for table in catalog.get_table_names(schema):
            columns = {
                column.name.unescaped: column.type.tag.name
                for column in catalog.get_table_definition(table).columns
            }
            name = table.name.unescaped
            alias = f"{name}{number or ''}"
            tables.append(_Table(schema.name.unescaped, name, alias, columns, f"hyper.{number}"))
    return sorted(tables, key=lambda table: table.name != "Fact")


def _flagged(feature: str, name: str, *, is_known: bool = True) -> str:
    """A tag for readers that know the feature, or its twin for those that do not."""
    return f"_.fcp.{feature}.{str(is_known).lower()}...{name}"


def _fields(tables: list[_Table]) -> Iterator[tuple[str, _Table, str]]:
    """Each field's name, with its table and column."""
    seen: set[str] = set()
    for table in tables:
        for column in table.columns:
            yield f"{column} ({table.alias})" if column in seen else column, table, column
            seen.add(column)


def _cols(tables: list[_Table]) -> str:
    maps = (
        tag("map", {"key": bracket(name), "value": f"{bracket(table.alias)}.{bracket(column)}"})
        for name, table, column in _fields(tables)
    )
    return tag("cols", None, *sorted(maps))


def _records(tables: list[_Table], linking: Linking | None) -> str:
    records: list[str] = []
    end = "</metadata-record>"
    for name, table, column in _fields(tables):
        kind = table.columns[column]
        datatype, remote = _TABLEAU_TYPES.get(kind, "string"), _REMOTE_TYPES.get(kind, "")
        record = designs.column_record(column, name, table.alias, datatype, len(records), remote)
        if linking == "relationship":
            owner = tag(
                _flagged(_OBJECT_MODEL, "object-id"), None, escape(bracket(table.object_id))
            )
            record = record.replace(end, owner + end)
        records.append(record)
    return tag("metadata-records", None, "\n", *records)


def _equal(left: str, right: str) -> str:
    return tag("expression", {"op": "="}, *(tag("expression", {"op": op}) for op in (left, right)))


def _relations(tables: list[_Table], linking: Linking | None) -> str:
    relations = [table.relation for table in tables]
    if linking == "join":
        clause = tag(
            "clause", {"type": "join"}, _equal("[Fact].[region]", "[Entitlement].[region]")
        )
        relations[:2] = [tag("relation", {"join": "inner", "type": "join"}, clause, *relations[:2])]
    if linking == "relationship":
        first = _flagged(_OBJECT_MODEL, "relation", is_known=False)
        every = tag(_flagged(_OBJECT_MODEL, "relation"), {"type": "collection"}, *relations)
        return relations[0].replace("relation", first, 1) + every
    if len(relations) == 1:
        return relations[0]
    return tag("relation", {"type": "collection"}, *relations)


def _object_graph(tables: list[_Table]) -> str:
    objects = (
        tag(
            "object",
            {"caption": t.alias, "id": t.object_id},
            tag("properties", {"context": ""}, t.relation),
        )
        for t in tables
    )
    relationship = tag(
        "relationship",
        None,
        _equal("[region]", "[region (Entitlement)]"),
        tag("first-end-point", {"object-id": tables[0].object_id}),
        tag("second-end-point", {"object-id": tables[1].object_id}),
    )
    parts = tag("objects", None, *objects), tag("relationships", None, relationship)
    return tag(_flagged(_OBJECT_MODEL, "object-graph"), None, *parts)


def _manifest() -> str:
    features = (tag(_flagged(feature, feature)) for feature in _FEATURES)
    return tag("document-format-change-manifest", None, *features)


def _table_column(table: _Table) -> str:
    """The field that counts a table's rows."""
    name = f"[__tableau_internal_object_id__].{bracket(table.object_id)}"
    attributes = {"caption": table.alias, "datatype": "table", "name": name}
    return tag(
        _flagged(_TABLE_COLUMNS, "column"), attributes | {"role": "measure", "type": "quantitative"}
    )


def _user_filter() -> str:
    name = designs.internal_name(designs.USER_FILTER)
    column = designs.field_column(name, "boolean", designs.USER_FILTER, "[username] = USERNAME()")
    return column + designs.keep_true(bracket(name), bracket(name))


def _model(
    host: HyperHost, paths: list[Path], linking: Linking | None, secured: bool
) -> LiveContent:
    files, tables, named = [], [], []
    for number, path in enumerate(paths):
        files.append(HyperFile(f"Data/Extracts/data{number or ''}.hyper", path))
        with host.connect(path) as connection:
            tables += _tables(connection, number)
        login = {"authentication": "auth-none", "class": "hyper", "dbname": files[-1].name}
        attributes = {"caption": f"data{number or ''}", "name": f"hyper.{number}"}
        named.append(tag("named-connection", attributes, tag("connection", login)))
    inside = (
        tag("named-connections", None, *named),
        _relations(tables, linking),
        _cols(tables),
        _records(tables, linking),
    )
    parts = [tag("connection", {"class": "federated"}, "\n".join(inside))]
    filters = [_user_filter()] if secured else []
    if linking == "relationship":
        parts = [_manifest(), *parts, *map(_table_column, tables), *filters, _object_graph(tables)]
    else:
        parts += filters
    name = "federated.0c5n1xq0v7r2kd1b8m3wz0y6t4hs"
    root = {"formatted-name": name, "inline": "true"} | designs.ROOT_ATTRIBUTES
    document = designs.DECLARATION + tag("datasource", root, "\n".join(parts))
    return LiveContent(document.encode(), files)


def around_hyper_file(host: HyperHost, path: Path) -> LiveContent:
    """What publishing a bare .hyper makes. The source takes `path` over."""
    return _model(host, [path], linking=None, secured=False)


def fact_and_entitlement(
    host: HyperHost,
    fact_rows: int,
    entitlements: Iterable[tuple[str, str]] | None = None,
    secured: bool = True,
    connections: int = 1,
    linking: Linking = "relationship",
) -> LiveContent:
    """The tables are linked by region. Each connection has a file of its own with both."""
    paths = [host.new_path() for _ in range(connections)]
    rows = ENTITLEMENTS if entitlements is None else list(entitlements)
    regions = " ".join(f"WHEN {index} THEN '{name}'" for index, name in enumerate(REGIONS))
    for path in paths:
        with host.connect(path) as connection:
            for statement in (
                'CREATE SCHEMA "Extract"',
                'CREATE TABLE "Extract"."Fact" '
                "(order_id BIGINT, order_date DATE, region TEXT, amount DOUBLE PRECISION)",
                'CREATE TABLE "Extract"."Entitlement" (username TEXT, region TEXT)',
            ):
                connection.execute_command(statement)
            with Inserter(connection, TableName("Extract", "Entitlement")) as inserter:
                inserter.add_rows(rows)
                inserter.execute()
        for start in range(0, fact_rows, _ROWS_AT_ONCE):
            stop = min(fact_rows, start + _ROWS_AT_ONCE)
            with host.connect(path) as connection:
                connection.execute_command(
                    _FACT_ROWS.format(regions=regions, start=start, stop=stop)
                )
    return _model(host, paths, linking, secured)
