"""Reads a site's secured content from the store, and leaves all other assets unread."""

import asyncio
from collections import defaultdict
from collections.abc import Collection

from console.access.findings.secured import SecuredContent
from console.access.stored import SiteAccess
from console.documents.filtering import Filtering, filtering_of
from console.store import row_filters
from console.store.database import Connection, Store
from console.store.row_filters import Embedding

_BATCH = 200


async def read_inspections(store: Store, site_key: int) -> bool:
    """Note the row filters of what has been inspected since. False if nothing has."""
    async with store.read() as db:
        unread = await row_filters.unread(db, site_key, _BATCH)
    if unread:
        found = await asyncio.to_thread(lambda: {e.asset: filtering_of(e.document) for e in unread})
        async with store.write() as db:
            await row_filters.save(db, [each.number for each in unread], found)
    return bool(unread)


async def secured_content(
    site: SiteAccess, also: Collection[int], embeds: dict[int, Embedding]
) -> SecuredContent:
    """`also` are assets whose rules are wanted even if they are no longer secured."""
    content = SecuredContent(embeds=embeds)
    async with site.reader.store.read() as db:
        for asset, filtering in await row_filters.of_site(db, site.site.key):
            content.assets[asset.key], content.filtering[asset.key] = asset, filtering
        urls = {url for f in content.filtering.values() for url in (*f.filtered, *f.copied)}
        sources = await row_filters.sources_at(db, site.site.key, urls)
        content.sources = {each.url: each for each in sources}
        content.assets |= {each.key: each for each in sources + await row_filters.by_key(db, also)}
        await _follow_readers(db, site.site.key, content)
    items = await site.items([each.id for each in content.assets.values()])
    content.items = {key: items[a.id] for key, a in content.assets.items() if a.id in items}
    return content


async def _follow_readers(db: Connection, site_key: int, content: SecuredContent) -> None:
    assets = content.assets
    content.secured = {key for key, each in content.filtering.items() if each.has_filter}
    filtered = waiting = {key for key in content.secured if assets[key].kind == "datasource"}
    # By URL name: the assets that read the source itself, and not a copy.
    live: defaultdict[str, list[int]] = defaultdict(list)
    while waiting:
        found = await row_filters.readers(db, site_key, {assets[key].url for key in waiting})
        for reader, url in found:
            assets[reader.key] = reader
            if url not in content.filtering.get(reader.key, Filtering()).copied:
                live[url].append(reader.key)
        waiting = {each.key for each, _ in found if each.kind == "datasource"} - content.secured
        content.secured.update(each.key for each, _ in found)
    for source in filtered:
        reached, sources = {source}, [source]
        while sources:
            new = set(live[assets[sources.pop()].url]) - reached
            reached |= new
            sources += [key for key in new if assets[key].kind == "datasource"]
        content.workbooks[source] = {key for key in reached if assets[key].kind == "workbook"}
