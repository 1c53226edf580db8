"""What a security reviewer should see: in one document, and between two revisions of it."""

from collections.abc import Iterator
from typing import NamedTuple

from console.documents.formulas import tokens
from console.documents.graph import FieldGraph, Node
from console.documents.model import PARAMETERS, DataSource, Document, Field, Finding
from console.documents.names import bracketed
from console.documents.pairing import pair_connections, pair_sheets, pair_sources
from console.documents.security import securing_filters


class _Guard(NamedTuple):
    """The security filters on one field in one place, with all the formulas behind them."""

    label: str
    text: str
    meaning: frozenset[tuple[str, ...]]


def findings(document: Document) -> list[Finding]:
    """Security calculations that nothing filters on."""
    labels = {source.name: source.label for source in document.datasources}
    return [
        Finding(
            "security_unused",
            rule.source,
            rule.field,
            f"{bracketed(rule.label)} in {labels.get(rule.source, rule.source)} calls "
            f"{', '.join(rule.functions)}, but nothing filters on it, so it protects nothing.",
        )
        for rule in document.security
        if rule.state == "unused"
    ]


def findings_between(old: Document, new: Document) -> list[Finding]:
    """Security filters that were removed or changed, and connections that moved."""
    sources = [(before, after) for before, after in pair_sources(old, new) if before and after]
    found = list(_security_findings(old, new, sources)) if old.security else []
    for before, after in sources:
        found += _moves(before, after)
    return found


def _moves(old: DataSource, new: DataSource) -> Iterator[Finding]:
    for before, after in pair_connections(old, new):
        if not (before and after) or "sqlproxy" in (before.kind, after.kind):
            continue
        if before.server.lower() != after.server.lower():
            origin, target = (each.server or "a file" for each in (before, after))
            message = f"A connection of {new.label} moved from {origin} to {target}."
            yield Finding(
                "connection_moved", new.name, after.name, message, before.server, after.server
            )


def _security_findings(
    old: Document, new: Document, sources: list[tuple[DataSource, DataSource]]
) -> Iterator[Finding]:
    successors = {before.name: after for before, after in sources}
    sheets = {
        before.name: after.name
        for before, after in pair_sheets(old.worksheets, new.worksheets)
        if before and after
    }
    old_sources = {source.name: source for source in old.datasources}
    guards = _guards(new)
    for (source_name, name, sheet), before in _guards(old).items():
        source = successors.get(source_name)
        # A filter that went with its sheet or its source leaves nothing open, unless the sheets
        # of that source live on with another.
        if sheet and sheet not in sheets:
            continue
        if source is None and not any(
            source_name in each.sources and each.name in sheets for each in old.worksheets
        ):
            continue
        source = source or old_sources.get(source_name) or DataSource(source_name, None)
        after = guards.get((source.name, name, sheets.get(sheet, "")))
        after = after or guards.get((source.name, name, ""))
        place = f"sheet {sheets[sheet]}" if sheet else f"data source {source.label}"
        subject = f"The security filter on {bracketed(before.label)} of {place}"
        if after is None:
            message = f"{subject} was removed, or no longer depends on the user."
            yield Finding("security_removed", source.name, name, message, before.text)
        elif after.meaning != before.meaning:
            message = f"{subject} was changed."
            yield Finding("security_changed", source.name, name, message, before.text, after.text)


def _guards(document: Document) -> dict[Node, _Guard]:
    graph = FieldGraph(document)
    guards: dict[Node, _Guard] = {}
    for placed in securing_filters(document, graph):
        ref = placed.filter.field
        rule = placed.filter.rule.replace("\r\n", "\n")
        lines = [f"keeps: {rule}"]
        meaning: set[tuple[str, ...]] = {("", rule)}
        for node in graph.upstream(placed.nodes):
            field = graph.fields[node]
            if node[0] != PARAMETERS and (text := _text(field)):
                lines.append(f"{bracketed(field.label)} = {text}")
                meaning.add((field.name, *_meaning(text)))
        key = (ref.source, ref.name, placed.sheet)
        if earlier := guards.get(key):
            lines, meaning = [earlier.text, *lines], meaning | earlier.meaning
        label = graph.fields[placed.nodes[0]].label if placed.nodes[0] in graph.fields else ref.name
        guards[key] = _Guard(label, "\n".join(lines), frozenset(meaning))
    return guards


def _text(field: Field) -> str:
    column = field.column and f"{bracketed(field.relation)}.{bracketed(field.column)}"
    return (field.formula or field.definition or column).replace("\r\n", "\n")


def _meaning(formula: str) -> list[str]:
    """Comments, spacing and the letter case of functions decide nothing."""
    return [token.upper() if token[0].isalpha() else token for token in tokens(formula)]
