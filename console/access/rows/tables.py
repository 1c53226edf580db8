"""How a model's tables hang together, and which of them hold facts."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from console.access.rows.parsing import Formulas
from console.access.rows.terms import Cell, Term
from console.documents.model import DataSource

# A physical table's schema and name.
Place = tuple[str, str]
_FIGURES = ("integer", "real", "date", "datetime")


@dataclass
class ModelTable:
    alias: str
    # None for a query, a union or anything else that is not one table.
    place: Place | None
    is_fact: bool = False
    # The next table on the way to the facts, and the conditions that tie this one to it.
    parent: str | None = None
    links: list[Term] = field(default_factory=list)
    # The facts that match none of its rows are dropped.
    is_inner: bool = False

    @property
    def label(self) -> str:
        return ".".join(filter(None, self.place)) if self.place else self.alias


@dataclass(frozen=True)
class JoinCondition:
    term: Term
    is_inner: bool
    # The tables at the first end of a relationship, which leads away from a base table.
    origin: tuple[str, ...]


def join_conditions(source: DataSource, formulas: Formulas) -> list[JoinCondition]:
    parsed = [(formulas.parse(join.condition), join) for join in source.joins]
    return [
        JoinCondition(part, join.kind == "inner", join.origin)
        for term, join in parsed
        for part in (term.args if term.op == "AND" else (term,))
    ]


def lead_to(source: DataSource, joins: list[JoinCondition], wanted: frozenset[str]) -> bool:
    """Whether every base table leads to these. A filter on them leaves any other base open."""
    after = {each.relation: {each.relation} for each in source.fields if each.relation}
    for join in joins:
        for alias in join.term.aliases.intersection(join.origin) or join.term.aliases:
            after.setdefault(alias, {alias}).update(join.term.aliases)
    for step, further in after.items():
        for reached in after.values():
            reached |= further if step in reached else set()
    bases = (a for a in after if all(b in after[a] for b in after if a in after[b]))
    return all(wanted <= after[alias] for alias in bases)


def model_tables(
    source: DataSource,
    joins: list[JoinCondition],
    security: Term,
    entitlements: Collection[Place],
) -> dict[str, ModelTable]:
    """By alias, each after its parent."""
    tables = {}
    for relation in source.relations:
        physical = (
            source.tables[relation.tables[0]]
            if relation.kind == "table" and relation.tables
            else None
        )
        place = (physical.schema, physical.name) if physical else None
        tables[relation.name] = ModelTable(relation.name, place)
    read = [security, *(join.term for join in joins)]
    for alias in sorted({alias for term in read for alias in term.aliases} - tables.keys()):
        tables[alias] = ModelTable(alias, None)
    tied = {alias for join in joins for alias in join.term.aliases} | security.aliases
    candidates = [
        each for each in tables.values() if each.place not in entitlements and each.alias in tied
    ]
    _mark_facts(source, candidates, security, {cell for term in read for cell in term.cells})
    return _from_the_facts(tables, joins)


def _mark_facts(
    source: DataSource, candidates: list[ModelTable], security: Term, read: set[Cell]
) -> None:
    """The first table holds the facts, unless another is plainly the one with the measures.

    Taking facts for entitlements would let a revocation delete them, so any doubt goes the other
    way: a table with decimal numbers that no filter or join reads is one of facts too, and so is
    one with a number and a second number or date, behind a first table that has only text.
    """
    # The types of the columns that are there to be shown.
    shown: dict[str, list[str]] = {each.alias: [] for each in candidates}
    for each in source.fields:
        if each.relation in shown and Cell(each.relation, each.column) not in read:
            shown[each.relation].append(each.datatype)
    measured = [each for each in candidates if {"integer", "real"} & set(shown[each.alias])]
    unread = [each for each in measured if each.alias not in security.aliases]
    for first in candidates[:1]:
        widest = max(unread, key=lambda each: len(shown[each.alias]), default=first)
        is_outdone = first not in measured and len(shown[widest.alias]) > len(shown[first.alias])
        (widest if is_outdone else first).is_fact = True
    figures = {alias: sum(kind in _FIGURES for kind in kinds) for alias, kinds in shown.items()}
    has_figures = any(figures[each.alias] for each in candidates if each.is_fact)
    for table in candidates:
        table.is_fact |= "real" in shown[table.alias]
        table.is_fact |= not has_figures and table in measured and figures[table.alias] > 1


def _from_the_facts(
    tables: dict[str, ModelTable], joins: list[JoinCondition]
) -> dict[str, ModelTable]:
    order = [alias for alias, table in tables.items() if table.is_fact]
    for alias in order:
        for join in joins:
            for other in (
                sorted(join.term.aliases - set(order)) if alias in join.term.aliases else ()
            ):
                tables[other].parent = alias
                order.append(other)
    order += [alias for alias in tables if alias not in order]
    for join in joins:
        if join.term.aliases:
            table = tables[max(join.term.aliases, key=order.index)]
            table.links.append(join.term)
            table.is_inner |= join.is_inner
    return {alias: tables[alias] for alias in order}


def chain(tables: dict[str, ModelTable], aliases: Iterable[str]) -> list[str]:
    """These tables and those between them and the facts, less the facts, each after its parent."""
    found: set[str] = set()
    for start in aliases:
        alias: str | None = start
        while alias is not None and not tables[alias].is_fact:
            found.add(alias)
            alias = tables[alias].parent
    return [alias for alias in tables if alias in found]
