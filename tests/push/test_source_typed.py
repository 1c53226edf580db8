"""Parquet and .hyper files."""

import itertools
from datetime import date
from decimal import Decimal

import pytest
from tableauhyperapi import TableName, escape_string_literal

from console.push.sources import HyperColumn, create_table, table_columns

PAIR = {"user": "text", "region": "text"}
_numbers = itertools.count()


def parquet(loader, query):
    path = loader.folder / f"typed{next(_numbers)}"
    target = escape_string_literal(str(path))
    loader.connection.execute_command(f"COPY ({query}) TO {target} WITH (format => 'parquet')")
    return path.read_bytes()


def hyper(loader, query=None, **tables):
    path = loader.folder / f"typed{next(_numbers)}"
    catalog = loader.connection.catalog
    catalog.create_database(path)
    catalog.attach_database(path, "made")
    for name, select in (tables or {"only": query}).items():
        loader.connection.execute_command(f'CREATE TABLE made.public."{name}" AS {select}')
    catalog.detach_database("made")
    return path.read_bytes()


both_formats = pytest.mark.parametrize("write", [parquet, hyper])


@both_formats
def test_values_arrive_exactly_by_name(loader, write):
    query = """SELECT * FROM (VALUES ('', ' ann '), (NULL, NULL)) t("Region", "USER")"""
    assert loader.rows(write(loader, query), PAIR) == [(" ann ", ""), (None, None)]


@both_formats
def test_other_types_are_converted_where_nothing_is_lost(loader, write):
    query = "SELECT 7 a, 2.0::float8 b, 1.234 c, timestamp '2024-01-31 00:00' d, '12' e"
    columns = {"a": "text", "b": "int", "c": "double", "d": "date", "e": "bigint"}
    rows = loader.rows(write(loader, query), columns, decimal_mark=",")
    assert rows == [("7", 2, 1.234, date(2024, 1, 31), 12)]


@both_formats
@pytest.mark.parametrize(
    ("value", "kind", "problem"),
    [
        ("2.5::float8", "int", '"2.5" is not a whole number'),
        ("70000", "smallint", '"70000" is too large'),
        ("1.005", "numeric(9,2)", '"1.005" has more decimals'),
        ("timestamp '2024-01-31 08:00'", "date", "has a time of day"),
    ],
)
def test_a_narrower_type_is_refused_with_the_row(loader, write, value, kind, problem):
    content = write(loader, f"SELECT 'ann' AS name, {value} AS x")
    message = loader.error(content, {"name": "text", "x": kind})
    assert 'the row with name "ann"' in message
    assert problem in message


@both_formats
def test_a_cut_file_is_refused(loader, write):
    content = write(loader, "SELECT 'a' AS user, 'b' AS region")
    assert "cannot be read as" in loader.error(content[: len(content) // 8], PAIR)


def test_own_types_are_kept_within_what_tableau_reads(loader):
    content = parquet(loader, "SELECT 1::int a, 1.5::real b, 1.25::numeric(38,2) c")
    assert loader.as_found(content) == (
        {"a": "INTEGER", "b": "DOUBLE PRECISION", "c": "NUMERIC(18,2)"},
        [(1, 1.5, Decimal("1.25"))],
    )


def test_bytes_are_not_taken_for_text(loader):
    assert "holds bytes" in loader.error(parquet(loader, "SELECT 'a'::bytea x"), {"x": "text"})


def test_the_table_with_the_columns_is_taken_and_two_need_a_choice(loader):
    new, old = (f"SELECT '{name}' AS user, 'EU' AS region" for name in ("ann", "bob"))
    assert loader.rows(hyper(loader, Fact="SELECT 1 n", New=new), PAIR) == [("ann", "EU")]
    both = hyper(loader, New=new, Old=old)
    assert '"public.New", "public.Old"' in loader.error(both, PAIR)
    assert loader.rows(both, PAIR, table="old") == [("bob", "EU")]


def test_a_header_may_start_like_a_binary_file(loader):
    assert loader.rows("Hyperlink\nx\n", {"hyperlink": "text"}) == [("x",)]
    content, columns = "PAR1,b\nx,y\n", {"par1": "text", "b": "text"}
    assert loader.rows(content, columns, encoding="utf-8") == [("x", "y")]


def test_a_table_gets_exactly_the_columns_asked_for(loader):
    kinds = ["BOOLEAN", "SMALLINT", "NUMERIC(9,2)", "CHAR(2)", "TIMESTAMPTZ", "INTERVAL", "JSON"]
    columns = [
        *(HyperColumn(kind, kind) for kind in kinds),
        HyperColumn("a", "TEXT", False, "en_US_CI"),
    ]
    create_table(loader.connection, TableName("exact"), columns)
    assert table_columns(loader.connection, TableName("exact")) == columns
