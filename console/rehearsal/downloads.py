"""Tries what pulls and verification rely on: downloads, and the data source's record."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from functools import partial

from console.errors import TabopsError
from console.push.table.readback import UnreadableError
from console.rehearsal.observations import Observation, Observations
from console.rehearsal.table import TrialTable
from console.rehearsal.updates import FIRST_ROWS
from console.tableau import trials
from console.tableau.records import ServerAsset

# `updatedAt` has whole seconds, so a change in the second of the last one may not show.
_NEXT_SECOND = 1.1


def either(is_as_hoped: bool, ok: str, differs: str) -> Observation:
    return Observation("ok", ok) if is_as_hoped else Observation("differs", differs)


async def try_downloads(table: TrialTable, observations: Observations) -> None:
    """Expects the table as it was published."""
    observe = observations.observe
    await observe("download with data", _with_data(table), "No push can be verified by download")
    await observe("download without data", _without_data(table), "Deep pulls will not work")
    await observe("download length", _length(table), "Deep pulls will not work")
    await observe("Range", _ranges(table), "Parts of a file cannot be asked for")


async def _with_data(table: TrialTable) -> Observation:
    consequence = "No push can be verified by download"
    try:
        rows = await table.rows()
    except UnreadableError as error:
        return Observation("failed", f"{consequence}, as {error}.")
    if rows != Counter(FIRST_ROWS):
        return Observation("failed", f"{consequence}, as it holds other rows than were published.")
    return Observation("ok", "A push to a small data source is verified row by row.")


async def _packaging(table: TrialTable) -> trials.Packaging:
    work = partial(trials.packaging, datasource_id=table.asset.id)
    return await table.throwaways.channel.call(work)


async def _without_data(table: TrialTable) -> Observation:
    await table.gateway.document(table.site, "datasource", table.asset.id)
    is_data = (await _packaging(table)).is_data
    if not any(is_data):
        return Observation("ok", "The data is left out, so a deep pull of a huge source is quick.")
    if not is_data[0]:
        return Observation("differs", "The data comes too, but last. A deep pull stops before it.")
    meaning = "The data comes too, and first. A deep pull needs Range, or else download_cap_mb."
    return Observation("differs", meaning)


async def _length(table: TrialTable) -> Observation:
    return either(
        (await _packaging(table)).has_length,
        "It is declared, so a download that is too large is dropped at once.",
        "It is not declared, so a download is found too large only on reaching its limit.",
    )


async def _ranges(table: TrialTable) -> Observation:
    work = partial(trials.serves_ranges, datasource_id=table.asset.id)
    return either(
        await table.throwaways.channel.call(work),
        "Parts of a file are served, so a deep pull can skip data.",
        "Only whole files are served. Where data comes first, a deep pull reads through it.",
    )


async def try_record(table: TrialTable, observations: Observations) -> None:
    observe, unknown = observations.observe, "It could not be tried"
    await observe("size", _size(table), "A data source cannot be looked up")
    await observe("updatedAt after an update", _after_update(table), unknown)
    await observe("updatedAt after a rename", _after_rename(table), unknown)
    await observe("revisions after an update", _revisions(table), unknown)
    await observe("republish", _republish(table), "`tabops publish` cannot replace a data source")


async def _record(table: TrialTable) -> ServerAsset:
    if not (asset := await table.gateway.asset(table.site, "datasource", table.asset.id)):
        raise TabopsError("The throwaway data source has been deleted. Rehearse again.")
    return asset


async def _size(table: TrialTable) -> Observation:
    return either(
        (await _record(table)).size_mb is not None,
        "A data source's record gives it, which spares a large one its download.",
        "A data source's record lacks it, so a push goes by the size in the list.",
    )


async def _moves_updated_at(table: TrialTable, change: Callable[[], Awaitable[None]]) -> bool:
    before = (await _record(table)).updated_at
    for pause in (0, _NEXT_SECOND):
        await asyncio.sleep(pause)
        await change()
        if (await _record(table)).updated_at != before:
            return True
    return False


async def _update(table: TrialTable) -> None:
    if not await table.add_row():
        raise TabopsError("The update did not change the table.")


async def _after_update(table: TrialTable) -> Observation:
    return either(
        await _moves_updated_at(table, partial(_update, table)),
        "It moves, so a pull notices an update made outside tabops.",
        "It stays, so a pull does not notice an update made outside tabops.",
    )


async def _after_rename(table: TrialTable) -> Observation:
    return either(
        await _moves_updated_at(table, partial(table.throwaways.rename, table.asset.id)),
        "It moves, so a renamed asset is downloaded again.",
        "It stays. A pull notices a rename all the same, as it compares whole records.",
    )


async def _republish(table: TrialTable) -> Observation:
    first_id = table.asset.id
    if not await _moves_updated_at(table, partial(table.republish, FIRST_ROWS)):
        return Observation("differs", "updatedAt stays, so a pull by REST can miss an edit.")
    return either(
        table.asset.id == first_id,
        "It keeps the id and moves updatedAt, so targets stay and pulls notice.",
        "It gives a new id, so a target that names the id must be updated after a publish.",
    )


async def _revisions(table: TrialTable) -> Observation:
    latest = await table.gateway.latest_revision(table.site, "datasource", table.asset.id)
    if not latest:
        return Observation("unavailable", "No revisions are shown, so changes name no author.")
    return either(
        latest.number == 1,
        "An update adds none, so pushes leave the revision history alone.",
        "Each update adds one, so frequent pushes crowd out older revisions.",
    )
