from typing import Any

import click

from console.cli.answers import environment_option
from console.cli.writing import password_option, write_command
from console.client.writes import PreviewRepoint


@click.command("repoint")
@click.option("--from", "from_host", required=True, metavar="HOST", help="The host to leave.")
@click.option("--to", "to_host", required=True, metavar="HOST", help="The new host, or the same.")
@click.option("--port", type=click.IntRange(1, 65535), metavar="N", help="A new port.")
@click.option("--only-user", metavar="OLD", help="Only the connections of this account.")
@click.option("--user", metavar="NEW", help="A new account.")
@password_option
@environment_option
@write_command
def command(**given: Any) -> PreviewRepoint:
    """Point connections at another host, or give them a new password.

    One item goes first, and is read back before the rest. An item with an embedded password is
    skipped without --password-file.

    \b
    Examples:
      tabops repoint --from db1 --to db2 --dry-run
      tabops repoint --from db1 --to db2 --only-user etl --password-file etl.txt
      tabops repoint --from db2 --to db2 --only-user etl --password-file rotated.txt
    """
    return PreviewRepoint(**given)
