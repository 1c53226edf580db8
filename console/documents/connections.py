"""Reads a source's connections. Only listed attributes are taken, so a password never is."""

import re

from console.documents import redact
from console.documents.markup import Element, attributes, child, children
from console.documents.model import DocumentConnection, PhysicalTable

_SETTINGS = (
    "authentication",
    "CATALOG",
    "catalog",
    "dsn",
    "instancename",
    "project",
    "resourceId",
    "resourceName",
    "role",
    "service",
    "v-http-path",
    "warehouse",
)
# Tableau unpacks a packaged file into a folder with a new name each time.
_TEMPORARY_FOLDER = re.compile(r"^.*/(?:TableauTemp|tableau-temp)/[^/]+/", re.I)
_SERVER_IN_OPTIONS = re.compile(r"(?:^|;)\s*(?:server|host)\s*=\s*([^;]+)", re.I)
# These have no level between a database and its tables.
_WITHOUT_SCHEMAS = frozenset({"mysql", "mysql_odbc", "mariadb", "memsql", "aurora", "singlestore"})
_CUBES = frozenset({"msolap", "powerpivot", "essbase", "hyperion", "sapbw", "tdolap"})

VIRTUAL_CONNECTION = "publishedConnection"


def hidden_because(connection: DocumentConnection) -> str:
    """Why the file cannot say which physical tables a connection reads, if it cannot."""
    if connection.kind == VIRTUAL_CONNECTION:
        name = connection.settings.get("resourceName", "")
        return f"it is read through the virtual connection {name}".strip()
    return "a cube has no lineage to tables" if connection.kind in _CUBES else ""


def read_connections(top: Element | None) -> list[DocumentConnection]:
    """The named connections of a federated source, or a legacy source's only one."""
    if top is None:
        return []
    found = [
        _connection(named.get("name", ""), inner)
        for named in children(top, "named-connections", "named-connection")
        if (inner := child(named, "connection")) is not None
    ]
    if top.get("class") != "federated":
        found.insert(0, _connection(top.get("class", ""), top))
    return found


def table_in(connection: DocumentConnection, path: tuple[str, ...]) -> PhysicalTable:
    """The table that `name`, `schema.name` and so on mean on a connection."""
    server, database, schema, name = ("", "", "", *path)[-4:]
    if connection.kind in _WITHOUT_SCHEMAS and not database:
        database, schema = schema, ""
    if connection.kind == "bigquery" and not database:
        # Tableau writes `[project.dataset].[table]`.
        database, _, schema = schema.rpartition(".")
    if not database or database == connection.database:
        schema = schema or connection.schema
    default_database = connection.database
    if connection.kind == "textscan":
        # Each file of the folder is a table, whichever of them was opened first.
        default_database = default_database.rpartition("/")[0]
    elif connection.kind == "bigquery":
        default_database = connection.settings.get("project", default_database)
    return PhysicalTable(server or connection.server, database or default_database, schema, name)


def _connection(name: str, element: Element) -> DocumentConnection:
    return connection_from(name, dict(attributes(element)))


def connection_from(name: str, found: dict[str, str]) -> DocumentConnection:
    return DocumentConnection(
        name=name,
        kind=found.get("class", ""),
        server=_server(found),
        port=found.get("port", ""),
        database=_database(found),
        schema=found.get("schema", ""),
        username=redact.text(found.get("username", "")),
        initial_sql=redact.sql(found.get("one-time-sql", "").strip()),
        settings={key: redact.text(found[key]) for key in _SETTINGS if found.get(key)},
    )


def _server(found: dict[str, str]) -> str:
    server = found.get("server") or found.get("jdbcurl") or found.get("url")
    if not server and (
        named := _SERVER_IN_OPTIONS.search(found.get("odbc-connect-string-extras", ""))
    ):
        server = named[1]
    return redact.address(server) if server else ""


def _database(found: dict[str, str]) -> str:
    path = found.get("dbname") or found.get("filename", "")
    if found.get("class") == "sqlproxy":
        return path
    if not found.get("dbname") and found.get("directory"):
        path = f"{found['directory']}/{path}"
    if "://" in path:
        return redact.address(path)
    return _TEMPORARY_FOLDER.sub("", redact.text(path).replace("\\", "/"))
