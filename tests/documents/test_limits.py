"""Large input is read whole below a limit. Past it, it is unresolved or failed, and says why."""

import pytest

from console.documents import folding, limits, markup
from console.documents.container import read_xml
from console.documents.examination import examine
from console.documents.index import dependencies
from console.documents.inspector import inspect_file, inspect_xml
from console.documents.model import DocumentError
from console.documents.sql import model as sql
from console.documents.sql.migrations import Migration
from tests.support import large
from tests.support import markup as m
from tests.support.documents import corpus_names, origins, real, used, xml_of


def test_a_folded_document_reads_as_a_whole_one(monkeypatch):
    whole = {name: real(name) for name in corpus_names() if len(xml_of(name)) < 400_000}
    monkeypatch.setattr(markup, "FOLDED_ABOVE_BYTES", 0)
    monkeypatch.setattr(folding, "PIECE_BYTES", 3000)
    assert b"<!--" in markup.etree.tostring(markup.parse(max(map(xml_of, whole), key=len)))
    for name, document in whole.items():
        assert inspect_xml(xml_of(name)) == document, name


@pytest.mark.parametrize(
    "make",
    [
        *(large.union_all, large.qualified_joins, large.cte_chain, large.many_statements),
        *(large.calculation_chain, large.nested_groups, large.long_flow),
    ],
)
def test_long_input_is_followed_to_its_end_in_steps_that_grow_with_it(make, monkeypatch):
    monkeypatch.setattr(limits, "MAX_DOCUMENT_STEPS", 50 * 1000)
    found = examine(read_xml(make(1000)), None)
    assert not found.unresolved
    assert "last" in [row[2] for row in found.dependencies]


@pytest.mark.parametrize(
    ("make", "size", "cause"),
    [
        (large.bare_columns_over_joins, 1000, sql.TOO_INVOLVED),
        (large.joins_without_conditions, 100, sql.TOO_INVOLVED),
        (large.doubling_ctes, 100, sql.TOO_INVOLVED),
        (large.nested_subqueries, 300, sql.TOO_DEEP),
    ],
)
def test_sql_past_a_limit_may_read_any_column_of_its_tables(make, size, cause):
    document = inspect_file(make(size))
    assert document.datasources[0].custom_sql[0].unresolved == cause
    entries, unresolved = dependencies(document)
    assert unresolved
    assert "last" in [each.label.rpartition(".")[2] for each in entries if each.opaque]
    assert "last.?" in used(document)


def test_initial_sql_counts_towards_a_query_and_lends_it_its_tables():
    script = "SELECT * INTO #t FROM last -- " + "x" * sql.MAX_SQL_CHARACTERS
    connection = m.connection(kind="sqlserver", one_time_sql=script)
    relation = m.query("q", "SELECT a FROM #t")
    source = m.source(connections=connection, relation=relation, columns={"q": ["a"]})
    assert origins(inspect_file(source.encode()), "a") == {"last.?"}


@pytest.mark.parametrize(
    ("make", "size"),
    [
        (large.widening_calculation_chain, 500),
        (large.fields_without_tables, 200),
        (large.widening_flow, 1000),
    ],
)
def test_a_document_past_the_limit_of_steps_fails(make, size, monkeypatch):
    monkeypatch.setattr(limits, "MAX_DOCUMENT_STEPS", 50_000)
    with pytest.raises(DocumentError, match=r"limit of [\d,]+ steps"):
        examine(read_xml(make(size)), None)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (lambda: large.on_query("x" * 10_000_001), "limit of 10,000,000 characters"),
        (lambda: large.many_json_values(5_000_000), "limit of 5,000,000 values"),
        (lambda: large.deep_json(100_000), "nested too deeply"),
        (lambda: m.workbook([m.source(), m.source()]), "Two data sources have the internal name"),
    ],
)
def test_other_refusals_say_why(content, reason):
    with pytest.raises(DocumentError, match=reason):
        inspect_file(content())


def test_a_field_of_another_source_is_not_traced_to_a_table_of_this_one():
    other = m.source(name="other", relation=m.table("a") + m.table("b"), columns={})
    book = m.workbook([m.source(m.calculation("c", "[other].[x]")), other])
    assert origins(inspect_file(book), "c") == {".x?"}


def test_blocks_past_the_limit_are_unread_and_those_below_it_are_read():
    shallow, deep = Migration(), Migration()
    shallow.read("m.sql", large.nested_blocks(10))
    deep.read("m.sql", large.nested_blocks(11))
    assert [effect.table for _, effect in shallow.effects] == [("last",)]
    assert ["limit of 10 levels" in reason for _, reason in deep.unread] == [True]
