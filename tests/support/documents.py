"""The corpus, inspected once for all tests, and short ways to ask a Document things."""

from functools import cache

from console.documents.container import read_xml
from console.documents.inspector import inspect_xml
from console.documents.lineage import Lineage
from console.documents.model import Ref
from tests.support.needs import CORPUS, corpus_files, require


@cache
def _paths():
    return {path.name: path for path in corpus_files()}


def corpus_names():
    require(CORPUS.is_dir(), "../shared/corpus")
    return list(_paths())


@cache
def xml_of(name):
    require(CORPUS.is_dir(), "../shared/corpus")
    return read_xml(_paths()[name])


@cache
def real(name):
    return inspect_xml(xml_of(name))


def find(document, label):
    """The reference to, and the record of, the first field with this name or caption."""
    return next(
        (Ref(source.name, field.name), field)
        for source in document.datasources
        for field in source.fields
        if label in (field.name, field.caption)
    )


def field(document, label):
    return find(document, label)[1]


def inputs(document, label):
    return {ref.name for ref in field(document, label).inputs}


def usage(document, label):
    return Lineage(document).usage()[find(document, label)[0]]


def short(source, origin):
    """`table.column`; a `?` marks the unresolved, and other kinds are named."""
    table = "" if origin.table is None else source.tables[origin.table].name
    if origin.kind in ("column", "unresolved"):
        return f"{table}.{origin.name}{'?' * (origin.kind == 'unresolved')}"
    return f"{origin.kind} {origin.published or table} {origin.name}".replace("  ", " ").strip()


def origins(document, label):
    return {short(*each) for each in Lineage(document).origins(find(document, label)[0])}


def used(document):
    """The ways of each origin that is in use."""
    found = {}
    for leaf in Lineage(document).leaves():
        if leaf.ways:
            found.setdefault(short(leaf.source, leaf.origin), set()).update(leaf.ways)
    return found


def sheet(document, name):
    return next(each for each in document.worksheets if each.name == name)
