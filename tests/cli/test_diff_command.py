import pytest

from tests.support import markup as m


@pytest.fixture
def files(tmp_path):
    paths = tmp_path / "old.tds", tmp_path / "new.tds"
    for path, ending in zip(paths, ("FALSE", "TRUE"), strict=True):
        rule = m.calculation("mine", f"[owner] = USERNAME()\nOR {ending}", "Mine")
        path.write_text(m.source(rule, m.keep("mine")))
    return paths


def test_a_change_is_shown_line_by_line_and_security_is_flagged(tabops, files):
    done = tabops.run("diff", *files)
    assert done.stdout.splitlines() == [
        "changed field Mine in main (formula)",
        "    [owner] = USERNAME()",
        "  - OR FALSE",
        "  + OR TRUE",
    ]
    assert "security filter on [Mine]" in done.stderr


def test_json(tabops, files):
    (change,) = tabops.json("diff", *files)
    assert (change["change"], change["object"], change["name"]) == ("changed", "field", "mine")
    assert tabops.json("diff", files[0], files[0]) == []


def test_a_bad_file_is_named(tabops, files):
    files[1].write_text("")
    assert "new.tds: The file is empty" in tabops.run("diff", *files, exit_code=2).stderr
