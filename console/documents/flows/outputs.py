"""A flow's outputs, as the index holds them."""

from collections.abc import Iterator

from console.documents.index import ANY, Dependency, IndexDetail, fold
from console.documents.model import Document, PhysicalTable


def written_sources(document: Document) -> Iterator[Dependency]:
    """Each published source that it writes, with the columns there that each field feeds."""
    for output in document.outputs:
        if output.kind != "datasource":
            continue
        feeds = {fold(name): {ANY} for name in output.needs}
        for column, name in output.columns.items():
            feeds.setdefault(fold(name), set()).add(fold(column))
        place = PhysicalTable("", output.project_id, "", output.name.casefold())
        columns = set(map(fold, output.columns))
        yield Dependency(True, place, output.name, used=columns, detail=IndexDetail(feeds))
