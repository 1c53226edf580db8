"""A data source's security as the ways in which someone can get to see a row."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from console.access.rows import functions, terms
from console.access.rows.alternatives import Alternative, TooManyAlternativesError, alternatives
from console.access.rows.naming import Match, Spelling
from console.access.rows.parsing import Formulas
from console.access.rows.people import Person
from console.access.rows.tables import (
    ModelTable,
    Place,
    chain,
    join_conditions,
    lead_to,
    model_tables,
)
from console.access.rows.terms import TRUE, Cell, Term, unknown
from console.documents.graph import FieldGraph
from console.documents.model import DataSource, Document, Filter
from console.documents.names import bracketed
from console.documents.security import gates, securing_filters


@dataclass(frozen=True)
class WayIn:
    """Conditions that let someone see a fact when they all hold."""

    conditions: Alternative
    # The entitlement tables that it needs a row of, each after its parent.
    aliases: tuple[str, ...] = ()
    # What ties those tables to each other and to the facts.
    links: tuple[Term, ...] = ()
    # It holds only where this table has no matching row.
    unmatched: str | None = None

    @cached_property
    def matches(self) -> list[Match]:
        found = filter(None, map(Match.of, self.conditions))
        return [each for each in found if each.alias in self.aliases]

    @cached_property
    def namings(self) -> list[Match]:
        return [each for each in self.matches if each.names_someone]

    def tests_on(self, alias: str) -> list[Term]:
        """The conditions that a row of this table decides alone."""
        plain = (each for each in self.conditions if not (each.asks or each.unknown))
        return [each for each in plain if each.aliases == {alias} and not each.reads_clock]


@dataclass(frozen=True)
class RowFilter:
    tables: dict[str, ModelTable] = field(default_factory=dict)
    ways: list[WayIn] = field(default_factory=list)
    # Something in the source depends on who is looking, if only for one of its logical tables.
    has_filter: bool = False
    # It does so for the whole source.
    is_secured: bool = False
    # Every column that a join or a filter reads, whether by user or not.
    read: list[Cell] = field(default_factory=list)

    @cached_property
    def entitlements(self) -> list[Place]:
        """The tables that decide access, those that name people first."""
        used = {alias for way in self.ways for alias in way.aliases}
        places = (each.place for each in reversed(self.tables.values()) if each.alias in used)
        return [place for place in dict.fromkeys(places) if place and not self.is_fact(place)]

    @cached_property
    def unknown(self) -> list[str]:
        """Why parts cannot be translated. Each reason completes "because ..."."""
        return list(dict.fromkeys(reason for term in self._terms for reason in term.unknown))

    @cached_property
    def groups(self) -> list[str]:
        return list(dict.fromkeys(name for term in self._terms for name in term.values_of("group")))

    @cached_property
    def needs(self) -> set[str]:
        """What the site must say beyond a user's name. `others` is who else is spelled alike."""
        asked: set[str] = {each for term in self._terms for each in term.asks}
        if any(term.values_of("domain") for term in self._terms):
            asked.add("domain")
        if any(each.may_be_shared for way in self.ways for each in way.namings):
            asked.add("others")
        return asked - {"name", "attribute"}

    @property
    def restricts(self) -> bool:
        """False too for a filter with a branch that holds whoever is looking, whatever the rows."""
        return self.is_secured and all(way.conditions or way.unmatched for way in self.ways)

    @cached_property
    def _terms(self) -> list[Term]:
        return [term for way in self.ways for term in (*way.conditions, *way.links)]

    def aliases(self, place: Place) -> list[str]:
        return [alias for alias, table in self.tables.items() if table.place == place]

    def is_fact(self, place: Place) -> bool:
        return any(self.tables[alias].is_fact for alias in self.aliases(place))

    def grants_by_absence(self, place: Place) -> bool:
        """Whether a fact may come into someone's sight when this table loses its row."""
        return any(
            way.unmatched in self.aliases(place) and not any(t.unknown for t in way.conditions)
            for way in self.ways
        )

    def namings(self, place: Place) -> list[Match]:
        aliases = () if self.is_fact(place) else self.aliases(place)
        found = (each for way in self.ways for each in way.namings if each.alias in aliases)
        return list(dict.fromkeys(found))

    def user_columns(self, place: Place) -> list[str]:
        return list(dict.fromkeys(name for each in self.namings(place) for name in each.columns))

    def removal_columns(self, place: Place) -> list[str]:
        """The columns that taking someone out reads, the user columns first."""
        tests = (
            term
            for way in self.ways
            for alias in self.aliases(place)
            for term in (
                *way.tests_on(alias),
                *(m.row_side for m in way.matches if m.alias == alias),
            )
        )
        others = (cell.column for term in tests for cell in term.cells)
        return list(dict.fromkeys((*self.user_columns(place), *others)))

    def read_columns(self, place: Place) -> list[str]:
        aliases = self.aliases(place)
        return list(dict.fromkeys(cell.column for cell in self.read if cell.alias in aliases))

    def joined_columns(self, place: Place) -> list[str]:
        links = (link for table in self.tables.values() for link in table.links)
        return [
            cell.column
            for link in links
            for cell in link.cells
            if cell.alias in self.aliases(place)
        ]

    def spellings(self, place: Place, person: Person) -> list[Spelling]:
        """What a cell that names the person holds, where the filter alone tells."""
        found = (
            Spelling(each.columns[0], text, (each.separator or "") if each.is_list else None)
            for each in self.namings(place)
            if len(each.columns) == 1 and (text := each.spelled(person))
        )
        return list(dict.fromkeys(found))

    def open_blanks(self, place: Place) -> list[str]:
        """The columns in which a value narrows what a row gives, and NULL does not.

        A column that is only ever tested for NULL or against the clock, such as an end date, is
        blank in every ordinary row.
        """
        return list(
            dict.fromkeys(
                cell.column
                for cell in self.read
                if cell.alias in self.aliases(place) and not self.is_fact(place)
                for way in self.opened_by_blank(cell)
                if self._narrows(cell) or not any(each.asks for each in way.conditions)
            )
        )

    def opened_by_blank(self, cell: Cell) -> Iterator[WayIn]:
        """The ways in which a NULL in this column passes a test on it."""
        for way in self.ways:
            tests = [each for each in (*way.conditions, *way.links) if cell in each.cells]
            blanked = [terms.with_nulls(each, [cell]) for each in tests]
            is_known = any(not each.unknown for each in blanked)
            if is_known and not any(each.never_holds for each in blanked):
                yield way

    def _narrows(self, cell: Cell) -> bool:
        return any(
            cell in term.cells
            and not term.reads_clock
            and terms.with_nulls(term, [cell]).never_holds
            for term in self._terms
        )


def row_filter(document: Document, entitlements: Collection[Place] = ()) -> RowFilter:
    """The security of a data source's file. `entitlements` are tables known to hold no facts."""
    if not document.datasources:
        return RowFilter()
    try:
        return _translate(document, entitlements)
    except RecursionError:
        states = {rule.state for rule in document.security}
        way = WayIn((unknown("its calculations are nested too deeply"),))
        return RowFilter({}, [way], bool(states & {"enforced", "table"}), "enforced" in states)


def _translate(document: Document, entitlements: Collection[Place]) -> RowFilter:
    source, graph = document.datasources[0], FieldGraph(document)
    formulas = Formulas(source)
    is_secured = any(rule.state == "enforced" for rule in document.security)
    has_filter = is_secured or any(rule.state == "table" for rule in document.security)
    joins = join_conditions(source, formulas)
    securing = [each.filter for each in securing_filters(document, graph) if not each.sheet]
    filters = [(each, _kept(each, formulas)) for each in source.filters if each.restricts]
    read = [*(term for _, term in filters), *(join.term for join in joins)]
    # A filter on one logical table protects nothing that a filter on all of them lets through.
    filters = [(each, term) for each, term in filters if not (each.is_scoped and is_secured)]
    gated = {alias for join in joins if join.term.asks for alias in join.term.aliases}
    personal = [term for each, term in filters if each in securing or term.aliases & gated]
    personal += [join.term for join in joins if join.term.asks and join.is_inner]
    personal += _initial_sql(source, graph)
    security = functions.connect("AND", personal)
    tables = model_tables(source, joins, security, entitlements)
    others = [term for each, term in filters if each not in securing and not term.unknown]
    ways = _ways(tables, security, others) if has_filter else []
    cells = list(dict.fromkeys(cell for term in read for cell in term.cells))
    is_secured = is_secured and lead_to(source, joins, security.aliases)
    return RowFilter(tables, ways, has_filter, is_secured, cells)


def _kept(rule: Filter, formulas: Formulas) -> Term:
    if rule.formula:
        return functions.typed(formulas.parse(rule.formula), "boolean")
    reads = [formulas.field(ref.name) for ref in (rule.field, *rule.inputs)]
    if rule.formula is None:
        return unknown("an earlier release inspected it, and it has not been pulled since", *reads)
    return unknown(f"the filter on {bracketed(rule.field.name)} depends on other rows", *reads)


def _initial_sql(source: DataSource, graph: FieldGraph) -> list[Term]:
    is_used = any(gate.restricts and gate.name == "initial SQL" for gate in gates(source, graph))
    return [unknown("its initial SQL depends on the user")] if is_used else []


def _ways(tables: dict[str, ModelTable], security: Term, others: list[Term]) -> list[WayIn]:
    """`others` are the filters that are the same for everyone."""
    try:
        found = alternatives(security)
    except TooManyAlternativesError:
        found = [(unknown("the filter has too many branches", security),)]
    deciding = chain(tables, (alias for each in found for alias in _deciding(tables, each)))
    shared = [term for term in others if term.aliases and term.aliases <= set(deciding)]
    required = [alias for alias in deciding if tables[alias].is_inner]
    ways: list[WayIn] = []
    for each in found:
        conditions = (*each, *shared)
        read = (alias for term in conditions for alias in term.aliases if alias in deciding)
        aliases = chain(tables, (*read, *required))
        ways.append(_way(tables, conditions, aliases))
        ways += _unmatched_ways(tables, conditions, aliases)
    return list(dict.fromkeys(ways))


def _way(
    tables: dict[str, ModelTable],
    conditions: Iterable[Term],
    aliases: list[str],
    unmatched: str | None = None,
) -> WayIn:
    links = [link for alias in aliases for link in tables[alias].links]
    # A join that depends on the user brings only that user's rows, as a filter would.
    tests = dict.fromkeys((*conditions, *(link for link in links if link.asks)))
    tests.pop(TRUE, None)
    ties = tuple(link for link in links if not link.asks)
    return WayIn(tuple(tests), tuple(aliases), ties, unmatched)


def _deciding(tables: dict[str, ModelTable], conditions: Alternative) -> set[str]:
    """The tables that are compared with the person, or else all that the conditions read."""
    matched = {alias for term in conditions if term.asks for alias in term.aliases}
    if chain(tables, matched):
        return matched
    return {alias for term in conditions for alias in term.aliases}


def _unmatched_ways(
    tables: dict[str, ModelTable], conditions: Alternative, aliases: list[str]
) -> Iterator[WayIn]:
    """A relationship or an outer join keeps a fact with no matching row, and gives it NULLs."""
    for alias in aliases:
        absent = {each for each in aliases if alias in chain(tables, [each])}
        cells = {cell for each in conditions for cell in each.cells if cell.alias in absent}
        rest = [terms.with_nulls(each, cells) for each in conditions]
        if not (tables[alias].is_inner or any(each.never_holds for each in rest)):
            yield _way(tables, rest, [each for each in aliases if each not in absent], alias)
