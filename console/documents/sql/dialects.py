"""How the dialects differ in what a name means."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from sqlglot.dialects.dialect import Dialect, NormalizationStrategy

_FOLDS = {NormalizationStrategy.LOWERCASE: str.lower, NormalizationStrategy.UPPERCASE: str.upper}
# In these dialects a CTE can read itself without the word RECURSIVE.
_ALWAYS_RECURSIVE = frozenset({"tsql", "oracle", "snowflake", "sqlite"})
_PSEUDO_COLUMNS = frozenset(
    {"rownum", "rowid", "sysdate", "systimestamp", "current_user", "session_user", "_table_suffix"}
)
# A dialect reserves these words, so they name a column only in quotes.
_DIALECT_PSEUDO_COLUMNS = {
    "teradata": ("date", "time", "user", "session"),
    "oracle": ("user", "uid", "connect_by_isleaf", "connect_by_iscycle", "ora_rowscn"),
    "postgres": ("user", "current_role", "current_schema", "current_catalog"),
    "tsql": ("system_user",),
}
# In these dialects `a.b` is a member of the column `a`, where no table has that alias.
_WITH_STRUCTS = frozenset(
    {"bigquery", "spark", "databricks", "hive", "presto", "trino", "athena", "duckdb", "clickhouse"}
)
# In these dialects WHERE and the other outputs cannot use an output's alias.
_NO_LATERAL_ALIASES = frozenset(
    {"postgres", "tsql", "oracle", "mysql", "presto", "trino", "athena", "hive", "bigquery"}
)


class NameRules(NamedTuple):
    # Gives a name without quotes the letter case in which the database keeps it.
    fold: Callable[[str], str]
    pseudo_columns: frozenset[str]
    is_always_recursive: bool
    has_structs: bool
    has_lateral_aliases: bool


@cache
def name_rules(dialect: str) -> NameRules:
    strategy = Dialect.get_or_raise(dialect).NORMALIZATION_STRATEGY
    return NameRules(
        _FOLDS.get(strategy, str) if dialect else str,
        _PSEUDO_COLUMNS.union(_DIALECT_PSEUDO_COLUMNS.get(dialect, ())),
        dialect in _ALWAYS_RECURSIVE,
        dialect in _WITH_STRUCTS,
        dialect not in _NO_LATERAL_ALIASES,
    )
