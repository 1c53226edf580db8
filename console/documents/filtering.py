"""The little that must be known of a document to tell who could see past its row filters."""

import zlib

import msgspec
from msgspec import Struct

from console.documents.index import fold
from console.documents.model import DocumentConnection, SecurityRule


class Filtering(Struct, frozen=True, omit_defaults=True):
    """This is a stored format. A published source goes by its folded URL name."""

    has_filter: bool = False
    # Some sheet on a filtered source lacks the filter.
    has_open_sheet: bool = False
    # The published sources on which it puts a filter of its own.
    filtered: tuple[str, ...] = ()
    # Those of which it keeps an extract, and of these, those that it shows without a filter.
    copied: tuple[str, ...] = ()
    copied_unfiltered: tuple[str, ...] = ()
    is_unreadable: bool = False


class _Source(Struct):
    name: str
    connections: list[DocumentConnection] = []
    extract: bool = False


class _Sheet(Struct):
    name: str
    sources: tuple[str, ...] = ()


class _Outline(Struct):
    """The parts of a Document that matter here, which decode many times quicker than the whole."""

    datasources: list[_Source] = []
    worksheets: list[_Sheet] = []
    security: list[SecurityRule] = []


def filtering_of(packed: bytes) -> Filtering:
    try:
        document = msgspec.msgpack.decode(zlib.decompress(packed), type=_Outline)
    except msgspec.ValidationError:
        return Filtering(is_unreadable=True)
    applied = [rule for rule in document.security if rule.state != "unused"]
    filtered = {rule.source for rule in applied}
    whole = {rule.source for rule in applied if rule.state != "sheet"}
    covered = {(rule.source, sheet) for rule in applied for sheet in rule.sheets}
    partly = {
        source
        for sheet in document.worksheets
        for source in sheet.sources
        if source in filtered - whole and (source, sheet.name) not in covered
    }
    extracts = {source.name for source in document.datasources if source.extract}

    def published(names: set[str]) -> tuple[str, ...]:
        links = (c for each in document.datasources if each.name in names for c in each.connections)
        return tuple(sorted({fold(link.database) for link in links if link.kind == "sqlproxy"}))

    return Filtering(
        has_filter=bool(applied),
        has_open_sheet=bool(partly),
        filtered=published(filtered),
        copied=published(extracts),
        copied_unfiltered=published(extracts - (filtered - partly)),
    )
