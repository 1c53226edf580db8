"""Reads a file or a query into a Hyper table: the right value, or an error that says where."""

from console.push.sources.columns import (
    HyperColumn,
    create_database,
    create_table,
    definitions,
    from_tableau_type,
    parse_type,
    table_columns,
)
from console.push.sources.loading import check, file_hash, load, load_as_found
from console.push.sources.records import (
    FileSource,
    Loaded,
    Progress,
    QuerySource,
    ReadOptions,
    SchemaMismatchError,
    Source,
    StillWrittenError,
)

__all__ = [
    "FileSource",
    "HyperColumn",
    "Loaded",
    "Progress",
    "QuerySource",
    "ReadOptions",
    "SchemaMismatchError",
    "Source",
    "StillWrittenError",
    "check",
    "create_database",
    "create_table",
    "definitions",
    "file_hash",
    "from_tableau_type",
    "load",
    "load_as_found",
    "parse_type",
    "table_columns",
]
