"""Tells a refresh from an edit where the listing cannot, as by REST both move `updatedAt`.

A download restarts the countdown after which Tableau suspends an unused workbook's refreshes.
"""

import asyncio
from collections.abc import Mapping

from console.documents.index import fold
from console.store import runs
from console.store.database import Store
from console.store.listings import Difference, Known
from console.tableau import replies
from console.tableau.errors import TableauError
from console.tableau.link import Channel
from console.tableau.listing import latest_revision

_AT_ONCE = 8


async def sparing_refreshed(
    store: Store, channel: Channel, found: list[Difference], known: Mapping[str, Known]
) -> list[Difference]:
    """`found`, with no deep pull asked for the workbooks that were only refreshed."""
    turns = asyncio.Semaphore(_AT_ONCE)

    async def spared(each: Difference) -> Difference:
        if each.news == "updated" and each.listed.content_version is None:
            async with turns:
                if await _was_only_refreshed(store, channel, known[each.listed.id]):
                    return each._replace(news="refreshed", needs_deep_pull=False)
        return each

    has_updates = any(each.news == "updated" for each in found)
    return await asyncio.gather(*map(spared, found)) if has_updates else found


async def _was_only_refreshed(store: Store, channel: Channel, known: Known) -> bool:
    """True for a refreshed workbook that has had no publish since, and has the same hosts."""
    before = known.listed
    if before.kind != "workbook" or known.is_deleted or known.has_failed or not before.updated_at:
        return False
    async with store.read() as db:
        hosts = await runs.hosts_if_refreshed(db, known.key)
    if hosts is None:
        return False
    try:
        newest = await latest_revision(channel, before.kind, before.id)
        if not (newest and newest.published_at and newest.published_at <= before.updated_at):
            return False
        # A connection can be changed without a publish.
        body = await channel.call(lambda call: call.get("workbooks", before.id, "connections"))
        listed = replies.each(body, "connection", replies.connection)
    except TableauError:
        return False
    return hosts == {
        fold(each.server) for each in listed if each.server and each.type != "sqlproxy"
    }
