"""Writes Prep flows by hand, with steps that the sandbox's designs do not have."""

import json

from console.sandbox.content import pack


def node(kind, name, *to, base="transform", **own):
    """Each of `to` is the next step's name, or that and its inlet."""
    edges = [(each, "Default") if isinstance(each, str) else each for each in to]
    following = [{"namespace": "Default", "nextNodeId": n, "nextNamespace": s} for n, s in edges]
    common = {"nodeType": f".v1.{kind}", "id": name, "name": name, "baseType": base}
    return common | {"nextNodes": following} | own


def table(name, columns, *to, **own):
    fields = [{"name": column} for column in columns.split()]
    own = {"relation": {"type": "table", "table": f"[erp].[{name}]"}} | own
    return node("LoadSql", name, *to, base="input", connectionId="db", fields=fields, **own)


def publish(name):
    return node("PublishExtract", name, base="output", datasourceName=name, projectName="Sales")


def flow(*nodes, members=(), **login):
    login = {"class": "postgres", "server": "db.example.com", "dbname": "main"} | login
    content = {
        "nodes": {each["id"]: each for each in reversed(nodes)},
        "connections": {"db": {"connectionAttributes": login}},
    }
    return pack([("flow", json.dumps(content).encode()), *members])
