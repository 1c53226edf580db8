"""The sweep of view counts. For each asset it keeps since when nobody is known to have opened it.

Tableau can lose counts, at a publish or a restore, so the quiet starts again at any doubt.
"""

import asyncio
import hashlib
import time
from collections import defaultdict
from collections.abc import AsyncGenerator, AsyncIterator

from console.pull.sweeps import Batch, Sweep, SweepRun
from console.store import placements, usage
from console.store.database import Connection
from console.store.usage import Reading
from console.tableau import lookups, views
from console.tableau.errors import TableauError
from console.tableau.views import ViewCount, Visits
from console.units import timestamp, unix_timestamp

Changes = dict[str, Reading]

# Stays in the place of an asset that has left the counts, as it may return without its past.
_MISSING = Reading(None, None, None, None)
# How far back the Repository has a data source's own visits.
_EVENT_HISTORY_DAYS = 180
_SHORTEST_CLOUD_PERIOD_DAYS = 14
_ROWS_AT_ONCE = 2000
_REQUESTS_AT_ONCE = 200


def _days_ago(days: int) -> str:
    return unix_timestamp(time.time() - days * 86400)


def from_repository(visits: Visits, before: Reading | None, now: str) -> Reading:
    last = max(visits.last_viewed or "", (before and before.last_viewed) or "") or None
    known = (before and before.quiet_since) or now
    quiet = [last or "", visits.published_at or known]
    if visits.views is None:
        quiet.append(known if before else _days_ago(_EVENT_HISTORY_DAYS))
    elif before and visits.views < (before.views or 0):
        quiet.append(now)
    # A reading with a digest came by REST, and the Repository knows better.
    elif before and not before.digest:
        quiet.append(known)
    return Reading(visits.views, last, last, max(quiet))


def from_rest(counts: list[ViewCount], before: Reading | None, now: str) -> Reading:
    """REST has only totals for all time, so a visit is dated by the sweep that notices it."""
    total = sum(each.views or 0 for each in counts)
    pairs = sorted((each.view_id, each.views) for each in counts)
    digest = hashlib.sha256(repr(pairs).encode()).hexdigest()[:16]
    if before is None and not total:
        # Nobody has ever opened it, unless a publish lost the counts.
        return Reading(0, None, None, max(each.updated_at or now for each in counts), digest)
    if before is None or before == _MISSING:
        return Reading(total, None, None, now, digest)
    if total > (before.views or 0):
        return Reading(total, now, now, now, digest)
    if total == before.views and before.digest in (digest, None):
        return before._replace(digest=digest)
    return before._replace(views=total, quiet_since=now, digest=digest)


def with_recent(reading: Reading, recent: dict[int, int], published_at: str) -> Reading:
    """`recent` are Tableau Cloud's counts, by the days that they span."""
    opened = min((days for days, count in recent.items() if count), default=None)
    quiet = [days for days in recent if opened is None or days < opened]
    return reading._replace(
        opened_since=None if opened is None else _days_ago(opened),
        quiet_since=max(_days_ago(max(quiet, default=0)), published_at),
    )


async def _fetch(run: SweepRun) -> AsyncGenerator[Batch[Changes], None]:
    async with run.store.read() as db:
        listing_version = await placements.version(db)
    if await run.is_unchanged(listing_version):
        yield Batch({})
        return
    async with run.store.read() as db:
        stored = await usage.readings(db, run.site.key)
        returned = await usage.returned_workbooks(db, run.site.key)
    stored = dict.fromkeys(returned, _MISSING) | stored
    doubt = None
    if (visits := await run.from_repository(views.repository_visits)) is not None:
        now = timestamp()
        found = await asyncio.to_thread(
            lambda: {v.asset_id: from_repository(v, stored.get(v.asset_id), now) for v in visits}
        )
    else:
        listing = await views.view_counts(run.channel)
        if not listing.complete:
            listing = await views.view_counts(run.channel)
        if not listing.complete:
            # A workbook's sum could lack a view, so nothing is stored.
            yield Batch({}, listing.doubt)
            return
        books, now = _by_workbook(listing.items), timestamp()
        found = await asyncio.to_thread(
            lambda: {key: from_rest(counts, stored.get(key), now) for key, counts in books.items()}
        )
        # REST has no data source's own visits, so those that the Repository gave are kept.
        found = {key: reading for key, reading in stored.items() if reading.views is None} | found
        async for batch in _first_readings(run, books, found.keys() - stored.keys(), found):
            stored |= {key: found[key] for key in batch.items}
            yield batch
        if not (await run.channel.call(lookups.me)).is_administrator:
            doubt = "The account is no administrator, so it may not see every view."
    found = dict.fromkeys(stored, _MISSING) | found
    changes = [(key, reading) for key, reading in found.items() if reading != stored.get(key)]
    for start in range(0, len(changes), _ROWS_AT_ONCE):
        yield Batch(dict(changes[start : start + _ROWS_AT_ONCE]), is_last=False)
    yield Batch({}, doubt)


def _by_workbook(counts: list[ViewCount]) -> dict[str, list[ViewCount]]:
    """A workbook is left out if any of its views came without a count."""
    books = defaultdict(list)
    for each in counts:
        books[each.workbook_id].append(each)
    return {key: some for key, some in books.items() if all(v.views is not None for v in some)}


async def _first_readings(
    run: SweepRun, books: dict[str, list[ViewCount]], new: set[str], found: dict[str, Reading]
) -> AsyncIterator[Batch[Changes]]:
    """On Tableau Cloud, ask once about the time before tabops began to count. Amends `found`."""
    now, recently = timestamp(), _days_ago(_SHORTEST_CLOUD_PERIOD_DAYS)
    published = {key: max(view.updated_at or now for view in books[key]) for key in new}
    wanted = sorted(key for key in new if published[key] < recently and found[key].views)
    if not wanted or not await run.gateway.is_cloud(run.site.content_url):
        return
    for start in range(0, len(wanted), _REQUESTS_AT_ONCE):
        some = wanted[start : start + _REQUESTS_AT_ONCE]
        replies = await run.each(some, lambda key: views.recent_views(run.channel, key))
        for key, recent in zip(some, replies, strict=True):
            if not isinstance(recent, TableauError):
                found[key] = with_recent(found[key], recent, published[key])
        if all(isinstance(recent, TableauError) for recent in replies):
            return
        yield Batch({key: found[key] for key in some}, is_last=False)


async def _save(db: Connection, site_key: int, batch: Batch[Changes]) -> bool:
    await usage.save_readings(db, site_key, batch.items)
    return batch.is_last and await usage.add_up(db, site_key)


USAGE_SWEEP = Sweep("usage", "sweep_period", "assets", _fetch, _save)
