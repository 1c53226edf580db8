"""Virtual connections, and the documents that read one. No vendor source settles their format."""

from collections.abc import Iterator

from msgspec.structs import replace

from console.documents import names, redact
from console.documents.connections import hidden_because
from console.documents.jsontext import Json, at, digest, strings, text_at
from console.documents.limits import spend
from console.documents.model import (
    DataPolicy,
    DataSource,
    Document,
    DocumentField,
    DocumentFinding,
    Origin,
    PhysicalTable,
    Read,
    SecurityRule,
)
from console.documents.pairing import pair_up

_SOURCE = "virtualconnection"
_UNREAD = DataPolicy("", "(policies in an unknown shape)", "", "")


def read_virtual_connection(content: Json) -> Document:
    source = DataSource(_SOURCE, "Tables")
    document = Document("virtualconnection", [source])
    policies = at(content, "policyCollection", "policies")
    if isinstance(policies, list):
        document.policies = [_policy(each, number) for number, each in enumerate(policies, 1)]
        document.security = [
            SecurityRule(_SOURCE, each.id, each.name, "enforced", ()) for each in document.policies
        ]
    else:
        # Any change to the content may then be a change to a policy.
        document.policies = [replace(_UNREAD, digest=digest(content))]
        document.warnings.append("Its data policies are in a shape that is not known.")
    tables = at(content, "revision", "revisableProperties", "tables")
    ruled = "\n".join(strings(policies)).casefold()
    fields: dict[str, DocumentField] = {}
    for table in tables if isinstance(tables, list) and tables else [None]:
        if cause := _add_table(source, at(table, "revisableProperties"), ruled, fields):
            document.warnings.append(f"{cause[0].upper()}{cause[1:]}.")
    source.fields = list(fields.values())
    return document


def _policy(policy: object, number: int) -> DataPolicy:
    name = text_at(policy, "name") or f"Data policy {number}"
    key = text_at(policy, "luid") or text_at(policy, "name") or digest(policy)
    return DataPolicy(key, name, redact.formula(text_at(policy, "condition")), digest(policy))


def _add_table(
    source: DataSource, table: object, ruled: str, fields: dict[str, DocumentField]
) -> str | None:
    """Returns why its columns are not known, if they are not. `ruled` is the policies' text."""
    number, physical = None, at(table, "physicalIdentifier")
    if qualified := text_at(physical, "qualifiedName"):
        *outer, name = names.parts(qualified)
        database, schema = ("", "", *outer)[-2:]
        database = text_at(physical, "databaseName") or database
        number = len(source.tables)
        source.tables.append(
            PhysicalTable("", database, text_at(physical, "schemaName") or schema, name)
        )
    columns = at(table, "columns")
    spelt = [_spellings(each) for each in columns] if isinstance(columns, list) else []
    if number is None or not spelt or not all(spelt):
        what = "its tables" if number is None else f"the columns of {source.tables[number].label}"
        cause = f"{what} are in a shape that is not known"
        source.reads.append(Read(Origin("unresolved", "", number, cause=cause), "listed", "table"))
        return cause
    for column, spellings in zip(columns, spelt, strict=True):
        origins = tuple(Origin("column", each, number) for each in spellings)
        for each in spellings:
            # Readers are matched by a column's name alone, so namesakes are one field.
            field = fields.setdefault(each, DocumentField(each, "column", None, None))
            field.origins += origins
            spend((len(field.origins) + len(ruled) // 100) // 10 + len(origins))
        ids = filter(None, (text_at(column, "luid"), text_at(column, "id")))
        if any(each.casefold() in ruled for each in (*spellings, *ids)):
            cause = "a data policy may name it"
            source.reads += [
                Read(replace(each, kind="unresolved", cause=cause), "security", "data policy")
                for each in origins
            ]
    return None


def _spellings(column: object) -> list[str]:
    """A column can be renamed, and which key holds which name is not known: each counts."""
    parts = (column, at(column, "revisableProperties"), at(column, "physicalIdentifier"))
    found = (
        names.plain(value)
        for part in parts
        if isinstance(part, dict)
        for key, value in part.items()
        if key.lower().endswith(("name", "caption")) and value and isinstance(value, str)
    )
    return list(dict.fromkeys(found))


def link_virtual_reads(source: DataSource) -> None:
    """Tie what a source reads through a virtual connection to that one's id."""
    luids = {hidden_because(each): each.virtual for each in source.connections if each.virtual}
    if not luids:
        return

    def linked(origin: Origin) -> Origin:
        return replace(origin, published=luids.get(origin.cause, origin.published))

    # A query's outputs say nothing of the columns that it reads.
    source.reads += [
        Read(Origin("unresolved", cause=query.unresolved), "listed", query.name)
        for query in source.custom_sql
        if query.unresolved in luids
    ]
    source.reads = [replace(read, origin=linked(read.origin)) for read in source.reads]
    for field in source.fields:
        field.origins = tuple(map(linked, field.origins))


def virtual_tables(source: DataSource, origin: Origin) -> list[PhysicalTable]:
    """The tables that may hold a column behind a virtual connection, as the reader names them.

    They find the reader even where the connection itself cannot be read.
    """
    if not origin.cause:
        return []
    spend(len(source.connections) // 4)
    through = {
        e.name
        for e in source.connections
        if e.virtual is not None and hidden_because(e) == origin.cause
    }
    if not through:
        return []
    spend(len(source.relations))
    return [
        PhysicalTable("", "", "", names.parts(each.definition or each.name)[-1])
        for each in source.relations
        if each.connection in through and each.kind == "table"
    ]


def policy_findings(old: Document, new: Document) -> Iterator[DocumentFinding]:
    is_unread = any(not each.id for each in new.policies)
    for before, after in pair_up(old.policies, new.policies, [lambda p: p.id, lambda p: p.name]):
        if before is None or (after and after.digest == before.digest):
            continue
        subject = f"The data policy {before.name}"
        sides = before.text, after.text if after else None
        if not before.id:
            message = "A data policy may have changed: the content did, and its shape is not known."
        elif after:
            message = f"{subject} was changed."
        elif is_unread:
            message = f"{subject} can no longer be read, and may be gone."
        else:
            message = f"{subject} was removed."
            yield DocumentFinding("security_removed", _SOURCE, before.id, message, before.text)
            continue
        yield DocumentFinding("security_changed", _SOURCE, before.id, message, *sides)
