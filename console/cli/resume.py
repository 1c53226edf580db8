import click

from console.cli.engine import engine
from console.cli.output import say
from console.client.pulls import SteerPulls


@click.command("resume")
@click.argument("environment", metavar="[ENV]", required=False)
def command(environment: str | None) -> None:
    """Resume paused pulls.

    The deep queue and the schedule go on from where they stood.

    \b
    Example:
      tabops resume prod
    """
    engine().call(SteerPulls(action="resume", environment=environment))
    say(f"Resumed the pulls of {environment or 'every environment'}.")
