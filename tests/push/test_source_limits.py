"""The limits on a source, in every format. `push_limits` among the benchmarks times them."""

import pytest

from console.push.sources import FileSource, ReadOptions
from tests.support import sheets

PAIR = {"user": "text", "region": "text"}
HEAD = "user,region\n" + "ann,EU\n" * 300
BARE = "<row>" + "<c/>" * 15_000 + "<c><v>1</v></c></row>"
TOO_LARGE = {
    "header of commas": (lambda: "," * 5_000_000, "row 1 is over the limit of 4,000,000 char"),
    "row of commas": (lambda: HEAD + "," * 5_000_000, "row 302 is over the limit of 4,000,000"),
    "open quote": (lambda: HEAD + '"' + ("x" * 99 + "\n") * 50_000, "row 302 is over the limit"),
    "wide header": (lambda: "user,region" + "," * 20_000, "row 1 is over the limit of 16,384 col"),
    "wide row": (lambda: HEAD + "," * 20_000, "row 302 is over the limit of 16,384 columns"),
    "long cell": (lambda: HEAD + "x" * 1_000_001 + ",EU\n", "limit for a cell is 1,000,000"),
    "long xlsx cell": (
        lambda: sheets.workbook(sheets.TABLE + sheets.row(3, "bo", "x" * 1_000_001)),
        "limit for a cell is 1,000,000",
    ),
    "stray cell": (
        lambda: sheets.workbook(sheets.TABLE + sheets.stray("AW1000000")),
        "reaches to row 1,000,000 and column 49, but is almost empty",
    ),
    "last cell": (
        lambda: sheets.workbook(sheets.TABLE + sheets.stray("xfd1048576")),
        "50,000,000 cells",
    ),
    "unnamed cells": (
        lambda: sheets.workbook(sheets.TABLE + BARE + sheets.row(900_000, "bo")),
        "50,000,000 cells",
    ),
    "many sheets": (
        lambda: sheets.workbook(*[sheets.TABLE + sheets.stray("B1000000")] * 3),
        "choose one sheet with --sheet",
    ),
    "repeated text": (lambda: sheets.repeating(600_000, 1000), "repeats long texts"),
    "mostly air": (lambda: sheets.workbook(sheets.TABLE + " " * 30_000_000), "200 times its size"),
}


@pytest.mark.parametrize("case", TOO_LARGE)
def test_the_refusal_names_the_limit(loader, case):
    content, limit = TOO_LARGE[case]
    message = loader.error(content(), PAIR, is_pushed=True)
    assert limit in message and len(message) < 400


@pytest.mark.parametrize(
    ("size", "times", "limit"),
    [(1_000_001, 1, "limit for a cell"), (100_000, 10_001, "limit of 1 GB")],
)
def test_a_small_parquet_file_may_hold_too_much(loader, tmp_path, size, times, limit):
    path = tmp_path / "small.parquet"
    loader.connection.execute_command(
        f"COPY (SELECT repeat('x', {size}) AS \"user\", 'EU' AS region "
        f"FROM generate_series(1, {times})) TO '{path}' WITH (format => 'parquet')"
    )
    assert limit in loader.error(FileSource(path, "people", ReadOptions(is_pushed=True)), PAIR)


def test_what_people_really_bring_is_read(loader):
    everyone = ",".join(f"user{n}@example.com" for n in range(20_000))
    assert loader.rows(f"user;region\n{everyone};EU\n", PAIR, is_pushed=True) == [(everyone, "EU")]
    formatted = '<row r="1048576"><c r="XFD1048576" s="2"/></row>'
    assert loader.rows(sheets.workbook(sheets.TABLE + formatted), PAIR) == [("ann", "EU")]
    assert len(loader.rows(sheets.repeating(30_000, 50), PAIR, is_pushed=True)) == 51
