"""Reads a worksheet: which fields it uses, and how."""

from collections.abc import Iterable

from console.documents import fields, names
from console.documents.catalog import Catalog
from console.documents.filters import read_filter, shown_measures
from console.documents.limits import LINK_STEPS, spend
from console.documents.markup import USER, Element, child, children, settings
from console.documents.model import PARAMETERS, DocumentField, Filter, Ref, Use, Way, Worksheet
from console.documents.origins import CONSTANT

_SHELVES = {"rows": "rows", "cols": "columns"}
# Formats outlive the fields that they were set on, so they are no use.
_READ_APART = frozenset(
    {"view", "style", "datasources", "datasource-dependencies", "filter", "slices"}
)
_KNOWN = ("table", "layout-options", "simple-id", "repository-location")
# The attributes that decide what a sheet computes. Older releases write every sort as `sort`.
_SORT = ("column", "dimension-to-sort", "direction", "using", "measure-to-sort-by")
_SORTS = ("sort", "computed-sort", "alphabetic-sort", "natural-sort", "shelf-sort-v2")
_ANALYTICS = {
    "reference-line": ("formula", "value", "value-column", "scope"),
    "trendline": ("enabled", "fit", "degree"),
}
_TOOLTIP_SHEET = '<Sheet name="'


def declared_fields(holder: Element | None, catalog: Catalog) -> dict[Ref, Element]:
    """The `column` elements of a holder's dependency lists. Its instances go into the catalog."""
    declared = {}
    for listing in children(holder, "datasource-dependencies"):
        source = listing.get("datasource", "")
        for element in listing.iterchildren("column"):
            declared[Ref(source, names.plain(element.get("name", "")))] = element
        for element in listing.iterchildren("column-instance"):
            declared.setdefault(catalog.declare_instance(source, element), element)
    return declared


def simple_id(element: Element) -> str:
    found = child(element, "simple-id")
    return "" if found is None else found.get("uuid", "")


class WorksheetReader:
    def __init__(self, element: Element, catalog: Catalog) -> None:
        self._element = element
        self._catalog = catalog.within_sheet()
        self._table = child(element, "table")
        self._view = child(self._table, "view")
        self._panes = list(children(self._table, "panes", "pane"))
        self._sheet = Worksheet(element.get("name", ""), id=simple_id(element))
        self._uses: dict[Use, None] = {}

    def read(self, shared: dict[str, list[Filter]]) -> Worksheet:
        """`shared` holds the filters that apply to every sheet on a source."""
        sheet = self._sheet
        declared = declared_fields(self._view, self._catalog)
        self._define_local_fields(declared)
        self._read_shelves(declared)
        self._read_filters()
        named = [each.get("name", "") for each in children(self._view, "datasources", "datasource")]
        sources = dict.fromkeys([*named, *(use.field.source for use in self._uses)])
        sheet.sources = tuple(source for source in sources if source != PARAMETERS)
        for source in sheet.sources:
            for each in shared.get(source, ()):
                spend(LINK_STEPS * (1 + len(each.inputs)))
                self._use((each.field, *each.inputs), "filter")
        unknown = self._catalog.named_by_unknown(self._element, _KNOWN, sheet.sources)
        self._use((ref for ref, _ in unknown), "listed")
        self._use_listed(declared)
        self._describe_shelves()
        sheet.uses = list(self._uses)
        for ref, field in self._catalog.local_fields.items():
            sheet.local_fields.setdefault(ref.source, []).append(field)
        return sheet

    def _use(self, refs: Iterable[Ref], way: Way) -> None:
        catalog = self._catalog
        for ref in refs:
            if catalog.field(ref) is None:
                catalog.local_fields[ref] = catalog.placeholder(ref)
            self._uses[catalog.use(ref, way)] = None

    def _define_local_fields(self, declared: dict[Ref, Element]) -> None:
        """Ad hoc formulas, and formulas of which only the sheet's copy is left."""
        catalog, pending = self._catalog, []
        for ref, element in declared.items():
            if element.get("is-adhoc-cluster") == "true" and catalog.field(ref) is None:
                # The sheet's model names the fields that it is fitted from, which uses them.
                catalog.local_fields[ref] = DocumentField(
                    ref.name, "generated", element.get("caption"), None, origins=CONSTANT
                )
            if not len(element) or ref.source == PARAMETERS:
                continue
            ad_hoc = element.get(f"{USER}unnamed") is not None
            if ad_hoc or catalog.field(ref) is None:
                field = DocumentField(ref.name, "column", None, None, echoed=not ad_hoc)
                if (calculation := fields.declare_column(element, field)) is not None:
                    catalog.local_fields[ref] = field
                    pending.append((field, calculation, ref.source))
        for field, calculation, source in pending:
            fields.link_calculation(field, calculation, catalog, source)

    def _read_shelves(self, declared: Iterable[Ref]) -> None:
        """Any mention counts, so that a shelf that Tableau adds later is not missed."""
        holders = [*children(self._element, "layout-options")]
        for parent in (self._table, self._view):
            holders += [each for each in children(parent, "*") if each.tag not in _READ_APART]
        for listing in children(self._view, "datasource-dependencies"):
            holders += listing.iter("table-calc")
        catalog = self._catalog
        mentioned = catalog.mentioned_under(*holders)
        if missing := {ref for ref in mentioned if catalog.field(ref) is None}:
            # A tooltip or a sort can still name a field that was deleted long ago.
            encodings = [each for pane in self._panes for each in children(pane, "encodings")]
            shelves = [each for each in holders if each.tag in (*_SHELVES, "pages")]
            missing.difference_update(declared, catalog.mentioned_under(*shelves, *encodings))
        self._use((ref for ref in mentioned if ref not in missing), "shelf")

    def _read_filters(self) -> None:
        catalog = self._catalog
        for element in children(self._view, "filter"):
            found = read_filter(element, catalog)
            self._use(shown_measures(element, catalog), "shelf")
            # What is selected for an action is the state of a window, not part of the design.
            source = catalog.sources.get(found.field.source)
            if source and found.field.name in source.action_sets:
                self._use([found.field], "action")
            else:
                self._use((found.field, *found.inputs), "filter")
                self._sheet.filters.append(found)

    def _use_listed(self, declared: dict[Ref, Element]) -> None:
        """The dependency list counts as use, where no other use explains an entry."""
        unexplained = dict.fromkeys(declared)
        self._explain([use.field for use in self._uses], unexplained)
        inputs = {each for ref in unexplained for each in self._inputs(ref)}
        for ref in sorted(unexplained, key=inputs.__contains__):
            if ref in unexplained:
                self._use([ref], "listed")
                self._explain([ref], unexplained)

    def _explain(self, used: list[Ref], unexplained: dict[Ref, None]) -> None:
        for ref in used:
            unexplained.pop(ref, None)
        while used and unexplained:
            for each in self._inputs(used.pop()):
                if each in unexplained:
                    del unexplained[each]
                    used.append(each)

    def _inputs(self, ref: Ref) -> tuple[Ref, ...]:
        field = self._catalog.field(ref)
        return field.inputs if field else ()

    def _describe_shelves(self) -> None:
        shelves = {
            _SHELVES[each.tag]: each.text or ""
            for each in children(self._table, "*")
            if each.tag in _SHELVES
        }
        shelves["pages"] = ", ".join(
            each.text or "" for each in children(self._table, "pages", "*")
        )
        shelves["marks"] = "\n".join(map(_describe_marks, self._panes))
        shelves.update(self._describe_computing())
        own = "".join(f"{names.bracketed(source)}." for source in self._sheet.sources[:1])
        self._sheet.shelves = {key: text.replace(own, "") for key, text in shelves.items() if text}
        tooltips = (each for pane in self._panes for each in children(pane, "customized-tooltip"))
        embeds = "".join(run.text or "" for each in tooltips for run in each.iter("run")).split(
            _TOOLTIP_SHEET
        )
        self._sheet.tooltip_sheets = tuple(
            dict.fromkeys(text.partition('"')[0] for text in embeds[1:])
        )

    def _describe_computing(self) -> dict[str, str]:
        keys = ("sorts", "analytics", "table calculations")
        found: dict[str, set[str]] = {key: set() for key in keys}
        tags = (*_SORTS, *_ANALYTICS, "table-calc")
        for each in () if self._table is None else self._table.iter(*tags):
            if each.tag in _ANALYTICS:
                found["analytics"].add(f"{each.tag} {_values(each, _ANALYTICS[each.tag])}")
            elif each.tag in _SORTS:
                if each.get("class") != "manual":
                    found["sorts"].add(_values(each, _SORT))
            elif (holder := each.getparent()) is not None and holder.tag == "column-instance":
                parts = ", ".join(filter(None, map(settings, each.iter())))
                found["table calculations"].add(f"{holder.get('column')}: {parts}")
        return {key: "\n".join(sorted(lines)) for key, lines in found.items()}


def _values(element: Element, keys: tuple[str, ...]) -> str:
    return " ".join(filter(None, map(element.get, keys)))


def _describe_marks(pane: Element) -> str:
    kinds = [each.get("class", "") for each in children(pane, "mark")]
    encodings = [f"{each.tag} {each.get('column')}" for each in children(pane, "encodings", "*")]
    return ", ".join([*kinds, *encodings])
