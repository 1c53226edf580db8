"""Prep flows: real files, and files made from a short description."""

import itertools
import json
import zipfile
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from console.sandbox.content import Content, Link, Stored, pack
from console.sandbox.designs import bracket
from console.sandbox.model import luid

Node = dict[str, Any]

_SERVER = "https://tableau.example.com"


@dataclass(frozen=True, kw_only=True)
class FlowDesign:
    """One input, one clean step and one output. The step renames, then adds, then removes."""

    server: str = "warehouse.example.com"
    database: str = "warehouse"
    schema: str = "sales"
    table: str = "orders"
    # The input's columns, with their Tableau types.
    columns: dict[str, str] = field(
        default_factory=lambda: {"order_id": "integer", "amount": "real", "cost": "real"}
    )
    sql: str | None = None
    # The content URL of a published data source to read, in place of a database.
    published: str | None = None
    renames: dict[str, str] = field(default_factory=dict)
    calculations: dict[str, str] = field(default_factory=lambda: {"Margin": "[amount] - [cost]"})
    removed: tuple[str, ...] = ()
    # The published data source that it writes. A flow names it, and its project, but has no id.
    output: str = "Clean Orders"
    output_project: str = "Default"
    output_project_id: str = ""
    site: str = ""
    # The text of a packaged script, which makes the file a .tflx.
    script: str | None = None


class FlowFile(Stored):
    """A zip, good or broken, whose member `flow` is JSON."""

    def document(self) -> bytes:
        try:
            with zipfile.ZipFile(self.open()) as archive:
                return archive.read("flow")
        except Exception:  # A broken file is still served; it just has nothing to report.
            return b""

    @cached_property
    def file_type(self) -> str:
        try:
            with zipfile.ZipFile(self.open()) as archive:
                return "tflx" if any("/" in name for name in archive.namelist()) else "tfl"
        except (OSError, zipfile.BadZipFile):
            return "tfl"

    @cached_property
    def _links(self) -> list[Link]:
        try:
            flow = json.loads(self.document())
            links = [_link(each["connectionAttributes"]) for each in flow["connections"].values()]
            outputs = (node for node in flow["nodes"].values() if "serverUrl" in node)
            return links + [Link("tableau-server-site", node["serverUrl"]) for node in outputs]
        except (ValueError, LookupError, TypeError, AttributeError):
            return []

    def repointed(self, links: list[Link]) -> Content:
        return self


def _link(attributes: dict[str, str]) -> Link:
    dbclass = attributes.get("class", "").replace("sqlproxy", "tableau-server-site")
    server, database, port, username = (
        attributes.get(name) or "" for name in ("server", "dbname", "port", "username")
    )
    return Link(dbclass, server, database, port, username)


def _node(node_type: str, base_type: str, name: str, **own: object) -> Node:
    common = {"nodeType": node_type, "name": name, "id": luid(node_type, name)}
    return common | {"baseType": base_type, "nextNodes": [], "serialize": False} | own


def _chained(nodes: list[Node], connections: Node) -> Node:
    for node, following in itertools.pairwise(nodes):
        edge = {"namespace": "Default", "nextNodeId": following["id"], "nextNamespace": "Default"}
        node["nextNodes"] = [edge]
    return {
        "parameters": {"parameters": {}},
        "initialNodes": [nodes[0]["id"]],
        "nodes": {node["id"]: node for node in nodes},
        "connections": connections,
        "connectionIds": list(connections),
    }


def _input(design: FlowDesign) -> tuple[Node, Node]:
    """The node, and its connection."""
    if design.published:
        node_type, name = ".v2019_3_1.LoadSqlProxy", design.published
        login = {"class": "sqlproxy", "server": _SERVER, "port": "443", "siteUrlName": design.site}
        own = {"dbname": name, "projectName": "Default", "datasourceName": name}
        relation = {"type": "table", "table": "[sqlproxy]"}
    else:
        node_type, name, own = ".v1.LoadSql", design.table, {"dbname": design.database}
        login = {"class": "postgres", "server": design.server, "port": "5432"}
        login |= {"dbname": design.database, "username": "tableau_reader"}
        relation = {"type": "table", "table": f"{bracket(design.schema)}.{bracket(design.table)}"}
    connection = {"connectionType": ".v1.SqlConnection", "id": luid("connection", login["server"])}
    node = _node(
        node_type,
        "input",
        name,
        connectionId=connection["id"],
        connectionAttributes=own,
        fields=[{"name": column, "type": kind} for column, kind in design.columns.items()],
        actions=[],
        relation={"type": "query", "query": design.sql} if design.sql else relation,
    )
    return node, {**connection, "name": login["server"], "connectionAttributes": login}


def _clean_step(design: FlowDesign) -> list[Node]:
    steps = [
        _node(".v1.RenameColumn", "transform", f"Rename {old}", columnName=old, rename=new)
        for old, new in design.renames.items()
    ] + [
        _node(".v1.AddColumn", "transform", f"Add {name}", columnName=name, expression=formula)
        for name, formula in design.calculations.items()
    ]
    if design.removed:
        steps.append(_node(".v1.RemoveColumns", "transform", "Remove", columnNames=design.removed))
    if not steps:
        return []
    ends = {
        side: {"Default": {"nodeId": step["id"], "namespace": "Default"}}
        for side, step in (("namespacesToInput", steps[0]), ("namespacesToOutput", steps[-1]))
    }
    return [_node(".v1.Container", "container", "Clean", loomContainer=_chained(steps, {}), **ends)]


def flow_file(design: FlowDesign) -> bytes:
    first, connection = _input(design)
    output = _node(
        ".v1.PublishExtract",
        "output",
        "Output",
        projectName=design.output_project,
        projectLuid=design.output_project_id,
        datasourceName=design.output,
        serverUrl=f"{_SERVER}/#/site/{design.site}" if design.site else _SERVER,
    )
    flow = _chained([first, *_clean_step(design), output], {connection["id"]: connection})
    members = [("flow", json.dumps(flow, indent=2).encode())]
    if design.script is not None:
        members.append(("Extensibility/script.py", design.script.encode()))
    return pack(members)
