import click

from console.cli.answers import environment_option
from console.cli.writing import write_command
from console.client.writes import PreviewChown


@click.command("chown")
@click.argument("assets", metavar="ASSET...", nargs=-1, required=True)
@click.option("--to", required=True, metavar="USER", help="The new owner.")
@environment_option
@write_command
def command(assets: tuple[str, ...], to: str, environment: str | None) -> PreviewChown:
    """Hand assets to a new owner.

    An asset is skipped without --force if that could drop its embedded credentials or stop a
    push target.

    \b
    Examples:
      tabops chown "Finance/Budget" "Finance/Forecast" --to ana
      tabops chown Budget --to ana --dry-run
    """
    return PreviewChown(assets=list(assets), to=to, environment=environment)
