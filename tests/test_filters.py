import pytest

from console.errors import InputError
from console.filters import parse_filter, unknown_key_note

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


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        (
            "net LEVLE:error",
            "levle: is not a filter key, so it is searched as text. Did you mean level:?",
        ),
        ("!-assets:x", "Did you mean asset:?"),
        ("sales:", "The keys are asset, level, at."),
    ],
)
def test_an_unknown_key_is_named_with_the_nearest(text, advice):
    assert unknown_key_note(text, ROW).endswith(advice)


@pytest.mark.parametrize("text", ["level:x", "12:30", '"sales: été"', "https://db", "asset:a:b"])
def test_a_colon_that_is_no_slip_brings_no_note(text):
    assert unknown_key_note(text, ROW) == ""


@pytest.mark.parametrize(("text", "limit"), [("a" * 1001, "1,000"), ("a " * 101, "100")])
def test_a_long_filter_is_refused_with_the_limit(text, limit):
    with pytest.raises(InputError, match=limit):
        parse_filter(text)
