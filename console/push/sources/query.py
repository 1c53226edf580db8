"""Rows from a database, through SQLAlchemy: read-only, and streamed."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import sqlalchemy
from sqlalchemy.engine import URL, CursorResult, Engine
from sqlalchemy.exc import DBAPIError, NoSuchModuleError, SQLAlchemyError

from console.config.secrets import Secret, mask
from console.errors import InputError, TabopsError
from console.push.sources.columns import BIGINT, DOUBLE, TEXT, HyperColumn
from console.push.sources.records import QuerySource
from console.push.sources.stage import OpenSource, Stages, open_spool, quoted
from console.push.sources.values import spelled, storable_numeric, type_of

_FETCH_ROWS = 5000
_CONNECT_SECONDS = "30"
# The drivers that tabops installs, where SQLAlchemy would look for another.
_DRIVERS = {
    "postgres": "postgresql+psycopg",
    "postgresql": "postgresql+psycopg",
    "mysql": "mysql+pymysql",
    "mariadb": "mariadb+pymysql",
    "oracle": "oracle+oracledb",
}
_EXTRAS = {
    "mysql+pymysql": "mysql",
    "mariadb+pymysql": "mysql",
    "oracle+oracledb": "oracle",
    "snowflake": "snowflake",
    "mssql": "sqlserver",
    "mssql+pyodbc": "sqlserver",
}
_POSTGRES_TYPES = {
    16: "BOOLEAN",
    17: "BYTEA",
    20: BIGINT,
    21: "SMALLINT",
    23: "INTEGER",
    700: DOUBLE,
    701: DOUBLE,
    1082: "DATE",
    1083: "TIME",
    1114: "TIMESTAMP",
    1184: "TIMESTAMPTZ",
    1186: "INTERVAL",
}
_POSTGRES_NUMERIC = 1700


class QueryReader(OpenSource):
    def __init__(self, label: str, result: CursorResult[Any]) -> None:
        super().__init__(label)
        self.names = list(result.keys())
        self._is_postgres = result.context.dialect.name == "postgresql"
        self._description: Any = result.cursor.description if result.cursor else ()
        self._batches = result.partitions(_FETCH_ROWS)
        self._first: Sequence[Sequence[object]] = next(self._batches, [])

    def own_type(self, position: int) -> str:
        seen = type_of(row[position] for row in self._first)
        _, code, _, _, precision, scale, _ = self._description[position]
        if self._is_postgres and code != _POSTGRES_NUMERIC:
            return _POSTGRES_TYPES.get(code, TEXT)
        if self._is_postgres or seen.startswith("NUMERIC"):
            if precision and scale is not None:
                return storable_numeric(precision, scale)
            return DOUBLE if seen == TEXT else seen
        return seen

    def stages(self, targets: Mapping[int, HyperColumn]) -> Stages:
        columns = [targets.get(position, HyperColumn("")) for position in range(len(self.names))]
        row = 1
        with open_spool(len(columns)) as spool:
            for batch in filter(None, chain([self._first], self._batches)):
                cells = map(_spool_cells, zip(*batch, strict=True), columns)
                lines = "\n".join(map(",".join, zip(*cells, strict=True))) + "\n"
                self.digest.update(lines.encode())
                spool.add_lines(row, len(batch), lines)
                row += len(batch)
                if spool.is_full:
                    yield from spool.drain()
            yield from spool.drain()


def _spool_cells(values: Sequence[object], column: HyperColumn) -> list[str]:
    if all(type(value) is int for value in values):
        return list(map(str, values))
    return [quoted(v if isinstance(v, str) else spelled(v, column)) for v in values]


@contextmanager
def open_query(source: QuerySource) -> Iterator[QueryReader]:
    """Run the query in a transaction that is never committed."""
    engine = _create_engine(_parse_url(source))
    subject = re.sub("^the ", "The ", source.name)
    try:
        with _connect(engine) as connection:
            # Without parameters, % and :name in the query are the database's to read.
            streamed = connection.execution_options(stream_results=True, no_parameters=True)
            with streamed.exec_driver_sql(source.query.strip().rstrip(";")) as result:
                if not result.returns_rows:
                    raise InputError(f"{subject} returns no table. Use a SELECT.")
                yield QueryReader(source.name, result)
    except SQLAlchemyError as error:
        is_lost = isinstance(error, DBAPIError) and error.connection_invalidated
        advice = "Try again." if is_lost else "It must be one SELECT that this account may run."
        raise (TabopsError if is_lost else InputError)(
            f"{subject} failed: {_reason(error)}. {advice}"
        ) from None
    finally:
        engine.dispose()


def _parse_url(source: QuerySource) -> URL:
    try:
        url = sqlalchemy.make_url(source.url.reveal())
    except (SQLAlchemyError, ValueError):
        url = None
    # A second @ puts the end of the password into the host's name, which errors repeat.
    if url is None or "@" in (url.host or ""):
        raise InputError(
            f"The database URL of {source.name} is not in the form "
            "postgresql://user:password@host:5432/database. Write an @ in a password as %40."
        )
    if url.password:
        Secret(url.password)  # From here on it is masked in logs and messages.
    url = url.set(drivername=_DRIVERS.get(url.drivername, url.drivername))
    if url.get_backend_name() == "postgresql" and "connect_timeout" not in url.query:
        return url.update_query_dict({"connect_timeout": _CONNECT_SECONDS})
    if url.get_backend_name() == "sqlite" and url.database and "uri" not in url.query:
        path = Path(url.database).absolute()
        if not path.is_file():
            raise InputError(f"There is no SQLite database at {path}. Check the database URL.")
        return url.set(database=path.as_uri(), query={"mode": "ro", "uri": "true"})
    return url


def _create_engine(url: URL) -> Engine:
    try:
        return sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
    except (ImportError, NoSuchModuleError) as error:
        extra = _EXTRAS.get(url.drivername)
        advice = (
            f"Run: pip install 'tabops[{extra}]'"
            if extra
            else "Check the start of the URL, or install its SQLAlchemy driver beside tabops."
        )
        raise InputError(f"No driver for {url.drivername} databases ({error}). {advice}") from None
    except (SQLAlchemyError, ValueError) as error:
        raise InputError(f"The database URL is not usable: {_reason(error)}.") from None


def _connect(engine: Engine) -> sqlalchemy.Connection:
    try:
        connection = engine.connect()
    except (SQLAlchemyError, TypeError) as error:
        raise TabopsError(
            f"Cannot connect to the database: {_reason(error)}. Check the database URL, and "
            "that the server can be reached from here."
        ) from None
    if engine.dialect.name == "postgresql":
        return connection.execution_options(postgresql_readonly=True)
    return connection


def _reason(error: Exception) -> str:
    """The driver's own first line, without the statement that SQLAlchemy appends."""
    cause = error.orig if isinstance(error, DBAPIError) else error
    return mask(str(cause)).strip().partition("\n")[0].rstrip(".")
