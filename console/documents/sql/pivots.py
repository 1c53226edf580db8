"""Tells the columns that a PIVOT or an UNPIVOT reads from those that it makes."""

from typing import NamedTuple

from sqlglot import exp


class PivotShape(NamedTuple):
    reads: list[exp.Expr]
    # Empty where the data decides, as with `IN (ANY)`.
    made: list[str]
    # Values that are written like columns, as in `IN ([North], [South])`.
    values: list[exp.Expr]


def pivot_shape(pivot: exp.Expr) -> PivotShape:
    lists = [each for each in pivot.args.get("fields") or () if isinstance(each, exp.In)]
    keys = [each.this for each in lists]
    members = [member for each in lists for member in each.expressions]
    if pivot.args.get("unpivot"):
        named = [*pivot.expressions, *keys]
        made = [name.name for each in named for name in each.find_all(exp.Identifier)]
        return PivotShape(members, made, _columns(named))
    queries = [query for each in lists if (query := each.args.get("query"))]
    groups = [group] if (group := pivot.args.get("group")) else []
    reads = [*pivot.expressions, *keys, *queries, *groups]
    if queries or any(isinstance(each, exp.PivotAny) for each in members):
        return PivotShape(reads, [], [])
    made = [each.name for each in pivot.args.get("columns") or ()]
    # Oracle and Snowflake keep a value's quotes in the name of its column.
    made += [f"'{each.name}'" for each in members if each.is_string and each.name in made]
    return PivotShape(reads, made, _columns(members))


def _columns(nodes: list[exp.Expr]) -> list[exp.Expr]:
    return [column for each in nodes for column in each.find_all(exp.Column)]
