"""Copies staged rows into the table, in its types. Hyper does the work that is done per row."""

from collections.abc import Mapping
from contextlib import ExitStack

from tableauhyperapi import Connection, TableName

from console.errors import InputError
from console.push.sources.columns import TEXT, HyperColumn
from console.push.sources.dates import DATE_KINDS, DateSpelling
from console.push.sources.matching import shown
from console.push.sources.numbers import NUMBER_KINDS, NumberSpelling
from console.push.sources.records import ReadOptions
from console.push.sources.spelling import (
    BooleanSpelling,
    MisfitError,
    Spelling,
    TextSpelling,
    matches,
)
from console.push.sources.stage import OpenSource, Spool, Stage, open_spool

# This many bad values are enough to find the first bad row of a file that is mostly right.
_MOST_MISFITS = 10_000


def misfit_error(source: str, where: str, column: str, problem: MisfitError) -> InputError:
    # A problem with a second sentence, after the quoted value, already gives its own advice.
    advice = "" if ". " in str(problem).rpartition('"')[2] else " Correct it in the source."
    message = f"{source}, {where}, column {shown(column)}: {problem}.{advice}"
    return InputError(message, remedy=problem.remedy)


class Converter:
    """Fills one table from one source. What a batch proves about a column holds for the next."""

    def __init__(
        self,
        connection: Connection,
        table: TableName,
        reader: OpenSource,
        targets: Mapping[int, HyperColumn],
        options: ReadOptions,
    ) -> None:
        self._connection = connection
        self._table = table
        self._reader = reader
        self._targets = targets
        self._options = options
        self._spellings: dict[int, Spelling] = {}

    def insert(self, stage: Stage) -> int:
        """Add the stage's rows, or raise for a value that does not fit. Returns how many."""
        self._spellings = self._spellings or {p: self._spelling(stage, p) for p in self._targets}
        odd = self._scan(stage)
        values, joins = [], []
        with ExitStack() as stack:
            for position, column in self._targets.items():
                value = f"s.c{position}"
                if self._needs_cast(stage, position):
                    value = _as_text(position)
                    if position in odd:
                        respelled = stack.enter_context(open_spool(2))
                        self._respell(stage, position, respelled)
                        alias = f"r{position}"
                        joins.append(
                            f"LEFT JOIN {respelled.relation} {alias} ON {alias}.c0 = {value}"
                        )
                        value = f"COALESCE({alias}.c1, {value})"
                    value = f"CAST({value} AS {column.type})"
                values.append(value)
            added = self._connection.execute_command(
                f"INSERT INTO {self._table} SELECT {', '.join(values)} "
                f"FROM {stage.relation} s {' '.join(joins)}"
            )
        return added or 0

    def _needs_cast(self, stage: Stage, position: int) -> bool:
        return stage.type_at(position) != self._targets[position].type

    def _spelling(self, stage: Stage, position: int) -> Spelling:
        column = self._targets[position]
        if column.kind in NUMBER_KINDS:
            is_text = HyperColumn("", stage.type_at(position)).is_text
            mark = self._options.decimal_mark if is_text else "."
            return NumberSpelling(column, mark, trusts_point=self._reader.trusts_point)
        if column.kind in DATE_KINDS:
            return DateSpelling(column, self._options.date_order)
        if column.kind == "BOOLEAN":
            return BooleanSpelling(column)
        return TextSpelling(column) if column.is_text else Spelling(column)

    def _scan(self, stage: Stage) -> set[int]:
        """In one scan: refuse missing values, and find the columns that are not all plain."""
        required = [p for p, column in self._targets.items() if not column.nullable]
        cast = [p for p in self._targets if self._needs_cast(stage, p)]
        tests = [f"s.c{p} IS NULL" for p in required] + [self._is_odd(p) for p in cast]
        if not tests:
            return set()
        anywhere = ", ".join(f"bool_or({test})" for test in tests)
        [found] = self._connection.execute_list_query(f"SELECT {anywhere} FROM {stage.relation} s")
        for position, has_null in zip(required, found, strict=False):
            if has_null:
                empty = MisfitError("is empty, and the table needs a value")
                raise self._misfit(stage, position, {None: empty})
        return {p for p, is_odd in zip(cast, found[len(required) :], strict=True) if is_odd}

    def _is_odd(self, position: int) -> str:
        plain = self._spellings[position].plain(_as_text(position))
        return f"(s.c{position} IS NOT NULL AND NOT {plain})"

    def _infer_way(self, stage: Stage, position: int) -> None:
        """Take the date order or decimal mark that most of the column's values prove."""
        spelling, value = self._spellings[position], _as_text(position)
        if spelling.way or not spelling.proofs:
            return
        tallies = []
        for way, pattern in spelling.proofs.items():
            [[count, least]] = self._connection.execute_list_query(
                f"SELECT count(*), min({value}) FROM {stage.relation} s "
                f"WHERE {matches(value, pattern)}"
            )
            tallies.append((count, way, str(least)))
        # A value that proves the other way is then refused, with this proof beside it.
        count, way, proof = max(tallies)
        if count:
            spelling.way, spelling.proof = way, proof

    def _respell(self, stage: Stage, position: int, respelled: Spool) -> None:
        """Write each distinct odd value beside its plain form."""
        self._infer_way(stage, position)
        spelling = self._spellings[position]
        misfits: dict[str | None, MisfitError] = {}
        with self._connection.execute_query(
            f"SELECT DISTINCT {_as_text(position)} FROM {stage.relation} s "
            f"WHERE {self._is_odd(position)}"
        ) as result:
            for number, text in enumerate(str(row[0]) for row in result):
                try:
                    respelled.add_row(number, (text, spelling.read(text)))
                except MisfitError as problem:
                    misfits[text] = problem.with_traceback(None)
                    if len(misfits) >= _MOST_MISFITS:
                        break
        if misfits:
            raise self._misfit(stage, position, misfits)

    def _misfit(
        self, stage: Stage, position: int, problems: Mapping[str | None, MisfitError]
    ) -> InputError:
        where, value = stage.find(position, problems)
        column = self._targets[position]
        if value is None:
            subject = "the cell"
        else:
            subject = shown(value.removesuffix("e0") if column.kind in NUMBER_KINDS else value)
        problem = MisfitError(f"{subject} {problems[value]}", remedy=problems[value].remedy)
        return misfit_error(self._reader.label, where, self._reader.names[position], problem)


def _as_text(position: int) -> str:
    # A source column may ignore letter case, so the binary collation keeps its spellings apart.
    return f'(CAST(s.c{position} AS {TEXT}) COLLATE "binary")'
