"""Builds live-to-Hyper data sources: Fact + Entitlement of any size, or around a bare .hyper."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tableauhyperapi import Connection, Inserter, TableName

from console.sandbox import designs
from console.sandbox.designs import bracket
from console.sandbox.hyperhost import HyperHost
from console.sandbox.live import HyperFile, LiveContent
from console.sandbox.markup import tag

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


def _records(tables: list[_Table]) -> str:
    seen: set[str] = set()
    records: list[str] = []
    for table in tables:
        for column, kind in table.columns.items():
            name = f"{column} ({table.alias})" if column in seen else column
            seen.add(column)
            datatype, remote = _TABLEAU_TYPES.get(kind, "string"), _REMOTE_TYPES.get(kind, "")
            records.append(
                designs.column_record(column, name, table.alias, datatype, len(records), remote)
            )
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
    if len(relations) == 1:
        return relations[0]
    return tag("relation", {"type": "collection"}, *relations)


def _object_graph(tables: list[_Table]) -> str:
    objects = (
        tag(
            "object",
            {"caption": t.alias, "id": t.alias},
            tag("properties", {"context": ""}, t.relation),
        )
        for t in tables
    )
    relationship = tag(
        "relationship",
        None,
        _equal("[region]", "[region (Entitlement)]"),
        tag("first-end-point", {"object-id": "Fact"}),
        tag("second-end-point", {"object-id": "Entitlement"}),
    )
    parts = tag("objects", None, *objects), tag("relationships", None, relationship)
    return tag("object-graph", None, *parts)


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
    inside = tag("named-connections", None, *named), _relations(tables, linking), _records(tables)
    parts = (
        tag("connection", {"class": "federated"}, "\n".join(inside)),
        _user_filter() if secured else "",
        _object_graph(tables) if linking == "relationship" else "",
    )
    root = {"formatted-name": "federated.live", "inline": "true"} | designs.ROOT_ATTRIBUTES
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
