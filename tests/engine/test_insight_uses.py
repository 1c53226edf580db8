import csv
import io
from dataclasses import replace

import pytest

from console.client.insight import FindUses, ListRevisions, ListUseOwners, Search
from console.client.tables import TABLES
from console.config.target import Target
from console.errors import InputError
from console.sandbox import Design
from console.sandbox.showcase import LINEAGE_COLUMN, LINEAGE_WORKBOOK, add_showcase
from tests.support.engine import wait_until
from tests.support.estate import query
from tests.support.warehouse import ECONOMICS, REVIEW, add, estate_of

HOSTILE = "=cmd [red]\u009b31m"


def fill(sandbox):
    # The workbook comes first, and so is pulled before its source.
    add(sandbox, "workbook", "Review", replace(REVIEW, published="OrderEconomics"))
    source = add(sandbox, "datasource", "Order Economics", ECONOMICS)
    assert source.content_url == "OrderEconomics"
    on_top = replace(REVIEW, caption="Derived", published=source.content_url)
    derived = add(sandbox, "datasource", "Derived", on_top)
    far = replace(REVIEW, published=derived.content_url, calculations={}, extract=True)
    add(sandbox, "workbook", "Far", replace(far, sheets={"Gross": ("gross",)}))
    add(sandbox, "workbook", "Other Site", replace(REVIEW, published="OrderEconomics"), site="hr")
    add(sandbox, "workbook", "Plain", Design())
    add(sandbox, "workbook", "Archive", Design(schema="archive", server="PG-old.example.com"))
    add(sandbox, "workbook", "Star", Design(sql="SELECT * FROM sales.returns, days(7)"))
    add(
        sandbox,
        "workbook",
        HOSTILE,
        Design(table="Größen", calculations={"Margin": "[amount] // 売上高"}),
    )
    add(sandbox, "workbook", "Broken", b"<workbook")


@pytest.fixture(scope="module")
def estate(tmp_path_factory):
    with estate_of(tmp_path_factory.mktemp("uses"), fill, sites=["", "hr"]) as (tabops, _):
        yield tabops


def uses(tabops, name, **options):
    impact = tabops.call(FindUses(name=name, chains=True, **options))
    return {each.name: each for each in impact.dependents}


def sheets(dependent):
    return {chain.sheet: chain.path for chain in dependent.chains if chain.sheet}


def test_a_column_that_a_sources_query_selects_breaks_readers_that_never_show_it(estate):
    chain = uses(estate, "orders.note")["Far"].chains[0]
    assert (chain.certainty, chain.sheet, chain.way) == ("uses", "Gross", "listed")


def test_the_demo_column_reaches_its_sheet_through_sql_a_source_and_two_calculations(tmp_path):
    with estate_of(tmp_path, lambda sandbox: add_showcase(sandbox, 10)) as (tabops, _):
        rows = tabops.json("uses", LINEAGE_COLUMN.upper())

        # Nothing of it outlives its environment, the full-text index included.
        tabops.run("env", "remove", "prod", "--yes")
        wait_until(lambda: not query(tabops, "SELECT 1 FROM closure_terms"))
        for table in (
            "inspections",
            "dependencies",
            "words",
            "revisions",
            "findings",
            "read_tables",
        ):
            assert query(tabops, f"SELECT count(*) FROM {table}") == [(0,)]

    (row,) = [each for each in rows if each["name"] == LINEAGE_WORKBOOK]
    assert (row["kind"], row["owner"], row["certainty"]) == ("workbook", "ben.okafor", "uses")
    assert row["path"] == [
        "warehouse.sales.order_lines.unit_price",
        "Custom SQL Query",
        "gross_amount",
        "published source Order Economics",
        "Net Revenue",
        "Contribution",
        "Contribution by Segment",
    ]
    assert {each["name"] for each in rows} == {"Order Economics", LINEAGE_WORKBOOK}


def test_published_sources_resolve_to_any_depth_and_only_within_their_site(estate):
    found = uses(estate, "orders.price")

    assert list(found) == ["Derived", "Order Economics", "Far", "Review"]
    assert sheets(found["Far"])["Gross"][-3:] == [
        "published source Order Economics",
        "published source Derived",
        "Gross",
    ]


def test_a_column_that_a_source_filters_on_reaches_every_sheet_on_it(estate):
    for column in ("status", "account_manager"):
        assert set(sheets(uses(estate, f"orders.{column}")["Review"])) == {"By Region", "Regions"}


def test_a_column_that_is_only_present_is_not_a_use(estate):
    impact = estate.call(FindUses(name="archive.orders.order_id"))

    assert impact.total == 0
    assert impact.suggestions == []
    assert "Nothing was seen to use warehouse.archive.orders.order_id" in impact.explain_nothing("")


def test_two_tables_of_one_name_never_merge(estate):
    both = estate.call(FindUses(name="orders.amount", chains=True))

    assert {each.name: each.chains[0].table for each in both.dependents} == {
        "Archive": "warehouse.archive.orders",
        "Plain": "warehouse.sales.orders",
    }
    assert len(both.tables) == 2
    assert list(uses(estate, "[ARCHIVE].[Orders]")) == ["Archive"]


def test_a_column_alone_is_meant_in_every_table_that_has_it(estate):
    assert set(uses(estate, "[Amount]")) == {"Archive", "Plain", "Star", HOSTILE}
    assert uses(estate, "price") == uses(estate, "orders.price")
    assert "Nothing was seen to use" in estate.call(FindUses(name="order_id")).explain_nothing("")


def drawn(tabops, **options):
    impact = tabops.call(FindUses(name="orders.cost", tree=True, **options))
    return [(each.name, each.branches, each.below, each.matches) for each in impact.dependents]


def test_the_tree_puts_each_reader_below_its_source(estate):
    whole = drawn(estate)

    assert whole == [
        ("Order Economics", [True], 3, True),
        ("Derived", [True, True], 1, True),
        ("Far", [True, True, False], 0, True),
        ("Review", [True, False], 0, True),
        ("Archive", [True], 0, True),
        ("Plain", [False], 0, True),
    ]
    for offset in range(7):
        assert drawn(estate, offset=offset, limit=2) == whole[offset : offset + 2]
    assert drawn(estate, text="name:far") == [
        ("Order Economics", [False], 2, False),
        ("Derived", [False, False], 1, False),
        ("Far", [False, False, False], 0, True),
    ]


@pytest.mark.parametrize(
    ("narrowing", "shown"),
    [({"site": "hr"}, 0), ({"project": "sales"}, 6), ({"text": "kind:datasource"}, 2)],
)
def test_a_narrowed_answer_counts_what_it_leaves_out(estate, narrowing, shown):
    impact = estate.call(FindUses(name="orders.cost", **narrowing))
    owners = estate.call(ListUseOwners(name="orders.cost", **narrowing))

    assert (impact.total, impact.hidden, owners.hidden) == (shown, 6 - shown, 6 - shown)
    assert [(each.owner, each.names) for each in owners.owners] == (
        [("ana.silva", [each.name for each in impact.dependents])] if shown else []
    )


def test_a_table_lists_every_sheet_once(estate):
    found = uses(estate, "sales.orders")

    assert set(found) == {"Derived", "Order Economics", "Far", "Review", "Plain"}
    assert [chain.sheet for chain in found["Review"].chains] == ["By Region", "Regions"]
    assert len(found["Order Economics"].chains) == 1


@pytest.mark.parametrize("column", ["amount", "never_heard_of"])
def test_unresolved_sql_may_use_any_column_of_its_table(estate, column):
    (star,) = uses(estate, f"returns.{column}").values()

    assert star.certainty == "may use"
    assert [(chain.sheet, chain.certainty) for chain in star.chains] == [("Overview", "may use")]


def test_pages_add_up_to_the_whole(estate):
    pages = [list(uses(estate, "orders", offset=offset, limit=4)) for offset in (0, 4)]

    assert [len(page) for page in pages] == [4, 2]
    assert pages[0] + pages[1] == list(uses(estate, "orders"))


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("ordres.amount", "warehouse.sales.orders.amount"),
        ("orders.ammount", "warehouse.sales.orders.amount"),
        ("amuont", "warehouse.sales.orders.amount"),
        ("invoices.amount", "warehouse.sales.orders.amount"),
        ("retruns", "warehouse.sales.returns"),
    ],
)
def test_a_name_that_is_not_known_brings_near_matches(estate, typed, meant):
    impact = estate.call(FindUses(name=typed))

    assert impact.total == 0
    assert meant in impact.suggestions
    assert estate.call(FindUses(name=meant)).total


def test_an_empty_answer_stays_a_list_and_is_no_all_clear(estate):
    done = estate.run("uses", "nowhere", "--json")

    assert done.stdout.strip() == "[]"
    # The unresolved: SELECT *, and a published source that is not in its site.
    assert "Of 10 assets: 1 failed, 0 queued, 2 unresolved." in done.stderr
    assert "not covered" not in done.stderr


def test_names_stay_text_on_a_terminal_and_in_a_spreadsheet(estate):
    assert "=cmd [red]\\x9b31m (workbook" in estate.run("uses", "GRÖSSEN.amount").stdout
    (row,) = csv.DictReader(io.StringIO(estate.run("uses", "größen.amount", "--csv").stdout))
    assert (row["name"], row["sheet"]) == ("'=cmd [red]\\x9b31m", "Overview")


def test_an_unknown_environment_is_named(estate):
    with pytest.raises(InputError, match="staging"):
        estate.call(FindUses(name="orders", environment="staging"))


def test_push_targets_whose_query_reads_the_column_are_named(estate):
    queries = {
        "named": "SELECT s.login, s.region FROM hr.Staff s",
        "star": "SELECT * FROM hr.staff",
        "tsql": "SELECT TOP 5 [login] FROM [hr].[staff]",
        "other": "SELECT region FROM hr.staff",
    }
    for name, sql in queries.items():
        target = Target(environment="prod", datasource="Sales", query=sql, source_url_env="URL")
        estate.configure("targets", name, target)
    wait_until(lambda: len(estate.call(FindUses(name="staff")).targets) == len(queries))

    rows = estate.json("uses", "staff.LOGIN")

    assert {(row["kind"], row["name"], row["certainty"]) for row in rows} == {
        ("target", "named", "uses"),
        ("target", "star", "may use"),
        ("target", "tsql", "uses"),
    }


def found_by(tabops, text):
    return {hit.name: hit.matches for hit in tabops.call(Search(text=text, matches=True)).hits}


def test_search_finds_names_formulas_and_sql(estate):
    (match,) = found_by(estate, "CANCELL status")["Order Economics"]

    assert (match.object, match.excerpt) == ("custom_sql", "WHERE o.status <> 'cancelled'")
    assert list(found_by(estate, "username()")) == ["Order Economics"]
    assert list(found_by(estate, "broken")) == ["Broken"]
    assert list(found_by(estate, "GRÖSSEN 上高")) == [HOSTILE]
    assert [row["asset"] for row in estate.json("search", "o.quantity")] == ["Order Economics"]


def test_search_finds_a_host(estate):
    assert {name: list(map(str, m)) for name, m in found_by(estate, "pg-OLD.example").items()} == {
        "Archive": ["host PG-old.example.com in Orders"]
    }


def test_every_list_takes_its_own_keys_and_names_another(estate):
    calls = [spec.call for spec in TABLES.values() if "text" in spec.call.__struct_fields__]
    needs = {"asset": "Plain", "user": "ana.silva"}
    for call in (*calls, ListRevisions):
        given = {name: needs[name] for name in needs if name in call.__struct_fields__}
        for key in set(call.filter_keys) - {"status", "kind", "has"}:
            assert estate.call(call(text=f"{key}:nowhere", **given)).total <= 1, (call, key)

    for command in (("assets", "--filter"), ("reprocess", "--filter"), ("broken", "--text")):
        assert "Did you mean owner:?" in estate.run(*command, "ownr:ana").stderr


@pytest.mark.parametrize("text", ['"cancelled', "cancelled*", "-cancelled^", "(cancelled):"])
def test_search_takes_query_syntax_as_text(estate, text):
    assert list(found_by(estate, text)) == ["Order Economics"]


def test_search_operators_are_words_and_punctuation_alone_is_refused(estate):
    assert found_by(estate, "cancelled NOT broken") == {}
    with pytest.raises(InputError, match="at least one word"):
        estate.call(Search(text='"*"'))


def test_show_follows_a_published_source_to_its_columns(estate):
    shown = estate.json("show", "sales/review")

    used = {each["column"]: each for each in shown["contents"]["columns"]}
    assert used["price"]["through"] == ["Order Economics"]
    assert "security" in used["account_manager"]["ways"]
    formulas = {each["label"]: each["formula"] for each in shown["contents"]["fields"]}
    assert formulas["Net Rate"] == "[Net] / 100"
    assert "warehouse.sales.orders: amount, cost, region" in estate.run("show", "Plain").stdout


def test_show_explains_a_failure_and_an_unknown_name(estate):
    assert "No deep pull has succeeded yet" in estate.run("show", "Broken").stdout
    assert "`tabops assets` lists them" in estate.run("show", "nothing", exit_code=2).stderr


def test_column_usage_exports_every_asset(estate):
    rows = list(csv.DictReader(io.StringIO(estate.run("columns", "--csv").stdout)))

    plain = {row["column"]: row["usage"] for row in rows if row["name"] == "Plain"}
    assert plain == dict.fromkeys(("amount", "cost", "region"), "used") | dict.fromkeys(
        ("order_id", "account_manager"), "unused"
    )
    (missing,) = {row["unresolved"] for row in rows if row["name"] == "Other Site"}
    assert missing == "its published data source was deleted, or cannot be seen on its site"
    assert len({row["id"] for row in rows}) == 9


def test_a_long_chain_of_calculations_is_shown_by_its_ends(tmp_path):
    steps = {f"c{n}": f"[c{n - 1}] + 1" if n else "[amount]" for n in range(100)}
    design = Design(calculations=steps, sheets={"Last": ("c99",)})

    with estate_of(tmp_path, lambda sandbox: add(sandbox, "workbook", "Long", design)) as (
        tabops,
        _,
    ):
        (row,) = tabops.json("uses", "amount", "--filter", "long")
        (owner,) = tabops.json("uses", "amount", "--by-owner")
        left_out = tabops.run("uses", "amount", "--project", "elsewhere")

    assert row["path"][20:23] == ["c18", "(61 more calculations)", "c80"]
    assert row["path"][-2:] == ["c99", "Last"]
    assert (owner["owner"], owner["names"]) == ("ana.silva", ["Long"])
    assert (left_out.stdout, "leaves out 1 asset" in left_out.stderr) == ("", True)
