"""Known names that are close to one that is not."""

import asyncio
import difflib

from console.client.insight import quoted
from console.engine.insight.names import Reading
from console.store import closures, dependencies
from console.store.database import Connection
from console.store.dependencies import KnownColumns

_SUGGESTIONS = 6


async def suggest(db: Connection, sites: list[int], readings: list[Reading]) -> list[str]:
    known = await dependencies.table_names(db)
    found: list[str] = []
    # The likeliest readings first: TABLE.COLUMN and TABLE, each of one part.
    simple = [each for each in readings if "." not in each.table + (each.column or "")]
    for reading in sorted(simple, key=lambda each: each.column is None) or readings[-1:]:
        close = sorted(reading.spellings.intersection(known))
        close = close or await asyncio.to_thread(_close, reading.table, known)
        found += _named(await dependencies.known_columns(db, sites, close), reading.column)
        if reading.column is None:
            # The name may be a column's, typed with the wrong table or with a slip of its own.
            columns = await closures.columns_like(db, reading.table[:2])
            for column in await asyncio.to_thread(_close, reading.table, columns):
                tables = await closures.tables_with(db, sites, column)
                found += [f"{each.label}.{quoted(column)}" for each in tables[:_SUGGESTIONS]]
    return list(dict.fromkeys(found))[:_SUGGESTIONS]


def _named(tables: list[KnownColumns], column: str | None) -> list[str]:
    with_column = [
        f"{label}.{quoted(name)}"
        for _, label, columns in tables
        for name in (_close(column, sorted(columns))[:2] if column else ())
    ]
    return with_column or [each.label for each in tables]


def _close(name: str, known: list[str]) -> list[str]:
    if name in known:
        return [name]
    containing = sorted((each for each in known if name in each), key=len)[:3]
    alike = [each for each in known if each[:1] == name[:1] or each[-2:] == name[-2:]]
    return list(dict.fromkeys(difflib.get_close_matches(name, alike, 3, 0.75) + containing))
