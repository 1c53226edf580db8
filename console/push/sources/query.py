"""Rows from a database, through SQLAlchemy: read-only, and streamed."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from itertools import chain
from typing import Any

from sqlalchemy.engine import CursorResult
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from console.errors import InputError, TabopsError
from console.push.sources import database
from console.push.sources.columns import BIGINT, DOUBLE, TEXT, HyperColumn
from console.push.sources.records import QuerySource
from console.push.sources.stage import OpenSource, Stages, open_spool, quoted
from console.push.sources.values import spelled, storable_numeric, type_of

_FETCH_ROWS = 5000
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
_MYSQL_TIME, _MYSQL_BIT = 11, 16
# A column gives a bit as a byte, and an expression such as MAX gives it as a digit.
_BITS: dict[object, bool] = {b"\0": False, b"\1": True, b"0": False, b"1": True}
# Oracle's driver drops the zone of these types.
_ORACLE_ZONED = ("DB_TYPE_TIMESTAMP_TZ", "DB_TYPE_TIMESTAMP_LTZ")


class QueryReader(OpenSource):
    def __init__(self, label: str, result: CursorResult[Any]) -> None:
        super().__init__(label)
        self.names = list(result.keys())
        self._is_postgres = result.context.dialect.name == "postgresql"
        self._is_mysql = result.context.dialect.name in database.MYSQL
        self._description: Any = result.cursor.description if result.cursor else ()
        for name, code, *_ in self._description:
            if getattr(code, "name", None) in _ORACLE_ZONED:
                raise InputError(
                    f"Oracle's driver drops the time zone of {name}, which would shift its times. "
                    f"Select SYS_EXTRACT_UTC({name}) AS {name} instead."
                )
        self._batches = result.partitions(_FETCH_ROWS)
        self._first: Sequence[Sequence[object]] = next(self._batches, [])

    def own_type(self, position: int) -> str:
        values = [row[position] for row in self._first]
        seen = type_of(self._as_meant(position, values))
        # A MySQL TIME may also be negative or longer than a day, and then all are durations.
        seen = type_of(values) if seen == TEXT else seen
        _, code, _, _, precision, scale, _ = self._description[position]
        if self._is_postgres and code != _POSTGRES_NUMERIC:
            return _POSTGRES_TYPES.get(code, TEXT)
        if self._is_postgres or seen.startswith("NUMERIC"):
            if precision and scale is not None:
                return storable_numeric(precision, scale)
            return DOUBLE if seen == TEXT else seen
        return seen

    def _as_meant(
        self, position: int, values: Sequence[object], kind: str = ""
    ) -> Sequence[object]:
        """MySQL's driver gives TIME as a duration and BIT(1) as bytes. A `kind` may want those."""
        _, code, _, width, *_ = self._description[position]
        if self._is_mysql and code == _MYSQL_TIME and kind != "INTERVAL":
            return [_time_of_day(value) for value in values]
        if self._is_mysql and (code, width) == (_MYSQL_BIT, 1) and kind != "BYTEA":
            return [_BITS.get(value, value) for value in values]
        return values

    def stages(self, targets: Mapping[int, HyperColumn]) -> Stages:
        columns = [targets.get(position, HyperColumn("")) for position in range(len(self.names))]
        row = 1
        with open_spool(len(columns)) as spool:
            for batch in filter(None, chain([self._first], self._batches)):
                cells = [
                    _spool_cells(self._as_meant(n, values, columns[n].kind), columns[n])
                    for n, values in enumerate(zip(*batch, strict=True))
                ]
                lines = "\n".join(map(",".join, zip(*cells, strict=True))) + "\n"
                self.digest.update(lines.encode())
                spool.add_lines(row, len(batch), lines)
                row += len(batch)
                if spool.is_full:
                    yield from spool.drain()
            yield from spool.drain()


def _time_of_day(value: object) -> object:
    if isinstance(value, timedelta) and value.days == 0:
        return (datetime.min + value).time()
    return value


def _spool_cells(values: Sequence[object], column: HyperColumn) -> list[str]:
    if all(type(value) is int for value in values):
        return list(map(str, values))
    return [quoted(v if isinstance(v, str) else spelled(v, column)) for v in values]


@contextmanager
def open_query(source: QuerySource) -> Iterator[QueryReader]:
    """Run the query in a transaction that is never committed."""
    engine = database.create_engine(database.parse_url(source))
    subject = re.sub("^the ", "The ", source.name)
    try:
        with database.connect(engine) as connection:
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
            f"{subject} failed: {database.reason(error)}. {advice}"
        ) from None
    finally:
        engine.dispose()
