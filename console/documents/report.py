"""A Document as `tabops inspect --json` gives it: indexes resolved, and lineage worked out."""

from typing import Any

import msgspec

from console.documents.limits import bounded_document
from console.documents.lineage import Leaf, Lineage, origin_label
from console.documents.model import (
    PARAMETERS,
    DataSource,
    Document,
    DocumentField,
    FlowOutput,
    Ref,
    Usage,
    Worksheet,
)

Record = dict[str, Any]


@bounded_document()
def report(file: str, document: Document) -> Record:
    lineage = Lineage(document)
    usage = lineage.usage()
    needed = [leaf for leaf in lineage.leaves() if leaf.ways]
    return {
        "file": file,
        "kind": document.kind,
        "error": None,
        "worksheets": [_worksheet(sheet) for sheet in document.worksheets],
        "dashboards": [_pick(each, "name", "sheets") for each in document.dashboards],
        "stories": [_pick(each, "name", "sheets") for each in document.stories],
        "parameters": [
            _pick(each, "name", "caption", "datatype", "value")
            | {"usage": usage[Ref(PARAMETERS, each.name)]}
            for each in document.parameters
        ],
        "datasources": [_source(source, usage) for source in document.datasources],
        "blends": document.blends,
        "used_columns": _used_columns(needed),
        "published_fields": [
            {"published": leaf.origin.published, "field": leaf.origin.name, "ways": leaf.ways}
            for leaf in needed
            if leaf.origin.kind == "published"
        ],
        "unresolved": [
            _place(leaf) | {"cause": leaf.origin.cause, "datasource": leaf.source.name}
            for leaf in needed
            if leaf.origin.kind == "unresolved"
        ],
        "security": document.security,
        "warnings": document.warnings,
        "steps": [_pick(each, "name", "kind", "definition", "follows") for each in document.steps],
        "outputs": [_output(each, document, lineage) for each in document.outputs],
    }


def _output(output: FlowOutput, document: Document, lineage: Lineage) -> Record:
    def origins(name: str) -> list[str]:
        found = lineage.origins(Ref(document.datasources[0].name, name))
        return [origin_label(*each) for each in found if each[1].kind != "constant"]

    columns = [{"name": label, "from": origins(name)} for label, name in output.columns.items()]
    return _pick(output, "kind", "name", "project") | {"columns": columns}


def failure(file: str, error: str) -> Record:
    """The same keys as a report, so that a script need not look before it reads."""
    return report(file, Document("workbook")) | {"kind": None, "error": error}


def _pick(record: msgspec.Struct, *keys: str) -> Record:
    return {key: getattr(record, key) for key in keys}


def _worksheet(sheet: Worksheet) -> Record:
    uses = [
        {"datasource": use.field.source, "field": use.field.name, "way": use.way}
        for use in sheet.uses
    ]
    return _pick(sheet, "name", "hidden") | {"uses": uses}


def _source(source: DataSource, usage: dict[Ref, Usage]) -> Record:
    return _pick(source, "name", "caption", "connections", "published", "extract", "tables") | {
        "custom_sql": [
            _pick(query, "name", "sql")
            | {
                "tables": [source.tables[index] for index in query.tables],
                "unresolved": query.unresolved or None,
            }
            for query in source.custom_sql
        ],
        "joins": source.joins,
        "filters": [
            {"field": each.field.name} | _pick(each, "rule", "extract") for each in source.filters
        ],
        "hierarchies": source.hierarchies,
        "fields": [
            _field(field, usage[Ref(source.name, field.name)])
            for field in source.fields
            # The sets that Tableau makes for actions are not the author's.
            if not (field.kind == "generated" and field.definition)
        ],
    }


def _field(field: DocumentField, usage: Usage) -> Record:
    inputs = [{"datasource": ref.source, "field": ref.name} for ref in field.inputs]
    described = _pick(field, "name", "caption", "formula", "kind", "datatype", "hidden")
    return described | {"inputs": inputs, "usage": usage}


def _place(leaf: Leaf) -> Record:
    table = None if leaf.origin.table is None else leaf.source.tables[leaf.origin.table]
    parts = msgspec.structs.astuple(table) if table else (None,) * 4
    keys = ("server", "database", "schema", "table", "column")
    return dict(zip(keys, (*parts, leaf.origin.name or None), strict=True))


def _used_columns(needed: list[Leaf]) -> list[Record]:
    """One entry a physical column, however many sources read it."""
    columns: dict[tuple[str, ...], Record] = {}
    for leaf in needed:
        if leaf.origin.kind == "column":
            place = _place(leaf)
            key = tuple(part or "" for part in place.values())
            entry = columns.setdefault(key, place | {"ways": [], "usage": leaf.usage})
            entry["ways"] += [way for way in leaf.ways if way not in entry["ways"]]
    return [columns[key] for key in sorted(columns)]
