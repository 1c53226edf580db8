"""Takes people out of an entitlement table, and leaves everyone else what they had."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from msgspec import Struct
from tableauhyperapi import Connection, TableName, escape_name

from console.access.rows.loading import PEOPLE, load, load_people
from console.access.rows.model import RowFilter, WayIn
from console.access.rows.naming import Match
from console.access.rows.people import SPACES, People, Person, fold
from console.access.rows.queries import WayQuery
from console.access.rows.sql import SqlWriter, as_text, folded, literal, table_alias
from console.access.rows.tables import Place
from console.access.rows.terms import Cell

# What takes a name's place where NULL is not allowed, or would let people in.
REMOVED = "(removed)"

_EDITS, _STAYING = TableName("pg_temp", "edits"), TableName("pg_temp", "staying")
_USUAL_SEPARATORS = ",;|\n"
# The values of a row's columns that are compared with people.
_Cells = tuple[str | None, ...]


class Removal(Struct):
    deleted: int = 0
    edited: int = 0
    rows_by_person: dict[str, int] = {}
    # The values that named them, by column.
    cells: dict[str, list[str]] = {}
    # What was left as it is and why, as sentences.
    kept: list[str] = []


def remove(
    connection: Connection,
    model: RowFilter,
    place: Place,
    table: TableName,
    leaving: Sequence[Person],
    people: People | None = None,
    required: Collection[str] = (),
) -> Removal:
    """Edit `table` in place. `required` are the columns that may not be NULL.

    A name goes whatever its letter case, and whether or not its row gives anything today. The row
    goes too, unless someone else gets in through it.
    """
    namings = model.namings(place)
    if not (namings and leaving):
        return Removal()
    load_people(connection, model, leaving)
    remover = _Remover(connection, model, place, table, leaving)
    gone = set(leaving)
    if staying := [each for each in people.persons if each not in gone] if people else []:
        load_people(connection, model, staying, _STAYING)
    for way in model.ways:
        for naming in way.namings:
            if naming in namings:
                remover.take_out(way, naming, checks_others=bool(staying))
    return remover.write(required)


class _Remover:
    def __init__(
        self,
        connection: Connection,
        model: RowFilter,
        place: Place,
        table: TableName,
        leaving: Sequence[Person],
    ) -> None:
        self._connection, self._model, self._place, self._table = connection, model, place, table
        self._leaving, self._sql = leaving, SqlWriter(model.groups)
        self._aliases, self._namings = model.aliases(place), model.namings(place)
        matches = (
            each for way in model.ways for each in way.matches if each.alias in self._aliases
        )
        self._types = {
            leaf.value.column: leaf.type
            for each in matches
            for leaf in each.row_side.leaves
            if leaf.op == "column"
        }
        self._columns = list(self._types)
        self._user_columns = model.user_columns(place)
        # The new value of each cell that changes, which is empty where nobody is left in it.
        self._edits: dict[_Cells, dict[str, str]] = defaultdict(dict)
        self._named: dict[_Cells, set[str]] = defaultdict(set)
        self._result = Removal()

    def take_out(self, way: WayIn, naming: Match, *, checks_others: bool) -> None:
        # Another column may tell namesakes apart, as one that holds their domain does.
        matches = [
            naming,
            *(
                each
                for each in way.matches
                if each.alias == naming.alias and not each.names_someone
            ),
        ]
        shared = self._shared(matches) if checks_others else {}
        for number, spelled, *values in self._connection.execute_list_query(self._hits(matches)):
            person, cells = (
                self._leaving[int(str(number))],
                tuple(None if each is None else str(each) for each in values),
            )
            if number in shared:
                where = f'"{spelled}" in {", ".join(naming.columns)}'
                note = f"{where} is left, as it stands for {shared[number]} too."
                self._result.kept += [] if note in self._result.kept else [note]
                continue
            for column in naming.columns:
                old = cells[self._columns.index(column)] or ""
                if (new := self._without(naming, old, str(spelled))) != old:
                    earlier = self._edits[cells].get(column)
                    self._edits[cells][column] = (
                        new if earlier is None else self._without(naming, earlier, str(spelled))
                    )
                    self._named[cells].add(person.name)

    def _without(self, naming: Match, cell: str, spelled: str) -> str:
        """The cell less the person."""
        if naming.is_list:
            return _off_the_list(naming, cell, spelled)
        others = (each.piece for each in self._namings if each.columns == naming.columns)
        piece = naming.piece
        if not (piece and any(each and each.mark == piece.mark for each in {*others} - {piece})):
            return ""
        # Other parts of the cell name other people, who must keep their places in it.
        parts = cell.split(piece.mark)
        if abs(piece.number) <= len(parts):
            parts[piece.number - 1 if piece.number > 0 else piece.number] = ""
        return piece.mark.join(parts) if any(map(fold, parts)) else ""

    def _hits(self, matches: list[Match]) -> str:
        naming, write = matches[0], self._sql.write
        cells = ", ".join(as_text(naming.alias, column) for column in self._columns)
        columns = f"person.number, CAST({write(naming.person_side)} AS TEXT), {cells}"
        tests = [
            self._sql.may_hold(each.condition)
            if each.is_list
            else f"{folded(write(each.row_side))} = {folded(write(each.person_side))}"
            for each in matches
        ]
        people = f"SELECT * FROM {PEOPLE}"
        if naming.is_list:
            alone = WayIn((naming.condition,), (naming.alias,))
            tables = {self._place: self._table}
            query = WayQuery(self._model, alone, tables, people, len(self._leaving))
            return query.select(columns, *tests[1:])
        return (
            f"SELECT DISTINCT {columns} FROM {self._table} AS {table_alias(naming.alias)}, "
            f"({people}) AS person WHERE {' AND '.join(tests)}"
        )

    def _shared(self, matches: list[Match]) -> dict[object, object]:
        """For each leaving person who has one: someone else whom the same cells name."""
        other = SqlWriter(self._model.groups, "other")
        sides = (each.person_side for each in matches)
        alike = (f"{folded(self._sql.write(a))} = {folded(other.write(a))}" for a in sides)
        found = self._connection.execute_list_query(
            "SELECT person.number, min(CASE WHEN lower(other.name) = lower(person.name) "
            "THEN coalesce(other.domain || '\\', '') ELSE '' END || other.name) "
            f"FROM {PEOPLE} AS person, {_STAYING} AS other WHERE {' AND '.join(alike)} GROUP BY 1"
        )
        return {row[0]: row[1] for row in found}

    def write(self, required: Collection[str]) -> Removal:
        if not self._edits:
            return self._result
        connection, alias = self._connection, self._aliases[0]
        self._load_edits()
        is_edited = " AND ".join(
            f"{as_text(alias, column)} IS NOT DISTINCT FROM edit.old_{position}"
            for position, column in enumerate(self._columns)
        )
        table, edits = f"{self._table} AS {table_alias(alias)}", f"{_EDITS} AS edit"
        self._count(
            f"SELECT edit.number, count(*) FROM {table}, {edits} WHERE {is_edited} GROUP BY 1"
        )
        self._result.deleted = int(
            connection.execute_command(
                f"DELETE FROM {table} WHERE EXISTS (SELECT 1 FROM {edits} "
                f"WHERE {is_edited} AND edit.names_nobody) "
                f"AND ({self._serves_others(alias)}) IS NOT TRUE"
            )
            or 0
        )
        settings = ", ".join(
            f"{escape_name(column)} = CASE WHEN edit.new_{position} IS NULL "
            f"THEN {table_alias(alias)}.{escape_name(column)} "
            f"ELSE {self._new_value(column, position, required)} END"
            for position, column in enumerate(self._columns)
            if column in self._user_columns
        )
        self._result.edited = int(
            connection.execute_command(
                f"UPDATE {table} SET {settings} FROM {edits} WHERE {is_edited}"
            )
            or 0
        )
        return self._result

    def _load_edits(self) -> None:
        columns = {"number": "INTEGER", "names_nobody": "BOOLEAN"}
        columns |= {
            f"{age}_{n}": "TEXT" for age in ("old", "new") for n in range(len(self._columns))
        }
        rows = []
        for number, (cells, edits) in enumerate(self._edits.items()):
            after = dict(zip(self._columns, cells, strict=True)) | edits
            names_nobody = all(
                fold(after[each] or "") in ("", REMOVED) for each in self._user_columns
            )
            rows.append((number, names_nobody, *cells, *map(edits.get, self._columns)))
        load(self._connection, _EDITS, columns, rows)

    def _count(self, query: str) -> None:
        edits = list(self._edits.items())
        rows: Counter[str] = Counter()
        values: dict[str, set[str]] = defaultdict(set)
        for number, count in self._connection.execute_list_query(query):
            cells, changed = edits[int(str(number))]
            rows.update(dict.fromkeys(self._named[cells], int(str(count))))
            for column in changed:
                values[column].add(cells[self._columns.index(column)] or "")
        self._result.rows_by_person = dict(rows)
        self._result.cells = {column: sorted(each) for column, each in values.items()}

    def _serves_others(self, alias: str) -> str:
        """SQL for whether a row matters to people whom it does not name, such as a group."""
        tests = []
        for way in self._model.ways:
            unnamed = set(way.aliases) - {each.alias for each in way.namings}
            if way.unmatched in self._aliases or unnamed & set(self._aliases[1:]):
                return "true"
            if alias in unnamed:
                own = way.tests_on(alias)
                tests.append(" AND ".join(map(self._sql.may_hold, own)) or "true")
        return " OR ".join(f"({each})" for each in tests) or "false"

    def _new_value(self, column: str, position: int, required: Collection[str]) -> str:
        if self._types[column] != "string":
            return "NULL"
        opens = any(
            any(self._model.opened_by_blank(Cell(alias, column))) for alias in self._aliases
        )
        blank = literal(REMOVED) if opens or column in required else "NULL"
        return f"coalesce(nullif(edit.new_{position}, ''), {blank})"


def _off_the_list(naming: Match, cell: str, spelled: str) -> str:
    """A name that is only part of another's is left alone."""
    marks = _USUAL_SEPARATORS
    if separator := naming.separator:
        spelled, marks = spelled.strip(separator), marks + (separator.strip() or separator)
        cell = separator.join(each for each in cell.split(separator) if fold(each) != fold(spelled))
    if "name" in naming.person_side.asks and not any(mark in cell for mark in marks):
        marks += " "
    mark, other = f"[{re.escape(marks)}]", f"[^{re.escape(marks)}]"
    item = re.escape(spelled.strip(marks + "@\\"))
    if not naming.separator:
        # A search with no separators also finds the name in an address, or after a domain.
        item = rf"(?:{other}*\\)?{item}(?:@{other}*)?"
    pattern = re.compile(rf"{mark}\s*{item}\s*?(?={mark}|\Z)|\A\s*{item}\s*?(?:{mark}|\Z)", re.I)
    rest, found = cell, 1
    while found:
        rest, found = pattern.subn("", rest, count=1)
    return rest if rest.strip(marks + SPACES) else ""
