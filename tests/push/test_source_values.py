"""Each type takes the right value, or refuses with row and column."""

from datetime import UTC, date, datetime, time
from decimal import Decimal

import pytest

MONEY = "numeric(10,2)"
JANUARY_31 = date(2024, 1, 31)


def column_of(values, separator):
    lines = [f'{number}{separator}"{value}"\n' for number, value in enumerate(values)]
    return f"n{separator}value\n" + "".join(lines)


@pytest.mark.parametrize(
    ("kind", "values", "expected"),
    [
        ("int", ["007", "-5", "+5", "5.0", "1,200", "1e+05", ""], [7, -5, 5, 5, 1200, 10**5, None]),
        ("int", ["1,200"], [1200]),
        ("int", ["1.200.300", "1.200"], [1200300, 1200]),
        ("bigint", ["9223372036854775807"], [2**63 - 1]),
        (MONEY, ["1,234.50", "1,234", "$12", "(3.10)", "4-"], ["1234.5", 1234, 12, "-3.1", -4]),
        (MONEY, ["1.234,50", "1.234", "1 234,5 €", "−0,5"], ["1234.5", 1234, "1234.5", "-0.5"]),
        (MONEY, ["1'234.50", "12,34,567.00", "1.2500"], ["1234.5", 1234567, "1.25"]),
        (MONEY, ["1.23450E+03", ".5"], ["1234.5", "0.5"]),
        ("double", ["1.234", "0.1", "1.5E+20", "1e-320"], [1.234, 0.1, 1.5e20, 1e-320]),
        ("bool", ["TRUE", "no", "Y", "0"], [True, False, True, False]),
        ("date", ["2024-01-31", "2024/1/31", "20240131", "2024-01-31 00:00"], [JANUARY_31] * 4),
        ("date", ["31-Jan-2024", "Wednesday, January 31st, 2024"], [JANUARY_31] * 2),
        ("date", ["02/01/2024", "31/01/2024"], [date(2024, 1, 2), JANUARY_31]),
        ("date", ["2/1/2024", "1/31/2024 12:00:00 AM"], [date(2024, 2, 1), JANUARY_31]),
        ("date", ["03.03.2024", "9999-12-31"], [date(2024, 3, 3), date(9999, 12, 31)]),
        ("time", ["5:30 pm", "17:30:00"], [time(17, 30)] * 2),
        (
            "timestamp",
            ["2024-01-31T17:30:00Z", "1/31/2024 5:30 PM", "2024-01-31 17:30:00.0000000"],
            [datetime(2024, 1, 31, 17, 30)] * 3,
        ),
        (
            "timestamptz",
            ["2024-01-31 18:30:00+01", "2024-01-31T12:00-0530", "2024-01-31 17:30:00"],
            [datetime(2024, 1, 31, 17, 30, tzinfo=UTC)] * 3,
        ),
        ("varchar(3)", ["åäö"], ["åäö"]),
    ],
)
def test_values_take_the_columns_type(loader, kind, values, expected):
    if kind == MONEY:
        expected = list(map(Decimal, expected))
    rows = loader.rows(column_of(values, ","), {"n": "int", "value": kind})
    assert [value for _, value in rows] == expected


@pytest.mark.parametrize(
    ("kind", "values", "problem"),
    [
        ("int", ["1", "1.5"], "is not a whole number"),
        ("int", ["NA"], "is not a number"),
        ("int", ["1,2,3"], "is not a number"),
        ("smallint", ["32768"], "is too large for SMALLINT"),
        ("bigint", ["9223372036854775808"], "is too large"),
        ("bigint", ["1.23457E+11"], "a spreadsheet has shortened"),
        (MONEY, ["1.5", "1.005"], "has more decimals than NUMERIC(10,2) keeps"),
        (MONEY, ["100000000"], "is too large"),
        (MONEY, ["1,250"], "could be 1250 or a decimal"),
        (MONEY, ["1.5", "2.5", "1,25"], 'with a decimal point like "1.5" in the same column'),
        (MONEY, ["1,5", "2,5", "1.25"], "with a decimal comma"),
        (MONEY, ["12%"], "is not a number"),
        (MONEY, ["(12"], "is not a number"),
        ("double", ["9007199254740993"], "has more digits"),
        ("double", ["1e999"], "is out of the range"),
        ("bool", ["2"], "is not true, false"),
        ("date", ["2024-01-31", "01/02/2024"], "could be day first or month first"),
        ("date", ["30/01/2024", "31/01/2024", "01/31/2024"], "read day first like"),
        ("date", ["31/01/24"], "does not say its century"),
        ("date", ["2024-02-30"], "is not a day of the calendar"),
        ("date", ["45322"], "is not a date"),
        ("date", ["2024-01-31 08:00"], "has a time of day"),
        ("timestamp", ["2024-01-31 24:00:00"], "no clock shows"),
        ("timestamp", ["2024-01-31 08:00:00+01:00"], "has a time zone"),
        ("timestamp", ["2024-01-31 08:00:00.1234567"], "finer than the microseconds"),
        ("varchar(3)", ["abcd"], "has 4 characters"),
        ("json", ["{"], "is not a value of type JSON"),
    ],
)
def test_the_last_value_is_refused(loader, kind, values, problem):
    message = loader.error(column_of(values, ","), {"n": "int", "value": kind})
    assert message.startswith(f'people, row {len(values) + 1}, column "value": "{values[-1]}" ')
    assert problem in message


def test_the_first_bad_row_is_the_one_named(loader):
    content = column_of(["1", "z", "y", "a"], ",")
    assert 'row 3, column "value": "z"' in loader.error(content, {"n": "int", "value": "int"})


def test_a_point_needs_proof_where_the_file_is_from_a_decimal_comma_region(loader):
    content, columns = column_of(["1.234"], ";"), {"n": "int", "value": "double"}
    assert "--decimal-mark" in loader.error(content, columns)
    assert loader.rows(content, columns, decimal_mark=",") == [(0, 1234)]
    assert loader.rows(content, columns, decimal_mark=".") == [(0, 1.234)]
    assert loader.rows(column_of(["1.234", "0.5"], ";"), columns) == [(0, 1.234), (1, 0.5)]


def test_the_date_order_option_decides_and_is_held_to(loader):
    content, columns = column_of(["01/02/2024"], ","), {"n": "int", "value": "date"}
    assert loader.rows(content, columns, date_order="dmy") == [(0, date(2024, 2, 1))]
    assert loader.rows(content, columns, date_order="mdy") == [(0, date(2024, 1, 2))]
    late = column_of(["31/01/2024"], ",")
    assert "read month first" in loader.error(late, columns, date_order="mdy")
