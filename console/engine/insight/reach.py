"""Which assets depend on a table or column, from the index alone."""

import asyncio
import difflib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from console.client.insight import Certainty, MatchedTable, quoted
from console.documents.index import ANY, words
from console.engine.insight.names import Reading
from console.store import dependencies, flows
from console.store.database import Connection
from console.store.dependencies import KnownColumns, Offer, SourceUser, TableReaders, framed
from console.store.words import assets_holding

_SUGGESTIONS = 6
_SAMPLED_ASSETS = 50

# For each published source, the fields that are affected. ANY stands for all of them.
Fields = dict[int, set[str]]


@dataclass
class Reach:
    using: set[int] = field(default_factory=set)
    doubtful: set[int] = field(default_factory=set)
    # The tables that the assets read or, failing those, the tables that have the column.
    tables: list[MatchedTable] = field(default_factory=list)
    # False if the name may be mistyped: no asset is sure to use it, and no table has it.
    is_known: bool = False

    def certainty(self, asset: int) -> Certainty:
        return "uses" if asset in self.using else "may use"


@dataclass
class _Spread:
    """What the data sources reached so far hand on to their readers."""

    sure: Fields = field(default_factory=dict)
    unsure: Fields = field(default_factory=dict)
    # Sources whose fields have grown since their readers were last looked at.
    waiting: set[int] = field(default_factory=set)

    def through(self, offer: Offer, names: set[str], *, is_sure: bool) -> None:
        """`names` are the affected columns, or the affected fields of the source above."""
        asset, is_sure = offer.asset, is_sure and not offer.is_virtual
        if ANY in names:
            self.add(self.sure if is_sure else self.unsure, asset, [ANY])
        elif names:
            detail = offer.detail
            for name in names:
                self.add(self.sure if is_sure else self.unsure, asset, detail.feeds.get(name, ()))
            for name in (*names, ANY):
                self.add(self.unsure, asset, detail.may_feed.get(name, ()))

    def add(self, fields: Fields, asset: int, names: Iterable[str]) -> None:
        known = fields.setdefault(asset, set())
        if not known.issuperset(names):
            known.update(names)
            self.waiting.add(asset)


async def find_reach(db: Connection, sites: list[int], readings: list[Reading]) -> Reach:
    reach, spread = Reach(), _Spread()
    for column, names, alike in _by_column(readings):
        for table in await dependencies.table_readers(db, sites, names, column):
            if fits := {each.fits(table.table) for each in alike} - {None}:
                is_sure = "uses" in fits
                _note_table(reach, table, column, is_sure)
                for offer in await dependencies.offers(db, table.offers) if table.offers else ():
                    spread.through(offer, {column or ANY}, is_sure=is_sure)
    while spread.waiting:
        sources, spread.waiting = spread.waiting, set()
        for written in await flows.written_by(db, sources):
            await _note_written(db, reach, spread, written)
        readers = await dependencies.source_readers(db, sources)
        passing = await asyncio.to_thread(_note_readers, reach, spread, readers)
        for offer in await dependencies.offers(db, passing):
            for fields, is_sure in ((spread.sure, True), (spread.unsure, False)):
                spread.through(offer, set(fields.get(passing[offer.row], ())), is_sure=is_sure)
    idle = [] if reach.using else await _idle_columns(db, sites, readings)
    reach.is_known = bool(reach.using or idle)
    reach.tables = reach.tables or idle
    return reach


async def _note_written(
    db: Connection, reach: Reach, spread: _Spread, written: flows.WrittenSource
) -> None:
    """A flow's output is the table of the published source that it writes."""
    feeds, offers = written.output.detail.feeds, await dependencies.offers(db, written.rows)
    for fields, is_sure in ((spread.sure, True), (spread.unsure, False)):
        names = fields.get(written.output.asset, set())
        columns = {ANY} if ANY in names else {c for name in names for c in feeds.get(name, ())}
        if not columns:
            continue
        (reach.using if is_sure else reach.doubtful).add(written.source)
        if not written.rows:
            # The source has not been inspected, so any of its fields may be affected.
            spread.add(spread.unsure, written.source, [ANY])
        for offer in offers:
            spread.through(offer, columns, is_sure=is_sure)
            # A column that the flow is not seen to write may be any of its columns.
            spread.through(
                offer, offer.detail.feeds.keys() - written.columns - {ANY}, is_sure=False
            )


def _by_column(readings: list[Reading]) -> Iterator[tuple[str | None, set[str], list[Reading]]]:
    for column in dict.fromkeys(each.column for each in readings):
        alike = [each for each in readings if each.column == column]
        yield column, {name for each in alike for name in each.spellings}, alike


async def _idle_columns(
    db: Connection, sites: list[int], readings: list[Reading]
) -> list[MatchedTable]:
    return [
        MatchedTable(table=label, server=table.server, column=column)
        for column, names, alike in _by_column(readings)
        if column
        for table, label, columns in await dependencies.known_columns(db, sites, names)
        if column in columns and any(each.fits(table) for each in alike)
    ]


def _note_table(reach: Reach, table: TableReaders, column: str | None, is_sure: bool) -> None:
    (reach.using if is_sure else reach.doubtful).update(table.using)
    reach.doubtful.update(table.doubtful)
    reach.tables.append(MatchedTable(table=table.label, server=table.table.server, column=column))


def _note_readers(reach: Reach, spread: _Spread, readers: list[SourceUser]) -> dict[int, int]:
    """Returns the rows of the data sources among those reached, each with the source it reads."""
    sure, unsure = _as_needles(spread.sure), _as_needles(spread.unsure)
    passing = {}
    for reader in readers:
        affected = sure.get(reader.source, ())
        if _holds(reader.used, affected):
            reach.using.add(reader.asset)
        elif (
            reader.opaque
            or _holds(reader.doubtful, affected)
            or _holds(reader.used + reader.doubtful, unsure.get(reader.source, ()))
        ):
            reach.doubtful.add(reader.asset)
        else:
            continue
        if reader.offer is not None:
            passing[reader.offer] = reader.source
    return passing


def _as_needles(fields: Fields) -> dict[int, list[str]]:
    """The empty needle is found in every reader, even one that uses no field."""
    return {
        asset: [""] if ANY in names else [framed(name) for name in names]
        for asset, names in fields.items()
    }


def _holds(names: str, needles: Iterable[str]) -> bool:
    return any(map(names.__contains__, needles))


async def suggest(db: Connection, sites: list[int], readings: list[Reading]) -> list[str]:
    """Known names that are close to one that is not."""
    known = await dependencies.table_names(db)
    found: list[str] = []
    # The likeliest readings first: TABLE.COLUMN and TABLE, each of one part.
    simple = [each for each in readings if "." not in each.table + (each.column or "")]
    for reading in sorted(simple, key=lambda each: each.column is None) or readings[-1:]:
        close = sorted(reading.spellings.intersection(known))
        close = close or await asyncio.to_thread(_close, reading.table, known)
        tables = await dependencies.known_columns(db, sites, names=close)
        found += _named(tables, reading.column)
        if reading.column is None:
            # The name may be a column's, typed without its table.
            holders = await assets_holding(db, sites, words(reading.table))
            tables = await dependencies.known_columns(
                db, sites, assets=sorted(holders)[:_SAMPLED_ASSETS]
            )
            holding = [label for _, label, columns in tables if reading.table in columns]
            at = len(found) if reading.qualifier else 0
            found[at:at] = [f"{label}.{quoted(reading.table)}" for label in sorted(holding)]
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
