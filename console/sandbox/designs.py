"""Workbooks and data sources made from a short description, laid out as Tableau saves them."""

import re
import zlib
from dataclasses import dataclass, field, replace
from typing import Literal

from console.sandbox.content import Content, Link, Packing, links_in, pack
from console.sandbox.markup import escape, tag
from console.sandbox.model import Kind, luid

DECLARATION = "<?xml version='1.0' encoding='utf-8' ?>\n"
ROOT_ATTRIBUTES = {
    "source-build": "2024.2.0 (20242.24.0613.1930)",
    "source-platform": "win",
    "version": "18.1",
    "xmlns:user": "http://www.tableausoftware.com/xml/user",
}
USER_FILTER = "User Filter"
_NUMBERS = ("integer", "real")
_EXTRACT_PATH = "Data/Extracts/extract.hyper"
_EXTRACT_STAND_IN = b"Hyper" + bytes(65531)


@dataclass(frozen=True, kw_only=True)
class Design:
    """One data source and, in a workbook, the sheets on it. Vary it with `dataclasses.replace`."""

    caption: str = "Orders"
    server: str = "warehouse.example.com"
    port: str = "5432"
    username: str = "tableau_reader"
    database: str = "warehouse"
    schema: str = "sales"
    table: str = "orders"
    # Physical column -> Tableau type. With `sql`, the query's output columns.
    columns: dict[str, str] = field(
        default_factory=lambda: {
            "order_id": "integer",
            "region": "string",
            "account_manager": "string",
            "amount": "real",
            "cost": "real",
        }
    )
    sql: str | None = None
    # Caption -> formula. A formula names other calculations by their captions.
    calculations: dict[str, str] = field(default_factory=lambda: {"Margin": "[amount] - [cost]"})
    # Sheet -> the columns and calculations on its shelves.
    sheets: dict[str, tuple[str, ...]] = field(
        default_factory=lambda: {"Overview": ("region", "Margin")}
    )
    # Where `[user_column] = USERNAME()` filters: on the source, on the first sheet, or nowhere.
    security: Literal["source", "sheet", "unused"] | None = None
    user_column: str = "account_manager"
    # The content URL of the published data source to connect to, in place of a database.
    published: str | None = None
    # The id of the virtual connection whose `table` it reads. `caption` is that one's name.
    virtual: str | None = None
    # It is what a flow publishes: an extract with no database behind it.
    flow_output: bool = False
    extract: bool = False


@dataclass(eq=False, slots=True)
class Designed(Content):
    kind: Kind
    base: Design
    # It becomes a calculation, so that many assets share one design and no two files are alike.
    target: int | None = None
    # A typical size, because a listing must not have to make the file.
    size = 6000

    @property
    def design(self) -> Design:
        if self.target is None:
            return self.base
        calculations = self.base.calculations | {"Target": str(self.target)}
        return replace(self.base, calculations=calculations)

    @property
    def has_extract(self) -> bool:
        return self.base.extract

    def links(self) -> list[Link]:
        base = self.base
        if base.published:
            return [Link("sqlproxy", "localhost", base.published)]
        if base.virtual or base.flow_output:
            return links_in(self.document())
        # An extract could not be refreshed without an embedded password.
        login = base.port, base.username, base.extract
        return [Link("postgres", base.server, base.database, *login)]

    def views(self) -> list[str]:
        return list(dict.fromkeys(["Dashboard", *self.base.sheets]))

    def repointed(self, links: list[Link]) -> Content:
        link = links[0]
        moved = replace(self.base, server=link.server, port=link.port, username=link.username)
        return Designed(self.kind, moved, self.target)

    def document(self) -> bytes:
        write = _workbook if self.kind == "workbook" else _lone_source
        return (DECLARATION + write(self.design)).encode()

    def download(self, packing: Packing) -> bytes:
        if self.kind == "workbook" and not self.has_extract:
            return self.document()
        members = [("document.twb" if self.kind == "workbook" else "document.tds", self.document())]
        if self.has_extract and packing.extract:
            members.append((_EXTRACT_PATH, _EXTRACT_STAND_IN))
        return pack(members[::-1] if packing.data_first else members)

    def revised(self) -> Content:
        """The first formula changes."""
        design = self.design
        caption, formula = next(iter(design.calculations.items()), ("Target", "0"))
        base, _, step = formula.rpartition(" + ")
        changed = f"{base} + {int(step) + 1}" if base and step.isdigit() else f"{formula} + 1"
        calculations = design.calculations | {caption: changed}
        return Designed(self.kind, replace(design, calculations=calculations))


def bracket(name: str) -> str:
    return f"[{name.replace(']', ']]')}]"


def column_record(
    column: str, local_name: str, parent: str, datatype: str, ordinal: int, remote_type: str = ""
) -> str:
    parts = {
        "remote-name": column,
        **({"remote-type": remote_type} if remote_type else {}),
        "local-name": bracket(local_name),
        "parent-name": bracket(parent),
        "remote-alias": column,
        "ordinal": str(ordinal),
        "local-type": datatype,
        "aggregation": "Sum" if datatype in _NUMBERS else "Count",
        "contains-null": "true",
    }
    children = (f"<{name}>{escape(text)}</{name}>" for name, text in parts.items())
    return tag("metadata-record", {"class": "column"}, *children) + "\n"


def field_column(name: str, datatype: str, caption: str | None, formula: str | None) -> str:
    measure = datatype in _NUMBERS
    attributes = {
        "caption": caption,
        "datatype": datatype,
        "name": bracket(name),
        "role": "measure" if measure else "dimension",
        "type": "quantitative" if measure else "nominal",
    }
    calculation = tag("calculation", {"class": "tableau", "formula": formula}) if formula else ""
    return tag("column", attributes, calculation) + "\n"


def keep_true(column: str, level: str) -> str:
    """A filter that keeps the rows where a boolean field is true."""
    member = tag("groupfilter", {"function": "member", "level": level, "member": "true"})
    return tag("filter", {"class": "categorical", "column": column}, member) + "\n"


def internal_name(caption: str) -> str:
    return f"Calculation_{zlib.crc32(caption.encode()):010d}"


def _formulas(design: Design) -> dict[str, str]:
    if not design.security:
        return design.calculations
    return {USER_FILTER: f"{bracket(design.user_column)} = USERNAME()"} | design.calculations


def _name(design: Design, label: str) -> str:
    return internal_name(label) if label in _formulas(design) else label


def _field(design: Design, label: str) -> str:
    formulas = _formulas(design)
    if label not in formulas:
        return field_column(label, design.columns.get(label, "real"), None, None)
    formula = formulas[label]
    for caption in formulas:
        formula = formula.replace(bracket(caption), bracket(internal_name(caption)))
    datatype = "boolean" if label == USER_FILTER else "real"
    return field_column(internal_name(label), datatype, label, formula)


def _source_name(design: Design) -> str:
    prefix = "sqlproxy" if design.published else "federated"
    return f"{prefix}.{zlib.crc32(design.caption.encode()):08x}"


def _records(design: Design, parent: str) -> str:
    records = (
        column_record(name, name, parent, datatype, ordinal)
        for ordinal, (name, datatype) in enumerate(design.columns.items())
    )
    return tag("metadata-records", None, "\n", *records)


def _published_connection(design: Design) -> str:
    location = {"id": design.published, "path": "/datasources", "revision": "1.0"}
    attributes = {"class": "sqlproxy", "dbname": design.published, "server": "localhost"}
    relation = tag("relation", {"name": "sqlproxy", "table": "[sqlproxy]", "type": "table"})
    return tag("repository-location", location) + tag(
        "connection", attributes, relation, _records(design, "sqlproxy")
    )


def _origin(design: Design) -> tuple[dict[str, str], str, str]:
    """The attributes of its connection, and the two parts of its table's name."""
    if design.virtual:
        resource = {"resourceId": design.virtual, "resourceName": design.caption}
        return (
            {"class": "publishedConnection"} | resource,
            luid("table", design.table),
            design.table,
        )
    if design.flow_output:
        return {"class": "hyper", "dbname": _EXTRACT_PATH}, "Extract", "Extract"
    login = {
        "class": "postgres",
        "dbname": design.database,
        "port": design.port,
        "server": design.server,
    }
    return login | {"username": design.username}, design.schema, design.table


def _database_connection(design: Design) -> str:
    login, schema, name = _origin(design)
    named = tag(
        "named-connection",
        {"caption": design.server, "name": "postgres.main"},
        tag("connection", login),
    )
    alias = "Custom SQL Query" if design.sql else name
    common = {"connection": "postgres.main", "name": alias}
    if design.sql:
        stored = escape(design.sql.replace("<", "<<").replace(">", ">>"))
        relation = tag("relation", common | {"type": "text"}, stored)
    else:
        table = f"{bracket(schema)}.{bracket(name)}"
        relation = tag("relation", common | {"table": table, "type": "table"})
    parts = (tag("named-connections", None, named), relation, _records(design, alias))
    return tag("connection", {"class": "federated"}, "\n".join(parts))


def _source_body(design: Design) -> str:
    connect = _published_connection if design.published else _database_connection
    parts = ["\n", connect(design), "\n", *(_field(design, label) for label in _formulas(design))]
    if design.extract:
        cache = tag("connection", {"class": "hyper", "dbname": _EXTRACT_PATH, "schema": "Extract"})
        parts.append(tag("extract", {"count": -1, "enabled": True, "units": "records"}, cache))
    if design.security == "source":
        name = bracket(internal_name(USER_FILTER))
        parts.append(keep_true(name, name))
    return "".join(parts)


def _lone_source(design: Design) -> str:
    attributes = {"formatted-name": _source_name(design), "caption": design.caption}
    return tag(
        "datasource", attributes | {"inline": "true"} | ROOT_ATTRIBUTES, _source_body(design)
    )


def _with_inputs(design: Design, labels: tuple[str, ...]) -> list[str]:
    found = list(labels)
    for label in found:
        for name in re.findall(r"\[([^\]]+)\]", _formulas(design).get(label, "")):
            if name not in found:
                found.append(name)
    return found


def _instance(design: Design, label: str) -> dict[str, str]:
    name = _name(design, label)
    summed = label != USER_FILTER and design.columns.get(label, "real") in _NUMBERS
    return {
        "column": bracket(name),
        "derivation": "Sum" if summed else "None",
        "name": bracket(f"sum:{name}:qk" if summed else f"none:{name}:nk"),
        "pivot": "key",
        "type": "quantitative" if summed else "nominal",
    }


def _sheet(design: Design, name: str, shelved: tuple[str, ...], filtered: bool) -> str:
    source = _source_name(design)
    labels = (*shelved, USER_FILTER) if filtered else shelved
    instances = [_instance(design, label) for label in labels]
    pills = [f"{bracket(source)}.{instance['name']}" for instance in instances]
    view = tag(
        "view",
        None,
        tag("datasources", None, tag("datasource", {"caption": design.caption, "name": source})),
        tag(
            "datasource-dependencies",
            {"datasource": source},
            *(_field(design, label) for label in _with_inputs(design, labels)),
            *(tag("column-instance", instance) for instance in instances),
        ),
        keep_true(pills.pop(), instances[-1]["name"]) if filtered else "",
    )
    panes = tag("panes", None, tag("pane", None, tag("mark", {"class": "Automatic"})))
    rows = tag("rows", None, escape("".join(pills[:1])))
    columns = tag("cols", None, escape(" + ".join(pills[1:])))
    return tag("worksheet", {"name": name}, tag("table", None, view, panes, rows, columns)) + "\n"


def _workbook(design: Design) -> str:
    source = {"caption": design.caption, "inline": "true", "name": _source_name(design)}
    sheets = (
        _sheet(design, name, labels, filtered=design.security == "sheet" and index == 0)
        for index, (name, labels) in enumerate(design.sheets.items())
    )
    zones = (tag("zone", {"id": n, "name": name}) for n, name in enumerate(design.sheets, 1))
    windows = (tag("window", {"class": "worksheet", "name": name}) for name in design.sheets)
    dashboard = tag("dashboard", {"name": "Dashboard"}, tag("zones", None, *zones))
    parts = (
        tag("datasources", None, tag("datasource", source, _source_body(design))),
        tag("worksheets", None, *sheets),
        tag("dashboards", None, dashboard),
        tag("windows", None, *windows),
    )
    return tag("workbook", ROOT_ATTRIBUTES, "\n".join(parts))
