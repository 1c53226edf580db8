"""Keeps a source's list of physical tables, and of the columns that it needs for itself."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from functools import partial

from console.documents.connections import table_in
from console.documents.limits import LINK_STEPS, spend
from console.documents.model import DataSource, DocumentConnection, Origin, PhysicalTable, Read, Way
from console.documents.sql.model import PARAMETER_TABLE, Analysis, SqlColumn, TablePath

Origins = tuple[Origin, ...]
# From a relation's column to where that comes from.
Lookup = Callable[[str], Origins]

CONSTANT = (Origin("constant"),)
# With more tables than this, an output of an unread query does not list each as a candidate.
_MOST_CANDIDATES = 100
_NONE: set[SqlColumn] = set()


def unresolved(name: str, cause: str, tables: Iterable[int]) -> Origins:
    found = tuple(Origin("unresolved", name, index, cause=cause) for index in tables)
    spend(LINK_STEPS * len(found))
    return found or (Origin("unresolved", name, cause=cause),)


class OriginReader:
    def __init__(self, source: DataSource, parameter_name: Callable[[str], str]) -> None:
        self._source = source
        self._parameter_name = parameter_name
        self._indexes: dict[PhysicalTable, int] = {}
        self.reads: dict[Read, None] = {}

    def index(self, connection: DocumentConnection, path: tuple[str, ...]) -> int:
        table = table_in(connection, path)
        if table not in self._indexes:
            self._indexes[table] = len(self._source.tables)
            self._source.tables.append(table)
        return self._indexes[table]

    def note(self, origins: Iterable[Origin], way: Way, place: str) -> None:
        for origin in origins:
            if origin.kind != "constant":
                spend(1)
                self.reads[Read(origin, way, place)] = None

    def parameter(self, name: str) -> Origin:
        return Origin("parameter", self._parameter_name(name))

    def add_query(
        self, place: str, connection: DocumentConnection, analysis: Analysis
    ) -> tuple[Lookup, tuple[int, ...]]:
        """Note what a query needs. The result is the way to its outputs, and its tables."""
        tables = tuple(dict.fromkeys(self.index(connection, path) for path in analysis.tables))
        every = analysis.named.union(analysis.joined, analysis.filtered, *analysis.distinct_sources)
        spend(LINK_STEPS * len(every))
        known = dict(self._traced(every, connection, analysis))

        def traced(sources: Collection[SqlColumn]) -> Origins:
            spend(len(sources))
            return tuple([known[each] for each in sorted(sources) if each in known])

        self.note(traced(analysis.joined), "join", place)
        self.note(traced(analysis.filtered), "filter", place)
        self.note(map(self.parameter, analysis.parameters), "filter", place)
        # A query fails without any column that it names, whether or not a sheet shows it.
        others = analysis.named - analysis.joined - analysis.filtered
        self.note(traced([e for e in others if e.table != PARAMETER_TABLE]), "listed", place)
        outputs = {name: traced(sources) for name, sources in analysis.outputs.items()}
        # The lookup lives while the whole document is read, so it keeps none of the large sets.
        unnamed = replace(analysis, outputs={}, joined=_NONE, filtered=_NONE, named=_NONE)
        return partial(self._output, connection, unnamed, outputs), tables

    def _output(
        self,
        connection: DocumentConnection,
        unnamed: Analysis,
        named: dict[str, Origins],
        name: str,
    ) -> Origins:
        if (found := named.get(name)) is None and (found := named.get(name.lower())) is None:
            if unnamed.failure and len(unnamed.tables) > _MOST_CANDIDATES:
                # The source itself is noted to need any column of each.
                return unresolved("", unnamed.failure, ())
            return self.origins(unnamed.sources_of(name), connection, unnamed)
        spend(LINK_STEPS * len(found))
        return found or CONSTANT

    def origins(
        self, sources: Iterable[SqlColumn], connection: DocumentConnection, analysis: Analysis
    ) -> Origins:
        found = tuple([origin for _, origin in self._traced(sorted(sources), connection, analysis)])
        spend(LINK_STEPS * len(found))
        return found

    def _traced(
        self, sources: Iterable[SqlColumn], connection: DocumentConnection, analysis: Analysis
    ) -> Iterator[tuple[SqlColumn, Origin]]:
        indexes: dict[TablePath, int | None] = {(): None}
        for source in sources:
            table, name, cause = source
            if table == PARAMETER_TABLE:
                for parameter in analysis.parameters[int(name) : int(name) + 1]:
                    yield source, self.parameter(parameter)
                continue
            if table not in indexes:
                indexes[table] = self.index(connection, table)
            yield (
                source,
                Origin("unresolved" if cause else "column", name, indexes[table], "", cause),
            )
