from pathlib import Path
from typing import Any

import click

from console.cli import output
from console.cli.engine import engine
from console.cli.pushing import Flags, conclude, following, reporting, search_option, send_options
from console.cli.table_options import as_settings
from console.client.publishing import PreviewPublish
from console.limits import PUBLISHED_FILE


@click.command("publish")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--target", metavar="NAME", help="A saved target, or the name to save a new one as.")
@click.option("--env", "environment", metavar="NAME", help="Default: the only environment.")
@click.option("--site", metavar="CONTENT_URL", help="Default: the environment's first site.")
@click.option("--project", metavar="PATH", help="Needed for a new data source.")
@click.option("--datasource", metavar="NAME", help="Its name on the server. Default: the file's.")
@click.option("--table", metavar="SCHEMA.TABLE", help="The entitlement table, if it is in doubt.")
@click.option("--key", multiple=True, metavar="COLUMN", help="A new target's key. Repeatable.")
@click.option("--user-column", metavar="COLUMN", help="Default: the one compared with USERNAME().")
@click.option(
    "--model-checked", is_flag=True, help="You saw in Tableau that a generated model hides rows."
)
@click.option(
    "--read-baseline", is_flag=True, help="Download the data source first, whatever its size."
)
@search_option
@send_options
def command(file: Path, flags: Flags, **given: Any) -> None:
    """Publish a .tdsx or .hyper file, and save its push target.

    It creates or replaces the whole data source. Each entitlement table in it goes through the
    same preview, guards and holds as a push, and into the same audit trail. It stops before it
    restores access that was removed, or loses a security filter.

    \b
    Examples:
      tabops publish sales.tdsx --env prod --project Finance --datasource Sales --target sales
      tabops publish sales.tdsx --target sales --yes --reason "March close"
    """
    with reporting(flags):
        client = engine()
        with output.progress() as report:
            size = file.stat().st_size if file.is_file() else None
            upload = client.upload_file(
                file,
                lambda done: report("Handing the file to the engine", done, size),
                PUBLISHED_FILE,
            )
        settings = as_settings(given)
        with following(client) as ticket:
            preview = client.call(
                PreviewPublish(upload=upload.id, upload_name=file.name, ticket=ticket, **settings)
            )
        conclude(client, preview, flags)
