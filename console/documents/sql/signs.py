"""Signs in a parse tree that SQL reads more than it names."""

from sqlglot import exp

from console.documents.sql.scopes import SelectScope


def may_correlate(node: exp.Select, scope: SelectScope) -> bool:
    """Whether a bare name in a subquery's WHERE may be what ties it to the query around it."""
    holder = node.parent.parent if isinstance(node.parent, exp.Subquery) else node.parent
    if not (scope.outer and scope.outer.sources) or isinstance(holder, exp.In):
        return False
    where, own = node.args["where"], {"", *(alias for alias, _ in scope.sources)}
    if any(each.table.lower() not in own for each in where.find_all(exp.Column)):
        return False
    return any(len(list(test.find_all(exp.Column))) > 1 for test in where.find_all(exp.Predicate))


def is_whole_row(node: exp.Column, scope: SelectScope) -> bool:
    """Whether a name stands for all of a table's columns, as in `row_to_json(orders)`."""
    call = node.parent
    if not isinstance(call, exp.Func) or node.table or scope.find(node.name.lower()) is None:
        return False
    return "json" in (call.name if isinstance(call, exp.Anonymous) else call.key).lower()
