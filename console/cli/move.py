import click

from console.cli.answers import environment_option
from console.cli.writing import write_command
from console.client.writes import PreviewMove


@click.command("move")
@click.argument("assets", metavar="ASSET...", nargs=-1, required=True)
@click.option("--project", required=True, metavar="PATH", help="The project to move them to.")
@environment_option
@write_command
def command(assets: tuple[str, ...], project: str, environment: str | None) -> PreviewMove:
    """Move workbooks and data sources to another project.

    The preview says who gains and loses sight of each. This is how stale content is archived, as
    tabops deletes nothing.

    \b
    Example:
      tabops move "Finance/Budget 2019" --project Finance/Archive
    """
    return PreviewMove(assets=list(assets), project=project, environment=environment)
