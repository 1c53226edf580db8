"""Whether somebody who can open a workbook sees the data of its published sources."""

import asyncio
from collections.abc import Callable
from typing import NamedTuple

from console.access.audience import Audience
from console.access.content import Item
from console.access.evaluator import who_holds
from console.access.stored import SiteAccess
from console.client.insight import Placed
from console.documents.filtering import filtering_of
from console.engine.insight.library import Library
from console.store import placements, row_filters
from console.store.row_filters import Embedding

_WITHOUT_CONNECT: dict[Embedding | None, str] = {
    "all": "but sees its data through the author's password, which the workbook embeds",
    "none": "and the workbook embeds no password, so sees none of its data",
}
_UNKNOWN = "so sees its data only if a password is embedded, which is unknown"


class LiveSources(NamedTuple):
    """The published sources that a workbook asks for data when it is opened."""

    sources: list[Placed]
    embedding: Embedding | None

    @classmethod
    def of(cls, library: Library, key: int, embedding: Embedding | None) -> "LiveSources":
        links = library.links[key]
        copied = filtering_of(library.packed[key]).copied if links else ()
        return cls([source for url, source in links.items() if url not in copied], embedding)

    def remark(self, lacks_connect: Callable[[str], bool]) -> str:
        """For one person. `lacks_connect` takes a source's id."""
        names = ", ".join(each.name for each in self.sources if lacks_connect(each.id))
        outcome = _WITHOUT_CONNECT.get(self.embedding, _UNKNOWN)
        return f" Lacks Connect on {names}, {outcome}." if names else ""


async def embeddings(site: SiteAccess, keys: list[int]) -> dict[int, Embedding]:
    """Connections have no history, so nothing is known of an earlier time."""
    async with site.reader.store.read() as db:
        return await row_filters.embedding(db, site.site.key, keys) if site.at is None else {}


async def connect_remarks(site: SiteAccess, audience: Audience, item: Item) -> Callable[[str], str]:
    """What to add to the reason of a person, by id, who can open a workbook or one of its views."""
    asset_id = item.workbook_id or item.id
    async with site.reader.store.read() as db:
        pulled = (await placements.of_site(db, site.site.key, [asset_id])).get(asset_id)
        if pulled is None or pulled.kind != "workbook":
            return lambda _: ""
        library = await Library.load(db, [pulled.key])
    embedding = (await embeddings(site, [pulled.key])).get(pulled.key)
    live = await asyncio.to_thread(LiveSources.of, library, pulled.key, embedding)
    holders = {
        key: who_holds(audience, source.policy, source.owner_id, "Connect")
        for key, (source, *_) in (await site.items([each.id for each in live.sources])).items()
    }
    return lambda user_id: live.remark(
        lambda key: key in holders and holders[key].verdict(audience.user(user_id)) is False
    )
