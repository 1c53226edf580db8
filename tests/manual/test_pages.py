"""The manual agrees with the code, and its links lead somewhere."""

import re

import msgspec
import pytest

from console.config.environment import Section
from tests.manual import reference
from tests.manual.pages import PAGES, missing_from, prose
from tests.support.needs import ROOT


@pytest.mark.parametrize("name", reference.PAGES)
def test_the_generated_reference_is_up_to_date(name):
    assert (ROOT / "docs" / name).read_text() == reference.page(name), "Run `make docs`."


def test_the_reference_leaves_out_no_command_and_no_setting():
    page = reference.page("commands.md")
    for path, _ in reference.commands():
        assert re.search(rf"`{' '.join(path)}[ `]", page) or not path, path

    page, kinds = reference.page("configuration.md"), Section.__subclasses__()
    for kind in kinds:
        kinds += kind.__subclasses__()
        for field in msgspec.structs.fields(kind):
            family = re.sub(r"_(env|file|command)$", "_*", field.encode_name)
            assert re.search(rf"[`.]({field.encode_name}|{re.escape(family)})[`\]]", page), field


def test_every_flag_in_the_manual_and_the_examples_exists():
    commands = dict(reference.commands())
    texts = [page.read_text() for page in PAGES] + [command.help for command in commands.values()]
    checked = 0
    for text in texts:
        for line in re.findall(r"\btabops ([a-z][^`\n|;&)#]*)", text.replace("\\\n", " ")):
            words = tuple(line.split())
            if command := commands.get(words[:2]) or commands.get(words[:1]):
                known = {"--help"}.union(*(p.opts + p.secondary_opts for p in command.params))
                flags = set(re.findall(r"(?<= )--[a-z][a-z-]*", line))
                assert flags <= known, line
                checked += len(flags)
    assert checked > 50


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for link in re.findall(r"\]\((?!https?:)<?([^)<>]+)", page.read_text()):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_leads_to_every_page():
    readme, *pages = PAGES
    assert [page.name for page in pages if f"docs/{page.name}" not in readme.read_text()] == []


def test_every_page_that_the_code_names_exists():
    for source in (*ROOT.glob("console/**/*.py"), *ROOT.glob("tests/**/*.py")):
        for page in re.findall(r"\bdocs/[\w-]+\.md", source.read_text()):
            assert (ROOT / page).exists(), f"{source} names {page}"


def test_a_promised_line_must_be_printed_whole_and_in_order():
    output = "Rows:   +2 -2\nUnverified (push 3): not seen\n"
    assert missing_from(output, "Rows: +2 -2\n...\nUnverified (push ...): not seen") is None
    assert missing_from(output, "verified (push ...") == "verified (push ..."
    assert missing_from(output, "Unverified ...\nRows: ...") == "Rows: ..."
