"""Finds the parts of a source's relations in the XML, and writes a join's condition as text."""

from console.documents import redact
from console.documents.markup import Element, child, children, settings


def described(relation: Element) -> str:
    """The settings of a relation that is no table, query, union or pivot."""
    layout = {*children(relation, "columns"), *children(relation, "relation")}
    details = [each for inner in relation if inner not in layout for each in inner.iter()]
    lines = [settings(relation, without=("name", "type", "connection")), *map(_detail, details)]
    return redact.text("; ".join(line for line in lines if line))


def _detail(element: Element) -> str:
    name, value = element.get("name"), element.get("value")
    return f"{name}: {redact.value_of(name, value)}" if name and value else settings(element)


def top_relation(top: Element | None) -> Element | None:
    """The connection's relation, or its false twin where that is all there is."""
    twins = (each for each in children(top, "*") if each.tag.endswith("...relation"))
    return next(children(top, "relation"), next(twins, None))


def origin_relation(entity: Element) -> Element | None:
    """The relation of an object of the object graph; not its copy in the extract."""
    for properties in children(entity, "properties"):
        if not properties.get("context"):
            return child(properties, "relation")
    return None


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
