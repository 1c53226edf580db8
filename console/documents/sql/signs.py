"""Signs in a parse tree that SQL reads more than it names."""

import re

from sqlglot import exp

from console.documents.sql.scopes import SelectScope

_NOT_FOLLOWED = (
    exp.Update,
    exp.Delete,
    exp.Merge,
    exp.Execute,
    exp.Alias,
    exp.Condition,
    exp.Table,
)
_READING_WORD = re.compile(r"\b(?:from|call|exec|execute)\b", re.I)


def hides_reads(statement: exp.Expr | None) -> bool:
    """Whether a statement may read tables in a way that is not followed, or was misparsed."""
    if isinstance(statement, exp.Command):
        return _READING_WORD.search(f"{statement.name} {statement.text('expression')}") is not None
    return isinstance(statement, _NOT_FOLLOWED)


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
