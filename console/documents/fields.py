"""Reads fields: physical columns, calculations, bins, groups, sets and parameters."""

from collections.abc import Iterator
from sys import intern

from msgspec import Struct

from console.documents import names, redact
from console.documents.catalog import Catalog, Inputs, is_generated, texts_under
from console.documents.filters import read_rule
from console.documents.folding import runs
from console.documents.formulas import references
from console.documents.markup import USER, Element, child, children, repeated, settings
from console.documents.model import DocumentField, FieldKind, Origin, Parameter
from console.documents.origins import CONSTANT
from console.documents.rule_formulas import set_formula

_KINDS: dict[str, FieldKind] = {"bin": "bin", "categorical-bin": "group"}
_RECORD_TAGS = ("local-name", "parent-name", "remote-name", "local-type", "remote-type")
# A remote type is an OLE DB type code.
_BITS = {"2": 16, "3": 32}


class Calculation(Struct, gc=False):
    """What a field is made from, until every name is known and it can be linked."""

    formulas: tuple[str, ...]
    # The texts that say how a table calculation is ordered.
    ordering: tuple[str, ...]


def recorded_fields(connection: Element | None) -> dict[str, DocumentField]:
    """The fields that the column records and the column map give, with alias and column."""
    fields: dict[str, DocumentField] = {}
    for record in _records(child(connection, "metadata-records")):
        get = record.get
        if get("class") in ("column", "measure") and (local := get("local-name")):
            name, column = names.plain(local), get("remote-name")
            fields[name] = DocumentField(
                name,
                "column",
                None,
                None,
                intern(get("local-type") or ""),
                relation=names.plain(get("parent-name") or ""),
                column=column if column and column != name else name,
                bits=_BITS.get(get("remote-type") or "", 0),
            )
    for entry in repeated(connection, "cols", "map"):
        name = names.plain(entry.get("key", ""))
        if name not in fields or not fields[name].relation:
            *_, relation, column = "", *names.parts(entry.get("value", ""))
            field = fields.setdefault(name, DocumentField(name, "column", None, None))
            field.relation, field.column = relation, column
    return fields


def _records(holder: Element | None) -> Iterator[dict[str, str | None]]:
    """One filtered walk: most of a record's dozen children are of no interest."""
    record: dict[str, str | None] = {}
    for run in () if holder is None else runs(holder):
        for element in run.iter("metadata-record", *_RECORD_TAGS):
            if (tag := element.tag) == "metadata-record":
                yield record
                record = {"class": element.get("class")}
            else:
                record[tag] = element.text
    yield record


def declare_column(element: Element, field: DocumentField) -> Calculation | None:
    """Put what a `column` element says on its field. The result is its calculation, if any."""
    get = element.get
    field.caption = get("caption")
    if (datatype := get("datatype")) and datatype != field.datatype:
        field.stored_type, field.datatype = field.datatype, intern(datatype)
    field.role = intern(get("role", ""))
    field.aggregation = intern(get("aggregation", ""))
    field.hidden = get("hidden") == "true"
    calculation = None
    for inner in element if len(element) else ():
        if inner.tag == "calculation":
            calculation = inner
        elif inner.tag == "aliases":
            field.aliases = "\n".join(sorted(f"{a.get('key')}: {a.get('value')}" for a in inner))
    made = None if calculation is None else _declare_calculation(calculation, field)
    if not field.column and field.formula in (None, "1") and is_generated(field.name):
        field.kind = "generated"
    return made


def _declare_calculation(element: Element, field: DocumentField) -> Calculation:
    get = element.get
    formula = redact.formula(get("formula", ""))
    field.kind = _KINDS.get(get("class", ""), "calculation")
    if field.kind == "calculation":
        field.formula = formula
        # An ad hoc formula is its own caption.
        field.caption = field.caption and redact.formula(field.caption)
    else:
        field.definition = _definition(element)
    formulas: tuple[str, ...] = (formula,) if formula else ()
    for key in ("column", "size-parameter"):
        if text := get(key):
            formulas += (redact.formula(text),)
    ordering = tuple(texts_under(*element.iterchildren("table-calc"))) if len(element) else ()
    return Calculation(formulas, ordering)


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
    field: DocumentField, calculation: Calculation, catalog: Catalog, source: str
) -> None:
    inputs = Inputs()
    for formula in calculation.formulas:
        catalog.add_formula(inputs, formula, source, field.name)
    for text in calculation.ordering:
        # A table calculation can be ordered by a field that is made from it; that is no cycle.
        for ref in catalog.mentioned_in(text):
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
