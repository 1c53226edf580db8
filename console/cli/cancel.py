import click

from console.cli.engine import engine
from console.cli.output import say
from console.client.pulls import SteerPulls


@click.command("cancel")
@click.argument("environment", metavar="[ENV]", required=False)
def command(environment: str | None) -> None:
    """Cancel the running pulls and empty the deep queue.

    The next shallow pull queues again whatever is still out of date.

    \b
    Example:
      tabops cancel prod
    """
    engine().call(SteerPulls(action="cancel", environment=environment))
    say(f"Cancelled the pulls of {environment or 'every environment'}.")
