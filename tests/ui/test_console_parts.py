from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len
from rich.segment import Segment

from console.client.pulls import EnvironmentState, Progress
from console.filters import parse_filter
from console.ui.kit import look
from console.ui.kit.canvas import fit
from console.ui.kit.rows import GAP, share_width
from console.ui.kit.text import line
from console.ui.kit.times import Clock
from console.ui.preferences import Preferences, load_preferences
from console.ui.textual_private import EscapeKeepingParser
from console.ui.widgets.assets import COLUMNS
from console.ui.widgets.pulls import progress_lines

seeded = settings(derandomize=True, deadline=None, max_examples=150)
names = st.text("ab é売\x1b\n\t\u202e\x9b[]/😀", max_size=20)


@seeded
@given(names, st.integers(1, 30), st.booleans(), st.booleans())
def test_a_cell_has_its_width_and_no_control_code(name, width, styled, right):
    segments = fit(line(name, "red") if styled else name, width, right=right)
    in_ascii = "".join(part.text for part in look.Ascii().apply(segments, None))
    text = "".join(part.text for part in segments)
    assert cell_len(text) == len(in_ascii) == width
    assert text.isprintable() and in_ascii.isascii()


def test_styles_that_overlap_are_combined():
    text = line("abcd", "red")
    text.stylize("bold", 1, 3)
    styles = [(part.text, str(part.style)) for part in fit(text, 4) if part.text]
    assert styles == [("a", "red"), ("bc", "bold red"), ("d", "red")]


def test_ascii_keeps_what_it_can_of_a_name():
    assert look.Ascii().apply([Segment("┌─ Zoë 売 ▁█…")], None)[0].text == "+- Zoe ?? _#~"


@pytest.mark.parametrize("width", [10, 49, 76, 121, 300])
def test_columns_fill_their_pane_and_keep_name_and_status(width):
    shared = share_width(COLUMNS, width)
    assert sum(cells + GAP for _, cells in shared) - GAP == width
    assert [column.title for column, _ in shared[:2]] == ["Name", "Status"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("SALES err", True),
        ("asset:sales", True),
        ("level:sales", False),
        ("!sales", False),
        ("!tax", True),
        ("09:30", True),
    ],
)
def test_the_filter_of_a_list(text, expected):
    cells = {"time": "09:30:00", "level": "error", "asset": "sales"}
    assert parse_filter(text, cells).matches(cells) is expected


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"LANG": "en_GB.UTF-8"}, False),
        ({"LANG": "de_DE.utf8", "LC_ALL": "C"}, True),
        ({"LANG": "en_US.ISO-8859-1"}, True),
        ({}, True),
        ({"TABOPS_ASCII": "0"}, False),
        ({"LANG": "C.UTF-8", "TABOPS_ASCII": "1"}, True),
    ],
)
def test_ascii_follows_the_locale_unless_told(monkeypatch, variables, expected):
    for name in ("LANG", "LC_ALL", "LC_CTYPE", "TABOPS_ASCII"):
        monkeypatch.setenv(name, variables.get(name, ""))
    assert look.wants_ascii() is expected


@pytest.mark.parametrize("content", [b"", b"{", b'{"utc": 3}', b"\xff\xfe"])
def test_damaged_preferences_are_the_defaults(tmp_path, content):
    (tmp_path / "console.json").write_bytes(content)
    assert load_preferences(tmp_path / "console.json") == Preferences()


@pytest.mark.parametrize(
    ("packets", "keys"),
    [
        (["\x1b\r"], ["escape", "enter"]),
        (["\x1b", "y"], ["escape", "y"]),
        (["\x1b\x1b3\x1bP"], ["escape", "escape", "3", "escape", "P"]),
        (["\x1b", "[A\x1b\x1bOP"], ["up", "escape", "f1"]),
    ],
)
def test_an_escape_survives_the_key_that_follows_it(packets, keys):
    parser = EscapeKeepingParser()
    assert [event.key for packet in packets for event in parser.feed(packet)] == keys


def test_ages():
    clock = Clock()
    clock.now = lambda: datetime(2026, 3, 2, 9, 30, tzinfo=UTC)
    stamps = ("2026-03-02T09:29:30Z", "2026-03-02T06:10:00Z", "2026-02-27T09:00:00Z", None)
    assert [clock.ago(stamp) for stamp in stamps] == ["<1m ago", "3h ago", "3d ago", "never"]


def test_progress_keeps_its_figures_at_80_columns():
    deep = Progress(
        trigger="initial",
        phase="inspecting",
        done=12_345,
        total=100_000,
        per_second=96.4,
        seconds_left=909,
    )
    (shown,) = progress_lines([EnvironmentState(name="production", url="", deep=deep)], 76)
    assert shown.cell_len <= 76
    assert shown.plain.startswith("production initial: inspecting")
    assert shown.plain.endswith("12,345/100,000  96/s  15m09s left")
