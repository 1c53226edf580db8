import sqlite3
import tracemalloc
from contextlib import closing
from datetime import UTC, date, datetime, time
from decimal import Decimal
from importlib.util import find_spec

import pytest
from tableauhyperapi import Interval, TableName

from console.config.secrets import Secret
from console.errors import InputError, TabopsError
from console.push.sources import HyperColumn, QuerySource, load

PAIR = {"user": "text", "region": "text"}


def url_of(database, scheme="postgresql", password=None):
    login = f"{database.user}:{password or database.password}"
    return Secret(f"{scheme}://{login}@{database.host}:{database.port}/{database.name}")


@pytest.fixture
def sqlite(tmp_path):
    path = tmp_path / "hr #1.db"
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE access (user, region, level)")
        rows = [("00123", "NA", 1), (' a\n"b",', "", 2.5), (None, None, None)]
        database.executemany("INSERT INTO access VALUES (?, ?, ?)", rows)
    return Secret(f"sqlite:///{path}")


def test_sqlite_rows_arrive_exactly(loader, sqlite):
    assert loader.as_found(QuerySource(sqlite, "SELECT * FROM access;")) == (
        {"user": "TEXT", "region": "TEXT", "level": "DOUBLE PRECISION"},
        [(' a\n"b",', "", 2.5), ("00123", "NA", 1.0), (None, None, None)],
    )


def test_a_misfit_names_the_querys_row(loader, sqlite):
    message = loader.error(QuerySource(sqlite, "SELECT level FROM access"), {"level": "int"})
    assert 'the query, row 2, column "level": "2.5" is not a whole number' in message


def test_the_hash_follows_the_rows(loader, sqlite):
    hashes = []
    for name in ("ann", "ann", "bob"):
        loader.rows(QuerySource(sqlite, f"SELECT '{name}' user, 'EU' region"), PAIR)
        hashes.append(loader.loaded.sha256)
    assert hashes[0] == hashes[1] != hashes[2]


def test_sqlite_is_neither_written_nor_created(loader, sqlite, tmp_path):
    write = QuerySource(sqlite, "DELETE FROM access RETURNING user, region")
    assert "readonly" in loader.error(write, PAIR)
    missing = QuerySource(Secret(f"sqlite:///{tmp_path}/typo.db"), "SELECT 1")
    assert "There is no SQLite database" in loader.error(missing, PAIR)
    assert not (tmp_path / "typo.db").exists()


EVERY_TYPE = {
    "true": ("BOOLEAN", True),
    "1::int2": ("SMALLINT", 1),
    "9223372036854775807": ("BIGINT", 2**63 - 1),
    "1.234::numeric(9,3)": ("NUMERIC(9,3)", Decimal("1.234")),
    "1.25::numeric(38,2)": ("NUMERIC(18,2)", Decimal("1.25")),
    "1.5::numeric": ("NUMERIC(18,4)", Decimal("1.5")),
    "1 / 3.0": ("DOUBLE PRECISION", 1 / 3),
    "1e300::float8": ("DOUBLE PRECISION", 1e300),
    "'-Infinity'::float8": ("DOUBLE PRECISION", float("-inf")),
    "NULL::date": ("DATE", None),
    "date '2024-01-31'": ("DATE", date(2024, 1, 31)),
    "time '08:30'": ("TIME", time(8, 30)),
    "timestamptz '2024-01-31 09:00+01'": ("TIMESTAMPTZ", datetime(2024, 1, 31, 8, tzinfo=UTC)),
    "interval '1 day 2 seconds'": ("INTERVAL", Interval(0, 1, 2_000_000)),
    "'ab'::bytea": ("BYTEA", b"ab"),
    "'{\"a\": 1}'::jsonb": ("TEXT", '{"a": 1}'),
    "'100% :name'": ("TEXT", "100% :name"),
}


def test_postgres_types_are_kept(loader, postgres):
    query = "SELECT " + ", ".join(f"{value} AS c{n}" for n, value in enumerate(EVERY_TYPE))
    types, [row] = loader.as_found(QuerySource(url_of(postgres), query))
    assert list(zip(types.values(), row, strict=True)) == list(EVERY_TYPE.values())


def test_postgres_is_only_read(loader, postgres):
    postgres.execute("CREATE TABLE access AS SELECT 'ann' AS user, 'EU' AS region")
    postgres.execute("CREATE SEQUENCE ids")
    for query in (
        "DELETE FROM access RETURNING *",
        "SELECT * FROM access; COMMIT; DELETE FROM access",
        "SELECT nextval('ids') AS user, 'EU' AS region",
    ):
        assert "The query failed" in loader.error(QuerySource(url_of(postgres), query), PAIR)
    source = QuerySource(url_of(postgres, "postgres"), "SELECT * FROM access")
    assert loader.rows(source, PAIR) == [("ann", "EU")]


def test_postgres_rows_are_streamed(loader, postgres):
    def peak(rows):
        query = f"SELECT repeat('x', 200) || n AS name FROM generate_series(1, {rows}) n"
        source = QuerySource(url_of(postgres), query)
        tracemalloc.start()
        loaded = load(loader.connection, TableName(f"n{rows}"), [HyperColumn("name")], source)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert loaded.rows == rows
        return most

    # The first query imports the driver, which is no cost of its rows.
    loader.as_found(QuerySource(url_of(postgres), "SELECT 1 AS n"))
    assert peak(35_000) < 1.5 * peak(15_000)


def test_a_query_that_fails_midway_leaves_no_table(loader, postgres):
    query = "SELECT 1 / (6000 - n) AS n FROM generate_series(1, 7000) n"
    assert "division by zero" in loader.error(QuerySource(url_of(postgres), query), {"n": "int"})


def test_a_refused_sign_in_does_not_show_the_password(loader, postgres):
    source = QuerySource(url_of(postgres, password="not-the-password"), "SELECT 1")
    with pytest.raises(TabopsError, match="Cannot connect") as raised:
        loader.rows(source, PAIR)
    assert "not-the-password" not in str(raised.value)


@pytest.mark.parametrize("url", ["hunter2-hunter2", "postgresql://ann:hunter2@hunter2@/db"])
def test_a_malformed_url_is_not_repeated(loader, url):
    message = loader.error(QuerySource(Secret(url), "SELECT 1"), PAIR)
    assert "is not in the form" in message
    assert "hunter2" not in message


@pytest.mark.parametrize(
    ("scheme", "driver", "extra"),
    [("mssql", "pyodbc", "sqlserver"), ("snowflake", "snowflake", "snowflake")],
)
def test_a_missing_driver_names_its_extra(loader, scheme, driver, extra):
    if find_spec(driver):
        pytest.skip(f"{driver} is installed")
    with pytest.raises(InputError, match=rf"pip install 'tabops\[{extra}\]'"):
        loader.rows(QuerySource(Secret(f"{scheme}://"), "SELECT 1"), PAIR)
