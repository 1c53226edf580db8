"""Reads the conditions of joins and relationships."""

from console.documents import redact
from console.documents.markup import Element


def operands(expression: Element | None) -> list[str]:
    """The formulas at the leaves of a join's or a relationship's condition."""
    if expression is None:
        return []
    return [each.get("op", "") for each in expression.iter("expression") if not len(each)]


def condition(expression: Element | None) -> str:
    if expression is None:
        return ""
    operator = expression.get("op", "")
    inner = [
        f"({condition(each)})" if each.get("op") == "OR" else condition(each) for each in expression
    ]
    if len(inner) > 1:
        return f" {operator} ".join(sorted(inner) if operator in ("AND", "OR") else inner)
    return f"{operator}({inner[0]})" if inner else redact.formula(operator)
