import csv
import io
import json
from datetime import date

import pytest

from console.client.protocol import Upload
from console.errors import InputError
from console.export import csv_cell, to_json, write_csv
from console.files import replacing
from console.text import decode, plain_block, plain_line
from console.units import format_bytes, format_duration, parse_duration


def test_terminal_codes_are_spelled_out():
    assert plain_line("a\x1b[2J\x9b\u202eb\n\t") == r"a\x1b[2J\x9b\u202eb\n\t"
    assert plain_block("a\r\nb\tc\rd\x07") == "a\nb\tc\\rd\\x07"
    assert plain_line("Søren 销售 📈 CORP\\nancy") == "Søren 销售 📈 CORP\\nancy"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_text_decodes_however_it_was_saved(encoding):
    assert decode("Søren €".encode(encoding)) == "Søren €"


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("10m", 600), (" 1H 30min ", 5400), ("90 seconds", 90), (2, 2), ("0.5", 0.5), ("250ms", 0.25)],
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "ten", "-5m", "1,5h", "1h30", "5 months", "10:00"])
def test_an_unclear_duration_is_refused(text):
    with pytest.raises(InputError, match="like 30s"):
        parse_duration(text)


def test_figures_read_well():
    assert [format_duration(s) for s in (0.42, 59.7, 185, 7800, 400_000)] == [
        "0.4s",
        "1m00s",
        "3m05s",
        "2h10m",
        "4d",
    ]
    assert [format_bytes(n) for n in (512, 999_999, 8e9)] == ["512 B", "1.0 MB", "8.0 GB"]


@pytest.mark.parametrize("text", ["=1+1", "+x", "-x", "@SUM(A1)", " =1", "\t=1"])
def test_a_csv_cell_is_never_a_formula(text):
    assert csv_cell(text) == f"'{text}"


@pytest.mark.parametrize(
    ("value", "cell"),
    [
        ({"user": "ana", "regions": ["EU", "US"], "note": None}, "user=ana; regions=EU, US"),
        ({"guards": {"allow_empty": True, "most": 2}}, "guards=(allow_empty=true, most=2)"),
        ([Upload(id="a", size=1), Upload(id="b", size=2)], "(id=a, size=1); (id=b, size=2)"),
        ([-1, 2.5], "'-1; 2.5"),
        ({"=cmd": 1}, "'=cmd=1"),
        (date(2026, 1, 31), "2026-01-31"),
        ({}, ""),
    ],
)
def test_a_csv_cell_is_words_and_never_json(value, cell):
    assert csv_cell(value) == cell


def test_csv_and_json_keep_values_and_lose_control_codes():
    out = io.StringIO()
    row = {"name": 'a,"b"\nc\x1b', "count": -3, "path": ["x", "y"], "error": None}
    write_csv(out, [row], list(row))
    assert list(csv.reader(io.StringIO(out.getvalue())))[1] == ['a,"b"\nc\\x1b', "-3", "x; y", ""]
    assert to_json("\x9b销").isascii()
    assert json.loads(to_json(row)) == row


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")
    with pytest.raises(KeyError), replacing(path) as scratch:
        scratch.write_text("half")
        raise KeyError
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
