import difflib
import os
from pathlib import Path

import click

from console.cli import output
from console.documents.model import Change, Document
from console.errors import InputError
from console.text import plain_line

_CSV_COLUMNS = ("change", "object", "name", "label", "within", "aspect", "before", "after")
_COLOURS = {"-": "red", "+": "green"}


@click.command("diff")
@click.argument("old", type=click.Path(readable=False))
@click.argument("new", type=click.Path(readable=False))
@output.json_option
@output.csv_option
def command(old: str, new: str, as_json: bool, as_csv: bool) -> None:
    """Show what changed in meaning between two local files.

    Saving a file again is no change. A security filter that was removed or changed, and a
    connection that moved, are also flagged on stderr. Needs no engine.

    \b
    Example:
      tabops diff Sales-monday.twbx Sales.twbx
    """
    from console.documents.diff import diff
    from console.documents.findings import findings_between

    if as_json and as_csv:
        raise InputError("Choose either --json or --csv.")
    before, after = _read(old), _read(new)
    changes = diff(before, after)
    if as_json:
        output.print_json(changes)
    elif as_csv:
        output.print_csv(changes, _CSV_COLUMNS)
    elif not changes:
        output.say("Nothing of meaning changed.")
    else:
        for change in changes:
            _show(change)
    for finding in findings_between(before, after):
        output.note(plain_line(f"Security: {finding.message}"))


def _read(file: str) -> Document:
    from console.documents.inspector import inspect_file

    try:
        return inspect_file(Path(file))
    except InputError as error:
        raise InputError(plain_line(f"{file}: {error}")) from None


def _show(change: Change) -> None:
    title = f"{change.change} {change.object.replace('_', ' ')} {change.label or change.name}"
    title += f" in {change.within}" if change.within else ""
    title += f" ({change.aspect})" if change.change == "changed" else ""
    output.say(plain_line(title))
    sides = [(text or "").expandtabs(4).splitlines() for text in (change.before, change.after)]
    lines = list(difflib.unified_diff(sides[0], sides[1], lineterm="", n=2))
    # The first three lines name files and the first hunk.
    for line in lines[3:]:
        text = "  ..." if line.startswith("@@") else f"  {line[0]} {plain_line(line[1:])}"
        _echo(text.rstrip(), _COLOURS.get(line[0]))


def _echo(text: str, colour: str | None) -> None:
    click.secho(text, fg=None if os.environ.get("NO_COLOR") else colour)
