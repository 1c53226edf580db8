"""A removal that looks only at the rows which may name someone misses none."""

import pytest
from tableauhyperapi import Connection

from console.access.rows import narrowing, remove
from console.hyper import hyper_process
from console.push.table import rows
from tests.support.row_filters import RandomModels

ENTITLEMENT = ("Extract", "Entitlement")


@pytest.fixture(scope="module")
def connection():
    with hyper_process() as process, Connection(process.endpoint) as connection:
        yield connection


def test_the_rows_left_out_are_never_touched(connection):
    left_out = 0
    for seed in range(60):
        secured, leaving = RandomModels(seed).secured(), RandomModels.PEOPLE[seed % 3 :][:2]
        model, table = secured.model, secured.load(connection)[ENTITLEMENT]
        near = narrowing.may_name(connection, model, ENTITLEMENT, leaving)
        connection.execute_command(f"DELETE FROM {table} AS {narrowing.ALIAS} WHERE {near}")
        left_out += rows.count(connection, table)
        removal = remove(connection, model, ENTITLEMENT, table, leaving)
        assert (removal.deleted, removal.edited) == (0, 0), seed
    assert left_out > 60


@pytest.mark.parametrize(
    ("name", "core"),
    [
        *((name, "ana") for name in ("Ana", "A\\B\\ana@x@y", "a@b\\ANA", " A na\xa0@x", "É\\ana")),
        *(("corp\\", ""), ("@x", ""), ("ÄNA", "äna"), ("\ncorp\\ana@x\ny", "ana")),
    ],
)
def test_the_core_of_a_name_is_the_same_by_either_route(connection, name, core):
    assert connection.execute_scalar_query(f"SELECT {rows.core(rows.literal(name))}") == core
