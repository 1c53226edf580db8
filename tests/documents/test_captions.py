"""Nothing that a person reads holds a name of Tableau's own making."""

import re

import msgspec
import pytest

from console.documents.captions import Captions, captioned
from console.documents.diff import diff
from console.documents.examination import pack
from console.documents.findings import findings, findings_between
from console.documents.lineage import Lineage
from console.documents.model import (
    DataSource,
    Document,
    DocumentField,
    PhysicalTable,
    Worksheet,
)
from console.engine.insight.contents import describe
from console.engine.insight.library import Library
from console.engine.insight.usage import Evidence
from tests.support.documents import corpus_names, real

INTERNAL = re.compile(
    r"\b[a-z][\w-]*\.([0-9a-z]{28}|\d{5}\.\d{6,})\b|Calculation_\d{6}|\(copy\)_\d{6}|_[0-9A-F]{32}"
    r"|__tableau_internal|\b[a-z]+:[^\[\]]+:[noq]k\b"
)
SOURCE = "federated.0ab1cd2ef3gh4ij5kl6mn7op8qr9"
CALCULATION = "Calculation_1520246353296326670"


def texts(value):
    """Beside a `label`, `name` is the id that a script goes by, and no screen shows it."""
    if isinstance(value, dict):
        value = [each for key, each in value.items() if key != "name" or "label" not in value]
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | tuple):
        for each in value:
            yield from texts(each)


def emptied(document):
    """Against this, all that the document holds is a change."""
    sources = [DataSource(s.name, s.caption, tables=s.tables) for s in document.datasources]
    sheets = [Worksheet(each.name) for each in document.worksheets]
    return Document(document.kind, sources, worksheets=sheets)


def test_properties_paths_changes_and_findings_of_the_corpus_hold_no_internal_name():
    leaks, count = set(), 0
    for name in corpus_names():
        document = real(name)
        library, empty = Library(packed={1: pack(document)}, links={1: {}}), emptied(document)
        between = findings_between(document, empty)
        shown = [
            describe(library, 1, Evidence(), [], {}),
            # The first step is the database's own name for the column.
            [each.steps[1:] for each in Lineage(document).chains(lambda source, origin: True)],
            captioned(diff(empty, document), empty, document),
            captioned(diff(document, empty), document, empty),
            [(each.message, each.before, each.after) for each in (*findings(document), *between)],
        ]
        for text in set(texts(msgspec.to_builtins(shown))):
            count += 1
            if INTERNAL.search(text):
                leaks.add((name, text))
    assert not leaks
    assert len(corpus_names()) >= 96
    assert count > 10_000


def workbook(shelf=""):
    fields = [
        DocumentField(CALCULATION, "calculation", "Net [Rate]", "1"),
        DocumentField("a:b", "column", "Ratio", None),
    ]
    sheet = Worksheet("Map", shelves={"rows": shelf}, sources=(SOURCE,))
    return Document("workbook", [DataSource(SOURCE, "Orders", fields=fields)], worksheets=[sheet])


@pytest.mark.parametrize(
    ("text", "source", "shown"),
    [
        (f'"[{SOURCE}].[usr:{CALCULATION}:qk]"', SOURCE, '"[Net [Rate]]]"'),
        (f"[{SOURCE}].[pcto:sum:a:b:qk:3]", "", "[Orders].PCTO(SUM([Ratio]))"),
        ("[yr:Order Date:ok]", SOURCE, "YEAR([Order Date])"),
        (f"datasource={SOURCE}, type", "", "datasource=Orders, type"),
        ("[dataengine.42019.622799629629].[Goal]", SOURCE, "[missing data source].[Goal]"),
        ("[Calculation_999999999]", SOURCE, "[unnamed calculation]"),
        ("[orders].[a:b] and [open", SOURCE, "[orders].[a:b] and [open"),
    ],
)
def test_names_in_a_rule_or_on_a_shelf(text, source, shown):
    assert Captions(workbook()).text(text, source) == shown


def test_a_string_or_a_comment_in_a_formula_stays_as_typed():
    formula = f"[{CALCULATION}] + '[{CALCULATION}]' // [a:b]"
    shown = f"[Net [Rate]]] + '[{CALCULATION}]' // [a:b]"
    assert Captions(workbook()).formula(formula, SOURCE) == shown


def test_captions_never_hide_a_change():
    old, new = (workbook(f"[usr:{CALCULATION}:{kind}]") for kind in ("ok", "qk"))
    (change,) = captioned(diff(old, new), old, new)
    assert (change.before, change.after) == ("[Net [Rate]]]", "[Net [Rate]]] (continuous)")


def test_a_source_without_a_caption_is_called_after_what_it_reads():
    tables = [PhysicalTable("db", "C:\\data\\sales.hyper", "", name) for name in ("orders", "tax")]
    assert DataSource(SOURCE, None, tables=tables).label == "orders+ (sales.hyper)"
    assert DataSource("Sample - Superstore", None, tables=tables).label == "Sample - Superstore"
