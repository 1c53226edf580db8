"""MySQL on a real MariaDB. No Oracle, Snowflake or SQL Server is at hand, only their quirks."""

import sqlite3
import sys
from datetime import UTC, date, datetime, time
from decimal import Decimal
from types import SimpleNamespace

import pytest
from sqlalchemy.dialects import registry
from sqlalchemy.dialects.sqlite.pysqlite import SQLiteDialect_pysqlite
from tableauhyperapi import Interval

from console.config.secrets import Secret, mask
from console.errors import InputError
from console.push.sources import QuerySource
from console.push.sources.query import QueryReader
from tests.support.mariadb import running_mariadb

# The column's type, the value as it is written nine hours ahead of UTC, and what Hyper gets.
EVERY_TYPE = {
    "expires": ("TIMESTAMP", "'2026-01-31 21:00'", "TIMESTAMP", datetime(2026, 1, 31, 12)),
    "wall_clock": ("DATETIME", "'2026-01-31 21:00'", "TIMESTAMP", datetime(2026, 1, 31, 21)),
    "opens": ("TIME(6)", "'08:30:00.25'", "TIME", time(8, 30, 0, 250_000)),
    "lasts": ("TIME", "'30:00:00'", "INTERVAL", Interval(0, 1, 6 * 3600 * 10**6)),
    "is_on": ("BIT(1)", "1", "BOOLEAN", True),
    "is_off": ("BIT(1)", "0", "BOOLEAN", False),
    "mask": ("BIT(8)", "49", "BYTEA", b"1"),
    "is_set": ("BOOLEAN", "TRUE", "BIGINT", 1),
    "day": ("DATE", "'2026-01-31'", "DATE", date(2026, 1, 31)),
    "amount": ("DECIMAL(18,2)", "1.25", "NUMERIC(18,2)", Decimal("1.25")),
    "name": ("TEXT CHARSET utf8mb4", "'Łukasz 📈'", "TEXT", "Łukasz 📈"),
    "level": ("ENUM('low', 'high')", "'high'", "TEXT", "high"),
}


@pytest.fixture(scope="module")
def mysql():
    with running_mariadb() as database:
        columns = ", ".join(f"{name} {each[0]}" for name, each in EVERY_TYPE.items())
        values = ", ".join(each[1] for each in EVERY_TYPE.values())
        database.execute(
            f"CREATE TABLE test.access ({columns})", f"INSERT INTO test.access VALUES ({values})"
        )
        yield lambda selected: QuerySource(database.url, f"SELECT {selected} FROM access")


def test_mysql_types_are_kept(loader, mysql):
    types, [row] = loader.as_found(mysql("*"))
    assert list(zip(types.values(), row, strict=True)) == [e[2:] for e in EVERY_TYPE.values()]


@pytest.mark.parametrize(
    ("selected", "kind", "value"),
    [
        ("expires", "timestamptz", datetime(2026, 1, 31, 12, tzinfo=UTC)),
        ("opens", "time", time(8, 30, 0, 250_000)),
        ("opens", "interval", Interval(0, 0, 30_600_250_000)),
        ("is_on", "boolean", True),
        ("is_on", "int", 1),
        ("is_on", "bytea", b"\1"),
        ("MAX(is_off)", "boolean", False),
        ("COALESCE(is_on, is_off)", "boolean", True),
    ],
)
def test_a_mysql_value_fits_the_column_that_it_is_pushed_to(loader, mysql, selected, kind, value):
    assert loader.rows(mysql(f"{selected} AS v"), {"v": kind}) == [(value,)]


def test_a_mysql_time_beyond_a_day_is_no_time_of_day(loader, mysql):
    assert 'column "lasts"' in loader.error(mysql("lasts"), {"lasts": "time"})
    types, _ = loader.as_found(mysql("opens FROM access UNION SELECT lasts"))
    assert types == {"opens": "INTERVAL"}


@pytest.mark.parametrize("kind", ["DB_TYPE_TIMESTAMP_TZ", "DB_TYPE_TIMESTAMP_LTZ"])
def test_an_oracle_time_with_a_zone_is_refused(kind):
    result = SimpleNamespace(
        keys=lambda: ["expires"],
        context=SimpleNamespace(dialect=SimpleNamespace(name="oracle")),
        cursor=SimpleNamespace(description=[("EXPIRES", SimpleNamespace(name=kind))]),
        partitions=lambda size: iter([]),
    )
    with pytest.raises(InputError, match=r"SYS_EXTRACT_UTC\(EXPIRES\)"):
        QueryReader("the query", result)


class KeyDialect(SQLiteDialect_pysqlite):
    """Like Snowflake's, it takes a key as an argument and not in the URL."""

    supports_statement_cache = True

    def create_connect_args(self, url):
        if "private_key_file" in url.query:
            raise ValueError("pass it to create_engine")
        return [], {}

    def connect(self, **arguments):
        database = sqlite3.connect(":memory:")
        database.execute("CREATE TABLE given AS SELECT ? AS key", [arguments["private_key_file"]])
        return database


def test_a_snowflake_key_is_passed_on_and_its_password_is_masked(loader, monkeypatch):
    monkeypatch.setitem(registry.impls, "snowflake", lambda: KeyDialect)
    url = Secret("snowflake://ann@/db?private_key_file=/keys/ann.p8&private_key_file_pwd=s3same-1")
    source = QuerySource(url, "SELECT key FROM given")
    assert loader.rows(source, {"key": "text"}) == [("/keys/ann.p8",)]
    assert "s3same-1" not in mask("bad password s3same-1")


def test_pyodbc_without_unixodbc_is_not_blamed_on_the_extra(loader, tmp_path, monkeypatch):
    (tmp_path / "pyodbc.py").write_text("raise ImportError('libodbc.so.2: cannot open')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "pyodbc", raising=False)
    message = loader.error(QuerySource(Secret("mssql://"), "SELECT 1 AS n"), {"n": "int"})
    assert "unixODBC" in message and "pip install" not in message
