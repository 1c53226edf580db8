"""Bytes in, Document out."""

import gc
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path

import msgspec

from console.documents import jsontext, markup, names
from console.documents.catalog import Catalog, Names
from console.documents.container import FILE_TYPES, read_xml
from console.documents.datasources import SourceReader
from console.documents.fields import read_parameter
from console.documents.flows.reader import read_flow
from console.documents.graph import FieldGraph
from console.documents.limits import bounded_document
from console.documents.markup import Element, children, repeated
from console.documents.model import PARAMETERS, DataSource, Document, DocumentError, DocumentField
from console.documents.security import mark_security
from console.documents.sql import analyse
from console.documents.virtual import link_virtual_reads, read_virtual_connection
from console.documents.workbooks import WorkbookReader


def inspect_file(source: Path | bytes) -> Document:
    """A file of any kind. Raises DocumentError."""
    return inspect_content(read_xml(source))


def inspect_content(content: bytes, kind: str | None = None) -> Document:
    """A document that is out of its zip. Where no kind is given, the content tells."""
    if kind not in _JSON_READERS and not jsontext.is_object(content):
        return inspect_xml(content)
    try:
        found = jsontext.parse(content)
        if kind not in _JSON_READERS:
            kind = next((name for key, name in _JSON_MARKS.items() if key in found), None)
        if kind is None:
            raise DocumentError(
                f"This JSON is not a Prep flow or a virtual connection. Give {FILE_TYPES}."
            )
        with _reading(content):
            return _storable(_JSON_READERS[kind](found))
    except RecursionError:
        raise DocumentError("The JSON is nested too deeply. Save it again from Tableau.") from None


def _storable(document: Document) -> Document:
    """JSON can have any value where a name belongs, and text that is no Unicode."""
    try:
        return msgspec.msgpack.decode(msgspec.msgpack.encode(document), type=Document)
    except (msgspec.ValidationError, UnicodeError, OverflowError):
        raise DocumentError(
            "The JSON has something other than text where Tableau writes a name. "
            "Save it again from Tableau."
        ) from None


def inspect_xml(xml: bytes) -> Document:
    """The XML of a workbook or a data source. Raises DocumentError."""
    with _reading(xml):
        document = _read(markup.parse(xml))
        if len(xml) > markup.FOLDED_ABOVE_BYTES:
            # The readers refer to each other in circles, and hold as much as the document.
            gc.collect()
        return _linked(document)


@contextmanager
def _reading(content: bytes) -> Iterator[None]:
    try:
        with bounded_document(len(content)):
            yield
    finally:
        # A remembered query would cost the next document no steps, and this process much memory.
        analyse.cache_clear()


def _linked(document: Document) -> Document:
    graph = FieldGraph(document)
    if cycle := graph.cycle():
        labels = [names.bracketed(graph.fields[node].label) for node in cycle]
        shown = labels if len(labels) <= 8 else [*labels[:6], "...", labels[-1]]
        raise DocumentError(
            f"The calculations are circular: {' -> '.join(shown)}. "
            "Open the file in Tableau and correct one of them."
        )
    mark_security(document, graph)
    for source in document.datasources:
        link_virtual_reads(source)
    return document


def _read(root: Element) -> Document:
    if root.tag not in _READERS:
        raise DocumentError(
            f"This XML is not a Tableau workbook or data source: its root is <{root.tag}>. "
            f"Give {FILE_TYPES}."
        )
    try:
        return _READERS[root.tag](root)
    except RecursionError:
        raise markup.too_deep() from None


def _read_workbook(root: Element) -> Document:
    document = Document("workbook")
    catalog = _read_sources(document, lambda: repeated(root, "datasources", "datasource"))
    WorkbookReader(root, catalog, document).read()
    return document


def _read_datasource(root: Element) -> Document:
    document = Document("datasource")
    _read_sources(document, lambda: iter([root]))
    return document


# One reader for each kind of asset. An XML file's root element bears the name of its kind.
_READERS = {"workbook": _read_workbook, "datasource": _read_datasource}
_JSON_READERS = {"flow": read_flow, "virtualconnection": read_virtual_connection}
_JSON_MARKS = {"nodes": "flow", "policyCollection": "virtualconnection"}


def _read_sources(document: Document, elements: Callable[[], Iterator[Element]]) -> Catalog:
    """The elements are asked for anew at each step, so that few are in memory at once."""
    parameters = _parameter_elements(elements())
    declared = {
        name: DocumentField(name, "generated", element.get("caption"), None)
        for name, element in parameters.items()
    }
    catalog = Catalog({PARAMETERS: Names(declared)})

    def sources() -> Iterator[Element]:
        return (element for element in elements() if element.get("name") != PARAMETERS)

    readers = [SourceReader(element, catalog, document.warnings) for element in sources()]
    document.datasources = list(map(SourceReader.link, readers, sources()))
    _require_own_names(document.datasources)
    document.parameters = [read_parameter(element, catalog) for element in parameters.values()]
    return catalog


def _require_own_names(sources: list[DataSource]) -> None:
    """Everything refers to a source by its name, so namesakes would hide each other's columns."""
    counts = Counter([PARAMETERS, *(source.name for source in sources)])
    for source in sources:
        if counts[source.name] > 1 and (source.fields or source.tables):
            raise DocumentError(
                f"Two data sources have the internal name {source.name!r}, which Tableau never "
                "writes. Save the file again from Tableau."
            )


def _parameter_elements(sources: Iterator[Element]) -> dict[str, Element]:
    """A lone or a published source carries its parameters as dependencies."""
    own: dict[str, Element] = {}
    carried: dict[str, Element] = {}
    for source in sources:
        listings = children(source, "datasource-dependencies")
        holders = [(each, carried) for each in listings if each.get("datasource") == PARAMETERS]
        if source.get("name") == PARAMETERS:
            holders.append((source, own))
        for holder, found in holders:
            for element in repeated(holder, "column"):
                if (name := names.plain(element.get("name", ""))) not in found:
                    found[name] = deepcopy(element)
    return own | {name: element for name, element in carried.items() if name not in own}
