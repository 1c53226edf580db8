"""One way in as a query over the tables at hand.

Whatever cannot be worked out is taken to hold, so a query errs only by finding too much.
"""

from collections.abc import Collection, Mapping

from tableauhyperapi import TableName

from console.access.rows import terms
from console.access.rows.model import RowFilter, WayIn
from console.access.rows.naming import Match
from console.access.rows.sql import SqlWriter, as_text, literal, table_alias
from console.access.rows.tables import Place
from console.access.rows.terms import Attribute, Cell, Term

Tables = Mapping[Place, TableName]

# The number that stands in for a person where a way lets in anyone.
EVERYONE = -1
# Up to this many people, testing each against every row is quicker than splitting the cells.
FEW_PEOPLE = 20
_NOT_KNOWN: dict[str, str] = {
    "full_name": "their full name is not known",
    "domain": "their domain is not known",
    "groups": "their groups are not known",
}


class WayQuery:
    """`people` is a query of `people_count` people, of whom the site did not tell `lacking`."""

    def __init__(
        self,
        model: RowFilter,
        way: WayIn,
        tables: Tables,
        people: str,
        people_count: int,
        lacking: Collection[Attribute] = (),
    ) -> None:
        self.way, self._model, self._people = way, model, people
        self._sql = SqlWriter(model.groups)
        places = {alias: model.tables[alias].place for alias in way.aliases}
        self.sources = {
            alias: tables[place] for alias, place in places.items() if place and place in tables
        }
        self.doubts = [
            f"the rows of {model.tables[alias].label} are not at hand"
            for alias in way.aliases
            if alias not in self.sources
        ]
        self.tested: list[Term] = []
        # What is left to the facts, to the clock or to doubt.
        self.assumed: list[Term] = []
        for term in dict.fromkeys((*way.conditions, *way.links)):
            missing = [_NOT_KNOWN[each] for each in sorted(term.asks) if each in lacking]
            self.doubts += [*term.unknown, *missing]
            is_known = not (term.unknown or missing or term.reads_clock)
            is_tested = is_known and term.aliases <= self.sources.keys()
            (self.tested if is_tested else self.assumed).append(term)
        self.is_personal = any(term.asks for term in self.tested)
        matches = [each for each in way.matches if each.condition in self.tested]
        matches = [each for each in matches if self._sql.has_plain_sides(each.condition)]
        equal = {each.alias for each in matches if not each.is_list}
        lists = {each.alias: each for each in matches if each.alias not in equal}
        self._lists = list(lists.values()) if people_count > FEW_PEOPLE else []
        # Every person must be tried against every row.
        self.is_slow = (
            people_count > FEW_PEOPLE
            and not matches
            and any(term.asks and term.aliases for term in self.tested)
        )

    @property
    def person(self) -> str:
        return "person.number" if self.is_personal else str(EVERYONE)

    @property
    def keys(self) -> list[Cell]:
        """The columns by which a row tells which facts it gives."""
        cells = (cell for term in self.assumed for cell in term.cells)
        return list(dict.fromkeys(cell for cell in cells if cell.alias in self.sources))

    @property
    def is_exact(self) -> str:
        """SQL for whether the match holds however letter case is taken."""
        return " AND ".join(map(self._sql.surely_holds, self.tested)) or "true"

    @property
    def holds_now(self) -> str:
        """SQL for the conditions on the date, which are otherwise taken to hold some day."""
        timed = (
            term
            for term in self.assumed
            if term.reads_clock
            and not (term.unknown or term.asks)
            and term.aliases <= self.sources.keys()
        )
        return " AND ".join(map(self._sql.may_hold, timed)) or "true"

    def select(self, columns: str, *conditions: str, is_distinct: bool = True) -> str:
        sources = [f"{table} AS {table_alias(alias)}" for alias, table in self.sources.items()]
        # Where a piece settles the match, testing it again would tempt Hyper to try every pair.
        settled = [each.condition for each in self._lists if not each.separator]
        tested = (term for term in self.tested if term not in settled)
        where = [*map(self._sql.may_hold, tested), *self._keys_are_filled(), *conditions]
        if self.is_personal:
            sources.append(f"({self._people}) AS person")
        for number, match in enumerate(self._lists):
            pieces, equality = self._pieces(match, f"piece{number}")
            sources.append(pieces)
            where.append(equality)
        origin = f" FROM {', '.join(sources)}" if sources else ""
        select = "SELECT DISTINCT" if is_distinct else "SELECT"
        return f"{select} {columns}{origin} WHERE {' AND '.join(where) or 'true'}"

    def _keys_are_filled(self) -> list[str]:
        """A NULL key equals no fact's key, unless the filter says otherwise."""
        return [
            f"{as_text(*cell)} IS NOT NULL"
            for cell in self.keys
            if any(
                terms.with_nulls(term, [cell]).never_holds
                for term in self.assumed
                if cell in term.cells
            )
        ]

    def _pieces(self, match: Match, name: str) -> tuple[str, str]:
        """A source of each cell's pieces, and the equality by which Hyper hashes people to them."""
        cell = f"lower({self._sql.write(match.row_side)})"
        wanted = f"lower({self._sql.write(match.person_side)})"
        source = f"{self.sources[match.alias]} AS {table_alias(match.alias)}"
        cells = f"(SELECT DISTINCT {cell} AS cell FROM {source}) AS cells"
        people = f"({self._people}) AS person"
        if match.separator:
            mark = literal(match.separator)
            count = f"(length(cell) - length(replace(cell, {mark}, ''))) / length({mark})"
            piece, places = (
                f"split_part(cell, {mark}, place)",
                f"generate_series(2, {count}) AS places(place)",
            )
            wanted = f"split_part({wanted}, {mark}, 2)"
        else:
            # With nothing to split on, a piece is any stretch that is as long as someone's name.
            places = f"(SELECT DISTINCT length({wanted}) AS size FROM {people}) AS sizes"
            piece = (
                "left(cell, size)" if match.condition.op == "STARTSWITH" else "right(cell, size)"
            )
            if match.condition.op == "CONTAINS":
                piece = "substr(cell, place, size)"
                places += ", generate_series(1, length(cell) - size + 1) AS places(place)"
        pieces = (
            f"(SELECT cell, person.number FROM {cells}, {places}, {people} "
            f"WHERE {piece} = {wanted}) AS {name}"
        )
        return pieces, f"{name}.cell = {cell} AND {name}.number = person.number"
