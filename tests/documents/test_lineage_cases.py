"""Kinds of workbook that hide a column: the shared cases, and others of each kind."""

import pytest

from console.documents.diff import diff
from console.documents.findings import findings_between
from console.documents.index import dependencies
from console.documents.inspector import inspect_file
from console.documents.lineage import Lineage
from console.documents.model import PARAMETERS, Ref
from tests.support import markup as m
from tests.support.documents import field, origins, usage, used
from tests.support.needs import SHARED, require

CASES = SHARED / "lineage-cases"
# What each uses. A `?` marks the unresolved.
ANSWERS = {
    "combined-set-security": "orders.region orders.customer orders.owner orders.score",
    "empty-set": "orders.region orders.customer",
    "pivot-names-only": "Plan$.Store Plan$.Jan Plan$.Feb",
    "rawsql-one-table": "orders.notes orders.owner",
    "parameter-card": "orders.region orders.customer",
    "sheet-cluster": "orders.amount",
    "virtual-connection": ".Region?",
    "temp-as-qualifier": "orders.region orders.customer_id customers.id customers.name",
    "initial-update": "orders.region managers.region managers.full_name",
    "initial-if-begin": "orders.region",
    "initial-isolation-level": "orders.region",
    "initial-call": "orders.region .?",
    "temp-name-digit": "orders.region",
    "temp-with-schema": "ORDERS.REGION",
    "star-one-table": "ORDERS.REGION ORDERS.AMOUNT",
    "star-of-one-alias": "orders.region orders.customer_id customers.id customers.name",
    "quoted-aliases": "orders.amount",
    "datediff-odbc": "tickets.opened tickets.closed",
    "datediff-vertica": "tickets.opened tickets.closed",
    "bigquery-struct": "sessions.geo sessions.totals",
    "bigquery-unnest": "events.event_name events.event_params",
    "sql-pivot": "sales.store sales.region sales.amount",
    "sql-unpivot": "budget.store budget.jan budget.feb",
    "oracle-pseudo-columns": "STAFF.ID STAFF.BOSS",
    "db2-duration": "ORDERS.ID ORDERS.PLACED",
    "teradata-cast": "orders.id orders.placed",
}


def case(name):
    require(CASES.is_dir(), "../shared/lineage-cases")
    return (CASES / f"{name}.twb").read_bytes()


def read(*parts, shown=("amount",), more="", **source):
    return inspect_file(m.workbook([m.source(*parts, **source)], [m.sheet("S", *shown)], more))


def query(kind, text, setup="", outputs=("x",)):
    connection = m.connection(kind=kind, one_time_sql=setup)
    relation, columns = m.query("q", text), {"q": outputs}
    return read(connections=connection, relation=relation, columns=columns, shown=outputs[:1])


@pytest.mark.parametrize(("name", "expected"), ANSWERS.items())
def test_a_shared_case_uses_these_columns_and_no_other_table(name, expected):
    document = inspect_file(case(name))
    assert set(used(document)) == set(expected.split())
    (source,) = document.datasources
    tables = {each.rpartition(".")[0] for each in expected.split()} - {""}
    assert {table.name for table in source.tables} == tables
    assert [each.unresolved for each in source.custom_sql if each.unresolved] == []


def test_a_rule_behind_a_combined_set_is_enforced_and_its_removal_is_a_finding():
    xml = case("combined-set-security")
    before = inspect_file(xml)
    after = inspect_file(xml.replace(b"<filter class='categorical' column='[Both]' />", b""))
    assert [(rule.field, rule.state) for rule in before.security] == [("Mine", "enforced")]
    assert "security_removed" in {each.kind for each in findings_between(before, after)}
    assert diff(before, after)


def test_what_the_shared_cases_say_of_their_fields():
    assert usage(inspect_file(case("rawsql-one-table")), "notes") == "used"
    assert origins(inspect_file(case("quoted-aliases")), "Total") == {"orders.amount"}
    assert "managers.full_name" in origins(inspect_file(case("initial-update")), "manager")
    assert (
        Lineage(inspect_file(case("parameter-card"))).usage()[Ref(PARAMETERS, "Client")] == "used"
    )
    (origin,) = field(inspect_file(case("virtual-connection")), "Region").origins
    assert origin.cause == "it is read through the virtual connection Warehouse"


@pytest.mark.parametrize(
    ("kind", "text", "expected"),
    [
        ("genericodbc", "SELECT DATEADD(mm, n, due) x FROM t", "t.n t.due"),
        ("postgres", "SELECT timestampdiff(hour, t.a, t.b) x FROM t", "t.a t.b"),
        ("postgres", "SELECT date_trunc('month', day) x FROM t", "t.day"),
        ("mysql", "SELECT DATEDIFF(day, opened) x FROM t", "t.day t.opened"),
        ("mysql", "SELECT DATE_ADD(d, INTERVAL n DAY) x FROM t", "t.d t.n"),
        ("bigquery", "SELECT DATE_DIFF(day, b, MONTH) x FROM d.t", "t.day t.b"),
        ("hive", "SELECT DATEDIFF(day, a, b) x FROM t", "t.a t.b"),
        ("db2", "SELECT x FROM t WHERE a + n MONTHS = b - (2 * c) DAYS", "T.X T.A T.N T.B T.C"),
        ("oracle", "SELECT a - b days, s.NEXTVAL, UID, x FROM t", "T.A T.B T.X"),
        ("teradata", "SEL t.a (FORMAT 'yy') (CHAR(2)) x, TRUNC(DATE) y FROM t", "t.a"),
        ("teradata", "SEL month (INTEGER) + b (DECIMAL(9,2)) (NAMED x) FROM t", "t.month t.b"),
        ("databricks", "SELECT home.city x FROM t", "t.home"),
        ("postgres", "SELECT gone.x FROM t", "t.gone? t.x?"),
        ("sqlserver", "SELECT t.x FROM t INNER MERGE JOIN u ON t.k = u.k", "t.x t.k u.k"),
        ("sqlserver", "SELECT 'x' = a, 'k' 'y' FROM t", "t.a"),
        ("oracle", "SELECT * FROM t PIVOT (SUM(a) FOR k IN ('N' AS x))", "T.A T.K"),
        ("snowflake", "SELECT x FROM t PIVOT (SUM(a) FOR k IN (ANY))", "T.A T.K T.X?"),
        ("oracle", "SELECT x, c FROM t UNPIVOT ((x, y) FOR k IN ((a, b)))", "T.A T.B T.C"),
        ("bigquery", "SELECT * EXCEPT (a) FROM d.t", "t.x t.a"),
        ("postgres", "SELECT DISTINCT * FROM t", "t.x t.?"),
        ("postgres", "SELECT * FROM t, u", "t.x? u.x?"),
        ("postgres", "SELECT * FROM t, report(1)", "t.x? .?"),
        ("postgres", "SELECT * FROM t UNION ALL SELECT * FROM u", "t.x? u.x?"),
    ],
)
def test_a_query_uses_exactly(kind, text, expected):
    assert set(used(query(kind, text))) == set(expected.split())


@pytest.mark.parametrize(
    ("kind", "setup", "text", "expected"),
    [
        (
            "sqlserver",
            "PRINT 'go' BEGIN TRY IF EXISTS (SELECT 1 FROM v WHERE ok = 1) "
            "SELECT CASE WHEN a = 1 THEN b ELSE 0 END x INTO #t FROM t "
            "ELSE SELECT c x INTO #t FROM u END TRY BEGIN CATCH THROW END CATCH",
            "SELECT x FROM #t",
            "t.a t.b u.c",
        ),
        (
            "sqlserver",
            "SELECT * INTO ##9t FROM t\nGO\nALTER TABLE ##9t ADD x int "
            "UPDATE ##9t SET x = u.b FROM u WHERE u.k = 1 DELETE FROM ##9t WHERE a = 1",
            "SELECT x FROM ##9t",
            "u.b",
        ),
        (
            "sqlserver",
            "",
            "DECLARE @t TABLE (k int, x int) INSERT @t SELECT a, b FROM t SELECT x FROM @t",
            "t.b",
        ),
        (
            "postgres",
            "CREATE TEMP TABLE w (k int, x int); MERGE INTO w USING t ON w.k = t.k WHEN MATCHED "
            "THEN UPDATE SET x = t.a WHEN NOT MATCHED THEN INSERT (x) VALUES (t.b)",
            "SELECT x FROM pg_temp.w",
            "t.a t.b",
        ),
        ("postgres", "CREATE TEMP TABLE w (LIKE t)", "SELECT x FROM w", "t.?"),
        ("postgres", "INSERT INTO t (x) SELECT a FROM u", "SELECT x FROM t", "t.x"),
        ("postgres", "CREATE TEMP TABLE t AS SELECT a x FROM u", "SELECT x FROM s.t", "t.x"),
        ("postgres", "CREATE TEMP TABLE w AS SELECT ?? ! FROM t", "SELECT x FROM w", "t.?"),
        ("postgres", "CREATE TEMP TABLE w AS SELECT x FROM t; SELECT 'a", "SELECT x FROM w", "t.x"),
        ("sqlserver", "CREATE TABLE #w (x int) INSERT #w EXEC fill", "SELECT x FROM #w", ".?"),
    ],
)
def test_a_field_leads_through_a_script(kind, setup, text, expected):
    assert origins(query(kind, text, setup), "x") == set(expected.split())


def test_an_unreadable_statement_puts_only_its_own_tables_in_doubt():
    setup = "SELEKT a FROM odd; CREATE TEMP TABLE w AS SELECT x FROM t"
    found, is_unresolved = dependencies(query("postgres", "SELECT x FROM w", setup))
    assert {each.table.name: each.opaque for each in found} == {"odd": True, "t": False}
    assert is_unresolved


@pytest.mark.parametrize(
    ("kind", "text", "name"),
    [
        ("sqlserver", "SELECT x FROM t FOR SYSTEM_TIME AS OF moment", "moment"),
        ("mysql", "SELECT LAST_DAY(x, odd) x FROM t", "odd"),
    ],
)
def test_a_name_that_nothing_accounts_for_may_be_a_column(kind, text, name):
    (entry,), _ = dependencies(query(kind, text))
    assert (entry.used, entry.doubtful, entry.opaque) == ({"x"}, {name}, False)


def test_a_star_stays_unresolved_where_the_file_records_no_outputs():
    document = read(relation=m.query("q", "SELECT * FROM t"), columns={})
    assert set(used(document)) == {"t.amount?"}


@pytest.mark.parametrize(
    "where",
    [
        {"parts": "<mask on='[owner]'/>"},
        {"parts": "<column name='[id]'><tied-to>[owner]</tied-to></column>"},
        {"more": "<alerts><alert field='[main].[none:owner:nk]'/></alerts>"},
        {"more": "<dashboards><dashboard><zone><n a='[owner]'/></zone></dashboard></dashboards>"},
    ],
)
def test_an_unknown_element_that_names_a_field_uses_it(where):
    document = read(where.get("parts", ""), more=where.get("more", ""))
    assert used(document)["orders.owner"] == {"listed"}
    assert "orders.region" not in used(document)


def test_sets_combine_to_any_depth_and_by_any_function():
    def combined(name, function, inner):
        rule = f"<groupfilter function='reference' field='[{inner}]'/>"
        rule = f"<groupfilter function='{function}'>{rule}</groupfilter>"
        return f"<group name='[{name}]'>{rule}</group>"

    empty = "<group name='[A]'><groupfilter function='empty-level' member='[owner]'/></group>"
    document = read(empty, combined("B", "except", "A"), combined("C", "union", "B"), shown=["C"])
    assert set(used(document)) == {"orders.owner"}


def test_raw_sql_is_not_guessed_between_two_tables():
    relation = m.join(m.table("a"), m.table("b"), "[a].[k]", "[b].[k]")
    formula = m.calculation("r", "RAWSQL_STR('both || ONLY_B')")
    columns = {"a": ["k", "both"], "b": ["k", "both", "only_b"]}
    document = read(formula, relation=relation, columns=columns, shown=["r"])
    assert origins(document, "r") == {"a.both?", "b.both?", "b.only_b"}


def test_a_cube_says_that_it_has_no_lineage():
    cube = "<datasource name='main'><connection class='msolap' dbname='Sales'/></datasource>"
    document = inspect_file(m.workbook([cube], [m.sheet("S", "Profit")]))
    assert document.warnings == ["main reads a cube, and a cube has no lineage to tables."]
    assert dependencies(document) == ([], True)
