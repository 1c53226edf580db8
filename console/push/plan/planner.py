"""Reads the server's table and the source side by side, into the draft of a push."""

import asyncio
from collections.abc import Sequence
from contextlib import aclosing, suppress

from msgspec.structs import replace

from console.client.holds import Hold
from console.config.target import Target
from console.errors import InputError, TabopsError
from console.push.context import PushContext
from console.push.plan import rollback
from console.push.plan.baseline import BaselineReader
from console.push.plan.draft import Draft
from console.push.plan.load import Loader, key_columns
from console.push.plan.locate import LocatedSource, find, targets_of
from console.push.plan.table_baseline import TableBaseline
from console.push.request import CheckedRequest
from console.push.sources import HyperColumn, Loaded, SchemaMismatchError, StillWrittenError
from console.push.table.conditions import column_named
from console.push.table.layout import Layout
from console.push.table.workspace import Workspace
from console.store import holds, pushed_tables, pushes
from console.writes.progress import WriteProgress


async def read(
    context: PushContext,
    requests: Sequence[CheckedRequest],
    located: LocatedSource,
    spaces: Sequence[Workspace],
    progress: WriteProgress,
) -> list[Draft]:
    """A draft for each request, in a space of its own. The server is asked once for all."""
    readers = [
        BaselineReader(context, s, r, located) for s, r in zip(spaces, requests, strict=True)
    ]
    loaders = [Loader(s, r, progress) for s, r in zip(spaces, requests, strict=True)]
    await _fetch(context, requests[0], located, readers[0], loaders[0])
    for reader in readers[1:]:
        reader.share(readers[0])
    drafts = [
        await _draft(context, *each)
        for each in zip(requests, spaces, readers, loaders, strict=True)
    ]
    _require_one_batch(drafts)
    for draft in drafts:
        draft.batch = drafts
    if drafts[0].baseline.unread:
        context.small_sources.discard((located.server, located.id))
    elif not requests[0].publication:
        context.small_sources.add((located.server, located.id))
    return drafts


async def _fetch(
    context: PushContext,
    request: CheckedRequest,
    located: LocatedSource,
    reader: BaselineReader,
    loader: Loader,
) -> None:
    """Ask the server, and meanwhile load the source on a guess at the columns."""
    guess = await reader.recall()
    if not located.id:
        return
    was_small = (located.server, located.id) in context.small_sources
    fetching = asyncio.create_task(reader.fetch(was_small=was_small))
    try:
        if guess and request.reads_source and not request.publication:
            with suppress(TabopsError):
                await loader.load(guess)
        await fetching
    finally:
        fetching.cancel()


def _require_one_batch(drafts: list[Draft]) -> None:
    name = drafts[0].request.name
    _require_distinct(name, [draft.layout.label for draft in drafts])
    if len({draft.baseline.route.id for draft in drafts}) > 1:
        raise InputError(
            f"The tables of {name} are in different connections, which no one update can change. "
            "Give each connection a target of its own."
        )


async def _draft(
    context: PushContext,
    request: CheckedRequest,
    space: Workspace,
    reader: BaselineReader,
    loader: Loader,
) -> Draft:
    if request.publication:
        loaded, columns = await loader.load_as_found()
        baseline = await reader.read_for_publication(request.publication.document, columns)
        draft = Draft(request, space, baseline, await holds_on(context, request, baseline))
        draft.key, draft.warnings = key_columns(request, columns), [*request.publication.warnings]
        _note_load(draft, loaded)
        return draft
    baseline = await reader.conclude()
    draft = Draft(request, space, baseline, await holds_on(context, request, baseline))
    if request.mode == "append":
        async with context.store.read() as db:
            draft.appends = await pushes.appends_in(db, baseline.table.id)
    try:
        await _load(context, draft, loader)
    except SchemaMismatchError as error:
        draft.mismatch = str(error)
        if not error.missing:
            draft.mismatch += " To leave those out, add --allow-extra-columns."
            draft.remedy = ["allow_extra_columns"]
        elif request.mode == "delete" and not request.target.key:
            draft.mismatch += " To delete by some of the columns, name them with --key."
            draft.remedy = ["key"]
        elif error.extra:
            draft.remedy = ["map"]
    if request.kind != "revoke" and draft.layout.columns:
        draft.key = key_columns(request, draft.layout.columns)
    return draft


async def check_target(context: PushContext, by: str, name: str, target: Target) -> None:
    """Raise unless the server has each table of a target, with the columns that it names."""
    labels = []
    for table in target.each_table():
        request = CheckedRequest(kind="push", by=by, name=name, target=table)
        layout = await read_layout(context, request)
        labels.append(layout.label)
        named = filter(None, (*table.key, table.date_column, *table.map.values()))
        for column in named if layout.columns else ():
            column_named(layout.columns, column)
        if table.effective_mode in ("update", "upsert") and not table.key:
            raise InputError(f"The mode {table.mode} matches rows by key. Set key.")
    _require_distinct(name, labels)


def _require_distinct(name: str | None, labels: list[str]) -> None:
    if repeated := [label for label in labels if labels.count(label) > 1]:
        raise InputError(f"The target {name} names {repeated[0]} twice. Keep one.")


async def read_layout(context: PushContext, request: CheckedRequest) -> Layout:
    """Check a target against the server without pushing to it."""
    located = await find(context, request.target)
    async with aclosing(context.workspace()) as space:
        reader = BaselineReader(context, space, request, located)
        await reader.recall()
        await reader.fetch(was_small=False)
        return await reader.layout()


async def holds_on(
    context: PushContext, request: CheckedRequest, baseline: TableBaseline
) -> list[Hold]:
    place = replace(request.target, schema=baseline.layout.schema, table=baseline.layout.name)
    names = {request.name or "", *targets_of(context, baseline.located, place)}
    async with context.store.read() as db:
        saved = await pushed_tables.find(db, baseline.table)
        return await holds.covering(db, saved.id if saved else None, names)


async def _load(context: PushContext, draft: Draft, loader: Loader) -> None:
    request, layout = draft.request, draft.layout
    if request.kind == "revoke":
        return
    if request.kind == "rollback":
        await rollback.load_version(context, draft)
    elif layout.columns and request.reads_source:
        _note_load(draft, await loader.load(layout))
        # A delete must be able to name a row that came in before there was a limit.
        if request.mode != "delete":
            await loader.check_names(layout)
    elif request.reads_source:
        loaded, columns = await loader.load_as_found()
        if request.mode == "delete" and request.target.key:
            columns = key_columns(request, columns)
            loaded = await loader.load(replace(layout, columns=columns))
        user = layout.user_column and column_named(columns, layout.user_column).name
        draft.baseline.layout = replace(layout, columns=columns, user_column=user)
        _note_load(draft, loaded)
        draft.warnings.append(
            "The table's columns cannot be read, so the source's own are sent. If the job "
            "fails on a type, set it in the target's columns."
        )
    elif not layout.columns:
        named = [HyperColumn(name, kind) for name, kind in request.target.columns.items()]
        if not named:
            raise InputError("The table's columns cannot be read. Set the target's columns.")
        draft.baseline.layout = replace(layout, columns=named)


def _note_load(draft: Draft, loaded: Loaded) -> None:
    if draft.request.file_hash not in (None, loaded.sha256):
        # The watched file has been written to since the schedule took its hash.
        raise StillWrittenError(draft.request.source_label)
    draft.rows_read, draft.source_hash = loaded.rows, loaded.sha256
    draft.warnings += loaded.notes
