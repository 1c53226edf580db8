"""The tables of refreshes and of their causes, with what they could not see."""

from msgspec.structs import replace

from console.client.refreshes import ListRefreshes, RefreshCause, RefreshedAsset
from console.client.table_page import TablePage
from console.errors import InputError
from console.pull.swept import Swept
from console.store import refreshes, runs, scope, usage
from console.store.database import Connection
from console.text import counted, plain_line

_MOST_CHOICES = 10


async def refresh_page(
    db: Connection, seen: Swept, call: ListRefreshes
) -> TablePage[RefreshedAsset]:
    if call.cause is not None:
        call = replace(call, cause=await meant_cause(db, seen.site_keys, call.cause))
    rows, total = await refreshes.page(db, seen.site_keys, call)
    fed = await usage.workbooks_fed(db, [row.key for row in rows])
    gaps = await scope.coverage(db, seen.site_keys, [], lineage=False)
    remarks = seen.remarks
    if unread := gaps.failed + gaps.queued:
        remarks = [*remarks, f"They may also feed {counted(unread, 'asset')} not yet inspected."]
    return TablePage(
        rows=[replace(row, downstream=fed[row.key]) for row in rows],
        total=total,
        notes=await _notes(db, seen),
        remarks=remarks,
        subject=call.cause or call.environment or "",
    )


async def cause_page(db: Connection, seen: Swept) -> TablePage[RefreshCause]:
    rows = await refreshes.causes(db, seen.site_keys)
    return TablePage(rows=rows, total=len(rows), notes=await _notes(db, seen), remarks=seen.remarks)


async def _notes(db: Connection, seen: Swept) -> list[str]:
    notes = list(seen.notes)
    for site in seen.sites:
        count, latest = await runs.unplaced_failures(db, site.key)
        if count:
            notes.append(
                f"{site.label}: {counted(count, 'failed run')} could not be tied to an asset, "
                f"the last at {latest}."
            )
    return notes


async def meant_cause(db: Connection, sites: list[int], typed: str) -> str:
    """The cause that is `typed`, or else the only one that holds it."""
    known = [each.cause for each in await refreshes.causes(db, sites)]
    if typed in known:
        return typed
    words = " ".join(typed.casefold().split())
    fitting = [cause for cause in known if words and words in cause.casefold()]
    if not fitting:
        raise InputError(f"No refresh is failing with {typed!r}. See `tabops refresh-causes`.")
    if len(fitting) > 1:
        choices = "".join(f"\n  {plain_line(cause)}" for cause in fitting[:_MOST_CHOICES])
        raise InputError(f"{len(fitting):,} causes hold {typed!r}. Give more of one:{choices}")
    return fitting[0]
