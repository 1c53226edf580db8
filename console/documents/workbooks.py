"""Reads what a workbook has beside its sources: sheets, dashboards, stories, actions, blends."""

from collections.abc import Iterable
from urllib.parse import unquote

from console.documents import names, redact
from console.documents.catalog import Catalog
from console.documents.filters import read_filter
from console.documents.markup import Element, child, children, repeated, settings
from console.documents.model import Action, Dashboard, Document, Filter, Join, Ref, Use, Way
from console.documents.sheets import WorksheetReader, declared_fields, simple_id

_NOT_ACTIONS = ("datasources", "datasource-dependencies")
# Each is read, or is known not to use the fields that it names. Any other child counts as a use.
_KNOWN = frozenset(
    {"datasources", "worksheets", "dashboards", "actions", "shared-views", "datagraph", "windows"}
    | {"datasource-relationships", "style", "thumbnails", "external", "preferences", "mapsources"}
)
_KNOWN_IN_DASHBOARD = frozenset({*_NOT_ACTIONS, "zones", "devicelayouts", "style"})
_KNOWN_IN_ZONE = frozenset({"zone", "zone-style", "formatted-text", "layout-cache", "flipboard"})


class WorkbookReader:
    def __init__(self, root: Element, catalog: Catalog, document: Document) -> None:
        self._root = root
        self._catalog = catalog
        self._document = document
        self._uses: dict[Use, None] = {}

    def read(self) -> None:
        self._read_sheets(self._read_shared_filters())
        sheets = {sheet.name for sheet in self._document.worksheets}
        for element in repeated(self._root, "dashboards", "dashboard"):
            self._read_dashboard(element, sheets)
        self._read_actions()
        self._read_blends()
        for graph in children(self._root, "datagraph"):
            self._use(self._catalog.mentioned_under(graph), "action", "zone visibility")
        self._use_generated_sets()
        self._use_unknown(self._root, _KNOWN, self._catalog)
        self._use_parameter_controls()
        self._document.uses = list(self._uses)

    def _use(self, refs: Iterable[Ref], way: Way, place: str) -> None:
        for ref in refs:
            if self._catalog.field(ref):
                self._uses[Use(ref, way, place)] = None

    def _use_unknown(self, holder: Element, known: frozenset[str], catalog: Catalog) -> None:
        for ref, place in catalog.named_by_unknown(holder, known, catalog.sources):
            self._use([ref], "listed", place)

    def _use_parameter_controls(self) -> None:
        """Only its window says that a sheet shows a parameter's control."""
        sheets = {sheet.name: sheet for sheet in self._document.worksheets}
        for window in repeated(self._root, "windows", "window"):
            if (sheet := sheets.get(window.get("name", ""))) is None:
                continue
            cards = (each for each in window.iter("card") if each.get("type") == "parameter")
            shown = (r for card in cards for r in self._catalog.mentioned_in(card.get("param", "")))
            uses = [Use(ref, "shelf") for ref in shown if self._catalog.field(ref)]
            sheet.uses = list(dict.fromkeys([*sheet.uses, *uses])) if uses else sheet.uses

    def _read_shared_filters(self) -> dict[str, list[Filter]]:
        shared: dict[str, list[Filter]] = {}
        for view in children(self._root, "shared-views", "shared-view"):
            catalog = self._catalog.within_sheet()
            declared_fields(view, catalog)
            for element in children(view, "filter"):
                found = read_filter(element, catalog)
                shared.setdefault(found.field.source, []).append(found)
                self._document.shared_filters.append(found)
                self._use((found.field, *found.inputs), "filter", "shared filter")
        return shared

    def _read_sheets(self, shared: dict[str, list[Filter]]) -> None:
        windows = repeated(self._root, "windows", "window")
        hidden = {window.get("name") for window in windows if window.get("hidden") == "true"}
        for element in repeated(self._root, "worksheets", "worksheet"):
            sheet = WorksheetReader(element, self._catalog).read(shared)
            sheet.hidden = sheet.name in hidden
            self._document.worksheets.append(sheet)

    def _read_dashboard(self, element: Element, sheets: set[str]) -> None:
        name = element.get("name", "")
        is_story = element.get("type") == "storyboard"
        place = f"{'story' if is_story else 'dashboard'} {name}"
        catalog = self._catalog.within_sheet()
        declared = declared_fields(element, catalog)
        zones = list(element.iter("zone"))
        texts = [zone.get("param") for zone in zones] + [run.text for run in element.iter("run")]
        shown = {ref: None for text in texts if text for ref in catalog.mentioned_in(text)}
        self._use(shown, "shelf", place)
        self._use((ref for ref in declared if ref not in shown), "listed", place)
        self._use_unknown(element, _KNOWN_IN_DASHBOARD, catalog)
        for zone in filter(len, zones):
            self._use_unknown(zone, _KNOWN_IN_ZONE, catalog)
        if is_story:
            points = list(element.iter("story-point"))
            for point in points:
                self._use(catalog.mentioned_under(point), "shelf", place)
            captured = tuple(sheet for point in points if (sheet := point.get("captured-sheet")))
            self._document.stories.append(Dashboard(name, captured, simple_id(element)))
        else:
            held = sorted(sheets.intersection(zone.get("name", "") for zone in zones))
            self._document.dashboards.append(Dashboard(name, tuple(held), simple_id(element)))

    def _read_actions(self) -> None:
        holder = child(self._root, "actions")
        catalog = self._catalog.within_sheet()
        self._use(declared_fields(holder, catalog), "action", "actions")
        for element in children(holder, "*"):
            if element.tag in _NOT_ACTIONS or element.tag.startswith("_.fcp."):
                continue
            name, caption = names.plain(element.get("name", "")), element.get("caption")
            lines = [
                f"{each.tag} {settings(each, without=('caption',))}"
                for each in element.iterdescendants()
                if each.attrib and not each.tag.startswith("_.fcp.")
            ]
            definition = redact.text(unquote("\n".join(sorted(lines))))
            self._document.actions.append(Action(name, caption, definition))
            self._use(catalog.mentioned_in(definition), "action", f"action {caption or name}")

    def _read_blends(self) -> None:
        holder = child(self._root, "datasource-relationships")
        catalog = self._catalog.within_sheet()
        declared_fields(holder, catalog)
        labels = {source.name: source.label for source in self._document.datasources}
        for element in children(holder, "datasource-relationship"):
            ends = [element.get("source", ""), element.get("target", "")]
            links = [
                [names.parts(link.get(side, "")) for side in ("key", "value")]
                for link in children(element, "column-mapping", "map")
            ]
            pairs = sorted(" = ".join(names.bracketed(path[-1]) for path in link) for link in links)
            self._document.blends.append(
                Join(f"blend {' - '.join(ends)}", "blend", " AND ".join(pairs))
            )
            place = f"blend {' - '.join(labels.get(end, end) for end in ends)}"
            self._use((catalog.locate(path) for link in links for path in link), "join", place)

    def _use_generated_sets(self) -> None:
        """The sets that Tableau makes for actions and exclusions use their fields."""
        on_sheets = {use.field for sheet in self._document.worksheets for use in sheet.uses}
        for source in self._document.datasources:
            generated = (
                Ref(source.name, each.name)
                for each in source.fields
                if each.kind == "generated" and each.inputs
            )
            self._use((ref for ref in generated if ref not in on_sheets), "action", "actions")
