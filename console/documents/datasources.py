"""Reads one data source, in two steps: a formula can name a field of a later source."""

from msgspec.structs import replace

from console.documents import fields, names
from console.documents.catalog import Catalog, Inputs, Names, is_generated
from console.documents.connections import read_connections
from console.documents.filters import read_filter
from console.documents.limits import spend
from console.documents.markup import USER, Element, child, children, repeated
from console.documents.model import DataSource, DocumentField, Hierarchy, Join, Ref, Use, Way
from console.documents.origins import CONSTANT, OriginReader, Origins
from console.documents.relation_markup import condition, operands, origin_relation
from console.documents.relations import Relations

COLUMN_IS_GONE = "its column is no longer in the data source"
# Each is read, or is known not to use the fields that it names. Any other child counts as a use.
_KNOWN = frozenset(
    {"connection", "object-graph", "extract", "filter", "column", "column-instance", "group"}
    | {"analytic-model", "default-sorts", "drill-paths", "datasource-dependencies", "aliases"}
    | {"folder", "folders-common", "folders-parameters", "field-sort-info", "layout", "style"}
    | {"semantic-values", "date-options", "overridable-settings", "repository-location"}
)
_KNOWN_IN_FIELD = frozenset(
    {"calculation", "aliases", "desc", "members", "range", "semantic-values", "table-calc"}
)


class SourceReader:
    """Construction declares the source's names in the catalog; `link` then resolves them."""

    def __init__(self, element: Element, catalog: Catalog, warnings: list[str]) -> None:
        self._catalog = catalog
        top = child(element, "connection")
        name = element.get("name") or element.get("formatted-name", "")
        self._source = DataSource(name, element.get("caption"), read_connections(top))
        self._origins = OriginReader(self._source, catalog.parameter_name)
        recorded = fields.recorded_fields(top)
        self._relations = Relations(self._source, self._origins, warnings, [*recorded.values()])
        self._relations.read(top, child(element, "object-graph"))
        self._names = Names(recorded, relations=self._relations, mapped=bool(recorded))
        self._calculations: dict[str, fields.Calculation] = {}
        # Whether a column is a saved cluster or has a child that is not known.
        self._has_odd_columns = child(element, "analytic-model") is not None
        self._declare(element)
        catalog.sources[name] = self._names

    def _declare(self, source: Element) -> None:
        for element in repeated(source, "column"):
            name = names.plain(element.get("name", ""))
            field = self._field(name)
            if (calculation := fields.declare_column(element, field)) is not None:
                self._calculations[name] = calculation
            if len(element) and not _KNOWN_IN_FIELD.issuperset([each.tag for each in element]):
                self._has_odd_columns = True
        for element in source.iterchildren("group"):
            field = fields.declare_set(element)
            self._names.fields[field.name] = field
            if element.get(f"{USER}auto-column") == "sheet_link":
                self._names.action_sets.add(field.name)
        for element in source.iterchildren("column-instance"):
            name = names.plain(element.get("name", ""))
            self._names.instances[name] = names.plain(element.get("column", ""))
        if self._source.published:
            self._declare_echoes(child(source, "connection"))

    def _field(self, name: str) -> DocumentField:
        if (field := self._names.fields.get(name)) is None:
            field = self._names.fields[name] = DocumentField(name, "column", None, None)
        return field

    def _declare_echoes(self, top: Element | None) -> None:
        """A published source's formulas are repeated in its connection."""
        for connection in () if top is None else top.iter("connection"):
            if connection.get("class") != "sqlproxy":
                continue
            for element in children(connection, "calculations", "calculation"):
                field = self._field(names.plain(element.get("column", "")))
                fields.declare_echo(element, field, connection.get("dbname", ""))

    def link(self, element: Element) -> DataSource:
        """`element` is the one that this was constructed from, or an equal one."""
        source, graph = self._source, child(element, "object-graph")
        source.fields = list(self._names.fields.values())
        objects = {each.get("id", ""): each for each in children(graph, "objects", "object")}
        sets = {names.plain(each.get("name", "")): each for each in children(element, "group")}
        for field in source.fields:
            self._link_field(field, objects, sets)
        self._link_clusters(element)
        self._read_relationships(graph, objects)
        relations = children(element, "connection", "relation")
        tops = (each for each in relations if each.get("type") == "collection")
        source.logical_tables = max(len(objects), sum(map(len, tops)), 1)
        self._read_filters(element)
        for name, join in self._relations.joined_fields:
            self._use_formula(names.bracketed(name), "join", join)
        for sort in children(element, "default-sorts", "*"):
            self._use_formula(sort.get("using", ""), "listed", "default sort")
        self._use_unknown(element, _KNOWN)
        for column in repeated(element, "column") if self._has_odd_columns else ():
            self._use_unknown(column, _KNOWN_IN_FIELD)
        source.hierarchies = [
            Hierarchy(path.get("name", ""), tuple(names.plain(each.text or "") for each in path))
            for path in children(element, "drill-paths", "drill-path")
        ]
        source.reads = list(self._origins.reads)
        source.uses = list(dict.fromkeys(source.uses))
        return source

    def _link_field(
        self, field: DocumentField, objects: dict[str, Element], sets: dict[str, Element]
    ) -> None:
        name, source = field.name, self._source.name
        if field.echoed:
            return
        stored = self._relations.origins(field.relation, field.column) if field.column else ()
        if name in sets:
            fields.link_set(field, sets[name], self._catalog, source)
        elif name in self._calculations:
            fields.link_calculation(field, self._calculations.pop(name), self._catalog, source)
            if stored and stored[0].kind == "published":
                field.echoed, field.inputs, field.origins = True, (), stored
        else:
            field.origins = stored or self._origins_without_record(name, objects)
            if field.caption and self._relations.is_virtual(field.relation):
                # A virtual connection's columns bear ids, which say nothing to a person.
                field.origins = tuple(replace(each, name=field.caption) for each in field.origins)

    def _origins_without_record(self, name: str, objects: dict[str, Element]) -> Origins:
        if not is_generated(name):
            return self._names.origins_of_missing(name, COLUMN_IS_GONE)
        counted = objects.get(name.removeprefix(f"{names.ROW_COUNT}."))
        return CONSTANT if counted is None else self._relations.row_count(origin_relation(counted))

    def _link_clusters(self, source: Element) -> None:
        """A saved cluster is a group, which is fitted again from its model's fields."""
        models = {
            name.get("name"): self._catalog.mentioned_under(model)
            for model in children(source, "analytic-model")
            for name in children(model, "name", "field")
        }
        for element in repeated(source, "column") if models else ():
            field = self._names.fields[names.plain(element.get("name", ""))]
            inputs = (*field.inputs, *models.get(element.get("parent-model", ""), ()))
            spend(len(inputs))
            field.inputs = tuple(dict.fromkeys(inputs))

    def _read_relationships(self, graph: Element | None, objects: dict[str, Element]) -> None:
        for element in children(graph, "relationships", "relationship"):
            ends = [
                each.get("object-id", "")
                for each in element.iterchildren("first-end-point", "second-end-point")
            ]
            labels = [objects[end].get("caption", end) if end in objects else end for end in ends]
            name = f"relationship {' - '.join(labels)}"
            expression = child(element, "expression")
            first = [objects[end] for end in ends[:1] if end in objects]
            aliases = (each.get("name") for end in first for each in end.iter("relation"))
            origin = tuple(dict.fromkeys(filter(None, aliases)))
            spend(len(origin))
            self._source.joins.append(Join(name, "relationship", condition(expression), origin))
            for operand in operands(expression):
                self._use_formula(operand, "join", name)

    def _read_filters(self, top: Element) -> None:
        source = self._source
        extract = child(top, "extract")
        source.extract = extract is not None and extract.get("enabled") != "false"
        holders = {"data source filter": top}
        if extract is not None and source.extract:
            holders["extract filter"] = extract
            for refresh in children(extract, "connection", "refresh"):
                self._use_formula(refresh.get("increment-key", ""), "filter", "incremental refresh")
        for place, holder in holders.items():
            for element in holder.iterchildren("filter"):
                found = read_filter(element, self._catalog, source.name, extract=holder is extract)
                is_scoped = element.get("logical-table-scoped") in ("true", "1")
                if is_scoped and found.restricts and source.logical_tables > 1:
                    rule = f"{found.rule} (in its own logical table only)"
                    found = replace(found, rule=rule, is_scoped=True)
                source.filters.append(found)
                for ref in (found.field, *found.inputs):
                    self._use(ref, "filter", place)

    def _use_unknown(self, holder: Element, known: frozenset[str]) -> None:
        for ref, place in self._catalog.named_by_unknown(holder, known, [self._source.name]):
            self._use(ref, "listed", place)

    def _use_formula(self, formula: str, way: Way, place: str) -> None:
        inputs = Inputs()
        self._catalog.add_formula(inputs, formula, self._source.name)
        self._source.uses += [Use(ref, way, place) for ref in inputs.fields]
        self._origins.note(inputs.origins, way, place)

    def _use(self, ref: Ref, way: Way, place: str) -> None:
        if self._catalog.field(ref):
            self._source.uses.append(Use(ref, way, place))
        else:
            self._origins.note(self._catalog.placeholder(ref).origins, way, place)
