"""Signs in a parse tree that SQL reads more, or means something other, than it names."""

from sqlglot import exp

from console.documents.limits import spend
from console.documents.sql.model import SqlColumn
from console.documents.sql.scopes import SelectScope


def may_correlate(node: exp.Select, scope: SelectScope) -> bool:
    """Whether a bare name in a subquery's WHERE may be what ties it to the query around it."""
    holder = node.parent.parent if isinstance(node.parent, exp.Subquery) else node.parent
    if not (scope.outer and scope.outer.sources) or isinstance(holder, exp.In):
        return False
    where, own = node.args["where"], {"", *(alias for alias, _ in scope.sources)}
    columns = list(where.find_all(exp.Column))
    if any(each.table.lower() not in own for each in columns):
        return False
    for test in where.find_all(exp.Predicate) if len(columns) > 1 else ():
        spend(len(parts := list(test.walk())))
        if sum(isinstance(each, exp.Column) for each in parts) > 1:
            return True
    return False


def is_whole_row(node: exp.Column, scope: SelectScope) -> bool:
    """Whether a name stands for all of a table's columns, as in `row_to_json(orders)`."""
    call = node.parent
    if not isinstance(call, exp.Func) or node.table or scope.find(node.name.lower()) is None:
        return False
    return "json" in (call.name if isinstance(call, exp.Anonymous) else call.key).lower()


def string_alias(item: exp.Expr) -> str:
    """SQL Server names an output with `'Total' = SUM(amount)` or with `'Web' 'kind'`."""
    if isinstance(item, exp.EQ) and item.this.is_string:
        return str(item.this.name)
    if isinstance(item, exp.Concat) and [e.is_string for e in item.expressions] == [True, True]:
        return str(item.expressions[1].name)
    return ""


def star_reads(node: exp.Expr, scope: SelectScope) -> set[SqlColumn]:
    """`*` or `alias.*` in an expression reads every column, except in COUNT."""
    holder = node.parent
    while holder is not None and not isinstance(holder, exp.Count):
        spend(1)
        holder = holder.parent
    return scope.star(node.text("table").lower()).whole() if holder is None else set()


def branches(node: exp.Expr) -> list[tuple[exp.Expr, bool]]:
    """The queries of a UNION, each with whether it joins BY NAME. Recursion would go too deep."""
    found = []
    while True:
        found.append((node.expression, bool(node.args.get("by_name"))))
        node = node.this
        if not isinstance(node, exp.SetOperation) or node.args.get("with_"):
            return [(node, False), *reversed(found)]
