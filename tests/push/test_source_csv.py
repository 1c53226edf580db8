import csv
import hashlib
import io
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tableauhyperapi import TableName

from console.errors import InputError
from console.push.sources import HyperColumn, SchemaMismatchError, delimited, load, stage
from console.push.sources.clean_lines import CleanLines

COLUMNS = {"User Name": "text", "Region": "text", "Id": "text"}
CLEAN = "User Name,Region,Id\nsøren,NA,00123\nnull,N/A,1e5\nCORP\\nancy,\\N,\n"
ROWS = [("CORP\\nancy", "\\N", None), ("null", "N/A", "1e5"), ("søren", "NA", "00123")]
PAIR = {"user": "text", "region": "text"}


def each_line(change, text=CLEAN):
    return "".join(change(line) + "\n" for line in text.splitlines())


def all_quoted(line):
    return '"' + line.replace(",", '","') + '"'


SAVED_AGAIN = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "no last line break": CLEAN.rstrip(),
    "bom": CLEAN.encode("utf-8-sig"),
    "windows-1252": CLEAN.encode("cp1252"),
    "tableau's export": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-be"),
    "semicolons": CLEAN.replace(",", ";"),
    "pipes": CLEAN.replace(",", "|"),
    "sep=": "sep=^\n" + CLEAN.replace(",", "^"),
    "all quoted": each_line(all_quoted),
    "powershell": "#TYPE Selected.ADUser\n" + each_line(all_quoted),
    "padded quotes": each_line(lambda line: all_quoted(line).replace(",", " , ") + " "),
    "spaces": CLEAN.replace(",", " ,\xa0"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n,,\n \n"),
    "title": "Entitlements, by user; March\nExported:,2026-03-01,HR\n\n" + CLEAN,
    "trailing separators": each_line(lambda line: line + ",,"),
    "trailing separators on rows only": each_line(lambda line: line + ",").replace("Id,", "Id"),
    "a margin": each_line(lambda line: "," + line),
    "header case": CLEAN.replace("User Name,Region", " USER  name,region"),
    "column order": each_line(lambda line: ",".join(reversed(line.split(",")))),
    "joined exports": CLEAN.replace("null", "\ufeffUser Name,Region,Id\nnull"),
    "sqlcmd's rule": CLEAN.replace("Id\n", "Id\n-----,------,--\n"),
    "sqlcmd's count": CLEAN + "\n(3 rows affected)\n",
    "psql's count": CLEAN.replace(",", "|") + "(3 rows)\n",
    "pandas' index": each_line(lambda line: "7," + line).removeprefix("7"),
    "filters above the header": "Run by:,HR,today\nRegion:,NA,all\n" + CLEAN,
    "zeros kept for excel": CLEAN.replace("00123", '="00123"'),
    "end of file mark": CLEAN + "\x1a",
}


@pytest.mark.parametrize("content", SAVED_AGAIN.values(), ids=SAVED_AGAIN)
def test_a_file_saved_any_way_gives_the_same_rows(loader, content):
    assert loader.rows(content, COLUMNS) == ROWS


@pytest.mark.parametrize(
    "way", ["clean", "semicolons", "tableau's export", "a margin", "sep=", "pandas' index"]
)
def test_without_known_columns_everything_is_text(loader, way):
    assert loader.as_found(SAVED_AGAIN[way]) == (dict.fromkeys(COLUMNS, "TEXT"), ROWS)


def test_given_types_apply_to_their_columns_alone(loader):
    content = "Sales\n\nid;qty;price\n007;2;1,5\n008;3;2,25\n"
    assert loader.as_found(content, {"QTY": "int", "price": "double"}) == (
        {"id": "TEXT", "qty": "INTEGER", "price": "DOUBLE PRECISION"},
        [("007", 2, 1.5), ("008", 3, 2.25)],
    )


@pytest.mark.parametrize(
    ("content", "types", "message"),
    [
        ("", {}, "is empty"),
        ("a,b,A\n1,2,3\n", {}, 'columns 1 and 3 are both named "a"'),
        ("a,b;c\n1,2;3\n", {}, "could be separated by ',' or by ';'"),
        ("a,b\n1,2\n", {"c": "int"}, 'no column "c" in people. Its columns are "a", "b"'),
        ("a,b\n1,2\n", {"a": "int); DROP TABLE x"}, "is not a column type"),
    ],
)
def test_unknown_columns_are_not_guessed(loader, content, types, message):
    with pytest.raises(InputError, match=message.replace(".", r"\.")):
        loader.as_found(content, types)


def test_the_report_has_the_hash_and_what_was_tidied(loader):
    content = "Access list\nuser,region\n Søren ,EU\n".encode("cp1252")
    loader.rows(content, PAIR)
    assert loader.loaded.rows == 1
    assert loader.loaded.sha256 == hashlib.sha256(content).hexdigest()
    assert loader.loaded.notes == (
        "people is not UTF-8, so it was read as Windows-1252.",
        'Skipped 1 row above the header in row 2: "Access list".',
        "Removed spaces around values in 1 row.",
    )


@pytest.mark.parametrize("blank", ["", "\n"])
def test_a_pasted_look_alike_is_kept_and_mentioned(loader, blank):
    assert ("o’neil", "EU") in loader.rows(f"user,region\nann,EU\no’neil,EU\n{blank}", PAIR)
    assert "Row 3 has a right single quotation mark in a value" in loader.loaded.notes[0]


def test_quotes_keep_separators_quotes_and_line_breaks(loader):
    content = 'user,region\r\n"Lee, Ann","a ""b""\r\nc"\r\n5" disk,x\r\n'
    assert loader.rows(content, PAIR) == [('5" disk', "x"), ("Lee, Ann", 'a "b"\nc')]


def test_one_column_is_never_split(loader):
    content = "user\na.b@example.com\n\nc;d|e\nuser\n"
    assert loader.rows(content, {"user": "text"}) == [("a.b@example.com",), ("c;d|e",), ("user",)]


@pytest.mark.parametrize(
    "content", ["", "\n\n", b"\xef\xbb\xbf", "user,region", "user,region\n,\n"]
)
def test_an_empty_file_gives_an_empty_table(loader, content):
    assert loader.rows(content, PAIR) == []


REFUSED = {
    "cut inside quotes": ('user,region\nann,EU\nbob,"No', "row 3: a quote opens"),
    "stray quote": ('user,region\n"ann,EU\nbob,"US"\n', "row 2: a quote opens"),
    "cut row": ("user,region\nann,EU\n\nbo", "row 4 has 1 cell, but the header has 2"),
    "bare comma": ("user,region\nann,EU\nLee, Bo,US\n", "row 3 has 3 cells"),
    "bare comma before an empty cell": ("user,region\nann,EU\nLee, Bo,\n", "row 3 has 3 cells"),
    "the same, first": ("user,region\nLee, Bo,\nann,EU\n", "the rows above it have 3"),
    "value without a header": ("user,region,\nann,EU,x\n", "row 2, column 3"),
    "header twice": ("user,region,USER\na,b,c\n", 'columns 1 and 3 are both named "user"'),
    "totals": ("user,region\nann,EU\nbob,US\nGrand Total,2\n", 'row 4: "Grand Total" looks like'),
    "footer": ("user,region\nann,EU\nExported by HR,\n,\n", "row 3: .* looks like a footer"),
    "footer set apart": ("user,region\nann,EU\n\nDo not share,\n", "row 4: .* a footer"),
    "header sorted down": ("ann,EU\nuser,region\nzed,EU\n", "row 1 looks like data"),
    "cut utf-16": ("user,region\nann,EU".encode("utf-16")[:-1], "line 2 is not UTF-16.*--encoding"),
    "unknown encoding": (b"user,region\n\x81\x8d,EU\n", "line 2 is not Windows-1252.*--encoding"),
    "zero-filled end": (b"user,region\nann,EU\n\0\0\0", "or it is damaged.*--encoding"),
    "one zero": (b"user,region\n" + b"ann,EU\n" * 20_000 + b"\0", "line 20002 holds a zero byte"),
    "gzip": (b"\x1f\x8b\x08\x00", "compressed"),
    "xls": (b"\xd0\xcf\x11\xe0\xa1\xb1", "old .xls"),
    "a sign-in page": ("<!DOCTYPE html><html>", "web page"),
}


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=REFUSED)
def test_a_doubtful_file_is_refused_with_the_place(loader, content, message):
    with pytest.raises(InputError, match=message):
        loader.rows(content, PAIR)


def test_an_unnamed_column_is_an_extra_one_unless_a_separator_may_have_made_it(loader):
    content = ",user,region\nE-17,ann,EU\n"
    assert "row 2, column 1" in loader.error(content, PAIR)
    assert loader.rows(content, PAIR, ignore_extra=True) == [("ann", "EU")]
    assert loader.loaded.notes == ("Skipped column 1, which has no name.",)
    assert "row 2, column 3" in loader.error("user,region,\nLee, Bo,EU\n", PAIR, ignore_extra=True)


def test_a_row_that_only_resembles_a_total_is_data(loader):
    assert loader.rows("user,region\nann,\nTotal,EU\n", PAIR) == [("Total", "EU"), ("ann", None)]


def test_other_columns_are_a_mismatch_with_near_matches(loader):
    with pytest.raises(SchemaMismatchError, match='Is "Regoin" meant to be "region"') as raised:
        loader.rows("user,Regoin,note\nann,EU,x\n", PAIR)
    assert (raised.value.missing, raised.value.extra) == (("region",), ("Regoin", "note"))


def test_a_file_without_a_header_is_a_mismatch(loader):
    with pytest.raises(SchemaMismatchError, match='Missing: "user", "region"'):
        loader.rows("ann,EU\nbob,US\n", PAIR)


def test_keys_can_be_taken_from_a_wider_file(loader):
    content = "note;region;user\na,b;EU;ann\n"
    assert loader.rows(content, {"user": "text"}, ignore_extra=True) == [("ann",)]


def test_columns_that_differ_only_in_case_stay_apart(loader):
    assert loader.rows("id,ID\na,b\n", {"ID": "text", "id": "text"}) == [("b", "a")]


def test_names_stay_text_in_sql(loader):
    name = "a\"; DROP TABLE t0; --'"
    assert loader.rows(f"{name},b\n1,2\n", {name: "int", "b": "text"}) == [(1, "2")]


def test_a_required_value_is_missed_by_row(loader):
    columns = [HyperColumn("user"), HyperColumn("region", nullable=False)]
    message = loader.error('Title\nuser,region\n"a\nb",EU\n\nbob,""\ncy,US\n', columns)
    assert 'people, row 5, column "region": the cell is empty' in message


def test_a_large_file_streams_in_batches_and_counts_rows_through_them(loader, monkeypatch):
    monkeypatch.setattr(stage, "BATCH_CHARACTERS", 1_000_000)
    lines = [f"user{number}@example.com,{number}\n" for number in range(150_000)]
    lines[70_000] = "\n"
    columns, seen = [HyperColumn("user"), HyperColumn("n", "INTEGER")], []
    source = loader.source("user,n\n" + "".join(lines), encoding="utf-8")
    tracemalloc.start()
    loaded = load(loader.connection, TableName("large"), columns, source, seen.append)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < source.path.stat().st_size / 2
    assert len(seen) > 3
    assert seen[-1] == loaded.rows == 149_999
    total = loader.connection.execute_scalar_query("SELECT sum(n) FROM large")
    assert total == sum(range(150_000)) - 70_000

    lines[80_000] = "bob,many\n"
    assert 'row 80002, column "n"' in loader.error("user,n\n" + "".join(lines), columns)


cells = st.text(alphabet='ab,;" \t\n\xa0é=-', max_size=4) | st.sampled_from(["x", "y z", "USER"])


@settings(derandomize=True, deadline=None, max_examples=30)
@given(
    rows=st.lists(st.tuples(cells, cells), max_size=8),
    separator=st.sampled_from(",\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    block=st.sampled_from([1, 10, 1000]),
)
def test_hyper_and_python_read_a_file_alike(loader, rows, separator, quoting, block):
    out = io.StringIO()
    csv.writer(out, delimiter=separator, quoting=quoting).writerows([PAIR, ("p", "q"), *rows, "rs"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK_CHARACTERS", block)
        fast = loader.rows(out.getvalue(), PAIR)
        patch.setattr(CleanLines, "fits", lambda self, lines: False)
        assert fast == loader.rows(out.getvalue(), PAIR)
    assert len(fast) == 2 + sum(bool((a + b).strip()) for a, b in rows)


@pytest.mark.parametrize(
    ("user", "saved_as", "named", "notes"),
    [
        (
            "«\xa0Santé\xa0»",
            "cp1252",
            None,
            ["people is not UTF-8, so it was read as Windows-1252."],
        ),
        ("Łukasz", "utf-16", None, ["people is not UTF-8, so it was read as UTF-16."]),
        ("Łukasz", "utf-8-sig", None, []),
        ("\x1b[2J" + "x" * 500, "ascii", None, []),
        ("Łukasz", "utf-8-sig", "UTF8", []),
        ("Łukasz", "cp1250", "cp1250", ["people was read as Windows-1250."]),
        ("山田", "shift-jis", "Shift-JIS", ["people was read as SHIFT_JIS."]),
    ],
)
def test_letters_arrive_exactly_and_the_encoding_is_named(loader, user, saved_as, named, notes):
    content = f'"user",region\n{user},EU\n'.encode(saved_as)
    assert loader.rows(content, PAIR, encoding=named) == [(user, "EU")]
    assert [note for note in loader.loaded.notes if "read as" in note] == notes


@pytest.mark.parametrize(
    ("named", "problem"),
    [("klingon", "not an encoding"), ("zip", "not an encoding"), ("utf-8", "line 2 is not UTF-8")],
)
def test_a_wrong_encoding_names_the_setting(loader, named, problem):
    message = loader.error(b"user,region\nJos\xe9,EU\n", PAIR, encoding=named)
    assert problem in message
    assert "--encoding (encoding in a target)" in message


def test_letters_after_the_detected_part_are_utf8_or_refused(loader, monkeypatch):
    monkeypatch.setattr("console.push.sources.delimited.DETECTED_BYTES", 12)
    content = "user,region\nann,EU\nJosé,EU\n"
    assert ("José", "EU") in loader.rows(content, PAIR)
    assert "line 3 is not UTF-8" in loader.error(content.encode("cp1252"), PAIR)
