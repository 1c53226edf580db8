"""What no file of the corpus shows."""

import msgspec
import pytest

from console.documents.inspector import inspect_file
from console.documents.lineage import Lineage
from console.documents.model import PARAMETERS, DocumentError, Ref
from console.documents.shape import UserColumn, shape
from tests.support import markup as m
from tests.support.documents import field, inputs, origins, real, usage, used

PEOPLE = {"orders": ["id", "amount", "owner"], "people": ["id", "login"]}
JOINED = m.join(m.table(), m.table("people"), "[orders].[owner]", "[people].[id]")
PARAMETER = (
    "<datasource name='Parameters'><column name='[Parameter 1]' caption='Floor' value='1'>"
    "<calculation class='tableau' formula='1'/></column></datasource>"
)


def read(*parts, shown=("amount",), view="", more="", **options):
    sources = [PARAMETER, m.source(*parts, **options)]
    return inspect_file(m.workbook(sources, [m.sheet("Sheet", *shown, view=view)], more))


def test_join_keys_and_source_filters_are_used_and_break_every_sheet():
    document = read(m.keep("login"), relation=JOINED, columns=PEOPLE)
    assert used(document) == {
        "orders.amount": {"shelf"},
        "orders.owner": {"join"},
        "people.id": {"join"},
        "people.login": {"filter"},
    }
    chains = Lineage(document).chains(lambda _, origin: origin.name == "owner")
    assert [(each.sheet, each.way) for each in chains if each.way] == [
        (None, "join"),
        ("Sheet", "join"),
    ]


def test_a_field_that_is_only_a_join_key_is_used():
    assert usage(read(relation=JOINED, columns=PEOPLE), "owner") == "used"


def test_a_chain_runs_through_sql_and_nested_calculations():
    document = read(
        m.calculation("c1", "[net] * 2", "Double"),
        m.calculation("c2", "[c1] + 1", "Plus"),
        relation=m.query("Query", "SELECT o.amount - 1 AS net FROM public.orders o"),
        columns={"Query": ["net"]},
        shown=["c2"],
        view="<datasource-dependencies datasource='main'><column name='[net]'/>"
        "<column name='[c1]'/></datasource-dependencies>",
    )
    (chain,) = Lineage(document).chains(lambda _, origin: origin.name == "amount")
    assert chain.steps == ("sales.public.orders.amount", "Query", "net", "Double", "Plus", "Sheet")
    assert (chain.way, used(document)) == ("shelf", {"orders.amount": {"calculation"}})


def test_folders_formats_and_highlights_are_no_use():
    document = read(
        "<folder name='f'><folder-item name='[region]' type='field'/></folder>",
        more="<windows><window name='Sheet'><field>[main].[region]</field></window></windows>",
    )
    assert usage(document, "region") == "unused"


@pytest.mark.parametrize(
    "mention",
    [
        "<computed-sort column='[main].[none:amount:nk]' using='[main].[sum:region:qk]'/>",
        "<shelf-of-the-future><run>see [1: &lt;[main].[region]&gt;</run></shelf-of-the-future>",
    ],
)
def test_any_mention_on_a_sheet_is_use(mention):
    assert usage(read(view=mention), "region") == "used"


def test_an_unknown_instance_makes_unused_unknown():
    xml = m.workbook([m.source()], [m.sheet("Sheet", "amount")]).replace(
        b"</rows>", b"[main].[sum:x:qk]</rows>"
    )
    assert usage(inspect_file(xml), "region") == "unknown"


def test_tables_of_one_name_on_two_servers_stay_apart():
    document = read(
        connections=m.connection() + m.connection("other", server="archive"),
        relation=m.join(
            m.table(), m.table("old", "[public].[orders]", "other"), "[orders].[id]", "[old].[id]"
        ),
    )
    assert [table.server for table in document.datasources[0].tables] == ["warehouse", "archive"]


def test_a_stored_procedure_is_kept_and_unresolved():
    relation = (
        "<relation connection='db' name='p' stored-proc='[dbo].[monthly]' type='stored-proc'>"
        "<actual-parameters><column name='@floor' value='[Parameters].[Parameter 1]'/>"
        "</actual-parameters></relation>"
    )
    document = read(relation=relation, columns={"p": ["amount"]})
    assert origins(document, "amount") == {"monthly.amount?"}
    assert Lineage(document).usage()[Ref(PARAMETERS, "Parameter 1")] == "used"


@pytest.mark.parametrize(("kind", "warnings"), [("batch-union", 0), ("teleport", 1)])
def test_wildcard_unions_and_unknown_types_are_reported(kind, warnings):
    document = read(
        relation=f"<relation name='u' type='{kind}'>{m.table()}</relation>",
        columns={"u": ["amount"]},
    )
    assert origins(document, "amount") == {"orders.?" if warnings else "orders.amount?"}
    assert [kind in text for text in document.warnings] == [True] * warnings


@pytest.mark.parametrize(
    ("kind", "setup", "relation"),
    [
        (
            "postgres",
            "SET x = 1; CREATE TEMP TABLE t AS SELECT net AS amount FROM ledger WHERE ok",
            m.query("t", "SELECT amount FROM t"),
        ),
        (
            "sqlserver",
            "SELECT net AS amount INTO #t FROM ledger WHERE ok = 1",
            m.table("t", "[#t]"),
        ),
    ],
)
def test_lineage_runs_through_initial_sql(kind, setup, relation):
    connection = m.connection(kind=kind, one_time_sql=setup)
    document = read(connections=connection, relation=relation, columns={"t": ["amount"]})
    assert document.datasources[0].connections[0].initial_sql == setup
    assert used(document) == {"ledger.net": {"shelf"}, "ledger.ok": {"filter"}}


def test_initial_sql_that_only_sets_things_leaves_nothing_unresolved():
    setup = "ALTER SESSION SET NLS_DATE_FORMAT = 'YYYY'"
    document = read(connections=m.connection(kind="oracle", one_time_sql=setup))
    assert used(document) == {"orders.amount": {"shelf"}}


def test_a_source_that_adds_tables_to_a_published_source():
    document = read(
        connections=m.connection() + m.connection("pub", "sqlproxy", dbname="Quota2"),
        relation=m.join(
            m.table("sqlproxy", "[sqlproxy]", "pub"),
            m.table(),
            "[sqlproxy].[rep]",
            "[orders].[owner]",
        ),
        columns={"sqlproxy": ["rep", "quota"], "orders": ["amount", "owner"]},
    )
    assert origins(document, "quota") == {"published Quota2 quota"}
    assert set(used(document)) == {"published Quota2 rep", "orders.owner", "orders.amount"}
    assert usage(document, "quota") == "unknown"


def test_a_published_sources_formula_is_its_own_to_resolve_and_secure():
    document = read(
        m.calculation("mine", "[owner] = USERNAME()"),
        connections=m.connection(kind="sqlproxy", dbname="Orders"),
        columns={"orders": ["amount", "owner", "mine"]},
    )
    assert (origins(document, "mine"), document.security) == ({"published Orders mine"}, [])


def test_hierarchies():
    document = read(
        "<drill-paths><drill-path name='Geo'><field>[region]</field></drill-path></drill-paths>"
    )
    assert msgspec.to_builtins(document.datasources[0].hierarchies) == [
        {"name": "Geo", "fields": ("region",)}
    ]


def test_block_comments_raw_sql_and_missing_fields():
    document = read(
        m.calculation("a", "/* [id] \n USERNAME() */ [amount] + [Floor]"),
        m.calculation("b", "RAWSQL_INT('length(note) + %1', [id]) + [gone]"),
    )
    assert (inputs(document, "a"), document.security) == ({"amount", "Parameter 1"}, [])
    assert origins(document, "b") == {"orders.id", "orders.note?", ".gone?"}


def test_calculations_of_any_depth():
    chain = [m.calculation(f"c{n}", f"[c{n + 1}]") for n in range(3000)]
    document = read(*chain, m.calculation("c3000", "(" * 5000 + "[id]" + ")" * 5000), shown=["c0"])
    assert origins(document, "c0") == {"orders.id"}


USER_FILTER = """
<group name='[By person]' user:ui-builder='identity-set'><groupfilter function='intersection'>
  <groupfilter function='level-members' level='[region]'/>
  <groupfilter function='union'>
    <groupfilter expression='false' function='filter'>
      <groupfilter function='level-members' level='[region]'/></groupfilter>
    <groupfilter expression="ISCURRENTUSER('corp\\ada')" function='filter'>
      <groupfilter function='member' level='[region]' member='"East"'/></groupfilter>
</groupfilter></groupfilter></group>"""
MINE = m.calculation("mine", "[owner] = username ()")
ON_SHEET = m.keep("mine", source="main")
KEEPS_ALL = (
    "<filter class='categorical' column='[mine]'>"
    "<groupfilter function='level-members' level='[mine]'/></filter>"
)
CONDITION = (
    "<filter class='categorical' column='[id]'>"
    "<groupfilter function='filter' expression='MAX([owner]) = USERNAME()'/></filter>"
)


@pytest.mark.parametrize(
    ("parts", "view", "state"),
    [
        ([MINE, m.keep("mine")], "", "enforced"),
        ([MINE, m.calculation("outer", "[mine] OR [id] = 1"), m.keep("outer")], "", "enforced"),
        ([CONDITION], "", "enforced"),
        ([MINE, m.keep("mine", source="its old name")], "", "enforced"),
        ([USER_FILTER, "<filter class='categorical' column='[By person]'/>"], "", "enforced"),
        ([USER_FILTER], "<filter class='categorical' column='[main].[By person]'/>", "sheet"),
        ([MINE], ON_SHEET, "sheet"),
        ([MINE], "", "unused"),
        ([USER_FILTER], "", "unused"),
        ([MINE, KEEPS_ALL], "", "unused"),
        ([MINE, f"<extract enabled='true'>{m.keep('mine')}</extract>"], "", "unused"),
    ],
)
def test_where_security_is_applied(parts, view, state):
    document = read(*parts, view=view)
    assert [rule.state for rule in document.security] == [state]
    assert any("security" in ways for ways in used(document).values()) == (state != "unused")


@pytest.mark.parametrize(
    "options",
    [
        {"connections": m.connection(password="hunter2", odbc_connect_string_extras="PWD=hunter2")},
        {"connections": m.connection(server="https://ada:hunter2@host/feed?key=hunter2")},
        {"connections": m.connection(server="https://ada:hunter2;x?y@z@host/")},
        {
            "connections": m.connection(
                server="", jdbcurl="jdbc:sqlserver://h;user=a;password=hunter2"
            )
        },
        {"connections": m.connection(server="", jdbcurl="jdbc:oracle:thin:ada/hunter2@//h:1521/s")},
        {"connections": m.connection(dbname="DSN=x;PWD={a;hunter2}")},
        {"connections": m.connection(one_time_sql="SET ROLE r IDENTIFIED BY hunter2")},
        {
            "connections": m.connection(
                one_time_sql="OPEN MASTER KEY DECRYPTION BY PASSWORD = N'hunter2'"
            )
        },
        {"connections": m.connection(one_time_sql="EXEC sp_setapprole 'app', 'hunter2'")},
        {
            "relation": m.query(
                "orders", "SELECT * FROM dblink('host=h password=hunter2', 'x') t(a int)"
            )
        },
        {
            "relation": m.query(
                "orders", "SELECT * FROM OPENROWSET('p', 'Server=h;Pwd = hunter2;', 'x')"
            )
        },
        {
            "relation": "<relation name='p' type='stored-proc'>"
            "<a><column name='@password' value='hunter2'/></a></relation>"
        },
        {
            "more": "<actions><action name='[A]'><link expression='https://h/?password=hunter2'/></action></actions>"
        },
    ],
)
def test_passwords_never_enter_the_model(options):
    link = m.calculation("link", "'ftp://ada:hunter2@host/' + [id]")
    document = read(link, **options)
    assert b"hunter2" not in msgspec.json.encode(document)
    assert inputs(document, "link") == {"id"}


def test_columns_named_like_secrets_keep_their_lineage():
    sql = 'SELECT a.token "amount" FROM a JOIN b ON a.token=b.token WHERE a.password = "pwd"'
    sql += " AND a.url = '?token=' || b.id || 'x'"
    document = read(relation=m.query("orders", sql))
    assert document.datasources[0].custom_sql[0].sql == sql
    assert origins(document, "amount") == {"a.token"}


@pytest.mark.parametrize(
    "formulas",
    [
        [m.calculation("rule", "LOWER([login]) = LOWER(USERNAME()) AND [amount] > 0")],
        [m.calculation("rule", "ISUSERNAME([login]) OR ISMEMBEROF([owner])")],
        [m.calculation("me", "USERNAME()"), m.calculation("rule", "[me] = [login]")],
    ],
)
def test_the_shape_of_a_secured_hyper_source(formulas):
    retyped = "<column name='[amount]' caption='Amount' datatype='real'/>"
    source = m.source(
        *formulas,
        retyped,
        m.keep("rule"),
        connections=m.connection(kind="hyper"),
        relation=JOINED,
        columns=PEOPLE,
    )
    document = inspect_file(source.encode())
    found = shape(document)
    assert (found.live_to_hyper, found.security_enforced) == (True, True)
    assert found.user_columns == [UserColumn("public", "people", "login")]
    assert [(t.name, [c.name for c in t.columns]) for t in found.tables] == list(PEOPLE.items())
    amount = found.tables[0].columns[1]
    assert (amount.caption, amount.datatype, field(document, "amount").datatype) == (
        "Amount",
        "string",
        "real",
    )


def test_the_shape_of_real_sources():
    assert shape(real("publish-multi-table-hyper_test.tdsx")).live_to_hyper
    extract = shape(real("World Indicators.tdsx"))
    assert (extract.extract, extract.live_to_hyper, extract.security_enforced) == (
        True,
        False,
        False,
    )
    with pytest.raises(DocumentError, match="not a data source"):
        shape(real("Libro1.twb"))
