"""What lets a person in, and which rows do."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

from msgspec import Struct
from tableauhyperapi import Connection

from console.access.rows.loading import PEOPLE, bare_group, load_people
from console.access.rows.model import RowFilter, WayIn
from console.access.rows.people import Person
from console.access.rows.queries import EVERYONE, Tables, WayQuery
from console.access.rows.sql import as_text, table_alias
from console.access.rows.tables import Place
from console.access.rows.terms import Attribute
from console.text import counted

EntryKind = Literal["cell", "group", "fact", "formula", "everyone"]


class Entry(Struct, frozen=True):
    """One thing that lets a person in, or may. `text` says so, as a clause."""

    kind: EntryKind
    place: Place | None
    column: str | None
    group: str | None
    rows: int
    is_sure: bool
    text: str


class Reach(Struct, frozen=True):
    person: Person
    entries: list[Entry]
    # Why some entries are not sure. Each completes "because ...".
    unknown: list[str]

    @property
    def state(self) -> Literal["none", "some", "unknown"]:
        """`none` is the only all-clear."""
        if any(entry.is_sure for entry in self.entries):
            return "some"
        return "unknown" if self.entries else "none"

    @property
    def reasons(self) -> list[str]:
        return [*(entry.text for entry in self.entries), *self.unknown]


def reach(
    connection: Connection, model: RowFilter, tables: Tables, persons: Sequence[Person]
) -> list[Reach]:
    """One answer for each person. Facts are read only for a filter that names people in them."""
    if not model.is_secured:
        text = "the data source has no security filter, so everyone sees every row"
        if model.has_filter:
            text = "the security filter restricts only its own logical table, and not the others"
        return [
            Reach(each, [Entry("everyone", None, None, None, 0, True, text)], [])
            for each in persons
        ]
    entries: list[dict[Entry, None]] = [{} for _ in persons]
    doubts: list[dict[str, None]] = [{} for _ in persons]
    ways = [_with_facts(model, way, tables) for way in model.ways]
    for query, numbers in _queries(connection, model, ways, tables, persons):
        for number, rows, is_exact, holds_now in _matches(connection, query):
            reasons = [*query.doubts, *_assumptions(query, is_exact, holds_now)]
            for each in numbers if number == EVERYONE else [number]:
                entries[each][_entry(model, query, persons[each], rows, not reasons)] = None
                doubts[each].update(dict.fromkeys(reasons))
    return [Reach(each, list(entries[n]), list(doubts[n])) for n, each in enumerate(persons)]


def rows_of(
    connection: Connection,
    model: RowFilter,
    tables: Tables,
    persons: Sequence[Person],
    place: Place,
    *,
    today_only: bool = False,
) -> str:
    """A query of the table's distinct rows that let any of them in, or may.

    It holds until people are next loaded on this connection.
    """
    if not model.has_filter:
        return f"SELECT * FROM {tables[place]}"
    ways = [_with_facts(model, way, tables) for way in model.ways]
    found = [
        query.select(f"{table_alias(alias)}.*", query.holds_now if today_only else "true")
        for query, _ in _queries(connection, model, ways, tables, persons)
        for alias in model.aliases(place)
        if alias in query.sources
    ]
    return " UNION ".join(found) or f"SELECT * FROM {tables[place]} WHERE false"


def keys_reached(
    connection: Connection, model: RowFilter, tables: Tables, persons: Sequence[Person]
) -> list[str]:
    """What the rows that may let them in give today, such as `EMEA` or `EMEA/Retail`."""
    found: set[str] = set()
    for query, _ in _queries(connection, model, model.ways, tables, persons):
        if cells := ", ".join(as_text(*cell) for cell in query.keys):
            keys = connection.execute_list_query(query.select(cells, query.holds_now))
            found.update("/".join("(all)" if v is None else str(v) for v in key) for key in keys)
    return sorted(found)


def _queries(
    connection: Connection,
    model: RowFilter,
    ways: list[WayIn],
    tables: Tables,
    persons: Sequence[Person],
) -> Iterator[tuple[WayQuery, list[int]]]:
    """Each way's query, once for each set of people of whom the same things are known."""
    load_people(connection, model, persons)
    alike: dict[frozenset[Attribute], list[int]] = defaultdict(list)
    for number, each in enumerate(persons):
        alike[each.lacks & model.needs].append(number)
    for lacking, numbers in alike.items():
        people = f"SELECT * FROM {PEOPLE}"
        if len(alike) > 1:
            people += f" WHERE number IN ({', '.join(map(str, numbers))})"
        for way in ways:
            yield WayQuery(model, way, tables, people, len(numbers), lacking), numbers


def _with_facts(model: RowFilter, way: WayIn, tables: Tables) -> WayIn:
    """A way that only compares people with one table of facts is tried on it, if it is at hand."""
    read = {alias for term in way.conditions if term.asks for alias in term.aliases}
    if not way.aliases and len(read) == 1 and model.tables[min(read)].place in tables:
        return replace(way, aliases=tuple(read))
    return way


def _matches(connection: Connection, query: WayQuery) -> list[tuple[int, int, bool, bool]]:
    """For each person: the rows of the outermost table that match, and how surely."""
    columns = [
        f'{query.person} AS "person number"',
        f'{query.is_exact} AS "is exact"',
        f'{query.holds_now} AS "holds now"',
    ]
    columns += [f"{table_alias(alias)}.*" for alias in list(query.sources)[-1:]]
    found = connection.execute_list_query(
        'SELECT "person number", count(*), bool_or("is exact"), '
        'bool_or("is exact" AND "holds now") '
        f"FROM ({query.select(', '.join(columns))}) AS found GROUP BY 1"
    )
    return [
        (int(str(number)), int(str(rows)), bool(exact), bool(now))
        for number, rows, exact, now in found
    ]


def _assumptions(query: WayQuery, is_exact: bool, holds_now: bool) -> list[str]:
    reasons = []
    if not is_exact:
        reasons.append("the match depends on letter case or on how a domain is spelled")
    elif not holds_now or any(term.asks and term.reads_clock for term in query.assumed):
        reasons.append("it depends on the date")
    if query.way.unmatched or (
        not query.doubts and any(term.asks and term.aliases for term in query.assumed)
    ):
        reasons.append("it depends on what the facts hold")
    return reasons


def _entry(model: RowFilter, query: WayQuery, person: Person, rows: int, is_sure: bool) -> Entry:
    way = query.way
    lets = "lets them in" if is_sure else "may let them in"
    named = [cell for term in way.conditions if term.asks for cell in term.cells]
    cell = next((each for each in named if each.alias in way.aliases), next(iter(named), None))
    alias = cell.alias if cell else next(reversed(way.aliases), None)
    table = model.tables.get(alias or "")
    place, label = (table.place, table.label) if table else (None, "")
    rows = rows if alias in query.sources else 0
    groups = _their_groups(way, person)
    kind: EntryKind
    if cell and table and (table.is_fact or cell.alias not in way.aliases):
        kind, text = "fact", f"the column {cell.column} of the facts in {label} {lets}"
    elif cell:
        kind, text = "cell", f"the column {cell.column} of {label} {lets}"
    elif groups:
        kind, text = "group", f"the group {' or '.join(groups)} {lets}"
    elif any(term.asks or term.unknown for term in way.conditions):
        kind, text = "formula", f"the filter's own formula {lets}"
    elif way.unmatched:
        absent = model.tables[way.unmatched].label
        kind, text = "everyone", f"anyone sees a fact that matches no row of {absent}"
    else:
        kind, text = "everyone", f"{label or 'the filter'} lets anyone in"
    if rows and kind != "group":
        text += f" ({counted(rows, 'row')})"
    return Entry(
        kind,
        place,
        cell.column if cell else None,
        groups[0] if groups else None,
        rows,
        is_sure,
        text,
    )


def _their_groups(way: WayIn, person: Person) -> list[str]:
    named = dict.fromkeys(name for term in way.conditions for name in term.values_of("group"))
    theirs = set(map(bare_group, named if person.groups is None else person.groups))
    return [name for name in named if bare_group(name) in theirs]
