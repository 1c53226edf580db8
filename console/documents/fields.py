"""Reads fields: physical columns, calculations, bins, groups, sets and parameters."""

from collections.abc import Iterator

from console.documents import names, redact
from console.documents.catalog import Catalog, Inputs, is_generated
from console.documents.filters import read_rule
from console.documents.formulas import references
from console.documents.markup import USER, Element, child, children, settings
from console.documents.model import DocumentField, FieldKind, Origin, Parameter
from console.documents.origins import CONSTANT
from console.documents.rule_formulas import set_formula

_KINDS: dict[str, FieldKind] = {"bin": "bin", "categorical-bin": "group"}
_RECORD_TAGS = (
    *("metadata-record", "local-name", "parent-name"),
    *("remote-name", "local-type", "remote-type"),
)
# A remote type is an OLE DB type code.
_BITS = {"2": 16, "3": 32}


def recorded_fields(connection: Element | None) -> dict[str, DocumentField]:
    """The fields that the column records and the column map give, with alias and column."""
    fields: dict[str, DocumentField] = {}
    for record in _records(child(connection, "metadata-records")):
        if record["class"] in ("column", "measure") and (local := record.get("local-name")):
            name = names.plain(local)
            fields[name] = DocumentField(
                name,
                "column",
                None,
                None,
                record.get("local-type", ""),
                relation=names.plain(record.get("parent-name", "")),
                column=record.get("remote-name") or name,
                bits=_BITS.get(record.get("remote-type", ""), 0),
            )
    for entry in children(connection, "cols", "map"):
        name = names.plain(entry.get("key", ""))
        if name not in fields or not fields[name].relation:
            *_, relation, column = "", *names.parts(entry.get("value", ""))
            field = fields.setdefault(name, DocumentField(name, "column", None, None))
            field.relation, field.column = relation, column
    return fields


def _records(holder: Element | None) -> Iterator[dict[str, str]]:
    """One filtered walk: most of a record's dozen children are of no interest."""
    record = {"class": ""}
    for element in () if holder is None else holder.iter(*_RECORD_TAGS):
        tag = element.tag
        if tag == "metadata-record":
            yield record
            record = {"class": element.get("class", "")}
        else:
            record[tag] = element.text or ""
    yield record


def declare_column(element: Element, field: DocumentField) -> Element | None:
    """Put what a `column` element says on its field. The result is its calculation, if any."""
    get = element.get
    field.caption = get("caption")
    if (datatype := get("datatype")) and datatype != field.datatype:
        field.stored_type, field.datatype = field.datatype, datatype
    field.role = get("role", "")
    field.aggregation = get("aggregation", "")
    field.hidden = get("hidden") == "true"
    calculation = None
    for inner in element if len(element) else ():
        if inner.tag == "calculation":
            calculation = inner
        elif inner.tag == "aliases":
            field.aliases = "\n".join(sorted(f"{a.get('key')}: {a.get('value')}" for a in inner))
    if calculation is not None:
        field.kind = _KINDS.get(calculation.get("class", ""), "calculation")
        if field.kind == "calculation":
            field.formula = redact.formula(calculation.get("formula", ""))
            # An ad hoc formula is its own caption.
            field.caption = field.caption and redact.formula(field.caption)
        else:
            field.definition = _definition(calculation)
    if not field.column and is_generated(field.name) and field.formula in (None, "1"):
        field.kind = "generated"
    return calculation


def declare_echo(element: Element, field: DocumentField, published: str) -> None:
    """A formula of a published source, as a workbook on that source repeats it."""
    field.formula = redact.formula(element.get("formula", ""))
    field.echoed = True
    field.user_functions = references(field.formula).user_functions
    if is_generated(field.name):
        field.kind, field.origins = "generated", CONSTANT
    else:
        field.kind = "calculation"
        field.origins = (Origin("published", field.name, published=published),)


def _definition(calculation: Element) -> str:
    """A bin's size, or a group's members."""
    lines = sorted(
        f"{group.get('value')}: {', '.join(sorted(value.text or '' for value in group))}"
        for group in calculation.iterchildren("bin")
    )
    return "\n".join([settings(calculation, without=("class", "new-bin")), *lines])


def link_calculation(
    field: DocumentField, calculation: Element, catalog: Catalog, source: str
) -> None:
    inputs = Inputs()
    for key in ("formula", "column", "size-parameter"):
        if formula := calculation.get(key):
            catalog.add_formula(inputs, redact.formula(formula), source, field.name)
    for table_calculation in calculation.iterchildren("table-calc") if len(calculation) else ():
        # A table calculation can be ordered by a field that is made from it; that is no cycle.
        for ref in catalog.mentioned_under(table_calculation):
            if (ordering := catalog.field(ref)) and ordering.kind == "column":
                inputs.fields[ref] = None
    inputs.give_to(field)


def declare_set(element: Element) -> DocumentField:
    kind: FieldKind = "generated" if element.get(f"{USER}auto-column") else "set"
    name = names.plain(element.get("name", ""))
    return DocumentField(
        name, kind, element.get("caption"), None, hidden=element.get("hidden") == "true"
    )


def link_set(field: DocumentField, element: Element, catalog: Catalog, source: str) -> None:
    inputs = Inputs()
    rule = read_rule(element, catalog, source, inputs)
    if field.kind == "generated":
        # These outlive the fields that they were made from.
        inputs.origins = {each: None for each in inputs.origins if each.kind != "unresolved"}
    else:
        field.membership = set_formula(element, catalog, source)
    inputs.give_to(field)
    members = ", ".join(names.bracketed(ref.name) for ref in field.inputs)
    field.definition = f"{members}: {rule}"


def read_parameter(element: Element, catalog: Catalog) -> Parameter:
    feeds = [element.get(key, "") for key in ("default-value-field", "source-field")]
    allowed = [
        element.get("param-domain-type", ""),
        *(settings(each) for each in children(element, "range")),
        *(feed for feed in feeds if feed),
    ]
    # A list drawn from a field is refreshed whenever the workbook opens.
    if not feeds[1]:
        allowed += [each.get("value", "") for each in children(element, "members", "member")]
    name = names.plain(element.get("name", ""))
    label = element.get("caption") or name
    return Parameter(
        name=name,
        caption=element.get("caption"),
        datatype=element.get("datatype", ""),
        value="" if feeds[0] else redact.value_of(label, element.get("value", "")),
        domain=redact.value_of(label, ", ".join(allowed)),
        inputs=tuple(dict.fromkeys(ref for feed in feeds for ref in catalog.mentioned_in(feed))),
    )
