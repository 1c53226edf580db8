"""What changed in meaning between two documents. Things are matched by their internal names."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from console.documents.model import (
    Change,
    Connection,
    Dashboard,
    DataSource,
    Document,
    Field,
    Filter,
    Join,
    Relation,
    Worksheet,
)
from console.documents.names import bracketed
from console.documents.pairing import (
    pair_connections,
    pair_sheets,
    pair_sources,
    pair_up,
    same_database,
)

# A file states these only once someone has customised the field, so silence is no value.
_ONLY_IF_BOTH_SAY = frozenset({"role", "aggregation", "datatype"})


class _Item(NamedTuple):
    """One thing as the diff sees it. Its first aspect stands for it when it comes or goes."""

    name: str
    label: str
    aspects: dict[str, str]


def diff(old: Document, new: Document) -> list[Change]:
    """Empty when nothing of meaning changed. What an added or removed thing holds is not listed."""
    changes: list[Change] = []
    for before, after in pair_sources(old, new):
        if before and after:
            changes += _source_changes(before, after)
        else:
            changes += _changes("datasource", _source_item(before), _source_item(after))
    changes += _compare("parameter", _parameters(old), _parameters(new))
    changes += _compare("join", _joins(old.blends), _joins(new.blends))
    filters = [_filters(each.shared_filters, _labels(each)) for each in (old, new)]
    changes += _compare("filter", *filters, within="all sheets")
    changes += _view_changes(old, new)
    return changes


def _compare(
    kind: str, old: Iterable[_Item], new: Iterable[_Item], *, within: str = ""
) -> Iterator[Change]:
    for before, after in pair_up(list(old), list(new), [lambda item: item.name]):
        yield from _changes(kind, before, after, within)


def _changes(kind: str, old: _Item | None, new: _Item | None, within: str = "") -> Iterator[Change]:
    if old and new:
        if old.label != new.label and kind != "filter":
            yield Change("renamed", kind, new.name, new.label, within, "name", old.label, new.label)
        if differing := [key for key in {**old.aspects, **new.aspects} if _differs(key, old, new)]:
            before, after = _show(old, differing), _show(new, differing)
            yield Change(
                "changed", kind, new.name, new.label, within, ", ".join(differing), before, after
            )
    elif item := old or new:
        aspect, text = next(
            ((key, value) for key, value in item.aspects.items() if value), ("", None)
        )
        text = text and _lines(text)
        if old:
            yield Change("removed", kind, item.name, item.label, within, aspect, before=text)
        else:
            yield Change("added", kind, item.name, item.label, within, aspect, after=text)


def _differs(key: str, old: _Item, new: _Item) -> bool:
    before, after = old.aspects.get(key, ""), new.aspects.get(key, "")
    if before == after or (key in _ONLY_IF_BOTH_SAY and not (before and after)):
        return False
    return _lines(before) != _lines(after)


def _lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()


def _show(item: _Item, keys: list[str]) -> str:
    if len(keys) == 1:
        return _lines(item.aspects.get(keys[0], ""))
    return "\n".join(f"{key}: {_lines(item.aspects.get(key, ''))}" for key in keys)


def _source_item(source: DataSource | None) -> _Item | None:
    if source is None:
        return None
    return _Item(
        source.name, source.label, {"connections": "\n".join(map(_address, source.connections))}
    )


def _source_changes(old: DataSource, new: DataSource) -> Iterator[Change]:
    within = new.label
    if old.label != new.label and (old.caption or new.caption):
        yield Change("renamed", "datasource", new.name, new.label, "", "name", old.label, new.label)
    for before, after in pair_connections(old, new):
        yield from _connection_changes(before, after, within)
    if old.extract != new.extract:
        yield Change("added" if new.extract else "removed", "extract", new.name, new.label, within)
    yield from _relation_changes(old, new)
    yield from _compare("join", _joins(old.joins), _joins(new.joins), within=within)
    yield from _compare("field", _fields(old.fields), _fields(new.fields), within=within)
    hierarchies = [
        [
            _Item(each.name, each.name, {"levels": ", ".join(each.fields)})
            for each in source.hierarchies
        ]
        for source in (old, new)
    ]
    yield from _compare("hierarchy", *hierarchies, within=within)
    filters = [
        _filters(each.filters, {(each.name, field.name): field.label for field in each.fields})
        for each in (old, new)
    ]
    yield from _compare("filter", *filters, within=within)


def _address(connection: Connection) -> str:
    return " ".join(
        part for part in (connection.kind, connection.server, connection.database) if part
    )


def _connection_changes(
    old: Connection | None, new: Connection | None, within: str
) -> Iterator[Change]:
    if not (old and new):
        items = [
            _Item(each.name, _address(each), {"connection": _address(each)}) if each else None
            for each in (old, new)
        ]
        yield from _changes("connection", items[0], items[1], within)
        return
    label = _address(new)
    before, after = (_Item(new.name, label, _connection_aspects(each)) for each in (old, new))
    if same_database(old, new):
        before.aspects["database"] = new.database
    yield from _changes("connection", before, after, within)
    scripts = [
        _Item(new.name, label, {"sql": each.initial_sql}) if each.initial_sql else None
        for each in (old, new)
    ]
    yield from _changes("initial_sql", scripts[0], scripts[1], within)


def _connection_aspects(connection: Connection) -> dict[str, str]:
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


def _relation_changes(old: DataSource, new: DataSource) -> Iterator[Change]:
    within = new.label
    queries = [
        [_Item(query.name, query.name, {"sql": query.sql}) for query in source.custom_sql]
        for source in (old, new)
    ]
    keys: list[Callable[[_Item], object]] = [
        lambda item: item.name,
        lambda item: item.aspects["sql"],
    ]
    for before, after in pair_up(queries[0], queries[1], keys):
        yield from _changes("custom_sql", before, after, within)
    tables = [
        [_table_item(source, each) for each in source.relations if each.kind != "text"]
        for source in (old, new)
    ]
    yield from _compare("table", *tables, within=within)


def _table_item(source: DataSource, relation: Relation) -> _Item:
    """The table as the relation names it: a connection's own change is listed once, by itself."""
    written = (
        relation.definition
        if relation.kind == "table"
        else f"{relation.kind} {relation.definition}"
    )
    aspects = {"table": written}
    if len(source.connections) > 1:
        aspects["connection"] = relation.connection
    return _Item(relation.name, relation.name, aspects)


def _joins(joins: list[Join]) -> list[_Item]:
    return [
        _Item(each.name, each.name, {"condition": each.condition, "type": each.kind})
        for each in joins
    ]


def _fields(fields: Iterable[Field]) -> Iterator[_Item]:
    for field in fields:
        if field.kind == "generated":
            continue
        aspects = {"formula": field.formula or "", "definition": field.definition}
        if field.kind == "column":
            aspects["column"] = (
                field.column and f"{bracketed(field.relation)}.{bracketed(field.column)}"
            )
            # A calculation's type and role follow from its formula.
            aspects.update(datatype=field.datatype, role=field.role)
        aspects.update(aggregation=field.aggregation, hidden="yes" if field.hidden else "no")
        yield _Item(field.name, field.label, aspects)


def _labels(document: Document) -> dict[tuple[str, str], str]:
    return {
        (each.name, field.name): field.label
        for each in document.datasources
        for field in each.fields
    }


def _filters(filters: list[Filter], labels: dict[tuple[str, str], str]) -> list[_Item]:
    rules: dict[tuple[str, str], list[str]] = {}
    for each in filters:
        rule = f"on the extract: {each.rule}" if each.extract else each.rule
        rules.setdefault((each.field.source, each.field.name), []).append(rule)
    return [
        _Item(key[1], labels.get(key, key[1]), {"rule": "\n".join(sorted(found))})
        for key, found in rules.items()
    ]


def _parameters(document: Document) -> list[_Item]:
    return [
        _Item(
            each.name,
            each.label,
            {"value": each.value, "datatype": each.datatype, "allowed": each.domain},
        )
        for each in document.parameters
    ]


def _view_changes(old: Document, new: Document) -> Iterator[Change]:
    renames: dict[str, str] = {}
    labels = _labels(old), _labels(new)
    for before, after in pair_sheets(old.worksheets, new.worksheets):
        if before and after:
            renames[before.name] = after.name
            yield from _sheet_changes(before, after, *labels)
        else:
            yield from _changes("worksheet", _sheet_item(before), _sheet_item(after))
    for kind, olds, news in (
        ("dashboard", old.dashboards, new.dashboards),
        ("story", old.stories, new.stories),
    ):
        keys: list[Callable[[Dashboard], object]] = [
            lambda each: each.name,
            lambda each: each.id,
            lambda each: each.sheets,
        ]
        for first, second in pair_up(olds, news, keys):
            yield from _changes(
                kind, _dashboard_item(kind, first, renames), _dashboard_item(kind, second, {})
            )
            if first and second:
                renames[first.name] = second.name
    yield from _compare("action", _actions(old, renames), _actions(new, {}))


def _sheet_item(sheet: Worksheet | None) -> _Item | None:
    return _Item(sheet.name, sheet.name, dict(sheet.shelves)) if sheet else None


def _sheet_changes(
    old: Worksheet, new: Worksheet, *labels: dict[tuple[str, str], str]
) -> Iterator[Change]:
    if old == new:
        return
    sheets = (old, new)
    local = [
        {
            (source, field.name): field
            for source, fields in each.local_fields.items()
            for field in fields
        }
        for each in sheets
    ]
    # An ad hoc formula's caption is its text, so it has no name to change.
    formulas = [
        [
            _Item(f.name, f.name, {"formula": f.formula})
            for f in each.values()
            if f.formula and not f.echoed
        ]
        for each in local
    ]
    filters = [
        _filters(sheet.filters, _filter_labels(sheet, known, own))
        for sheet, known, own in zip(sheets, labels, local, strict=True)
    ]
    inner = [
        *_compare("shelf_formula", *formulas, within=new.name),
        *_compare("filter", *filters, within=new.name),
    ]
    before, after = (_Item(each.name, each.name, dict(each.shelves)) for each in sheets)
    if not inner and old.shelves == new.shelves:
        # Titles, tooltips, sorts and reference lines.
        for item, sheet in ((before, old), (after, new)):
            shown = {bracketed(use.field.name) for use in sheet.uses if use.way == "shelf"}
            item.aspects["fields"] = "\n".join(sorted(shown))
    yield from _changes("worksheet", before, after)
    yield from inner


def _filter_labels(
    sheet: Worksheet, known: dict[tuple[str, str], str], own: dict[tuple[str, str], Field]
) -> dict[tuple[str, str], str]:
    keys = [(each.field.source, each.field.name) for each in sheet.filters]
    return {key: own[key].label if key in own else known.get(key, key[1]) for key in keys}


def _dashboard_item(
    kind: str, dashboard: Dashboard | None, renames: dict[str, str]
) -> _Item | None:
    if dashboard is None:
        return None
    sheets = [renames.get(sheet, sheet) for sheet in dashboard.sheets]
    listing = "\n".join(sheets if kind == "story" else sorted(sheets))
    return _Item(dashboard.name, dashboard.name, {"sheets": listing})


def _actions(document: Document, renames: dict[str, str]) -> Iterator[_Item]:
    renamed = {old: new for old, new in renames.items() if old != new}
    for action in document.actions:
        definition = action.definition
        for old, new in renamed.items():
            definition = re.sub(
                rf"(?<=[=,:]){re.escape(old)}(?=[,?\n]|$)", new.replace("\\", "\\\\"), definition
            )
        lines = "\n".join(sorted(definition.split("\n")))
        yield _Item(action.name, action.caption or action.name, {"definition": lines})
