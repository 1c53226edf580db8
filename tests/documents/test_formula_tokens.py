import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from console.documents.formulas import references, tokens
from console.documents.names import bracketed, parts

quick = settings(derandomize=True, deadline=None, database=None, max_examples=150)
awkward = st.text("[]./*'\"#\n aé名(", max_size=8)
names = awkward.filter(bool)
noise = st.one_of(
    awkward.map(lambda text: "'" + text.replace("'", "''") + "'"),
    awkward.map(lambda text: '"' + text.replace('"', '""') + '"'),
    awkward.map(lambda text: "// USERNAME()" + text.replace("\n", "") + "\n"),
    awkward.map(lambda text: "/* USERNAME()" + text.replace("*", "") + "*/"),
    st.sampled_from(["+", "SUM(", ")", "1.5e3", "#Jan 1, 2020#", "{FIXED", ":", "}", "then"]),
)


@quick
@given(st.lists(st.one_of(noise, st.lists(names, min_size=1, max_size=2).map(tuple))))
def test_exactly_the_names_outside_strings_and_comments_are_found(pieces):
    formula = " ".join(p if isinstance(p, str) else ".".join(map(bracketed, p)) for p in pieces)
    found = references(formula)
    assert found.paths == tuple(dict.fromkeys(p for p in pieces if isinstance(p, tuple)))
    assert found.words == found.user_functions == ()


@quick
@given(st.text("[]'\"\\#. aX(1"))
def test_tokens_lose_nothing_but_spacing(text):
    assert "".join(tokens(text)).replace(" ", "") == text.replace(" ", "")


@quick
@given(st.lists(names, min_size=1, max_size=3))
def test_names_survive_their_brackets(path):
    assert parts(".".join(map(bracketed, path))) == tuple(path)


@pytest.mark.parametrize(
    ("formula", "paths", "words", "functions"),
    [
        ("[a]]b] + [[c]", [("a]b",), ("[c",)], [], []),
        ("SPLIT([a], '\\', 1) + [b]", [("a",), ("b",)], [], []),
        ("'it\\'s [x]' + [b]", [("b",)], [], []),
        ("'http://h' + [a] // [b]", [("a",)], [], []),
        ("IF ISNULL(größe) THEN 1 END", [], ["größe"], []),
        ("IsMemberOf /* who */ ('x') OR [USERNAME()]", [("USERNAME()",)], [], ["ISMEMBEROF"]),
    ],
)
def test_references(formula, paths, words, functions):
    assert [list(each) for each in references(formula)[:3]] == [paths, words, functions]
