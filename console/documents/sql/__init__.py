"""Turns stored SQL back into what its author typed, and says what it reads."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from console.documents.names import parts

MAX_SQL_CHARACTERS = 1_000_000

STAR = "the query selects *"
AMBIGUOUS = "the query does not say which table holds the column"
NOT_AN_OUTPUT = "the query has no output of this name"
NO_TABLE = "the query reads it from a function or an unknown alias"
UNPARSED = "the SQL could not be parsed"
TOO_LONG = f"the SQL is longer than {MAX_SQL_CHARACTERS:,} characters"

# A parameter stands where a value may, so it is parsed as a number that starts like this.
PARAMETER_MARK = "73519046280"

_STORED_PARAMETER = re.compile(r"(<\[Parameters\]\.\[(?:[^\]<]|\]\]|<(?!\[))*+\]>)")
_PARAMETER = re.compile(rf"{_STORED_PARAMETER.pattern}|<Parameters\.([^<>\n]+)>")
# Tableau fills these in when it runs initial SQL.
_PLACEHOLDER = re.compile(r"\[(?:Tableau(?:ServerUser(?:Full)?|App|Version)|WorkbookName)\]")
# Tableau's connection classes, or a word in them, and sqlglot's dialects. The first match counts.
_DIALECTS = {
    "athena": ("athena",),
    "bigquery": ("bigquery",),
    "clickhouse": ("clickhouse",),
    "databricks": ("databricks",),
    "dremio": ("dremio",),
    "drill": ("drill",),
    "duckdb": ("duckdb",),
    "exasol": ("exasol",),
    "spark": ("spark",),
    "hive": ("hive", "impala"),
    "postgres": ("postgres", "greenplum", "hyper", "vertica", "netezza", "alloydb"),
    "mysql": ("mysql", "mariadb", "memsql", "singlestore", "aurora"),
    "oracle": ("oracle", "db2", "saphana"),
    "presto": ("presto",),
    "redshift": ("redshift",),
    "snowflake": ("snowflake",),
    "sqlite": ("sqlite",),
    "teradata": ("teradata",),
    "trino": ("trino", "starburst"),
    "tsql": ("sqlserver", "azure_sql", "synapse", "sybase", "msaccess", "excel", "textscan", "csv"),
}
_NOT_CODE = re.compile(r"--[^\n]*|/\*.*?(?:\*/|\Z)|'[^']*'", re.S)
_WORD = r"(?:\"[^\"]{1,256}\"|`[^`]{1,256}`|\[[^\]]{1,256}\]|[\w$#]++)"
_LOOSE_TOKEN = re.compile(rf"{_WORD}(?:\.{_WORD})*+|[(),]")
_ENDS_TABLE_LIST = frozenset({"select", "where", "group", "order", "having", "set", "window"})

TablePath = tuple[str, ...]


class SqlColumn(NamedTuple):
    """A column that SQL reads. With a `cause` it is only a candidate, or unknown."""

    table: TablePath
    name: str
    cause: str = ""


# The `table` of a Source that is a parameter; its `name` is an index into Analysis.parameters.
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
    # The temporary tables that it makes, in lower case.
    created: set[str] = field(default_factory=set)
    failure: str = ""

    def sources_of(self, output: str) -> set[SqlColumn]:
        found = self.outputs.get(output)
        if found is None:
            found = self.outputs.get(output.lower())
        if found is not None:
            return found
        if self.failure or self.open_tables:
            cause, name = (self.failure, "") if self.failure else (STAR, output)
            return {SqlColumn(table, name, cause) for table in self.open_tables or [()]}
        return {SqlColumn(table, "", NOT_AN_OUTPUT) for table in self.tables or [()]}

    @property
    def unresolved(self) -> str:
        """Why its lineage is incomplete, if it is."""
        if self.failure or self.open_tables:
            return self.failure or STAR
        sources = self.named.union(*self.outputs.values())
        return "; ".join(sorted({source.cause for source in sources if source.cause}))


def as_typed(stored: str) -> str:
    """Tableau doubles `<` and `>`, except around a parameter."""
    pieces = _STORED_PARAMETER.split(stored)
    pieces[::2] = [piece.replace("<<", "<").replace(">>", ">") for piece in pieces[::2]]
    return "".join(pieces).replace("\r\n", "\n").strip()


@lru_cache(maxsize=128)
def dialect_of(connection_kind: str) -> str:
    kind = connection_kind.lower()
    return next((name for name, words in _DIALECTS.items() if any(w in kind for w in words)), "")


@lru_cache(maxsize=256)
def analyse(sql: str, dialect: str, initial_sql: str = "") -> Analysis:
    """The lineage of `sql`, which may read temporary tables that `initial_sql` makes."""
    # sqlglot is slow to import, and most files hold no SQL.
    from console.documents.sql.columns import resolve

    parameters: list[str] = []

    def mark(match: re.Match[str]) -> str:
        parameters.append(match[2] or parts(match[1][1:-1])[-1])
        return f" {PARAMETER_MARK}{len(parameters) - 1} "

    runnable = _PARAMETER.sub(mark, _PLACEHOLDER.sub("''", sql))
    setup = _PARAMETER.sub("0", _PLACEHOLDER.sub("''", initial_sql))
    too_long = len(sql) > MAX_SQL_CHARACTERS
    analysis = None if too_long else resolve(runnable, dialect, setup)
    if analysis is None:
        tables = [path for path in tables_by_keyword(runnable) if PARAMETER_MARK not in path[-1]]
        failure = TOO_LONG if too_long else UNPARSED
        analysis = Analysis(open_tables=tables, tables=tables, failure=failure)
    analysis.parameters = parameters
    return analysis


def tables_by_keyword(sql: str) -> list[TablePath]:
    """The names in FROM lists, for SQL that the parser does not know."""
    found: list[str] = _LOOSE_TOKEN.findall(_NOT_CODE.sub(" ", sql))
    words = [token.lower() for token in found]
    defined = {words[at] for at in range(len(words) - 2) if words[at + 1 : at + 3] == ["as", "("]}
    tables: dict[TablePath, None] = {}
    # For each open bracket: the clause it is in. EXTRACT(x FROM y) never saw a SELECT.
    clauses = ["select"]
    for at, word in enumerate(words):
        if word == "(":
            clauses.append("")
        elif word == ")":
            clauses = clauses[:-1] or ["select"]
        elif word in _ENDS_TABLE_LIST or word == "join" or (word == "from" and clauses[-1]):
            clauses[-1] = "from" if word == "join" else word
        elif (
            clauses[-1] == "from"
            and words[at - 1] in ("from", "join", ",")
            and word not in defined
            and word not in (",", "lateral")
            and words[at + 1 : at + 2] != ["("]
        ):
            tables[tuple(part.strip('"`[]') for part in re.findall(_WORD, found[at]))] = None
    return list(tables)
