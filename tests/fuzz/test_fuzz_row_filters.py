"""Any formula of a security filter is translated or unknown, and none clears a person by chance."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tableauhyperapi import Connection

from console.access.rows import Person, reach, remove, row_filter
from console.documents.inspector import inspect_xml
from console.hyper import hyper_process
from tests.support import markup
from tests.support.row_filters import COLUMNS, Secured, written_model

ANA = Person("ana", "Ana Silva", "corp", frozenset({"HR"}))
ENTITLEMENT = ("Extract", "Entitlement")
VALUES = [
    *("[username]", "[role]", "[level]", "[region]", "[gone]", "[Parameters].[p]"),
    *("USERNAME()", "FULLNAME()", "USERDOMAIN()", "ISMEMBEROF('HR')", "TODAY()", "NULL", "TRUE"),
    *("''", "','", "'a''b'", "'\\'", "'%'", "0", "-1", "2", "1.5", "999999999999999999"),
    "#2024-01-31#",
]
SHAPES = [
    *(f"({{}} {op} {{}})" for op in ("=", "=", "<>", "<", "+", "-", "*", "/", "AND", "OR")),
    *(f"{name}({{}})" for name in ("NOT ", "-", "LOWER", "TRIM", "LEN", "STR", "INT", "DATE")),
    *(f"{name}({{}})" for name in ("ISNULL", "ZN", "ISUSERNAME", "ISMEMBEROF", "ISCURRENTUSER")),
    *(f"{name}({{}}, {{}})" for name in ("CONTAINS", "ENDSWITH", "FIND", "LEFT", "MID", "IFNULL")),
    *(f"{name}({{}}, {{}}, {{}})" for name in ("SPLIT", "REPLACE", "MID", "IIF")),
    *("IF {} THEN {} ELSE {} END", "CASE {} WHEN {} THEN {} END", "{} IN ({}, {})", "{} IN ()"),
]
NOISE = [*"()[]{},.'\"#+-=<>/*:", "IF", "THEN", "END", "CASE", "WHEN", "IN", "NOT", "//", "9" * 400]

formulas = st.recursive(
    st.sampled_from(VALUES),
    lambda inner: st.builds(str.format, st.sampled_from(SHAPES), inner, inner, inner),
    max_leaves=12,
)
scraps = st.lists(st.sampled_from(VALUES + NOISE) | formulas, max_size=8).map(" ".join)


@pytest.fixture(scope="module")
def hyper():
    with hyper_process() as process, Connection(process.endpoint) as connection:
        yield connection


def answer(connection, formula, *parts):
    """What Ana reaches before her removal from a table whose one row is hers."""
    xml = written_model(formula, *parts)
    row = dict.fromkeys(COLUMNS["Entitlement"], "emea") | {"username": "ana", "level": 3}
    tables = Secured(xml, {"Fact": [{"region": "emea"}], "Entitlement": [row]}, None).load(
        connection
    )
    model = row_filter(inspect_xml(xml))
    (found,) = reach(connection, model, tables, [ANA])
    remove(connection, model, ENTITLEMENT, tables[ENTITLEMENT], [ANA])
    return found


@given(scraps)
def test_any_text_is_a_filter_or_unknown(formula):
    model = row_filter(inspect_xml(written_model(f"[username] = USERNAME() OR ({formula}\n)")))
    assert model.ways or not model.is_secured


@settings(max_examples=settings().max_examples // 2)
@given(formulas, st.sampled_from(["{}", "{} = USERNAME()", "CONTAINS({}, USERNAME())"]))
def test_no_other_way_in_hides_her_own_row(hyper, formula, shape):
    assert answer(hyper, f"[username] = USERNAME() OR {shape.format(formula)}").state != "none"


def nested(shape, times):
    formula = "[username]"
    for _ in range(times):
        formula = shape.format(formula)
    return formula


@pytest.mark.parametrize(
    "formula",
    [
        nested("SPLIT({}, ',', 1)", 30),
        nested("IFNULL({}, 'x')", 30),
        nested("({})", 2000),
        "[text40]",
        " + ".join(f"IIF([level] = {n} OR [region] = 'x', 'a', 'b')" for n in range(30)),
    ],
    ids=["splits", "fallbacks", "brackets", "doubled text", "branches"],
)
def test_a_short_formula_that_doubles_at_each_step_is_unknown(hyper, formula):
    texts = [markup.calculation(f"text{n + 1}", f"[text{n}] + [text{n}]") for n in range(40)]
    first = markup.calculation("text0", "'x'")
    assert answer(hyper, f"{formula} = USERNAME()", first, *texts).state == "unknown"
