"""Any text file or workbook gives rows or a clear error, and a well-formed one its own rows."""

import csv
import io

from hypothesis import given, settings
from hypothesis import strategies as st

from console.errors import InputError
from tests.support import sheets
from tests.support.loading import loader

__all__ = ["loader"]

# Most examples take a load by Hyper.
loads = settings(max_examples=settings().max_examples // 2)

PIECES = [
    *(",", ",", ";", "\t", "|", "\n", "\n", "\r\n", "\r", '"', '""', '="', " ", "\xa0", "\ufeff"),
    *("user", "region", "ann", "é", "Ł", "1", "1,5", "1e999", "2024-01-31", "31/01/2024", "\\"),
    *("Total", "(2 rows)", "---", "sep=;\n", "sep=\\\n", "sep= \n", "#", "\x1a", "\x85", "\\."),
]
kinds = st.sampled_from(["text", "int", "numeric(9,2)", "double", "date", "timestamp", "bool"])
columns = st.none() | st.fixed_dictionaries({"user": st.just("text"), "region": kinds})


def rows_or_error(loader, content, wanted):
    try:
        rows = loader.rows(content, wanted) if wanted else loader.as_found(content)[1]
    except InputError as error:
        assert "people" in str(error) and len(str(error)) < 2000
    else:
        assert loader.loaded.rows == len(rows)


@loads
@given(
    st.sampled_from(["", "user,region\n", "region;user\r\n", "user\tregion\nann\t1\n"]),
    st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=25).map("".join),
    st.sampled_from(["utf-8", "utf-8", "utf-16", "utf-16-be", "cp1252"]),
    st.just(b"") | st.binary(max_size=3),
    columns,
)
def test_any_text(loader, head, body, encoding, tail, wanted):
    rows_or_error(loader, (head + body).encode(encoding, "replace") + tail, wanted)


inner = st.lists(st.sampled_from([",", ";", "\t", "|", '"', "\n", " ", "\\", "é", "N", "'"]))
values = inner.map(lambda pieces: f"a{''.join(pieces)}z")


@loads
@given(
    st.lists(st.tuples(values, values), min_size=1, max_size=5),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_well_formed_text_keeps_its_values(loader, rows, mark, end, quoting, encoding):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=mark, lineterminator=end, quoting=quoting)
    writer.writerows([("user", "region"), *rows])
    found = loader.rows(text.getvalue().encode(encoding), {"user": "text", "region": "text"})
    assert found == sorted(rows, key=repr)


def attribute(name, choices):
    return st.sampled_from(["", *(f' {name}="{each}"' for each in choices)])


NUMBERS = ["0", "1", "-1", "0.5", "45000", "1e308", "-1e15", "2958466", "NaN", "inf", "", "x", "99"]
PLACES = ["A1", "A3", "B3", "B2", "C4", "A4", "b5", "A0", "3", "A", "XFE1", "A4294967297", "Z9999"]
contents = st.sampled_from(
    [
        *(f"<v>{number}</v>" for number in [*NUMBERS, "#N/A", "2024-01-31T25:00:00"]),
        *("", "<f>A1</f>", "<f>A1</f><v>1</v>", "<is><t>bo</t></is>", "<is><t>_x0000_</t></is>"),
    ]
)
cells = st.builds(
    "<c{}{}{}>{}</c>".format,
    attribute("r", PLACES),
    attribute("t", ["s", "n", "b", "e", "d", "str", "inlineStr", "?"]),
    attribute("s", ["1", "2", "3", "9", "x"]),
    contents,
)
sheet_rows = st.builds(
    "<row{}{}>{}</row>".format,
    attribute("r", ["3", "4", "1", "0", "-1", "x", "99999999999"]),
    attribute("hidden", ["1"]),
    st.lists(cells, max_size=3).map("".join),
)
merges = st.sampled_from(["A2:A3", "B2:B1048576", "A3:A2", "A1:XFD9", "A2", "C2:C3", "x"]).map(
    '<mergeCells><mergeCell ref="{}"/></mergeCells>'.format
)


@loads
@given(
    st.sampled_from([sheets.TABLE, ""]),
    st.lists(sheet_rows, max_size=3),
    st.just("") | merges,
    columns,
)
def test_any_sheet(loader, table, rows, merged, wanted):
    content = sheets.workbook(table + "".join(rows), shared=["cy", ""], after=merged)
    rows_or_error(loader, content, wanted)


@loads
@given(st.data(), st.booleans(), columns)
def test_any_damage_to_a_workbook(loader, data, is_in_zip, wanted):
    def damaged(content):
        start = data.draw(st.integers(4, len(content)))
        rest = content[start + data.draw(st.integers(0, 12)) :]
        return content[:start] + data.draw(st.binary(max_size=4)) + rest

    parts = sheets.parts(sheets.TABLE + '<row><c r="B3" s="2"><v>1</v></c></row>', shared=["cy"])
    if not is_in_zip:
        name = data.draw(st.sampled_from(sorted(parts)))
        parts[name] = damaged(parts[name].encode())
    content = sheets.zipped(parts)
    rows_or_error(loader, damaged(content) if is_in_zip else content, wanted)
