"""Walks a Document: from a sheet down to columns, and from a column up to sheets."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import get_args

from msgspec import Struct
from msgspec.structs import replace

from console.documents.graph import FieldGraph, Node
from console.documents.model import (
    PARAMETERS,
    UNDECLARED_INSTANCE,
    DataSource,
    Document,
    DocumentField,
    Origin,
    Ref,
    Usage,
    Use,
    Way,
)
from console.text import counted

Match = Callable[[DataSource, Origin], bool]

# Where a sheet uses a column in several ways, its chain shows the first of these.
_WAYS: tuple[Way, ...] = get_args(Way)
# A set of ways is held as bits, since a real set for each field would outweigh the document.
_BITS = {way: 1 << place for place, way in enumerate(_WAYS)}
_WAYS_OF = [tuple(way for way in _WAYS if bits & _BITS[way]) for bits in range(1 << len(_WAYS))]
# A longer path shows this many fields at each end, or a list of paths would grow as the square.
_END_FIELDS = 20
_OFFERING = ("datasource", "virtualconnection")
_LEAVES_WITHOUT_TABLE = ("published", "unresolved")
_NO_SOURCE = DataSource(PARAMETERS, None)


class Leaf(Struct, gc=False):
    """A column, a published field, a row count or something unresolved, and how it is used."""

    source: DataSource
    origin: Origin
    ways: tuple[Way, ...]
    usage: Usage


class LineagePath(Struct):
    """One path from an origin. `steps` are its labels. With no `way` its last field is unused."""

    source: DataSource
    origin: Origin
    fields: tuple[Ref, ...]
    steps: tuple[str, ...]
    sheet: str | None
    way: Way | None


def origin_label(source: DataSource, origin: Origin) -> str:
    """`database.schema.table.column`, or what stands in its place."""
    holder = origin.published if origin.table is None else source.tables[origin.table].label
    label = ".".join(part for part in (holder, origin.name) if part)
    return f"{label} (unresolved)".lstrip() if origin.kind == "unresolved" else label


class Lineage:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._graph = FieldGraph(document)
        self._sources = {source.name: source for source in document.datasources}

    def field(self, ref: Ref, sheet: str = "") -> DocumentField | None:
        return self._graph.fields.get(self._graph.node(ref, sheet))

    def origins(self, ref: Ref, sheet: str = "") -> list[tuple[DataSource, Origin]]:
        """All that a field reads, through calculations of any depth."""
        return self.origins_of_all([ref], sheet)

    def origins_of_all(self, refs: list[Ref], sheet: str = "") -> list[tuple[DataSource, Origin]]:
        found = {
            (node[0], origin): None
            for node in self._graph.upstream(self._graph.node(ref, sheet) for ref in refs)
            for origin in self._graph.fields[node].origins
        }
        return [(self._source(name), origin) for name, origin in found]

    def feeds(self) -> Iterator[tuple[DataSource, Origin, list[Node]]]:
        """Each origin that is no constant or parameter, with every field that it feeds."""
        readers: dict[tuple[str, Origin], list[Node]] = {}
        for node, field in self._graph.fields.items():
            for origin in field.origins:
                if origin.kind not in ("constant", "parameter"):
                    readers.setdefault((node[0], origin), []).append(node)
        for (name, origin), nodes in readers.items():
            yield self._source(name), origin, list(self._graph.downstream(nodes))

    def usage(self) -> dict[Ref, Usage]:
        """The state of every field of every source, and of every parameter."""
        return {Ref(*node[:2]): self._usage(node) for node in self._graph.fields if not node[2]}

    def leaves(self) -> list[Leaf]:
        """Each distinct origin of each source, apart from parameters and plain constants."""
        ways: dict[tuple[str, Origin], int] = {}
        for node, field in self._graph.fields.items():
            for origin in field.origins:
                if origin.table is not None or origin.kind in _LEAVES_WITHOUT_TABLE:
                    key = node[0], origin
                    ways[key] = ways.get(key, 0) | self._ways.get(node, 0)
        for source in self._document.datasources:
            for read in source.reads:
                found = ways.get(key := (source.name, read.origin), 0)
                if read.way != "listed" or not found:
                    ways[key] = found | _BITS[read.way]
        offered: tuple[Way, ...] = ("offered",) if self._document.kind in _OFFERING else ()
        return [
            Leaf(
                self._source(name),
                origin,
                _WAYS_OF[found] or offered,
                "used" if found else "unknown" if self._is_doubtful(name, origin) else "unused",
            )
            for (name, origin), found in ways.items()
            if origin.table is not None or origin.kind in _LEAVES_WITHOUT_TABLE
        ]

    def dependents(self, match: Match) -> dict[Ref, tuple[str, ...]]:
        """Every field of a source that a matching origin feeds, with the steps to it."""
        walk = self._walk(match)
        return {Ref(*node[:2]): walk.chain(node).steps for node in walk.before if not node[2]}

    def chains(self, match: Match) -> list[LineagePath]:
        """What breaks if the matching origins go.

        One chain to each sheet; one to each use outside a sheet; and one to each last field that
        nothing uses. What a source itself needs, such as a join key, breaks all of its sheets.
        """
        walk = self._walk(match)
        needed = self._source_chains(walk, match)
        shown = {name for sheet in self._document.worksheets for name in sheet.sources}
        # The chains to the sheets already say that a query names the column.
        found = [
            chain
            for name, chains in needed.items()
            for chain in chains
            if chain.way != "listed" or name not in shown
        ]
        for use in self._document.uses:
            if (node := self._graph.node(use.field)) in walk.before:
                found.append(walk.chain(node, use.way, use.place))
        found += self._sheet_chains(walk, needed)
        for node in walk.before:
            if not self._graph.readers(node) and self._usage(node) != "used":
                found.append(walk.chain(node))
        return found

    def _source(self, name: str) -> DataSource:
        return self._sources.get(name, _NO_SOURCE)

    def _walk(self, match: Match) -> "_Walk":
        starts = {}
        for node, field in self._graph.fields.items():
            source = self._source(node[0])
            if origin := next((each for each in field.origins if match(source, each)), None):
                starts[node] = (source, origin)
        return _Walk(self._graph, starts)

    def _source_chains(self, walk: "_Walk", match: Match) -> dict[str, list[LineagePath]]:
        found: dict[str, list[LineagePath]] = {}
        for source in self._document.datasources:
            chains = []
            for read in source.reads:
                if match(source, read.origin):
                    steps = (origin_label(source, read.origin), read.place)
                    chains.append(LineagePath(source, read.origin, (), steps, None, read.way))
            for use in source.uses:
                if (node := self._graph.node(use.field)) in walk.before:
                    chains.append(walk.chain(node, use.way, use.place))
            if chains:
                found[source.name] = sorted(
                    chains, key=lambda chain: _WAYS.index(chain.way or "listed")
                )
        return found

    def _sheet_chains(
        self, walk: "_Walk", needed: dict[str, list[LineagePath]]
    ) -> Iterator[LineagePath]:
        nearness = {node: place for place, node in enumerate(walk.before)}
        for sheet in self._document.worksheets:
            reached = [
                (_WAYS.index(use.way), nearness[node], node)
                for use in sheet.uses
                if (node := self._graph.node(use.field, sheet.name)) in nearness
            ]
            if reached:
                rank, _, node = min(reached)
                yield replace(walk.chain(node, _WAYS[rank], sheet.name), sheet=sheet.name)
            elif source := next((name for name in sheet.sources if name in needed), None):
                first = needed[source][0]
                yield replace(first, steps=(*first.steps, sheet.name), sheet=sheet.name)

    def _direct_uses(self) -> Iterator[tuple[Use, str]]:
        document = self._document
        yield from ((use, "") for use in document.uses)
        for source in document.datasources:
            yield from ((use, "") for use in source.uses)
            for read in source.reads:
                if read.origin.kind == "parameter":
                    yield Use(Ref(PARAMETERS, read.origin.name), read.way), ""
        for sheet in document.worksheets:
            yield from ((use, sheet.name) for use in sheet.uses)

    @cached_property
    def _ways(self) -> dict[Node, int]:
        """How each used field is used, in `_BITS`."""
        graph = self._graph
        ways: dict[Node, int] = {}
        for use, sheet in self._direct_uses():
            node = graph.node(use.field, sheet)
            ways[node] = ways.get(node, 0) | _BITS[use.way]
        securing = [node for node, found in ways.items() if found & _BITS["security"]]
        reached = list(ways)
        for node in reached:
            for each in graph.inputs(node):
                if each not in ways:
                    reached.append(each)
                ways[each] = ways.get(each, 0) | _BITS["calculation"]
        for node in graph.upstream(securing):
            ways[node] |= _BITS["security"]
        return ways

    @cached_property
    def _doubtful_sources(self) -> set[str]:
        """Sources of which a sheet shows something that could be any field."""
        return {
            node[0]
            for node, field in self._graph.fields.items()
            if node[2] and any(origin.cause == UNDECLARED_INSTANCE for origin in field.origins)
        }

    @cached_property
    def _join_keys(self) -> set[tuple[str, Origin]]:
        """A join names columns, not the fields that stand for them."""
        return {
            (source.name, read.origin)
            for source in self._document.datasources
            for read in source.reads
            if read.way == "join"
        }

    def _usage(self, node: Node) -> Usage:
        origins = self._graph.fields[node].origins
        if node in self._ways or any((node[0], each) in self._join_keys for each in origins):
            return "used"
        doubtful = any(self._is_doubtful(node[0], each) for each in origins or [Origin("constant")])
        return "unknown" if doubtful else "unused"

    def _is_doubtful(self, source: str, origin: Origin) -> bool:
        """Whether this file alone cannot show that nothing uses an origin."""
        # A published source may need a field for its own formulas and filters.
        return (
            origin.kind == "published"
            or not (self._document.worksheets or self._document.kind == "flow")
            or source in self._doubtful_sources
        )


class _Walk:
    """The shortest paths from some origins to every field that they feed."""

    def __init__(self, graph: FieldGraph, starts: dict[Node, tuple[DataSource, Origin]]) -> None:
        self._graph = graph
        self._starts = starts
        self.before = graph.downstream(starts)
        # For each field, the length of its path and that path's start.
        self._heads: dict[Node, tuple[int, tuple[Node, ...]]] = {}
        for node, earlier in self.before.items():
            length, head = self._heads[earlier] if earlier else (0, ())
            self._heads[node] = length + 1, (*head, node) if length < _END_FIELDS else head

    def chain(self, end: Node, way: Way | None = None, place: str = "") -> LineagePath:
        length, head = self._heads[end]
        tail: list[Node] = []
        while len(tail) < min(length - len(head), _END_FIELDS):
            tail.insert(0, end)
            end = self.before[end] or end
        nodes = [*head, *tail]
        source, origin = self._starts[nodes[0]]
        fields = [self._graph.fields[node] for node in nodes]
        steps = [origin_label(source, origin)]
        steps += [query.name for query in source.custom_sql if query.name == fields[0].relation]
        steps += [field.label for field in fields]
        if left_out := length - len(nodes):
            steps.insert(-_END_FIELDS, f"({counted(left_out, 'more calculation')})")
        refs = tuple(Ref(*node[:2]) for node in nodes)
        return LineagePath(
            source, origin, refs, (*steps, place) if place else tuple(steps), None, way
        )
