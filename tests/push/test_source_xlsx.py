import io
import zipfile
from datetime import date, datetime
from decimal import Decimal

import openpyxl
import pytest

from tests.support import sheets

PAIR = {"user": "text", "region": "text"}


def workbook(rows, change=None, **other_sheets):
    """`change` gets the first sheet. A cell given as (value, format) gets that number format."""
    book = openpyxl.Workbook()
    book.active.title = "Data"
    for name, lines in {"Data": rows, **other_sheets}.items():
        sheet = book[name] if name in book else book.create_sheet(name)
        for row, line in enumerate(lines, 1):
            for column, value in enumerate(line, 1):
                value, code = value if isinstance(value, tuple) else (value, None)
                if value is not None:
                    cell = sheet.cell(row, column, value)
                    cell.number_format = code or cell.number_format
    if change:
        change(book["Data"])
    out = io.BytesIO()
    book.save(out)
    return out.getvalue()


def test_the_table_is_found_under_a_title_and_beside_a_margin(loader):
    rows = [[], [None, "Access"], [], [None, "REGION", "User "], [None, "NA", " null"], []]
    assert loader.rows(workbook([*rows, [None, "EU", "00123"]]), PAIR) == [
        ("00123", "EU"),
        ("null", "NA"),
    ]


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        (123, "123"),
        (123456789012345, "123456789012345"),
        (0.1 + 0.2, "0.3"),
        ((123, "00000"), "00123"),
        ((1.5, "0.00"), "1.50"),
        (True, "TRUE"),
        ((date(2024, 1, 31), "yyyy\\-mm\\-dd"), "2024-01-31"),
    ],
)
def test_a_text_column_gets_what_the_cell_shows(loader, cell, text):
    assert loader.rows(workbook([PAIR, [cell, "EU"]]), PAIR) == [(text, "EU")]


@pytest.mark.parametrize(
    ("cell", "problem"),
    [
        ("#N/A", "holds the error #N/A"),
        ("=A1", "the formula has no saved result"),
        (12345678901234567, "longer than the 15 digits"),
        ((date(2024, 3, 1), "d-mmm"), "the cell is the date 2024-03-01"),
        ((123456789, "000-00-0000"), "formatted to look different"),
        ((1.5, "0"), "formatted to look different"),
    ],
)
def test_a_cell_in_doubt_is_refused_by_row_and_column(loader, cell, problem):
    message = loader.error(workbook([["Title"], PAIR, ["ann", "EU"], ["bob", cell]]), PAIR)
    assert message.startswith('people, sheet "Data", row 4, column "region": ')
    assert problem in message


def test_typed_cells_keep_their_values_whatever_the_decimal_mark(loader):
    columns = {"n": "numeric(9,3)", "day": "date", "at": "timestamp", "on": "bool"}
    moment = datetime(2024, 1, 2, 8, 30)
    content = workbook([columns, [1.234, date(2024, 1, 2), moment, 1], ["1,5", None, None, False]])
    assert loader.rows(content, columns) == [
        (Decimal("1.234"), date(2024, 1, 2), moment, True),
        (Decimal("1.5"), None, None, False),
    ]


def test_a_number_is_not_rounded_into_its_column(loader):
    message = loader.error(
        workbook([["n", "x"], [1, "a"], [], [2.5, "b"]]), {"n": "int", "x": "text"}
    )
    assert 'row 4, column "n": "2.5" is not a whole number' in message


def test_without_known_columns_the_cells_give_the_types(loader):
    rows = [["id", "n", "x", "day"], [(7, "000"), 1, 1, date(2024, 1, 2)], [(8, "000"), 2, 0.5]]
    assert loader.as_found(workbook(rows)) == (
        {"id": "TEXT", "n": "BIGINT", "x": "DOUBLE PRECISION", "day": "DATE"},
        [("007", 1, 1.0, date(2024, 1, 2)), ("008", 2, 0.5, None)],
    )


def test_a_merged_cell_counts_in_each_of_its_rows(loader):
    rows = [PAIR, ["ann", "EU"], [None, "US"], [None, "NA"]]
    content = workbook(rows, lambda sheet: sheet.merge_cells("A2:A3"))
    assert loader.rows(content, PAIR) == [("ann", "EU"), ("ann", "US"), (None, "NA")]


def test_hidden_rows_are_read_and_mentioned(loader):
    def hide(sheet):
        sheet.row_dimensions[2].hidden = True

    assert len(loader.rows(workbook([PAIR, ["ann", "EU"], ["bob", "US"]], hide), PAIR)) == 2
    assert loader.loaded.notes == ("Also read 1 row that the sheet hides.",)


def test_the_sheet_with_the_columns_is_taken_and_two_need_a_choice(loader):
    new, old = [PAIR, ["ann", "EU"]], [PAIR, ["bob", "US"]]
    assert loader.rows(workbook([["Read me"]], New=new, Empty=[]), PAIR) == [("ann", "EU")]
    both = workbook(new, Old=old)
    assert '"Data", "Old". Name one with --sheet' in loader.error(both, PAIR)
    assert loader.rows(both, PAIR, sheet="old") == [("bob", "US")]
    assert 'has no sheet "Older"' in loader.error(both, PAIR, sheet="Older")


def test_a_totals_row_is_refused(loader):
    content = workbook([["user", "n"], ["ann", 1.5], ["Total", 1.5]])
    assert "row 3" in loader.error(content, {"user": "text", "n": "double"})


def test_a_far_stray_cell_does_not_take_all_memory(loader):
    content = workbook([PAIR, ["ann", "EU"]], lambda sheet: sheet.cell(20_000, 16_000, "x"))
    assert "Delete stray cells" in loader.error(content, PAIR)


@pytest.mark.parametrize(("number", "texts"), [(1, ["user", "region"]), (3, [])])
def test_a_zero_byte_is_refused_by_row(loader, number, texts):
    content = sheets.workbook(sheets.TABLE + sheets.row(number, *texts, "a_x0000_"))
    assert f"row {number} holds a zero byte" in loader.error(content, PAIR)


def test_broken_and_foreign_zips_are_named(loader):
    assert "damaged or incomplete" in loader.error(workbook([PAIR])[:-200], PAIR)
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("people.csv", "user,region\n")
    assert "not an xlsx workbook" in loader.error(out.getvalue(), PAIR)


def test_an_index_is_skipped_and_remarks_in_the_margin_are_extra_columns(loader):
    content = workbook([[None, "user", "region"], [0, "ann", "EU"], [1, "bo", "NA", "leaving?"]])
    assert "row 3, column 4" in loader.error(content, PAIR)
    assert loader.rows(content, PAIR, ignore_extra=True) == [("ann", "EU"), ("bo", "NA")]
