"""Any text as a filter, a search or a name gives an answer or a clear error."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from console.client.estate import AssetFilter, ListAssetKeys, ListAssets
from console.client.history import ListBroken, ListConnections
from console.client.insight import FindUses, ListRevisions, Search
from console.client.refreshes import ListRefreshes
from console.client.usage import ListStale
from console.client.writes import ListWrites
from console.errors import InputError
from console.filters import parse_filter, unknown_key_note
from tests.support.warehouse import add, estate_of

NAMES = ["Sales 2025", "sales: north", "ÉTÉ [b]", 'a*b? "c"', "Straße_100%", "İl\\ler"]
KEYS = AssetFilter.filter_keys
WORDS = [*NAMES, "ana", "hr", "prod", "fail", "success", "work", "findings", "corrupt", "deadbeef"]
MARKS = [*' ,:"“!-*?[]\\.%\0\x1f\n', " ", " -", "ownr:", *(f" {key}:" for key in KEYS)]
texts = st.lists(st.sampled_from(WORDS + MARKS) | st.text(max_size=3), max_size=8).map("".join)


def fill(sandbox):
    for number, name in enumerate(NAMES):
        kind, content = ("datasource", None) if number % 3 else ("workbook", b"<" * number or None)
        place = {"site": "hr" if number % 2 else "", "project": NAMES[number - 1]}
        add(sandbox, kind, name, content, owner="ana" if number < 3 else "Søren", **place)


@pytest.fixture(scope="module")
def estate(tmp_path_factory):
    with estate_of(tmp_path_factory.mktemp("filters"), fill, sites=["", "hr"]) as (tabops, _):
        yield tabops


@settings(max_examples=settings().max_examples * 4)
@given(texts | st.text(max_size=1100))
def test_a_filter_is_read_or_refused_and_its_inverse_selects_the_rest(text):
    row = dict.fromkeys(KEYS, "sales: north")
    assert len(unknown_key_note(text, KEYS).splitlines()) <= 1
    try:
        typed = parse_filter(text, KEYS)
    except InputError as error:
        assert "at most" in str(error)
    else:
        assert all(term.options and all(term.options) for term in typed.terms)
        assert typed._replace(is_inverted=not typed.is_inverted).matches(row) != typed.matches(row)


@settings(max_examples=settings().max_examples * 2)
@given(texts)
def test_the_catalogue_selects_what_sql_does(estate, text):
    wanted = AssetFilter(text=text)

    try:
        expected = estate.call(ListAssetKeys(filter=wanted))
    except InputError:
        with pytest.raises(InputError, match="Choose from"):
            estate.call(ListAssets(filter=wanted))
    else:
        assert [each.key for each in estate.call(ListAssets(filter=wanted)).assets] == expected


@given(texts)
def test_every_list_answers_or_refuses(estate, text):
    lists = ListBroken, ListRevisions, ListRefreshes, ListStale, ListWrites, Search
    for call in (
        *(each(text=text) for each in lists),
        ListConnections(text=text, stored=True),
        FindUses(name=text, chains=True),
        FindUses(name="amount", text=text, tree=True),
    ):
        # A fault of the engine's own is another kind of error.
        with suppress(InputError):
            assert estate.call(call).total <= len(NAMES)
