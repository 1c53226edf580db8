"""Reads filters and sets, which share one language of nested `groupfilter` elements."""

import re

from console.documents import names, redact
from console.documents.catalog import Catalog, Inputs
from console.documents.markup import Element, attributes, settings
from console.documents.model import ALL_MEMBERS, Filter, Ref
from console.documents.rule_formulas import filter_formula

_ESCAPED = re.compile(r"\\(.)")
_MEASURE_NAMES = "[:Measure Names]"
_NOT_THE_RULE = (
    *("class", "column", "filter-group", "context"),
    *("included-values", "kind", "logical-table-scoped"),
)
_NOT_NAMES = ("expression", "count", "from", "to")
_ITS_MEMBERS = "its members"


def read_filter(
    element: Element, catalog: Catalog, source: str = "", *, extract: bool = False
) -> Filter:
    path = names.parts(element.get("column", ""))
    if source and path[0] != names.ROW_COUNT:
        # A source's own filter can bear the name that the source had in some workbook.
        path = path[-1:]
    ref = catalog.locate(path, source)
    inputs = Inputs()
    rule = _filter_rule(element, read_rule(element, catalog, ref.source, inputs))
    field = catalog.field(ref)
    # A set on the Filters shelf needs no rule: it keeps its members.
    if rule == ALL_MEMBERS and field and field.kind == "set" and path[-1] == ref.name:
        rule = _ITS_MEMBERS
    formula = None
    if rule == _ITS_MEMBERS and source:
        formula = names.bracketed(ref.name)
    elif source:
        formula = filter_formula(element, catalog, source)
    # Two filters can sit on one field, such as on its year and on its month.
    derivation = path[-1].partition(":")[0]
    if rule != ALL_MEMBERS and path[-1] != ref.name and derivation not in ("none", "usr"):
        rule = f"{derivation}: {rule}"
    # A context filter comes before FIXED expressions and top-N filters, so the numbers differ.
    if rule != ALL_MEMBERS and element.get("context") == "true":
        rule += " (in context)"
    for target in element.iterchildren("target"):
        catalog.add_name(inputs, names.parts(target.get("field", "")), ref.source)
    return Filter(
        ref,
        rule,
        extract,
        tuple(each for each in inputs.fields if each != ref),
        tuple(sorted(inputs.user_functions)),
        formula,
    )


def shown_measures(element: Element, catalog: Catalog) -> list[Ref]:
    """Measure Values shows the members of the filter on Measure Names."""
    if not element.get("column", "").endswith(_MEASURE_NAMES):
        return []
    members = (_ESCAPED.sub(r"\1", each.get("member", "")) for each in element.iter("groupfilter"))
    return [ref for member in members for ref in catalog.mentioned_in(member)]


def read_rule(holder: Element, catalog: Catalog, source: str, inputs: Inputs) -> str:
    """The rule under a filter or a set as text. What it reads is added to `inputs`."""
    levels: dict[str, None] = {}
    formulas: dict[str, None] = {}
    rules = [_describe(each, levels, formulas) for each in holder.iterchildren("groupfilter")]
    for level in levels:
        catalog.add_name(inputs, names.parts(level), source)
    for formula in formulas:
        catalog.add_formula(inputs, formula, source)
    return redact.formula("; ".join(rules))


def _filter_rule(element: Element, members: str) -> str:
    if element.get("class", "categorical") == "categorical":
        return members or ALL_MEMBERS
    bounds = [f"{each.tag} {each.text}" for each in element.iterchildren("min", "max")]
    included = element.get("included-values", "all")
    if included != "all" and (bounds or included != "in-range"):
        bounds.append(included)
    details = [members, *bounds, settings(element, without=_NOT_THE_RULE)]
    return ", ".join(detail for detail in details if detail) or ALL_MEMBERS


def _describe(element: Element, levels: dict[str, None], formulas: dict[str, None]) -> str:
    function = element.get("function", "")
    if level := element.get("level"):
        levels[level] = None
    if function not in ("member", "level-members"):
        # A combined set names its sets in `field`, and an empty one its field in `member`.
        for key, value in attributes(element):
            if key not in _NOT_NAMES and not key.startswith("{") and value.startswith("["):
                levels[value] = None
    if function == "member":
        return element.get("member", "")
    if function == "level-members":
        return ALL_MEMBERS
    for key in ("expression", "count"):
        if formula := element.get(key):
            formulas[formula] = None
    inner = [_describe(each, levels, formulas) for each in element.iterchildren("groupfilter")]
    if function == "union":
        return ALL_MEMBERS if ALL_MEMBERS in inner else ", ".join(sorted(inner)) or "none"
    if function == "except":
        return " except ".join(inner)
    if function == "crossjoin" and set(inner) == {ALL_MEMBERS}:
        return ALL_MEMBERS
    if function == "empty-level":
        return "none"
    details = [settings(element, without=("function", "level")), *inner]
    return f"{function}({'; '.join(detail for detail in details if detail)})"
