import click

from console.cli.writing import password_option, write_command
from console.client.writes import PreviewUndo


@click.command("undo")
@click.argument("number", type=click.IntRange(1, 10**9), metavar="NUMBER")
@password_option
@write_command
def command(number: int, password: str | None) -> PreviewUndo:
    """Put back what a write changed, and say what cannot be.

    NUMBER is from `tabops writes`. The undo is a write of its own. It leaves alone whatever has
    changed again since. The undo of a repoint takes the earlier password in --password-file.

    \b
    Examples:
      tabops undo 12 --dry-run
      tabops undo 12 --yes
    """
    return PreviewUndo(number=number, password=password)
