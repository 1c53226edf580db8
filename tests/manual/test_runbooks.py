"""Follows docs/runbooks.md in a fresh demo, by its commands and by its keys."""

import pytest

from tests.manual.pages import blocks, replay, sections, shell
from tests.support.engine import tabops_in

RUNBOOKS = sections("runbooks.md")


@pytest.fixture
def demo(tmp_path):
    """The demo without its generated assets, which no runbook names."""
    with tabops_in(tmp_path) as usual:
        start = "tabops demo --detach --assets 0 --latency 0 --fact-rows 100"
        shell(start, tmp_path, usual.variables)
    with tabops_in(tmp_path / "demo") as demo:
        demo.run("pull", "--sweep", "--wait")
        yield demo


@pytest.mark.timeout(600)
def test_the_commands_of_each_runbook_print_what_it_promises(demo, tmp_path):
    for title, text in RUNBOOKS.items():
        transcripts = blocks(text, "console")
        assert transcripts, title
        for transcript in transcripts:
            replay(transcript, tmp_path, demo.variables)
