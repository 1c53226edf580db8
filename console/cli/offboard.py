import click

from console.cli.answers import environment_option
from console.cli.writing import write_command
from console.client.writes import PreviewOffboard


@click.command("offboard")
@click.argument("user")
@click.option("--to", required=True, metavar="NEW_OWNER", help="Who takes over their content.")
@click.option("--remove", is_flag=True, help="Also remove them from each site, for good.")
@environment_option
@write_command
def command(user: str, to: str, remove: bool, environment: str | None) -> PreviewOffboard:
    """Revoke a leaver, hand over their content and unlicense them.

    It covers every site of every environment, and ends with what is left to do. A handover that
    could drop embedded credentials or stop a push target is skipped without --force.

    \b
    Examples:
      tabops offboard kim --to ana --dry-run
      tabops offboard 'corp\\kim' --to ana --yes --reason "left on 31 March"
    """
    return PreviewOffboard(user=user, to=to, remove=remove, environment=environment)
