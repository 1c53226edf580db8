"""Turns stored SQL back into what its author typed, and says what it reads."""

import re
from functools import lru_cache

from console.documents.model import DocumentError
from console.documents.names import parts
from console.documents.sql.model import (
    MAX_SCANNED_CHARACTERS,
    MAX_SQL_CHARACTERS,
    PARAMETER_MARK,
    Analysis,
)

_STORED_PARAMETER = re.compile(r"(<\[Parameters\]\.\[(?:[^\]<]|\]\]|<(?!\[))*+\]>)")
_PARAMETER = re.compile(rf"{_STORED_PARAMETER.pattern}|<Parameters\.([^<>\n]+)>")
# Tableau fills these in when it runs initial SQL.
_PLACEHOLDER = re.compile(r"\[(?:Tableau(?:ServerUser(?:Full)?|App|Version)|WorkbookName)\]")
# Tableau's connection classes, or a word in them, and sqlglot's dialects. The first match counts.
DIALECTS = {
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


def as_typed(stored: str) -> str:
    """Tableau doubles `<` and `>`, except around a parameter."""
    pieces = _STORED_PARAMETER.split(stored)
    pieces[::2] = [piece.replace("<<", "<").replace(">>", ">") for piece in pieces[::2]]
    return "".join(pieces).replace("\r\n", "\n").strip()


@lru_cache(maxsize=128)
def dialect_of(connection_kind: str) -> str:
    kind = connection_kind.lower()
    return next((name for name, words in DIALECTS.items() if any(w in kind for w in words)), "")


@lru_cache(maxsize=256)
def analyse(sql: str, dialect: str, initial_sql: str = "") -> Analysis:
    """The lineage of `sql`, which may read temporary tables that `initial_sql` makes."""
    # sqlglot is slow to import, and most files hold no SQL.
    from console.documents.sql.scripts import resolve

    size = len(sql) + len(initial_sql)
    if size > MAX_SCANNED_CHARACTERS:
        raise DocumentError(
            f"It holds SQL that is longer than the limit of {MAX_SCANNED_CHARACTERS:,} characters. "
            "Keep the data in a table, and not in the query."
        )
    parameters: list[str] = []

    def mark(match: re.Match[str]) -> str:
        parameters.append(match[2] or parts(match[1][1:-1])[-1])
        return f" {PARAMETER_MARK}{len(parameters) - 1} "

    runnable = _PARAMETER.sub(mark, _PLACEHOLDER.sub("''", sql))
    setup = _PARAMETER.sub("0", _PLACEHOLDER.sub("''", initial_sql))
    analysis = resolve(runnable, dialect, setup, too_long=size > MAX_SQL_CHARACTERS)
    analysis.parameters = parameters
    return analysis
