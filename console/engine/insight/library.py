"""The stored documents that one answer needs, with the sources and flows above them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from console.client.insight import Placed
from console.documents.examination import unpack_document
from console.documents.index import fold
from console.documents.lineage import Lineage
from console.documents.model import Document, FlowOutput
from console.store.database import Connection
from console.store.dependencies import published_sources
from console.store.flows import SourceWriter, writers_of
from console.store.inspections import packed_documents


@dataclass
class Library:
    """Load it on the event loop; open its documents in a thread."""

    packed: dict[int, bytes] = field(default_factory=dict)
    # For each asset, its published sources by folded URL name.
    links: dict[int, dict[str, Placed]] = field(default_factory=dict)
    # For a published source, the flows that write it.
    writers: dict[int, list[SourceWriter]] = field(default_factory=dict)
    _opened: dict[int, tuple[Document, Lineage] | None] = field(default_factory=dict)

    @classmethod
    async def load(cls, db: Connection, assets: Collection[int]) -> "Library":
        library, wanted = cls(), set(assets)
        while wanted:
            library.packed |= await packed_documents(db, wanted)
            library.links |= {asset: {} for asset in wanted}
            found = await published_sources(db, wanted)
            for asset, source, url_name in found:
                library.links[asset][url_name] = source
            above = {source.key for _, source, _ in found}
            for writer in await writers_of(db, wanted):
                library.writers.setdefault(writer.source, []).append(writer)
                above.add(writer.flow.key)
            wanted = above - library.links.keys()
        return library

    def open(self, asset: int) -> tuple[Document, Lineage] | None:
        if asset not in self._opened:
            document = unpack_document(self.packed[asset]) if asset in self.packed else None
            self._opened[asset] = (document, Lineage(document)) if document else None
        return self._opened[asset]

    def source(self, asset: int, url_name: str) -> Placed | None:
        return self.links[asset].get(fold(url_name))

    def outputs(self, asset: int) -> Iterator[tuple[Placed, FlowOutput]]:
        """The flows' outputs that are this published source."""
        for writer in dict.fromkeys(self.writers.get(asset, ())):
            if opened := self.open(writer.flow.key):
                for output in opened[0].outputs:
                    if (output.name, output.project_id) == writer.output:
                        yield writer.flow, output
