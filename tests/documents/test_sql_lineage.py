import pytest

from console.documents.inspector import inspect_file
from console.documents.lineage import Lineage
from console.documents.model import PARAMETERS, PhysicalTable, Ref
from console.documents.sql import model as sql
from tests.support import markup as m
from tests.support.documents import origins, used


def read(text, kind="postgres", output="x"):
    parameters = "<datasource name='Parameters'><column name='[P 1]' caption='Floor'/></datasource>"
    source = m.source(
        connections=m.connection(kind=kind), relation=m.query("q", text), columns={"q": [output]}
    )
    return inspect_file(m.workbook([parameters, source], [m.sheet("Sheet", output)]))


@pytest.mark.parametrize(
    ("kind", "text", "expected"),
    [
        ("postgres", "SELECT A.Net + b.tax AS X FROM Ledger a, b", "ledger.net b.tax"),
        ("postgres", 'SELECT "Net" AS x, 1 AS "X" FROM "Ledger";', "Ledger.Net"),
        ("postgres", "SELECT x::int FROM t -- it's [no] /* one", "t.x"),
        ("postgres", "SELECT '--  /*' || a /* b */ AS x FROM t", "t.a"),
        ("postgres", "SELECT $$ -- $$ || a /* /* b */ c */ AS x FROM t", "t.a"),
        ("postgres", "WITH t AS (SELECT a AS b FROM t) SELECT b AS x FROM t", "t.a"),
        ("postgres", "WITH c(x) AS (SELECT a FROM t) SELECT * FROM c", "t.a"),
        ("postgres", "SELECT x FROM (SELECT * FROM t) s", "t.x"),
        ("postgres", "SELECT a AS x FROM t UNION ALL SELECT b FROM u UNION SELECT 1", "t.a u.b"),
        ("postgres", "(SELECT a AS x FROM t) UNION (SELECT b FROM u) ORDER BY x", "t.a u.b"),
        ("postgres", "SELECT (SELECT max(u.b + t.a) FROM u) AS x FROM t", "t.a u.b"),
        ("postgres", "SELECT x FROM t JOIN u USING (x)", "t.x u.x"),
        ("postgres", "SELECT x FROM t JOIN (SELECT b AS x FROM u) s ON true", "u.b"),
        ("postgres", "SELECT u.x FROM (t JOIN u ON t.a = u.a) JOIN v ON true", "u.x"),
        ("postgres", "SELECT l.x FROM t, LATERAL (SELECT t.a AS x) l", "t.a"),
        ("postgres", "SELECT x FROM t, unnest(t.tags) AS n(x)", "t.tags"),
        ("postgres", "SELECT sum(a) OVER w AS x FROM t WINDOW w AS (ORDER BY b)", "t.a"),
        ("postgres", "SELECT b AS a, a AS x FROM t", "t.a"),
        ("postgres", "SELECT doc ->>>> 'k' AS x FROM t WHERE a <<>> 1", "t.doc"),
        ("postgres", "SELECT count(*) AS x FROM t", "constant"),
        ("postgres", "SELECT x FROM (VALUES (1)) v(x)", "constant"),
        (
            "postgres",
            "WITH RECURSIVE r AS (SELECT a AS x, b AS y FROM t UNION ALL "
            "SELECT r.y, u.c FROM r, u) SELECT x FROM r",
            "t.a t.b u.c",
        ),
        (
            "sqlserver",
            "SELECT TOP 5 x = [o].[Net Sum] FROM dbo.[Order Lines] o WITH (NOLOCK)",
            "Order Lines.Net Sum",
        ),
        ("sqlserver", "SELECT DATEADD(day, 1, Due) AS x FROM t", "t.Due"),
        ("sqlserver", "SELECT c.x FROM t CROSS APPLY (SELECT t.a AS x) c", "t.a"),
        ("excel-direct", "SELECT [Sheet1$].[a] AS [x] FROM [Sheet1$]", "Sheet1$.a"),
        ("mysql", "SELECT CONCAT(`a`, \"b\") AS x FROM `t` # it's\n -- it's \n", "t.a"),
        ("snowflake", "SELECT v:key::string AS x FROM db.s.t", "T.V"),
        ("snowflake", "SELECT f.value AS x FROM t, LATERAL FLATTEN(input =>> t.a) f", "T.A"),
        ("oracle", "SELECT a + ROWNUM AS x FROM t", "T.A"),
        ("bigquery", "SELECT o.address.city AS x FROM `p.d.orders` o", "orders.address"),
        ("bigquery", "SELECT i.price AS x FROM d.orders o, UNNEST(o.items) i", "orders.items"),
        ("genericodbc", "SELECT a AS x FROM t", "t.a"),
        ("genericodbc", "SELECT TOP 9 [x] FROM [dbo].[t]", "t.x"),
        ("genericjdbc", "SELECT `x` FROM `t`", "t.x"),
        ("postgres", "SELECT {fn ucase(a)} AS x FROM t WHERE d = {d '2020-01-01'}", "t.a"),
        ("postgres", "SELECT row_to_json(t) AS x FROM t", "t.?"),
        ("postgres", "SELECT to_jsonb(t.*) AS x FROM t", "t.?"),
        ("postgres", "SELECT count(t.*) AS x FROM t", "constant"),
        ("mysql", "SELECT a # first\n  , x\n  FROM t", "t.x"),
        ("bigquery", "SELECT a # first\n  , x\n  FROM d.t", "t.x"),
        ("snowflake", "SELECT a // first\n  , x\n  FROM t", "T.X"),
        ("snowflake", "SELECT x FROM IDENTIFIER('db.s.t')", "T.X"),
        ("oracle", "SELECT LEVEL + a AS x FROM t CONNECT BY PRIOR id = parent", "T.A"),
        ("teradata", 'SEL DATE - "date" - a AS x, TIME FROM db.t', "t.date t.a"),
        ("teradata", "SEL DATE - a AS x FROM db.t", "t.a"),
        ("teradata", "LOCKING ROW FOR ACCESS SEL x FROM db.t", "t.x"),
        ("saphana", """SELECT TOP 9 "x" FROM s."p/V" ('PLACEHOLDER' = ('$$P$$', '1'))""", "p/V.x"),
        ("db2", "SELECT x FROM t WHERE d = CURRENT DATE WITH UR", "T.X"),
        (
            "sqlserver",
            "CREATE TABLE #t (x int, y int) INSERT INTO #t SELECT y, x FROM t "
            "INSERT INTO #t (y, x) SELECT a, b FROM u SELECT x FROM #t",
            "t.y u.b",
        ),
        ("sqlserver", "SELECT t.doc.value('a', 'int') AS x FROM t", "t.doc"),
        (
            "sqlserver",
            "SELECT n.c.value('.', 'int') x FROM t CROSS APPLY t.d.nodes('a') n(c)",
            "t.d",
        ),
        (
            "sqlserver",
            "SELECT STUFF((SELECT ',' + u.name FROM u WHERE u.k = t.k FOR XML PATH(''), TYPE)"
            ".value('.', 'nvarchar(max)'), 1, 1, '') AS x FROM t",
            "u.name",
        ),
    ],
)
def test_an_output_reaches_its_columns(kind, text, expected):
    found = origins(read(text, kind), "x")
    assert found == ({expected} if "Order" in expected else set(expected.split()))


@pytest.mark.parametrize(
    ("text", "expected", "cause"),
    [
        ("SELECT * FROM t, u", "t.x? u.x?", sql.STAR),
        ("SELECT t.*, u.*, v.b FROM t, u, v", "t.x? u.x?", sql.STAR),
        ("SELECT x FROM t JOIN u ON t.a = u.a", "t.x? u.x?", sql.AMBIGUOUS),
        ("SELECT a AS x FROM t UNION SELECT * FROM u", "t.a u.?", sql.STAR),
        ("CALL report(1)", ".?", sql.UNPARSED),
        ("monthly report", ".?", sql.UNPARSED),
        ("SELECT x FROM report(1)", ".?", sql.NO_TABLE),
        (
            "SELEKT extract(y FROM d) FROM s.t a, u JOIN v ON ?? 'FROM w'",
            "t.? u.? v.?",
            sql.UNPARSED,
        ),
        ("SELECT " + "(" * 3000 + "a" + ")" * 3000 + " x FROM t", "t.?", sql.TOO_DEEP),
        ("SELECT a FROM t -- " + "x" * sql.MAX_SQL_CHARACTERS, "t.?", sql.TOO_LONG),
    ],
    ids=lambda value: value[:30],
)
def test_what_cannot_be_resolved_keeps_its_tables(text, expected, cause):
    document = read(text)
    assert origins(document, "x") == set(expected.split())
    assert document.datasources[0].custom_sql[0].unresolved == cause


def test_all_that_a_query_names_is_needed():
    document = read(
        "SELECT s.x FROM (SELECT x, k, spare FROM t WHERE kept) s JOIN u ON u.k = s.k "
        "WHERE EXISTS (SELECT * FROM v WHERE v.id = u.id) GROUP BY x"
    )
    assert used(document) == {
        "t.x": {"shelf", "filter"},
        **{name: {"join"} for name in ("t.k", "u.k")},
        **{name: {"filter"} for name in ("t.kept", "v.id", "u.id")},
        "t.spare": {"listed"},
    }


@pytest.mark.parametrize("wrapper", ["{}", "<relation name='all' type='union'>{}</relation>"])
def test_an_output_that_no_sheet_shows_breaks_every_sheet_on_its_query(wrapper):
    relation = wrapper.format(m.query("q", "SELECT a, b FROM t"))
    source = m.source(relation=relation, columns={"all" if "union" in wrapper else "q": ["a", "b"]})
    document = inspect_file(m.workbook([source], [m.sheet("Sheet", "a")]))
    chains = Lineage(document).chains(lambda _, origin: origin.name == "b")
    assert [(each.steps, each.way) for each in chains if each.way] == [
        (("sales.t.b", "q", "Sheet"), "listed")
    ]
    assert used(document) == {"t.a": {"shelf"}, "t.b": {"listed"}}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("DECLARE @d date = (SELECT max(d) FROM cal); SELECT x FROM t", "t.x cal.d"),
        ("SELECT x FROM t WHERE EXISTS (SELECT 1 FROM u WHERE u.k = id)", "t.x u.k t.id? u.id?"),
        ("SELECT x FROM t WHERE EXISTS (SELECT 1 FROM u WHERE kind = 1)", "t.x u.kind"),
        ("SELECT x FROM t WHERE k IN (SELECT id FROM u WHERE a = b)", "t.x t.k u.id u.a u.b"),
        ("SELECT x FROM t WHERE login = [TableauServerUser]", "t.x t.login"),
        ("SELECT x FROM OPENQUERY([hr], 'select x from hr.staff')", "staff.? .? .hr?"),
        ("SELECT f.x FROM t OUTER APPLY dbo.lookup(t.k) f", "t.k .?"),
        ("SELECT x FROM #made_elsewhere", ".?"),
        ("SELECT a INTO #t FROM u; SELECT x FROM t", "u.a t.x"),
        (
            "SET NOCOUNT ON\nIF OBJECT_ID('tempdb..#t') IS NOT NULL DROP TABLE #t\n"
            "DECLARE @n int = 1\nSELECT a INTO #t FROM t WITH (NOLOCK) UNION ALL SELECT b FROM u\n"
            "WITH c AS (SELECT c FROM v) INSERT INTO #t SELECT c FROM c\nSELECT a AS x FROM #t",
            "t.a u.b v.c",
        ),
        ("SELECT CHECKSUM(*) AS x FROM t", "t.?"),
        ("SELECT x FROM <Parameters.Floor>", ".?"),
    ],
)
def test_nothing_that_a_query_reads_is_dropped_or_guessed(text, expected):
    assert set(used(read(text, "sqlserver"))) == set(expected.split())


@pytest.mark.parametrize(
    ("kind", "relation", "expected"),
    [
        ("oracle", m.query("q", "SELECT x FROM hr.staff@hq"), ("HQ", "sales", "HR", "STAFF")),
        ("bigquery", m.table("q", "[shop.web].[hits]"), ("warehouse", "shop", "web", "hits")),
        ("bigquery", m.query("q", "SELECT x FROM [shop:web.t]"), ("warehouse", "shop", "web", "t")),
    ],
)
def test_a_tables_name_is_taken_apart_as_its_database_does(kind, relation, expected):
    source = m.source(connections=m.connection(kind=kind), relation=relation, columns={"q": ["x"]})
    assert inspect_file(source.encode()).datasources[0].tables == [PhysicalTable(*expected)]


@pytest.mark.parametrize(
    "written", ["<[Parameters].[P 1]>", "<Parameters.Floor>", "<<Parameters.Floor>>"]
)
def test_a_parameter_used_only_in_sql_is_used(written):
    document = read(f"SELECT a + {written} AS x FROM t WHERE b <<{written} LIMIT {written}")
    assert origins(document, "x") == {"t.a", "parameter P 1"}
    assert Lineage(document).usage()[Ref(PARAMETERS, "P 1")] == "used"


@pytest.mark.parametrize(
    ("kind", "names", "expected"),
    [
        ("postgres", "a.t, b.t, other.a.t", [("sales", "a"), ("sales", "b"), ("other", "a")]),
        ("mysql", "t, other.t", [("sales", ""), ("other", "")]),
        ("sqlserver", "other..t", [("other", "")]),
    ],
)
def test_tables_of_one_name_never_merge(kind, names, expected):
    tables = read(f"SELECT 1 AS x FROM {names}", kind).datasources[0].tables
    assert tables == [PhysicalTable("warehouse", *place, "t") for place in expected]


def test_a_schema_tells_two_tables_of_one_name_apart():
    document = read("SELECT b.t.x FROM a.t, b.t")
    ((source, origin),) = Lineage(document).origins(Ref("main", "x"))
    assert source.tables[origin.table].schema == "b"


def test_a_long_union():
    text = " UNION ALL ".join(f"SELECT x FROM t{number}" for number in range(1200))
    assert len(origins(read(text), "x")) == 1200
