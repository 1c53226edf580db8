"""One asset's document, in the words of the person who looks at it."""

from collections.abc import Iterator

from msgspec import convert
from msgspec.structs import replace

from console.client.contents import Column, Connection, Contents, Field, Query, Rule, Sheet, Source
from console.client.insight import Placed, Usage
from console.documents import model
from console.documents.captions import Captions
from console.documents.model import PARAMETERS, DataSource, Document, Ref
from console.engine.insight.columns import column_usage
from console.engine.insight.library import Library
from console.engine.insight.usage import Evidence, field_usage
from console.store import database, scope


def describe(
    library: Library,
    asset: int,
    evidence: Evidence,
    downstream: list[Placed],
    doubts: dict[int, str],
) -> Contents | None:
    if (opened := library.open(asset)) is None:
        return None
    document, lineage = opened
    captions = Captions(document)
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
        datasources=[_source(source, captions) for source in document.datasources],
        columns=[
            _named(each, document, captions) for each in column_usage(library, asset, evidence)
        ],
        fields=list(_fields(document, captions, field_usage(document, lineage, evidence))),
        sql=[query for source in document.datasources for query in _queries(source)],
        sheets=list(_sheets(document, captions)),
        security=row_security(library, asset, document, doubts),
        steps=list(map(str, document.steps)),
        upstream=list(dict.fromkeys(above)),
        downstream=downstream,
        warnings=list(dict.fromkeys([*missing, *document.warnings])),
    )


def _source(source: DataSource, captions: Captions) -> Source:
    return Source(
        name=source.label,
        extract=source.extract,
        connections=convert(source.connections, list[Connection], from_attributes=True),
        tables=[table.label for table in source.tables],
        joins=[_join(each, source, captions) for each in source.joins],
        filters=[_filter(each, captions) for each in source.filters],
    )


def _join(join: model.Join, source: DataSource, captions: Captions) -> str:
    """A relationship names fields. Any other join names columns, which have no captions."""
    if join.kind == "relationship":
        return f"{join.kind}: {captions.formula(join.condition, source.name)}"
    return f"{join.kind}: {join.condition}"


def _named(column: Column, document: Document, captions: Captions) -> Column:
    """Lineage that stops short of a table ends at a field, which goes by its caption."""
    if column.table or not column.unresolved:
        return column
    owners = (each.name for each in document.datasources if each.label == column.datasource)
    return replace(column, column=captions.field(column.column, next(owners, "")))


def _fields(document: Document, captions: Captions, usage: dict[Ref, Usage]) -> Iterator[Field]:
    for source in document.datasources:
        for each in sorted(source.fields, key=_authored_first):
            state = usage[Ref(source.name, each.name)]
            if each.kind != "generated" or state == "used":
                show = captions.formula if each.formula else captions.text
                formula = show(each.formula or each.definition, source.name)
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


def _sheets(document: Document, captions: Captions) -> Iterator[Sheet]:
    for kind, holders in (("dashboard", document.dashboards), ("story", document.stories)):
        yield from (Sheet(name=each.name, kind=kind, shows=list(each.sheets)) for each in holders)
    for sheet in document.worksheets:
        yield Sheet(
            name=sheet.name,
            kind="worksheet",
            hidden=sheet.hidden,
            shows=list(dict.fromkeys(_label(use.field, captions) for use in sheet.uses)),
            filters=[_filter(each, captions) for each in sheet.filters],
        )


def _filter(rule: model.Filter, captions: Captions) -> str:
    where = " (on the extract)" if rule.extract else ""
    return f"{_label(rule.field, captions)}{where}: {captions.text(rule.rule, rule.field.source)}"


def _label(ref: Ref, captions: Captions) -> str:
    return captions.field(ref.name, ref.source).removeprefix(":")


async def outdated(db: database.Connection, library: Library) -> dict[int, str]:
    """Why the stored document of an asset may no longer be what the server has."""
    return {
        each.key: "it is waiting for a deep pull" if each.queued else "its last deep pull failed"
        for each in await scope.page_of(db, library.links)
        if each.queued or each.last_result == "FAILURE"
    }


def row_security(
    library: Library, asset: int, document: Document, doubts: dict[int, str]
) -> list[Rule]:
    """Its own rules, and those that it inherits from the sources that it reads."""
    rules = list(_own(document, [], "this virtual connection"))
    # A flow reads as the account that runs it, so nothing is inherited by or through one.
    if document.kind != "flow":
        rules += _inherited(library, asset, document, doubts, [])
    return [rule for place, rule in enumerate(rules) if rule not in rules[:place]]


def _own(document: Document, through: list[str], holder: str) -> Iterator[Rule]:
    for policy in document.policies:
        state = "policy" if policy.id else "unknown"
        yield Rule(datasource=holder, field=policy.name, state=state, sheets=[], through=through)
    labels = {source.name: source.label for source in document.datasources}
    for rule in () if document.policies else document.security:
        yield Rule(
            datasource=holder if through else labels.get(rule.source, rule.source),
            field=rule.label,
            state=rule.state,
            sheets=list(rule.sheets),
            through=through,
        )


def _inherited(
    library: Library, asset: int, document: Document, doubts: dict[int, str], way: list[Placed]
) -> Iterator[Rule]:
    for source in document.datasources:
        names = {
            each.virtual: each.settings.get("resourceName") or each.virtual
            for each in source.connections
            if each.virtual is not None
        } | {name: name for name in source.published}
        for link, name in names.items():
            above = library.source(asset, link)
            if above in way:
                continue
            through = [*(each.name for each in way), above.name if above else name or source.label]
            if not above:
                yield _unknown(through, "was deleted, or cannot be seen on its site")
            elif not (opened := library.open(above.key)):
                yield _unknown(through, "has not been inspected")
            else:
                rules = [
                    *_own(opened[0], through, above.name),
                    *_inherited(library, above.key, opened[0], doubts, [*way, above]),
                ]
                doubt = doubts.get(above.key)
                if source.extract:
                    # An extract is filled once, as one user.
                    doubt = f"{source.label} keeps an extract, which may show everyone its rows"
                yield from (_doubted(rule, doubt) for rule in rules)


def _doubted(rule: Rule, doubt: str | None) -> Rule:
    if not doubt or rule.state in ("unused", "unknown"):
        return rule
    why = f"{rule.through[-1]} was seen to have the rule {rule.field}, but {doubt}"
    return replace(rule, state="unknown", why=why)


def _unknown(through: list[str], cause: str) -> Rule:
    why = f"it reads {through[-1]}, which {cause}"
    return Rule(
        datasource=through[-1], field="", state="unknown", sheets=[], through=through, why=why
    )
