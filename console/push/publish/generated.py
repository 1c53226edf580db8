"""Writes a model without Tableau Desktop: Fact joined to Entitlement, filtered by USERNAME().

Tableau does not document the format, so this keeps to the few parts that its own samples show. An
inner join makes one logical table, so no sheet can read the facts without the filter.
"""

import zipfile
from collections.abc import Collection, Sequence
from itertools import count
from pathlib import Path

from lxml import etree

from console.documents.model import Document
from console.documents.names import bracketed
from console.errors import InputError
from console.push.publish.model import ENTITLEMENT, FACT, SCHEMA, ByteProgress, store_data
from console.push.sources import HyperColumn

_NAME = "federated.tabops"
_CONNECTION = "hyper.tabops"
_DATA = "Data/Extracts/data.hyper"
_USER = "http://www.tableausoftware.com/xml/user"
_DATATYPES = {
    "string": ("TEXT", "VARCHAR", "CHAR"),
    "integer": ("BIGINT", "INTEGER", "SMALLINT"),
    "real": ("DOUBLE PRECISION", "REAL", "NUMERIC"),
    "boolean": ("BOOLEAN",),
    "date": ("DATE",),
    "datetime": ("TIMESTAMP", "TIMESTAMPTZ", "TIME"),
}


def secured_model(
    fact: Sequence[HyperColumn],
    entitlement: Sequence[HyperColumn],
    on: Sequence[tuple[str, str]],
    user_column: str,
) -> bytes:
    """The .tds. `on` pairs a column of the facts with one of the entitlements."""
    tables = {FACT: fact, ENTITLEMENT: entitlement}
    fields = _field_names(tables)
    attributes = {"formatted-name": _NAME, "inline": "true", "version": "18.1"}
    root = etree.Element("datasource", attributes, nsmap={"user": _USER})
    connection = _add(root, "connection", {"class": "federated"})
    _add_file(connection)
    _add_join(connection, on)
    cols = _add(connection, "cols")
    for table, columns in tables.items():
        for column in columns:
            field = bracketed(fields[table, column.name])
            _add(cols, "map", {"key": field, "value": _path(table, column.name)})
            if datatype := datatype_of(column):
                is_key = any(column.name in pair for pair in on)
                _add_field(root, field, datatype, is_key=is_key)
    _add_filter(root, fields[ENTITLEMENT, user_column], fields.values())
    return etree.tostring(root, encoding="utf-8", xml_declaration=True, pretty_print=True)


def pack(
    document: bytes, data: Path, destination: Path, progress: ByteProgress | None = None
) -> None:
    """Write the .tdsx. `data` is a .hyper file with Extract.Fact and Extract.Entitlement."""
    with zipfile.ZipFile(destination, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("model.tds", document)
        store_data(archive, _DATA, data, progress)


def is_generated(document: Document) -> bool:
    return document.datasources[0].name == _NAME


def datatype_of(column: HyperColumn) -> str | None:
    """Tableau's type for the column. None leaves it to Tableau."""
    return next((name for name, kinds in _DATATYPES.items() if column.kind in kinds), None)


def _field_names(tables: dict[str, Sequence[HyperColumn]]) -> dict[tuple[str, str], str]:
    """As in Desktop, a name that is taken gets its table's name after it."""
    fields: dict[tuple[str, str], str] = {}
    for table, columns in tables.items():
        for column in columns:
            name = column.name
            if _is_taken(name, fields.values()):
                name = _unused(f"{name} ({table})", fields.values())
            fields[table, column.name] = name
    return fields


def _is_taken(name: str, names: Collection[str]) -> bool:
    return name.casefold() in map(str.casefold, names)


def _unused(name: str, names: Collection[str]) -> str:
    choices = (f"{name} {number}" if number else name for number in count())
    return next(choice for choice in choices if not _is_taken(choice, names))


def _path(*names: str) -> str:
    return ".".join(map(bracketed, names))


def _add(
    parent: etree._Element, tag: str, attributes: dict[str, str] | None = None
) -> etree._Element:
    try:
        return etree.SubElement(parent, tag, attributes)
    except ValueError:
        raise InputError(
            "A column's name holds a control character, which a model cannot. Rename the column."
        ) from None


def _add_file(connection: etree._Element) -> None:
    named = {"caption": "data", "name": _CONNECTION}
    file = {
        "authentication": "auth-none",
        "author-locale": "en_US",
        "class": "hyper",
        "dbname": _DATA,
        "default-settings": "yes",
        "sslmode": "",
        "username": "tableau_internal_user",
    }
    _add(_add(_add(connection, "named-connections"), "named-connection", named), "connection", file)


def _add_join(connection: etree._Element, on: Sequence[tuple[str, str]]) -> None:
    join = _add(connection, "relation", {"join": "inner", "type": "join"})
    clause = _add(join, "clause", {"type": "join"})
    if len(on) > 1:
        clause = _add(clause, "expression", {"op": "AND"})
    for fact, entitlement in on:
        equal = _add(clause, "expression", {"op": "="})
        _add(equal, "expression", {"op": _path(FACT, fact)})
        _add(equal, "expression", {"op": _path(ENTITLEMENT, entitlement)})
    for name in (FACT, ENTITLEMENT):
        table = {"connection": _CONNECTION, "name": name, "table": _path(SCHEMA, name)}
        _add(join, "relation", table | {"type": "table"})


def _add_field(root: etree._Element, field: str, datatype: str, *, is_key: bool) -> etree._Element:
    if datatype in ("integer", "real") and not is_key:
        use = {"role": "measure", "type": "quantitative"}
    else:
        is_named = datatype in ("string", "boolean")
        use = {"role": "dimension", "type": "nominal" if is_named else "ordinal"}
    return _add(root, "column", {"datatype": datatype, "name": field} | use)


def _add_filter(root: etree._Element, user_field: str, fields: Collection[str]) -> None:
    name = bracketed(_unused("User Filter", fields))
    formula = {"class": "tableau", "formula": f"{bracketed(user_field)} = USERNAME()"}
    _add(_add_field(root, name, "boolean", is_key=False), "calculation", formula)
    kept = {"function": "member", "level": name, "member": "true"}
    shown = {"ui-domain": "database", "ui-enumeration": "inclusive", "ui-marker": "enumerate"}
    _add(
        _add(root, "filter", {"class": "categorical", "column": name, "filter-group": "2"}),
        "groupfilter",
        kept | {f"{{{_USER}}}{key}": value for key, value in shown.items()},
    )
