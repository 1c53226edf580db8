"""What the record says that a person could see at any time."""

import asyncio
import time
from contextlib import aclosing
from dataclasses import dataclass, field
from itertools import pairwise

from msgspec.structs import replace
from tableauhyperapi import Connection, HyperException, TableName, escape_name

from console.access.rows import People, Person, Place, RowFilter, reach, row_filter, rows_of
from console.client.audit import Access, GetAccess, PushRecord
from console.client.pushes import Row
from console.documents.examination import unpack_document
from console.documents.model import Document
from console.documents.names import bracketed
from console.push.audit.wording import beyond_the_rows
from console.push.context import PushContext
from console.push.table import rows, versions
from console.push.table.workspace import Workspace
from console.store import inspections, pushed_tables, pushes
from console.store.pushed_tables import PushedTable, StoredVersion

Span = tuple[str, str]


@dataclass
class KeptTable:
    """Every row that a table held at any time in a span."""

    table: PushedTable
    # One table of text for each set of columns that it had, the latest last.
    held: dict[tuple[str, ...], TableName] = field(default_factory=dict)
    as_of: str | None = None
    caveats: list[str] = field(default_factory=list)

    @property
    def place(self) -> Place:
        return self.table.schema, self.table.name


async def access(context: PushContext, call: GetAccess) -> list[Access]:
    span = versions.parse_span(call.at)
    async with context.store.read() as db:
        tables = await pushed_tables.every(db)
        wanted = await pushes.tables_of(db, call.target) if call.target else [t.id for t in tables]
    # A target or an environment that has been removed still has its history.
    if call.target and not wanted:
        context.config.settings.target(call.target)
    if call.environment and all(table.environment != call.environment for table in tables):
        context.config.settings.environment(call.environment)
    sources: dict[tuple[str, str], list[PushedTable]] = {}
    for table in tables:
        if call.environment in (None, table.environment):
            sources.setdefault((table.environment, table.datasource_id), []).append(table)
    answers = []
    for siblings in sources.values():
        if any(table.id in wanted for table in siblings):
            async with aclosing(context.workspace()) as space:
                found = await _answers(context, space, siblings, call, span)
            answers += [answer for table, answer in found if table.id in wanted]
    return answers


async def _answers(
    context: PushContext, space: Workspace, tables: list[PushedTable], call: GetAccess, span: Span
) -> list[tuple[PushedTable, Access]]:
    models = await filters_of(context, tables, span)
    deciding = {place for model in models for place in model.entitlements}
    kept = [
        await kept_table(context, space, table, span)
        for table in tables
        if table.user_column or (table.schema, table.name) in deciding
    ]
    persons = (await last_known_people(context, tables[0], models)).find(call.user)
    if call.at and any(model.needs for model in models):
        for each in kept:
            each.caveats.append("The filter was tried with their groups and names of today.")
    return [
        (each.table, answer)
        for each in kept
        for answer in await space.run(_answer, each, kept, models, persons, call.user)
    ]


async def filters_of(
    context: PushContext, tables: list[PushedTable], span: Span
) -> list[RowFilter]:
    """Each filter that pushes met in the span, and the latest pull's if it may have held then."""
    first = tables[0]
    async with context.store.read() as db:
        packed = [
            each for table in tables for each in await pushed_tables.models(db, table.id, *span)
        ]
        pulled = None
        if not packed or span[1] >= versions.parse_span(None)[0]:
            pulled = await inspections.datasource_document(
                db, first.environment, first.datasource_id
            )
    named = [(table.schema, table.name) for table in tables if table.user_column]

    def translate() -> list[RowFilter]:
        documents = filter(
            None, map(unpack_document, dict.fromkeys(filter(None, (*packed, pulled))))
        )
        return [row_filter(_with_formulas(document), named) for document in documents]

    return await asyncio.to_thread(translate)


def _with_formulas(document: Document) -> Document:
    """Inspector version 1 kept no formula for a filter, but one that keeps `true` is its field."""
    for source in document.datasources:
        source.filters = [
            replace(each, formula=bracketed(each.field.name))
            if each.formula is None and each.rule == "true"
            else each
            for each in source.filters
        ]
    return document


async def last_known_people(
    context: PushContext, table: PushedTable, models: list[RowFilter]
) -> People:
    """The list as it was last read, so that the audit works while the server is away."""
    is_needed = any(model.needs for model in models)
    if not is_needed or table.environment not in context.config.settings.environments:
        return People([], is_complete=False)
    groups = any(model.groups for model in models)
    return await context.site_users.people(
        context.people, table.environment, table.site, max_age=time.time(), groups=groups
    )


async def kept_table(
    context: PushContext, space: Workspace, table: PushedTable, span: Span
) -> KeptTable:
    start, end = span
    async with context.store.read() as db:
        history = (await pushed_tables.versions(db, table.id))[::-1]
        records = [
            each for each in (await pushes.changes_to(db, table.id))[::-1] if each.started_at <= end
        ]
    seen = sum(version.at <= end for version in history)
    first = max((n for n in range(seen) if history[n].at <= start), default=0)
    positions: dict[tuple[str, ...], list[int]] = {}
    for n in range(first, seen):
        names = tuple(column.name for column in versions.columns_of(history[n]))
        positions.setdefault(names, []).append(n)
    queries = {
        names: [await versions.rows_held(context.store, space, history, each)]
        for names, each in positions.items()
    }
    doubtful = _since_last_sure(history[: first + 1] if seen else [], records)
    kept = KeptTable(table, as_of=history[seen - 1].at if seen else None)
    for record in doubtful:
        if not record.version and (added := await _added_rows(context, space, record)):
            queries.setdefault(added[0], []).append(added[1])
            kept.as_of = kept.as_of or record.started_at
    for names, parts in queries.items():
        kept.held[names] = TableName("pg_temp", f"held_{table.id}_{len(kept.held)}")
        cells = ", ".join(f"c{n} AS {escape_name(name)}" for n, name in enumerate(names))
        await space.run(
            rows.make,
            kept.held[names],
            f"SELECT DISTINCT {cells} FROM ({' UNION ALL '.join(parts)}) AS held",
        )
    kept.caveats = _gaps(history[first : seen + 1] if seen else [], start, has_rows=bool(queries))
    kept.caveats += filter(None, map(_doubt, doubtful))
    return kept


def _since_last_sure(history: list[StoredVersion], records: list[PushRecord]) -> list[PushRecord]:
    """The pushes after the last of these versions that was read from the server."""
    verified = {record.id for record in records if record.state == "verified"}
    for version in reversed(history):
        if version.push in verified:
            return [record for record in records if record.id > (version.push or 0)]
        if version.origin == "found":
            made = {each.push for each in history if each.id < version.id}
            return [
                r
                for r in records
                if r.id not in made and (r.finished_at or version.at) >= version.at
            ]
    return records


async def _added_rows(
    context: PushContext, space: Workspace, record: PushRecord
) -> tuple[tuple[str, ...], str] | None:
    """The columns and a query of what a push added, or may have, that left no version."""
    async with context.store.read() as db:
        kept = await pushes.changes_of(db, record.id)
    if not kept:
        return None
    path = space.folder / f"push{record.id}.parquet"
    await asyncio.to_thread(path.write_bytes, kept.parquet)
    cells, sent = rows.slots(len(kept.columns)), rows.saved_rows(path)
    return tuple(kept.columns), f"SELECT {cells} FROM ({sent}) AS sent WHERE delta > 0"


def _gaps(history: list[StoredVersion], start: str, *, has_rows: bool) -> list[str]:
    if not history:
        partly = "Only the rows that pushes added are on record, and the table may hold more."
        return [partly if has_rows else "Nothing is on record for that time."]
    notes = [f"The record begins at {history[0].at}."] if history[0].at > start else []
    return notes + [
        f"Someone else changed the table between {earlier.at} and {later.at}."
        for earlier, later in pairwise(history)
        if later.origin == "found"
    ]


def _doubt(record: PushRecord) -> str | None:
    if record.applied == "unknown":
        return f"The outcome of push {record.id} is unknown."
    if record.state != "verified":
        return f"Push {record.id} was not verified, so the server may hold other rows."
    return None


def latest_rows(kept: list[KeptTable]) -> dict[Place, TableName]:
    return {each.place: table for each in kept for table in each.held.values()}


def _answer(
    connection: Connection,
    own: KeptTable,
    kept: list[KeptTable],
    models: list[RowFilter],
    persons: list[Person],
    typed: str,
) -> list[Access]:
    """One answer, unless the table's columns changed within the span."""
    table, answers = own.table, []
    blank = Access(
        environment=table.environment,
        datasource=table.datasource,
        table=table.label,
        columns=[],
        rows=None,
        as_of=None,
        caveat=" ".join(own.caveats) or None,
    )
    for names, held in own.held.items():
        found: set[tuple[str | None, ...]] = set()
        caveats = list(own.caveats)
        if table.user_column and table.user_column in names:
            is_named = rows.is_among(rows.as_text(table.user_column), [typed])
            found.update(
                map(tuple, rows.select(connection, f"SELECT * FROM {held} WHERE {is_named}"))
            )
        tables = latest_rows(kept) | {own.place: held}
        for model in models:
            try:
                if model.has_filter:
                    query = rows_of(connection, model, tables, persons, own.place)
                    found.update(map(tuple, rows.select(connection, query)))
                caveats += beyond_the_rows(reach(connection, model, tables, persons), tables)
            except HyperException:
                caveats.append("The filter reads other columns than these, so rows may be missing.")
        listed: list[Row] = sorted(map(list, found), key=lambda row: [(v is None, v) for v in row])
        caveat = " ".join(dict.fromkeys(caveats)) or None
        answers.append(
            replace(blank, columns=list(names), rows=listed, as_of=own.as_of, caveat=caveat)
        )
    return answers or [blank]
