"""Says what nobody opens. That is the costly thing to get wrong, so any gap makes it unknown."""

import time
from typing import NamedTuple

from console.client.table_page import TablePage
from console.client.usage import ListStale, StaleAsset
from console.pull.swept import Swept, SweptSite
from console.store import stale, usage
from console.store.database import Connection
from console.store.set_aside import readers_in
from console.store.stale import Horizon, UsageRow
from console.store.sweeps import SweepPass
from console.text import counted
from console.units import unix_timestamp

_DAY = 86400
# Counts that are older than this say too little about today.
_OLDEST_SWEEP_DAYS = 7
_SOURCES = {"rest": "REST's view counts", "repository": "the Repository"}


class _SiteEvidence(NamedTuple):
    # The sweep, if its counts can be trusted.
    last: SweepPass | None
    # Without one, why not. With one, why a reader of a data source could be missing.
    gap: str | None
    # What the verdict on a data source leaves out.
    caveat: str = ""


async def stale_page(
    db: Connection, counts: Swept, tasks: Swept, call: ListStale
) -> TablePage[StaleAsset]:
    owed = await usage.owed_sites(db)
    evidence = {s.key: await _evidence(db, s, call.days, s.key in owed) for s in counts.sites}
    horizons = [
        Horizon(key, unix_timestamp(max(last.ended_at - call.days * _DAY, 0)), gap is None)
        for key, (last, gap, _) in evidence.items()
        if last and last.ended_at
    ]
    unknown = await stale.count_unknown(db, counts.site_keys, horizons)
    if call.unknown:
        rows, total = await stale.undecided(db, counts.site_keys, horizons, call, unknown)
    else:
        rows, total = await stale.unopened(db, horizons, call)
    knows_tasks = {site.key for site in tasks.sites if site.last and site.last.state == "done"}
    notes = [*counts.notes, *(tasks.notes if call.refreshed else [])]
    if unknown and not call.unknown:
        notes.append(
            f"Of {counted(unknown, 'asset')} it cannot be told; `stale --unknown` says why."
        )
    return TablePage(
        rows=[_asset(r, evidence[r.site_key], call, r.site_key in knows_tasks) for r in rows],
        total=total,
        notes=notes,
        remarks=counts.remarks,
        subject=call.environment or "",
    )


async def _evidence(db: Connection, site: SweptSite, days: int, is_owed: bool) -> _SiteEvidence:
    last = site.last
    if last is None or last.state != "done":
        return _SiteEvidence(None, "its site's view counts have not been read in full")
    if not last.began_since(time.time() - min(days, _OLDEST_SWEEP_DAYS) * _DAY):
        return _SiteEvidence(None, "the last sweep is too old; run `tabops pull --sweep`")
    readers = await readers_in(db, site.key, site.environment)
    behind = "its site has not been pulled in full" if is_owed else None
    advice = "; mend what failed, or see `tabops set-aside -h`" if readers.has_failures else ""
    return _SiteEvidence(last, readers.gap + advice if readers.gap else behind, readers.caveat)


def _asset(row: UsageRow, site: _SiteEvidence, call: ListStale, knows_tasks: bool) -> StaleAsset:
    last = site.last
    since = row.quiet_since if last else None
    why = _doubt(row, site) if call.unknown or not last else _proof(row, last)
    if not call.unknown and row.place["kind"] != "workbook":
        why += site.caveat
    return StaleAsset(
        **row.place,
        verdict="unknown" if call.unknown else "unopened",
        refreshed=True if row.is_refreshed else False if knows_tasks else None,
        views=row.views,
        last_viewed=row.last_viewed,
        source=last.source if last else None,
        since=since,
        until=unix_timestamp(last.started_at) if last and since else None,
        why=why,
    )


def _proof(row: UsageRow, last: SweepPass) -> str:
    span = f"from {(row.quiet_since or '')[:10]} to {unix_timestamp(last.started_at)[:10]}"
    said = f"no visit {span}, by {_SOURCES[last.source]}"
    if row.place["kind"] == "workbook":
        return said
    readers = counted(row.workbooks or 0, "workbook")
    if row.place["kind"] == "flow":
        return f"{said} of the {readers} that it feeds; use of any file that it writes is not seen"
    if last.source == "rest" or row.place["kind"] != "datasource":
        return f"{said} of its {readers}; direct use, as from Desktop, is not seen"
    return f"{said}, to it or its {readers}"


def _doubt(row: UsageRow, site: _SiteEvidence) -> str:
    kind = row.place["kind"]
    if not site.last or (site.gap and kind != "workbook"):
        return site.gap or ""
    if row.quiet_since:
        source = _SOURCES[site.last.source]
        return f"visits are ruled out only from {row.quiet_since[:10]}, by {source}"
    if kind == "workbook":
        return "the last sweep had no count of it"
    if row.workbooks == 0:
        return "no workbook reads it, and its own visits are not counted"
    if kind == "flow":
        return "not all that it writes is followed, or the last sweep had no count of a reader"
    return "the last sweep had no count of something that reads it, such as a flow"
