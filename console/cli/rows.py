import sys

import click

from console.cli import output
from console.cli.answers import Format, format_options
from console.cli.engine import engine
from console.client.audit import CurrentRows, GetRows
from console.export import write_cells
from console.text import plain_line

_SHOWN = 200


@click.command("rows")
@click.argument("target")
@click.option("--as", "user", metavar="USER", help="Only the rows that let this person in.")
@click.option("--where", multiple=True, metavar="CONDITION", help="Such as 'region = EMEA'.")
@click.option("--table", metavar="TABLE", help="Which of the target's tables. Default: its first.")
@click.option("--limit", type=click.IntRange(1), help="Default: 200; all with --json or --csv.")
@format_options
def command(
    target: str,
    user: str | None,
    where: tuple[str, ...],
    table: str | None,
    limit: int | None,
    form: Format,
) -> None:
    """Show a target's table, or the rows that let someone in.

    \b
    Examples:
      tabops rows entitlements --where 'region = EMEA'
      tabops rows entitlements --as ana.silva
      tabops rows entitlements --csv > entitlements.csv
    """
    limit = limit or (_SHOWN if form == "text" else None)
    call = GetRows(target=target, table=table, user=user, where=list(where), limit=limit)
    found = engine().call(call)
    if form == "json":
        output.print_json([dict(zip(found.columns, row, strict=True)) for row in found.rows])
    elif form == "csv":
        write_cells(sys.stdout, found.columns, found.rows)
    elif found.rows:
        output.print_table(found.columns, found.rows)
    else:
        output.say(plain_line(_nothing(found, call)))
    for note in found.notes:
        output.note(plain_line(note))
    if found.total > len(found.rows):
        output.note(f"Showing {len(found.rows):,} of {found.total:,}. See more with --limit.")


def _nothing(found: CurrentRows, call: GetRows) -> str:
    if call.where:
        return f"No row of {found.table} matches."
    if call.user is None:
        return f"{found.table} has no rows."
    return f"No row of {found.table} lets {call.user} in."
