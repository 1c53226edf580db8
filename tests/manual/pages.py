"""Reads the manual's pages, and runs their commands as a reader would."""

import re
import subprocess
import sys
import textwrap
from pathlib import Path

from tests.support.needs import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

_FENCED = re.compile(r"^ *```(\w+)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)


def sections(name):
    """The text under each second-level heading of a page in docs/."""
    _, *parts = (ROOT / "docs" / name).read_text().split("\n## ")
    return dict(part.split("\n", 1) for part in parts)


def blocks(text, language=None):
    return [
        textwrap.dedent(block)
        for written_in, block in _FENCED.findall(text)
        if language in (None, written_in)
    ]


def prose(text):
    return _FENCED.sub("", text)


def shell(script, folder, variables, exit_code=0):
    """What the script prints, with stderr where a terminal would show it."""
    path = f"{Path(sys.executable).parent}:{variables['PATH']}"
    done = subprocess.run(
        ["sh", "-ec", script],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        cwd=folder,
        env=variables | {"PATH": path, "PYTHONUNBUFFERED": "1"},
    )
    assert done.returncode == exit_code, f"$ {script}\n{done.stdout}"
    return done.stdout


def missing_from(output, promised):
    """The first promised line that the output lacks, in order. `...` stands for any text."""
    printed = (" ".join(line.split()) for line in output.splitlines())
    for line in filter(str.split, promised.splitlines()):
        pattern = ".*".join(re.escape(" ".join(part.split())) for part in line.split("..."))
        if line.strip() != "..." and not any(re.fullmatch(pattern, seen) for seen in printed):
            return line
    return None


def replay(transcript, folder, variables):
    """Each `$` line must print the lines under it, and exit 0 unless `echo $?` follows."""
    for step in re.split(r"^\$ (?!echo \$\?)", transcript, flags=re.MULTILINE)[1:]:
        step, _, exit_code = step.partition("$ echo $?\n")
        command, promised = re.split(r"(?<!\\)\n", step, maxsplit=1)
        output = shell(command, folder, variables, int(exit_code or 0))
        lacking = missing_from(output, promised)
        assert lacking is None, f"$ {command}\n{output}\nThe page promises: {lacking}"
