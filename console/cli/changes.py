from itertools import islice

import click

from console.cli import answers, output
from console.cli.engine import engine
from console.client.insight import APPROXIMATE, ListRevisions, Revision
from console.client.paging import PAGE, pages
from console.client.reports import CHANGE_COLUMNS, change_rows
from console.moments import EXAMPLES, start_of
from console.units import timestamp


@click.command("changes")
@click.argument("asset", metavar="[ID]", required=False)
@answers.environment_option
@click.option("--since", metavar="WHEN", help=f"Such as {EXAMPLES}. Days are those of UTC.")
@click.option("--filter", "text", default="", help="As after / in the console: column:cost by:ana.")
@click.option("--limit", type=click.IntRange(min=1), help="At most this many revisions.")
@answers.format_options
def command(
    asset: str | None,
    environment: str | None,
    since: str | None,
    text: str,
    limit: int | None,
    form: answers.Format,
) -> None:
    """Show recorded changes, newest first.

    For the whole estate, or for one asset by its ID or name. Each revision says who published it,
    what changed in meaning, and any security finding. Changes of access are there too, and so is
    an asset that was deleted, restored, moved, renamed or given a new owner.

    \b
    Examples:
      tabops changes --since yesterday
      tabops changes 'Sales Overview' --csv
    """
    start, client = timestamp(start_of(since, "--since")) if since else None, engine()
    keys = answers.asset_keys(client, asset, environment)
    size = min(limit or PAGE, PAGE)
    answers.note_unknown_key(text, ListRevisions.filter_keys)
    call = ListRevisions(
        keys=keys, environment=environment, text=text, since=start, limit=size, changes=True
    )
    found = (revision for page in pages(client.call, call) for revision in page.revisions)
    revisions = islice(found, limit)
    if form != "text":
        answers.print_rows(form, change_rows(revisions), CHANGE_COLUMNS)
        return
    shown = 0
    for shown, revision in enumerate(revisions, 1):
        if shown > 1:
            output.say()
        _print(revision)
    if not shown and (since or text):
        output.note("No recorded change fits.")
    elif not shown:
        output.note("No changes are recorded. They appear when a pull finds one.")


def _print(revision: Revision) -> None:
    by = f", published by {revision.publisher}" if revision.publisher else ""
    answers.say_line(f"{revision.at}  {answers.heading(revision)}{by}", bold=True)
    for finding in revision.findings:
        colour = "red" if finding.state == "open" else None
        answers.say_line(
            f"  ! Finding {finding.number} ({finding.state}): {finding.message}", colour
        )
    if revision.approximate:
        answers.say_line(f"  {APPROXIMATE}", "yellow")
    if not revision.changes and not revision.findings:
        answers.say_line(f"  {revision.summary}")
    for change in revision.changes:
        answers.say_line(f"  {change}")
        answers.print_difference(change.before, change.after, "    ")
