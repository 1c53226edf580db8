"""A source's encoding, from the command line or a target to the server's table."""

import pytest

from console.config.settings import parse_settings
from tests.support.pushing import STAFF, as_csv


@pytest.mark.parametrize(
    ("row", "saved_as", "settings", "flags", "named"),
    [
        (("user0", "«\xa0Santé\xa0»"), "cp1252", {}, [], "Windows-1252"),
        (("Łukasz", "NA"), "cp1250", {}, ["--encoding", "cp1250"], "Windows-1250"),
        (("Łukasz", "NA"), "cp1250", {"encoding": "windows-1250"}, [], "Windows-1250"),
    ],
)
def test_letters_reach_the_server(site, tmp_path, row, saved_as, settings, flags, named):
    table, rows = site.table(**settings), [*STAFF, row]
    file = tmp_path / "people.csv"
    file.write_bytes(as_csv(rows).encode(saved_as))
    done = table.run("push", table.name, "--from", file, "--yes", *flags)
    assert f"read as {named}" in done.stdout + done.stderr
    assert table.holds(rows)


def test_a_target_with_an_unknown_encoding_is_broken():
    text = '[targets.a]\nenvironment = "prod"\ndatasource = "Sales"\nencoding = "klingon"\n'
    problem = parse_settings(text, "config.toml").broken["targets", "a"]
    assert "'klingon' is not an encoding" in problem
