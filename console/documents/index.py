"""What the estate needs of one document to answer questions without opening it."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from msgspec import Struct, field, structs

from console.documents.limits import spend
from console.documents.lineage import Leaf, Lineage
from console.documents.model import DataSource, Document, Origin, PhysicalTable
from console.documents.virtual import virtual_tables

# Among a Dependency's feeds: any column at all, and every field at all.
ANY = ""

# Scripts written without spaces are found character by character.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(f"[{_UNSPACED}]|[^\\W_{_UNSPACED}]+")
_ASCII_WORDS = {code: chr(code).lower() if chr(code).isalnum() else " " for code in range(128)}
_TEXTS_AT_ONCE = 2000


class IndexDetail(Struct, omit_defaults=True):
    # In a data source file: the fields that each column feeds, and those that it may feed.
    feeds: dict[str, set[str]] = {}
    may_feed: dict[str, set[str]] = {}
    # For a published source: whether the reader holds a copy, and where it shows it.
    extract: bool = False
    dashboards: set[str] = set()


class Dependency(Struct):
    """A table, or a published source by its URL name. Columns are folded, like `table`."""

    published: bool
    table: PhysicalTable
    label: str
    opaque: bool = False
    used: set[str] = set()
    doubtful: set[str] = set()
    idle: set[str] = set()
    detail: IndexDetail = field(default_factory=IndexDetail)


class Passage(Struct, frozen=True, gc=False):
    """Something to find: `object` is what it is, and `text` its formula or SQL."""

    object: str
    name: str
    within: str = ""
    text: str = ""


def fold(name: str) -> str:
    """One spelling for every letter case and way of composing an accent, without outer spaces."""
    if name.isascii():
        return name.lower().strip()
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold())
    # The Turkish dotted and dotless i have no common lower case.
    return folded.replace("i\u0307", "i").replace("\u0131", "i").strip()


def fold_table(table: PhysicalTable) -> PhysicalTable:
    return PhysicalTable(*map(fold, structs.astuple(table)))


def words(text: str) -> list[str]:
    if text.isascii():
        return text.translate(_ASCII_WORDS).split()
    return _WORD.findall(fold(text))


def passages(document: Document) -> Iterator[Passage]:
    for source in document.datasources:
        yield Passage("datasource", source.label)
        for table in source.tables:
            yield Passage("table", table.label, source.label)
        for query in source.custom_sql:
            yield Passage("custom_sql", query.name, source.label, query.sql)
        for connection in source.connections:
            if connection.server:
                yield Passage("host", connection.server, source.label)
            if connection.initial_sql:
                yield Passage("initial_sql", connection.name, source.label, connection.initial_sql)
        for each in source.fields:
            column = "" if each.column == each.label else each.column
            yield Passage("field", each.label, source.label, each.formula or column)
    yield from (Passage("step", each.name, text=each.definition) for each in document.steps)
    yield from (Passage("data_policy", each.name, text=each.text) for each in document.policies)
    for parameter in document.parameters:
        yield Passage("parameter", parameter.label)
    for sheet in document.worksheets:
        yield Passage("worksheet", sheet.name)
        for fields in sheet.local_fields.values():
            yield from (Passage("field", f.label, sheet.name, f.formula or "") for f in fields)
    yield from (Passage("dashboard", each.name) for each in document.dashboards)
    yield from (Passage("story", each.name) for each in document.stories)


def distinct_words(document: Document) -> str:
    found: set[str] = set()
    texts = (text for each in passages(document) for text in (each.name, each.text) if text)
    while some := set(islice(texts, _TEXTS_AT_ONCE)):
        # Words in plain ASCII are found many times quicker, and nearly all are.
        others = {text for text in some if not text.isascii()}
        found.update(words(" ".join(some - others)), words(" ".join(others)))
    return " ".join(found)


def dependencies(document: Document) -> tuple[list[Dependency], bool]:
    """Everything that the document reads, and whether any of its lineage is unresolved."""
    index, lineage = _Index(document), Lineage(document)
    for source in document.datasources:
        index.add_source(source)
    if document.kind != "workbook":
        # Any other kind of document has one source.
        for source in document.datasources:
            index.add_feeds(source, lineage)
    for leaf in lineage.leaves():
        index.add_leaf(leaf)
    return list(index.entries.values()), index.unresolved


class _Index:
    def __init__(self, document: Document) -> None:
        self.entries: dict[tuple[bool, PhysicalTable], Dependency] = {}
        self.unresolved = False
        self._document = document
        self._as_written: dict[tuple[bool, PhysicalTable], Dependency] = {}

    def add_source(self, source: DataSource) -> None:
        for table in source.tables:
            self._entry(False, table)
        for name in source.upstream:
            detail = self._published(name).detail
            detail.extract |= source.extract
            detail.dashboards |= self._dashboards.get(source.name, set())
        for query in source.custom_sql:
            self.unresolved |= bool(query.unresolved)
            for number in query.tables if query.unresolved else ():
                self._entry(False, source.tables[number]).opaque = True

    @cached_property
    def _dashboards(self) -> dict[str, set[str]]:
        """Those that show each source."""
        sources: dict[str, set[str]] = {}
        for sheet in self._document.worksheets:
            sources.setdefault(sheet.name, set()).update(sheet.sources)
        found: dict[str, set[str]] = {}
        for dashboard in self._document.dashboards:
            for source in (name for sheet in dashboard.sheets for name in sources.get(sheet, ())):
                spend(1)
                found.setdefault(source, set()).add(dashboard.name)
        return found

    def add_feeds(self, source: DataSource, lineage: Lineage) -> None:
        taken = {each.name for each in source.fields}
        # A flow may know a published field by its caption.
        has_captions = self._document.kind == "datasource"
        known_as = {
            (source.name, each.name, ""): (fold(each.name), fold(each.label))
            if has_captions and each.label not in taken
            else (fold(each.name),)
            for each in source.fields
        }
        for owner, origin, nodes in lineage.feeds():
            if fed := [name for node in nodes for name in known_as.get(node, ())]:
                self._feed(owner, origin, fed)
        # What the source cannot run without feeds every field.
        for read in source.reads:
            self._feed(source, read.origin, [ANY])
        for owner, origin in lineage.origins_of_all([use.field for use in source.uses]):
            self._feed(owner, origin, [ANY])
        for query in source.custom_sql:
            for number in query.tables if query.unresolved else ():
                self._feed(source, Origin("unresolved", table=number), [ANY])

    def add_leaf(self, leaf: Leaf) -> None:
        origin = leaf.origin
        if origin.kind == "unresolved" and leaf.ways:
            self.unresolved = True
            for name in leaf.source.published if origin.table is None else ():
                self._published(name).opaque = True
        if origin.cause and leaf.usage != "unused":
            for table in virtual_tables(leaf.source, origin):
                self._entry(False, table).doubtful.add(fold(origin.name))
        if (entry := self._holder(leaf.source, origin)) is None:
            return
        name = fold(origin.name)
        if origin.kind == "unresolved" and not name:
            entry.opaque = True
        elif origin.kind == "unresolved" or (origin.kind == "column" and is_in_doubt(leaf)):
            entry.doubtful.add(name)
        else:
            (entry.used if leaf.ways else entry.idle).add(name)

    def _feed(self, source: DataSource, origin: Origin, fed: list[str]) -> None:
        """`fed` are folded names of fields."""
        by_name = [self._entry(False, table) for table in virtual_tables(source, origin)]
        for entry in filter(None, (self._holder(source, origin), *by_name)):
            feeds = entry.detail.may_feed if origin.kind == "unresolved" else entry.detail.feeds
            spend(len(fed))
            feeds.setdefault(fold(origin.name), set()).update(fed)

    def _holder(self, source: DataSource, origin: Origin) -> Dependency | None:
        if origin.published:
            return self._published(origin.published)
        if origin.table is None or origin.kind == "constant":
            return None
        return self._entry(False, source.tables[origin.table])

    def _published(self, url_name: str) -> Dependency:
        return self._entry(True, PhysicalTable("", "", "", url_name))

    def _entry(self, published: bool, table: PhysicalTable) -> Dependency:
        if (known := self._as_written.get((published, table))) is None:
            folded = fold_table(table)
            known = self._as_written[published, table] = self.entries.setdefault(
                (published, folded), Dependency(published, folded, table.label)
            )
        return known


def is_in_doubt(leaf: Leaf) -> bool:
    """Nothing is seen to use it, yet the document cannot show that nothing does."""
    return leaf.usage == "unknown" and not leaf.ways
