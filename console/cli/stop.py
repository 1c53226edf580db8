import click

from console.cli.output import say
from console.client.launch import stop
from console.config.home import Home


@click.command("stop")
def command() -> None:
    """Stop the engine and wait until it has.

    Unfinished pulls resume at the next start.

    \b
    Example:
      tabops stop
    """
    was_running = stop(Home.from_environment())
    say("The engine has stopped." if was_running else "The engine is not running.")
