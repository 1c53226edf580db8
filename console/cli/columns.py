from collections.abc import Iterator

import click

from console.cli import answers, output
from console.cli.engine import engine
from console.client.blocking import Client
from console.client.contents import AssetColumns, ColumnPage, ListColumnUsage
from console.client.reports import USAGE_COLUMNS, usage_rows
from console.text import plain_line


@click.command("columns")
@click.argument("environment", metavar="[ENV]", required=False)
@click.option("--used", is_flag=True, help="Only the columns that are used.")
@answers.format_options
def command(environment: str | None, used: bool, form: answers.Format) -> None:
    """List every table column of every asset, and how it is used.

    A workbook on a published data source lists the columns behind the fields that it uses.

    \b
    Example:
      tabops columns --used --csv > column-usage.csv
    """
    client = engine()
    first = client.call(ListColumnUsage(environment=environment))
    assets = _assets(client, environment, first)
    rows = (row for row in usage_rows(assets) if row["usage"] == "used" or not used)
    if form == "text":
        output.print_table(
            ("asset", "table", "column", "usage", "ways"),
            (
                (
                    row["name"],
                    ".".join(filter(None, (row["database"], row["schema"], row["table"]))) or None,
                    row["column"] or None,
                    row["usage"] + (" (unresolved)" if row["unresolved"] else ""),
                    ", ".join(row["ways"]),
                )
                for row in rows
            ),
        )
    else:
        answers.print_rows(form, rows, USAGE_COLUMNS)
    output.note(plain_line(str(first.coverage)))


def _assets(client: Client, environment: str | None, page: ColumnPage) -> Iterator[AssetColumns]:
    yield from page.assets
    while page.next is not None:
        page = client.call(ListColumnUsage(environment=environment, after=page.next))
        yield from page.assets
