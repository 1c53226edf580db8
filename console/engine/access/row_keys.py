"""Joins what a person can open with the row filters that then apply to them."""

import asyncio
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from console.client.access import Opening
from console.client.insight import Placed
from console.documents.examination import is_governed, unpack_document, unpack_security
from console.engine.access.connect import LiveSources, embeddings
from console.engine.access.person import PersonPage, Visit
from console.engine.insight.library import Library
from console.push.audit.keys import ReachedKeys, keys_of
from console.push.context import PushContext
from console.store import placements
from console.store.placements import Placement
from console.store.row_filters import Embedding
from console.text import counted

_NOT_INSPECTED = "Unknown: it has not been inspected, so a row filter may apply."
_OWN_FILTER = "The workbook has a user filter of its own, whose keys are unknown."


class _Filters(NamedTuple):
    library: Library
    # By asset key: whether it has a row filter. None if that is not known.
    applied: dict[int, bool | None]
    # The assets that read a filtered source and keep an extract of a published one.
    copying: set[int]
    # The virtual connections, and the assets that read one directly.
    governed: set[int]

    def on(self, asset: Placement) -> tuple[dict[str, str], list[str]]:
        """The filtered sources whose rows it shows, named by id, and what else may filter them."""
        sources = [each for each in self.sources(asset.key) if each.kind == "datasource"]
        secured = {each.id: each.name for each in sources if self.applied[each.key]}
        doubts = [
            f"{each.name} has not been inspected, so its row filter is unknown."
            for each in sources
            if self.applied[each.key] is None
        ]
        if self.copying & {asset.key, *(each.key for each in sources)}:
            names, secured = ", ".join(secured.values()), {}
            doubts.append(f"Unknown: it shows an extract, outside the filter of {names}.")
        if self.governed & {asset.key, *(each.key for each in sources)}:
            doubts.append("Unknown: a virtual connection's data policies may filter its rows.")
        if self.applied[asset.key] and asset.kind == "datasource":
            secured[asset.id] = ""
        elif self.applied[asset.key] and asset.kind == "workbook":
            doubts.append(_OWN_FILTER)
        return secured, doubts

    def sources(self, key: int) -> list[Placed]:
        """The published sources that it reads, and those that they do."""
        found: dict[int, Placed] = {}
        waiting = [key]
        while waiting:
            for source in self.library.links[waiting.pop()].values():
                if source.key not in found:
                    found[source.key] = source
                    waiting.append(source.key)
        return list(found.values())


async def with_keys(
    context: PushContext, answer: PersonPage, withheld: str | None
) -> list[Opening]:
    """The page's rows. With `withheld`, they tell where a filter applies and give no keys."""
    rows = {row.key: row for row in answer.page.rows}
    for visit in {id(visit): visit for visit, _ in answer.origins.values()}.values():
        ids = {k: i.workbook_id or i.id for k, (v, i) in answer.origins.items() if v is visit}
        async with context.store.read() as db:
            pulled = await placements.of_site(db, visit.site.site.key, ids.values())
            library = await Library.load(db, [each.key for each in pulled.values()])
        filters = await asyncio.to_thread(_filters, library)
        books = [each.key for each in pulled.values() if each.kind == "workbook"]
        live = await asyncio.to_thread(_live, library, books, await embeddings(visit.site, books))
        lacks_connect = partial(visit.openings.lacks, capability="Connect")
        reached: dict[str, ReachedKeys] = {}
        for row_key, asset_id in ids.items():
            row, asset = rows[row_key], pulled.get(asset_id)
            if asset is None or filters.applied[asset.key] is None:
                rows[row_key] = replace(row, rows=_NOT_INSPECTED)
                continue
            secured, doubts = filters.on(asset)
            for source_id in secured.keys() - reached.keys():
                reached[source_id] = await _keys(context, visit, source_id, withheld)
            found = [(name, reached[source_id]) for source_id, name in secured.items()]
            why = row.why + (live[asset.key].remark(lacks_connect) if asset.key in live else "")
            rows[row_key] = _described(replace(row, why=why), found, doubts)
    return list(rows.values())


async def _keys(
    context: PushContext, visit: Visit, source_id: str, withheld: str | None
) -> ReachedKeys:
    if withheld:
        return ReachedKeys(None, withheld, None)
    user = visit.user
    namesakes = (await visit.site.audience()).directory.named(user.name)
    name = f"{user.domain}\\{user.name}" if len(namesakes) > 1 else user.name
    return await keys_of(context, visit.site.environment, source_id, name)


def _filters(library: Library) -> _Filters:
    found = _Filters(library, dict.fromkeys(library.links), set(), set())
    for key, packed in library.packed.items():
        if (rules := unpack_security(packed)) is not None:
            found.applied[key] = any(rule.state != "unused" for rule in rules)
            found.governed.update([key] if is_governed(packed) else [])
    for key, packed in library.packed.items():
        if any(found.applied[source.key] for source in found.sources(key)):
            document = unpack_document(packed)
            if not document or any(
                each.extract and each.published for each in document.datasources
            ):
                found.copying.add(key)
    return found


def _live(
    library: Library, workbooks: list[int], embedding: dict[int, Embedding]
) -> dict[int, LiveSources]:
    return {key: LiveSources.of(library, key, embedding.get(key)) for key in workbooks}


def _described(row: Opening, reached: list[tuple[str, ReachedKeys]], doubts: list[str]) -> Opening:
    """Each of `reached` has the name of its source, which is empty for the row's own."""
    said = []
    for name, (keys, doubt, as_of) in reached:
        what = "Keys unknown." if keys is None else f"{counted(len(keys), 'key')} as of {as_of}."
        said.append(" ".join(filter(None, (name and f"Filtered by {name}:", what, doubt))))
    known = [each.keys for _, each in reached if each.keys is not None]
    is_whole = reached and len(known) == len(reached) and not doubts
    keys = sorted({key for each in known for key in each}) if is_whole or any(known) else None
    return replace(row, keys=keys, rows=" ".join(said + doubts) or None)
