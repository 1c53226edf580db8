import click

from console.cli import output, writing
from console.cli.engine import engine
from console.client.writes import GetWrite


@click.command("steps")
@click.argument("number", type=click.IntRange(1, 10**9), metavar="NUMBER")
@output.json_option
def command(number: int, as_json: bool) -> None:
    """Show the steps of one write, and what it left to do.

    NUMBER is from `tabops writes`.

    \b
    Example:
      tabops steps 12
    """
    report = engine().call(GetWrite(number=number))
    if as_json:
        output.print_json(report)
    else:
        writing.show(report, output.say)
