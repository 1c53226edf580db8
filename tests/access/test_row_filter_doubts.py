"""What the translation of a row filter cannot know, and the models that could mislead it."""

import pytest
from tableauhyperapi import Connection

from console.access.rows import People, Person, reach, remove, row_filter
from console.documents.diff import diff
from console.documents.findings import findings, findings_between
from console.documents.inspector import inspect_xml
from console.hyper import hyper_process
from tests.support import markup
from tests.support.cases import model_xml
from tests.support.row_filters import COLUMNS, Secured, case_model, written_model

ENTITLEMENT, FACT = ("Extract", "Entitlement"), ("Extract", "Fact")
ANA = Person("ana", "Ana Silva", "corp", frozenset())
MINE = "[username] = USERNAME()"


@pytest.fixture(scope="module")
def connection():
    with hyper_process() as process, Connection(process.endpoint) as connection:
        yield connection


def loaded(connection, xml, *rows):
    blank = dict.fromkeys(COLUMNS["Entitlement"]) | {"area": "emea"}
    tables = {"Fact": [{"region": "emea"}], "Entitlement": [blank | row for row in rows]}
    secured = Secured(xml, tables, None)
    return secured.model, secured.load(connection)


def answer(connection, xml, *rows, person=ANA):
    return reach(connection, *loaded(connection, xml, *rows), [person])[0]


@pytest.mark.parametrize(
    ("part", "reason"),
    [
        ("USERATTRIBUTE('team') = [role]", "belongs to a sign-in"),
        ("{FIXED [area] : MAX([level])} > 1", "level of detail"),
        ("RUNNING_SUM(SUM([level])) > 1", "RUNNING_SUM()"),
        ("[Parameters].[Scope] = [role]", "a viewer can change the parameter [Scope]"),
        ("[level] = 'high'", "of type string as one of type integer"),
        ("[gone] = 1", "[gone] is not in the data source"),
    ],
)
def test_what_cannot_be_translated_is_unknown_with_its_reason(connection, part, reason):
    xml = written_model(f"{MINE} OR [Part]", markup.calculation("Part", part))

    found = answer(connection, xml, {"username": "bo", "role": "lead", "level": 1})

    assert found.state == "unknown" and reason in " ".join(found.unknown)


def test_an_unknown_part_lets_in_nobody_whom_the_rest_keeps_out(connection):
    xml = written_model(f"{MINE} AND [role] = [Parameters].[Scope]")

    assert answer(connection, xml, {"username": "bo", "role": "lead"}).state == "none"


@pytest.mark.parametrize(
    ("formula", "row", "person"),
    [
        (MINE, {"username": "Ana"}, ANA),
        ("[username] = FULLNAME()", {"username": "Someone"}, Person("ana")),
        ("ISMEMBEROF('Leads')", {}, Person("ana")),
        ("ISMEMBEROF('corp.lan\\Leads')", {}, Person("ana", groups=frozenset({"CORP\\leads"}))),
        (f"{MINE} AND TODAY() > #2999-01-01#", {"username": "ana"}, ANA),
        (f"{MINE} OR ISNULL([username])", {"username": "bo"}, ANA),
    ],
)
def test_a_doubtful_match_is_never_an_all_clear(connection, formula, row, person):
    assert answer(connection, written_model(formula), row, person=person).state == "unknown"


def test_a_table_of_the_chain_that_is_not_at_hand_is_a_doubt_for_those_it_may_let_in(connection):
    secured = case_model("roles")
    tables = {ENTITLEMENT: secured.load(connection)[ENTITLEMENT]}

    ana, nobody = reach(connection, secured.model, tables, [Person("ana.silva"), Person("nobody")])

    assert ana.unknown == ["the rows of Extract.RoleRegion are not at hand"]
    assert (ana.state, nobody.state) == ("unknown", "none")


def test_a_hand_made_user_filter(connection):
    member = "<groupfilter function='member' level='[area]' member='&quot;emea&quot;'/>"
    group = (
        "<group name='[Mine]' user:ui-builder='identity-set'><groupfilter function='union'>"
        f"<groupfilter function='filter' expression='false'>{member}</groupfilter>"
        f"<groupfilter function='filter' expression='ISCURRENTUSER(\"corp\\ana\")'>{member}"
        "</groupfilter></groupfilter></group>"
    )
    xml = written_model("TRUE", group, rule="<filter class='categorical' column='[Mine]'/>")

    assert answer(connection, xml, {}).state == "some"
    assert answer(connection, xml, {"area": "na"}).state == "none"
    assert answer(connection, xml, {}, person=Person("bo", domain="corp")).state == "none"


def test_a_full_name_that_two_people_share_is_left(connection):
    xml = written_model("[username] = FULLNAME()")
    model, tables = loaded(connection, xml, {"username": "Ana Silva"})
    site = People([ANA, Person("asilva2", "Ana Silva")])

    removal = remove(connection, model, ENTITLEMENT, tables[ENTITLEMENT], [ANA], site)

    assert removal.deleted == 0 and "stands for asilva2 too" in removal.kept[0]


def test_facts_are_told_from_entitlements_and_blanks_that_open_from_those_that_do_not():
    owner, sparse = case_model("owner").model, case_model("sparse").model
    ending = row_filter(inspect_xml(written_model(f"{MINE} AND ISNULL([manager])")))

    assert (owner.user_columns(FACT), owner.entitlements) == ([], [ENTITLEMENT])
    assert (sparse.open_blanks(ENTITLEMENT), ending.open_blanks(ENTITLEMENT)) == (["region"], [])


def scoped(xml):
    return xml.replace(b"<filter class=", b"<filter logical-table-scoped='true' class=")


def test_a_filter_scoped_to_one_logical_table_is_not_enforced(connection):
    whole, narrowed = inspect_xml(model_xml("plain")), inspect_xml(scoped(model_xml("plain")))

    assert [rule.state for rule in (*whole.security, *narrowed.security)] == ["enforced", "table"]
    assert [change.object for change in diff(whole, narrowed)] == ["filter"]
    assert [each.kind for each in findings(narrowed)] == ["security_unused"]
    assert [each.kind for each in findings_between(whole, narrowed)] == ["security_changed"]
    assert reach(connection, row_filter(narrowed), {}, [ANA])[0].state == "some"


def test_the_scope_makes_no_difference_where_there_is_one_logical_table():
    joined = inspect_xml(scoped(written_model(MINE, is_inner=True)))

    assert [rule.state for rule in joined.security] == ["enforced"]


def test_a_join_on_the_user_restricts_only_the_logical_table_that_it_is_in():
    join = markup.join(markup.table(), markup.table("access"), "[access].[who]", "USERNAME()")
    relation = f"<relation type='collection'>{join}{markup.table('returns')}</relation>"

    document = inspect_xml(markup.source(relation=relation).encode())

    assert [rule.state for rule in document.security] == ["table"]
