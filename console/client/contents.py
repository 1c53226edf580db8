"""What is inside one asset, with its published sources followed to their tables."""

from typing import ClassVar

from console.client.insight import Coverage, Placed, Usage
from console.client.protocol import Call, Record, Role


class Connection(Record, frozen=True, kw_only=True):
    kind: str
    server: str
    port: str
    database: str
    username: str

    def __str__(self) -> str:
        if self.kind == "sqlproxy":
            return f"published data source {self.database}"
        host = f"{self.server}:{self.port}" if self.server and self.port else self.server
        user = f"as {self.username}" if self.username else ""
        return " ".join(filter(None, (self.kind, host, self.database, user)))


class Source(Record, frozen=True, kw_only=True):
    name: str
    extract: bool
    connections: list[Connection]
    tables: list[str]
    joins: list[str]
    filters: list[str]

    def facts(self) -> list[tuple[str, str]]:
        return [
            *(("Connection", str(each)) for each in self.connections),
            *([("Extract", "in use")] if self.extract else []),
            *([("Tables", ", ".join(self.tables))] if self.tables else []),
            *(("Join", each) for each in self.joins),
            *(("Filter", each) for each in self.filters),
        ]


class Column(Record, frozen=True, kw_only=True):
    datasource: str
    # The published data sources that it comes through, nearest first.
    through: list[str] = []
    server: str = ""
    database: str = ""
    schema: str = ""
    table: str = ""
    column: str
    usage: Usage
    ways: list[str]
    # Why its lineage stops short. None if it is a physical column.
    unresolved: str | None = None

    @property
    def table_label(self) -> str:
        return ".".join(filter(None, (self.database, self.schema, self.table)))


class Field(Record, frozen=True, kw_only=True):
    datasource: str
    name: str
    label: str
    kind: str
    datatype: str
    usage: Usage
    # With captions in place of internal names, as its author sees it.
    formula: str | None


class Query(Record, frozen=True, kw_only=True):
    datasource: str
    name: str
    sql: str
    tables: list[str] = []
    unresolved: str | None = None


class Sheet(Record, frozen=True, kw_only=True):
    name: str
    kind: str
    hidden: bool = False
    # The fields of a worksheet, or the sheets of a dashboard or story.
    shows: list[str]
    filters: list[str] = []


class Rule(Record, frozen=True, kw_only=True):
    """Row-level security. `state` is `enforced`, `table`, `sheet` or `unused`.

    For a virtual connection it is `policy`. It is `unknown` where the rules cannot be read.
    """

    datasource: str
    field: str
    state: str
    sheets: list[str]
    # The published sources or virtual connection that it is inherited through, nearest first.
    through: list[str] = []
    # Why it is `unknown`, when a whole source could not be read.
    why: str | None = None

    def __str__(self) -> str:
        if self.why:
            return f"unknown: {self.why}"
        where = {
            "enforced": "is enforced on the data source",
            "table": "restricts its own logical table only",
            "policy": "is a data policy, and restricts the tables that it names",
            "unknown": "may or may not restrict the rows",
            "sheet": f"is applied only to {', '.join(self.sheets)}",
        }.get(self.state, "is defined, but nothing filters on it")
        if not self.through:
            return f"{self.field} in {self.datasource} {where}"
        way = f" by way of {', '.join(self.through[:-1])}" if self.through[1:] else ""
        return f"inherited from {self.through[-1]}{way}: {self.field} {where}"


class Contents(Record, frozen=True, kw_only=True):
    datasources: list[Source]
    columns: list[Column]
    fields: list[Field]
    sql: list[Query]
    sheets: list[Sheet]
    security: list[Rule]
    # The published sources that it reads, and the assets that read it.
    upstream: list[Placed]
    downstream: list[Placed]
    warnings: list[str]
    # A flow's steps, in order.
    steps: list[str] = []

    def used_columns(self) -> dict[str, list[str]]:
        """By table. The server is named only where two tables would otherwise look alike."""
        tables: dict[tuple[str, str], dict[str, None]] = {}
        for each in self.columns:
            if each.usage == "used":
                label = each.table_label or " > ".join(each.through) or each.datasource
                name = f"{each.column} (unresolved)".lstrip() if each.unresolved else each.column
                tables.setdefault((label, each.server), {})[name] = None
        labels = [label for label, _ in tables]
        return {
            f"{label} on {server}" if labels.count(label) > 1 else label: list(names)
            for (label, server), names in tables.items()
        }


class GetContents(Call[Contents | None], frozen=True, kw_only=True):
    """None until a deep pull has succeeded."""

    role: ClassVar[Role] = "viewer"
    key: int


class AssetColumns(Placed, frozen=True, kw_only=True):
    columns: list[Column]


class ColumnPage(Record, frozen=True, kw_only=True):
    assets: list[AssetColumns]
    # The `after` of the next page. None on the last.
    next: int | None
    coverage: Coverage


class ListColumnUsage(Call[ColumnPage], frozen=True, kw_only=True):
    role: ClassVar[Role] = "viewer"
    environment: str | None = None
    after: int = 0
    assets: int = 100
