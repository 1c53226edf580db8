import sys
from pathlib import Path
from typing import Any

import click

from console.cli import pushing
from console.cli.engine import engine
from console.cli.table_options import as_settings, place_options, reading_options
from console.client.pushes import PushRequest


@click.command("push")
@click.argument("target", required=False)
@click.option("--from", "file", metavar="FILE", help="CSV, xlsx, Parquet or .hyper; - for stdin.")
@place_options
@reading_options
@click.option(
    "--where",
    multiple=True,
    metavar="CONDITION",
    help="Rows to delete or update, as in 'region = EMEA'. Repeatable.",
)
@pushing.revocations_option
@pushing.search_option
@pushing.send_options
def command(
    target: str | None, file: str | None, where: tuple[str, ...], flags: pushing.Flags, **given: Any
) -> None:
    """Preview, guard, send and verify a change to one table.

    The rows come from --from, or else from TARGET's own source. Exits 3 if a guard refuses.

    \b
    Examples:
      tabops push entitlements --dry-run
      tabops push entitlements --yes --reason "nightly HR feed"
      tabops push --env prod --datasource Sales --table Extract.Entitlement --from users.csv
    """
    with pushing.reporting(flags):
        settings, client, upload = as_settings(given), engine(), None
        if file == "-":
            upload = client.upload(sys.stdin.buffer).id
        elif file:
            upload = client.upload_file(Path(file)).id
        request = PushRequest(
            target=target,
            settings=settings,
            upload=upload,
            upload_name="stdin" if file == "-" else click.format_filename(file or "", shorten=True),
            where=list(where),
        )
        pushing.push(client, request, flags)
