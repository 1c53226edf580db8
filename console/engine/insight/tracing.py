"""The chains from a column to the sheets of one asset, through the published sources between."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from console.client.insight import Certainty, Chain
from console.documents import lineage as walks
from console.documents.index import fold, fold_table
from console.documents.lineage import Lineage
from console.documents.model import DataSource, Document, Origin, PhysicalTable
from console.engine.insight.library import Library
from console.engine.insight.names import Reading

_CERTAINTIES: tuple[Certainty, ...] = ("uses", "may use")
_WHOLE_TABLE = "table"
_PUBLISHED = "published source "


@dataclass
class _Offer:
    """How a published source hands the column on. Each chain ends at that source's name."""

    fields: dict[str, Chain] = field(default_factory=dict)
    # Set if the source itself needs the column, and so every reader does.
    whole: Chain | None = None


class Tracer:
    def __init__(self, library: Library, readings: list[Reading]) -> None:
        self._library = library
        self._readings = readings
        self._fits: dict[PhysicalTable, list[tuple[Certainty, str | None]]] = {}
        self._offers: dict[int, _Offer] = {}

    def chains(self, asset: int) -> list[Chain]:
        """One for each sheet, and one for each other end. The certain ones come first."""
        if (opened := self._library.open(asset)) is None:
            return []
        document, lineage = opened
        found: dict[object, Chain] = {}
        wholes = list(self._wholes(asset, document))
        for certainty in _CERTAINTIES:
            walked = lineage.chains(partial(self._matches, asset, certainty))
            is_shown = any(each.way for each in walked)
            for each in walked:
                # The column's own unused field is shown only when there is no real use to show.
                if each.way or not is_shown or len(each.fields) > 1:
                    chain = self._joined(asset, each.source, each.origin, each.steps)
                    chain = replace(chain, sheet=each.sheet, way=each.way)
                    found.setdefault(each.sheet or tuple(chain.path), chain)
            for source, chain in wholes:
                if chain.certainty == certainty:
                    for longer in _to_sheets(document, source, chain):
                        found.setdefault(longer.sheet or tuple(longer.path), longer)
        chains = sorted(found.values(), key=_order)
        if any(chain.way == _WHOLE_TABLE for _, chain in wholes):
            # A whole table feeds every field, and a line for each would bury the sheets.
            return [each for each in chains if each.sheet or each.way == _WHOLE_TABLE]
        return chains

    def _matches(self, asset: int, wanted: Certainty, source: DataSource, origin: Origin) -> bool:
        lead = self._lead(asset, source, origin)
        return lead is not None and lead.certainty == wanted

    def _lead(self, asset: int, source: DataSource, origin: Origin) -> Chain | None:
        """The path up to an origin, if the column is on it."""
        if origin.published:
            return self._offer_to(asset, origin.published).fields.get(fold(origin.name))
        if origin.table is None:
            return None
        table, name = source.tables[origin.table], fold(origin.name)
        is_vague = origin.kind == "unresolved"
        found = [
            "may use" if is_vague and column else certainty
            for certainty, column in self._fit(table)
            if column in (None, name) or (is_vague and not name)
        ]
        return _start(table, "uses" if "uses" in found else "may use") if found else None

    def _joined(
        self, asset: int, source: DataSource, origin: Origin, steps: tuple[str, ...]
    ) -> Chain:
        lead = self._lead(asset, source, origin)
        assert lead is not None
        if not origin.published:
            return replace(lead, path=list(steps))
        # The lead already names the published field, so the steps that repeat it are dropped.
        last = next((step for step in reversed(lead.path) if not step.startswith(_PUBLISHED)), None)
        rest = steps[2:] if steps[1:2] == (last,) else steps[1:]
        return replace(lead, path=[*lead.path, *rest])

    def _fit(self, table: PhysicalTable) -> list[tuple[Certainty, str | None]]:
        if table not in self._fits:
            folded = fold_table(table)
            self._fits[table] = [
                (certainty, each.column)
                for each in self._readings
                if (certainty := each.fits(folded))
            ]
        return self._fits[table]

    def _wholes(self, asset: int, document: Document) -> Iterator[tuple[DataSource, Chain]]:
        """The sources that depend on the column, or may, whichever of their fields are shown."""
        for source in document.datasources:
            for name in source.published:
                if whole := self._offer_to(asset, name).whole:
                    yield source, whole
            for table in source.tables:
                for certainty, column in self._fit(table):
                    if column is None:
                        path = [table.label, source.label]
                        yield source, replace(_start(table, certainty), path=path, way=_WHOLE_TABLE)
            for query in source.custom_sql:
                for table in (source.tables[n] for n in query.tables if query.unresolved):
                    if any(column for _, column in self._fit(table)):
                        path = [table.label, f"{query.name} (unresolved: {query.unresolved})"]
                        yield source, replace(_start(table, "may use"), path=path)

    def _offer_to(self, asset: int, url_name: str) -> _Offer:
        if (source := self._library.source(asset, url_name)) is None:
            return _Offer()
        if source.key not in self._offers:
            # The empty offer ends the recursion where two sources read each other.
            self._offers[source.key] = _Offer()
            if opened := self._library.open(source.key):
                self._offers[source.key] = self._offer(source.key, source.name, *opened)
        return self._offers[source.key]

    def _offer(self, asset: int, name: str, document: Document, lineage: Lineage) -> _Offer:
        def ending(chain: Chain) -> Chain:
            return replace(chain, path=[*chain.path, _PUBLISHED + name])

        offer, needs = _Offer(), [chain for _, chain in self._wholes(asset, document)]
        for certainty in _CERTAINTIES:
            match = partial(self._matches, asset, certainty)
            for ref, steps in lineage.dependents(match).items():
                starts = [each for each in lineage.origins(ref) if match(*each)]
                start = next((s for s in starts if walks.origin_label(*s) == steps[0]), starts[0])
                offer.fields.setdefault(fold(ref.name), ending(self._joined(asset, *start, steps)))
            needs += [
                replace(self._joined(asset, each.source, each.origin, each.steps), way=each.way)
                for each in lineage.chains(match)
                if each.way
            ]
        offer.whole = ending(min(needs, key=lambda c: c.certainty != "uses")) if needs else None
        return offer


def _start(table: PhysicalTable, certainty: Certainty) -> Chain:
    return Chain(certainty=certainty, path=[], table=table.label, server=table.server)


def _to_sheets(document: Document, source: DataSource, chain: Chain) -> list[Chain]:
    sheets = [each.name for each in document.worksheets if source.name in each.sources]
    return [replace(chain, path=[*chain.path, name], sheet=name) for name in sheets] or [chain]


def _order(chain: Chain) -> tuple[bool, bool, bool, str]:
    return chain.certainty != "uses", not chain.sheet, not chain.way, fold(chain.sheet or "")
