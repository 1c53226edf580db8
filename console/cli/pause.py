import click

from console.cli.engine import engine
from console.cli.output import say
from console.client.pulls import SteerPulls


@click.command("pause")
@click.argument("environment", metavar="[ENV]", required=False)
def command(environment: str | None) -> None:
    """Pause the pulls of an environment, or of all.

    What is under way finishes, and nothing new starts until `tabops resume`, even after a restart.

    \b
    Example:
      tabops pause prod
    """
    engine().call(SteerPulls(action="pause", environment=environment))
    say(f"Paused the pulls of {environment or 'every environment'}.")
