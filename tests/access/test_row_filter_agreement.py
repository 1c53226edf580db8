"""The translation into SQL against a plain Python reading of the same models."""

import pytest
from tableauhyperapi import Connection, TableName

from console.access.rows import People, changed_for, reach, remove, rows_of
from console.hyper import hyper_process
from console.push.table import rows
from tests.support.cases import MODELS
from tests.support.row_filters import STAFF, RandomModels, case_model

ENTITLEMENT = "Extract", "Entitlement"
PEOPLE = RandomModels.PEOPLE


@pytest.fixture(scope="module")
def connection():
    with hyper_process() as process, Connection(process.endpoint) as connection:
        yield connection


def rows_found(connection, model, tables, persons, place=ENTITLEMENT):
    query = rows_of(connection, model, tables, persons, place)
    return set(map(tuple, connection.execute_list_query(query)))


@pytest.mark.parametrize("name", [name for name in MODELS if name != "nofilter"])
def test_each_case_model_gives_the_rows_that_python_does(connection, name):
    secured = case_model(name)
    model, tables = secured.model, secured.load(connection)
    assert (model.unknown, model.is_fact(("Extract", "Fact"))) == ([], True)
    assert set(model.entitlements) == set(tables)
    for answer in reach(connection, model, tables, STAFF):
        person = answer.person
        for place in tables:
            found = rows_found(connection, model, tables, [person], place)
            expected = secured.visible(person, place[1])
            if name == "owner":
                expected = {row for row in expected if row[0] == person.name}
            assert found == expected
        sees = "some" if secured.visible(person) else "none"
        assert answer.state == sees or (name, answer.state) == ("owner", "unknown")


@pytest.mark.parametrize("name", [name for name in MODELS if name != "nofilter"])
@pytest.mark.parametrize("leaver", STAFF[:2], ids=lambda person: person.name)
def test_a_removal_from_a_case_model_ends_one_access_only(connection, name, leaver):
    state, others = check_removal(connection, case_model(name), STAFF, leaver)
    assert (state, others) == ({"owner": "unknown", "groups": "some"}.get(name, "none"), [])


def check_removal(connection, secured, people, leaver):
    """The leaver's state afterwards, and who else is said to be affected."""
    model, tables = secured.model, secured.load(connection)
    saw = {person: secured.visible(person) for person in people if person != leaver}
    before = tables | {ENTITLEMENT: TableName("pg_temp", "before")}
    rows.make(connection, before[ENTITLEMENT], f"SELECT * FROM {tables[ENTITLEMENT]}")
    remove(connection, model, ENTITLEMENT, tables[ENTITLEMENT], [leaver], People(list(people)))
    secured.read_back(connection, "Entitlement")
    (answer,) = reach(connection, model, tables, [leaver])
    others = changed_for(connection, model, before, tables, list(saw))
    if answer.state == "none":
        assert not secured.visible(leaver)
        assert {each for each in saw if secured.visible(each) != saw[each]} <= set(others)
    return answer.state, others


@pytest.mark.parametrize("seed", range(40))
def test_random_formulas_give_the_rows_that_python_does(connection, seed):
    secured = RandomModels(seed).secured()
    model, tables = secured.model, secured.load(connection)
    assert model.unknown == []
    # A way that needs no entitlement row lets people in whatever the table holds.
    needs_a_row = all("Entitlement" in way.aliases for way in model.ways)
    for persons in (PEOPLE[:1], PEOPLE[2:]):
        expected = set().union(*(secured.visible(each, "Entitlement") for each in persons))
        found = rows_found(connection, model, tables, persons)
        assert found == expected if needs_a_row else found <= expected
    for answer in reach(connection, model, tables, PEOPLE):
        assert answer.state in ("unknown", "some" if secured.visible(answer.person) else "none")
        assert answer.state != "unknown" or any(way.unmatched for way in model.ways)


@pytest.mark.parametrize("seed", range(100, 115))
def test_nobody_who_sees_a_fact_is_said_to_see_none(connection, seed):
    secured = RandomModels(seed, reads_facts=True).secured()
    model, tables = secured.model, secured.load(connection)
    tables.pop(("Extract", "RoleRegion"), None)
    for answer in reach(connection, model, tables, PEOPLE):
        assert answer.state != "none" or not secured.visible(answer.person)


@pytest.mark.parametrize("seed", range(200, 225))
def test_a_removal_that_is_called_complete_is_so_and_hides_no_change_for_others(connection, seed):
    check_removal(connection, RandomModels(seed).secured(), PEOPLE, PEOPLE[seed % 2])
