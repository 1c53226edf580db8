import click

from console.cli.answers import environment_option
from console.cli.writing import write_command
from console.client.refreshes import PreviewRefresh


@click.command("refresh")
@click.argument("assets", metavar="[ASSET]...", nargs=-1)
@click.option("--cause", metavar="TEXT", help="Every failure of the one cause that holds this.")
@click.option("--wait", is_flag=True, help="Wait for the jobs, and fail if one does.")
@environment_option
@write_command
def command(
    assets: tuple[str, ...], cause: str | None, wait: bool, environment: str | None
) -> PreviewRefresh:
    """Refresh extracts now.

    Each is a full refresh. `tabops refresh-causes` lists the causes.

    \b
    Examples:
      tabops refresh "Finance/Card Payments" --wait
      tabops refresh --cause "statement timeout" --dry-run
    """
    return PreviewRefresh(assets=list(assets), cause=cause, wait=wait, environment=environment)
