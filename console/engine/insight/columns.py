"""The physical columns of one asset, with its published sources followed to their tables."""

from msgspec.structs import replace

from console.client.contents import Column
from console.client.insight import Placed, Usage
from console.documents.index import fold
from console.documents.lineage import Leaf
from console.documents.model import DataSource, Origin, Ref
from console.engine.insight.library import Library
from console.engine.insight.usage import Evidence, field_usage

_STRONGEST: tuple[Usage, ...] = ("used", "unknown", "unused")
_NOT_PULLED = "its published data source has not been inspected"
_GONE = "its published data source was deleted, or cannot be seen on its site"


def column_usage(library: Library, asset: int, evidence: Evidence) -> list[Column]:
    if (opened := library.open(asset)) is None:
        return []
    document, lineage = opened
    by_origin: dict[tuple[str, Origin], set[Usage]] = {}
    for ref, usage in field_usage(document, lineage, evidence).items():
        for origin in found.origins if (found := lineage.field(ref)) else ():
            by_origin.setdefault((ref.source, origin), set()).add(usage)
    columns = _Columns(library)
    for leaf in lineage.leaves():
        states = by_origin.get((leaf.source.name, leaf.origin), {leaf.usage})
        strongest = min(states, key=_STRONGEST.index)
        columns.add(asset, leaf, "used" if leaf.usage == "used" else strongest)
    for source in document.datasources:
        for name in source.published:
            columns.add_needs(asset, source.label, name, [])
        columns.add_flow_needs(asset, source.label, [])
    return columns.sorted()


class _Columns:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._found: dict[tuple[object, ...], Column] = {}

    def add(self, asset: int, leaf: Leaf, usage: Usage) -> None:
        # An idle field of a published source is left out, because other assets may use it.
        if usage == "used" or leaf.origin.published not in leaf.source.published:
            used_in = leaf.ways if usage == "used" else ()
            ways = ["workbook" if way == "offered" else way for way in used_in]
            row = Column(datasource=leaf.source.label, column="", usage=usage, ways=ways)
            self._follow(asset, leaf.source, leaf.origin, row, {asset})

    def add_needs(self, asset: int, label: str, url_name: str, seen: list[Placed]) -> None:
        """What a published source cannot run without, which its readers therefore use."""
        source = self._library.source(asset, url_name)
        if not source or source in seen or not (opened := self._library.open(source.key)):
            return
        seen = [*seen, source]
        through = [each.name for each in seen]
        for leaf in opened[1].leaves():
            if leaf.usage == "used":
                ways: list[str] = list(leaf.ways)
                row = Column(datasource=label, through=through, column="", usage="used", ways=ways)
                self._follow(source.key, leaf.source, leaf.origin, row, {each.key for each in seen})
        for each in opened[0].datasources:
            for name in each.published:
                self.add_needs(source.key, label, name, seen)
        self.add_flow_needs(source.key, label, through)

    def add_flow_needs(self, asset: int, label: str, through: list[str]) -> None:
        """What decides the rows that flows write to a source."""
        for flow, output in self._library.outputs(asset):
            path = [*through, flow.name]
            row = Column(datasource=label, through=path, column="", usage="used", ways=["filter"])
            for name in output.needs:
                self._follow_flow(flow.key, name, row, {asset})
            for source in opened[0].datasources if (opened := self._library.open(flow.key)) else ():
                for read in source.reads:
                    needed = replace(row, ways=[read.way])
                    self._follow(flow.key, source, read.origin, needed, {asset, flow.key})

    def sorted(self) -> list[Column]:
        return sorted(
            self._found.values(),
            key=lambda each: (_STRONGEST.index(each.usage), fold(each.table), fold(each.column)),
        )

    def _follow(
        self, asset: int, source: DataSource, origin: Origin, row: Column, seen: set[int]
    ) -> None:
        # A virtual connection is not followed, as its columns are not surely physical ones.
        if origin.published in source.published:
            doubted = replace(row, unresolved=origin.cause or row.unresolved)
            self._follow_published(asset, origin, doubted, seen)
        elif origin.kind == "column" and (made := self._made_by_flows(asset, origin, seen)):
            for flow, name in made:
                longer = replace(row, through=[*row.through, flow.name])
                self._follow_flow(flow.key, name, longer, seen)
        elif origin.kind in ("column", "unresolved"):
            row = replace(row, column=origin.name, unresolved=origin.cause or row.unresolved)
            if origin.table is not None:
                at = source.tables[origin.table]
                row = replace(
                    row, server=at.server, database=at.database, schema=at.schema, table=at.name
                )
            self._keep(row)

    def _made_by_flows(
        self, asset: int, origin: Origin, seen: set[int]
    ) -> list[tuple[Placed, str]]:
        return [
            (flow, name)
            for flow, output in self._library.outputs(asset)
            for column, name in output.columns.items()
            if flow.key not in seen and fold(column) == fold(origin.name)
        ]

    def _follow_flow(self, flow: int, name: str, row: Column, seen: set[int]) -> None:
        if opened := self._library.open(flow):
            for owner, each in opened[1].origins(Ref(opened[0].datasources[0].name, name)):
                self._follow(flow, owner, each, row, seen | {flow})

    def _follow_published(self, asset: int, origin: Origin, row: Column, seen: set[int]) -> None:
        source = self._library.source(asset, origin.published)
        opened = self._library.open(source.key) if source and source.key not in seen else None
        row = replace(row, through=[*row.through, source.name if source else origin.published])
        if not source or not opened:
            cause = _NOT_PULLED if source else _GONE
            self._keep(replace(row, column=origin.name, unresolved=cause))
            return
        document, lineage = opened
        refs = [Ref(each.name, origin.name) for each in document.datasources]
        if not any(map(lineage.field, refs)):
            # A flow may know a published field by its caption.
            refs = [
                Ref(each.name, field.name)
                for each in document.datasources
                for field in each.fields
                if field.caption == origin.name
            ]
        if not refs:
            cause = "its published data source has no such field"
            self._keep(replace(row, column=origin.name, unresolved=cause))
        for ref in refs:
            for owner, each in lineage.origins(ref):
                self._follow(source.key, owner, each, row, seen | {source.key})

    def _keep(self, row: Column) -> None:
        place = (row.server, row.database, row.schema, row.table, row.column)
        key = (row.datasource, *row.through, *place, row.unresolved)
        if known := self._found.get(key):
            usage = min(known.usage, row.usage, key=_STRONGEST.index)
            row = replace(row, usage=usage, ways=list(dict.fromkeys(known.ways + row.ways)))
        self._found[key] = row
