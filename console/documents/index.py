"""What the estate needs of one document to answer questions without opening it."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from msgspec import Struct, field

from console.documents.lineage import Lineage
from console.documents.model import DataSource, Document, Origin, Ref, Table

# Among a Dependency's feeds: any column at all, and every field at all.
ANY = ""

# Scripts written without spaces are found character by character.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(f"[{_UNSPACED}]|[^\\W_{_UNSPACED}]+")
# Uses that a data source cannot run without, whatever a workbook shows of it.
_STRUCTURAL = frozenset(("join", "filter", "security"))


class Detail(Struct, omit_defaults=True):
    # In a data source file: the fields that each column feeds, and those that it may feed.
    feeds: dict[str, set[str]] = {}
    may_feed: dict[str, set[str]] = {}
    # For a published source: whether the reader holds a copy, and where it shows it.
    extract: bool = False
    dashboards: set[str] = set()


class Dependency(Struct):
    """A table, or a published source by its URL name. Columns are folded, like `table`."""

    published: bool
    table: Table
    label: str
    opaque: bool = False
    used: set[str] = set()
    doubtful: set[str] = set()
    idle: set[str] = set()
    detail: Detail = field(default_factory=Detail)


class Passage(Struct, frozen=True, gc=False):
    """Something to find: `object` is what it is, and `text` its formula or SQL."""

    object: str
    name: str
    within: str = ""
    text: str = ""


def fold(name: str) -> str:
    """One spelling for every letter case and every way of composing an accent."""
    if name.isascii():
        return name.lower()
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold())


def fold_table(table: Table) -> Table:
    return Table(fold(table.server), fold(table.database), fold(table.schema), fold(table.name))


def target(source: DataSource, origin: Origin) -> tuple[bool, Table] | None:
    """Whether an origin lies in a published source, and that source or its table."""
    if origin.published:
        return True, Table("", "", "", origin.published)
    return None if origin.table is None else (False, source.tables[origin.table])


def words(text: str) -> list[str]:
    return _WORD.findall(fold(text))


def passages(document: Document) -> Iterator[Passage]:
    for source in document.datasources:
        yield Passage("datasource", source.label)
        for table in source.tables:
            yield Passage("table", table.label, source.label)
        for query in source.custom_sql:
            yield Passage("custom_sql", query.name, source.label, query.sql)
        for connection in source.connections:
            if connection.initial_sql:
                yield Passage("initial_sql", connection.name, source.label, connection.initial_sql)
        for each in source.fields:
            column = "" if each.column == each.label else each.column
            yield Passage("field", each.label, source.label, each.formula or column)
    for parameter in document.parameters:
        yield Passage("parameter", parameter.label)
    for sheet in document.worksheets:
        yield Passage("worksheet", sheet.name)
        for fields in sheet.local_fields.values():
            yield from (Passage("field", f.label, sheet.name, f.formula or "") for f in fields)
    yield from (Passage("dashboard", each.name) for each in document.dashboards)
    yield from (Passage("story", each.name) for each in document.stories)


def distinct_words(document: Document) -> str:
    text = " ".join(f"{each.name} {each.text}" for each in passages(document))
    return " ".join(set(words(" ".join(set(text.split())))))


def dependencies(document: Document) -> tuple[list[Dependency], bool]:
    """Everything that the document reads, and whether any of its lineage is unresolved."""
    index, lineage = _Index(), Lineage(document)
    is_offered = document.kind == "datasource"
    unresolved = False
    for source in document.datasources:
        for table in source.tables:
            index.entry(False, table)
        for name in source.published:
            detail = index.entry(True, Table("", "", "", name)).detail
            detail.extract |= source.extract
            detail.dashboards.update(_dashboards_on(document, source))
        for query in source.custom_sql:
            unresolved |= bool(query.unresolved)
            for number in query.tables if query.unresolved else ():
                entry = index.entry(False, source.tables[number])
                entry.opaque = True
                if is_offered:
                    entry.detail.may_feed.setdefault(ANY, set()).add(ANY)
        for each in source.fields if is_offered else ():
            for owner, origin in lineage.origins(Ref(source.name, each.name)):
                index.feed(owner, origin, each.name)
    for leaf in lineage.leaves():
        is_needed = bool(leaf.ways) or leaf.usage != "unused"
        unresolved |= is_needed and leaf.origin.kind == "unresolved"
        index.note(leaf.source, leaf.origin, is_needed)
        if is_offered and not _STRUCTURAL.isdisjoint(leaf.ways):
            index.feed(leaf.source, leaf.origin, ANY)
    return list(index.entries.values()), unresolved


class _Index:
    def __init__(self) -> None:
        self.entries: dict[tuple[bool, Table], Dependency] = {}
        self._as_written: dict[tuple[bool, Table], Dependency] = {}

    def entry(self, published: bool, table: Table) -> Dependency:
        if (known := self._as_written.get((published, table))) is None:
            folded = fold_table(table)
            known = self._as_written[published, table] = self.entries.setdefault(
                (published, folded), Dependency(published, folded, table.label)
            )
        return known

    def note(self, source: DataSource, origin: Origin, is_needed: bool) -> None:
        if (found := target(source, origin)) is None or origin.kind == "constant":
            return
        entry, name = self.entry(*found), fold(origin.name)
        if origin.kind != "unresolved":
            (entry.used if is_needed else entry.idle).add(name)
        elif name:
            entry.doubtful.add(name)
        else:
            entry.opaque = True

    def feed(self, source: DataSource, origin: Origin, field_name: str) -> None:
        if (found := target(source, origin)) is None or origin.kind == "constant":
            return
        detail = self.entry(*found).detail
        feeds = detail.may_feed if origin.kind == "unresolved" else detail.feeds
        feeds.setdefault(fold(origin.name), set()).add(fold(field_name))


def _dashboards_on(document: Document, source: DataSource) -> Iterable[str]:
    sheets = {sheet.name for sheet in document.worksheets if source.name in sheet.sources}
    return (each.name for each in document.dashboards if not sheets.isdisjoint(each.sheets))
