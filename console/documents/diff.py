"""What changed in meaning between two documents. Things are matched by their internal names."""

from collections.abc import Callable, Iterable, Iterator

from console.documents.diff_items import Item, changes_of, compare, field_labels, filter_items
from console.documents.diff_views import view_changes
from console.documents.model import (
    DataSource,
    Document,
    DocumentChange,
    DocumentConnection,
    DocumentField,
    Join,
)
from console.documents.names import bracketed
from console.documents.pairing import pair_connections, pair_sources, pair_up, same_database


def diff(old: Document, new: Document) -> list[DocumentChange]:
    """Empty when nothing of meaning changed. What an added or removed thing holds is not listed."""
    changes: list[DocumentChange] = []
    for before, after in pair_sources(old, new):
        if before and after:
            found = _source_changes(before, after)
            # A flow's steps say what became of its tables and fields.
            changes += [
                e for e in found if new.kind != "flow" or e.object not in ("field", "table")
            ]
        else:
            changes += changes_of("datasource", _source_item(before), _source_item(after))
    changes += compare("step", _steps(old), _steps(new))
    changes += compare("policy", _policies(old), _policies(new))
    changes += compare("parameter", _parameters(old), _parameters(new))
    changes += compare("join", _joins(old.blends), _joins(new.blends))
    filters = [filter_items(each.shared_filters, field_labels(each)) for each in (old, new)]
    changes += compare("filter", *filters, within="all sheets")
    changes += view_changes(old, new)
    return changes


def _source_item(source: DataSource | None) -> Item | None:
    if source is None:
        return None
    return Item(
        source.name, source.label, {"connections": "\n".join(map(_address, source.connections))}
    )


def _source_changes(old: DataSource, new: DataSource) -> Iterator[DocumentChange]:
    within = new.label
    if old.label != new.label and (old.caption or new.caption):
        yield DocumentChange(
            "renamed", "datasource", new.name, new.label, "", "name", old.label, new.label
        )
    for before, after in pair_connections(old, new):
        yield from _connection_changes(before, after, within)
    if old.extract != new.extract:
        yield DocumentChange(
            "added" if new.extract else "removed", "extract", new.name, new.label, within
        )
    yield from _relation_changes(old, new)
    if not (old.relations or new.relations):
        tables = ([Item(t.label, t.label, {}) for t in each.tables] for each in (old, new))
        yield from compare("table", *tables, within=within)
    yield from compare("join", _joins(old.joins), _joins(new.joins), within=within)
    aliases = {each.name for each in old.relations} & {each.name for each in new.relations}
    yield from compare(
        "field", *(_fields(each.fields, aliases) for each in (old, new)), within=within
    )
    yield from compare("hierarchy", _hierarchies(old), _hierarchies(new), within=within)
    filters = [
        filter_items(each.filters, {(each.name, field.name): field.label for field in each.fields})
        for each in (old, new)
    ]
    yield from compare("filter", *filters, within=within)


def _address(connection: DocumentConnection) -> str:
    return " ".join(filter(None, (connection.kind, connection.server, connection.database)))


def _connection_item(each: DocumentConnection | None) -> Item | None:
    return Item(each.name, _address(each), {"connection": _address(each)}) if each else None


def _connection_changes(
    old: DocumentConnection | None, new: DocumentConnection | None, within: str
) -> Iterator[DocumentChange]:
    if not (old and new):
        yield from changes_of("connection", _connection_item(old), _connection_item(new), within)
        return
    label = _address(new)
    before, after = (Item(new.name, label, _connection_aspects(each)) for each in (old, new))
    if same_database(old, new):
        before.aspects["database"] = new.database
    yield from changes_of("connection", before, after, within)
    scripts = [
        Item(new.name, label, {"sql": each.initial_sql}) if each.initial_sql else None
        for each in (old, new)
    ]
    yield from changes_of("initial_sql", scripts[0], scripts[1], within)


def _connection_aspects(connection: DocumentConnection) -> dict[str, str]:
    aspects = {
        "class": connection.kind,
        "server": connection.server.lower(),
        "port": connection.port,
        "database": connection.database,
        "schema": connection.schema,
        "username": connection.username,
        **connection.settings,
    }
    if connection.kind == "sqlproxy":
        # The rest describes Tableau Server itself, and publishing rewrites it.
        return {key: aspects[key] for key in ("class", "database")}
    return aspects


def _relation_changes(old: DataSource, new: DataSource) -> Iterator[DocumentChange]:
    keys: list[Callable[[Item], object]] = [
        lambda item: item.name,
        lambda item: next(iter(item.aspects.values())),
    ]
    for kind in ("custom_sql", "table"):
        for before, after in pair_up(_relations(old, kind), _relations(new, kind), keys):
            yield from changes_of(kind, before, after, new.label)


def _relations(source: DataSource, kind: str) -> list[Item]:
    """Each as the file names it: a connection's own change is listed once, by itself."""
    queries = {query.name: query.sql for query in source.custom_sql}
    items = []
    for relation in source.relations:
        if (relation.name in queries) != (kind == "custom_sql"):
            continue
        written = f"{relation.kind} {relation.definition}".removeprefix("table ")
        aspects = {"sql": queries[relation.name]} if kind == "custom_sql" else {"table": written}
        if len(source.connections) > 1:
            aspects["connection"] = relation.connection
        items.append(Item(relation.name, relation.name, aspects))
    return items


def _hierarchies(source: DataSource) -> list[Item]:
    return [Item(h.name, h.name, {"levels": ", ".join(h.fields)}) for h in source.hierarchies]


def _joins(joins: list[Join]) -> list[Item]:
    return [
        Item(each.name, each.name, {"condition": each.condition, "type": each.kind})
        for each in joins
    ]


def _fields(fields: Iterable[DocumentField], aliases: set[str]) -> Iterator[Item]:
    """`aliases` are those on both sides, so that a renamed table is not listed for each field."""
    for field in fields:
        if field.kind == "generated":
            continue
        aspects = {"formula": field.formula or "", "definition": field.definition}
        if field.kind == "column":
            path = (field.relation if field.relation in aliases else "", field.column)
            aspects["column"] = ".".join(bracketed(part) for part in path if part)
            # A calculation's type and role follow from its formula.
            aspects.update(datatype=field.datatype, role=field.role)
        aspects.update(aggregation=field.aggregation, hidden="yes" if field.hidden else "no")
        yield Item(field.name, field.label, aspects | {"aliases": field.aliases})


def _parameters(document: Document) -> list[Item]:
    return [
        Item(
            each.name,
            each.label,
            {"value": each.value, "datatype": each.datatype, "allowed": each.domain},
        )
        for each in document.parameters
    ]


def _steps(document: Document) -> list[Item]:
    return [
        Item(
            each.id,
            each.name,
            {"definition": each.definition, "follows": each.follows, "digest": each.digest},
        )
        for each in document.steps
    ]


def _policies(document: Document) -> list[Item]:
    return [
        Item(each.id, each.name, {"condition": each.text, "digest": each.digest})
        for each in document.policies
    ]
