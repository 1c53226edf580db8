"""The chains from a column to the sheets of one asset, through the published sources between."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from console.client.insight import Certainty, Chain, Placed
from console.documents import lineage as walks
from console.documents.index import fold, fold_table
from console.documents.lineage import Lineage
from console.documents.model import DataSource, Document, FlowOutput, Origin, PhysicalTable
from console.documents.virtual import virtual_tables
from console.engine.insight.library import Library
from console.engine.insight.names import Readings

_CERTAINTIES: tuple[Certainty, ...] = ("uses", "may use")
_WHOLE_TABLE = "table"
_STEPS = {
    "datasource": "published source ",
    "flow": "flow ",
    "virtualconnection": "virtual connection ",
}


@dataclass
class _Offer:
    """How a published source hands the column on. Each chain ends at that source's name."""

    fields: dict[str, Chain] = field(default_factory=dict)
    # Set if the source itself needs the column, and so every reader does.
    whole: Chain | None = None
    # For a flow's output: all of its columns, affected or not.
    columns: set[str] = field(default_factory=set)

    def lead(self, column: str) -> Chain | None:
        """A column that a flow is not seen to write may be any of those that it does."""
        if column in self.columns:
            return self.fields.get(column)
        return _doubted(next(iter(self.fields.values()), None))


class Tracer:
    def __init__(self, library: Library, readings: Readings) -> None:
        self._library = library
        self._readings = readings
        self._fits: dict[PhysicalTable, list[tuple[Certainty, str | None]]] = {}
        self._offers: dict[int, _Offer] = {}
        self._written: dict[int, list[_Offer]] = {}

    def chains(self, asset: int) -> list[Chain]:
        """One for each sheet, and one for each other end. The certain ones come first."""
        opened = self._library.open(asset)
        chains = self._within(asset, *opened) if opened else []
        # A flow can write a column that the source's own document does not show.
        written = self._written_to(asset)
        if written and _surest([*chains, written]) is written:
            chains.insert(0, replace(written, way="offered"))
        return chains

    def _within(self, asset: int, document: Document, lineage: Lineage) -> list[Chain]:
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
        chains = _on_dashboards(sorted(found.values(), key=_order), document)
        if any(chain.way == _WHOLE_TABLE for _, chain in wholes):
            # A whole table feeds every field, and a line for each would bury the sheets.
            return [each for each in chains if each.sheet or each.way == _WHOLE_TABLE]
        return chains

    def _matches(self, asset: int, wanted: Certainty, source: DataSource, origin: Origin) -> bool:
        lead = self._lead(asset, source, origin)
        return lead is not None and lead.certainty == wanted

    def _lead(self, asset: int, source: DataSource, origin: Origin) -> Chain | None:
        """The path up to an origin, if the column is on it."""
        if origin.table is None:
            fields = self._offer_to(asset, origin.published).fields if origin.published else {}
            lead = fields.get(fold(origin.name)) if origin.name else _surest(list(fields.values()))
            if origin.kind != "unresolved":
                return lead
            return _doubted(lead) or self._by_table_name(source, origin)
        if origin.kind != "constant" and (offers := self._flows_into(asset)):
            leads = (offer.lead(fold(origin.name)) for offer in offers)
            if lead := _surest(list(filter(None, leads))):
                return lead
        table, name = source.tables[origin.table], fold(origin.name)
        is_vague = origin.kind == "unresolved"
        found = [
            "may use" if is_vague and column else certainty
            for certainty, column in self._fit(table)
            if column in (None, name) or (is_vague and not name)
        ]
        return _start(table, "uses" if "uses" in found else "may use") if found else None

    def _by_table_name(self, source: DataSource, origin: Origin) -> Chain | None:
        for table in virtual_tables(source, origin):
            if any(column in (None, fold(origin.name)) for _, column in self._fit(table)):
                path = [f"{table.label}.{origin.name} (unresolved: {origin.cause})"]
                return replace(_start(table, "may use"), path=path)
        return None

    def _joined(
        self, asset: int, source: DataSource, origin: Origin, steps: tuple[str, ...]
    ) -> Chain:
        lead = self._lead(asset, source, origin)
        assert lead is not None
        if not lead.path:
            return replace(lead, path=list(steps))
        # The lead already names the published field, so the steps that repeat it are dropped.
        assets = tuple(_STEPS.values())
        last = next((step for step in reversed(lead.path) if not step.startswith(assets)), None)
        rest = steps[2:] if steps[1:2] == (last,) else steps[1:]
        return replace(lead, path=[*lead.path, *rest])

    def _fit(self, table: PhysicalTable) -> list[tuple[Certainty, str | None]]:
        if table not in self._fits:
            self._fits[table] = self._readings.fitting(fold_table(table))
        return self._fits[table]

    def _wholes(self, asset: int, document: Document) -> Iterator[tuple[DataSource, Chain]]:
        """The sources that depend on the column, or may, whichever of their fields are shown."""
        for source in document.datasources:
            offers = [self._offer_to(asset, name) for name in source.upstream]
            for offer in (*offers, *self._flows_into(asset)):
                if offer.whole:
                    yield source, offer.whole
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
                self._offers[source.key] = self._offer(source, *opened)
            elif written := self._written_to(source.key):
                self._offers[source.key].whole = _doubted(_through(written, source))
        return self._offers[source.key]

    def _written_to(self, asset: int) -> Chain | None:
        offers = self._flows_into(asset)
        return _surest([c for each in offers for c in (each.whole, *each.fields.values()) if c])

    def _flows_into(self, asset: int) -> list[_Offer]:
        if asset not in self._written:
            # The empty list ends the recursion where a flow reads the source that it writes.
            self._written[asset] = []
            self._written[asset] = [self._output(*each) for each in self._library.outputs(asset)]
        return self._written[asset]

    def _output(self, flow: Placed, output: FlowOutput) -> _Offer:
        opened = self._library.open(flow.key)
        assert opened is not None
        made = self._offer(flow, *opened)
        fields = {
            fold(column): chain
            for column, name in output.columns.items()
            if (chain := made.fields.get(fold(name)))
        }
        needs = (made.whole, *(made.fields.get(fold(name)) for name in output.needs))
        return _Offer(fields, _surest(list(filter(None, needs))), set(map(fold, output.columns)))

    def _offer(self, holder: Placed, document: Document, lineage: Lineage) -> _Offer:
        asset, ending = holder.key, partial(_through, holder=holder)
        offer, needs = _Offer(), [chain for _, chain in self._wholes(asset, document)]
        for certainty in _CERTAINTIES:
            match = partial(self._matches, asset, certainty)
            fed, starts = lineage.dependents(match), defaultdict(list)
            for start in lineage.origins_of_all(list(fed)):
                if match(*start):
                    starts[walks.origin_label(*start)].append(start)
            for ref, steps in fed.items():
                start, *namesakes = starts[steps[0]]
                if namesakes:
                    start = next(s for s in lineage.origins(ref) if s in starts[steps[0]])
                offer.fields.setdefault(fold(ref.name), ending(self._joined(asset, *start, steps)))
            # A flow's uses belong to its outputs. Only what its queries name is needed by all.
            needs += [
                replace(self._joined(asset, each.source, each.origin, each.steps), way=each.way)
                for each in lineage.chains(match)
                if each.way and not (document.kind == "flow" and each.fields)
            ]
        whole = _surest(needs)
        offer.whole = whole and ending(whole)
        if document.kind == "datasource":
            # A flow may know a published field by its caption.
            fields = [each for source in document.datasources for each in source.fields]
            taken = {each.name for each in fields}
            for each in fields:
                if each.label not in taken and (chain := offer.fields.get(fold(each.name))):
                    offer.fields.setdefault(fold(each.label), chain)
        return offer


def _through(chain: Chain, holder: Placed) -> Chain:
    certainty = "may use" if holder.kind == "virtualconnection" else chain.certainty
    path = [*chain.path, _STEPS[holder.kind] + holder.name]
    return replace(chain, certainty=certainty, path=path, above=len(path))


def _on_dashboards(chains: list[Chain], document: Document) -> list[Chain]:
    """A sheet is also shown through another's tooltip, and a dashboard through a story."""
    tooltips = _holders((each.name, each.tooltip_sheets) for each in document.worksheets)
    dashboards = _holders((each.name, each.sheets) for each in document.dashboards)
    stories = _holders((each.name, each.sheets) for each in document.stories)
    places = {each.name: at for at, each in enumerate((*document.dashboards, *document.stories))}

    def showing(sheet: str) -> list[str]:
        shown = {sheet, *tooltips[sheet]}
        names = {name for each in shown for name in dashboards[each]}
        names |= {name for each in shown | names for name in stories[each]}
        return sorted(names, key=places.__getitem__)

    return [replace(c, dashboards=showing(c.sheet)) if c.sheet else c for c in chains]


def _holders(contents: Iterable[tuple[str, Iterable[str]]]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for holder, names in contents:
        for name in names:
            found[name].append(holder)
    return found


def _doubted(chain: Chain | None) -> Chain | None:
    return chain and replace(chain, certainty="may use")


def _surest(chains: list[Chain]) -> Chain | None:
    return min(chains, key=lambda each: each.certainty != "uses", default=None)


def _start(table: PhysicalTable, certainty: Certainty) -> Chain:
    return Chain(certainty=certainty, path=[], table=table.label, server=table.server)


def _to_sheets(document: Document, source: DataSource, chain: Chain) -> list[Chain]:
    sheets = [each.name for each in document.worksheets if source.name in each.sources]
    return [replace(chain, path=[*chain.path, name], sheet=name) for name in sheets] or [chain]


def _order(chain: Chain) -> tuple[bool, bool, bool, str]:
    return chain.certainty != "uses", not chain.sheet, not chain.way, fold(chain.sheet or "")
