"""Ways to open up a source without touching its filter, and edits that are easy to miss."""

import pytest

from console.documents import redact
from console.documents.diff import diff
from console.documents.findings import findings, findings_between
from console.documents.inspector import inspect_xml
from tests.support import markup as m

COLUMNS = {"orders": ["id", "amount", "region"], "grants": ["region", "login"]}
GRANTS = m.query("grants", "SELECT region, login FROM grants WHERE active")
PARAMETER = "<datasource name='Parameters'><column name='[Open]' value='false'/></datasource>"
MINE = m.calculation("Mine", "[login] = USERNAME() OR [Parameters].[Open]") + m.keep("Mine")


def joined(left="[orders].[region]", right="[grants].[region]", kind="inner"):
    return m.join(m.table(), GRANTS, left, right, kind)


def book(*parts, relation=None, sheet=None, **source):
    main = m.source(*parts, relation=relation or joined(), columns=COLUMNS, **source)
    return m.workbook([PARAMETER, main, m.source(name="open")], [sheet or m.sheet("S", "amount")])


def raised(old, new):
    assert old != new
    return [each.kind for each in findings_between(inspect_xml(old), inspect_xml(new))]


def changed(old, new):
    return [(each.object, each.aspect) for each in diff(inspect_xml(old), inspect_xml(new))]


def states(xml):
    return {rule.field: rule.state for rule in inspect_xml(xml).security}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b'op="[grants].[region]"', b'op="[orders].[region]"'),
        (b" WHERE active", b""),
        (b"region, login FROM", b"region, manager AS login FROM"),
        (b"value='false'", b"value='true'"),
    ],
)
def test_what_a_filter_relies_on_is_part_of_it(before, after):
    assert raised(book(MINE), book(MINE).replace(before, after)) == ["security_changed"]


def test_a_table_that_only_comes_or_goes_is_no_finding():
    wider = book(MINE, relation=m.join(joined(), m.table("days"), "[orders].[id]", "[days].[id]"))
    assert raised(book(MINE), wider) == raised(wider, book(MINE)) == []


def test_a_lone_query_may_change_but_for_the_column_that_secures_it():
    def lone(sql):
        return book(MINE, relation=m.query("grants", sql))

    assert raised(lone("SELECT login FROM g"), lone("SELECT login, region FROM g")) == []
    assert raised(lone("SELECT login FROM g"), lone("SELECT 'a' login FROM g")) == [
        "security_changed"
    ]


def test_a_sheet_that_leaves_its_secured_source_behind():
    moved = book(MINE, sheet=m.sheet("S", "amount", source="open"))
    assert changed(book(MINE), moved) == [("worksheet", "source")]
    assert raised(book(MINE), moved) == ["security_removed"]


def test_a_join_on_the_user():
    inner, left = (joined("USERNAME()", "[grants].[login]", kind) for kind in ("inner", "left"))
    assert states(book(relation=inner)) == {"join to grants": "enforced"}
    assert states(book(relation=left)) == {"join to grants": "unused"}
    assert states(book(m.keep("login"), relation=left)) == {"join to grants": "enforced"}
    assert raised(book(relation=inner), book()) == ["security_removed"]
    assert raised(book(relation=inner), book(relation=left)) == ["security_removed"]
    assert raised(book(m.keep("login"), relation=left), book(relation=left)) == ["security_removed"]


def test_a_relationship_on_a_formula_of_the_user():
    parts = m.calculation("Me", "USERNAME()") + (
        "<object-graph><relationships><relationship><expression op='='><expression op='[Me]'/>"
        "<expression op='[login]'/></expression><first-end-point object-id='a'/>"
        "<second-end-point object-id='b'/></relationship></relationships></object-graph>"
    )
    assert set(states(book(parts)).values()) == {"unused"}
    assert findings(inspect_xml(book(parts, m.keep("login")))) == []
    assert raised(book(parts, m.keep("login")), book(parts)) == ["security_removed"]


def test_initial_sql_that_names_the_user():
    def running(sql, *parts):
        return book(*parts, connections=m.connection(one_time_sql=sql))

    become = "EXECUTE AS USER = [TableauServerUser]"
    assert states(running(become)) == {"initial SQL": "enforced"}
    assert states(running(become, "<extract enabled='true'/>")) == {"initial SQL": "unused"}
    assert states(running("ALTER SESSION SET QUERY_TAG = [TableauServerUser]")) == {}
    assert raised(running(become), running(f"-- {become}")) == ["security_removed"]
    assert raised(running(become), running(f"{become}; SET a = 1")) == []


def test_other_ways_to_reach_another_server():
    both = m.connection() + m.connection("other", server="elsewhere")
    moved = joined().replace("connection='db'", "connection='other'")
    assert raised(book(connections=both), book(connections=both, relation=moved)) == [
        "connection_moved"
    ]
    instances = [book(connections=m.connection(instancename=name)) for name in ("live", "test")]
    assert raised(*instances) == ["connection_moved"]


@pytest.mark.parametrize(
    ("view", "before", "after", "expected"),
    [
        ("<computed-sort column='[main].[id]' direction='ASC'/>", "ASC", "DESC", "sorts"),
        ("<reference-line formula='average'/>", "average", "median", "analytics"),
        (
            "<column-instance column='[id]'><table-calc ordering-type='Rows'/></column-instance>",
            "Rows",
            "Columns",
            "table calculations",
        ),
        (m.keep("id", source="main"), "<filter ", "<filter context='true' ", "rule"),
    ],
)
def test_an_edit_that_changes_what_a_sheet_computes(view, before, after, expected):
    pair = [book(sheet=m.sheet("S", view=each)) for each in (view, view.replace(before, after))]
    assert [aspect for _, aspect in changed(*pair)] == [expected]


def test_a_sort_in_an_older_spelling_is_no_change():
    tags = ("sort class='computed'", "computed-sort")
    views = [f"<{tag} column='[main].[id]' direction='ASC'/>" for tag in tags]
    assert changed(*(book(sheet=m.sheet("S", view=view)) for view in views)) == []


def test_an_alias_is_a_change():
    aliased = "<column name='[region]'><aliases><alias key='E' value='East'/></aliases></column>"
    assert changed(book(), book(aliased)) == [("field", "aliases")]


@pytest.mark.parametrize(
    "text",
    [
        "SELECT a FROM OPENROWSET('SQLNCLI', 'host'; 'sa'; 'hunter2', 'SELECT 1')",
        "SELECT pgp_sym_decrypt(a::bytea, 'hunter2'), AES_DECRYPT(unhex(b), 'hunter2') FROM t",
        "SELECT DecryptByPassPhrase(N'hunter2', a) FROM t",
        "EXEC sp_addlinkedsrvlogin 'host', 'false', NULL, 'sa', 'hunter2'",
        "-- password: hunter2\nSELECT 1",
        """SELECT fetch('{"password": "hunter2"}')""",
        'SET spark.password=hunter2; SET password = "hunter2"',
        "SET fs.azure.account.key.store=hunter2",
        *(f"SELECT get('?{name}=hunter2')" for name in ("apiKey", "API_KEY", "api-key")),
        *(f"SELECT get('{url}hunter2@host')" for url in ("ftp://me:", "jdbc:oracle:thin:me/")),
        *(f"EXEC {name} 'hunter2'" for name in ("sp_setapprole", "sp_addlogin", "sp_password")),
        'CONNECT scott/hunter2@orcl; conn scott/"hunter2"\n-- connect scott/hunter2',
        "CONNECT TO sample USER db2 USING 'hunter2';\n.LOGON tdpid/dbc,hunter2;",
    ],
)
def test_passwords_in_sql_are_hidden(text):
    hidden = redact.sql(text)
    assert "hunter2" not in hidden
    assert hidden.count(redact.HIDDEN) == text.count("hunter2")


def test_sql_that_only_looks_like_a_sign_in_stays():
    text = "SELECT\nconn / 2, connections/days FROM t\nCONNECT BY a/2 = PRIOR b"
    assert redact.sql(text) == text
