"""Every real file, against what Tableau itself wrote in it."""

from collections import Counter

import msgspec
from lxml import etree

from console.documents.lineage import Lineage
from console.documents.model import Document, Ref
from console.documents.sql.model import AMBIGUOUS
from tests.support.documents import corpus_names, real, xml_of


def unwrap(name):
    return name[1:-1].replace("]]", "]").replace("_id__].[", "_id__.")


def declared(name):
    root = etree.fromstring(xml_of(name))
    for sheet in root.iterfind("worksheets/worksheet"):
        for column in sheet.iterfind("table/view/datasource-dependencies/column"):
            ref = Ref(column.getparent().get("datasource"), unwrap(column.get("name")))
            yield sheet.get("name"), ref


def test_every_file_is_read_and_survives_storage():
    assert len(corpus_names()) == 96
    for name in corpus_names():
        document = real(name)
        assert document.kind == ("workbook" if ".twb" in name else "datasource"), name
        assert document.warnings == [], name
        assert msgspec.msgpack.decode(msgspec.msgpack.encode(document), type=Document) == document


def test_each_declared_dependency_is_used_and_resolves():
    outcomes = Counter()
    for name in corpus_names():
        lineage = Lineage(real(name))
        usage = lineage.usage()
        for sheet, ref in declared(name):
            found = [origin for _, origin in lineage.origins(ref, sheet)]
            assert found, (name, sheet, ref)
            assert usage.get(ref, "used") == "used", (name, sheet, ref)
            causes = sorted({origin.cause for origin in found if origin.kind == "unresolved"})
            outcomes["; ".join(causes) or "resolved"] += 1
    assert outcomes["resolved"] / outcomes.total() >= 0.99
    # The figures of docs/lineage.md.
    assert outcomes == {"resolved": 3405, AMBIGUOUS: 6}


def test_custom_sql_reaches_physical_columns():
    queries = {}
    for name in corpus_names():
        for source in real(name).datasources:
            for query in source.custom_sql:
                outputs = [field for field in source.fields if field.relation == query.name]
                kinds = {origin.kind for field in outputs for origin in field.origins}
                assert "column" in kinds, (name, query.name)
                assert bool(query.unresolved) >= ("unresolved" in kinds), (name, query.name)
                queries[query.sql] = query.unresolved or "resolved"
    outcomes = Counter(queries.values())
    assert outcomes["resolved"] / outcomes.total() >= 0.9
    # The figures of docs/lineage.md.
    assert outcomes == {"resolved": 32, AMBIGUOUS: 1}


def test_sql_columns_agree_with_sqlglots_own_lineage():
    from sqlglot import exp, parse_one
    from sqlglot.lineage import lineage

    document = real("ts_users_04.01.twb")
    compared = 0
    for source in document.datasources:
        for query in (each for each in source.custom_sql if each.sql.count("_owned") > 9):
            tree = parse_one(query.sql, "postgres")
            for field in [each for each in source.fields if each.relation == query.name][:10]:
                nodes = lineage(
                    exp.column(field.column, quoted=True), tree, schema={}, dialect="postgres"
                ).walk()
                theirs = {
                    (node.source.name, node.name.rpartition(".")[2].strip('"'))
                    for node in nodes
                    if isinstance(node.source, exp.Table)
                }
                ours = {
                    (source.tables[o.table].name, o.name)
                    for o in field.origins
                    if o.kind == "column"
                }
                assert ours == theirs, (query.name, field.name)
                compared += 1
    assert compared >= 10
