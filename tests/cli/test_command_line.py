"""What holds for every command."""

import re
import subprocess
import sys

import click
import msgspec
import pytest

from console.cli.main import tabops as root
from console.client.audit import PushRecord
from console.client.reports import PUSH_COLUMNS
from console.config.environment import Environment, Repository
from console.config.settings import EngineSettings, Roles
from console.config.target import Guards, Target
from tests.support.needs import ROOT

DOCS = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def commands(group=root, path=()):
    yield path, group
    if isinstance(group, click.Group):
        context = click.Context(group)
        for name in group.list_commands(context):
            yield from commands(group.get_command(context, name), (*path, name))


COMMANDS = dict(commands())


def test_every_command_has_an_example_and_a_place_in_the_manual():
    page = (ROOT / "docs" / "commands.md").read_text()
    for path, command in COMMANDS.items():
        assert re.search(r"Examples?:\n.*tabops", command.help), path
        assert not command.get_short_help_str(64).endswith("...") or len(path) != 1, path
        assert len(path) != 1 or f"`{path[0]}`" in page, path


def test_every_flag_in_the_manual_and_the_examples_exists():
    texts = [page.read_text() for page in DOCS] + [command.help for command in COMMANDS.values()]
    checked = 0
    for text in texts:
        for line in re.findall(r"\btabops ([a-z][^`\n|;&)#]*)", text.replace("\\\n", " ")):
            words = tuple(line.split())
            if command := COMMANDS.get(words[:2]) or COMMANDS.get(words[:1]):
                known = {"--help"}.union(*(p.opts + p.secondary_opts for p in command.params))
                flags = set(re.findall(r"(?<= )--[a-z][a-z-]*", line))
                assert flags <= known, line
                checked += len(flags)
    assert checked > 50


@pytest.mark.parametrize(
    "section", [Environment, Repository, EngineSettings, Roles, Target, Guards]
)
def test_every_setting_is_documented(section):
    manual = "".join(page.read_text() for page in DOCS)
    for field in msgspec.structs.fields(section):
        family = re.sub(r"_(env|file|command)$", "_*", field.name)
        assert re.search(rf"[`.]({field.name}|{re.escape(family)})[`\] ]", manual), field.name


def test_the_csv_of_the_audit_trail_leaves_no_field_out():
    assert sorted(PUSH_COLUMNS) == sorted(PushRecord.__struct_fields__)


def test_every_link_in_the_manual_leads_somewhere():
    for page in DOCS:
        for link in re.findall(r"\]\(<?(?!https?:|#)([^)#<>]+)", page.read_text()):
            assert (page.parent / link).exists(), f"{page.name}: {link}"


def test_a_shell_completes_commands_and_a_typo_gets_a_hint(tabops):
    assert "_TABOPS_COMPLETE" in tabops.run("completion", "bash").stdout
    completed = tabops.run(_TABOPS_COMPLETE="bash_complete", COMP_WORDS="tabops pu", COMP_CWORD="1")
    assert {"plain,pull", "plain,push"} <= set(completed.stdout.split())
    assert "Did you mean 'status'" in tabops.run("stauts", exit_code=2).stderr


def test_no_command_loads_a_heavy_library_before_it_needs_it():
    heavy = "aiohttp lxml psycopg sqlalchemy sqlglot tableauhyperapi tableauserverclient textual"
    script = (
        "import sys; from console.cli.main import tabops;"
        "tabops(['--help'], standalone_mode=False); print(*sys.modules, file=sys.stderr)"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert "console.cli.push" in loaded.split()
    assert not set(heavy.split()) & set(loaded.split())
