"""Follows docs/runbooks.md in a fresh demo, by its commands and by its keys."""

import re

import pytest

from tests.manual.pages import blocks, replay, sections, shell
from tests.support.engine import tabops_in
from tests.support.ui import console_on

RUNBOOKS = sections("runbooks.md")
NAMED_KEYS = {"Enter": "enter", "Esc": "escape", "Tab": "tab", "Down": "down"}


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


def console_steps(text):
    """From each row of the table: what is typed, and the quoted words to see."""
    for typed, seen in re.findall(r"^\| (`.*`) \| (.*) \|$", text, re.MULTILINE):
        yield re.findall(r"`(.+?)`", typed), re.findall(r'"(.+?)"', seen)


@pytest.mark.timeout(600)
async def test_the_keys_of_each_runbook_show_what_it_promises(demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for title, text in RUNBOOKS.items():
        steps = list(console_steps(text))
        assert steps, title
        async with console_on(demo) as console:
            for typed, phrases in steps:
                assert phrases, typed
                for keys in typed:
                    if keys in NAMED_KEYS:
                        await console.press(NAMED_KEYS[keys])
                    else:
                        await console.type(keys)
                await console.sees(*phrases)
