import pytest

from console.filters import parse_filter

ROW = {"asset": "net sales: été", "level": "error", "at": "12:30"}


@pytest.mark.parametrize(
    "text",
    [
        "",
        "!",
        "ÉTÉ net",
        "Level:ERR",
        "level:info,error",
        "level:",
        "12:30",
        "sales:",
        "-info",
        "!net info",
        '"net sales',
        "“net sales”",
        'asset:"net s"',
        "-asset:error",
    ],
)
def test_filters_that_select_a_row(text):
    assert parse_filter(text, ROW).matches(ROW)


@pytest.mark.parametrize("text", ["net info", "!net", "-net", "asset:error", '"sales net"'])
def test_filters_that_leave_a_row_out(text):
    assert not parse_filter(text, ROW).matches(ROW)
