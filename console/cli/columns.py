from itertools import chain

import click

from console.cli import answers, output
from console.cli.engine import engine
from console.client.contents import ListColumnUsage
from console.client.paging import pages
from console.client.reports import USAGE_COLUMNS, Row, usage_rows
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
    found = pages(engine().call, ListColumnUsage(environment=environment))
    first = next(found)
    assets = (asset for page in chain([first], found) for asset in page.assets)
    rows = (row for row in usage_rows(assets) if row["usage"] == "used" or not used)
    if form == "text":
        output.print_table(("asset", "table", "column", "usage", "ways"), map(_line, rows))
    else:
        answers.print_rows(form, rows, USAGE_COLUMNS)
    output.note(plain_line(str(first.coverage)))


def _line(row: Row) -> tuple[object, ...]:
    table = ".".join(filter(None, (row["database"], row["schema"], row["table"])))
    usage = row["usage"] + (" (unresolved)" if row["unresolved"] else "")
    return row["name"], table or None, row["column"] or None, usage, ", ".join(row["ways"])
