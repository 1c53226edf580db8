from pathlib import Path

import click

from console.cli import output
from console.cli.answers import Format, format_options, print_difference, print_rows, say_line
from console.documents.model import Document, DocumentChange
from console.errors import InputError
from console.text import plain_line

_CSV_COLUMNS = ("change", "object", "name", "label", "within", "aspect", "before", "after")


@click.command("diff")
@click.argument("old", type=click.Path(readable=False))
@click.argument("new", type=click.Path(readable=False))
@format_options
def command(old: str, new: str, form: Format) -> None:
    """Show what changed in meaning between two local files.

    Saving a file again is no change. A security filter that was removed or changed, and a
    connection that moved, are also flagged on stderr. Needs no engine.

    \b
    Example:
      tabops diff Sales-monday.twbx Sales.twbx
    """
    from console.documents.diff import diff
    from console.documents.findings import findings_between

    before, after = _read(old), _read(new)
    changes = diff(before, after)
    if form != "text":
        print_rows(form, changes, _CSV_COLUMNS)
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


def _show(change: DocumentChange) -> None:
    title = f"{change.change} {change.object.replace('_', ' ')} {change.label or change.name}"
    title += f" in {change.within}" if change.within else ""
    title += f" ({change.aspect})" if change.change == "changed" else ""
    say_line(title)
    print_difference(change.before, change.after, "  ")
