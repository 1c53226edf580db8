"""What holds for every command."""

import re
import subprocess
import sys

from console.client.audit import PushRecord
from console.client.reports import PUSH_COLUMNS
from tests.manual.reference import commands


def test_every_command_has_an_example():
    for path, command in commands():
        assert re.search(r"Examples?:\n.*tabops", command.help), path
        assert not command.get_short_help_str(64).endswith("...") or len(path) != 1, path


def test_the_csv_of_the_audit_trail_leaves_no_field_out():
    assert sorted(PUSH_COLUMNS) == sorted(PushRecord.__struct_fields__)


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
