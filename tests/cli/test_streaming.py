import csv
import io
import json

import pytest

from console.cli import answers, output
from console.client.pushes import RowChange, RowChangePage
from console.errors import TabopsError
from console.export import to_json

ROW = {"name": 'é\x7f\n"[]', "ways": [], "path": ["a", {"b": 1e-7}], "views": None}


@pytest.mark.parametrize("rows", [[], [ROW], [ROW] * 1001, [{"file": "\udc80"}]], ids=len)
def test_streamed_json_is_the_text_of_the_whole(capsys, rows):
    output.print_json_list(iter(rows))

    assert capsys.readouterr().out == to_json(rows) + "\n"


@pytest.mark.parametrize("count", [0, 1, 501])
def test_streamed_rows_fill_the_record_that_holds_them(capsys, count):
    rows = [RowChange(count=-1, values=["[]", None])] * count
    page = {"total": count, "offset": 0, "columns": []}

    output.print_json_list(iter(rows), RowChangePage(**page, rows=[]))

    assert capsys.readouterr().out == to_json(RowChangePage(**page, rows=rows)) + "\n"


def failing_after(count):
    yield from [ROW] * count
    raise TabopsError("The engine stopped.")


@pytest.mark.parametrize(
    ("form", "read"),
    [("json", json.loads), ("csv", lambda text: list(csv.reader(io.StringIO(text), strict=True)))],
)
def test_an_answer_that_is_cut_short_cannot_be_read_as_a_whole_one(capsys, form, read):
    with pytest.raises(TabopsError):
        answers.print_rows(form, failing_after(0), list(ROW))
    assert capsys.readouterr().out == ""

    with pytest.raises(TabopsError):
        answers.print_rows(form, failing_after(1000), list(ROW))
    printed = capsys.readouterr().out
    assert "INCOMPLETE" in printed.splitlines()[-1]
    with pytest.raises((ValueError, csv.Error)):
        read(printed)
