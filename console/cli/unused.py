from itertools import chain

import click

from console.cli import answers, output
from console.cli.engine import engine
from console.client.insight import ListUnused
from console.client.paging import pages
from console.client.reports import IDLE_COLUMNS, without_key
from console.text import plain_line


@click.command("unused")
@click.argument("environment", metavar="[ENV]", required=False)
@click.option("--datasources", is_flag=True, help="Only published data sources.")
@click.option("--fields", is_flag=True, help="Only fields and parameters.")
@click.option("--asset", "text", default="", help="Part of an asset's name, project or owner.")
@answers.format_options
def command(
    environment: str | None, datasources: bool, fields: bool, text: str, form: answers.Format
) -> None:
    """List published data sources and fields that nothing uses.

    Says `unused` only on complete evidence. While an asset that might use one has failed or is
    queued, it says `unknown`, and why.

    \b
    Examples:
      tabops unused --datasources
      tabops unused prod --fields --csv > unused.csv
    """
    client = engine()
    replies = chain.from_iterable(
        pages(client.call, ListUnused(environment=environment, fields=of_fields, text=text))
        for of_fields in ((False, True) if datasources == fields else (fields,))
    )
    first = next(replies)
    rows = (row for page in chain([first], replies) for row in page.rows)
    if form != "text":
        answers.print_rows(form, map(without_key, rows), IDLE_COLUMNS)
    elif found := answers.unless_empty(rows):
        output.print_table(
            ("usage", "object", "asset", "field", "place", "owner", "reason"),
            (
                (r.usage, r.object, r.name, r.field, answers.where(r), r.owner, r.reason)
                for r in found
            ),
        )
    else:
        output.note("Nothing is unused.")
    output.note(plain_line(str(first.coverage)))
    if first.coverage.failed > first.coverage.set_aside:
        output.note("Mend each of `tabops assets --failed`, or leave it out: `tabops set-aside`.")
