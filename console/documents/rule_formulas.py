"""Writes the rule of a filter or a set as a formula, so that one translation serves them all."""

import re

from console.documents import names, redact
from console.documents.catalog import Catalog
from console.documents.markup import Element

_ESCAPED = re.compile(r"\\(.)")
# The instances that stand for a field's own values, and not for its year, its sum or the like.
_PLAIN_INSTANCES = ("none:", "usr:", "io:")


class _NoFormulaError(Exception):
    """A formula cannot say the rule, as with a top N."""


def filter_formula(element: Element, catalog: Catalog, source: str) -> str:
    """True for the rows that the filter keeps. Empty if no formula can say that."""
    if element.get("class", "categorical") == "categorical":
        return set_formula(element, catalog, source)
    try:
        return _Writer(catalog, source).range(element)
    except _NoFormulaError:
        return ""


def set_formula(element: Element, catalog: Catalog, source: str) -> str:
    try:
        return redact.formula(_joined("AND", _Writer(catalog, source).rules(element)))
    except _NoFormulaError:
        return ""


class _Writer:
    def __init__(self, catalog: Catalog, source: str) -> None:
        self._catalog, self._source = catalog, source

    def rules(self, holder: Element) -> list[str]:
        return [self._rule(each) for each in holder.iterchildren("groupfilter")]

    def range(self, element: Element) -> str:
        field = self._field(element.get("column", ""))
        bounds = [
            f"{field} {'>=' if each.tag == 'min' else '<='} {each.text}"
            for each in element.iterchildren("min", "max")
        ]
        within = _joined("AND", bounds)
        formulas = {
            "in-range": within,
            "in-range-or-null": f"({within}) OR ISNULL({field})",
            "null": f"ISNULL({field})",
            "non-null": f"NOT ISNULL({field})",
        }
        included = element.get("included-values", "in-range")
        if element.get("class") != "quantitative" or included not in formulas:
            raise _NoFormulaError
        return formulas[included]

    def _rule(self, element: Element) -> str:
        inner = self.rules(element)
        match element.get("function"):
            case "member":
                return _is_member(self._field(element.get("level", "")), element.get("member", ""))
            case "level-members":
                return "TRUE"
            case "empty-level":
                return "FALSE"
            case "reference":
                return self._field(element.get("field", ""))
            case "union":
                return _joined("OR", inner)
            case "intersection" | "crossjoin":
                return _joined("AND", inner)
            case "filter":
                return _joined("AND", [element.get("expression", ""), *inner])
            case "except":
                # Leaving a member out keeps the rows whose value is NULL.
                left_out = [f"NOT IFNULL({each}, FALSE)" for each in inner[1:]]
                return _joined("AND", [*inner[:1], *left_out])
        raise _NoFormulaError

    def _field(self, written: str) -> str:
        instance = names.parts(written)[-1]
        name = self._catalog.locate((instance,), self._source).name
        if name != instance and not instance.startswith(_PLAIN_INSTANCES):
            raise _NoFormulaError
        return names.bracketed(name)


def _is_member(field: str, member: str) -> str:
    if member == "%null%":
        return f"ISNULL({field})"
    if member.startswith('"'):
        member = '"' + _ESCAPED.sub(r"\1", member[1:-1]).replace('"', '""') + '"'
    return f"{field} = {member}"


def _joined(operator: str, formulas: list[str]) -> str:
    if len(formulas) == 1:
        return formulas[0]
    # The line break ends a comment that a formula may close with.
    joined = f" {operator} ".join(f"({each}\n)" for each in formulas)
    return joined or ("TRUE" if operator == "AND" else "FALSE")
