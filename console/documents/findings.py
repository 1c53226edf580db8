"""What a security reviewer should see: in one document, and between two revisions of it."""

from collections.abc import Iterator
from typing import NamedTuple

from console.documents.captions import Captions
from console.documents.formulas import tokens
from console.documents.graph import FieldGraph, Node
from console.documents.model import (
    PARAMETERS,
    DataSource,
    Document,
    DocumentConnection,
    DocumentField,
    DocumentFinding,
)
from console.documents.names import bracketed
from console.documents.pairing import pair_connections, pair_sheets, pair_sources
from console.documents.security import gates, securing_filters
from console.documents.virtual import policy_findings

_GAPS = {
    "unused": "nothing filters on it, so it protects nothing",
    "table": "it restricts its own logical table only, so a sheet on the others shows every row",
}


class _Guard(NamedTuple):
    """The security filters on one field in one place, with all the formulas behind them."""

    label: str
    text: str
    meaning: frozenset[tuple[str, ...]]
    # The aliases of the tables whose columns it reads.
    relations: frozenset[str]


def findings(document: Document) -> list[DocumentFinding]:
    """Security calculations that nothing filters on, or that leave tables of their source open."""
    labels = {source.name: source.label for source in document.datasources}
    return [
        DocumentFinding(
            "security_unused",
            rule.source,
            rule.field,
            f"{bracketed(rule.label)} in {labels.get(rule.source, rule.source)} calls "
            f"{', '.join(rule.functions)}, but {_GAPS[rule.state]}.",
        )
        for rule in document.security
        if rule.state in _GAPS
    ]


def findings_between(old: Document, new: Document) -> list[DocumentFinding]:
    """Security filters that were removed or changed, and connections that moved."""
    if old.policies:
        return list(policy_findings(old, new))
    sources = [(before, after) for before, after in pair_sources(old, new) if before and after]
    found = list(_security_findings(old, new, sources)) if old.security else []
    for before, after in sources:
        found += _moves(before, after)
    return found


def _moves(old: DataSource, new: DataSource) -> Iterator[DocumentFinding]:
    """A connection that names another server, or a table that is now read through one."""
    pairs = pair_connections(old, new)
    olds, news = _connections_by_table(old), _connections_by_table(new)
    seen = {(_server(a), _server(b)) for a, b in pairs if a and b}
    for alias, connection in olds.items():
        if alias in news and (move := (_server(connection), _server(news[alias]))) not in seen:
            seen.add(move)
            pairs.append((connection, news[alias]))
    for before, after in pairs:
        if before and before.virtual and (not after or after.virtual != before.virtual):
            yield from _left_virtual(new, before)
        if not (before and after) or "sqlproxy" in (before.kind, after.kind):
            continue
        origin, target = _server(before), _server(after)
        if origin.lower() != target.lower():
            way = f"from {origin or 'a file'} to {target or 'a file'}"
            message = f"A connection of {new.label} moved {way}."
            yield DocumentFinding("connection_moved", new.name, after.name, message, origin, target)


def _left_virtual(new: DataSource, connection: DocumentConnection) -> Iterator[DocumentFinding]:
    if connection.virtual not in new.upstream:
        name = connection.settings.get("resourceName") or connection.virtual
        message = f"{new.label} no longer reads {name}, whose data policies no longer cover it."
        yield DocumentFinding("security_removed", new.name, connection.name, message, name)


def _server(connection: DocumentConnection) -> str:
    instance = connection.settings.get("instancename")
    return f"{connection.server}\\{instance}" if instance else connection.server


def _connections_by_table(source: DataSource) -> dict[str, DocumentConnection]:
    named = {each.name: each for each in source.connections}
    return {
        each.name: named[each.connection] for each in source.relations if each.connection in named
    }


def _security_findings(
    old: Document, new: Document, sources: list[tuple[DataSource, DataSource]]
) -> Iterator[DocumentFinding]:
    successors = {before.name: after for before, after in sources}
    sheets = {
        before.name: after.name
        for before, after in pair_sheets(old.worksheets, new.worksheets)
        if before and after
    }
    old_sources = {source.name: source for source in old.datasources}
    drawn_on = {sheet.name: sheet.sources for sheet in new.worksheets}
    guards = _guards(new)
    secured = {source for source, _, sheet in guards if not sheet}
    for (source_name, name, sheet), before in _guards(old).items():
        # A filter that went with its sheet or its source leaves nothing open, unless the sheets
        # of that source live on with another.
        living = [
            sheets[each.name]
            for each in old.worksheets
            if source_name in each.sources and each.name in sheets
        ]
        if (sheet and sheet not in sheets) or not (living or source_name in successors):
            continue
        earlier = old_sources.get(source_name) or DataSource(source_name, None)
        source = successors.get(source_name, earlier)
        after = guards.get((source.name, name, sheets.get(sheet, "")))
        after = after or guards.get((source.name, name, ""))
        place = f"sheet {sheets[sheet]}" if sheet else f"data source {source.label}"
        subject = f"The security {before.label} of {place}"
        escaped = [each for each in living if drawn_on[each] and secured.isdisjoint(drawn_on[each])]
        if after is None:
            message = f"{subject} was removed, or no longer depends on the user."
            yield DocumentFinding("security_removed", source.name, name, message, before.text)
        elif escaped and not sheet:
            message = f"{subject} no longer covers {', '.join(escaped)}, now on another source."
            yield DocumentFinding("security_removed", source.name, name, message, before.text)
        elif after.meaning != before.meaning:
            message = f"{subject} was changed."
            yield DocumentFinding(
                "security_changed", source.name, name, message, before.text, after.text
            )
        elif rewired := _rewired(earlier, source, before.relations):
            message = f"{subject} relies on a table or a join that was changed."
            yield DocumentFinding("security_changed", source.name, name, message, *rewired)


def _rewired(old: DataSource, new: DataSource, aliases: frozenset[str]) -> tuple[str, str] | None:
    """A filter on an entitlement table is only as good as that table and the joins to the rest.

    A table that only comes or only goes leaves the others tied as they were.
    """
    if not (aliases and old.joins):
        return None
    before, after = _wiring(old, aliases), _wiring(new, aliases)
    lost, gained = ("\n".join(sorted(each)) for each in (before - after, after - before))
    return (lost, gained) if lost and gained else None


def _wiring(source: DataSource, aliases: frozenset[str]) -> set[str]:
    queries = {query.name: " ".join(query.sql.split()) for query in source.custom_sql}
    return {f"{join.kind}: {join.condition}" for join in source.joins} | {
        f"{bracketed(each.name)} = {queries.get(each.name, each.definition)}"
        for each in source.relations
        if each.name in aliases
    }


def _guards(document: Document) -> dict[Node, _Guard]:
    graph, captions = FieldGraph(document), Captions(document)
    values = {each.name: each.value for each in document.parameters}
    guards: dict[Node, _Guard] = {}

    def add(key: Node, label: str, rule: str, nodes: list[Node]) -> None:
        guard = guards.get(key, _Guard(label, "", frozenset(), frozenset()))
        lines, meaning = [guard.text, captions.text(rule, key[0])], {("", rule), *guard.meaning}
        fields = {node: graph.fields[node] for node in graph.upstream(nodes)}
        for node, field in fields.items():
            if text := values.get(node[1]) if node[0] == PARAMETERS else _text(field):
                lines.append(f"{bracketed(field.label)} = {captions.formula(text, node[0])}")
                meaning.add((field.name, *_meaning(text)))
        relations = guard.relations.union(each.relation for each in fields.values()) - {""}
        guards[key] = _Guard(label, "\n".join(lines).lstrip(), frozenset(meaning), relations)

    for placed in securing_filters(document, graph):
        ref, field = placed.filter.field, graph.fields.get(placed.nodes[0])
        label = f"filter on {bracketed(field.label if field else ref.name)}"
        rule = placed.filter.rule.replace("\r\n", "\n")
        add((ref.source, ref.name, placed.sheet), label, f"keeps: {rule}", placed.nodes)
    for source in document.datasources:
        for gate in gates(source, graph):
            if gate.restricts:
                rule = " ".join(gate.text.split())
                if gate.is_scoped:
                    rule += " (in its own logical table only)"
                add((source.name, gate.name, ""), f"rule in the {gate.name}", rule, gate.nodes)
    return guards


def _text(field: DocumentField) -> str:
    column = field.column and f"{bracketed(field.relation)}.{bracketed(field.column)}"
    # Custom SQL can fill an output from other columns.
    behind = sorted({each.name.lower() or "no column" for each in field.origins})
    if column and behind != [field.column.lower()]:
        column += f" from {', '.join(behind)}"
    return (field.formula or field.definition or column).replace("\r\n", "\n")


def _meaning(formula: str) -> list[str]:
    """Comments, spacing and the letter case of functions decide nothing."""
    return [token.upper() if token[0].isalpha() else token for token in tokens(formula)]
