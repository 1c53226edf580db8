"""Any document, formula, query, flow or migration gives a result or a clear error."""

import json
from copy import deepcopy
from functools import cache

import msgspec
from hypothesis import assume, given
from hypothesis import strategies as st
from lxml import etree

from console.documents.container import read_xml
from console.documents.examination import StoredAsset, examine, unpack_document
from console.documents.lineage import Lineage
from console.documents.model import DocumentError
from console.documents.report import report
from console.documents.sql.analysis import DIALECTS
from console.documents.sql.migrations import Migration
from console.sandbox.virtual import VirtualContent, VirtualDesign
from tests.support import markup as m
from tests.support.documents import corpus_names, real, xml_of
from tests.support.needs import SHARED, require

SMALL = 80_000
SQL_WORDS = """
    SELECT FROM WHERE JOIN LEFT NATURAL CROSS APPLY LATERAL ON USING UNION ALL BY NAME WITH AS
    RECURSIVE GROUP ORDER DISTINCT CASE WHEN THEN END EXISTS IN NOT PIVOT UNPIVOT FOR UNNEST VALUES
    INSERT INTO UPDATE SET DELETE MERGE CREATE REPLACE TEMP TABLE VIEW ALTER DROP RENAME COLUMN TO
    ADD DECLARE IF BEGIN GO DO EXEC sp_rename EXCEPT count dateadd day a b t u t.a t.* s.t #t @v
    ( ) ( ) , , . ; * = + 1 'x' ' '' " "" ` [ ] [a] { } $$ -- /* */ /*! :: < > <Parameters.p> é
"""
FORMULA_WORDS = """
    [amount] [id] [c] [gone] [Parameters].[p] [other].[id] [other].[gone] [main].[c] [sum:id:qk] [
    ] ]] . ( ) { } : , + = ' " \\ # // /* */ IF THEN END FIXED USERNAME() ISMEMBEROF( RAWSQL_INT(
    "%1" "t.a" "(select" amount 1 password=x é
"""
ODD_TEXTS = ("", "[", "[]", "[a].[b]", "[a].[b].[c].[d].[e]", "Parameters", "[Parameters].", "-1")
ODD_VALUES = (None, True, 7, 1e400, "", "[", "\ud800", [], [None], [7], [[]], {}, {"a": {}})

randoms = st.randoms(use_true_random=True)


def phrases(words):
    chosen = st.lists(st.sampled_from([*words.split(), "\n"]), max_size=30)
    return st.builds(str.join, st.sampled_from([" ", " ", ""]), chosen)


def read(content, original=None):
    """All that a pull, `inspect` and `uses` do with a file. None if it is refused."""
    try:
        found = examine(read_xml(content), original and stored(original))
        document = unpack_document(found.document)
        assert document is not None, "the store could not open it again"
        msgspec.json.encode(report("", document))
    except DocumentError as error:
        assert str(error).endswith(".")
        return None
    Lineage(document).chains(lambda *_: True)
    return document


@cache
def stored(content):
    found = examine(content, None)
    return StoredAsset(found.inspector_version, "", found.document, [])


@cache
def real_documents():
    return [xml_of(name) for name in corpus_names() if len(xml_of(name)) < SMALL]


@cache
def real_queries():
    sources = (source for name in corpus_names() for source in real(name).datasources)
    return sorted({q.sql for source in sources for q in source.custom_sql if len(q.sql) < 3000})


@cache
def real_json():
    require((SHARED / "flows").is_dir(), "../shared/flows")
    flows = [read_xml(path) for path in sorted((SHARED / "flows").rglob("*.tfl*"))]
    design = VirtualDesign(policies={"Own": "[account_manager] = USERNAME()"})
    return [*flows, VirtualContent(design).document()]


def spliced(random, pieces, others=()):
    pieces = list(pieces)
    for _ in range(random.randint(1, 4)):
        at, start = (random.randrange(len(pieces) + 1) for _ in range(2))
        new = random.choice(
            [[], pieces[start : start + 5], random.sample(others, min(len(others), 1))]
        )
        pieces[at : at + random.randint(0, 3)] = new
    return pieces


@given(randoms)
def test_a_real_document_with_its_elements_changed(random):
    original = random.choice(real_documents())
    root = etree.fromstring(original)
    by_tag = {}
    for element in root.iterdescendants(etree.Element):
        by_tag.setdefault(element.tag, []).append(element)
    assume(by_tag)
    values = sorted({value for each in root.iter(etree.Element) for value in each.values()})
    for _ in range(random.randint(1, 12)):
        # Choosing the tag first gives rare elements as many turns as common ones.
        element, other = (random.choice(random.choice([*by_tag.values()])) for _ in range(2))
        text = random.choice(random.choice([values, ODD_TEXTS]))
        match random.randrange(6):
            case 0:
                element.clear()
            case 1:
                element.text = text
            case 2:
                holder = random.choice([element.getparent(), other])
                (root if holder is None else holder).append(deepcopy(element))
            case 3 if element.attrib:
                del element.attrib[random.choice(element.keys())]
            case _:
                element.set(random.choice(element.keys() or ["name"]), text)
    read(etree.tostring(root), original)


@given(randoms, st.booleans())
def test_a_real_file_with_its_bytes_changed(random, is_packaged):
    content = random.choice(random.choice([real_documents(), real_json()]))
    content = bytearray(m.packaged({"a.twb": content}) if is_packaged else content)
    for _ in range(random.randint(1, 3)):
        # A zip's headers, and XML's declaration, are at the ends.
        at = random.choice([random.randrange(-100, 100), random.randrange(len(content))])
        content[at : at + 1] = random.choice([b"", b"\0", b"\xff", random.randbytes(1)])
    read(bytes(content))


@given(randoms)
def test_a_real_flow_or_virtual_connection_with_its_values_changed(random):
    original = random.choice(real_json())
    holders, by_key = [top := json.loads(original)], {}
    for holder in holders:
        for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
            by_key.setdefault(key, []).append((holder, key, json.dumps(value)))
            if isinstance(value, dict | list):
                holders.append(value)
    for _ in range(random.randint(1, 6)):
        places = random.choice([*by_key.values()])
        holder, key, _ = random.choice(places)
        holder[key] = random.choice(
            [json.loads(random.choice(places)[2]), random.choice(ODD_VALUES)]
        )
    read(json.dumps(top).encode(), original)


@given(phrases(FORMULA_WORDS))
def test_any_formula(formula):
    other = m.source(name="other", relation=m.table("a") + m.table("b"), columns={})
    main = m.source(m.calculation("c", formula), m.keep("c"))
    read(m.workbook([main, other], [m.sheet("Sheet", "c")]))


def read_sql(sql, kind, initial_sql=""):
    connection = m.connection(kind=kind, one_time_sql=initial_sql)
    source = m.source(connections=connection, relation=m.query("q", sql), columns={"q": ["a"]})
    document = read(source.encode())
    assert document is not None, "SQL that cannot be read makes a file unresolved, not failed"
    return document.datasources[0]


kinds = st.sampled_from(["odbc", *(words[0] for words in DIALECTS.values())])


@given(phrases(SQL_WORDS), kinds, phrases(SQL_WORDS))
def test_any_sql(sql, kind, initial_sql):
    read_sql(f"SELECT {sql}", kind, initial_sql)


@given(randoms, kinds)
def test_a_real_query_with_its_words_changed(random, kind):
    words = random.choice(real_queries()).split(" ")
    read_sql(" ".join(spliced(random, words, SQL_WORDS.split())), kind)


@given(
    phrases(SQL_WORDS),
    st.sampled_from(["", *DIALECTS]),
    st.sampled_from(
        ["", "ALTER TABLE t", "DROP", "CREATE OR REPLACE VIEW v", "EXEC sp_rename", "RENAME"]
    ),
)
def test_any_migration(rest, dialect, start):
    migration = Migration()
    migration.read("m.sql", f"{start} {rest}", dialect)
    assert all(effect.table for _, effect in migration.effects)
    assert all(reason for _, reason in migration.unread)
