"""Which table of a data source a target means, and what its columns are."""

import re
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from console.access.rows import RowFilter, row_filter
from console.config.target import Target
from console.documents.model import Document
from console.documents.shape import SourceShape, TableShape, shape
from console.errors import InputError
from console.push.sources import HyperColumn, from_tableau_type, parse_type
from console.push.table.conditions import column_named
from console.push.table.readback import ServedTable
from console.store.pushed_tables import PushedTable

_QUOTED = r'"(?:[^"]|"")+"|\[(?:[^\]]|\]\])+\]'
_SCHEMA_AND_TABLE = re.compile(rf'({_QUOTED}|[^."\[][^.]*)\.(.+)')
_FAMILIES = {
    "string": ("TEXT", "VARCHAR", "CHAR"),
    "integer": ("BIGINT", "INTEGER", "SMALLINT", "NUMERIC"),
    "real": ("DOUBLE PRECISION", "FLOAT4", "NUMERIC"),
    "datetime": ("TIMESTAMP", "TIMESTAMPTZ", "TIME"),
}
N = TypeVar("N", TableShape, PushedTable, ServedTable)


class Route(Struct, frozen=True):
    """One connection of a data source that has several."""

    id: str = ""
    name: str = ""
    file: str = ""
    # Several connections have the table, so this one's file is known only from their order.
    is_ambiguous: bool = False


class Model(Struct, frozen=True, dict=True):
    """What the .tds says."""

    shape: SourceShape
    # Rows of one table come back multiplied by those of another.
    has_joins: bool
    document: Document

    @classmethod
    def of(cls, document: Document) -> "Model":
        found = shape(document)
        joins = document.datasources[0].joins
        return cls(found, any(join.kind != "relationship" for join in joins), document)

    @cached_property
    def rows(self) -> RowFilter:
        return row_filter(self.document)

    def rows_for(self, layout: "Layout") -> RowFilter:
        """A table that looks like facts holds entitlements if its target gives it a user column."""
        if layout.user_column and self.rows.is_fact(layout.place):
            return row_filter(self.document, [layout.place])
        return self.rows

    @property
    def refusal(self) -> str | None:
        """Why the data source cannot take Hyper updates."""
        if self.shape.live_to_hyper:
            return None
        kinds = ", ".join(sorted({each.kind for each in self.shape.connections})) or "nothing"
        what = "is an ordinary extract" if self.shape.extract else f"connects to {kinds}"
        return f"It {what}, and only a live connection to a Hyper file takes updates."

    def user_columns(self, schema: str, table: str) -> list[str]:
        """Where no filter can be followed, the columns that any formula compares with the user."""
        if self.rows.is_fact((schema, table)):
            return []
        if self.rows.has_filter and not self.rows.unknown:
            return self.rows.user_columns((schema, table))
        return [c.column for c in self.shape.user_columns if (c.schema, c.table) == (schema, table)]

    def plain_user_column(self, schema: str, table: str) -> str | None:
        plain = self.shape.plain_user_column
        return plain.column if plain and (plain.schema, plain.table) == (schema, table) else None


@lru_cache(maxsize=32)
def read_model(xml: bytes) -> Model:
    from console.documents.inspector import inspect_xml

    return Model.of(inspect_xml(xml))


class Layout(Struct, frozen=True, kw_only=True):
    schema: str
    name: str
    # Empty when only the source can tell.
    columns: list[HyperColumn]
    user_column: str | None = None
    # Further columns that are compared with USERNAME(), such as a manager's name.
    other_user_columns: list[str] = []
    # Neither the model nor a target says which column holds users, if any does.
    may_hide_users: bool = False
    # Whether a filter on the data source restricts rows by user. None: not known.
    is_secured: bool | None = None
    # Set if all the security is that this column equals USERNAME().
    plain_user_column: str | None = None
    # The filter reads this table to decide who sees what, whether or not it names them.
    is_entitlement: bool = False
    # The data source's filters, by user or not.
    filters: int = 0
    # The columns' names for VizQL Data Service. Empty where it cannot show this table alone.
    captions: list[str] = []

    @property
    def label(self) -> str:
        return f"{self.schema}.{self.name}"

    @property
    def place(self) -> tuple[str, str]:
        return self.schema, self.name

    @property
    def user_columns(self) -> list[str]:
        """Every column through which a row gives access to someone."""
        return [self.user_column, *self.other_user_columns] if self.user_column else []


def choose_tables(tables: Sequence[N], target: Target, datasource: str) -> list[N]:
    """The table that `target` names, once for each connection that has it."""
    labels = sorted({f"{table.schema}.{table.name}" for table in tables})
    matches = tables_named(tables, target)
    if len({(table.schema, table.name) for table in matches}) == 1:
        return matches
    problem = "has several tables" if matches else f"has no table {target.table!r}"
    raise InputError(f"{datasource} {problem}. Name one of these: {', '.join(labels)}.")


def tables_named(tables: Sequence[N], target: Target) -> list[N]:
    if exact := [t for t in tables if f"{t.schema}.{t.name}" == target.table and not target.schema]:
        return exact
    schema, name = split_table(target)
    for fold in (str, str.casefold):
        matches = [
            table
            for table in tables
            if (schema is None or fold(schema) == fold(table.schema))
            and (name is None or fold(name) == fold(table.name))
        ] or [table for table in tables if fold(table.name) == fold(target.table or "")]
        if matches:
            return matches
    return []


def modelled_columns(table: TableShape, remembered: Sequence[HyperColumn]) -> list[HyperColumn]:
    """A .tds gives only families of types, so the exact ones of the last push come first."""
    # A .tds that was saved without its column records leaves out types, and whole columns too.
    if not all(each.datatype for each in table.columns):
        return list(remembered)
    exact = {column.name: column for column in remembered}
    columns = []
    for each in table.columns:
        usual = from_tableau_type(each.datatype, each.bits)
        known = exact.get(each.name)
        is_current = known and known.kind in _FAMILIES.get(each.datatype, (usual,))
        columns.append(known if known and is_current else HyperColumn(each.name, usual))
    return columns


def with_types(columns: Sequence[HyperColumn], target: Target) -> list[HyperColumn]:
    types = {column_named(columns, name).name: kind for name, kind in target.columns.items()}
    return [replace(c, type=parse_type(types[c.name])) if c.name in types else c for c in columns]


def describe(
    schema: str,
    name: str,
    columns: list[HyperColumn],
    model: Model | None,
    user_columns: Sequence[str | None],
) -> Layout:
    """`user_columns` are the target's choice, then the fallbacks behind the .tds's own."""
    chosen, *fallbacks = user_columns
    modelled = model.user_columns(schema, name) if model else []
    is_understood = bool(model and model.rows.has_filter and not model.rows.unknown)
    if is_understood and model and model.rows.is_fact((schema, name)):
        fallbacks = []
    user = chosen if chosen is not None else next(filter(None, (*modelled, *fallbacks)), None)
    if user and columns:
        user = column_named(columns, user).name
    return Layout(
        schema=schema,
        name=name,
        columns=columns,
        user_column=user or None,
        other_user_columns=[
            c.name for c in columns if c.is_text and c.name in modelled and c.name != user
        ],
        may_hide_users=chosen is None
        and not (is_understood or (model and model.shape.user_columns)),
        is_secured=model.shape.security_enforced if model else None,
        plain_user_column=model.plain_user_column(schema, name) if model else None,
        is_entitlement=bool(model and (schema, name) in model.rows.entitlements),
        filters=model.shape.filters if model else 0,
        captions=_captions(model, schema, name, columns),
    )


def _captions(model: Model | None, schema: str, name: str, columns: list[HyperColumn]) -> list[str]:
    if not model or model.has_joins:
        return []
    tables = [t for t in model.shape.tables if (t.schema, t.name) == (schema, name)]
    captions = {c.name: c.caption for c in tables[0].columns} if len(tables) == 1 else {}
    is_whole = all(column.name in captions for column in columns)
    return [captions[column.name] for column in columns] if is_whole else []


def split_table(target: Target) -> tuple[str | None, str | None]:
    """The schema and the table, with any quotes or brackets taken off."""
    if not target.table:
        return target.schema, None
    text = target.table.strip()
    both = _SCHEMA_AND_TABLE.fullmatch(text)
    if both and target.schema in (None, _unquoted(both[1])):
        return _unquoted(both[1]), _unquoted(both[2])
    return target.schema, _unquoted(text)


def _unquoted(name: str) -> str:
    if not re.fullmatch(_QUOTED, name):
        return name
    return name[1:-1].replace(name[-1] * 2, name[-1])
