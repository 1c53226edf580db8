"""Calls about the revisions that Tableau keeps, and their files."""

import asyncio

from console.client import history as calls
from console.client.history import HeldDownload, KeptRevision, RevisionDiff
from console.client.protocol import Caller
from console.client.table_page import TablePage
from console.client.writes import BatchRecord
from console.engine.core import Engine
from console.engine.handlers import handler
from console.engine.revisions import AssetRevisions
from console.store import writes
from console.tableau.errors import PassingError, SetupError, TableauError
from console.units import format_bytes, timestamp

_BLOCK_BYTES = 1 << 20
_MOST_NAMED = 5


@handler
async def list_kept_revisions(
    engine: Engine, caller: Caller, call: calls.ListKeptRevisions
) -> TablePage[KeptRevision]:
    revisions = await AssetRevisions.of(engine, call.asset, call.environment)
    try:
        listed = await revisions.listed()
        rows, notes = listed.items, [f"Some may be missing. {listed.doubt}"] if listed.doubt else []
    except (PassingError, SetupError):
        raise
    except TableauError as error:
        rows, notes = [], [f"Its revisions are unknown. {error}"]
    return TablePage(rows=rows, total=len(rows), notes=notes, subject=revisions.asset.name)


@handler
async def diff_revisions(engine: Engine, caller: Caller, call: calls.DiffRevisions) -> RevisionDiff:
    revisions = await AssetRevisions.of(engine, call.asset, call.environment)
    return await revisions.diff(call.old, call.new)


@handler
async def fetch_download(engine: Engine, caller: Caller, call: calls.FetchDownload) -> HeldDownload:
    revisions = await AssetRevisions.of(engine, call.asset, call.environment)
    asset, started_at = revisions.asset, timestamp()
    current = await (revisions.require(call.revision) if call.revision else revisions.current())
    number = call.revision or current
    earlier = None if number == current else number
    with engine.uploads.keeping(caller) as path:
        suffix, removed = await revisions.save(path, earlier, extract=call.extract)
        await revisions.require_still(None if earlier else current)
        size, data = path.stat().st_size, "with" if call.extract else "without"
        which = f"revision {number}" if number else "the current revision"
        record = BatchRecord(
            started_at=started_at,
            finished_at=timestamp(),
            by=caller.name,
            kind="download",
            target=None,
            environment=asset.environment,
            state="unchanged",
            exit_code=0,
            title=f"{asset.name}, {which}, {data} data",
            message=f"Downloaded {asset.kind} {asset.id}: {which}, {format_bytes(size)}.",
        )
        async with engine.store.write(durable=True) as db:
            record = await writes.save(db, record)
    message = f"{caller.name} downloaded {which}, {data} data"
    engine.activity.log("info", message, asset.environment, asset.name)
    engine.activity.changed("pushes", asset.environment)
    notes = [] if call.extract else ["Extracts and other data are left out."]
    if removed:
        notes.append(f"tabops took out: {', '.join(removed[:_MOST_NAMED])}.")
    if call.extract and earlier:
        notes.append("Tableau keeps no extract with an earlier revision; refresh after publishing.")
    if call.extract and earlier and asset.kind == "datasource":
        notes.append("Any rows in it are old: publishing them could bring back revoked access.")
    return HeldDownload(
        handle=path.name,
        id=asset.id,
        name=asset.name,
        revision=number,
        suffix=suffix,
        size=size,
        number=record.id,
        notes=notes,
    )


@handler
async def read_download(engine: Engine, caller: Caller, call: calls.ReadDownload) -> bytes:
    with engine.uploads.held(caller, call.handle).open("rb") as file:
        file.seek(call.offset)
        return await asyncio.to_thread(file.read, _BLOCK_BYTES)


@handler
async def drop_download(engine: Engine, caller: Caller, call: calls.DropDownload) -> None:
    with engine.uploads.claim(caller, call.handle):
        return
