"""Keeps a source's list of physical tables, and of the columns that it needs for itself."""

from collections.abc import Callable, Iterable
from itertools import groupby
from operator import itemgetter

from console.documents.connections import table_in
from console.documents.limits import LINK_STEPS, spend
from console.documents.model import DataSource, DocumentConnection, Origin, PhysicalTable, Read, Way
from console.documents.sql.model import PARAMETER_TABLE, Analysis, SqlColumn

Origins = tuple[Origin, ...]
# From a relation's column to where that comes from.
Lookup = Callable[[str], Origins]

CONSTANT = (Origin("constant"),)
# With more tables than this, an output of an unread query does not list each as a candidate.
_MOST_CANDIDATES = 100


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
        self.note(self.origins(analysis.joined, connection, analysis), "join", place)
        self.note(self.origins(analysis.filtered, connection, analysis), "filter", place)
        self.note(map(self.parameter, analysis.parameters), "filter", place)
        # A query fails without any column that it names, whether or not a sheet shows it.
        others = analysis.named - analysis.joined - analysis.filtered
        columns = [each for each in others if each.table != PARAMETER_TABLE]
        self.note(self.origins(columns, connection, analysis), "listed", place)

        def lookup(column: str) -> Origins:
            if analysis.failure and len(tables) > _MOST_CANDIDATES:
                # The source itself is noted above to need any column of each.
                return unresolved("", analysis.failure, ())
            return self.origins(analysis.sources_of(column), connection, analysis) or CONSTANT

        return lookup, tables

    def origins(
        self, sources: Iterable[SqlColumn], connection: DocumentConnection, analysis: Analysis
    ) -> Origins:
        found: list[Origin] = []
        for table, columns in groupby(sorted(sources), itemgetter(0)):
            if table == PARAMETER_TABLE:
                for _, name, _ in columns:
                    found += map(self.parameter, analysis.parameters[int(name) : int(name) + 1])
            else:
                index = self.index(connection, table) if table else None
                for _, name, cause in columns:
                    found.append(
                        Origin("unresolved" if cause else "column", name, index, "", cause)
                    )
        spend(LINK_STEPS * len(found))
        return tuple(found)
