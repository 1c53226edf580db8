"""The file of `revoke --users-from`, as people save it."""

import pytest

from console.cli.user_list import read_users
from console.errors import InputError

NAMES = ["ana.silva", "CORP\\søren"]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("ana.silva\nCORP\\søren", "utf-8"),
        ('\r\n# leavers\r\n "ana.silva" \r\n\r\nCORP\\søren;;\r\n', "utf-8-sig"),
        ("User Name\rana.silva\rCORP\\søren\r", "utf-16"),
        ("Leavers in May;\nName;Login\nSilva, Ana;ana.silva\nHolm, Søren;CORP\\søren\n", "cp1252"),
        ("sep=,\nemail,username\na@x.org,ana.silva\ns@x.org,CORP\\søren\n", "utf-8"),
    ],
)
def test_each_form_gives_the_same_names(tmp_path, text, encoding):
    path = tmp_path / "leavers.csv"
    path.write_bytes(text.encode(encoding))
    assert read_users(str(path)) == NAMES


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "names nobody"),
        ("username\n", "names nobody"),
        ("ana\nben,chloe\n", "Line 2 .* several values"),
        ("username,region\nana,NA\n,EMEA\n", "Line 3 .* no username"),
        ("username\nana,ben\n", "Line 2 .* more cells"),
    ],
)
def test_no_name_is_dropped_in_silence(tmp_path, text, words):
    path = tmp_path / "leavers.csv"
    path.write_text(text)
    with pytest.raises(InputError, match=words):
        read_users(str(path))
