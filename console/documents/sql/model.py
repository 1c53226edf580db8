"""What SQL reads, as records, and the reasons why that may be unknown."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

MAX_SQL_CHARACTERS = 1_000_000
# Up to here, the tables of longer SQL are still found.
MAX_SCANNED_CHARACTERS = 10_000_000
MAX_SQL_STEPS = 2_000_000
MAX_SQL_DEPTH = 200

STAR = "the query selects *"
AMBIGUOUS = "the query does not say which table holds the column"
NOT_AN_OUTPUT = "the query has no output of this name"
NO_TABLE = "the query reads it from a function or an unknown alias"
UNEXPLAINED = "the query names it in a way that is not understood"
UNPARSED = "the SQL could not be parsed"
TOO_LONG = f"the SQL is longer than {MAX_SQL_CHARACTERS:,} characters"
TOO_INVOLVED = f"following the SQL takes more than the limit of {MAX_SQL_STEPS:,} steps"
TOO_DEEP = f"the SQL is nested deeper than the limit of {MAX_SQL_DEPTH} levels"

# The parser does not know Tableau parameters, so each becomes a number that starts like this.
PARAMETER_MARK = "73519046280"

TablePath = tuple[str, ...]


def table_key(path: TablePath) -> str:
    """One spelling for each way to write the name of a table that a script makes."""
    is_temporary = path[-1].startswith("#") or path[0].lower() in ("pg_temp", "session")
    return (path[-1] if is_temporary else ".".join(path[-2:])).lower()


class SqlColumn(NamedTuple):
    """A column that SQL reads. With a `cause` it is only a candidate, or unknown."""

    table: TablePath
    name: str
    cause: str = ""


# The `table` of a SqlColumn that is a parameter; its `name` is an index into Analysis.parameters.
PARAMETER_TABLE: TablePath = ("",)


@dataclass
class Analysis:
    """What a query yields and reads. It is shared through a cache, so never change one."""

    outputs: dict[str, set[SqlColumn]] = field(default_factory=dict)
    # Tables whose columns come out unnamed, through `*` or unparsed SQL.
    open_tables: list[TablePath] = field(default_factory=list)
    tables: list[TablePath] = field(default_factory=list)
    joined: set[SqlColumn] = field(default_factory=set)
    filtered: set[SqlColumn] = field(default_factory=set)
    named: set[SqlColumn] = field(default_factory=set)
    parameters: list[str] = field(default_factory=list)
    # The temporary tables that it makes, by `table_key`.
    created: set[str] = field(default_factory=set)
    # Why a statement was not read. Its tables are among `open_tables`.
    failure: str = ""
    # The one table that can yield the outputs that the query does not name.
    star_table: TablePath | None = None

    @property
    def distinct_sources(self) -> Iterable[set[SqlColumn]]:
        """Those of the outputs, many of which can share one set."""
        return {id(sources): sources for sources in self.outputs.values()}.values()

    def with_recorded_outputs(self) -> "Analysis":
        """For a file that lists the query's outputs, which says what a `*` stands for."""
        return replace(self, open_tables=[]) if self.star_table else self

    def sources_of(self, output: str) -> set[SqlColumn]:
        found = self.outputs.get(output, self.outputs.get(output.lower()))
        if found is not None:
            return found
        if self.failure or self.open_tables:
            cause, name = (self.failure, "") if self.failure else (STAR, output)
            return {SqlColumn(table, name, cause) for table in self.open_tables or [()]}
        if self.star_table:
            return {SqlColumn(self.star_table, output)}
        return {SqlColumn(table, "", NOT_AN_OUTPUT) for table in self.tables or [()]}

    @property
    def unresolved(self) -> str:
        """Why its lineage is incomplete, if it is."""
        if self.failure or self.open_tables:
            return self.failure or STAR
        sources = self.named.union(*self.distinct_sources)
        # An unexplained name puts only the columns of that name in doubt.
        return "; ".join(sorted({source.cause for source in sources} - {"", UNEXPLAINED}))
