"""One asset's document, in the words of the person who looks at it."""

from collections.abc import Iterator

from msgspec import convert

from console.client.contents import Connection, Contents, Field, Query, Rule, Sheet, Source
from console.client.insight import Placed, Usage
from console.documents import model
from console.documents.captions import Captions
from console.documents.lineage import Lineage
from console.documents.model import PARAMETERS, DataSource, Document, Ref
from console.engine.insight.columns import column_usage
from console.engine.insight.library import Library
from console.engine.insight.usage import Evidence, field_usage


def describe(
    library: Library, asset: int, evidence: Evidence, downstream: list[Placed]
) -> Contents | None:
    if (opened := library.open(asset)) is None:
        return None
    document, lineage = opened
    labels = {source.name: source.label for source in document.datasources}
    missing = [
        f"It reads the published data source {name}, which is not in its site."
        for source in document.datasources
        for name in source.published
        if library.source(asset, name) is None
    ]
    above = [*library.links[asset].values(), *(flow for flow, _ in library.outputs(asset))]
    missing += [
        f"It reads the virtual connection {each.settings.get('resourceName') or each.virtual}, "
        "which is not known here. Its data policies may restrict the rows."
        for source in document.datasources
        for each in source.connections
        if each.virtual is not None and library.source(asset, each.virtual) is None
    ]
    return Contents(
        datasources=[_source(source, lineage) for source in document.datasources],
        columns=column_usage(library, asset, evidence),
        fields=list(_fields(document, field_usage(document, lineage, evidence))),
        sql=[query for source in document.datasources for query in _queries(source)],
        sheets=list(_sheets(document, lineage)),
        security=[
            Rule(
                datasource=labels.get(rule.source, rule.source),
                field=rule.label,
                state=rule.state,
                sheets=list(rule.sheets),
            )
            for rule in document.security
            if not document.policies
        ]
        + list(_policies(library, asset, above)),
        steps=list(map(str, document.steps)),
        upstream=list(dict.fromkeys(above)),
        downstream=downstream,
        warnings=list(dict.fromkeys([*missing, *document.warnings])),
    )


def _policies(library: Library, asset: int, above: list[Placed]) -> Iterator[Rule]:
    """Its own data policies, and those of the virtual connections that it reads."""
    holders = {asset: "this virtual connection"}
    holders |= {each.key: each.name for each in above if each.kind == "virtualconnection"}
    for key, name in holders.items():
        for policy in opened[0].policies if (opened := library.open(key)) else ():
            state = "policy" if policy.id else "unknown"
            yield Rule(datasource=name, field=policy.name, state=state, sheets=[])


def _source(source: DataSource, lineage: Lineage) -> Source:
    return Source(
        name=source.label,
        extract=source.extract,
        connections=convert(source.connections, list[Connection], from_attributes=True),
        tables=[table.label for table in source.tables],
        joins=[f"{join.kind}: {join.condition}" for join in source.joins],
        filters=[_filter(each, lineage) for each in source.filters],
    )


def _fields(document: Document, usage: dict[Ref, Usage]) -> Iterator[Field]:
    captions = Captions(document)
    for source in document.datasources:
        for each in sorted(source.fields, key=_authored_first):
            state = usage[Ref(source.name, each.name)]
            if each.kind != "generated" or state == "used":
                formula = captions.formula(each.formula or each.definition, source.name)
                yield Field(
                    datasource=source.label,
                    name=each.name,
                    label=each.label,
                    kind=each.kind,
                    datatype=each.datatype,
                    usage=state,
                    formula=formula or None,
                )
    for parameter in document.parameters:
        yield Field(
            datasource=PARAMETERS,
            name=parameter.name,
            label=parameter.label,
            kind="parameter",
            datatype=parameter.datatype,
            usage=usage[Ref(PARAMETERS, parameter.name)],
            formula=parameter.value or None,
        )


def _authored_first(field: model.DocumentField) -> tuple[bool, bool, str]:
    return field.kind == "generated", field.kind == "column", field.label.casefold()


def _queries(source: DataSource) -> Iterator[Query]:
    for each in source.custom_sql:
        yield Query(
            datasource=source.label,
            name=each.name,
            sql=each.sql,
            tables=[source.tables[number].label for number in each.tables],
            unresolved=each.unresolved or None,
        )
    for connection in source.connections:
        if connection.initial_sql:
            yield Query(datasource=source.label, name="Initial SQL", sql=connection.initial_sql)


def _sheets(document: Document, lineage: Lineage) -> Iterator[Sheet]:
    for kind, holders in (("dashboard", document.dashboards), ("story", document.stories)):
        yield from (Sheet(name=each.name, kind=kind, shows=list(each.sheets)) for each in holders)
    for sheet in document.worksheets:
        yield Sheet(
            name=sheet.name,
            kind="worksheet",
            hidden=sheet.hidden,
            shows=list(dict.fromkeys(_label(u.field, lineage, sheet.name) for u in sheet.uses)),
            filters=[_filter(each, lineage, sheet.name) for each in sheet.filters],
        )


def _filter(rule: model.Filter, lineage: Lineage, sheet: str = "") -> str:
    where = " (on the extract)" if rule.extract else ""
    return f"{_label(rule.field, lineage, sheet)}{where}: {rule.rule}"


def _label(ref: Ref, lineage: Lineage, sheet: str) -> str:
    found = lineage.field(ref, sheet)
    return found.label if found else ref.name
