import sys

import click

from console.cli import output, pushing
from console.cli.engine import engine
from console.client.holds import Verify
from console.text import plain_line


@click.command("verify")
@click.argument("targets", nargs=-1, metavar="[TARGET]...")
@click.option("--require-verified", is_flag=True, help="Exit 1 too if a table stays unknown.")
@output.json_option
def command(targets: tuple[str, ...], require_verified: bool, as_json: bool) -> None:
    """Compare the server with the last push and the holds.

    People on hold who have come back are removed again; nothing else is changed. Exits 1 on
    drift, or if the server cannot be asked. A table over read_back_mb is unknown, never clean.

    \b
    Examples:
      tabops verify
      tabops verify entitlements --json
    """
    client = engine()
    with pushing.following(client) as ticket:
        call = Verify(targets=list(targets), require_verified=require_verified, ticket=ticket)
        results = client.call(call)
    if as_json:
        output.print_json(results)
    for each in [] if as_json else results:
        place = f"{each.table} of {each.datasource}, {each.environment}"
        output.say(plain_line(f"{each.target} ({place}): {each.state}. {each.message}"))
        for access in each.remaining:
            output.say(plain_line(f"  {access.sentence}"))
    sys.exit(max((each.exit_code for each in results), default=0))
